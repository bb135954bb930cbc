"""Folds that keep sites, assets or recordings together, and stay put when one label changes."""

from typing import NamedTuple

import numpy as np

from emilab.learn.method import Flags, Ints
from emilab.learn.results import Split

MOST_FOLDS = 5
NO_FOLD = -1
# With this many groups, drawing lots spreads a class well enough, and a new group moves no other.
_GROUPS_FOR_LOTS = 40
_GROUPINGS: tuple[Split, ...] = ("site", "asset", "recording")


class Plan(NamedTuple):
    """The arrays have one value for each example."""

    split: Split
    groups: Ints
    folds: Ints
    """The headline's folds. A group that holds only rare classes is in none, and always trained on."""
    rare: Flags
    """Its class has one group, so it is tested in `rare_folds`, or on a later stretch if it is `single`."""
    rare_folds: Ints
    single: Flags
    optimistic: dict[int, str]
    """Why, by class index."""


def plan_folds(split: Split, classes: Ints, codes: Ints) -> Plan:
    """`codes` is (examples, 3): those of the site, the asset and the recording."""
    level = _GROUPINGS.index("asset" if split == "auto" else split)
    while level < 2 and np.array_equal(codes[:, level], codes[:, level + 1]):
        level += 1
    groups, recordings = codes[:, level], codes[:, 2]
    rare = _group_counts(classes, groups)[classes] == 1
    single = _group_counts(classes, recordings)[classes] == 1
    by_recording = f"found on one {_GROUPINGS[level]} only, so tested by recording"
    optimistic = dict.fromkeys(np.unique(classes[rare]).tolist(), by_recording)
    on_a_stretch = "found in one recording only, so tested on a later stretch of it"
    optimistic |= dict.fromkeys(np.unique(classes[single]).tolist(), on_a_stretch)
    return Plan(
        "recording" if rare.all() else _GROUPINGS[level],
        groups,
        deal(classes, groups, ~rare),
        rare,
        deal(classes, recordings, rare & ~single),
        single,
        optimistic,
    )


def deal(classes: Ints, groups: Ints, counted: Flags, fold_count: int = MOST_FOLDS) -> Ints:
    """A fold for each example whose group holds a `counted` one, spreading each class over the folds."""
    if not counted.any():
        return np.full(len(classes), NO_FOLD)
    codes, members = np.unique(groups[counted], return_inverse=True)
    holds = np.zeros((len(codes), classes.max() + 1), bool)
    holds[members, classes[counted]] = True
    # Classes are taken in the order of their groups' codes, so that their numbering plays no part.
    holds = holds[:, np.lexsort(holds[: 4 * _GROUPS_FOR_LOTS][::-1])]
    spread = holds.sum(axis=0)
    rarest = np.where(holds, spread, len(codes)).min(axis=1)
    folds = codes % fold_count
    # Groups that are placed by lot are ignored here, so that adding one moves none of the others.
    scarce = holds & (spread < _GROUPS_FOR_LOTS)
    placed, sizes = np.zeros((fold_count, holds.shape[1])), np.zeros(fold_count)
    first_class = np.where(holds, spread, len(codes) + 1).argmin(axis=1)
    order = np.lexsort((codes, first_class, rarest))
    for group in order[rarest[order] < _GROUPS_FOR_LOTS]:
        crowding = placed @ (scarce[group] / np.maximum(spread, 1) ** 2)
        fold = folds[group] = np.lexsort((sizes, crowding, placed[:, first_class[group]]))[0]
        placed[fold] += scarce[group]
        sizes[fold] += 1
    position = np.minimum(np.searchsorted(codes, groups), len(codes) - 1)
    return np.where(codes[position] == groups, folds[position], NO_FOLD)


def shuffled_folds(classes: Ints, fold_count: int) -> Ints:
    """The papers' way: at random, with each class spread evenly, and no regard for where a row is from."""
    order = np.lexsort((np.random.default_rng(0).random(len(classes)), classes))
    folds = np.empty(len(classes), np.int64)
    folds[order] = np.arange(len(classes)) % fold_count
    return folds


def classes_in_turn(classes: Ints, lots: Ints) -> Ints:
    """An order in which the classes take turns, so that any first part of it holds the rare ones.

    Within a class it follows `lots`, which are below 2³².
    """
    by_class = np.argsort(classes << 32 | lots)
    ordered = classes[by_class]
    turn = np.arange(len(ordered)) - np.searchsorted(ordered, ordered)
    return by_class[np.argsort(turn, kind="stable")]


def _group_counts(classes: Ints, groups: Ints) -> Ints:
    order = np.lexsort((groups, classes))
    is_new = np.r_[True, (np.diff(groups[order]) != 0) | (np.diff(classes[order]) != 0)]
    return np.bincount(classes[order][is_new])
