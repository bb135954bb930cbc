"""Finds labelled recordings that share samples, as one capture saved twice does, so that no split parts them.

A signal's marks are the signs of its noise just after its strongest peaks. They survive a change of gain,
unit or file format, and a cut at either end. Two captures of one source have like peaks, but other noise.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from emilab.core.errors import EmilabError
from emilab.core.progress import Progress
from emilab.core.recording import Floats, Span
from emilab.core.snapshot import FeatureCache
from emilab.learn.features import FeatureStore
from emilab.learn.ledger import Groups, IndexedRecording
from emilab.learn.method import Flags, Ints

Marks = NDArray[np.uint32]

_FORMAT = "marks 1"
_SAMPLES_READ = 1 << 17
_ORDER = 24
_FLOOR = 1e-3
_PEAKS, _MARKS_OF_A_PEAK, _BITS = 6, 8, 32
_PULSE_SAMPLES = 32
# Noise changes its sign at every other sample. Silence and ringing, which any two signals share, do not.
_SIGN_CHANGES = (10, 21)
_SHARED_MARKS = 2


class Copies:
    def __init__(self, store: FeatureStore, cache: FeatureCache) -> None:
        self._store, self._cache = store, cache
        self._marks: dict[str, Marks] = {}

    def originals(
        self, entries: Sequence[IndexedRecording], progress: Progress
    ) -> dict[IndexedRecording, Groups]:
        """The groups that copies join. A recording whose asset is known stays with that."""
        if all(entry.groups.has_asset for entry in entries):
            return {}
        marks = []
        for done, entry in enumerate(entries):
            if entry.info.id not in self._marks:
                progress.report(done, len(entries), "Looking for copies")
            marks.append(self._marks_of(entry, progress))
        joined: dict[IndexedRecording, Groups] = {}
        for family in _families(_sharing(marks)):
            members = [entries[index] for index in family]
            groups = min((entry.groups for entry in members), key=lambda each: (not each.has_asset, each))
            joined |= {entry: groups for entry in members if not entry.groups.has_asset}
        return joined

    def _marks_of(self, entry: IndexedRecording, progress: Progress) -> Marks:
        info = entry.info
        if info.id not in self._marks:
            rate_hz = self._store.recipe.rate_hz or info.rate_hz
            key = f"{_FORMAT} {info.id} {info.channels} {info.rate_hz / rate_hz:.4g}"
            if (marks := self._cache.get(key)) is None:
                span = Span(0, min(info.length, round(_SAMPLES_READ * info.rate_hz / rate_hz)))
                try:
                    recording = self._store.samples(info, entry.origin, span)(progress).recording
                except EmilabError:
                    return np.zeros(0, np.uint32)
                found = [signal_marks(recording.signals[channel].values) for channel in info.channels]
                marks = np.unique(np.concatenate(found))
                self._cache.put(key, marks)
            self._marks[info.id] = marks
        return self._marks[info.id]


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
    """(pairs, 2): indices that share marks. Those that share one are paired with the first of them."""
    indices = np.repeat(np.arange(len(marks), dtype=np.uint64), [len(each) for each in marks])
    tagged = np.sort(np.concatenate(marks).astype(np.uint64) << 32 | indices)
    values, owners = tagged >> 32, tagged & 0xFFFFFFFF
    repeats = np.flatnonzero(values[1:] == values[:-1]) + 1
    pairs = np.column_stack((owners[np.searchsorted(values, values[repeats])], owners[repeats]))
    pairs, counts = np.unique(pairs, axis=0, return_counts=True)
    return pairs[counts >= _SHARED_MARKS].astype(np.int64)


def _families(pairs: Ints) -> list[set[int]]:
    families: dict[int, set[int]] = {}
    for one, other in pairs.tolist():
        small, large = sorted((families.setdefault(index, {index}) for index in (one, other)), key=len)
        if small is not large:
            large |= small
            families |= dict.fromkeys(small, large)
    return list({id(family): family for family in families.values()}.values())
