"""The one owner of the window's state. Views read it and ask it for changes."""

import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from emilab.core.label import Certainty, Label
from emilab.core.profile import LabelClass, Profile
from emilab.core.recording import RecordingInfo, Span
from emilab.learn.results import SignalRef, Suggestion, Suggestions
from emilab.project.edits import put_label
from emilab.project.project import Project
from emilab.workflows.analysis.selection import Selection
from emilab.workflows.review.changes import Change, KeyPress, NothingToDo, WouldReplace
from emilab.workflows.review.filtering import Filter
from emilab.workflows.review.keys import Draft, KeyPlan, plan_key
from emilab.workflows.review.queue import Queue, Shortlist
from emilab.workflows.review.visible import Tally, VisibleState
from emilab.workflows.training.insight import SignalStrip

_REACTION_S = 0.5


class Review:
    """The project, the selection and the predictions.

    Methods that change the project return once the change is on disk, with a line that says what it was.
    """

    def __init__(self, project: Project, *, blind: bool = False) -> None:
        self.project = project
        self.blind = blind
        self.suggestions: dict[Profile, Suggestions] = {}
        """Replaced, never mutated."""
        self.strip: SignalStrip | None = None
        self.selection = Selection()
        self.draft = Draft()
        self.queue = Queue(self.visible)
        self._tally = Tally()
        self._offer_changed: tuple[SignalRef | None, float] = None, 0.0
        self.follow_project()

    # What views read

    @property
    def visible(self) -> VisibleState:
        suggestions = {} if self.blind else self.suggestions
        return VisibleState(self.project.snapshot, self.project.expert, suggestions, self.strip, self.blind)

    @property
    def info(self) -> RecordingInfo | None:
        return self.visible.info(self.selection.recording_id)

    @property
    def place(self) -> SignalRef | None:
        """The selected signal or span."""
        return SignalRef(*self.selection[:3]) if self.selection.recording_id else None

    @property
    def profile(self) -> Profile:
        """Of the selected recording, or else of the project's first."""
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
        """Retraining changed it so lately that a key pressed now was meant for the one before."""
        place, when = self._offer_changed
        return place is not None and place == self.place and time.monotonic() - when < _REACTION_S

    def plan(self, *, one_signal: bool = False) -> KeyPlan:
        return plan_key(self.visible, self.selection, self.draft, one_signal=one_signal)

    def shown(self) -> Label | Draft:
        """Return whose note and certainty show: the expert's label on the selection, or else the draft."""
        return self.draft if self.selection.several else next(iter(self.plan().in_view), self.draft)

    def suggestion(self) -> Suggestion | None:
        """Return the suggestion for the selected span, or else the selected signal."""
        info = self.info
        return self.visible.suggestion(info, self.selection.channel, self.selection.span) if info else None

    def offered_classes(self) -> list[LabelClass]:
        return [] if self.selection.several else self._press().offered_classes()

    def upcoming(self, count: int) -> list[RecordingInfo]:
        return self.queue.upcoming(self.visible, self.selection, count)

    # Changing the selection

    def select(self, place: SignalRef | None, several: Sequence[str] = ()) -> None:
        """Select a signal or span. `several` are the ids of all selected recordings."""
        old, (recording_id, channel, span) = self.selection, place or SignalRef("", 0)
        new = old if (recording_id, channel) == old[:2] else old.cleared()
        if span and span != new.span:
            new = new._replace(sample=None)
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
    ) -> None:
        """Build the queue anew. A new filter or shortlist replaces the old shortlist."""
        if wanted or shortlist:
            self.queue.filter, self.queue.shortlist = wanted or Filter(), shortlist
        if order:
            self.queue.order, self.queue.descending = order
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

    def take_suggestions(self, suggestions: dict[Profile, Suggestions]) -> None:
        before = self.offered_classes()
        self.suggestions = suggestions
        if before and self.offered_classes() != before:
            self._offer_changed = self.place, time.monotonic()

    # Changing the project

    def assign(self, class_id: str, *, one_signal: bool = False, confirmed: bool = False) -> str:
        """Label the span, or else one signal, or else every signal of the selected recordings and move on."""
        press = self._press(one_signal=one_signal)
        try:
            return self._label_and_move_on(
                press, press.assign(class_id, confirmed=confirmed), stay=one_signal
            )
        except WouldReplace as question:
            question.go_ahead = lambda: self.assign(class_id, one_signal=one_signal, confirmed=True)
            raise

    def accept(self) -> str:
        if self.offer_is_unread:
            raise NothingToDo("The suggestion has just changed, so nothing was accepted.")
        press = self._press()
        return self._label_and_move_on(press, press.accept(), stay=False)

    def clear(self, *, one_signal: bool = False) -> str:
        return self._commit(self._press(one_signal=one_signal).clear())

    def set_certainty(self, certainty: Certainty) -> str:
        """Set that of the label in view, and of the next one that is given here."""
        text = self._commit(self._press().set_certainty(certainty))
        self.draft = replace(self.draft, certainty=certainty)
        return text

    def toggle_unsure(self) -> str:
        return self.set_certainty("sure" if self.shown().certainty == "unsure" else "unsure")

    def set_mixed(self, mixed: bool) -> None:
        self.draft = replace(self.draft, mixed=mixed)

    def set_note(self, note: str) -> str:
        press = self._press()
        text = self._commit(press.set_note(note))
        if not press.plan.in_view:
            self.draft = replace(self.draft, note=note)
        return text

    def resize_label(self, label_id: str, span: Span) -> str:
        label = self._label(label_id)
        if label is None or label.expert != self.project.expert:
            raise NothingToDo("Only your own spans can be resized.")
        self.choose_label(label_id)
        resized = label._replace(start=span.start, stop=span.stop)
        text = self._commit(Change("Resize a span", [put_label(resized)]))
        self.narrow(span=span, sample=None)
        return text

    def undo(self, *, redo: bool = False) -> str:
        """Also return to where the action was done."""
        action = self.project.redo() if redo else self.project.undo()
        if action is None:
            raise NothingToDo(f"There is nothing to {'redo' if redo else 'undo'}.")
        self.draft = Draft()
        self.follow_project()
        if action.place and action.place[0] in self.project.snapshot.recordings:
            recording_id, channel, span = action.place
            self.select(SignalRef(recording_id, channel, span and Span(*span)))
        return f"{'Redo' if redo else 'Undo'}: {action.text}"

    def _take(self, new: Selection) -> None:
        old, had_label = self.selection, isinstance(self.shown(), Label)
        self.selection = new
        if new.recording_id != old.recording_id or bool(new.several) != bool(old.several):
            self.draft = Draft()
        # A certainty that the window no longer shows, or that was meant for another label, must not be given.
        elif new[:3] != old[:3] and (had_label or isinstance(self.shown(), Label)):
            self.draft = replace(self.draft, certainty="sure")

    def _row(self) -> int | None:
        return self.queue.row_of(self.selection.recording_id)

    def _label(self, label_id: str) -> Label | None:
        labels = self.visible.labels(info) if (info := self.info) else []
        return next((label for label in labels if label.id == label_id), None)

    def _press(self, *, one_signal: bool = False) -> KeyPress:
        return KeyPress(self.visible, self.selection, self.draft, one_signal=one_signal)

    def _commit(self, change: Change) -> str:
        self.project.commit(*change, place=self.place)
        return change.text

    def _label_and_move_on(self, press: KeyPress, change: Change, *, stay: bool) -> str:
        selection = self.selection
        stay = stay or self.draft.mixed or bool(selection.span and not selection.several)
        following = None if stay else next(self.queue.onward(self.visible, selection), None)
        self._commit(change)
        self.draft = Draft(mixed=self.draft.mixed)
        if press.plan.settles and not stay and (unsettled := self.plan().disputed):
            self.choose_channel(unsettled[0].channel)
        elif following:
            self.go_to(following)
        return change.text
