"""What a method provides, and what it is given.

A module in `learn/methods/` has `create(name: str, options: Options) -> Method` and a row in `catalog`.
Caching, resampling, units, spans, folds, weights and calibration are done around it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from emilab.core.progress import Progress
from emilab.core.recording import Floats, Recording
from emilab.core.snapshot import FeatureCache

Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Matrix = NDArray[np.float32]
_T = TypeVar("_T")

SEGMENT_LENGTHS = (1000, 2000, 4000)
UNLABELLED = -1
SILENT = "It is silent: all its samples are equal."


class Options(NamedTuple):
    """A method sees the defaults for all but those that its row in the catalog lists."""

    segment_length: int = 2000
    denoise: bool = False
    wavelet_by_energy: bool = False
    class_weights: bool = False


class Rows(NamedTuple):
    """The features of one signal: `values` is (n, features), and `spans` (n, 2) holds start and stop.

    A method counts spans in the samples that it was given. With no rows, `reason` tells the user why.
    """

    values: Matrix
    spans: Ints
    reason: str = ""


def no_rows(reason: str) -> Rows:
    return Rows(np.empty((0, 0), np.float32), np.empty((0, 2), np.int64), reason)


class SampleSource(NamedTuple):
    """The samples that features are taken from.

    Voltages are in µV. For a `resampled` method the recording is at the working rate, and a long one comes
    in pieces of about two million samples. A labelled span shorter than a row comes as a recording too.
    """

    recording: Recording
    detector: Any
    """The project's setting "detector/<profile>" as JSON, or None. Only for a method that `uses_detector`."""
    progress: Progress
    """Call `check` at least twice a second."""


@dataclass(frozen=True, eq=False, slots=True)
class Item:
    """One thing to learn from or to judge: a signal, or a labelled stretch of it. It has at least one row."""

    key: str
    """Names its samples, channel, span, rate and settings, but not its label: fit for a cache key."""
    recording_id: str
    channel: int
    rows: Matrix
    source: Callable[[Progress], SampleSource]
    """Loads its samples again, for what is too large for `rows`. Picklable. May raise `EmilabError`."""
    group: str
    """Its asset, or else its recording: keep these together in any split of your own."""
    class_index: int = UNLABELLED
    weight: float = 1.0
    """The stretches of one class in one signal weigh 1 together, however many rows they have."""


class Block:
    """Some hundreds of items that are always on the same side of a split.

    A block that a new label leaves alone is the same object in the next run, and in every fold. So what a
    method keeps with `memo`, such as class sums and scatter, makes folds and new labels mere updates.
    """

    def __init__(self, items: Sequence[Item]) -> None:
        self.items = tuple(items)
        self._memos: dict[object, Any] = {}

    def __len__(self) -> int:
        return len(self.items)

    def memo(self, compute: Callable[["Block"], _T]) -> _T:
        """`compute(self)`, computed once. Pass a module-level function, as it is the key."""
        if compute not in self._memos:
            self._memos[compute] = compute(self)
        kept: _T = self._memos[compute]
        return kept

    def rows(self) -> Matrix:
        """All rows, item after item. Copied anew on each call."""
        return np.concatenate([item.rows for item in self.items])

    def mean_by_item(self, by_row: NDArray[Any]) -> Floats:
        """(rows, k) to (items, k)."""
        sums: Floats = np.add.reduceat(by_row, np.cumsum(self.counts) - self.counts, dtype=np.float64)
        return sums / self.counts[:, None]

    @cached_property
    def counts(self) -> Ints:
        return np.array([len(item.rows) for item in self.items], np.int64)

    @cached_property
    def classes(self) -> Ints:
        return np.array([item.class_index for item in self.items], np.int64)

    @cached_property
    def weights(self) -> Floats:
        return np.array([item.weight for item in self.items])

    @cached_property
    def means(self) -> Matrix:
        """Each item's mean row."""
        return self.mean_by_item(self.rows()).astype(np.float32)


class Prediction(NamedTuple):
    """One row for each item of a block."""

    scores: Floats
    """(items, classes): log-probabilities up to a constant, -inf for a class never seen. The largest is the
    answer. They are calibrated afterwards, so their scale is free."""
    distance: Floats | None = None
    """(items,): how far each lies from what was learned, positive, and comparable between folds. One that
    is far beyond those of held-out labelled items is shown as unlike anything labelled."""


class Model(Protocol):
    def predict(self, block: Block, progress: Progress) -> Prediction:
        """Must not look at the block's classes. An item may be a single row of a signal."""


class Mapper(Protocol):
    def __call__(self, work: Callable[[Any, Progress], _T], jobs: Sequence[Any], /) -> Iterator[_T]:
        """`work(job, progress)` for each job, in order, on all allowed cores. All must be picklable."""


class FitTask(NamedTuple):
    """What holds for every fit of one run."""

    harmful: Flags
    """One flag for each class index. Many classes may have no item."""
    class_weights: bool
    """Whether each class is to weigh the same in all."""
    cache: FeatureCache
    map: Mapper
    progress: Progress


class Method(ABC):
    """One instance lives as long as its trainer, for one working rate, so it may keep state between runs.

    `extract` may run in another process, on an instance of its own.
    """

    version: int = 1
    """Raise it whenever `extract` changes its answers."""
    resampled: bool = True
    """False if `extract` takes any sample rate, and is to get whole recordings at their own."""
    uses_detector: bool = False
    level_columns: tuple[int, ...] = ()
    """The only features that change with gain. They are zeroed where levels cannot be compared."""
    quick: bool = False
    """A fit takes milliseconds, so calibration can afford folds within each fold: some 16 fits a run."""

    @abstractmethod
    def extract(self, source: SampleSource) -> Sequence[Rows]:
        """Finite features for each of `source.recording.channels`. May raise `EmilabError` for all."""

    def condensed(self, rows: Matrix) -> Matrix:
        """What models need of a whole signal's rows. Where that is one row, only it stays in memory."""
        return rows

    def prepare(self, labelled: Sequence[Block], others: Sequence[Block], task: FitTask) -> None:  # noqa: B027
        """Called before a run's fits, and again before any further signals are judged.

        It is for work that ignores classes, such as similarities. Report it to `task.progress`.
        """

    @abstractmethod
    def fit(self, training: Sequence[Block], task: FitTask) -> Model:
        """Learns from these blocks alone. They hold two classes or more, perhaps with one row each."""

    def embed(self, model: Model, block: Block) -> Matrix | None:
        """(items, k) points whose Euclidean distances say how alike items are. None: scaled mean rows."""
        return None
