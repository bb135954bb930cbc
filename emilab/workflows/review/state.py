"""The one owner of the window's state. Views read it and ask it for changes."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import filterfalse, islice
from typing import Any

from emilab.core.label import Certainty, Label
from emilab.core.profile import Profile
from emilab.core.recording import RecordingInfo, Span
from emilab.core.snapshot import Snapshot
from emilab.core.source import Source
from emilab.learn.results import Predictions, SignalRef, Suggestion
from emilab.project.edits import Edit, put_label
from emilab.project.history import UndoStep
from emilab.project.project import Project
from emilab.workflows.analysis.selection import Selection
from emilab.workflows.review.changes import KeyChange, KeyPress, NothingToDo, WouldReplace
from emilab.workflows.review.filtering import Filter
from emilab.workflows.review.keys import Draft, KeyPlan, plan_key
from emilab.workflows.review.queue import Queue, Shortlist
from emilab.workflows.review.saving import SaveQueue
from emilab.workflows.review.visible import Tally, VisibleState
from emilab.workflows.training.insight import SpanSuggestion

_REACTION_S = 0.5


class Review:
    """The project, the selection and the predictions.

    Methods that change the project return a line that says what was saved, or what `saves` is still writing.
    """

    def __init__(self, project: Project, *, blind: bool = False) -> None:
        self.project = project
        self.blind = blind
        self.hides_by_lot = False
        self.suggestions: dict[Profile, Predictions] = {}
        """Replaced, never mutated."""
        self.span_suggestion: SpanSuggestion | None = None
        self.sources: Sequence[Source] = ()
        """All of the selected signal's, automatic ones too, once its views have found them."""
        self.source_suggestions: Mapping[str, Suggestion] = {}
        self.seen: set[str] = set()
        """The recordings whose suggestions have been in view. Hiding those again makes no label independent."""
        self.saves = SaveQueue()
        self._sources_labelled: dict[str, Selection] = {}
        self.selection = Selection()
        self.draft = Draft()
        self.queue = Queue(self.visible)
        self._tally = Tally()
        self._planned: tuple[object, KeyPlan] | None = None
        self._offer_changed: tuple[SignalRef | None, float] = None, 0.0
        self.follow_project()

    # What views read

    @property
    def visible(self) -> VisibleState:
        suggestions = {} if self.blind else self.suggestions
        return VisibleState(
            self.project.snapshot,
            self.project.expert,
            suggestions,
            self.span_suggestion,
            self.source_suggestions,
            self.blind,
            self.hides_by_lot,
            being_labelled=self.selection.recording_id if self.draft.mixed else "",
        )

    @property
    def info(self) -> RecordingInfo | None:
        return self.visible.info(self.selection.recording_id)

    @property
    def place(self) -> SignalRef | None:
        """The selected signal or span."""
        return SignalRef(*self.selection[:3]) if self.selection.recording_id else None

    @property
    def profile(self) -> Profile:
        """The profile of the selected recording, or else of the project's first."""
        info = self.info or next(iter(self.project.snapshot.recordings.values()), None)
        return info.profile if info else "emi"

    @property
    def selected_infos(self) -> list[RecordingInfo]:
        return self.visible.selected(self.selection)

    @property
    def labelled_count(self) -> int:
        return self._tally.count(self.visible)

    @property
    def offer_is_unread(self) -> bool:
        """The suggestion changed so lately that Enter, pressed now, was meant for the one before."""
        place, when = self._offer_changed
        return place is not None and place == self.place and time.monotonic() - when < _REACTION_S

    def plan(self) -> KeyPlan:
        """Return what a key would label. It is the same object for as long as that stands."""
        selection = self.selection._replace(sample=None)
        basis = self.project.snapshot, self.project.expert, self.blind, selection, self.draft
        if not self._planned or self._planned[0] != basis:
            self._planned = basis, plan_key(self.visible, selection, self.draft)
        return self._planned[1]

    def shown(self) -> Label | Draft:
        """Return whose note and certainty show: the expert's label on the selection, or else the draft."""
        return self.draft if self.selection.several else next(iter(self.plan().in_view), self.draft)

    def suggestion(self) -> Suggestion | None:
        """Return the suggestion for the selected source or span, or else the selected signal."""
        info, (_, channel, span, source, *_) = self.info, self.selection
        return self.visible.suggestion(info, channel, span, source.id if source else "") if info else None

    def offered(self) -> list[str]:
        """Return what Enter would give each signal of one recording, such as "PD + Exciter"."""
        return [] if self.selection.several else self._press().offered(self.plan())

    def upcoming(self, count: int) -> list[RecordingInfo]:
        return self.queue.upcoming(self.visible, self.selection, count)

    # Changing the selection

    def select(self, place: SignalRef | None, several: Sequence[str] = ()) -> None:
        """Select a signal or span. `several` are the ids of all selected recordings."""
        old, (recording_id, channel, span) = self.selection, place or SignalRef("", 0)
        new = old if (recording_id, channel) == old[:2] else old.cleared()
        if span and span != new.span:
            new = new._replace(sample=None)
        if (span and span != new.span) or len(several) > 1:
            new = new._replace(source=None, box=None)
        new = new._replace(
            recording_id=recording_id,
            channel=channel,
            span=span,
            several=tuple(several) if len(several) > 1 else (),
        )
        self._take(new)

    def narrow(self, **fields: Any) -> None:
        """Change fields of the selection within its signal: span, source, box, sample."""
        if self.selection.recording_id:
            several = () if fields.keys() & {"span", "source", "box"} else self.selection.several
            self._take(self.selection._replace(several=several, **fields))

    def choose_channel(self, channel: int) -> None:
        if self.selection.recording_id and channel != self.selection.channel:
            self.select(SignalRef(self.selection.recording_id, channel))

    def step_channel(self, step: int) -> None:
        if (place := self.place) and (info := self.info):
            self.select(place._replace(channel=(place.channel + step) % len(info.signals)))

    def go_to(self, recording_id: str, several: Sequence[str] = ()) -> None:
        if recording_id == self.selection.recording_id:
            self.select(self.place, several)
        elif info := self.visible.info(recording_id):
            opening = SignalRef(info.id, self.visible.opening_channel(info))
            self.select(self.queue.places.get(recording_id) or opening, several)

    def step(self, rows: int) -> None:
        if ids := self.queue.ids:
            row = self._row()
            self.go_to(ids[0 if row is None else min(max(row + rows, 0), len(ids) - 1)])

    def show_recording(self, recording_id: str, channel: int | None = None) -> None:
        """Select a recording from outside the list, and lift a filter that hides it."""
        if self.queue.row_of(recording_id) is None:
            self.arrange(wanted=Filter())
        self.go_to(recording_id)
        if channel is not None:
            self.choose_channel(channel)

    def choose_label(self, label_id: str) -> None:
        if label := self._label(label_id):
            self.select(SignalRef(label.recording_id, label.channel, label.span))

    def arrange(
        self,
        *,
        wanted: Filter | None = None,
        order: tuple[str, bool] | None = None,
        shortlist: Shortlist | None = None,
        tree: bool | None = None,
    ) -> None:
        """Build the queue anew. A new filter or shortlist replaces the old shortlist."""
        if wanted or shortlist:
            self.queue.filter, self.queue.shortlist = wanted or Filter(), shortlist
        if order:
            self.queue.order, self.queue.descending = order
        if tree is not None:
            self.queue.tree = tree
        self.queue.rebuild(self.visible)
        # A key must never reach rows that the list no longer shows as selected.
        self.select(self.place)
        if shortlist or self._row() is None or (order and self.queue.leads):
            self.select(None)
            self.step(0)

    def follow_project(self, *, stay: bool = False) -> None:
        """Call after anything else has changed the project. `stay` keeps even a recording that was removed."""
        row, shown = self._row(), self.queue.ids
        before = self.queue.infos.get(self.selection.recording_id)
        self.queue.follow(self.visible)
        # A box in the pattern holds other pulses once the phase or scale has changed.
        if self.selection.box and before and (info := self.info) and before.details != info.details:
            self.narrow(box=None, source=None)
        if self.selection.several and self.queue.ids[: len(shown)] != shown:
            self.select(self.place)
        if self.place is None or (row is not None and self._row() is None and not stay):
            self.select(None)
            staying = (each for each in islice(shown, row or 0, None) if self.queue.row_of(each) is not None)
            if ids := self.queue.ids:
                self.go_to(next(staying, ids[0 if row is None else -1]))

    def note_seen(self, info: RecordingInfo) -> None:
        """Call when a recording is drawn, as a row or in full."""
        if info.id not in self.seen and self.visible.shows_suggestion(info):
            self.seen.add(info.id)

    def take_suggestions(self, suggestions: dict[Profile, Predictions]) -> None:
        with self._watching_offer():
            self.suggestions = suggestions

    def take_source_suggestions(self, suggestions: Mapping[str, Suggestion]) -> None:
        if suggestions != self.source_suggestions:
            with self._watching_offer():
                self.source_suggestions = suggestions

    def take_span_suggestion(self, suggestion: SpanSuggestion | None) -> None:
        with self._watching_offer():
            self.span_suggestion = suggestion

    # Changing the project

    def assign(self, class_id: str, *, one_signal: bool = False) -> str:
        """Label the source or span, or one signal, or else every signal of the selected recordings and move on."""
        return self._label_and_move_on(
            self._press(one_signal=one_signal), lambda press, yes: press.assign(class_id, confirmed=yes)
        )

    def accept(self) -> str:
        if self.offer_is_unread:
            raise NothingToDo("The suggestion has just changed, so nothing was accepted.")
        return self._label_and_move_on(self._press(), lambda press, yes: press.accept(confirmed=yes))

    def clear(self, *, one_signal: bool = False) -> str:
        return self._save(self._press(one_signal=one_signal), KeyPress.clear)

    def set_certainty(self, certainty: Certainty) -> str:
        """Set that of the label in view, and of the next one that is given here."""
        text = self._save(self._press(), lambda press: press.set_certainty(certainty))
        self.draft = replace(self.draft, certainty=certainty)
        return text

    def toggle_unsure(self) -> str:
        return self.set_certainty("sure" if self.shown().certainty == "unsure" else "unsure")

    def set_mixed(self, mixed: bool) -> None:
        self.draft = replace(self.draft, mixed=mixed)

    def set_note(self, note: str) -> str:
        """Save a note, and wait for the disk: should the write fail, the words are still in their field."""
        self.saves.wait()
        text = self.project.commit_planned(lambda _: self._press().set_note(note), place=self.place)
        if not self.plan().in_view:
            self.draft = replace(self.draft, note=note)
        return text

    def resize_label(self, label_id: str, span: Span) -> str:
        label = self._label(label_id)
        if label is None or label.expert != self.project.expert:
            raise NothingToDo("Only your own spans can be resized.")
        self.choose_label(label_id)
        text = self.commit("Resize a span", [put_label(label._replace(start=span.start, stop=span.stop))])
        self.narrow(span=span, sample=None)
        return text

    def commit(self, text: str, edits: list[Edit]) -> str:
        """Save any other change, as one undo step that returns to the selection."""
        return self._save(self._press(), lambda _: KeyChange(text, edits))

    def undo(self, *, redo: bool = False) -> str:
        """Undo or redo, and select where the step was done, unless the expert has gone elsewhere meanwhile."""
        verb, selection = "Redo" if redo else "Undo", self.selection

        def done(action: UndoStep | None) -> str:
            if action is None:
                raise NothingToDo(f"There is nothing to {verb.lower()}.")
            has_stayed, self.draft = self.selection == selection, Draft()
            self.follow_project()
            if has_stayed and action.place and action.place[0] in self.project.snapshot.recordings:
                recording_id, channel, span, *source_id = action.place
                self.select(SignalRef(recording_id, channel, span and Span(*span)))
                then = self._sources_labelled.get("".join(source_id), Selection())
                self.narrow(source=then.source, box=then.box)
            return f"{verb}: {action.text}"

        return self.saves.save(verb, self.project.redo if redo else self.project.undo, done)

    @contextmanager
    def _watching_offer(self) -> Iterator[None]:
        """Note when what Enter would accept changes under the expert's eyes."""
        before = self.offered()
        yield
        if before and self.offered() != before:
            self._offer_changed = self.place, time.monotonic()

    def _take(self, new: Selection) -> None:
        old, had_label = self.selection, isinstance(self.shown(), Label)
        self.selection = new
        if new[:2] != old[:2]:
            self.sources, self.source_suggestions = (), {}
        if new.recording_id != old.recording_id or bool(new.several) != bool(old.several):
            self.draft = Draft()
        # A certainty that the window no longer shows, or that was meant for another label, must not be given.
        elif new[:4] != old[:4] and (had_label or isinstance(self.shown(), Label)):
            self.draft = replace(self.draft, certainty="sure")

    def _row(self) -> int | None:
        return self.queue.row_of(self.selection.recording_id)

    def _label(self, label_id: str) -> Label | None:
        labels = self.visible.labels(info) if (info := self.info) else []
        return next((label for label in labels if label.id == label_id), None)

    def _press(self, *, one_signal: bool = False) -> KeyPress:
        visible, in_order = self.visible, self.queue.tells_suggestions

        def seen(info: RecordingInfo) -> bool:
            return (
                info.id in self.seen or visible.shows_suggestion(info) or (in_order and visible.hides(info))
            )

        return KeyPress(visible, self.selection, self.draft, one_signal, self.sources, seen)

    def _save(self, press: KeyPress, make: Callable[[KeyPress], KeyChange]) -> str:
        change, source = make(press), press.selection.source
        if not change.edits:
            return change.text
        place = (*press.selection[:3], source.id) if source else self.place
        if source:
            self._sources_labelled[source.id] = press.selection

        def plan(snapshot: Snapshot) -> KeyChange:
            if snapshot is press.visible.snapshot:
                return change
            # Another write came first. A dispute that it brought was not in view, so the key must not settle it.
            blind = press.visible.blind or not press.plan.settles
            return make(replace(press, visible=replace(press.visible, snapshot=snapshot, blind=blind)))

        def go_back() -> None:
            self._take(press.selection._replace(several=()))
            self.draft = press.draft

        return self.saves.save(
            change.text,
            lambda: self.project.commit_planned(plan, place=place),
            str,
            recording_id=press.selection.recording_id,
            on_failure=go_back,
        )

    def _label_and_move_on(
        self, press: KeyPress, make: Callable[[KeyPress, bool], KeyChange], *, confirmed: bool = False
    ) -> str:
        selection, plan = press.selection, press.plan
        try:
            text = self._save(press, lambda pressed: make(pressed, confirmed))
        except WouldReplace as question:
            question.go_ahead = lambda: self._label_and_move_on(press, make, confirmed=True)
            raise
        self.draft = Draft(mixed=self.draft.mixed)
        if selection.source and not selection.several:
            if selection.box:
                self.narrow(box=None)
            elif self.sources:
                self.narrow(source=next(iter(press.open_sources), None), sample=None)
            info = plan.targets[0].info
            done = {label.channel for label in press.visible.labels(info) if not label.source_id}
            is_done = not self.selection.source and done | {selection.channel} >= set(info.channels)
        else:
            is_done = not (press.one_signal or self.draft.mixed or (selection.span and not selection.several))
        if (
            is_done
            and plan.settles
            and (unsettled := [each for each in plan.disputed if each not in plan.targets])
        ):
            self.choose_channel(unsettled[0].channel)
        elif is_done:
            onward = filterfalse(self.saves.holds, self.queue.onward(press.visible, selection))
            self.go_to(next(onward, ""))
        return text
