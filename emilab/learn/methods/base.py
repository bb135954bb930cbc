"""What a method provides. Caching, resampling, units, spans, folds and weights are done around it.

A method's module has `create(name: str, options: Options) -> Method`, and a row in `catalog`.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from emilab.core.progress import Progress
from emilab.core.recording import Floats, Recording
from emilab.core.snapshot import FeatureCache
from emilab.learn.dataset import Bag, Dataset, Flags, Ints, Matrix, Mixture
from emilab.learn.parallel import Cores

SEGMENT_LENGTHS = (1000, 2000, 4000)
SILENT = "It is silent: all its samples are equal."


class Options(NamedTuple):
    """A method sees the defaults for all but those that its row in the catalog lists."""

    segment_length: int = 2000
    denoise: bool = False
    wavelet_by_energy: bool = False
    class_weights: bool = False


class Output(NamedTuple):
    """What a fitted method says of some bags."""

    probabilities: Floats
    """(bags, classes): that each class is present, and 0 for one that had no example."""
    unlike: Flags | None = None
    """(bags,): unlike anything labelled."""
    spans: Ints | None = None
    """(bags, classes, 2): the start and stop of a class that is in a part only, and -1 otherwise."""
    segment_votes: Ints | None = None
    """(bags, classes): how many segments got each class, where a method has counted that on the way."""


class Fitted(Protocol):
    """Arrays and numbers that never change, so any thread may use it.

    To go into a model file it is a NamedTuple of arrays, numbers and more such tuples.
    """

    def predict(self, bags: Sequence[Bag]) -> Output:
        """Return the answers for up to a few thousand bags. One may be a single segment of a signal."""

    def embed(self, bags: Sequence[Bag]) -> Matrix:
        """Return points, shape (bags, k), whose Euclidean distances say how alike the bags are."""


class Method(ABC):
    """Turns recordings into features, and a dataset into a fitted classifier."""

    version: int = 1
    """Raise it whenever `extract` or `mix` changes its answers."""
    fitted_type: Any = None
    """The type, or union of types, of all that `fit` returns, if that can go into a model file."""
    multi_label: bool = False
    """It takes any targets, and its probabilities are calibrated. Otherwise examples have one class each."""
    fault_stands_alone: bool = False
    """Its harmless class says that there is no fault, as an0 does, and so is never found beside one."""
    resampled: bool = True
    """False if `extract` takes any sample rate, and is to get whole recordings at their own."""
    uses_detector: bool = False
    compares_phases: bool = False
    """A signal's features depend on the other signals of its recording."""
    reads_samples: bool = False
    level_columns: tuple[int, ...] = ()
    """The only features that change with gain. They are zeroed where levels cannot be compared."""

    def __init__(self, options: Options) -> None:
        self.options = options

    @abstractmethod
    def extract(self, recording: Recording, detector: Any, progress: Progress) -> Sequence[Bag]:
        """Return finite features for each of `recording.channels`. May raise `EmilabError` for all.

        Voltages are in µV. If `resampled`, the recording is at the working rate, and a long one comes in pieces
        of two million samples. `detector` is the recording's setting as JSON or None, if it `uses_detector`.
        """

    def feature_names(self, width: int) -> Sequence[str]:
        return [f"feature_{column}" for column in range(width)]

    @abstractmethod
    def fit(self, data: Dataset, progress: Progress, seed: int = 0) -> Fitted:
        """Return a classifier that learned from `data` alone, which has two classes or more."""

    def prepare(  # noqa: B027
        self,
        labelled: Sequence[Bag],
        others: Sequence[Bag],
        cache: FeatureCache,
        cores: Cores,
        progress: Progress,
    ) -> None:
        """Do ahead, on all cores, long work that ignores classes, such as similarities."""

    def plan_mixtures(self, data: Dataset) -> Sequence[Mixture]:
        """Return the synthetic examples that `fit` would like. Each fold gets those of its own examples."""
        return ()

    def mix(self, parents: Sequence[Recording], recipe: str) -> Recording:
        """Return a planned mixture. It and each parent hold one signal, as `extract` would get it."""
        raise NotImplementedError
