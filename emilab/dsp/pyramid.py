"""The lowest and highest sample under each column of pixels, at a cost independent of the length."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from emilab.core.progress import Progress
from emilab.core.recording import Floats, Signal

_FIRST_BIN = 128
_FACTOR = 8
_CHUNK = _FIRST_BIN << 15


class Pyramid:
    """Minima and maxima of a signal over ever longer bins. The last, partial bin counts like any other."""

    def __init__(self, signal: Signal, progress: Progress | None = None) -> None:
        self.signal = signal
        stored = np.asarray(signal.stored)
        parts = []
        for start in range(0, len(stored), _CHUNK):
            if progress:
                progress.check()
            chunk = stored[start : start + _CHUNK]
            parts.append(_extremes(chunk, chunk, np.arange(0, len(chunk), _FIRST_BIN)))
        lows, highs = (np.concatenate(side) for side in zip(*parts, strict=True))
        self._levels = [(1, stored, stored), (_FIRST_BIN, lows, highs)]
        while len(lows) > 1:
            lows, highs = _extremes(lows, highs, np.arange(0, len(lows), _FACTOR))
            self._levels.append((self._levels[-1][0] * _FACTOR, lows, highs))

    def columns(self, start: int, stop: int, count: int) -> tuple[Floats, Floats]:
        """Return the minima and maxima, in the signal's unit, of `count` equal parts of `start` to `stop`.

        No sample is left out, and none is further than half a part from where it belongs.
        """
        per_column = (stop - start) / count
        size, lows, highs = next(level for level in self._levels[::-1] if level[0] <= max(per_column / 2, 1))
        first, last = start // size, -(-stop // size)
        edges = (start + np.arange(count) * (stop - start) // count) // size - first
        low, high = (
            side.astype(np.float64) * self.signal.scale + self.signal.offset
            for side in _extremes(lows[first:last], highs[first:last], edges)
        )
        return (low, high) if self.signal.scale > 0 else (high, low)


def _extremes(
    lows: NDArray[Any], highs: NDArray[Any], edges: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    return np.minimum.reduceat(lows, edges), np.maximum.reduceat(highs, edges)
