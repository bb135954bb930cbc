"""Simulated three-phase captures of a covered overhead line, with the truth about their pulses."""

import zlib
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.errors import EmilabError
from emilab.core.profile import plain_name
from emilab.core.recording import Details, Floats, Recording, Signal
from emilab.dsp.pulses.measures import excursions
from emilab.dsp.pulses.settings import DEFAULT, FAST_RATE_HZ
from emilab.dsp.pulses.table import VERDICTS, Pulses
from emilab.simulate.line_sources import FAULTS, Event, Station, line_events, new_station

LINE_CLASSES = ("an0", *FAULTS)
RATE_HZ = 20e6

_VOLTS_PER_COUNT = 2.0**-8
_PULSE_LENGTH_S = 5e-6
_NOISE_COUNTS = 0.6
_ROW = 1000


class SimulatedLine(NamedTuple):
    """For each phase its class, and its true pulses in volts with their verdicts under the default rules."""

    recording: Recording
    classes: tuple[str, ...]
    pulses: tuple[Pulses, ...]


def simulate_line(
    class_name: str,
    seed: int = 0,
    *,
    asset: str = "",
    rate_hz: float = RATE_HZ,
    start_deg: float | None = None,
    mains_hz: float = 50.0,
    radio: float = 1.0,
    background: NDArray[Any] | None = None,
) -> SimulatedLine:
    """One mains cycle with a fault of this class on one or two phases. Equal arguments give equal samples.

    Another `rate_hz`, or `start_deg` of the first phase, gives the same pulses. Captures of one `asset` share
    its sensors and radio stations, whose level `radio` scales. A `background`, in counts at `rate_hz`, takes
    the place of radio and noise on every phase, and sets the length.
    """
    name = plain_name(class_name)
    if name not in LINE_CLASSES:
        raise EmilabError(f"“{class_name}” cannot be simulated. Choose from: {', '.join(LINE_CLASSES)}.")
    if rate_hz < FAST_RATE_HZ:
        raise EmilabError("A line capture needs a sample rate of 5 MS/s or more.")
    asset_seed = zlib.crc32(asset.encode()) if asset else seed
    station = new_station(np.random.default_rng([asset_seed, 100]))
    random = np.random.default_rng([seed, asset_seed, 101 + LINE_CLASSES.index(name)])
    any_turn = random.random()
    first_turn = any_turn if start_deg is None else start_deg / 360
    classes, amplitudes, events = line_events(random, station, name, mains_hz)
    length = round(rate_hz / mains_hz) if background is None else len(background)
    signals, truths = [], []
    for phase, amplitude in enumerate(amplitudes):
        lead = first_turn - phase / 3
        tones = [(mains_hz, amplitude, lead), (3 * mains_hz, station.third * amplitude, 3 * lead)]
        if background is None:
            counts = _tones(tones + _radio(random, station, radio), rate_hz, length)
            counts += _NOISE_COUNTS * random.standard_normal(length, np.float32)
        else:
            counts = _tones(tones, rate_hz, length) + background
        truths.append(_add_pulses(counts, events[phase], lead, mains_hz, rate_hz))
        stored = (
            np.rint(counts).clip(-128, 127).astype(np.int8)
            if background is None
            else np.rint(counts).astype(np.int32)
        )
        signals.append(Signal(f"L{phase + 1}", stored, "V", _VOLTS_PER_COUNT))
    details = Details(asset=asset, simulated=True)
    recording = Recording(tuple(signals), rate_hz, f"simulated {name} {seed}", details)
    return SimulatedLine(recording, classes, tuple(truths))


def _radio(random: np.random.Generator, station: Station, level: float) -> list[tuple[float, float, float]]:
    """Each broadcast is a carrier and the two side bands of a tone."""
    tones = []
    for carrier_hz, usual in zip(station.radio_hz, station.radio_counts, strict=True):
        counts, tone_hz = level * usual * random.lognormal(0, 0.3), random.uniform(200, 4000)
        turn = random.random()
        tones += [(carrier_hz + side * tone_hz, counts * (0.2 if side else 1), turn) for side in (-1, 0, 1)]
    return tones


def _tones(tones: list[tuple[float, float, float]], rate_hz: float, length: int) -> Floats:
    """The sum of sines of (frequency, amplitude, starting turn), by sin(a + b) over rows and columns."""
    hz, amplitude, turn = np.array(tones).T
    rows = 2 * np.pi * (np.outer(np.arange(0, length, _ROW), hz / rate_hz) + turn)
    columns = 2 * np.pi * np.outer(hz / rate_hz, np.arange(_ROW))
    left = np.hstack([amplitude * np.sin(rows), amplitude * np.cos(rows)])
    return np.asarray((left @ np.vstack([np.cos(columns), np.sin(columns)])).ravel()[:length])


def _add_pulses(counts: Floats, events: list[Event], lead: float, mains_hz: float, rate_hz: float) -> Pulses:
    """Adds each event in every cycle of the capture, and gives what an ideal detector would report."""
    size = round(_PULSE_LENGTH_S * rate_hz)
    cycles = range(int(len(counts) / rate_hz * mains_hz) + 1)
    starts = (((event.turn - lead) % 1 + cycle, event) for event in events for cycle in cycles)
    timed = [(turns / mains_hz * rate_hz, event) for turns, event in starts]
    timed = sorted(item for item in timed if item[0] < len(counts) - 1)
    if not timed:
        return Pulses.none()
    first = np.array([int(onset) + 1 for onset, _ in timed])
    rows = np.array(
        [event.wave((int(onset) + 1 - onset + np.arange(size)) / rate_hz) for onset, event in timed]
    )
    for start, row in zip(first, rows, strict=True):
        counts[start : start + size] += row[: len(counts) - start]
    peak, amp1, amp2, width = excursions(rows, DEFAULT.reach(rate_hz))
    sample, strength = np.minimum(first + peak, len(counts) - 1), np.maximum(amp1, amp2) / _NOISE_COUNTS
    pulses = Pulses.unjudged(
        sample, amp1 * _VOLTS_PER_COUNT, amp2 * _VOLTS_PER_COUNT, width / rate_hz, strength
    )
    verdict = np.array([VERDICTS.index(event.rejected_by) for _, event in timed], np.uint8)
    return replace(pulses, phase_deg=(sample * (mains_hz / rate_hz) + lead) % 1 * 360, verdict=verdict)
