"""Clusters of points, however many there are: cut too finely by k-means, then joined unless a gap parts them.

This follows ISO-SPLIT (Magland and Barnett, 2015), with the distance in standard deviations as its test.
"""

import heapq
import math
from itertools import combinations

import numpy as np

from emilab.core.recording import Floats
from emilab.dsp.arrays import Indices, spread_indices

FEWEST_MEMBERS = 5
_LEAST_SHARE = 0.005
_MOST_FITTED, _MOST_CELLS, _ITERATIONS = 3000, 24, 6
# The halves of a Gaussian cloud lie 2.7 of their standard deviations apart, and those of an even one 3.5.
_GAP_SIGMAS = 3.5
_CHANCE = 5.0  # Over √n: what the best cut of n points gains by chance.
_NEAREST, _CLEAR = 1 / 3, 0.5


def clusters(points: Floats) -> Indices:
    """Return a cluster number for each row of `points`, or -1 for the few that lie far from every cluster.

    Distances count as they are: centres nearer than ⅓ are always one cluster, and those nearer than ½
    need a cleaner gap.
    """
    fitted = points[spread_indices(len(points), _MOST_FITTED)]
    if len(fitted) < 2 * FEWEST_MEMBERS:
        return np.zeros(len(points), np.intp)
    centres = _k_means(fitted, min(_MOST_CELLS, len(fitted) // 3))
    cell, fewest = _nearest(fitted, centres), max(FEWEST_MEMBERS, _LEAST_SHARE * len(fitted))
    number_of_cell = np.full(len(centres), -1)
    groups = _joined(fitted, [np.flatnonzero(cell == number) for number in np.unique(cell)], fewest)
    for number, members in enumerate(group for group in groups if len(group) >= fewest):
        number_of_cell[cell[members]] = number
    return (
        number_of_cell[_nearest(points, centres)]
        if number_of_cell.max() >= 0
        else np.zeros(len(points), np.intp)
    )


def _nearest(points: Floats, centres: Floats) -> Indices:
    return np.asarray(np.argmax(points @ centres.T - np.vecdot(centres, centres) / 2, axis=1))


def _k_means(points: Floats, count: int) -> Floats:
    """Return up to `count` centres, starting from points that are drawn as in k-means++."""
    random, seeds = np.random.default_rng(0), [points[0]]
    squares = np.sum((points - points[0]) ** 2, axis=1)
    while len(seeds) < count and squares.any():
        seeds.append(points[np.searchsorted(np.cumsum(squares), 0.999 * random.random() * squares.sum())])
        squares = np.minimum(squares, np.sum((points - seeds[-1]) ** 2, axis=1))
    centres = np.array(seeds)
    for _ in range(_ITERATIONS):
        cell = _nearest(points, centres)
        members = cell == np.unique(cell)[:, None]
        centres = members @ points / members.sum(axis=1, keepdims=True)
    return centres


def _joined(points: Floats, cells: list[Indices], fewest: float) -> list[Indices]:
    """Return the members of each group, after joining the nearest pair that is not apart, again and again."""
    groups, centres = dict(enumerate(cells)), [points[members].mean(axis=0).tolist() for members in cells]
    pairs = sorted((math.dist(centres[a], centres[b]), a, b) for a, b in combinations(groups, 2))
    while pairs:
        distance, a, b = heapq.heappop(pairs)
        if a not in groups or b not in groups:
            continue
        if distance < _NEAREST or min(len(groups[a]), len(groups[b])) < fewest:
            are_apart = distance > _CLEAR
        else:
            along = points @ np.subtract(centres[a], centres[b]) / distance
            are_apart = _has_gap(along[groups[a]], along[groups[b]], distance)
        if not are_apart:
            members = np.concatenate([groups.pop(a), groups.pop(b)])
            centres.append((points[members].sum(axis=0) / len(members)).tolist())
            for other in groups:
                heapq.heappush(pairs, (math.dist(centres[other], centres[-1]), other, len(centres) - 1))
            groups[len(centres) - 1] = members
    return list(groups.values())


def _has_gap(first: Floats, second: Floats, distance: float) -> bool:
    """`first` and `second` are two groups' places along the line through their centres."""
    needed = _GAP_SIGMAS * max(_CLEAR / distance, 1) + _CHANCE / math.sqrt(len(first) + len(second))
    return bool(distance > needed * (first.std() + second.std()) / 2)
