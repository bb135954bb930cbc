"""The Lempel-Ziv similarities of a project's signals, worked out in blocks that are kept in the cache.

Signals stand on shelves of up to 256, each with a phrase index for both areas. A tile holds the similarities
of two shelves. Shelves never change, so stopped work resumes at the shelf or tile that it had reached, and a
new capture costs one small shelf and its tiles.
"""

import hashlib
import threading
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.progress import Progress
from emilab.core.snapshot import FeatureCache
from emilab.dsp.features.phrase_index import MOST_LISTS, Keys, PhraseIndex
from emilab.learn.dataset import Bag, Ints, Matrix
from emilab.learn.methods.papers.lz.encoding import CHECKSUM_COLUMN, LEVEL_COLUMN, SignalToParse, read_phrases
from emilab.learn.parallel import Cores

AREAS = 2

VERSION = 1
_FORMAT = f"lempel-ziv {VERSION}"
_SHELF_SIZE = MOST_LISTS
_MOST_SMALL_SHELVES = 64
_SIGNALS_IN_A_JOB = 8

Packed = NDArray[np.uint8]


class _Shelf(NamedTuple):
    name: str
    members: tuple[str, ...]

    @classmethod
    def of(cls, members: Sequence[str]) -> _Shelf:
        return cls(hashlib.sha256("\n".join(members).encode()).hexdigest()[:24], tuple(members))


class _TileJob(NamedTuple):
    """`held` has the indexes that are not to be had from the cache."""

    first: str
    second: str
    cache: FeatureCache
    held: dict[str, list[Packed]]


class Library:
    """For one `step`, which is what a byte value stands for."""

    def __init__(self, step: float, cache: FeatureCache, cores: Cores) -> None:
        self.step, self._cache, self._cores = step, cache, cores
        self.lock = threading.RLock()
        """Hold it from `add` until the similarities have been read."""
        self._catalogue_key = f"{_FORMAT}/shelves/{step!r}"
        self._shelves: dict[str, _Shelf] = {}
        self._places: dict[str, tuple[str, int]] = {}
        self._given_up: set[str] = set()
        self._held: dict[str, list[Packed]] = {}
        self._tiles: dict[tuple[str, str], Matrix] = {}

    def add(self, labelled: Sequence[Bag], others: Sequence[Bag], progress: Progress) -> None:
        """Make ready the similarity of all these items to the labelled ones."""
        items = [*labelled, *others]
        members = [self._member(item) for item in items]
        losses = 0
        while True:
            # A cache that forgets what it has just been given is too small to rely on.
            self._shelve(dict(zip(members, items, strict=True)), progress, hold=losses > 1)
            shelves = [self._places[member][0] for member in members]
            lost = self._compare(set(shelves), set(shelves[: len(labelled)]), progress)
            if not lost:
                return
            self._give_up(lost)
            losses += 1

    def among(self, training: Sequence[Bag]) -> Columns:
        places = [self._place(item) for item in training]
        shelves = list(dict.fromkeys(name for name, _ in places))
        starts = np.cumsum([0, *(len(self._shelves[name].members) for name in shelves)])
        start_of = dict(zip(shelves, starts.tolist(), strict=False))
        return Columns(shelves, np.array([start_of[name] + row for name, row in places]))

    def similarity(self, items: Sequence[Bag], columns: Columns) -> Matrix:
        """Return the similarities, shape (areas, items, training items)."""
        names, rows = map(np.array, zip(*map(self._place, items), strict=True))
        similarity = np.empty((AREAS, len(items), len(columns.chosen)), np.float32)
        for name in np.unique(names).tolist():
            here = np.flatnonzero(names == name)
            strip = np.concatenate(
                [self._tile(name, other)[:, rows[here]] for other in columns.shelves], axis=2
            )
            similarity[:, here] = strip.take(columns.chosen, axis=2)
        return similarity

    def _place(self, item: Bag) -> tuple[str, int]:
        return self._places[self._member(item)]

    def _tile(self, first: str, second: str) -> Matrix:
        return self._tiles[first, second] if first <= second else self._tiles[second, first].swapaxes(1, 2)

    def _step_of(self, item: Bag) -> float:
        return self.step if item.rows[0, LEVEL_COLUMN] else 0.0

    def _member(self, item: Bag) -> str:
        return (
            f"{item.recording_id}/{item.channel}/{item.rows[0, CHECKSUM_COLUMN]:.0f}/{self._step_of(item)!r}"
        )

    def _shelve(self, items: dict[str, Bag], progress: Progress, *, hold: bool) -> None:
        if self._places.keys() >= items.keys():
            return
        catalogue = self._cache.get(self._catalogue_key)
        for line in [] if catalogue is None else catalogue.tolist():
            shelf = _Shelf.of(line.decode().splitlines())
            if shelf.name not in self._given_up and self._places.keys().isdisjoint(shelf.members):
                self._put_up(shelf)
        small = [name for name, shelf in self._shelves.items() if 2 * len(shelf.members) < _SHELF_SIZE]
        if len(small) > _MOST_SMALL_SHELVES:
            self._give_up(small)
        new = [member for member in items if member not in self._places]
        phrases = self._phrases([items[member] for member in new], progress)
        for start in range(0, len(new), _SHELF_SIZE):
            shelf = _Shelf.of(new[start : start + _SHELF_SIZE])
            indexes = [
                PhraseIndex.of(lists).packed() for lists in zip(*islice(phrases, _SHELF_SIZE), strict=True)
            ]
            for area, packed in enumerate(indexes):
                self._cache.put(_index_key(shelf.name, area), packed)
            if hold or any(self._cache.get(_index_key(shelf.name, area)) is None for area in range(AREAS)):
                self._held[shelf.name] = indexes
            self._put_up(shelf)
            lines = ["\n".join(each.members) for each in self._shelves.values()]
            self._cache.put(self._catalogue_key, np.array(lines, np.bytes_))

    def _phrases(self, items: Sequence[Bag], progress: Progress) -> Iterator[list[Keys]]:
        readings = [
            SignalToParse(item.load, item.channel, self._step_of(item)) for item in items if item.load
        ]
        jobs = [readings[at : at + _SIGNALS_IN_A_JOB] for at in range(0, len(readings), _SIGNALS_IN_A_JOB)]
        for done, phrases in enumerate(chain.from_iterable(self._cores.map(read_phrases, jobs, progress))):
            progress.report(done, len(items), "Listing Lempel-Ziv phrases")
            yield phrases

    def _put_up(self, shelf: _Shelf) -> None:
        self._shelves[shelf.name] = shelf
        self._places |= {member: (shelf.name, row) for row, member in enumerate(shelf.members)}

    def _give_up(self, names: Iterable[str]) -> None:
        for name in names:
            self._given_up.add(name)
            self._held.pop(name, None)
            for member in self._shelves.pop(name).members:
                del self._places[member]
        self._tiles = {pair: tile for pair, tile in self._tiles.items() if self._shelves.keys() >= set(pair)}

    def _compare(self, shelves: set[str], labelled: set[str], progress: Progress) -> set[str]:
        """Fill in the tiles, and return the shelves whose index the cache has forgotten."""
        pairs = sorted({(min(a, b), max(a, b)) for a in shelves for b in labelled} - self._tiles.keys())
        jobs = []
        for pair in pairs:
            progress.check()
            if (tile := self._cache.get(_tile_key(*pair))) is not None:
                self._tiles[pair] = tile
            else:
                held = {name: self._held[name] for name in pair if name in self._held}
                jobs.append(_TileJob(*pair, self._cache, held))
        lost = set()
        for done, (job, outcome) in enumerate(
            zip(jobs, self._cores.map(_compare, jobs, progress), strict=True), 1
        ):
            if isinstance(outcome, str):
                lost.add(outcome)
            else:
                self._tiles[job.first, job.second] = outcome
                self._cache.put(_tile_key(job.first, job.second), outcome)
            progress.report(len(pairs) - len(jobs) + done, len(pairs), "Comparing Lempel-Ziv phrases")
        return lost


class Columns(NamedTuple):
    """Where training items stand: `chosen` counts along `shelves` laid end to end."""

    shelves: list[str]
    chosen: Ints


def _compare(job: _TileJob, progress: Progress) -> Matrix | str:
    """The tile, or the name of a shelf that has no index."""
    tile = []
    for area in range(AREAS):
        progress.check()
        indexes = {}
        for name in {job.first, job.second}:
            packed = job.held[name][area] if name in job.held else job.cache.get(_index_key(name, area))
            if packed is None:
                return name
            indexes[name] = PhraseIndex.unpacked(packed)
        tile.append(indexes[job.first].similarity(indexes[job.second]))
    return np.array(tile, np.float32)


def _index_key(shelf: str, area: int) -> str:
    return f"{_FORMAT}/index/{shelf}/{area}"


def _tile_key(first: str, second: str) -> str:
    return f"{_FORMAT}/tile/{first}/{second}"
