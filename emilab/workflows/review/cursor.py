"""Where the expert is in the queue, and how they move through it."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

from emilab.core.profile import Profile
from emilab.core.recording import RecordingInfo, Span
from emilab.learn.results import SignalRef, Suggestions
from emilab.project.project import Project
from emilab.workflows.review import labelling
from emilab.workflows.review.filtering import Filter
from emilab.workflows.review.queue import Queue, Shortlist
from emilab.workflows.review.visible import VisibleState

Target = tuple[RecordingInfo, int, Span | None]
"""A recording, a channel, and a span or the whole signal."""


class Cursor:
    """One selection, which all views follow."""

    def __init__(self, project: Project, *, blind: bool = False) -> None:
        self.project = project
        self.blind = blind
        self.suggestions: dict[Profile, Suggestions] = {}
        """Replaced, never mutated."""
        self.queue = Queue(self.outlook)
        self.place: SignalRef | None = None
        self.several: tuple[str, ...] = ()
        """The selected recordings' ids, when there is more than one."""
        self.follow_project()

    @property
    def outlook(self) -> VisibleState:
        if self.blind:
            return VisibleState(self.project.snapshot, {}, self.project.expert)
        return VisibleState(self.project.snapshot, self.suggestions, None)

    @property
    def info(self) -> RecordingInfo | None:
        return self.outlook.info(self.place.recording_id) if self.place else None

    @property
    def selected_infos(self) -> list[RecordingInfo]:
        infos = map(self.outlook.info, self.several) if self.several else [self.info]
        return [info for info in infos if info]

    def select(self, place: SignalRef | None, several: Sequence[str] = ()) -> None:
        self.place = place
        self.several = tuple(several) if len(several) > 1 else ()

    def go_to(self, recording_id: str, several: Sequence[str] = ()) -> None:
        info = self.outlook.info(recording_id)
        if self.place and self.place.recording_id == recording_id:
            self.select(self.place, several)
        elif info:
            self.select(self.queue.places.get(recording_id) or self._first_place(info), several)

    def step(self, rows: int) -> None:
        if ids := self.queue.ids:
            row = self._row()
            self.go_to(ids[0 if row is None else min(max(row + rows, 0), len(ids) - 1)])

    def step_channel(self, step: int) -> None:
        if self.place and (info := self.info):
            channel = (self.place.channel + step) % len(info.signals)
            self.select(self.place._replace(channel=channel))

    def change_place(self, **fields: int | Span | None) -> None:
        if self.place:
            self.select(self.place._replace(**fields))  # type: ignore[arg-type]

    def upcoming(self, count: int) -> list[RecordingInfo]:
        """Where a key or an arrow leads next, the likeliest first."""
        row = self._row() or 0
        near = chain(islice(self._onward(), count), self.queue.ids[max(row - 1, 0) : row + 2])
        shown = self.place.recording_id if self.place else ""
        return [
            self.queue.infos[recording_id] for recording_id in dict.fromkeys(near) if recording_id != shown
        ]

    def arrange(
        self,
        *,
        wanted: Filter | None = None,
        order: tuple[str, bool] | None = None,
        shortlist: Shortlist | None = None,
    ) -> None:
        """Builds the queue anew. A new filter or shortlist replaces the old shortlist."""
        if wanted or shortlist:
            self.queue.filter, self.queue.shortlist = wanted or Filter(), shortlist
        if order:
            self.queue.order, self.queue.descending = order
        self.queue.rebuild(self.outlook)
        # A key must never reach rows that the list no longer shows as selected.
        self.select(self.place)
        if shortlist or self._row() is None or (order and self.queue.leads):
            self.select(None)
            self.step(0)

    def follow_project(self, *, stay: bool = False) -> None:
        """Call after anything else has changed the project. `stay` keeps even a recording that was removed."""
        row, shown = self._row(), self.queue.ids
        self.queue.follow(self.outlook)
        if self.several and self.queue.ids[: len(shown)] != shown:
            self.select(self.place)
        if self.place is None or (row is not None and self._row() is None and not stay):
            self.select(None)
            staying = (each for each in islice(shown, row or 0, None) if self.queue.row_of(each) is not None)
            if ids := self.queue.ids:
                self.go_to(next(staying, ids[0 if row is None else -1]))

    def _row(self) -> int | None:
        return self.queue.row_of(self.place.recording_id) if self.place else None

    def _first_place(self, info: RecordingInfo) -> SignalRef:
        """The first signal, or in a dispute the first that is disputed."""
        snapshot = self.project.snapshot
        disputed = (
            c for c in info.channels if not self.blind and labelling.disputes(snapshot, info, c, None)
        )
        return SignalRef(info.id, next(disputed, info.channels[0]))

    def _onward(self) -> Iterator[str]:
        """From an unlabelled recording to the next unlabelled ones, and otherwise down the queue."""
        ids, row, info, outlook = self.queue.ids, self._row(), self.info, self.outlook
        after = 0 if row is None else max([row, *(self.queue.row_of(each) or 0 for each in self.several)]) + 1
        if info and outlook.is_open(info):
            taken = {info.id, *self.several}
            for recording_id in chain(islice(ids, after, None), islice(ids, after)):
                if recording_id not in taken and outlook.is_open(self.queue.infos[recording_id]):
                    yield recording_id
        yield from islice(ids, after, None)

    def _targets(self, one_signal: bool) -> list[Target]:
        place, info = self.place, self.info
        if place and info and not self.several and (place.span or one_signal):
            return [(info, place.channel, place.span)] if place.channel in info.channels else []
        return [(info, channel, None) for info in self.selected_infos for channel in info.channels]
