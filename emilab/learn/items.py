"""A recording's features as the items of one scope, and those items in blocks that outlive a run."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from emilab.core.progress import Progress
from emilab.core.recording import Recording, Span
from emilab.learn.extraction import Samples
from emilab.learn.features import FeatureStore
from emilab.learn.ledger import Entry, Example, group_name
from emilab.learn.method import Block, Ints, Item, Matrix, Rows
from emilab.learn.results import Place

_BLOCK_ITEMS = 384


class Case(NamedTuple):
    """A labelled signal or span that has features."""

    item: Item
    place: Place
    entry: Entry


class Prepared(NamedTuple):
    cases: tuple[Case, ...]
    unusable: tuple[str, ...]
    """Why each of the other examples has no features."""
    signals: tuple[Item, ...]
    """Whole and without their classes."""
    reasons: dict[tuple[str, int], str]
    """Why each of the other signals has none."""


class Outside(NamedTuple):
    """A signal that is in no project."""

    recording_id: str
    rate_hz: float
    channel: int
    rows: Matrix
    load: Callable[[], Recording]


def _without_columns(values: Matrix, columns: tuple[int, ...]) -> Matrix:
    if not columns:
        return values
    values = values.copy()
    values[:, columns] = 0
    return values


def in_units_of_spread(sample: Matrix) -> Callable[[Matrix], Matrix]:
    """Scales each feature by its spread in `sample`. No single one can outweigh the rest."""
    centre, spread = sample.mean(axis=0), sample.std(axis=0)
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-6 * np.abs(centre))
    return lambda rows: np.clip((rows - centre) * scale, -5, 5)


def row_by_row(items: Sequence[Item]) -> Block:
    return Block(
        [
            item if len(item.rows) == 1 else replace(item, rows=item.rows[row : row + 1])
            for item in items
            for row in range(len(item.rows))
        ]
    )


class ItemMaker:
    def __init__(self, store: FeatureStore, hidden_columns: tuple[int, ...]) -> None:
        self.store, self._hidden_columns = store, hidden_columns
        self.prepared: dict[Entry, Prepared] = {}

    def keep_only(self, entries: set[Entry]) -> None:
        """Also forgets those whose samples were missing, as they may be back."""
        self.prepared = {
            entry: prepared
            for entry, prepared in self.prepared.items()
            if entry in entries and (prepared.signals or self.store.is_readable(entry.info))
        }

    def prepare(self, entries: Sequence[Entry], progress: Progress, text: str) -> Iterator[None]:
        """Yields after each recording that was not ready."""
        fresh = [entry for entry in entries if entry not in self.prepared]
        for index in self.store.fetch([(entry.info, entry.origin) for entry in fresh], progress, text):
            self.prepared[fresh[index]] = self._prepared(fresh[index], progress)
            yield

    def halves(self, case: Case, progress: Progress) -> tuple[Item, Item] | None:
        """The earlier and the later half, if both have features."""
        start, stop = case.place.span or (0, case.entry.info.length)
        middle = (start + stop) // 2
        if middle == start:
            return None
        early, late = (
            self._labelled(
                case.entry,
                Example(case.place._replace(span=span), case.item.class_index, case.item.weight),
                progress,
            )
            for span in (Span(start, middle), Span(middle, stop))
        )
        return None if isinstance(early, str) or isinstance(late, str) else (early, late)

    def outside(self, signal: Outside) -> Item:
        key = f"{self.store.prefix} outside {signal.recording_id} {signal.rate_hz} {signal.channel}"
        rows, samples = (
            _without_columns(signal.rows, self._hidden_columns),
            Samples(signal.load, self.store.recipe),
        )
        return Item(key, signal.recording_id, signal.channel, rows, samples, signal.recording_id)

    def _prepared(self, entry: Entry, progress: Progress) -> Prepared:
        info = entry.info
        labelled = [(self._labelled(entry, example, progress), example.place) for example in entry.examples]
        whole = list(zip(info.channels, self.store.whole(info), strict=True))
        return Prepared(
            tuple(Case(item, place, entry) for item, place in labelled if isinstance(item, Item)),
            tuple(reason for reason, _ in labelled if isinstance(reason, str)),
            tuple(self._item(entry, channel, None, rows) for channel, rows in whole if len(rows.values)),
            {(info.id, channel): rows.reason for channel, rows in whole if not len(rows.values)},
        )

    def _labelled(self, entry: Entry, example: Example, progress: Progress) -> Item | str:
        _, channel, span = example.place
        rows = self.store.at(entry.info, entry.origin, channel, span, progress)
        if not len(rows.values):
            return rows.reason
        item = self._item(entry, channel, span, rows)
        return replace(item, class_index=example.class_index, weight=example.weight)

    def _item(self, entry: Entry, channel: int, span: Span | None, rows: Rows) -> Item:
        return Item(
            f"{self.store.key(entry.info, span)} {channel}",
            entry.info.id,
            channel,
            _without_columns(rows.values, self._hidden_columns),
            self.store.samples(entry.info, entry.origin, span),
            group_name(entry.info),
        )


class Shelf:
    """Hands out the same block for the same items, with all that a method has noted on it."""

    def __init__(self) -> None:
        self._blocks: dict[tuple[Item, ...], Block] = {}

    def arrange(self, items: Sequence[Item], cells: Ints, recordings: Ints) -> list[tuple[Block, Ints]]:
        """Blocks that each lie in one cell, with their items' indices. The order of import plays no part."""
        if not items:
            return []
        _, cell, sizes = np.unique(cells, return_inverse=True, return_counts=True)
        buckets = 2 ** np.ceil(np.log2(np.maximum(sizes / _BLOCK_ITEMS, 1))).astype(np.int64)
        slots = cell * buckets.max() + (recordings >> 16) % buckets[cell]
        order = np.lexsort((recordings, slots))
        arranged = []
        for members in np.split(order, np.flatnonzero(np.diff(slots[order])) + 1):
            content = tuple(items[index] for index in members.tolist())
            arranged.append((self._blocks.get(content) or Block(content), members))
        self._blocks = {block.items: block for block, _ in arranged}
        return arranged
