"""The sound device. QtMultimedia loads on first use, since it needs libraries that a computer may lack."""

import numpy as np

from emilab.core.errors import EmilabError
from emilab.dsp.audible import SOUND_RATE_HZ, Samples

_BUFFER_S = 0.25


class Speaker:
    """One channel, fed by `write`."""

    def __init__(self) -> None:
        try:
            from PySide6.QtMultimedia import QAudioFormat, QAudioSink, QMediaDevices
        except ImportError as error:
            raise EmilabError(f"Sound cannot be played: a system library is missing ({error}).") from error
        device = QMediaDevices.defaultAudioOutput()
        if device.isNull():
            raise EmilabError("Sound cannot be played: no loudspeaker or headphones were found.")
        wanted = QAudioFormat()
        wanted.setChannelCount(1)
        wanted.setSampleFormat(QAudioFormat.SampleFormat.Int16)
        self.rate_hz = min(max(SOUND_RATE_HZ, device.minimumSampleRate()), device.maximumSampleRate())
        wanted.setSampleRate(self.rate_hz)
        self._sink = QAudioSink(device, wanted)
        self._sink.setBufferSize(wanted.bytesForDuration(round(_BUFFER_S * 1e6)))
        self._stream = self._sink.start()
        self._check()

    def room(self) -> int:
        """How many frames `write` takes now."""
        self._check()
        return self._sink.bytesFree() // 2

    def waiting(self) -> int:
        """How many frames are written but not yet heard."""
        return (self._sink.bufferSize() - self._sink.bytesFree()) // 2

    def write(self, frames: Samples) -> int:
        """Gives how many were taken."""
        counts = np.rint(frames * np.iinfo(np.int16).max).astype(np.int16)
        return max(self._stream.write(counts.tobytes()), 0) // 2

    def close(self) -> None:
        self._sink.reset()
        self._sink.stop()
        self._sink.deleteLater()

    def _check(self) -> None:
        if self._sink.state().name == "StoppedState":
            raise EmilabError("Sound cannot be played: the sound device is unplugged or in use.")
