"""What the EMI paper's methods share: features of consecutive segments."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from emilab.core.progress import Progress
from emilab.core.recording import Floats, Recording, Signal
from emilab.dsp.denoise import wavelet_denoise
from emilab.learn.dataset import Bag
from emilab.learn.methods.base import Method

_SEGMENTS_BETWEEN_CHECKS = 32


class SegmentMethod(Method):
    """Segments do not overlap. A constant one, and what is left over at the end, is left out."""

    @abstractmethod
    def features(self, segments: Floats) -> Floats:
        """Return one row for each segment."""

    def extract(self, recording: Recording, detector: Any, progress: Progress) -> Sequence[Bag]:
        return [self._rows(recording.signals[channel], progress) for channel in recording.channels]

    def _rows(self, signal: Signal, progress: Progress) -> Bag:
        length = self.options.segment_length
        if len(signal) < length:
            return Bag.empty(f"It has {len(signal):,} samples, and this method needs at least {length:,}.")
        segments = signal.between(0, len(signal) // length * length).reshape(-1, length)
        varying = np.flatnonzero(segments.min(axis=1) < segments.max(axis=1))
        if not len(varying):
            return Bag.empty(f"Each of its segments of {length:,} samples is constant.")
        parts = []
        for start in range(0, len(varying), _SEGMENTS_BETWEEN_CHECKS):
            progress.check()
            batch = segments[varying[start : start + _SEGMENTS_BETWEEN_CHECKS]]
            if self.options.denoise:
                batch = np.array([wavelet_denoise(segment) for segment in batch])
            parts.append(self.features(batch))
        return Bag(np.concatenate(parts, dtype=np.float32), np.stack([varying, varying + 1], axis=1) * length)
