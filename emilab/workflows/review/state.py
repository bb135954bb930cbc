"""The review: what each key does to the selection."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from emilab.core.errors import EmilabError
from emilab.core.label import Certainty, Label, Origin
from emilab.core.profile import LabelClass, Profile
from emilab.core.recording import RecordingInfo, Span
from emilab.core.units import counted
from emilab.learn.results import SignalRef, Suggestion, Suggestions
from emilab.project.edits import Edit, drop_label, put_label, set_detail
from emilab.project.project import Project
from emilab.workflows.review import labelling
from emilab.workflows.review.cursor import Cursor, Target
from emilab.workflows.review.labelling import Opinion
from emilab.workflows.training.insight import SignalStrip

_REACTION_S = 0.5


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
        self._offer_changed: tuple[SignalRef | None, float] = None, 0.0
        super().__init__(project, blind=blind)

    def select(self, place: SignalRef | None, several: Sequence[str] = ()) -> None:
        same_recording = place and self.place and place.recording_id == self.place.recording_id
        if not same_recording or bool(self.several) != (len(several) > 1):
            self.draft = Draft()
        had_label, moved = bool(self._labels_in_view()), place != self.place
        super().select(place, several)
        # A certainty that the window no longer shows, or that was meant for another label, must not be given.
        if moved and (had_label or self._labels_in_view()):
            self.draft = replace(self.draft, certainty="sure")

    def own_labels(self, *, one_signal: bool = False) -> list[Label]:
        """The expert's labels on what is selected."""
        snapshot, expert = self.project.snapshot, self.project.expert
        return [
            label
            for info, channel, span in self._targets(one_signal)
            for label in labelling.own_labels(snapshot, info, channel, span, expert)
        ]

    def disputes(self, *, one_signal: bool = False) -> list[Target]:
        """What a class key would settle: the dispute in view, and the same one on other signals."""
        disputed = self._disputed(one_signal)
        if not (disputed and self.place):
            return []
        snapshot, info = self.project.snapshot, disputed[0][0]
        in_view = labelling.contested(snapshot, info, self.place.channel)
        return [target for target in disputed if labelling.contested(snapshot, info, target[1]) == in_view]

    def key_targets(self, *, one_signal: bool = False) -> list[Target]:
        """What a class key would label. Where some signals have the expert's label, it keeps to the rest."""
        if disputes := self.disputes(one_signal=one_signal):
            return disputes
        targets = self._undisputed(one_signal)
        done = set() if self.several or self.draft.mixed else {label.channel for label in self.own_labels()}
        return [target for target in targets if target[1] not in done] or targets

    def suggestion(self) -> Suggestion | None:
        """For the selected span, or else the selected signal."""
        info = self.info
        return self._suggestion(info, self.place.channel, self.place.span) if info and self.place else None

    def take_suggestions(self, suggestions: dict[Profile, Suggestions]) -> None:
        before = self.offered_classes()
        self.suggestions = suggestions
        if before and self.offered_classes() != before:
            self._offer_changed = self.place, time.monotonic()

    @property
    def offer_is_unread(self) -> bool:
        """Retraining changed it so lately that a key pressed now was meant for the one before."""
        place, when = self._offer_changed
        return place is not None and place == self.place and time.monotonic() - when < _REACTION_S

    def offered_classes(self) -> list[LabelClass]:
        """What `accept` would give one recording. Empty unless each signal has a suggestion to trust."""
        class_ids = [] if self.several else [self._offer(target) for target in self._open_to_suggestions()]
        classes = [self.project.snapshot.classes[each] for each in class_ids if each]
        return [] if len(classes) < len(class_ids) else classes[:1] if len(set(classes)) == 1 else classes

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
        targets = self._labelable(self.key_targets(one_signal=one_signal))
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
        text = f"{'Settle' if disputes else 'Label'} {self._text_of(targets)} as {item.name}"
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
        if self.offer_is_unread:
            raise NothingToDo("The suggestion has just changed, so nothing was accepted.")
        targets = self._labelable(self._open_to_suggestions())
        snapshot, settling = self.project.snapshot, bool(self.disputes())
        changes: list[Edit] = []
        names = []
        for target in targets:
            info, channel, _ = target
            if self.several and snapshot.labels_of(info, channel):
                continue
            if not (class_id := self._offer(target)):
                raise NothingToDo(f"There is no suggestion to accept for {_signals_text(info, [channel])}.")
            opinion = self._opinion(class_id, "bulk" if self.several else "accepted")
            changes += labelling.assign(snapshot, *target, opinion, settling=settling)
            names.append(snapshot.classes[class_id].name)
        if not names:
            raise NothingToDo("All of these have labels, which suggestions replace only one at a time.")
        text = f"Accept {', '.join(dict.fromkeys(names))} for {self._text_of(targets)}"
        return self._commit_labels(text, changes, stay=False)

    def clear(self, *, one_signal: bool = False) -> str:
        own = self.own_labels(one_signal=one_signal)
        if not own:
            raise NothingToDo("You have no label on this selection.")
        return self._commit(f"Delete the label of {self._text_of_labels(own)}", [*map(drop_label, own)])

    def set_certainty(self, certainty: Certainty) -> str:
        """Of the label in view, and of the next one that is given here."""
        text = ""
        if own := self._labels_in_view():
            changes = [put_label(label._replace(certainty=certainty)) for label in own]
            text = self._commit(f"Mark {self._text_of_labels(own)} as {certainty}", changes)
        self.draft = replace(self.draft, certainty=certainty)
        return text

    def set_note(self, note: str) -> str:
        if not (own := self._labels_in_view()):
            where = self._text_of(self._targets(False))
            text = self._commit(f"Note on {where}", self._in_place_of_draft_note(note))
            self.draft = replace(self.draft, note=note)
            return text
        # Another signal's own, different note is not this one's to replace.
        noted = [label._replace(note=note) for label in own if label.note == own[0].note]
        return self._commit(f"Note on {self._text_of_labels(noted)}", [*map(put_label, noted)])

    def shown(self) -> Label | Draft:
        """Whose note and certainty the window shows: the expert's label on the selection, or else the draft."""
        return next(iter(self._labels_in_view()), self.draft)

    def toggle_unsure(self) -> str:
        return self.set_certainty("sure" if self.shown().certainty == "unsure" else "unsure")

    def set_mixed(self, mixed: bool) -> None:
        self.draft = replace(self.draft, mixed=mixed)

    def choose_label(self, label_id: str) -> None:
        if label := self._label(label_id):
            self.select(SignalRef(label.recording_id, label.channel, label.span))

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
            self.select(SignalRef(recording_id, channel, span and Span(*span)))
        return f"{'Redo' if redo else 'Undo'}: {action.text}"

    def _suggestion(self, info: RecordingInfo, channel: int, span: Span | None) -> Suggestion | None:
        whole = self.outlook.suggestion(info, channel)
        if span is None or whole is None:
            return whole
        strip = self.strip
        return self.outlook.usable(strip.over(span)) if strip and strip.is_of(info.id, channel) else None

    def _offer(self, target: Target) -> str | None:
        """The class that accepting gives. While it keeps the label in view, it changes no other."""
        found, in_view = self._suggestion(*target), self.suggestion()
        if in_view and any(
            (label.channel, label.class_id) == (target[1], in_view.class_id)
            for label in self._labels_in_view()
        ):
            found = in_view
        return found.class_id if found and not found.unlike else None

    def _labels_in_view(self) -> list[Label]:
        """The expert's labels on the selected signal, and then those of the same class on the others."""
        own, channel = [] if self.several else self.own_labels(), self.place.channel if self.place else None
        in_view = {label.class_id for label in own if label.channel == channel}
        alike = (label for label in own if label.class_id in in_view)
        return sorted(alike, key=lambda label: label.channel != channel)

    def _disputed(self, one_signal: bool = False) -> list[Target]:
        """Nobody settles blind, unsure or unseen."""
        if self.blind or self.several or self.draft.mixed or self.draft.certainty == "unsure":
            return []
        return [
            (info, channel, disputed)
            for info, channel, span in self._targets(one_signal)
            for disputed in labelling.disputes(self.project.snapshot, info, channel, span)
        ]

    def _undisputed(self, one_signal: bool = False) -> list[Target]:
        disputed = {channel for _, channel, _ in self._disputed(one_signal)}
        return [target for target in self._targets(one_signal) if target[1] not in disputed]

    def _open_to_suggestions(self) -> list[Target]:
        """Not a signal that the expert has given another class than the one in view."""
        if self.several:
            return self._targets(False)
        apart = {label.channel for label in set(self.own_labels()) - set(self._labels_in_view())}
        return self.disputes() or [target for target in self._undisputed() if target[1] not in apart]

    def _label(self, label_id: str) -> Label | None:
        labels = self.outlook.labels(info) if (info := self.info) else []
        return next((label for label in labels if label.id == label_id), None)

    def _labelable(self, targets: list[Target]) -> list[Target]:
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

    def _text_of(self, targets: Sequence[Target]) -> str:
        info = self.info
        if self.several or info is None:
            return counted(len(self.several), "recording")
        signals = _signals_text(info, [channel for _, channel, _ in targets])
        return f"a span of {signals}" if any(span for _, _, span in targets) else signals

    def _text_of_labels(self, labels: Sequence[Label]) -> str:
        info, span = self.info, self.place.span if self.place else None
        return self._text_of([(info, label.channel, span) for label in labels if info])

    def _commit(self, text: str, changes: list[Edit]) -> str:
        self.project.commit(text, changes, place=self.place)
        return text

    def _commit_labels(self, text: str, changes: list[Edit], *, stay: bool) -> str:
        stay = stay or self.draft.mixed or bool(self.place and self.place.span and not self.several)
        settling = bool(self.disputes())
        following = None if stay else next(self._onward(), None)
        self._commit(text, changes and changes + self._in_place_of_draft_note(""))
        self.draft = Draft(mixed=self.draft.mixed)
        if unsettled := [] if stay or not settling else self._disputed():
            self.change_place(channel=unsettled[0][1])
        elif following:
            self.go_to(following)
        return text


def _signals_text(info: RecordingInfo, channels: Sequence[int]) -> str:
    """Names the signals unless they are all of the recording's."""
    named = [] if set(channels) == set(info.channels) else sorted(set(channels))
    return ", ".join([info.title, *(info.signals[channel].name for channel in named)])
