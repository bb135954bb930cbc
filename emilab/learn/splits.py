"""Folds that keep sites, assets or recordings together, and stay put when one label changes."""

from typing import NamedTuple

import numpy as np

from emilab.learn.dataset import Flags, Ints
from emilab.learn.results import Split

MOST_FOLDS = 5
NO_FOLD = -1
# With this many groups, drawing lots spreads a class well enough, and a new group moves no other.
_GROUPS_FOR_LOTS = 40
_GROUPINGS: tuple[Split, ...] = ("site", "asset", "recording")
_SEGMENT_FOLDS, _HOLDOUT_PARTS = 10, 4


class Fold(NamedTuple):
    """Indices of the examples to train on, and of those to test."""

    train: Ints
    test: Ints


class FoldPlan(NamedTuple):
    """The arrays have one value for each example."""

    split: Split
    groups: Ints
    numbers: Ints
    """Its group's fold, from 0 to 4. Exports give this."""
    folds: list[Fold]
    """Those of whole groups, and then those that test the rare classes by recording."""
    rare: Flags
    """It has a class that is found in one group only."""
    single: Flags
    """It has a class that is found in one recording only, so no fold can test it."""


def plan_folds(split: Split, present: Flags, codes: Ints, seed: int = 0) -> FoldPlan:
    """Return the folds for examples with these classes, shape (examples, classes).

    `codes` is (examples, 3): those of the site, the asset and the recording.
    """
    level = _GROUPINGS.index("asset" if split == "auto" else split)
    while level < 2 and np.array_equal(codes[:, level], codes[:, level + 1]):
        level += 1
    if seed:
        distinct, where = np.unique(codes, return_inverse=True)
        codes = np.random.default_rng(seed).integers(1 << 56, size=len(distinct))[where.reshape(codes.shape)]
    groups, recordings = codes[:, level], codes[:, 2]
    spread = group_counts(present, groups)
    classes = np.where(present, spread, len(groups) + 1).argmin(axis=1)
    rare, single = spread[classes] == 1, present @ (group_counts(present, recordings) == 1)
    whole, by_recording = deal(classes, groups, ~rare), deal(classes, recordings, rare & ~single)
    folds = [
        Fold(np.flatnonzero(numbers != number), np.flatnonzero((numbers == number) & tested))
        for numbers, tested in ((whole, single | ~rare), (by_recording, rare & ~single))
        for number in np.unique(numbers[numbers != NO_FOLD])
    ]
    numbers = np.where(whole == NO_FOLD, deal(classes, groups, whole == NO_FOLD), whole)
    return FoldPlan("recording" if rare.all() else _GROUPINGS[level], groups, numbers, folds, rare, single)


def paper_folds(split: Split, classes: Ints, scored: Flags, seed: int = 0) -> list[Fold]:
    """Return the papers' folds: at random, each class spread evenly, and no regard for where a row is from."""
    count = _SEGMENT_FOLDS if split == "segment" else _HOLDOUT_PARTS
    order = np.lexsort((np.random.default_rng(seed).random(len(classes)), classes))
    numbers = np.full(len(classes), NO_FOLD)
    numbers[order[scored[order]]] = np.arange(scored.sum()) % count
    tested = [number for number in np.unique(numbers[scored]) if split == "segment" or number == 1]
    return [Fold(np.flatnonzero(numbers != one), np.flatnonzero(numbers == one)) for one in tested]


def turns(classes: Ints) -> Ints:
    """Return how many of its class come before each example."""
    by_class = np.argsort(classes, kind="stable")
    return (np.arange(len(classes)) - np.searchsorted(classes[by_class], classes[by_class]))[
        np.argsort(by_class)
    ]


def group_counts(present: Flags, groups: Ints) -> Ints:
    """Return how many groups hold each class."""
    return np.array([len(np.unique(groups[holding])) for holding in present.T], np.int64)


def deal(classes: Ints, groups: Ints, counted: Flags) -> Ints:
    """Return a fold for each example whose group holds a `counted` one, spreading each class over the folds."""
    if not counted.any():
        return np.full(len(classes), NO_FOLD)
    codes, members = np.unique(groups[counted], return_inverse=True)
    holds = np.zeros((len(codes), classes.max() + 1), bool)
    holds[members, classes[counted]] = True
    # Classes are taken in the order of their groups' codes, so that their numbering plays no part.
    holds = holds[:, np.lexsort(holds[: 4 * _GROUPS_FOR_LOTS][::-1])]
    spread = holds.sum(axis=0)
    rarest = np.where(holds, spread, len(codes)).min(axis=1)
    folds = codes % MOST_FOLDS
    # Groups that are placed by lot are ignored here, so that adding one moves none of the others.
    scarce = holds & (spread < _GROUPS_FOR_LOTS)
    placed, sizes = np.zeros((MOST_FOLDS, holds.shape[1])), np.zeros(MOST_FOLDS)
    first_class = np.where(holds, spread, len(codes) + 1).argmin(axis=1)
    order = np.lexsort((codes, first_class, rarest))
    for group in order[rarest[order] < _GROUPS_FOR_LOTS]:
        crowding = placed @ (scarce[group] / np.maximum(spread, 1) ** 2)
        fold = folds[group] = np.lexsort((sizes, crowding, placed[:, first_class[group]]))[0]
        placed[fold] += scarce[group]
        sizes[fold] += 1
    position = np.minimum(np.searchsorted(codes, groups), len(codes) - 1)
    return np.where(codes[position] == groups, folds[position], NO_FOLD)
