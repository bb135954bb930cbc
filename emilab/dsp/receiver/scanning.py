"""Peak, quasi-peak and average against frequency."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from emilab.core.cores import usable_cores
from emilab.core.errors import EmilabError
from emilab.core.progress import Progress
from emilab.core.recording import Floats
from emilab.core.scan import Trace
from emilab.dsp.arrays import Singles
from emilab.dsp.receiver import detectors
from emilab.dsp.receiver.bands import Band, ReceiverInput, band_named
from emilab.dsp.receiver.filters import FilterBank, Phasors, click_limit, decimated

if TYPE_CHECKING:
    import pandas

MOST_STEPS = 100_000
_CHUNK_VALUES = 1 << 18
_FRAME_BITS = 2047  # More than a batch has frames.
_PEAK_CANDIDATES = 8
_SILENCE_UV = 1e-10

# Once it has freed a block this large, glibc keeps freed memory, which spares a scan a fifth of its time.
np.empty(24 << 20, np.uint8)


class Readings(NamedTuple):
    """Levels in dBµV, or in dB against 1 of a unit that is no voltage. Each has the shape (steps,)."""

    frequency_hz: Floats
    peak_dbuv: Floats
    quasi_peak_dbuv: Floats
    average_dbuv: Floats

    def traces(self, band: Band, unit: str = "dBuV") -> tuple[Trace, ...]:
        return tuple(
            Trace(name, name, unit, self.frequency_hz, level, band.bandwidth_hz)
            for name, level in zip(("Peak", "Quasi-peak", "Average"), self[1:], strict=True)
        )


def scan(
    volts: ArrayLike,
    rate_hz: float,
    band: str = "B",
    step_hz: float | None = None,
    *,
    centre_hz: float = 0.0,
    progress: Progress | None = None,
) -> pandas.DataFrame:
    """Return frequency_hz, peak_dbuv, quasi_peak_dbuv and average_dbuv over band A, B or CD.

    Complex `volts` are IQ about `centre_hz`. Steps are a quarter of the bandwidth unless given. For a capture
    too short for the meter the quasi-peak is that of the capture repeated, and `attrs["estimate"]` is true.
    """
    import pandas

    chosen = band_named(band)
    source = ReceiverInput.of_volts(volts, rate_hz, centre_hz)
    table = pandas.DataFrame(scan_band(source, chosen, step_hz, progress)._asdict())
    table.attrs["estimate"] = source.duration_s < chosen.settling_s
    return table


def scan_band(
    source: ReceiverInput, band: Band, step_hz: float | None = None, progress: Progress | None = None
) -> Readings:
    """Return the readings from the band's start, as far as the sample rate allows."""
    progress = progress or Progress()
    if reason := source.why_not(band):
        raise EmilabError(reason)
    step_hz = band.bandwidth_hz / 4 if step_hz is None else step_hz
    low_hz, high_hz = source.range_hz(band) or (0.0, 0.0)
    if not (high_hz - low_hz) / MOST_STEPS < step_hz < math.inf:
        raise EmilabError(
            f"The step must be above {(high_hz - low_hz) / MOST_STEPS:g} Hz here, not {step_hz:g}."
        )
    # IQ has a step at its centre. One more step at either end shows whether a carrier lies there.
    origin_hz = low_hz + (source.centre_hz - low_hz) % step_hz if source.is_iq else low_hz
    ends = int(step_hz <= band.bandwidth_hz / 2)
    origin_hz = origin_hz if origin_hz <= high_hz else low_hz
    frequency_hz = origin_hz + step_hz * np.arange(-ends, (high_hz - origin_hz) // step_hz + 1 + ends)
    sweep = _Sweep(decimated(source, high_hz, progress), band, frequency_hz)
    quasi_peak = detectors.quasi_peak(band, sweep.segments(progress), source.duration_s)
    levels = np.array([sweep.peak, quasi_peak, sweep.total / sweep.filled], float)
    if not np.isfinite(levels).all():
        raise EmilabError("The samples hold NaN or infinity.")
    if ends:
        frequency_hz, levels = (
            frequency_hz[1:-1],
            levels[:, 1:-1] + _lost_between(levels[2], step_hz / band.sigma_hz),
        )
    return Readings(frequency_hz, *20 * np.log10(np.maximum(levels, _SILENCE_UV)))


def _lost_between(average: Floats, step_sigmas: float) -> Floats:
    """Return what each inner step misses of a carrier beside it, known by having the filter's own shape."""
    before, at, after = (
        np.log(average + _SILENCE_UV)[start : len(average) - 2 + start] for start in range(3)
    )
    is_carrier = (
        (at >= before) & (at > after) & (np.abs((2 * at - before - after) / step_sigmas**2 - 1) < 0.2)
    )
    return np.where(
        is_carrier, average[1:-1] * np.expm1(np.minimum((after - before) ** 2 / (8 * step_sigmas**2), 1)), 0
    )


class _Sweep:
    """Runs the filters over the capture, and keeps each envelope's `peak` and `total` on the way.

    The seam between the capture's end and start takes no time, and counts only where it holds more than a click.
    """

    def __init__(self, source: ReceiverInput, band: Band, frequency_hz: Floats) -> None:
        self.bank = FilterBank(source, band, frequency_hz)
        self.filled = self.bank.frames - 2 * self.bank.margin + 1
        self.peak = np.zeros(len(frequency_hz), np.float32)
        self.total = np.zeros(len(frequency_hz))
        self._band = band
        self._click_limit = click_limit(source, band)
        is_steady = source.duration_s <= detectors.STEADY_S
        self._length = self.bank.frames if is_steady else detectors.segment_length(band, self.bank.interval_s)

    def segments(self, progress: Progress) -> Iterator[detectors.Segment]:
        bank, cores = self.bank, usable_cores()
        with ThreadPoolExecutor(cores, "emilab-receiver") as pool:
            each = pool.map if cores > 1 else map
            for first, count, spectra in bank.batches(cores):
                progress.report(first, bank.frames, "Scanning")
                length, filled = (
                    math.ceil(count / math.ceil(count / self._length)),
                    max(self.filled - first, 0),
                )
                size = max(_CHUNK_VALUES // count, 1)
                chunks = [slice(start, start + size) for start in range(0, len(self.peak), size)]
                levels = np.concatenate(
                    list(each(partial(self._levels, spectra, count, filled, length), chunks)), 2
                )
                self.total += detectors.group_sizes(length) @ levels.sum(axis=0)
                yield from detectors.timed(levels, min(count, filled), length, bank.interval_s)
        progress.report(bank.frames, bank.frames, "Scanning")

    def _levels(self, spectra: Phasors, count: int, filled: int, length: int, steps: slice) -> Singles:
        """Return the levels of a batch's segments at some steps, and raise those steps' peaks."""
        bank, peak = self.bank, self.peak[steps]
        near = bank.passband(spectra, steps)
        basebands = bank.basebands(near)
        # Each sample carries its frame's number through the sorting, in its last bits.
        bits = np.abs(basebands[..., bank.margin : -bank.margin]).view(np.int32).reshape(len(peak), -1)
        bits &= ~_FRAME_BITS
        bits |= np.arange(bits.shape[1], dtype=np.int32)
        envelope = bits.view(np.float32)[:, :count]
        envelope[:, filled:] *= envelope[:, filled:] > self._click_limit
        segments = detectors.ranked(self._band, envelope, length)
        highest = segments[..., -_PEAK_CANDIDATES:].T.reshape(-1, len(peak)).copy()
        np.maximum(peak, highest.max(axis=0), out=peak)
        # A pulse whose top lies between two frames shows this much lower in both.
        high = np.flatnonzero(highest > peak * math.exp(-(bank.hop_sigmas**2) / 7))
        tops = highest.ravel()
        frames = (tops[high].view(np.int32) & _FRAME_BITS).astype(np.intp)
        tops[high] = bank.tops(near, basebands, high % len(peak), frames)
        np.maximum(peak, highest.max(axis=0), out=peak)
        return detectors.grouped(segments)
