"""The sound device, through miniaudio."""

import time
from collections.abc import Generator

import numpy as np

from emilab.core.errors import EmilabError
from emilab.dsp.audible import SOUND_RATE_HZ, Samples

_QUEUED_FRAMES = SOUND_RATE_HZ // 4
_PERIOD_MS, _PERIODS = 30, 3
_SILENT_FOR_S = 3.0


class Speaker:
    """One channel, fed by `write`. The device's own thread takes the frames from a queue."""

    rate_hz = SOUND_RATE_HZ

    def __init__(self) -> None:
        import miniaudio

        self._queue, self._asked_at = bytearray(), time.monotonic()
        try:
            self._device = miniaudio.PlaybackDevice(
                nchannels=1,
                sample_rate=self.rate_hz,
                buffersize_msec=_PERIOD_MS,
                callback_periods=_PERIODS,
                # The null backend would play to nowhere, and say nothing.
                backends=[each for each in miniaudio.Backend if each.name not in ("NULL", "CUSTOM")],
                app_name="emilab",
            )
            feed = self._feed()
            next(feed)
            self._device.start(feed)
        except miniaudio.MiniaudioError as error:
            raise EmilabError("Sound cannot be played: no loudspeaker or headphones were found.") from error

    def room(self) -> int:
        """Return how many frames `write` takes now."""
        if time.monotonic() - self._asked_at > _SILENT_FOR_S:
            raise EmilabError("Sound cannot be played: the sound device is unplugged or in use.")
        return _QUEUED_FRAMES - len(self._queue) // 2

    def waiting(self) -> int:
        """Return how many frames are written but not yet heard."""
        return len(self._queue) // 2 + (_PERIODS - 1) * _PERIOD_MS * self.rate_hz // 1000

    def write(self, frames: Samples) -> int:
        """Return how many were taken."""
        self._queue += np.rint(frames * np.iinfo(np.int16).max).astype(np.int16).tobytes()
        return len(frames)

    def close(self) -> None:
        self._device.close()

    def _feed(self) -> Generator[bytes, int]:
        wanted = yield b""
        while True:
            self._asked_at, taken = time.monotonic(), bytes(self._queue[: 2 * wanted])
            del self._queue[: len(taken)]
            wanted = yield taken
