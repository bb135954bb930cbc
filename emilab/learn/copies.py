"""Finds recordings that share samples, as one capture saved twice does, so that no split parts them.

A signal's marks are the signs of its noise just after its strongest peaks. They survive a change of gain,
unit or file format, and a cut at either end. Two captures of one source have like peaks, but other noise.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from emilab.core.errors import EmilabError
from emilab.core.recording import Floats, RecordingInfo, Span
from emilab.core.snapshot import FeatureCache, SampleStore
from emilab.learn.dataset import Flags, Ints
from emilab.learn.extraction import prepared

Marks = NDArray[np.uint32]

VERSION = 1
_SAMPLES_READ = 1 << 17
_ORDER = 24
_FLOOR = 1e-3
_PEAKS, _MARKS_OF_A_PEAK, _BITS = 6, 8, 32
_PULSE_SAMPLES = 32
# Noise changes its sign at every other sample. Silence and ringing, which any two signals share, do not.
_SIGN_CHANGES = (10, 21)
_SHARED_MARKS = 2


def recording_marks(info: RecordingInfo, rate_hz: float, files: SampleStore, cache: FeatureCache) -> Marks:
    """Return the marks of all its signals at `rate_hz`, and none if it cannot be read."""
    key = f"marks {VERSION} {info.id} {info.channels} {info.rate_hz / rate_hz:.4g}"
    if (marks := cache.get(key)) is None:
        span = Span(0, min(info.length, round(_SAMPLES_READ * info.rate_hz / rate_hz)))
        try:
            signals = prepared(files.load(info), span, rate_hz).signals
        except EmilabError:
            return np.zeros(0, np.uint32)
        marks = np.unique(np.concatenate([signal_marks(signals[one].values) for one in info.channels]))
        cache.put(key, marks)
    return marks


def signal_marks(values: Floats) -> Marks:
    reach = _PULSE_SAMPLES + _MARKS_OF_A_PEAK * _BITS
    if len(values) < 2 * reach or values.min() == values.max():
        return np.zeros(0, np.uint32)
    noise = _unpredictable(values)
    heights = np.abs(noise[:-reach])
    signs: list[Flags] = []
    while len(signs) < _PEAKS and heights[peak := int(heights.argmax())]:
        heights[max(peak - reach, 0) : peak + reach] = 0
        signs.append(noise[peak + _PULSE_SAMPLES : peak + reach] * noise[peak] > 0)
    bits = np.array(signs, bool).reshape(-1, _BITS)
    changes = np.count_nonzero(np.diff(bits), axis=1)
    bits = bits[(_SIGN_CHANGES[0] <= changes) & (changes <= _SIGN_CHANGES[1])]
    marks, counts = np.unique(np.packbits(bits, axis=1).view("<u4"), return_counts=True)
    # What repeats within a signal is its source's waveform, not noise.
    return marks if len(marks) == counts.sum() else marks[:0]


def _unpredictable(values: Floats) -> Floats:
    """The error of linear prediction: without the hum and the tones that other recordings have too."""
    from scipy.linalg import solve_toeplitz

    centred = values - values.mean()
    centred /= np.abs(centred).max()
    tapered = centred * np.minimum(np.arange(len(values)), np.arange(len(values))[::-1]).clip(max=200) / 200
    lags = np.array([tapered[lag:] @ tapered[: len(values) - lag] for lag in range(_ORDER + 1)])
    lags[0] += _FLOOR * (lags[0] + 1e-9)
    return np.convolve(centred, np.r_[1, -solve_toeplitz(lags[:-1], lags[1:])], "valid")


def _sharing(marks: Sequence[Marks]) -> Ints:
    """Return indices that share marks, shape (pairs, 2). Those that share one are paired with the first of them."""
    indices = np.repeat(np.arange(len(marks), dtype=np.uint64), [len(each) for each in marks])
    tagged = np.sort(np.concatenate(marks).astype(np.uint64) << 32 | indices)
    values, owners = tagged >> 32, tagged & 0xFFFFFFFF
    repeats = np.flatnonzero(values[1:] == values[:-1]) + 1
    pairs = np.column_stack((owners[np.searchsorted(values, values[repeats])], owners[repeats]))
    pairs, counts = np.unique(pairs, axis=0, return_counts=True)
    return np.asarray(pairs[counts >= _SHARED_MARKS], np.int64)


def families_of(marks: Sequence[Marks]) -> list[set[int]]:
    """Return the sets of indices whose recordings are copies of each other."""
    families: dict[int, set[int]] = {}
    for one, other in _sharing(marks).tolist():
        small, large = sorted((families.setdefault(index, {index}) for index in (one, other)), key=len)
        if small is not large:
            large |= small
            families |= dict.fromkeys(small, large)
    return list({id(family): family for family in families.values()}.values())
