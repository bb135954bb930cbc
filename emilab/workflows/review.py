"""The review: what each key does to the selection."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

from emilab.core.errors import EmilabError
from emilab.core.label import Certainty, Label, Origin
from emilab.core.profile import LabelClass
from emilab.core.recording import RecordingInfo, Span
from emilab.core.units import counted
from emilab.learn.results import Place, Suggestion
from emilab.project.edits import Edit, drop_label, put_label, set_detail
from emilab.project.project import Project
from emilab.workflows import labelling
from emilab.workflows.cursor import Cursor, Target
from emilab.workflows.insight import SignalStrip
from emilab.workflows.labelling import Opinion


class NothingToDo(EmilabError):
    """A key that has no effect here, and why. Nothing went wrong."""


class WouldReplace(EmilabError):
    """One key would replace the labels of several recordings. Nothing was changed."""


@dataclass(frozen=True)
class Draft:
    """What the expert has set for the recording before giving it a class."""

    certainty: Certainty = "sure"
    note: str = ""
    """Until a label takes it over, it is saved at the end of the recording's note."""
    mixed: bool = False
    """Class keys add sources, and stay on the selection."""


class Review(Cursor):
    """Methods that change the project return once the change is on disk, with a line that says what it was."""

    def __init__(self, project: Project, *, blind: bool = False) -> None:
        self.draft = Draft()
        self.strip: SignalStrip | None = None
        super().__init__(project, blind=blind)

    def select(self, place: Place | None, several: Sequence[str] = ()) -> None:
        same_recording = place and self.place and place.recording_id == self.place.recording_id
        if not same_recording or bool(self.several) != (len(several) > 1):
            self.draft = Draft()
        super().select(place, several)

    def own_labels(self, *, one_signal: bool = False) -> list[Label]:
        """The expert's labels on what is selected."""
        snapshot, expert = self.project.snapshot, self.project.expert
        return [
            label
            for info, channel, span in self._targets(one_signal)
            for label in labelling.own_labels(snapshot, info, channel, span, expert)
        ]

    def disputes(self, *, one_signal: bool = False) -> list[Target]:
        """What a class key would settle. Nobody settles blind, unsure or unseen."""
        if self.blind or self.several or self.draft.mixed or self.draft.certainty == "unsure":
            return []
        return [
            (info, channel, disputed)
            for info, channel, span in self._targets(one_signal)
            for disputed in labelling.disputes(self.project.snapshot, info, channel, span)
        ]

    def still_open(self) -> list[Target]:
        """The other signals, where the expert has labelled some by themselves. A key then keeps to these."""
        done = {label.channel for label in self.own_labels()}
        if self.several or self.draft.mixed or not done:
            return []
        return [target for target in self._targets(False) if target[1] not in done]

    def suggestion(self) -> Suggestion | None:
        """For the selected span, or else the selected signal."""
        info = self.info
        return self._suggestion(info, self.place.channel, self.place.span) if info and self.place else None

    def offered_classes(self) -> list[LabelClass]:
        """What `accept` would give one recording. Empty unless each signal has a suggestion to trust."""
        targets = [] if self.several else self.disputes() or self._open_to_suggestions(self._targets(False))
        found = [self._suggestion(*target) for target in targets]
        classes = [self.project.snapshot.classes[each.class_id] for each in found if each and not each.unlike]
        return [] if len(classes) < len(found) else classes[:1] if len(set(classes)) == 1 else classes

    def why_no_suggestion(self) -> str:
        info, place = self.info, self.place
        model = self.outlook.suggestions.get(info.profile) if info else None
        if not (model and place) or model.of(place.recording_id, place.channel):
            return ""
        return model.why_none(place.recording_id, place.channel)

    def assign(self, class_id: str, *, one_signal: bool = False, confirmed: bool = False) -> str:
        """Labels the span, or else one signal, or else every signal of the selected recordings and moves on."""
        snapshot = self.project.snapshot
        item = snapshot.classes[class_id]
        disputes = self.disputes(one_signal=one_signal)
        targets = disputes or self._labelable(one_signal)
        if not disputes and not one_signal:
            targets = self.still_open() or targets
        if any(info.profile != item.profile for info, _, _ in targets):
            raise NothingToDo(
                "The selection holds both EMI recordings and line captures. Label each kind by itself."
            )
        opinion = self._opinion(class_id, "typed")
        changes: list[Edit] = []
        for target in targets:
            if self.draft.mixed:
                changes += labelling.add_source(snapshot, *target, opinion)
            else:
                changes += labelling.assign(snapshot, *target, opinion, settling=bool(disputes))
        text = f"{'Settle' if disputes else 'Label'} {self._selection_text(one_signal)} as {item.name}"
        dropped = {change.field for change in changes if change.value is None}
        replaced = [
            label for label in self.own_labels() if label.id in dropped and label.class_id != class_id
        ]
        if replaced:
            names = ", ".join(dict.fromkeys(snapshot.classes[label.class_id].name for label in replaced))
            text += (
                f", in place of {counted(len(replaced), 'label')} ({names})"
                if self.several
                else f", in place of {names}"
            )
            if self.several and not confirmed:
                raise WouldReplace(f"{text}?")
        return self._commit_labels(text, changes, stay=one_signal)

    def accept(self) -> str:
        """Gives each selected signal its own suggestion. Several recordings at once count as unseen."""
        targets = self._open_to_suggestions(self._labelable(False))
        outlook, disputes = self.outlook, self.disputes()
        changes: list[Edit] = []
        names = []
        for info, channel, span in disputes or targets:
            found = self._suggestion(info, channel, span)
            if found is None or found.unlike:
                raise NothingToDo(f"There is no suggestion to accept for {_signal_text(info, channel)}.")
            if not (self.several and outlook.snapshot.labels_of(info, channel)):
                opinion = self._opinion(found.class_id, "bulk" if self.several else "accepted")
                changes += labelling.assign(
                    outlook.snapshot, info, channel, span, opinion, settling=bool(disputes)
                )
                names.append(outlook.snapshot.classes[found.class_id].name)
        if not names:
            raise NothingToDo("All of these have labels, which suggestions replace only one at a time.")
        text = f"Accept {', '.join(dict.fromkeys(names))} for {self._selection_text(False)}"
        return self._commit_labels(text, changes, stay=False)

    def clear(self) -> str:
        own = self.own_labels()
        if not own:
            raise NothingToDo("You have no label on this selection.")
        return self._commit(f"Delete the label of {self._selection_text(False)}", [*map(drop_label, own)])

    def set_certainty(self, certainty: Certainty) -> str:
        if self.several or not (own := self.own_labels()):
            self.draft = replace(self.draft, certainty=certainty)
            return ""
        changes = [put_label(label._replace(certainty=certainty)) for label in own]
        return self._commit(f"Mark {self._selection_text(False)} as {certainty}", changes)

    def set_note(self, note: str) -> str:
        if self.several or not (own := self.own_labels()):
            text = self._commit(f"Note on {self._selection_text(False)}", self._in_place_of_draft_note(note))
            self.draft = replace(self.draft, note=note)
            return text
        # Another signal's own, different note is not this one's to replace.
        shown = self.shown().note
        changes = [put_label(label._replace(note=note)) for label in own if label.note == shown]
        return self._commit(f"Note on {self._selection_text(False)}", changes)

    def shown(self) -> Label | Draft:
        """Whose note and certainty the window shows: the expert's label on the selection, or else the draft."""
        own = [] if self.several else self.own_labels()
        on_signal = (label for label in own if self.place and label.channel == self.place.channel)
        return next(chain(on_signal, own), self.draft)

    def toggle_unsure(self) -> str:
        return self.set_certainty("sure" if self.shown().certainty == "unsure" else "unsure")

    def set_mixed(self, mixed: bool) -> None:
        self.draft = replace(self.draft, mixed=mixed)

    def choose_label(self, label_id: str) -> None:
        if label := self._label(label_id):
            self.select(Place(label.recording_id, label.channel, label.span))

    def resize_label(self, label_id: str, span: Span) -> str:
        label = self._label(label_id)
        if label is None or label.expert != self.project.expert:
            raise NothingToDo("Only your own spans can be resized.")
        self.choose_label(label_id)
        text = self._commit("Resize a span", [put_label(label._replace(start=span.start, stop=span.stop))])
        self.change_place(span=span)
        return text

    def undo(self, *, redo: bool = False) -> str:
        """Also returns to where the action was done."""
        action = self.project.redo() if redo else self.project.undo()
        if action is None:
            raise NothingToDo(f"There is nothing to {'redo' if redo else 'undo'}.")
        self.draft = Draft()
        self.follow_project()
        if action.place and action.place[0] in self.project.snapshot.recordings:
            recording_id, channel, span = action.place
            self.select(Place(recording_id, channel, span and Span(*span)))
        return f"{'Redo' if redo else 'Undo'}: {action.text}"

    def _suggestion(self, info: RecordingInfo, channel: int, span: Span | None) -> Suggestion | None:
        whole = self.outlook.suggestion(info, channel)
        if span is None or whole is None:
            return whole
        strip = self.strip
        return self.outlook.usable(strip.over(span)) if strip and strip.is_of(info.id, channel) else None

    def _open_to_suggestions(self, targets: list[Target]) -> list[Target]:
        """Not a signal that the expert has given another class than the one in view."""
        if self.several or self.place is None:
            return targets
        own = self.own_labels()
        in_view = {label.class_id for label in own if label.channel == self.place.channel}
        apart = {label.channel for label in own if label.class_id not in in_view}
        return [target for target in targets if target[1] not in apart]

    def _label(self, label_id: str) -> Label | None:
        labels = self.outlook.labels(info) if (info := self.info) else []
        return next((label for label in labels if label.id == label_id), None)

    def _labelable(self, one_signal: bool) -> list[Target]:
        targets = self._targets(one_signal)
        if not targets:
            raise NothingToDo(
                "A voltage reference takes no label." if self.place else "No recording is selected."
            )
        if any(info.removed for info, _, _ in targets):
            raise NothingToDo("Restore this recording before you label it.")
        return targets

    def _in_place_of_draft_note(self, note: str) -> list[Edit]:
        def with_note(whole: str) -> str:
            earlier = whole.removesuffix(self.draft.note).removesuffix("; ") if self.draft.note else whole
            return "; ".join(filter(None, (earlier, note)))

        changed = ((info, with_note(info.details.note)) for info in self.selected_infos)
        return [set_detail(info.id, "note", new) for info, new in changed if new != info.details.note]

    def _opinion(self, class_id: str, origin: Origin) -> Opinion:
        return Opinion(self.project.expert, class_id, self.draft.certainty, origin, self.draft.note)

    def _selection_text(self, one_signal: bool) -> str:
        place, info = self.place, self.info
        if self.several or not (place and info):
            return counted(len(self.several), "recording")
        if place.span:
            return f"a span of {_signal_text(info, place.channel)}"
        return _signal_text(info, place.channel) if one_signal else info.title

    def _commit(self, text: str, changes: list[Edit]) -> str:
        self.project.commit(text, changes, place=self.place)
        return text

    def _commit_labels(self, text: str, changes: list[Edit], *, stay: bool) -> str:
        stay = stay or self.draft.mixed or bool(self.place and self.place.span and not self.several)
        following = None if stay else next(self._onward(), None)
        self._commit(text, changes and changes + self._in_place_of_draft_note(""))
        self.draft = Draft(mixed=self.draft.mixed)
        if following:
            self.go_to(following)
        return text


def _signal_text(info: RecordingInfo, channel: int) -> str:
    return f"{info.title}, {info.signals[channel].name}" if len(info.signals) > 1 else info.title
