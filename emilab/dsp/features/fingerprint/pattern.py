"""The phase pattern's part of a fingerprint. It needs no pulse detector: a folded histogram does.

What is spread evenly over the cycle is left out, and heights are cut into bands. So a weak source keeps a pattern
of its own beneath noise or a strong one.
"""

import numpy as np

from emilab.core.recording import Floats
from emilab.dsp.arrays import Flags, Indices, Singles
from emilab.dsp.features.fingerprint.tools import quantiles

_PHASE_BINS, _SECTORS = 32, 8
_TO_HARMONICS = np.exp(-2j * np.pi * np.outer(np.arange(_PHASE_BINS), [1, 2, 3, 4, 6, 12]) / _PHASE_BINS)
_FINE_BANDS, _BANDS = 24, 5
_RANK_EDGES = (0.35, 0.65, 0.85, 0.95)
_HEIGHT_EDGES = np.array([0.15, 0.3, 0.5, 0.75], np.float32)
_PROFILE_SHARES = (0.1, 0.4, 0.7, 0.9, 1.0)
_GAP_EDGES_CYCLES = 2.0 ** np.array([-5.5, -4, -3, -2, -1.3, -0.7, -0.3, 0.3, 1.5])
_FEW = 3  # A share of fewer pulses than this says little, and is drawn toward 0.


def tied_to_mains(heights: Singles, turns: Floats) -> Flags:
    """Return which pulses lie where those of their height are clearly denser than in the cycle's quiet part."""
    bands = (np.sqrt(heights / heights.max(initial=0)) * (_FINE_BANDS - 0.01)).astype(np.intp)
    bins = _phase_bins(turns)
    counts = _histogram(bands, bins, _FINE_BANDS)
    even = quantiles(counts, (0.1,))
    return np.asarray((counts > 1.5 * even + 5 * np.sqrt(even))[bands, bins])


def phase_pattern(heights: Singles, turns: Floats, length: int, absolute: bool) -> dict[str, Floats]:
    """Return named features of positive pulses at `turns` of the mains, in a segment of `length` values.

    Unless phase is `absolute`, they do not depend on where the cycle starts. None depends on gain.
    """
    if not len(heights):
        heights, turns = np.ones(1, np.float32), np.zeros(1)
    *rank_edges, top = quantiles(heights, (*_RANK_EDGES, 0.99))
    bins, relative = _phase_bins(turns), np.minimum(heights / top, 1.5)
    by_rank = _histogram(np.searchsorted(rank_edges, heights), bins, _BANDS)
    by_height = _histogram(np.searchsorted(_HEIGHT_EDGES, relative), bins, _BANDS)
    counts = np.concatenate([by_rank, by_height, by_rank.sum(axis=0, keepdims=True)])
    totals = counts.sum(axis=1, keepdims=True)
    # n pulses at random phases give each harmonic the power n.
    harmonics = np.maximum(np.abs(counts @ _TO_HARMONICS) ** 2 - totals, 0) / (totals + _FEW) ** 2
    profiles = counts * (_PHASE_BINS / (totals + _FEW))
    outline = np.bincount(bins, relative, _PHASE_BINS) / (counts[-1] + 1)
    parts = {
        "pulse counts": 0.5 * np.log((totals[_BANDS:] + 1) / length),
        "phase harmonics": 0.4 * np.log1p(harmonics / 0.005),
        "count profiles": np.sqrt(quantiles(profiles, _PROFILE_SHARES)),
        "height profile": 2 * quantiles(outline, _PROFILE_SHARES),
        "gaps": np.array(
            [pulse_gaps(relative[tall], turns[tall]) for tall in (relative > 0.05, relative > 0.4)]
        ),
    }
    if absolute:
        parts["pattern"] = np.sqrt(profiles.reshape(len(counts), _SECTORS, -1).mean(axis=2))
        parts["outline"] = outline.reshape(-1, 2).sum(axis=1)
    return parts


def pulse_gaps(heights: Singles, turns: Floats) -> Floats:
    """Return the distribution of the gaps between pulses, and how heights and gaps follow each other."""
    if len(turns) <= _FEW:
        return np.zeros(len(_GAP_EDGES_CYCLES) + 6)
    gaps = turns[1:] - turns[:-1]
    counts = np.bincount(np.searchsorted(_GAP_EDGES_CYCLES, gaps), minlength=len(_GAP_EDGES_CYCLES) + 1)
    logs = np.log(gaps + 1e-3)
    series = np.array([logs[:-1], logs[1:], heights[1:-1], heights[2:]])
    series -= series.sum(axis=1, keepdims=True) / series.shape[1]
    products = series @ series.T / len(gaps)
    spread = np.sqrt(products.diagonal() + 1e-3)
    follows = (products / spread / spread[:, None])[[0, 0, 1, 2], [1, 2, 2, 3]]
    return np.concatenate([2 * np.sqrt(counts / len(gaps)), 2 * follows, np.log(spread[2:3])])


def _phase_bins(turns: Floats) -> Indices:
    return (turns * _PHASE_BINS).astype(np.intp) & (_PHASE_BINS - 1)


def _histogram(bands: Indices, bins: Indices, band_count: int) -> Indices:
    cells = np.bincount(bands * _PHASE_BINS + bins, minlength=band_count * _PHASE_BINS)
    return cells.reshape(band_count, _PHASE_BINS)
