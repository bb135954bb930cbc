"""Permutation entropy (Bandt and Pompe) and dispersion entropy (Rostaghi and Azami), each scaled to 0..1."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr, ndtri

from emilab.core.recording import Floats

ORDER = 3
DISPERSION_CLASSES = 6
DISPERSION_LENGTH = 2


def permutation_entropy(rows: Floats, tie: float = 0.0) -> Floats:
    """Of the order of every three consecutive samples, along the last axis.

    Of two samples within `tie` of each other, the earlier counts as the smaller.
    """
    first, second, third = rows[..., :-2], rows[..., 1:-1], rows[..., 2:]
    patterns = 4 * (first - second > tie) + 2 * (second - third > tie) + (first - third > tie)
    return _shannon(patterns, 2**ORDER) / math.log(math.factorial(ORDER))


def dispersion_entropy(rows: Floats, tie: float = 0.0) -> Floats:
    """Of the classes of every two consecutive samples, along the last axis.

    The six classes are equally likely under a normal distribution with the row's mean and deviation. A sample
    within `tie` below a class's lower edge is in that class.
    """
    centred = rows - rows.mean(axis=-1, keepdims=True) + tie
    deviation = rows.std(axis=-1, keepdims=True)
    edges = ndtri(np.arange(1, DISPERSION_CLASSES) / DISPERSION_CLASSES)
    classes = np.sum([centred >= edge * deviation for edge in edges], axis=0)
    patterns = DISPERSION_CLASSES * classes[..., :-1] + classes[..., 1:]
    kinds = DISPERSION_CLASSES**DISPERSION_LENGTH
    return _shannon(patterns, kinds) / math.log(kinds)


def _shannon(patterns: NDArray[np.int64], kinds: int) -> Floats:
    rows = patterns.reshape(-1, patterns.shape[-1])
    counts = np.bincount(
        (rows + kinds * np.arange(len(rows))[:, np.newaxis]).ravel(), minlength=kinds * len(rows)
    )
    entropy: Floats = entr(counts.reshape(*patterns.shape[:-1], kinds) / rows.shape[1]).sum(axis=-1)
    return entropy
