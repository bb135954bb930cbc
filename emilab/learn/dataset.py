"""What a method learns from: features, class sets, groups and weights."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Recording

Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Matrix = NDArray[np.float32]
Targets = NDArray[np.int8]

PRESENT, ABSENT, UNKNOWN = 1, 0, -1


class Bag(NamedTuple):
    """The features of a signal or span: `rows` is (segments, features), and `spans` (segments, 2).

    A span is a start and a stop, in samples. With no rows, `reason` tells the user why.
    """

    rows: Matrix
    spans: Ints
    reason: str = ""
    recording_id: str = ""
    channel: int = 0
    load: Callable[[], Recording] | None = None
    """Gives the samples as the method got them. Picklable, and set only for a method that `reads_samples`."""

    @classmethod
    def empty(cls, reason: str) -> Bag:
        return cls(np.empty((0, 0), np.float32), np.empty((0, 2), np.int64), reason)

    @property
    def mean(self) -> Matrix:
        """The mean row, with each segment weighed by its length."""
        lengths = np.diff(self.spans)[:, 0]
        return np.asarray(lengths @ self.rows / lengths.sum(), np.float32)

    def segments(self) -> list[Bag]:
        """Return a bag for each row."""
        return [
            self._replace(rows=self.rows[row : row + 1], spans=self.spans[row : row + 1])
            for row in range(len(self.rows))
        ]


class Mixture(NamedTuple):
    """A synthetic example, which holds the classes of all its parents. One parent makes a variation.

    `parents` index a dataset. `recipe` says all else that its samples depend on, such as a seed.
    """

    parents: tuple[int, ...]
    recipe: str


@dataclass(frozen=True, eq=False)
class Dataset:
    """Labelled signals and spans. Each array has one value or row for each of `bags`."""

    bags: Sequence[Bag]
    """None is empty. In a very large project they are read from disk: take only those that you need."""
    targets: Targets
    """(examples, classes): `PRESENT`, `ABSENT` or `UNKNOWN`. Each example has a class, and may have several."""
    weights: NDArray[np.float64]
    """The stretches of one class in one signal weigh 1 together."""
    groups: Ints
    """Examples of one asset, or else of one recording and its copies, share a number."""
    lots: Ints
    """A random number below 2³² that an example keeps, so that a new label moves few choices made by it."""
    harmful: Flags
    """For each class. Some classes may have no example."""
    mixtures: Sequence[tuple[Mixture, Bag]] = ()

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def classes(self) -> Ints:
        """One class for each example: its first harmful one, or else its first."""
        return leading_class(self.targets == PRESENT, self.harmful)

    def subset(self, chosen: Ints) -> Dataset:
        """Return the chosen examples, with the mixtures that are made of them alone."""
        position = np.full(len(self), -1)
        position[chosen] = np.arange(len(chosen))
        moved = position.tolist()
        mixtures = [
            (Mixture(parents, mixture.recipe), bag)
            for mixture, bag in self.mixtures
            if min(parents := tuple(moved[parent] for parent in mixture.parents)) >= 0
        ]
        return replace(
            self,
            bags=ChosenBags(self.bags, chosen),
            targets=self.targets[chosen],
            weights=self.weights[chosen],
            groups=self.groups[chosen],
            lots=self.lots[chosen],
            mixtures=mixtures,
        )


class ChosenBags(Sequence[Bag]):
    """Some of a sequence of bags, each fetched only when it is asked for."""

    def __init__(self, bags: Sequence[Bag], chosen: Ints) -> None:
        self._bags = bags
        self._chosen: list[int] = chosen.tolist()

    def __len__(self) -> int:
        return len(self._chosen)

    def __getitem__(self, index: int) -> Bag:  # type: ignore[override]
        return self._bags[self._chosen[index]]


def leading_class(among: Flags, harmful: Flags, probabilities: NDArray[np.float64] | float = 0.0) -> Ints:
    """Return each row's likeliest harmful class of those flagged in `among`, or else its likeliest."""
    return np.asarray(np.where(among, 2 * harmful + probabilities, -1).argmax(axis=1))
