"""Linear prediction, which foresees steady interference and leaves what is new."""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from emilab.core.recording import Floats
from emilab.dsp.denoise import MEDIAN_PER_SIGMA
from emilab.dsp.mains import spread_indices

Singles = NDArray[np.float32]
ORDER = 64

_TREND_BLOCK = 1024
_FITTED_ROWS = 6144
_ROWS_PER_WEIGHT = 16
_OUTLIER_SIGMAS = 6.0
_FINEST_STEP = 1e-4  # Of the signal's range: a noiseless signal is taken to have this much noise.
_COARSEST_STEP = 1 / 32
ROUNDING_NOISE = 0.3
"""The least noise that a signal has, in steps of its converter."""


class Centred(NamedTuple):
    """A signal less its slow trend, such as the mains sine, counted in `step`s of its converter."""

    values: Singles
    step: float


def centred(stored: NDArray[Any]) -> Centred:
    lowest, step = stored.min().item(), converter_step(stored)
    values = np.empty(-(-len(stored) // _TREND_BLOCK) * _TREND_BLOCK, np.float32)
    body, rows = values[: len(stored)], values.reshape(-1, _TREND_BLOCK)
    if stored.itemsize <= 2 and step == 1:
        body[:] = stored
    else:
        body[:] = np.subtract(stored, lowest, dtype=np.float64) / step
    values[len(stored) :] = body[-_TREND_BLOCK:].mean()
    means = rows @ np.full(_TREND_BLOCK, 1 / _TREND_BLOCK, np.float32)
    extended = np.pad(means, 1, "reflect", reflect_type="odd")
    edges = sliding_window_view((extended[:-1] + extended[1:]) / 2, 2)
    along = np.arange(_TREND_BLOCK, dtype=np.float32) / _TREND_BLOCK
    rows -= np.ascontiguousarray(edges) @ np.stack([1 - along, along])
    return Centred(body, step)


def converter_step(stored: NDArray[Any]) -> float:
    """The smallest difference between values, in a signal that is not constant."""
    extent = float(stored.max()) - float(stored.min())
    values = np.unique(stored[spread_indices(len(stored), 2048)]).astype(np.float64)
    smallest = float(np.diff(values).min(initial=extent))
    return min(max(smallest, _FINEST_STEP * extent), _COARSEST_STEP * extent)


def history_rows(values: Singles, avoided: NDArray[np.intp]) -> Floats:
    """Runs of a sample and those before it, from all over the signal, that hold no `avoided` sample."""
    size = min(ORDER, len(values) // _ROWS_PER_WEIGHT) + 1
    starts = spread_indices(len(values) - size + 1, _FITTED_ROWS)
    is_clear = np.searchsorted(avoided, starts) == np.searchsorted(avoided, starts + size)
    if np.count_nonzero(is_clear) > len(starts) / 4:
        starts = starts[is_clear]
    return sliding_window_view(values, size)[starts].astype(np.float64)


def whitening_filter(rows: Floats) -> Floats:
    """The taps 1, −a₁ … −aₙ that leave the least prediction error, fitted again without the pulses."""
    products = rows.T @ rows
    error = np.abs(rows @ _least_squares(products, len(rows))[::-1])
    usual = max(float(np.median(error)) / MEDIAN_PER_SIGMA, ROUNDING_NOISE)
    outliers = rows[error > _OUTLIER_SIGMAS * usual]
    return _least_squares(products - outliers.T @ outliers, len(rows))


def _least_squares(products: Floats, count: int) -> Floats:
    steadying = (count * (ROUNDING_NOISE / 10) ** 2 + 1e-12 * products[0, 0]) * np.eye(len(products) - 1)
    weights = np.linalg.solve(products[:-1, :-1] + steadying, products[:-1, -1])
    return np.concatenate([[1], -weights[::-1]])


def convolution_matrix(taps: Floats, outputs: int) -> Singles:
    """Rows of `len(taps) - 1 + outputs` samples times this are their last `outputs` samples, filtered."""
    padded = np.pad(taps[::-1], outputs - 1).astype(np.float32)
    return np.ascontiguousarray(sliding_window_view(padded, outputs)[:, ::-1])


def filtered(values: Singles, taps: Floats, ahead: int = 0) -> Singles:
    """Σ taps[k] · values[n + ahead − k], and 0 wherever that would reach beyond an end.

    As products of matrices, this is several times faster than a convolution or an FFT.
    """
    size = max(len(taps) - 1, 1)
    matrix, rows = convolution_matrix(np.pad(taps, (0, size + 1 - len(taps))), size), len(values) // size
    blocks = values[: rows * size].reshape(rows, size)
    output = np.zeros(len(values), np.float32)
    if rows > 1:
        body = output[size - ahead : rows * size - ahead].reshape(rows - 1, size)
        np.matmul(blocks[:-1], matrix[:size], out=body)
        body += blocks[1:] @ matrix[size:]
    if (rest := len(values) - rows * size) and rows:
        output[rows * size - ahead : len(values) - ahead] = (
            values[-rest - size :] @ matrix[: size + rest, :rest]
        )
    return output
