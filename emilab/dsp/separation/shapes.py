"""Points that lie near each other for pulses with one cause: from their spectra, and their ratios between channels."""

import numpy as np
from numpy.typing import ArrayLike

from emilab.core.errors import EmilabError
from emilab.core.recording import Floats
from emilab.dsp.arrays import Indices, Singles, spread_indices
from emilab.dsp.separation.clusters import clusters

_BANDS, _BAND_GROWTH = 24, 1.5
_COMPONENTS = 8
_FADE_SHARE = 1 / 8
_AT_ONCE = 4096


def separate_pulses(waveforms: ArrayLike) -> Indices:
    """Return a source number for each pulse, from 0 for the largest source, or -1 for a pulse unlike all others.

    `waveforms` has the shape (pulses, samples). Height, sign and the place of the peak play no part.
    """
    try:
        rows = np.asarray(waveforms)
    except ValueError as error:
        raise EmilabError("The pulses differ in length. Cut them to one length first.") from error
    if rows.shape[:1] == (0,):
        return np.zeros(0, np.intp)
    if rows.ndim != 2 or rows.dtype.kind not in "iuf" or rows.shape[1] < 4:
        raise EmilabError("Give the pulses as rows of real numbers, each with four samples or more.")
    if not np.isfinite(rows).all():
        raise EmilabError("The pulses hold NaN or infinite values. Leave those pulses out first.")
    return by_size(clusters(principal_components(spectra(rows))))


def spectra(rows: Singles) -> Singles:
    """Return the root of each band's share of each row's power, shape (rows, bands). Low bands are narrower.

    The distance between two of them is √2 times the Hellinger distance of the spectra.
    """
    from scipy.fft import rfft

    bins = rows.shape[1] // 2
    firsts = np.unique(np.rint((np.arange(_BANDS) / _BANDS) ** _BAND_GROWTH * (bins - 1)).astype(np.intp))
    in_band = (
        np.searchsorted(firsts, np.arange(bins), "right")[:, None] - 1 == np.arange(len(firsts))
    ).astype(np.float32)
    power = np.empty((len(rows), len(firsts)), np.float32)
    for start in range(0, len(rows), _AT_ONCE):
        part = rows[start : start + _AT_ONCE]
        part = part - part.mean(axis=1, keepdims=True)
        part /= np.maximum(np.abs(part).max(axis=1, keepdims=True), np.finfo(part.dtype).tiny)
        spectrum = rfft(part.astype(np.float32, copy=False))[:, 1:]
        power[start : start + _AT_ONCE] = (spectrum.real**2 + spectrum.imag**2) @ in_band
    return root_shares(power)


def faded(rows: Singles) -> Singles:
    """Return the rows, faded in place where they are quiet, since noise around a weak pulse drowns its spectrum."""
    steps = np.arange(rows.shape[1])
    smoothing = (np.abs(steps - steps[:, None]) < _FADE_SHARE * len(steps)).astype(np.float32)
    for part in np.array_split(rows, len(rows) // _AT_ONCE + 1):
        power = np.square(part / (np.abs(part).max() or 1)) @ smoothing
        noise = np.sort(power[:, ::4], axis=1)[:, [len(steps) // 16]]  # The lower quartile.
        part *= power / (power + 2 * noise + np.finfo(np.float32).tiny)
    return rows


def root_shares(power: Singles) -> Singles:
    """Return the root of each value's share of its row."""
    return np.asarray(
        np.sqrt(power / np.maximum(power.sum(axis=1, keepdims=True), np.finfo(np.float32).tiny))
    )


def principal_components(features: Singles) -> Floats:
    """Return the rows along their main axes, the widest first, with distances kept as they are."""
    centred = features - features.mean(axis=0, dtype=np.float64)
    some = centred[spread_indices(len(centred), _AT_ONCE)]
    axes = np.linalg.eigh(some.T @ some).eigenvectors[:, : -_COMPONENTS - 1 : -1]
    return np.asarray(centred @ axes)


def by_size(numbers: Indices) -> Indices:
    """Return the same groups, numbered from 0 for the largest. -1 stays."""
    order = np.argsort(-np.bincount(numbers[numbers >= 0]), kind="stable")
    return np.asarray(np.append(np.argsort(order), -1)[numbers])
