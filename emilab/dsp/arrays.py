"""Small operations on arrays that the rest of the signal processing shares."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided, sliding_window_view
from numpy.typing import NDArray

from emilab.core.recording import Floats

Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]
Singles = NDArray[np.float32]

MEDIAN_PER_SIGMA = 0.6745
"""The median magnitude of Gaussian noise with a standard deviation of 1."""


@lru_cache(maxsize=32)
def spread_indices(length: int, count: int) -> Indices:
    """Return up to `count` rising indices below `length`, at steps that no periodic signal falls in with."""
    if length <= count:
        return np.arange(length)
    steps = np.arange(count)
    jitter = steps * steps * ((math.sqrt(5) - 1) / 2)
    return np.asarray(((steps + jitter - np.floor(jitter)) * (length / count)).astype(np.intp))


def spread_sample(values: NDArray[Any], count: int = 8192) -> Floats:
    """Return up to `count` of the values, from all over the array and in order."""
    return np.asarray(values[spread_indices(len(values), count)], np.float64)


def frames(values: NDArray[Any], size: int, hop: int) -> NDArray[Any]:
    """Return a view of `size` values at every `hop` along the last axis, shape (..., frames, size)."""
    *outer, step = values.strides
    shape = (*values.shape[:-1], (values.shape[-1] - size) // hop + 1, size)
    return as_strided(values, shape, (*outer, hop * step, step), writeable=False)


def windows(values: NDArray[Any], starts: Indices, size: int) -> NDArray[Any]:
    """Return `size` values from each start, shape (starts, size), with zeros beyond the ends."""
    if len(starts) and starts.min() >= 0 and starts.max() + size <= len(values):
        return sliding_window_view(values, size)[starts]
    places = starts[:, None] + np.arange(size)
    inside = (places >= 0) & (places < len(values))
    return np.asarray(np.where(inside, values.take(places, mode="clip"), 0))


def nearest(ordered: NDArray[Any], wanted: NDArray[Any]) -> Indices:
    """Return the index in `ordered`, which is not empty, of the value nearest to each one wanted."""
    after = np.minimum(np.searchsorted(ordered, wanted), len(ordered) - 1)
    before = np.maximum(after - 1, 0)
    return np.where(wanted - ordered[before] <= ordered[after] - wanted, before, after)


def any_between(ordered: Indices, first: NDArray[Any], last: NDArray[Any]) -> Flags:
    """Return whether `ordered` holds a value from each `first` to its `last`, both included."""
    return np.searchsorted(ordered, first) < np.searchsorted(ordered, last, "right")


def highest_between(ordered: Indices, values: Floats, first: Indices, last: Indices) -> Floats:
    """Return the highest of the values whose place in `ordered` is from each `first` to its `last`, or 0."""
    edges: Indices = np.searchsorted(ordered, np.stack([first, last + 1], axis=1))
    padded: Floats = np.append(values, 0)
    highest: Floats = np.maximum.reduceat(padded, edges.ravel())
    return np.where(edges[:, 1] > edges[:, 0], highest[::2], 0.0)


def highest_in_groups(values: NDArray[Any], firsts: Indices) -> Indices:
    """Return the index of the largest value in each run that starts at one of `firsts`, the first being 0."""
    if not len(firsts):
        return firsts
    group = np.repeat(np.arange(len(firsts)), np.diff(firsts, append=len(values)))
    tops = np.flatnonzero(values == np.maximum.reduceat(values, firsts)[group])
    return np.asarray(tops[np.diff(group[tops], prepend=-1) > 0])


def running_quantile(values: NDArray[Any], size: int, share: float) -> NDArray[Any]:
    """Return the quantile of the `size` values around each one, or of the nearest `size` at the ends."""
    size = min(size, len(values))
    ranked = np.sort(sliding_window_view(values, size), axis=1)[:, int(share * (size - 1))]
    return np.pad(ranked, (size // 2, (size - 1) // 2), "edge")


def steady_level(levels: NDArray[Any], size: int) -> NDArray[Any]:
    """Return the running median of `size` levels. Where it steps, as after a silence, the higher side holds."""
    medians = np.pad(running_quantile(levels, size, 0.5), 1, "edge")
    return np.asarray(sliding_window_view(medians, 3).max(axis=1))


def moving_mean(values: Singles, size: int) -> Singles:
    """Return the mean of the `size` values around each one, mirrored at the ends."""
    sums = np.cumsum(np.pad(values, (size // 2 + 1, (size - 1) // 2), "reflect"), dtype=np.float64)
    return ((sums[size:] - sums[:-size]) / size).astype(np.float32)
