"""Clusters of points, however many there are: cut too finely by k-means, then joined unless a gap parts them.

This follows ISO-SPLIT (Magland and Barnett, 2015), with the distance in standard deviations as its test.
"""

from itertools import combinations

import numpy as np

from emilab.core.recording import Floats
from emilab.dsp.arrays import Indices, spread_indices

FEWEST_MEMBERS = 5
_MOST_FITTED, _MOST_CELLS, _ITERATIONS = 2000, 24, 6
_LEAST_SHARE = 0.005
# The halves of a Gaussian cloud lie 2.7 of their standard deviations apart, and those of an even one 3.5.
_GAP_SIGMAS = 4.0
_CHANCE = 5.0  # Over √n: what the best cut of n points gains by chance.


def clusters(points: Floats, least_distance: float) -> Indices:
    """Return a cluster number for each row of `points`, the largest being 0, or -1 for a point far from all.

    Clusters whose centres are nearer than `least_distance` are one, however clean the gap between them.
    """
    fitted = points[spread_indices(len(points), _MOST_FITTED)]
    if len(fitted) < 2 * FEWEST_MEMBERS:
        return np.zeros(len(points), np.intp)
    centres, cell = _k_means(fitted, min(_MOST_CELLS, len(fitted) // FEWEST_MEMBERS))
    fewest = max(FEWEST_MEMBERS, _LEAST_SHARE * len(fitted))
    groups = _joined(
        fitted, [np.flatnonzero(cell == number) for number in np.unique(cell)], least_distance, fewest
    )
    number_of_cell = np.zeros(len(centres), np.intp)
    for number, members in enumerate(sorted(groups, key=len, reverse=True)):
        number_of_cell[cell[members]] = number
    return number_of_cell[_nearest(points, centres)]


def _nearest(points: Floats, centres: Floats) -> Indices:
    return np.asarray(np.argmax(points @ centres.T - np.vecdot(centres, centres) / 2, axis=1))


def _k_means(points: Floats, count: int) -> tuple[Floats, Indices]:
    """Return the centres and each point's cell. The first centres are drawn as in k-means++."""
    random, squares, seeds = np.random.default_rng(0), np.ones(len(points)), []
    while len(seeds) < count and squares.any():
        seeds.append(points[np.searchsorted(np.cumsum(squares), random.random() * squares.sum())])
        new = np.sum((points - seeds[-1]) ** 2, axis=1)
        squares = np.minimum(squares, new) if len(seeds) > 1 else new
    centres = np.array(seeds)
    for _ in range(_ITERATIONS):
        cell = _nearest(points, centres)
        members = cell == np.unique(cell)[:, None]
        centres = members @ points / members.sum(axis=1, keepdims=True)
    return centres, _nearest(points, centres)


def _joined(points, groups, least_distance, fewest):
    groups = dict(enumerate(groups))
    means = {k: points[g].mean(axis=0) for k, g in groups.items()}
    parted = set()
    new = len(groups)
    while True:
        pairs = sorted(
            (float(np.linalg.norm(means[a] - means[b])), a, b)
            for a, b in combinations(groups, 2)
            if (a, b) not in parted
        )
        for distance, a, b in pairs:
            if (
                distance < least_distance
                or min(len(groups[a]), len(groups[b])) < fewest
                or not _has_gap(points[groups[a]], points[groups[b]])
            ):
                groups[new] = np.concatenate([groups.pop(a), groups.pop(b)])
                means[new] = points[groups[new]].mean(axis=0)
                new += 1
                break
            parted.add((a, b))
        else:
            return list(groups.values())


MODE = 0


def _has_gap(first, second):
    axis = first.mean(axis=0) - second.mean(axis=0)
    if MODE & 1:
        c = np.cov(first.T) + np.cov(second.T)
        c = np.atleast_2d(c)
        axis = np.linalg.solve(
            c + np.eye(len(c)) * (np.trace(c) * (0.02 + 2 / (len(first) + len(second))) + 1e-12), axis
        )
    a, b = first @ axis, second @ axis
    if MODE & 2:
        (_, ma, la), (hb, mb, _) = np.quantile(a, [0.84, 0.5, 0.16]), np.quantile(b, [0.84, 0.5, 0.16])
        gap, s = ma - mb, (ma - la + hb - mb) / 2
    else:
        gap, s = a.mean() - b.mean(), (a.std() + b.std()) / 2
    return gap > s * (_GAP_SIGMAS + _CHANCE / np.sqrt(len(a) + len(b)))
