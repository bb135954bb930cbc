"""What the EMI paper's methods share: features of consecutive segments."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from emilab.core.progress import Progress
from emilab.core.recording import Floats, Signal
from emilab.dsp.denoise import wavelet_denoise
from emilab.learn.method import Options, Rows, SampleSource, no_rows
from emilab.learn.methods.slow_fit import SlowFit

_SEGMENTS_BETWEEN_CHECKS = 32


class SegmentMethod(SlowFit):
    """Segments do not overlap. A constant one, and what is left over at the end, is left out."""

    def __init__(self, options: Options) -> None:
        super().__init__()
        self._options = options

    @abstractmethod
    def features(self, segments: Floats) -> Floats:
        """One row for each segment."""

    def extract(self, source: SampleSource) -> Sequence[Rows]:
        recording = source.recording
        return [self._rows(recording.signals[channel], source.progress) for channel in recording.channels]

    def _rows(self, signal: Signal, progress: Progress) -> Rows:
        length = self._options.segment_length
        if len(signal) < length:
            return no_rows(f"It has {len(signal):,} samples, and this method needs at least {length:,}.")
        segments = signal.between(0, len(signal) // length * length).reshape(-1, length)
        varying = np.flatnonzero(segments.min(axis=1) < segments.max(axis=1))
        if not len(varying):
            return no_rows(f"Each of its segments of {length:,} samples is constant.")
        parts = []
        for start in range(0, len(varying), _SEGMENTS_BETWEEN_CHECKS):
            progress.check()
            batch = segments[varying[start : start + _SEGMENTS_BETWEEN_CHECKS]]
            if self._options.denoise:
                batch = np.array([wavelet_denoise(segment) for segment in batch])
            parts.append(self.features(batch))
        return Rows(
            np.concatenate(parts, dtype=np.float32), np.stack([varying, varying + 1], axis=1) * length
        )
