"""What each labelling key comes to: its edits, and the line that names them in the status bar and the Undo menu."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from emilab.core.errors import EmilabError
from emilab.core.label import Certainty, Label, Origin
from emilab.core.recording import RecordingInfo
from emilab.core.source import Source
from emilab.core.units import counted
from emilab.project.edits import Edit, put_label, set_detail
from emilab.workflows.analysis.selection import Selection
from emilab.workflows.review import labelling
from emilab.workflows.review.keys import Draft, KeyPlan, plan_key
from emilab.workflows.review.labelling import Opinion, Target, displaced_labels, storing
from emilab.workflows.review.rows import joined
from emilab.workflows.review.visible import VisibleState


class NothingToDo(EmilabError):
    """A key that has no effect here, and why. Nothing went wrong."""


class WouldReplace(EmilabError):
    """A key would replace a mixed label, or those of several recordings. Nothing was changed yet."""

    go_ahead: Callable[[], str]


class KeyChange(NamedTuple):
    text: str
    edits: list[Edit]


@dataclass(frozen=True)
class KeyPress:
    """One key, pressed on one selection. It changes nothing itself."""

    visible: VisibleState
    selection: Selection
    draft: Draft
    one_signal: bool = False
    sources: Sequence[Source] = ()
    """All of the selected signal's, where they are known."""
    suggestion_seen: Callable[[RecordingInfo], bool] = lambda _: False

    @cached_property
    def plan(self) -> KeyPlan:
        return plan_key(self.visible, self.selection, self.draft, one_signal=self.one_signal)

    @cached_property
    def open_sources(self) -> list[Source]:
        """The signal's other sources that still want the expert's label."""
        info, source = self.visible.info(self.selection.recording_id), self.selection.source
        if not (info and source):
            return []
        labels = self.visible.labels(info)
        done = {source.id, *(label.source_id for label in labels if label.expert == self.visible.expert)}
        taken = set(source.samples)
        return [each for each in self.sources if each.id not in done and not taken.issuperset(each.samples)]

    def assign(self, class_id: str, *, confirmed: bool = False) -> KeyChange:
        """Give one class. A settlement keeps beside it those that the experts agree on."""
        snapshot, plan, several = self.visible.snapshot, self.plan, self.selection.several
        targets = self._labelable(plan.targets)
        if any(target.info.profile != snapshot.classes[class_id].profile for target in targets):
            raise NothingToDo(
                "The selection holds both EMI recordings and line captures. Label each kind by itself."
            )
        edits: list[Edit] = []
        given = {class_id: None}
        for target in targets:
            if self.draft.mixed and not target.source_id:
                edits += labelling.add_class(snapshot, target, self._opinion(target, (class_id,), "typed"))
            else:
                agreed = labelling.common_ground(snapshot, target) if plan.settles else []
                given |= dict.fromkeys(agreed)
                edits += self._giving(target, tuple(dict.fromkeys([class_id, *agreed])), "typed")
        text = f"{'Settle' if plan.settles else 'Label'} {self._text_of(targets)} as {self._names(given)}"
        if self.draft.mixed and plan.own and not self.selection.source:
            text = f"Add {self._names(given)} to {self._text_of(targets)}"
        if replaced := self._replaced(edits, given):
            names = self._names((label.class_id for label in replaced), ", " if several else " + ")
            text += ", in place of " + (f"{counted(len(replaced), 'label')} ({names})" if several else names)
            if several and not confirmed:
                raise WouldReplace(f"{text}?")
        return self._labelling(text, edits)

    def accept(self, *, confirmed: bool = False) -> KeyChange:
        """Give each selected signal all of its suggested classes. Several recordings at once count as unseen."""
        snapshot, several = self.visible.snapshot, self.selection.several
        targets = self._labelable(self.plan.accepting)
        edits: list[Edit] = []
        names, mixes = [], []
        for target in targets:
            info, channel = target[:2]
            if several and (snapshot.labels_of(info, channel) or self.visible.hides(info)):
                continue
            if self.visible.hides(info):
                raise NothingToDo("This recording's suggestion is hidden by lot. Press the key of its class.")
            if not (class_ids := self._offer(target, self.plan)):
                raise NothingToDo(f"There is no suggestion to accept for {_signals_text(info, [channel])}.")
            edits += self._giving(target, class_ids, "bulk" if several else "accepted")
            names.append(self._names(class_ids))
            mixes += [self._names(mix) for mix in self._mixes_at(target) if mix != set(class_ids)]
        if not names:
            raise NothingToDo("All of these have labels or hidden suggestions. Label them one at a time.")
        text = f"Accept {', '.join(dict.fromkeys(names))} for {self._text_of(targets)}"
        if mixes:
            text += f", in place of {', '.join(dict.fromkeys(mixes))}"
            if not confirmed:
                raise WouldReplace(f"{text}?")
        return self._labelling(text, edits)

    def offered(self, plan: KeyPlan) -> list[str]:
        """Return what `accept` would give each signal, once if all get the same. Empty if any gets nothing."""
        offers = [self._offer(target, plan) for target in plan.accepting]
        names = [self._names(class_ids) for class_ids in offers] if all(offers) else []
        return names[:1] if len(set(names)) == 1 else names

    def clear(self) -> KeyChange:
        if not (own := self.plan.own):
            raise NothingToDo("You have no label on this selection.")
        edits = labelling.revise(self.visible.snapshot, own, [])
        return KeyChange(f"Delete the label of {self._text_of_labels(own)}", edits)

    def set_certainty(self, certainty: Certainty) -> KeyChange:
        own = self.plan.in_view
        marked = [label._replace(certainty=certainty) for label in own]
        text = f"Mark {self._text_of_labels(own)} as {certainty}" if own else ""
        return KeyChange(text, labelling.revise(self.visible.snapshot, own, marked))

    def set_note(self, note: str) -> KeyChange:
        if not (own := self.plan.in_view):
            return KeyChange(
                f"Note on {self._text_of(self.plan.selected)}", self._in_place_of_draft_note(note)
            )
        # Another signal's own, different note is not this one's to replace.
        noted = [label._replace(note=note) for label in own if label.note == own[0].note]
        return KeyChange(f"Note on {self._text_of_labels(noted)}", [*map(put_label, noted)])

    def _giving(self, target: Target, class_ids: tuple[str, ...], origin: Origin) -> list[Edit]:
        snapshot, source = self.visible.snapshot, self.selection.source
        opinion, settling = self._opinion(target, class_ids, origin), self.plan.settles
        if not (source and target.source_id):
            return labelling.assign(snapshot, target, opinion, settling=settling)
        stored = storing(snapshot, source)
        edits = labelling.assign(
            snapshot,
            target,
            opinion,
            settling=settling,
            last_source=bool(self.sources) and not self.open_sources,
            displaced=displaced_labels(snapshot, source) if stored else (),
        )
        return list(dict.fromkeys(stored + edits))

    def _labelling(self, text: str, edits: list[Edit]) -> KeyChange:
        return KeyChange(text, edits and edits + self._in_place_of_draft_note(""))

    def _replaced(self, edits: list[Edit], given: Collection[str]) -> list[Label]:
        dropped = {edit.field for edit in edits if edit.value is None}
        return [label for label in self.plan.own if label.id in dropped and label.class_id not in given]

    def _mixes_at(self, target: Target) -> list[set[str]]:
        """Return the mixed labels that a new one would replace: the expert's own, or in a settlement anyone's."""
        snapshot = self.visible.snapshot
        everyone = {label.expert for label in snapshot.labels_of(target.info, target.channel)}
        experts = everyone if self.plan.settles else {self.visible.expert}
        said = ({each.class_id for each in labelling.own_labels(snapshot, target, name)} for name in experts)
        return [class_ids for class_ids in said if len(class_ids) > 1]

    def _offer(self, target: Target, plan: KeyPlan) -> tuple[str, ...]:
        """Return the classes that accepting gives. While it keeps the label in view, it changes no other."""
        found = self.visible.suggestion(*target)
        in_view = self.visible.suggestion(
            *target._replace(channel=self.selection.channel, span=self.selection.span)
        )
        given = {label.class_id for label in plan.in_view if label.channel == target.channel}
        if in_view and given == set(in_view.class_ids):
            found = in_view
        # A source has one cause, and the model has not said which of several.
        is_unclear = not found or found.unlike or (target.source_id and len(found.class_ids) > 1)
        return found.class_ids if found and not is_unclear else ()

    def _labelable(self, targets: list[Target]) -> list[Target]:
        if not self.selection.recording_id:
            raise NothingToDo("No recording is selected.")
        if not targets:
            is_boxed = self.selection.box is not None
            raise NothingToDo(
                "No pulses are in the box." if is_boxed else "A voltage reference takes no label."
            )
        if any(target.info.removed for target in targets):
            raise NothingToDo("Restore this recording before you label it.")
        return targets

    def _names(self, class_ids: Iterable[str], between: str = " + ") -> str:
        return joined(map(self.visible.snapshot.classes.__getitem__, class_ids), between=between)

    def _in_place_of_draft_note(self, note: str) -> list[Edit]:
        def with_note(whole: str) -> str:
            earlier = whole.removesuffix(self.draft.note).removesuffix("; ") if self.draft.note else whole
            return "; ".join(filter(None, (earlier, note)))

        changed = ((info, with_note(info.details.note)) for info in self.visible.selected(self.selection))
        return [set_detail(info.id, "note", new) for info, new in changed if new != info.details.note]

    def _opinion(self, target: Target, class_ids: tuple[str, ...], origin: Origin) -> Opinion:
        draft, seen = self.draft, self.suggestion_seen(target.info)
        return Opinion(self.visible.expert, class_ids, draft.certainty, origin, draft.note, seen)

    def _text_of(self, targets: Sequence[Target]) -> str:
        info = self.visible.info(self.selection.recording_id)
        if self.selection.several or info is None:
            return counted(len(self.selection.several), "recording")
        signals = _signals_text(info, [target.channel for target in targets])
        if any(target.source_id for target in targets):
            return f"a source in {signals}"
        return (
            f"a span of {signals}"
            if any(target.span not in (None, (0, info.length)) for target in targets)
            else signals
        )

    def _text_of_labels(self, labels: Sequence[Label]) -> str:
        channels = {label.channel for label in labels}
        return self._text_of([target for target in self.plan.selected if target.channel in channels])


def _signals_text(info: RecordingInfo, channels: Sequence[int]) -> str:
    """Return the recording's title, with the signals' names unless they are all that it has."""
    named = [] if set(channels) == set(info.channels) else sorted(set(channels))
    return ", ".join([info.title, *(info.signals[channel].name for channel in named)])
