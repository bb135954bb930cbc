"""A recording's features as the items of one scope, and those items in blocks that outlive a run."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from emilab.core.errors import EmilabError
from emilab.core.progress import Progress
from emilab.core.recording import Recording, Span
from emilab.learn.extraction import Samples
from emilab.learn.features import FeatureStore
from emilab.learn.ledger import Example, IndexedRecording, group_name
from emilab.learn.method import Block, Ints, Item, Matrix, Rows
from emilab.learn.results import SignalRef

_BLOCK_ITEMS = 384
# What a method notes on a block can take a megabyte, so in a large project the blocks grow.
_USUAL_BLOCKS = 48


class Case(NamedTuple):
    """A labelled signal or span that has features."""

    item: Item
    place: SignalRef
    entry: IndexedRecording
    row_count: int
    """Before they were condensed."""


class Prepared(NamedTuple):
    cases: tuple[Case, ...]
    unusable: tuple[str, ...]
    """Why each of the other examples has no features."""
    signals: tuple[Item, ...]
    """Whole and without their classes. Some may lack their rows: see `ItemMaker.filled`."""
    reasons: tuple[tuple[tuple[str, int], str], ...]
    """Why each of the other signals has none."""


class Outside(NamedTuple):
    """A signal that is in no project."""

    recording_id: str
    rate_hz: float
    channel: int
    rows: Matrix
    load: Callable[[], Recording]


def _without_columns(values: Matrix, columns: tuple[int, ...]) -> Matrix:
    if not columns or not len(values):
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
        self.prepared: dict[IndexedRecording, Prepared] = {}

    def keep_only(self, entries: set[IndexedRecording]) -> None:
        """Also forgets those whose samples were missing, as they may be back."""
        self.prepared = {
            entry: prepared
            for entry, prepared in self.prepared.items()
            if entry in entries and (prepared.signals or self.store.is_readable(entry.info))
        }

    def prepare(self, entries: Sequence[IndexedRecording], progress: Progress, text: str) -> Iterator[None]:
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
        return None if isinstance(early, str) or isinstance(late, str) else (early.item, late.item)

    def rows_of(self, entry: IndexedRecording, channel: int, progress: Progress) -> Rows:
        """All those of a signal, not condensed."""
        rows = self.store.at(entry.info, entry.origin, channel, None, progress)
        return rows._replace(values=_without_columns(rows.values, self._hidden_columns))

    def in_full(self, case: Case, progress: Progress) -> Item:
        """With a row for each segment."""
        if len(case.item.rows) == case.row_count:
            return case.item
        return self._reloaded(case.item, case.entry, progress)

    def filled(self, block: Block, entries: Sequence[IndexedRecording], progress: Progress) -> Block:
        """With the rows that there was no room for. Let go of it soon."""
        if block.counts.all():
            return block
        pairs = zip(block.items, entries, strict=True)
        return Block(
            [item if len(item.rows) else self._reloaded(item, entry, progress) for item, entry in pairs]
        )

    def outside(self, signal: Outside) -> Item:
        key = f"{self.store.prefix} outside {signal.recording_id} {signal.rate_hz} {signal.channel}"
        rows, samples = (
            _without_columns(signal.rows, self._hidden_columns),
            Samples(signal.load, self.store.recipe),
        )
        return Item(key, signal.recording_id, signal.channel, rows, samples, signal.recording_id)

    def _reloaded(self, item: Item, entry: IndexedRecording, progress: Progress) -> Item:
        rows = self.rows_of(entry, item.channel, progress)
        if not len(rows.values):
            raise EmilabError(rows.reason)
        return replace(item, rows=rows.values)

    def _prepared(self, entry: IndexedRecording, progress: Progress) -> Prepared:
        info = entry.info
        labelled = [self._labelled(entry, example, progress) for example in entry.examples]
        whole = list(zip(info.channels, self.store.digests(info), strict=True))
        return Prepared(
            tuple(case for case in labelled if isinstance(case, Case)),
            tuple(reason for reason in labelled if isinstance(reason, str)),
            tuple(self._item(entry, channel, None, one.values) for channel, one in whole if one.row_count),
            tuple(((info.id, channel), one.reason) for channel, one in whole if not one.row_count),
        )

    def _labelled(self, entry: IndexedRecording, example: Example, progress: Progress) -> Case | str:
        _, channel, span = example.place
        values, row_count, reason = self.store.digests(entry.info)[entry.info.channels.index(channel)]
        if span or (row_count and not len(values)):
            values, _, reason = self.store.at(entry.info, entry.origin, channel, span, progress)
            row_count = len(values)
        if not row_count:
            return reason
        item = self._item(entry, channel, span, values)
        item = replace(item, class_index=example.class_index, weight=example.weight)
        return Case(item, example.place, entry, row_count)

    def _item(self, entry: IndexedRecording, channel: int, span: Span | None, values: Matrix) -> Item:
        return Item(
            f"{self.store.key(entry.info, span)} {channel}",
            entry.info.id,
            channel,
            _without_columns(values, self._hidden_columns),
            self.store.samples(entry.info, entry.origin, span),
            group_name(entry.info),
        )


class BlockCache:
    """Hands out the same block for the same items, with all that a method has noted on it."""

    def __init__(self) -> None:
        self._blocks: dict[tuple[Item, ...], Block] = {}

    def arrange(self, items: Sequence[Item], cells: Ints, recordings: Ints) -> list[tuple[Block, Ints]]:
        """Blocks that each lie in one cell, with their items' indices. The order of import plays no part."""
        if not items:
            return []
        _, cell, sizes = np.unique(cells, return_inverse=True, return_counts=True)
        most = max(_BLOCK_ITEMS, len(items) // _USUAL_BLOCKS)
        buckets = 2 ** np.ceil(np.log2(np.maximum(sizes / most, 1))).astype(np.int64)
        slots = cell * buckets.max() + (recordings >> 16) % buckets[cell]
        order = np.lexsort((recordings, slots))
        arranged = []
        for members in np.split(order, np.flatnonzero(np.diff(slots[order])) + 1):
            content = tuple(items[index] for index in members.tolist())
            arranged.append((self._blocks.get(content) or Block(content), members))
        self._blocks = {block.items: block for block, _ in arranged}
        return arranged
