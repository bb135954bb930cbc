"""The mains phase of any sample: from the file, a voltage reference, the signal's own sine or its rhythm."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from emilab.core.recording import Floats, Frames, Recording, Signal
from emilab.dsp.arrays import spread_sample
from emilab.dsp.pulses.settings import FAST_RATE_HZ
from emilab.dsp.rhythm import find_rhythm

PhaseOrigin = Literal["file", "sine", "reference", "pulses", "assumed"]
NOMINAL_HZ = (50.0, 60.0)

_REFERENCE_RANGE_HZ = (10.0, 1000.0)
_PHASE_NAMES = re.compile(
    r"(?:\b[uv]?l|phase\W?)([123])\b|phase\W?([abc])\b|^(?:phase\W?)?(?:([uvw])|([rst]))$"
)
_SAME_PHASE_TURNS = 15 / 360
_ENVELOPE_POINTS_PER_S = 4_000
_POINTS_PER_S = 2_000
_MIN_POINTS_PER_CYCLE = 4
_MIN_CYCLES = 0.75
_MOST_CYCLES_CUT = 12.5
_CYCLES_PER_FIT = 4
_READ_AT_ONCE = 1 << 20
# The share of the power below 1 kHz, and of all power, that a sine must have. In a slow signal it must
# dominate, since hum in a microphone or a receiver says nothing of the voltage's phase.
_MIN_SLOW_SHARE = 0.8
_MIN_SHARE_FAST = 0.02
_MIN_SHARE_SLOW = 0.7


@dataclass(frozen=True, eq=False)
class Mains:
    """`turns` of the mains have passed at the samples `knots`, which run from the first sample to the end."""

    source: PhaseOrigin
    """`pulses`: the frequency follows the signal's rhythm. `assumed`: nothing in the signal shows it."""
    hz: float
    """The mean frequency."""
    knots: Floats
    turns: Floats
    sine_amplitude: float = 0.0
    """Of the mains sine in the signal itself, or 0 without one."""

    @classmethod
    def steady(
        cls, source: PhaseOrigin, hz: float, rate_hz: float, length: int, first_turn: float = 0.0
    ) -> Mains:
        knots = np.array([0.0, max(length, 1)])
        return cls(source, hz, knots, first_turn + knots * (hz / rate_hz))

    @property
    def relative(self) -> bool:
        """Whether 0° is an arbitrary point of the cycle, and not the voltage's rising zero."""
        return self.source in ("pulses", "assumed")

    @property
    def cycles(self) -> float:
        return float(self.turns[-1] - self.turns[0])

    def turns_at(self, samples: ArrayLike) -> Floats:
        return np.asarray(np.interp(np.asarray(samples, np.float64), self.knots, self.turns))

    def samples_at(self, turns: ArrayLike) -> Floats:
        """Return the inverse of `turns_at`, held within the signal."""
        return np.asarray(np.interp(np.asarray(turns, np.float64), self.turns, self.knots))

    def phase_deg(self, samples: ArrayLike) -> Floats:
        """Return degrees from 0 up to 360, counted from the rising zero unless `relative`."""
        return np.asarray(self.turns_at(samples) % 1 * 360 % 360)

    def shifted(self, by_deg: float) -> Mains:
        return replace(self, turns=self.turns + by_deg / 360)


def find_mains(
    recording: Recording, events: Mapping[int, tuple[Floats, Floats]] | None = None
) -> dict[int, Mains]:
    """Return the mains of each signal but the voltage reference, by channel. `phase_shift_deg` is not applied.

    `events` are the samples and weights of each channel's pulses, whose rhythm serves where nothing else does.
    """
    rate_hz, length, hz = recording.rate_hz, recording.length, recording.details.mains_hz
    if recording.frames:
        return dict.fromkeys(recording.channels, _of_frames(recording.frames, length, hz))
    if recording.details.layout == "prps" and hz:
        return dict.fromkeys(recording.channels, Mains.steady("file", hz, rate_hz, length))
    number = recording.details.reference_channel
    voltage = recording.signals[number] if number is not None and number < len(recording.signals) else None
    reference = find_sine(voltage, rate_hz, hz, is_reference=True) if voltage else None
    sines = {
        channel: sine
        for channel in recording.channels
        if (sine := find_sine(recording.signals[channel], rate_hz, reference.hz if reference else hz))
    }
    if voltage and reference:
        return _by_reference(recording, voltage, reference, sines)
    if others := [channel for channel in recording.channels if channel not in sines]:
        trains = [events[channel] for channel in others] if events else [(np.zeros(0), np.zeros(0))]
        sample, weight = (np.concatenate(column) for column in zip(*trains, strict=True))
        sines = dict.fromkeys(others, mains_from_events(sample, weight, rate_hz, length, hz)) | sines
    return {channel: sines[channel] for channel in recording.channels}


def mains_from_events(
    sample: Floats, weight: Floats, rate_hz: float, length: int, mains_hz: float | None = None
) -> Mains:
    """Return relative phase, 0° at the first sample. Where the events keep no rhythm, the frequency is assumed."""
    rhythm = find_rhythm(sample / rate_hz, weight, length / rate_hz, (mains_hz,) if mains_hz else NOMINAL_HZ)
    if rhythm is None or rhythm.times_s is None or rhythm.turns is None:
        return assumed_mains(rate_hz, length, rhythm.nominal_hz if rhythm else mains_hz)
    return Mains("pulses", float(rhythm.turns[-1]) * rate_hz / length, rhythm.times_s * rate_hz, rhythm.turns)


def mains_from_envelope(envelope: NDArray[Any], rate_hz: float, mains_hz: float | None = None) -> Mains:
    """Return relative phase from how an envelope swells, which needs no pulses and no threshold."""
    step = max(min(int(rate_hz / _ENVELOPE_POINTS_PER_S), len(envelope)), 1)
    means = _block_means(envelope, step)
    sample = np.arange(len(means), dtype=np.float64) * step + (step - 1) / 2
    swing = means - means.mean()
    if not swing.any():
        return assumed_mains(rate_hz, len(envelope), mains_hz)
    return mains_from_events(sample, swing, rate_hz, len(envelope), mains_hz)


def _of_frames(frames: Frames, length: int, mains_hz: float | None) -> Mains:
    """The phase stands still within each frame. Without times, a cycle is counted whenever the phase falls."""
    time_s, phase = frames.time_s - frames.time_s.min(), frames.phase_deg / 360 % 1
    source: PhaseOrigin = "file"
    hz, turns = mains_hz or NOMINAL_HZ[0], np.zeros(len(frames))
    if np.isfinite(time_s).all():
        tick_s = 1e-6
        ticks = time_s / tick_s
        rhythm = mains_from_events(ticks, np.ones(len(ticks)), 1 / tick_s, int(ticks.max()) + 1, mains_hz)
        source, hz, turns = rhythm.source, rhythm.hz, rhythm.turns_at(ticks)
        if np.isfinite(phase).all():
            steps = np.diff(phase, prepend=phase[0])
            source, turns = "file", phase[0] + np.cumsum(steps + np.rint(np.diff(turns, prepend=0) - steps))
    elif np.isfinite(phase).all():
        turns = phase + np.cumsum(np.diff(phase, prepend=0) < 0)
    else:
        source = "assumed"
    size = length // len(frames)
    knots = (np.arange(len(frames))[:, None] * size + [0.0, size - 0.5]).ravel()
    return Mains(source, hz, np.asarray(knots, np.float64), np.repeat(turns, 2))


def _by_reference(
    recording: Recording, voltage: Signal, reference: Mains, sines: dict[int, Mains]
) -> dict[int, Mains]:
    """Each signal is turned by the thirds of a cycle that its own sine, or else its name, is off the reference.

    Sensors that shift their sines all shift them alike, and then the first is taken to be on the reference's phase.
    """
    middle = recording.length / 2
    leads = {
        channel: float(sine.turns_at(middle) - reference.turns_at(middle)) for channel, sine in sines.items()
    }
    first = next(iter(leads.values()), 0.0)
    sensor_shift = 0.0 if abs(first - round(3 * first) / 3) < _SAME_PHASE_TURNS else first
    turned = {}
    for channel in recording.channels:
        if channel in sines:
            thirds, amplitude = round(3 * (leads[channel] - sensor_shift)), sines[channel].sine_amplitude
        else:
            own = _phase_number(recording.signals[channel].name)
            thirds, amplitude = 0 if own is None else (_phase_number(voltage.name) or 0) - own, 0.0
        turned[channel] = replace(reference.shifted(120 * thirds), sine_amplitude=amplitude)
    return turned


def _phase_number(name: str) -> int | None:
    """Return 0, 1 or 2 for a name such as L2, Phase B, V or S, and None for one that names no phase."""
    match = _PHASE_NAMES.search(name.strip().casefold().replace("_", " "))
    return "123abcuvwrst".index(match[match.lastindex or 0]) % 3 if match else None


def assumed_mains(rate_hz: float, length: int, mains_hz: float | None = None) -> Mains:
    """Return 50 Hz from the first sample, or 60 Hz if the capture is cut to whole cycles of that alone."""
    cycles = length / rate_hz * np.array(NOMINAL_HZ)
    is_whole = (np.abs(cycles - np.rint(cycles)) < 0.01) & (cycles > 0.5) & (cycles < _MOST_CYCLES_CUT)
    guess_hz = NOMINAL_HZ[1] if is_whole[1] and not is_whole[0] else NOMINAL_HZ[0]
    return Mains.steady("assumed", mains_hz or guess_hz, rate_hz, length)


def find_sine(
    signal: Signal, rate_hz: float, mains_hz: float | None = None, *, is_reference: bool = False
) -> Mains | None:
    """Return the mains of the signal's sine by least squares, followed through its drift, or None without one.

    A voltage reference may have any frequency, and be distorted or a square wave: only its fundamental counts.
    """
    highest_hz = mains_hz or (_REFERENCE_RANGE_HZ[1] if is_reference else NOMINAL_HZ[1])
    step = max(int(rate_hz / max(_POINTS_PER_S, 2 * _MIN_POINTS_PER_CYCLE * highest_hz)), 1)
    points_per_s, count = rate_hz / step, len(signal) // step
    if count < _MIN_POINTS_PER_CYCLE:
        return None
    means = _block_means(signal.stored, step) * signal.scale
    nominals: tuple[float, ...] = (mains_hz,) if mains_hz else NOMINAL_HZ
    if is_reference and not mains_hz:
        nominals = _reference_frequencies(means, points_per_s)
    candidates = [
        hz
        for hz in nominals
        if count / points_per_s * hz >= _MIN_CYCLES and points_per_s / hz >= _MIN_POINTS_PER_CYCLE
    ]
    if not candidates:
        return None
    fits = [(hz, *_fit_pieces(means, hz / points_per_s)) for hz in candidates]
    hz, middles, phasors, slow_share = max(fits, key=lambda fit: fit[3])
    amplitude = float(np.median(np.abs(phasors)))
    power = float(np.var(spread_sample(signal.stored), dtype=np.float64)) * signal.scale**2
    least_share = _MIN_SHARE_FAST if rate_hz >= FAST_RATE_HZ or is_reference else _MIN_SHARE_SLOW
    if slow_share < (0.3 if is_reference else _MIN_SLOW_SHARE) or amplitude**2 / 2 <= least_share * power:
        return None
    lead = np.unwrap(np.angle(phasors)) / (2 * np.pi) - hz * (step - 1) / 2 / rate_hz
    source: PhaseOrigin = "reference" if is_reference else "sine"
    mains = _drifting(source, hz, rate_hz, len(signal), middles * step + (step - 1) / 2, lead)
    return replace(mains, sine_amplitude=amplitude)


def _reference_frequencies(means: Floats, points_per_s: float) -> tuple[float, ...]:
    """Return the strongest frequency, or the usual ones if there are too few cycles to measure it."""
    size = max(4 * len(means), round(points_per_s))
    hz = np.fft.rfftfreq(size, 1 / points_per_s)
    is_mains = (hz >= _REFERENCE_RANGE_HZ[0]) & (hz <= _REFERENCE_RANGE_HZ[1])
    strongest = float(hz[np.argmax(np.abs(np.fft.rfft(means - means.mean(), size)) * is_mains)])
    return (
        (strongest,)
        if strongest * len(means) / points_per_s > _CYCLES_PER_FIT
        else (50 / 3, *NOMINAL_HZ, 400.0)
    )


def _drifting(source: PhaseOrigin, hz: float, rate_hz: float, length: int, at: Floats, lead: Floats) -> Mains:
    """Return mains that are `lead` turns ahead of a steady `hz` at the samples `at`, and keep their pace outside."""
    if len(at) == 1:
        return Mains.steady(source, hz, rate_hz, length, float(lead[0]))
    first = lead[0] - at[0] * (lead[1] - lead[0]) / (at[1] - at[0])
    last = lead[-1] + (length - at[-1]) * (lead[-1] - lead[-2]) / (at[-1] - at[-2])
    knots = np.concatenate([[0], at, [length]])
    turns = knots * (hz / rate_hz) + np.concatenate([[first], lead, [last]])
    return Mains(source, float(turns[-1] - turns[0]) * rate_hz / length, knots, turns)


def _block_means(stored: NDArray[Any], step: int) -> Floats:
    stop, stride = len(stored) // step * step, max(_READ_AT_ONCE // step, 1) * step
    kind = np.int32 if stored.dtype.itemsize == 1 else np.float64
    parts = (stored[start : min(start + stride, stop)] for start in range(0, stop, stride))
    sums = np.concatenate([part.reshape(-1, step).sum(axis=1, dtype=kind) for part in parts])
    return np.asarray(sums / step)


def _fit_pieces(means: Floats, turns_per_point: float) -> tuple[Floats, NDArray[np.complex128], float]:
    """Fits A sin(ωt + φ) + c to each piece of a few cycles: its middle, Ae^(iφ), and the share explained."""
    cycles = len(means) * turns_per_point
    pieces = max(int(cycles / _CYCLES_PER_FIT), 2 if cycles > 1.99 else 1)
    size = len(means) // pieces
    starts = np.linspace(0, len(means) - size, pieces).astype(np.intp)
    rows = np.lib.stride_tricks.sliding_window_view(means, size)[starts]
    rows -= rows.mean(axis=1, keepdims=True)
    angle = 2 * np.pi * turns_per_point * np.arange(size)
    basis = np.stack([np.sin(angle), np.cos(angle)])
    basis -= basis.mean(axis=1, keepdims=True)
    projections = rows @ basis.T
    weights = projections @ np.linalg.inv(basis @ basis.T)
    phasors = (weights[:, 0] + 1j * weights[:, 1]) * np.exp(-2j * np.pi * turns_per_point * starts)
    power = float(np.einsum("ij,ij->", rows, rows))
    middles = np.asarray(starts + (size - 1) / 2, np.float64)
    return middles, phasors, float(np.sum(weights * projections)) / power if power else 0.0
