"""Small sums that the parts of a fingerprint share. All work along the last axis, and the first counts segments."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emilab.dsp.arrays import Indices, Singles

TINY = 1e-9


def quantiles[Real: (np.float32, np.float64, np.intp)](
    values: NDArray[Real], shares: tuple[float, ...]
) -> NDArray[Real]:
    """Return quantiles by nearest rank. A plain sort is several times faster than `np.quantile`."""
    return np.sort(values).take(_ranks(values.shape[-1], shares), axis=-1)


def average(values: Singles) -> Singles:
    """Return the mean, without the overhead of `np.mean`, which outweighs the sum on a short capture."""
    return np.asarray(np.add.reduce(values, -1) / values.shape[-1])


def joined(*parts: NDArray[Any]) -> Singles:
    """Return each segment's values of all the parts in one row, shape (segments, features)."""
    return np.concatenate([part.reshape(len(part), -1) for part in parts], axis=1, dtype=np.float32)


def band_means(spectrum: Singles, edges: tuple[float, ...]) -> Singles:
    """Return the mean between each two `edges`, in shares of the spectrum. A band too narrow takes the next bin."""
    starts, widths = _bands(spectrum.shape[-1], edges)
    return np.asarray(np.add.reduceat(spectrum, starts, axis=-1)[..., :-1] / widths)


def octaves(first: float, last: float, step: float) -> tuple[float, ...]:
    return tuple(2 ** np.arange(first, last + step / 2, step))


def amplitude_log(power: Singles, floor: float = TINY) -> Singles:
    """Return nepers, the unit of most features: 1 is 8.7 dB."""
    return np.asarray(0.5 * np.log(power + floor))


@lru_cache(maxsize=256)
def _ranks(length: int, shares: tuple[float, ...]) -> Indices:
    return np.asarray(np.rint(np.array(shares) * (length - 1)), np.intp)


@lru_cache(maxsize=256)
def _bands(length: int, edges: tuple[float, ...]) -> tuple[Indices, Singles]:
    starts = np.maximum(_ranks(length, edges), 1)
    return starts, np.maximum(np.diff(starts), 1).astype(np.float32)
