"""Cross-validation."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from emilab.core.progress import Progress
from emilab.learn.dataset import PRESENT, Bag, Dataset, Flags, Ints, Matrix
from emilab.learn.methods.base import Fitted, Method, Output
from emilab.learn.model import UNTESTED_CEILING, blank_output, predict_into
from emilab.learn.splits import NO_FOLD, Fold

_FITS_KEPT = 14


class OneClass(NamedTuple):
    """All that can be said after seeing one class."""

    seen: Flags

    def predict(self, bags: Sequence[Bag]) -> Output:
        return Output(np.tile(self.seen * UNTESTED_CEILING, (len(bags), 1)))

    def embed(self, bags: Sequence[Bag]) -> Matrix:
        return np.array([bag.mean for bag in bags])


class OutOfFold(NamedTuple):
    """A cross-validation so far. Each example has a row of `output`, and its fold's number or -1."""

    output: Output
    folds: Ints
    fitted: tuple[Fitted, ...]
    """One for each fold that is done."""


def cross_validate(
    data: Dataset,
    fit: Callable[[Dataset], Fitted],
    folds: Sequence[Fold],
    progress: Progress,
    *,
    count_segments: bool = False,
    threads: int = 1,
) -> Iterator[OutOfFold]:
    """Yield the held-out output after each fold. Its arrays go on being filled."""
    blank = blank_output(*data.targets.shape, count_segments=count_segments)
    state = OutOfFold(blank, np.full(len(data), NO_FOLD), ())
    with ThreadPoolExecutor(threads) as pool:
        fits = (pool.map if threads > 1 else map)(lambda fold: fit(data.subset(fold.train)), folds)
        for number, (fitted, fold) in enumerate(zip(fits, folds, strict=True)):
            predict_into(state.output, fold.test, fitted, data.bags, progress)
            state.folds[fold.test] = number
            yield (state := state._replace(fitted=(*state.fitted, fitted)))


class Fitter:
    """Fits a method, and remembers the latest fits: a new label leaves the fold that tests it as it was."""

    def __init__(self, method: Method, seed: int = 0) -> None:
        self.method, self.seed = method, seed
        self._fits: dict[bytes, Fitted] = {}

    def fit(self, data: Dataset, progress: Progress) -> Fitted:
        progress.check()
        seen = (data.targets == PRESENT).any(axis=0)
        if seen.sum() < 2:
            return OneClass(seen)
        arrays = (data.lots, data.targets, data.weights, data.groups, data.harmful)
        digest = hashlib.sha1(b"".join(array.tobytes() for array in arrays), usedforsecurity=False)
        digest.update(repr([mixture for mixture, _ in data.mixtures]).encode())
        key = digest.digest()
        fitted = self._fits.pop(key) if key in self._fits else self.method.fit(data, progress, self.seed)
        self._fits[key] = fitted
        for old in list(self._fits)[:-_FITS_KEPT]:
            self._fits.pop(old, None)
        return fitted
