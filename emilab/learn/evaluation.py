"""Cross-validation."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from emilab.core.progress import Progress
from emilab.learn.dataset import PRESENT, Bag, Dataset, Flags, Ints, Matrix
from emilab.learn.methods.base import Fitted, Method, Output
from emilab.learn.model import UNTESTED_CEILING, blank_output, predict_into
from emilab.learn.splits import NO_FOLD, Fold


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
) -> Iterator[OutOfFold]:
    """Yield the held-out output after each fold. Its arrays go on being filled."""
    blank = blank_output(*data.targets.shape, count_segments=count_segments)
    state = OutOfFold(blank, np.full(len(data), NO_FOLD), ())
    for number, (train, test) in enumerate(folds):
        progress.check()
        state = state._replace(fitted=(*state.fitted, fit(data.subset(train))))
        predict_into(state.output, test, state.fitted[-1], data.bags, progress)
        state.folds[test] = number
        yield state


class Fitter:
    """Fits a method, and remembers the latest fits: a new label leaves the fold that tests it as it was."""

    def __init__(self, method: Method, seed: int = 0, kept: int = 30) -> None:
        self.method, self.seed, self._kept = method, seed, kept
        self._fits: dict[bytes, Fitted] = {}

    def fit(self, data: Dataset, progress: Progress) -> Fitted:
        seen = (data.targets == PRESENT).any(axis=0)
        if seen.sum() < 2:
            return OneClass(seen)
        arrays = (data.lots, data.targets, data.weights, data.groups, data.harmful)
        digest = hashlib.sha1(b"".join(array.tobytes() for array in arrays), usedforsecurity=False)
        digest.update(repr([mixture for mixture, _ in data.mixtures]).encode())
        key = digest.digest()
        self._fits[key] = (
            self._fits.pop(key) if key in self._fits else self.method.fit(data, progress, self.seed)
        )
        if len(self._fits) > self._kept:
            del self._fits[next(iter(self._fits))]
        return self._fits[key]
