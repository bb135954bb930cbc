"""The recordings to go through, in an order that holds still while the expert works."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from emilab.core.names import natural_key
from emilab.core.recording import RecordingInfo
from emilab.learn.results import SignalRef
from emilab.workflows.analysis.selection import Selection
from emilab.workflows.review.filtering import Filter, matching
from emilab.workflows.review.ordering import ORDERS, ordered, places_of_interest
from emilab.workflows.review.rows import headings
from emilab.workflows.review.visible import VisibleState


@dataclass(frozen=True)
class Shortlist:
    """Particular signals, such as those of one cell of the confusion matrix."""

    title: str
    places: Sequence[SignalRef]


class Queue:
    """A label never moves or hides a row, even one that no longer passes the filter. `ids` is never mutated."""

    def __init__(self, visible: VisibleState) -> None:
        self.filter = Filter()
        self.order = "import"
        self.descending = False
        self.tree = False
        self.shortlist: Shortlist | None = None
        self.rebuild(visible)

    def rebuild(self, visible: VisibleState) -> None:
        ids = matching(visible, self.filter)
        places = self.shortlist.places if self.shortlist else places_of_interest(visible, self.order)
        self.places = {place.recording_id: place for place in reversed(places)}
        if self.shortlist:
            ids = [recording_id for recording_id in ids if recording_id in self.places]
        self.infos = self._pool(visible)
        self._considered = set(self.infos)
        self._ranked = ordered(visible, ids, self.order)[:: -1 if self.descending else 1]
        self._ranked_by = visible.suggestions
        self._show(self._ranked)

    def follow(self, visible: VisibleState) -> None:
        """New recordings join the end, removed ones leave, and a restored one returns to its row."""
        pool = self._pool(visible)
        if pool is self.infos:
            return
        self.infos = pool
        newcomers = [pool[recording_id] for recording_id in pool if recording_id not in self._considered]
        self._considered.update(info.id for info in newcomers)
        if not self.shortlist:
            self._ranked = self._ranked + matching(visible, self.filter, newcomers)
        self._show([recording_id for recording_id in self._ranked if recording_id in pool])

    @property
    def leads(self) -> bool:
        """The order comes from the model, and is meant to be worked from the top."""
        return ORDERS[self.order].by_model

    @property
    def is_narrowed(self) -> bool:
        """A filter or shortlist is in force."""
        return bool(self.shortlist) or self.filter != Filter()

    @property
    def grouped(self) -> bool:
        """The rows stand by site, asset and visit. The model's orders and shortlists are always flat."""
        return self.tree and not (self.leads or self.shortlist)

    @property
    def tells_suggestions(self) -> bool:
        """A recording's place in the list gives away what the model thinks of it."""
        return self.order in ("harmful", "suggestion")

    def can_improve(self, visible: VisibleState) -> bool:
        """The order came from a model that has since learned more."""
        return self.leads and visible.suggestions is not self._ranked_by

    def improve(self, better: list[str], fixed_rows: int) -> None:
        """Take a better order of the same recordings for the rows that the expert has not yet seen."""
        fixed = self.ids[:fixed_rows]
        ids = list(dict.fromkeys([*fixed, *filter(self._rows.__contains__, better), *self.ids]))
        self._ranked = ids + [recording_id for recording_id in self._ranked if recording_id not in self._rows]
        self._show(ids)

    def onward(self, visible: VisibleState, selection: Selection) -> Iterator[str]:
        """Yield where keys lead: from an unlabelled recording to the next unlabelled ones, and else down the list."""
        taken, info = {selection.recording_id, *selection.several}, visible.info(selection.recording_id)
        after = 1 + max(self._rows.get(each, -1) for each in taken)
        if info and visible.is_open(info):
            for recording_id in chain(islice(self.ids, after, None), islice(self.ids, after)):
                if recording_id not in taken and visible.is_open(self.infos[recording_id]):
                    yield recording_id
        yield from islice(self.ids, after, None)

    def upcoming(self, visible: VisibleState, selection: Selection, count: int) -> list[RecordingInfo]:
        """Return the recordings that a key or an arrow leads to next, the likeliest first."""
        row = self.row_of(selection.recording_id) or 0
        near = chain(islice(self.onward(visible, selection), count), self.ids[max(row - 1, 0) : row + 2])
        return [self.infos[each] for each in dict.fromkeys(near) if each != selection.recording_id]

    def row_of(self, recording_id: str) -> int | None:
        return self._rows.get(recording_id)

    def _pool(self, visible: VisibleState) -> Mapping[str, RecordingInfo]:
        return visible.snapshot.removed if self.filter.state == "removed" else visible.snapshot.recordings

    def _show(self, ids: list[str]) -> None:
        self.by_visit: dict[tuple[str, ...], list[str]] = {}
        """The ids under each site, asset and visit, in the tree's order. Empty unless `grouped`."""
        if self.grouped:
            found = defaultdict(list)
            for each in ids:
                found[headings(self.infos[each])].append(each)
            self.by_visit = {visit: found[visit] for visit in sorted(found, key=_visit_key)}
            ids = list(chain.from_iterable(self.by_visit.values()))
        self.ids = ids
        self._rows = dict(zip(ids, range(len(ids)), strict=True))


def _visit_key(visit: tuple[str, ...]) -> list[tuple[str, str]]:
    return [(natural_key(name), name) for name in visit]
