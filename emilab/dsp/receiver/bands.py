"""The bands of CISPR 16-1-1, and what a receiver takes in."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from emilab.core.errors import EmilabError
from emilab.core.recording import Recording
from emilab.core.units import microvolts_per, with_prefix

FILLING_SIGMAS = 3.6
"""This near to a capture's end, the filter reaches beyond it."""


class Band(NamedTuple):
    """`bandwidth_hz` is at −6 dB. `k` makes a sine charge the detector to 63% in `charge_s`."""

    name: str
    start_hz: float
    stop_hz: float
    bandwidth_hz: float
    charge_s: float
    discharge_s: float
    meter_s: float
    k: float

    @property
    def settling_s(self) -> float:
        """Return the time that the meter needs, 1 s in band B. A shorter capture's quasi-peak is an estimate."""
        return 6.25 * self.discharge_s

    @property
    def sigma_hz(self) -> float:
        """Return the standard deviation of the Gaussian filter's response against frequency."""
        return self.bandwidth_hz / math.sqrt(8 * math.log(2))

    @property
    def sigma_s(self) -> float:
        """Return the standard deviation of the Gaussian filter's impulse response."""
        return 1 / (2 * math.pi * self.sigma_hz)


BANDS = {
    "A": Band("A", 9e3, 150e3, 200.0, 0.045, 0.5, 0.16, 2.81),
    "B": Band("B", 150e3, 30e6, 9e3, 0.001, 0.16, 0.16, 3.95),
    "CD": Band("C/D", 30e6, 1e9, 120e3, 0.001, 0.55, 0.1, 4.07),
}


def band_named(name: str) -> Band:
    key = "CD" if name.upper() in ("C", "D", "C/D") else name.upper()
    if key not in BANDS:
        raise EmilabError(f"There is no band {name!r}. Give one of: {', '.join(BANDS)}.")
    return BANDS[key]


class ReceiverInput(NamedTuple):
    """Samples that are converted piece by piece.

    IQ samples are complex, lie about `centre_hz`, and stand for the voltage Re((I + jQ)·exp(2πj·centre·t)).
    `microvolts` is the size of one of their units, or None where the level is relative.
    """

    read: Callable[[int, int], NDArray[Any]]
    length: int
    rate_hz: float
    microvolts: float | None
    is_iq: bool = False
    centre_hz: float = 0.0

    @classmethod
    def of_volts(cls, volts: ArrayLike, rate_hz: float, centre_hz: float = 0.0) -> ReceiverInput:
        samples = np.asarray(volts)
        if samples.ndim != 1 or samples.dtype.kind not in "iufc":
            raise EmilabError("The receiver takes one signal: an array of numbers with one dimension.")
        if not 0 < rate_hz < math.inf:
            raise EmilabError(f"The sample rate must be above 0, and {rate_hz} is not.")
        is_iq = samples.dtype.kind == "c"
        if centre_hz and not is_iq:
            raise EmilabError("Only IQ samples, given as complex numbers, have a centre frequency.")
        return cls(lambda start, stop: samples[start:stop], len(samples), rate_hz, 1e6, is_iq, centre_hz)

    @classmethod
    def of(cls, recording: Recording, channel: int) -> ReceiverInput:
        """Return a signal as the receiver's input. Either of a pair named I and Q stands for both."""
        if recording.details.layout != "continuous":
            raise EmilabError("Only a continuous waveform can be scanned, not separate pulses or a pattern.")
        signal = recording.signals[channel]
        stem = signal.name[:-1] if signal.name.upper().split()[-1:] in (["I"], ["Q"]) else None
        pair = [
            part for end in "IQ" for part in recording.signals if part.name.upper() == f"{stem}{end}".upper()
        ]

        def read(start: int, stop: int) -> NDArray[Any]:
            if len(pair) == 2:
                return pair[0].between(start, stop) + 1j * pair[1].between(start, stop)
            # An offset lies at 0 Hz, in no band, and would only cost precision.
            part = signal.stored[start:stop]
            return np.asarray(np.multiply(part, signal.scale, dtype=np.float32))

        centre_hz = (recording.details.tuned_hz or 0.0) if len(pair) == 2 else 0.0
        return cls(
            read, len(signal), recording.rate_hz, microvolts_per(signal.unit), len(pair) == 2, centre_hz
        )

    @property
    def duration_s(self) -> float:
        return self.length / self.rate_hz

    @property
    def rms_per_magnitude(self) -> float:
        """Return the factor that makes a sine read its RMS in µV. Half of a real sine lies below 0 Hz."""
        return (self.microvolts or 1.0) * (math.sqrt(0.5) if self.is_iq else math.sqrt(2))

    def repeated(self, start: int, stop: int) -> NDArray[Any]:
        """Return samples of the capture repeated without end, in both directions, as 32-bit floats."""
        turns = range(start // self.length * self.length, stop, self.length)
        pieces = [self.read(max(start - turn, 0), min(stop - turn, self.length)) for turn in turns]
        return np.concatenate(pieces, dtype=np.complex64 if self.is_iq else np.float32)

    def reach_hz(self, band: Band) -> tuple[float, float]:
        """Return the lowest and highest frequency at which the band's filter fits in what was sampled."""
        half_hz = self.rate_hz / 2 - band.bandwidth_hz
        return (self.centre_hz - half_hz if self.is_iq else band.bandwidth_hz), self.centre_hz + half_hz

    def range_hz(self, band: Band) -> tuple[float, float] | None:
        """Return the part of the band within reach. IQ with no centre is taken to lie in it, about 0 Hz."""
        low, high = self.reach_hz(band)
        if self.centre_hz or not self.is_iq:
            low, high = max(low, band.start_hz), min(high, band.stop_hz)
        return (low, high) if low <= high else None

    def why_too_short(self, band: Band) -> str:
        needed_s = 4 * FILLING_SIGMAS * band.sigma_s
        if self.duration_s >= needed_s:
            return ""
        has, needs = with_prefix(self.duration_s, "s", 3), with_prefix(needed_s, "s", 3)
        return f"The capture lasts {has}, and a filter {with_prefix(band.bandwidth_hz, 'Hz')} wide needs {needs}."

    def why_not(self, band: Band) -> str:
        """Return the reason that the band cannot be scanned, or nothing if it can."""
        if self.range_hz(band):
            return self.why_too_short(band)
        limits = f"{with_prefix(band.start_hz, 'Hz')} to {with_prefix(band.stop_hz, 'Hz')}"
        about = f" about {with_prefix(self.centre_hz, 'Hz')}" if self.centre_hz else ""
        return f"A capture at {with_prefix(self.rate_hz, 'S/s')}{about} does not reach band {band.name}, {limits}."

    def bands(self) -> list[Band]:
        """Return the bands that can be scanned, the most telling first."""
        return [BANDS[key] for key in ("B", "CD", "A") if not self.why_not(BANDS[key])]
