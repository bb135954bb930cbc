"""Linear prediction, which foresees steady interference and leaves what is new."""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from emilab.core.recording import Floats
from emilab.dsp.arrays import MEDIAN_PER_SIGMA, Indices, Singles, frames, spread_indices, spread_sample

ORDER = 64
FITTED_ROWS = 6144
_MOST_FITTED = 1 << 18

_OUTPUTS_IN_ROW, _ROWS_AT_ONCE = 32, 1024
_ROWS_PER_WEIGHT = 16
_OUTLIER_SIGMAS = 6.0
_USUAL_ROWS = 0.75
_HUGE, _UNEVEN = 10.0, 10.0  # Ratios of power.
_MOST_GROWTH, _MOST_LIFT = 4.0, 10.0
_FINEST_STEP = 1e-4  # Of the signal's range: a noiseless signal is taken to have this much noise.
_STRETCHES, _CLICK = 64, 100.0  # A click is this many times the usual range of a stretch.
_LEAST_SHARE, _DEAD_SHARE = 1e-3, 1e-7  # Of the whole range. Single precision resolves no more.
ROUNDING_NOISE = 0.3
"""The least noise that a signal has, in steps of its converter."""
_LEAST_FLOOR = (ROUNDING_NOISE / 10) ** 2


class Centred(NamedTuple):
    """A signal less its mean, counted in `step`s of its converter."""

    values: Singles
    step: float


def centred(stored: NDArray[Any]) -> Centred:
    step, mean = converter_step(stored), float(spread_sample(stored).mean())
    if stored.itemsize <= 2:
        values = np.subtract(stored, mean, dtype=np.float32)
        values /= step
        return Centred(values, step)
    return Centred((np.subtract(stored, mean, dtype=np.float64) / step).astype(np.float32), step)


def converter_step(stored: NDArray[Any]) -> float:
    """Return the smallest difference between values, in a signal that is not constant."""
    values = np.unique(spread_sample(stored, 2048))
    # With one or two values, the signal is noiseless and their difference is a pulse.
    smallest = float(np.diff(values).min()) if len(values) > 2 else 0.0
    return max(smallest, _FINEST_STEP * _extent(stored), float(stored.dtype.kind in "iu"))


def _extent(stored: NDArray[Any]) -> float:
    """Return the signal's range, or less where a few clicks dwarf a live background and would hide its pulses."""
    starts = np.arange(0, len(stored), -(-len(stored) // _STRETCHES))
    highest, lowest = (each.reduceat(stored, starts).astype(np.float64) for each in (np.maximum, np.minimum))
    whole, usual = float(highest.max() - lowest.min()), float(np.median(highest - lowest))
    if usual < _DEAD_SHARE * whole:
        return whole
    return min(whole, max(_CLICK * usual, _LEAST_SHARE * whole))


def whitened(values: Singles, order: int = ORDER, rows: int = FITTED_ROWS) -> Singles:
    """Return the AR residual of values with a mean of 0, in their unit. The first `order` samples are 0.

    The model is fitted to `rows` runs of samples from all over the signal, less those that hold pulses.
    """
    step = np.float32(_FINEST_STEP * max(values.max(), -values.min()) or 1)
    return filtered(values, whitening_filter(history_rows(values / step, np.zeros(0, np.intp), rows, order)))


def residual_rows(stored: NDArray[Any], starts: Indices, size: int) -> Singles:
    """Return `size` samples of the AR residual from each start, shape (starts, size), in the stored numbers."""
    values, _ = centred(stored[:_MOST_FITTED])
    taps = whitening_filter(history_rows(values, np.zeros(0, np.intp), FITTED_ROWS // 4))
    history, matrix = len(taps) - 1, convolution_matrix(taps, size)
    rows = np.empty((len(starts), size), np.float32)
    for first in range(0, len(starts), _ROWS_AT_ONCE):
        part = stored.take(
            starts[first : first + _ROWS_AT_ONCE, None] + np.arange(-history, size), mode="clip"
        )
        rows[first : first + _ROWS_AT_ONCE] = (part - part.mean(axis=1, keepdims=True)) @ matrix
    return rows


def history_rows(values: Singles, avoided: Indices, count: int = FITTED_ROWS, order: int = ORDER) -> Floats:
    """Return runs from all over the signal that hold no `avoided` sample, shape (runs, order + 1)."""
    size = min(order, len(values) // _ROWS_PER_WEIGHT) + 1
    starts = spread_indices(len(values) - size + 1, count)
    is_clear = np.searchsorted(avoided, starts) == np.searchsorted(avoided, starts + size)
    if np.count_nonzero(is_clear) > len(starts) / 4:
        starts = starts[is_clear]
    rows = sliding_window_view(values, size)[starts]
    return np.asarray(rows[~_holds_huge_pulse(rows)], np.float64)


def _holds_huge_pulse(rows: Singles) -> NDArray[np.bool_]:
    """A few such rows would decide the fit, which then foresees their pulses or echoes them.

    Interference that is as loud for a while fills its rows evenly, and must be learned.
    """
    quarter = (rows.shape[1] - 1) // 4
    holds = np.zeros(len(rows), np.bool_)
    for swings in (np.diff(rows), rows - rows[:, :1]) if quarter else ():
        quarters = swings[:, -4 * quarter :].reshape(len(rows), 4, quarter)
        powers = np.vecdot(quarters, quarters).T.copy()
        loudest = powers.max(axis=0)
        usual = max(float(np.quantile(loudest, _USUAL_ROWS)), quarter * ROUNDING_NOISE**2)
        holds |= (loudest > _HUGE * usual) & (loudest > _UNEVEN * powers.min(axis=0))
    return holds


def whitening_filter(rows: Floats) -> Floats:
    """Return the taps 1, −a₁ … −aₙ that leave the least AR residual, fitted again without the pulses."""
    products, loading = rows.T @ rows, len(rows) * _LEAST_FLOOR
    error = np.abs(rows @ _least_squares(products, loading)[::-1])
    usual = max(float(np.median(error)) / MEDIAN_PER_SIGMA, ROUNDING_NOISE)
    outliers = rows[error > _OUTLIER_SIGMAS * usual]
    return _least_squares(products - outliers.T @ outliers, loading)


def taps_from_autocorrelation(correlation: Floats) -> Floats:
    """Return the taps 1, −a₁ … −aₙ for the lags 0 to n (Yule-Walker), which is quick where a spectrum is at hand."""
    lags = np.arange(len(correlation))
    return _least_squares(correlation[np.abs(lags - lags[:, None])], 0.0)


def _least_squares(products: Floats, loading: float) -> Floats:
    loaded = products[:-1, :-1] + (loading + 1e-12 * products[0, 0]) * np.eye(len(products) - 1)
    return np.concatenate([[1], -np.linalg.solve(loaded, products[:-1, -1])[::-1]])


def without_lift(taps: Floats) -> tuple[Floats, float]:
    """Return taps that lift the quietest bands no more than a usual one, and the factor by which the noise grows.

    Beyond a receiver's own band there is neither noise nor pulse, and a fit must not be decided there.
    """
    power = np.abs(np.fft.rfft(taps, 16 * ORDER)) ** -2
    correlation = np.fft.irfft(np.maximum(power, np.quantile(power, 0.75) / _MOST_LIFT))[: len(taps)]
    gentle = taps_from_autocorrelation(correlation)
    return gentle, float(np.sqrt(gentle @ correlation))


def notched(values: Singles, taps: Floats) -> Singles:
    """Return the values with each band that is louder than most turned down to their level, and nothing delayed.

    Unlike whitening, this lifts no band, so pulses keep their height as far as they lie outside the interference.
    """
    gain = np.abs(np.fft.rfft(taps, 16 * ORDER))
    gain = np.minimum(gain / np.median(gain), 1) ** 2
    response, half = np.fft.irfft(gain), len(taps) - 1
    kernel = np.concatenate([response[half:0:-1], response[: half + 1]])
    # Cut short, it would let some of a loud hum through.
    return filtered(values, kernel + (gain[0] - kernel.sum()) / len(kernel), half)


def continued(values: Singles, taps: Floats, count: int) -> Singles:
    """Return the values with `count` predicted ones before and after, so that the ends are no sudden change."""
    order, weights = len(taps) - 1, -taps[:0:-1]
    ends = np.zeros((2, order + count))
    ends[:, :order] = values[order - 1 :: -1], values[-order:]
    highest = np.abs(ends).max() * _MOST_GROWTH
    for index in range(count):
        ends[:, order + index] = ends[:, index : index + order] @ weights
    before, after = np.clip(ends[:, order:], -highest, highest).astype(np.float32)
    return np.concatenate([before[::-1], values, after])


def convolution_matrix(taps: Floats, outputs: int) -> Singles:
    """Return the matrix that filters rows of `len(taps) - 1 + outputs` samples, giving their last `outputs`."""
    padded = np.zeros(len(taps) + 2 * (outputs - 1), np.float32)
    padded[outputs - 1 :][: len(taps)] = taps[::-1]
    return np.ascontiguousarray(frames(padded, outputs, 1)[:, ::-1])


def filtered(values: Singles, taps: Floats, ahead: int = 0) -> Singles:
    """Return Σ taps[k] · values[n + ahead − k], and 0 wherever that would reach beyond an end.

    As products of matrices, this is several times faster than a convolution or an FFT.
    """
    history, count = len(taps) - 1, len(values) - len(taps) + 1
    output = np.zeros(len(values), np.float32)
    valid, size = output[history - ahead :][:count], min(_OUTPUTS_IN_ROW, count)
    matrix = convolution_matrix(taps, size)
    rows = frames(values, history + size, size)
    body = valid[: len(rows) * size].reshape(-1, size)
    for first in range(0, len(rows), _ROWS_AT_ONCE):
        part = slice(first, first + _ROWS_AT_ONCE)
        block, out = np.ascontiguousarray(rows[part]), body[part]
        np.matmul(block, matrix, out=out)
    valid[-size:] = values[-history - size :] @ matrix
    return output
