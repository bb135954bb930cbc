"""A signal's sources as the window lists them, and each of them alone: to see, to hear and to judge."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from emilab.core.label import derived_id
from emilab.core.recording import Floats, Frames, Recording, Signal
from emilab.core.source import Source
from emilab.dsp.arrays import Indices, spread_indices, spread_sample
from emilab.dsp.levels import pulse_level
from emilab.dsp.pulses.settings import FAST_RATE_HZ
from emilab.dsp.pulses.sources import rows_of
from emilab.dsp.pulses.table import SignalPulses
from emilab.dsp.pulses.waveforms import pulse_waveforms

CLICK_RATE_HZ = 24_000.0
_MOST_AVERAGED = 100
_JUDGED_SAMPLES = 1 << 21
_WIDTHS_BEFORE, _WIDTHS_AFTER = 1.5, 3.0


class SourceSummary(NamedTuple):
    """Of a source's kept pulses. Heights are in the signal's unit, and AMP1 and AMP2 are medians.

    Pulses of the rarer polarity are turned over, or they would cancel the others.
    """

    number: int
    source: Source
    pulse_count: int
    level: float
    amp1: float
    amp2: float
    mean_pulse: Floats


def summarise_sources(
    recording: Recording, recording_id: str, channel: int, found: SignalPulses, stored: Iterable[Source]
) -> tuple[SourceSummary, ...]:
    """Return the stored sources, and those found automatically that have kept pulses, by number.

    An automatic one's id follows from its pulses, so that two experts who label it label the same source.
    """
    pulses, records, summaries = found.pulses, {record.id: record for record in stored}, []
    for number, source_id in enumerate(found.source_ids):
        own = pulses.source == number
        rows, samples = np.flatnonzero(own & pulses.kept), pulses.sample[own].astype(np.int64)
        if source_id:
            source = records[source_id]
        else:
            name = derived_id(recording_id, str(channel), hashlib.sha256(samples.data).hexdigest())
            # Not by `tolist`, which would keep the interpreter from the window until it is done.
            source = Source(name, recording_id, channel, tuple(int(each) for each in samples.data), "", "")
        if len(rows):
            level = pulse_level(pulses.height[rows], found.duration_s()) or 0.0
            mean = _mean_pulse(recording, channel, found, rows[spread_indices(len(rows), _MOST_AVERAGED)])
            sides = np.sort([pulses.amp1[rows], pulses.amp2[rows]], axis=0)
            amp1, amp2 = np.median(sides[::-1] if mean.max() >= -mean.min() else sides, axis=1).tolist()
            summaries.append(SourceSummary(number, source, len(rows), level, amp1, amp2, mean))
        elif source_id:
            summaries.append(SourceSummary(number, source, 0, 0.0, 0.0, 0.0, np.zeros(2)))
    return tuple(summaries)


def successor(source: Source, found: SignalPulses, summaries: Iterable[SourceSummary]) -> Source | None:
    """Return the source with the same id, or else the one that now holds most of its pulses."""
    by_number = {each.number: each.source for each in summaries}
    same = next((each for each in by_number.values() if each.id == source.id), None)
    numbers = found.pulses.source[rows_of(found, () if same else source.samples)]
    return same or by_number.get(int(np.bincount(numbers + 1, minlength=1).argmax()) - 1)


def _mean_pulse(recording: Recording, channel: int, found: SignalPulses, rows: Indices) -> Floats:
    polarity = found.pulses[rows].polarity
    turned = polarity * np.copysign(1, polarity.sum())
    return np.asarray(turned @ pulse_waveforms(recording, channel, found, rows).values / len(rows))


def only_pulses(signal: Signal, found: SignalPulses, rows: Indices) -> Signal:
    """Return the signal around these pulses, and its baseline everywhere else."""
    stored = np.full(len(signal), np.median(spread_sample(signal.stored)), signal.stored.dtype)
    covered, _ = _covered(found, rows)
    stored[covered] = signal.stored[covered]
    return replace(signal, stored=stored)


def without_other_pulses(recording: Recording, channel: int, found: SignalPulses, rows: Indices) -> Recording:
    """Return the recording as it would be with only these pulses on its background, for a model to judge.

    Of a long one it is the part where they are most frequent, from the start of a mains cycle.
    """
    if frames := recording.frames:
        own = np.unique(found.pulses.sample[rows] // (recording.length // len(frames)))
        signals = [
            replace(each, stored=each.stored.reshape(len(frames), -1)[own].ravel())
            for each in recording.signals
        ]
        return replace(
            recording, signals=tuple(signals), frames=Frames(frames.time_s[own], frames.phase_deg[own])
        )
    busiest = (
        int(np.bincount(found.pulses.sample[rows] // _JUDGED_SAMPLES, minlength=1).argmax()) * _JUDGED_SAMPLES
    )
    busiest = max(min(busiest, recording.length - _JUDGED_SAMPLES), 0)
    start = busiest and round(float(found.mains.samples_at(np.floor(found.mains.turns_at(busiest)))))
    part = slice(start, start + _JUDGED_SAMPLES)
    signals = [replace(each, stored=each.stored[part]) for each in recording.signals]
    values, last = signals[channel].values, len(signals[channel]) - 1
    in_part = np.arange(*np.searchsorted(found.pulses.sample, [part.start, part.stop]))
    others = np.setdiff1d(in_part, rows)
    if found.rate_hz >= FAST_RATE_HZ and not found.is_envelope:
        # A patch would break the radio carriers, and so make a pulse of its own.
        shapes, peak = pulse_waveforms(recording, channel, found, others)
        places = found.pulses.sample[others, None] - start - peak + np.arange(shapes.shape[1])
        np.subtract.at(values, places.clip(0, last), shapes)
    elif len(quiet := np.delete(np.arange(last + 1), (_covered(found, in_part)[0] - start).clip(0, last))):
        # Each pulse is replaced by as many of the quiet samples that follow it.
        holes, steps = _covered(found, others)
        holes = (holes - start).clip(0, last)
        values[holes] = values[quiet[(np.searchsorted(quiet, holes) + steps) % len(quiet)]]
    signals[channel] = Signal(signals[channel].name, values, signals[channel].unit)
    return replace(recording, signals=tuple(signals))


def as_clicks(found: SignalPulses, rows: Indices, longest_s: float) -> Signal:
    """Return a pulse set's pulses at `CLICK_RATE_HZ`, each a click of its height at its place in the mains."""
    turns = found.mains.turns_at(found.pulses.sample[rows]) - np.floor(found.mains.turns[0])
    size = int(min((found.mains.cycles + 2) / found.mains.hz, longest_s) * CLICK_RATE_HZ)
    places = (turns * (CLICK_RATE_HZ / found.mains.hz)).astype(np.intp)
    return Signal("", np.bincount(np.minimum(places, size), found.pulses.height[rows], size)[:size])


def _covered(found: SignalPulses, rows: Indices) -> tuple[Indices, Indices]:
    """Return the samples that these pulses take up, and how far each lies into its pulse.

    A pulse takes its frame, or else a few widths, but at most half the way to its neighbours.
    """
    peaks = found.pulses.sample
    if found.frames:
        size = found.length // len(found.frames)
        starts, sizes = peaks[rows] // size * size, np.full(len(rows), size)
    else:
        borders = np.concatenate([[0], (peaks[1:] + peaks[:-1] + 1) // 2, [found.length]])
        widths = found.pulses.width_s[rows] * found.rate_hz + 1
        starts = np.maximum(peaks[rows] - (_WIDTHS_BEFORE * widths).astype(np.intp), borders[rows])
        sizes = np.minimum(peaks[rows] + (_WIDTHS_AFTER * widths).astype(np.intp), borders[rows + 1]) - starts
    steps = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return np.repeat(starts, sizes) + steps, steps
