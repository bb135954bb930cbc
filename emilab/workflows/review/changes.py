"""What each labelling key comes to: its edits, and the line that names them in the status bar and the Undo menu."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from emilab.core.errors import EmilabError
from emilab.core.label import Certainty, Label, Origin
from emilab.core.profile import LabelClass
from emilab.core.recording import RecordingInfo
from emilab.core.units import counted
from emilab.project.edits import Edit, drop_label, put_label, set_detail
from emilab.workflows.analysis.selection import Selection
from emilab.workflows.review import labelling
from emilab.workflows.review.keys import Draft, Target, plan_key
from emilab.workflows.review.labelling import Opinion
from emilab.workflows.review.visible import VisibleState


class NothingToDo(EmilabError):
    """A key that has no effect here, and why. Nothing went wrong."""


class WouldReplace(EmilabError):
    """One key would replace several labels, and must be confirmed. Nothing was changed."""

    go_ahead: Callable[[], str]


class Change(NamedTuple):
    text: str
    edits: list[Edit]


class KeyPress:
    """One key, pressed on one selection. It changes nothing itself."""

    def __init__(
        self, visible: VisibleState, selection: Selection, draft: Draft, *, one_signal: bool = False
    ) -> None:
        self._visible, self._selection, self._draft = visible, selection, draft
        self._snapshot = visible.snapshot
        self.plan = plan_key(visible, selection, draft, one_signal=one_signal)

    def assign(self, class_id: str, *, confirmed: bool = False) -> Change:
        snapshot, plan, several = self._snapshot, self.plan, self._selection.several
        item, targets = snapshot.classes[class_id], self._labelable(plan.targets)
        if any(target.info.profile != item.profile for target in targets):
            raise NothingToDo(
                "The selection holds both EMI recordings and line captures. Label each kind by itself."
            )
        opinion = self._opinion(class_id, "typed")
        edits: list[Edit] = []
        for target in targets:
            if self._draft.mixed:
                edits += labelling.add_source(snapshot, *target, opinion)
            else:
                edits += labelling.assign(snapshot, *target, opinion, settling=plan.settles)
        text = f"{'Settle' if plan.settles else 'Label'} {self._text_of(targets)} as {item.name}"
        dropped = {edit.field for edit in edits if edit.value is None}
        if replaced := [label for label in plan.own if label.id in dropped and label.class_id != class_id]:
            names = ", ".join(dict.fromkeys(snapshot.classes[label.class_id].name for label in replaced))
            gone = f"{counted(len(replaced), 'label')} ({names})" if several else names
            text += f", in place of {gone}"
            if several and not confirmed:
                raise WouldReplace(f"{text}?")
        return Change(text, edits and edits + self._in_place_of_draft_note(""))

    def accept(self) -> Change:
        """Give each selected signal its own suggestion. Several recordings at once count as unseen."""
        snapshot, several = self._snapshot, self._selection.several
        targets = self._labelable(self.plan.accepting)
        edits: list[Edit] = []
        names = []
        for target in targets:
            info, channel, _ = target
            if several and snapshot.labels_of(info, channel):
                continue
            if not (class_id := self._offer(target)):
                raise NothingToDo(f"There is no suggestion to accept for {_signals_text(info, [channel])}.")
            opinion = self._opinion(class_id, "bulk" if several else "accepted")
            edits += labelling.assign(snapshot, *target, opinion, settling=self.plan.settles)
            names.append(snapshot.classes[class_id].name)
        if not names:
            raise NothingToDo("All of these have labels, which suggestions replace only one at a time.")
        text = f"Accept {', '.join(dict.fromkeys(names))} for {self._text_of(targets)}"
        return Change(text, edits and edits + self._in_place_of_draft_note(""))

    def offered_classes(self) -> list[LabelClass]:
        """Return what `accept` would give. Empty unless each signal has a suggestion to trust."""
        class_ids = [self._offer(target) for target in self.plan.accepting]
        classes = [self._snapshot.classes[each] for each in class_ids if each]
        return [] if len(classes) < len(class_ids) else classes[:1] if len(set(classes)) == 1 else classes

    def clear(self) -> Change:
        if not (own := self.plan.own):
            raise NothingToDo("You have no label on this selection.")
        return Change(f"Delete the label of {self._text_of_labels(own)}", [*map(drop_label, own)])

    def set_certainty(self, certainty: Certainty) -> Change:
        own = self.plan.in_view
        edits = [put_label(label._replace(certainty=certainty)) for label in own]
        return Change(f"Mark {self._text_of_labels(own)} as {certainty}" if own else "", edits)

    def set_note(self, note: str) -> Change:
        if not (own := self.plan.in_view):
            return Change(f"Note on {self._text_of(self.plan.selected)}", self._in_place_of_draft_note(note))
        # Another signal's own, different note is not this one's to replace.
        noted = [label._replace(note=note) for label in own if label.note == own[0].note]
        return Change(f"Note on {self._text_of_labels(noted)}", [*map(put_label, noted)])

    def _offer(self, target: Target) -> str | None:
        """Return the class that accepting gives. While it keeps the label in view, it changes no other."""
        found = self._visible.suggestion(*target)
        in_view = self._visible.suggestion(target.info, self._selection.channel, self._selection.span)
        if in_view and any(
            (label.channel, label.class_id) == (target.channel, in_view.class_id)
            for label in self.plan.in_view
        ):
            found = in_view
        return found.class_id if found and not found.unlike else None

    def _labelable(self, targets: list[Target]) -> list[Target]:
        if not targets:
            is_selected = bool(self._selection.recording_id)
            raise NothingToDo(
                "A voltage reference takes no label." if is_selected else "No recording is selected."
            )
        if any(target.info.removed for target in targets):
            raise NothingToDo("Restore this recording before you label it.")
        return targets

    def _in_place_of_draft_note(self, note: str) -> list[Edit]:
        def with_note(whole: str) -> str:
            earlier = whole.removesuffix(self._draft.note).removesuffix("; ") if self._draft.note else whole
            return "; ".join(filter(None, (earlier, note)))

        changed = ((info, with_note(info.details.note)) for info in self._visible.selected(self._selection))
        return [set_detail(info.id, "note", new) for info, new in changed if new != info.details.note]

    def _opinion(self, class_id: str, origin: Origin) -> Opinion:
        return Opinion(self._visible.expert, class_id, self._draft.certainty, origin, self._draft.note)

    def _text_of(self, targets: Sequence[Target]) -> str:
        info = self._visible.info(self._selection.recording_id)
        if self._selection.several or info is None:
            return counted(len(self._selection.several), "recording")
        signals = _signals_text(info, [target.channel for target in targets])
        return f"a span of {signals}" if any(target.span for target in targets) else signals

    def _text_of_labels(self, labels: Sequence[Label]) -> str:
        channels = {label.channel for label in labels}
        return self._text_of([target for target in self.plan.selected if target.channel in channels])


def _signals_text(info: RecordingInfo, channels: Sequence[int]) -> str:
    """Return the recording's title, with the signals' names unless they are all that it has."""
    named = [] if set(channels) == set(info.channels) else sorted(set(channels))
    return ", ".join([info.title, *(info.signals[channel].name for channel in named)])
