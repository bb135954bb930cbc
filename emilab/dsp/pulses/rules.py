"""The false-hit rules. They look only at pulses, so a changed rule needs no new detection."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from emilab.core.profile import Profile, guess_profile
from emilab.core.recording import Floats
from emilab.dsp.arrays import Flags as Flags
from emilab.dsp.arrays import nearest
from emilab.dsp.denoise import area_of, areas_in_force
from emilab.dsp.pulses.settings import PulseSettings, Rule
from emilab.dsp.pulses.table import VERDICTS, Pulses, SignalPulses

_TRAIN_LENGTH = 6
_TRAIN_NEIGHBOURS = 3  # A train is still seen with two other pulses between any two of its own.
_PEAK_JITTER = 1.5  # Samples.
_PHASES = 3
_ECHO_SHARE, _ECHO_SAMPLES, _OVERSHOOT_S = 0.2, 128, 0.4e-3


def judge(
    found: Mapping[int, SignalPulses], settings: PulseSettings, profile: Profile | None = None
) -> dict[int, SignalPulses]:
    """The same pulses of one recording, by channel, with new verdicts. The profile is guessed if not given."""
    judged = {}
    for channel, signal in found.items():
        is_line = (profile or guess_profile(signal.rate_hz, signal.length)) == "line"
        verdict = np.zeros(len(signal.pulses), np.uint8)
        judged[channel] = replace(
            signal,
            pulses=replace(signal.pulses, verdict=verdict),
            rules_on=settings.rules_on(line_with_sine=is_line and signal.sine_amplitude > 0),
            areas_deg=areas_in_force(signal.mains, settings.areas_deg),
        )
        others = [other.pulses for number, other in found.items() if number != channel]
        for rule in judged[channel].rules_on:
            verdict[(verdict == 0) & breaking(rule, judged[channel], settings, others)] = VERDICTS.index(rule)
    return judged


def regularly_spaced(sample: NDArray[np.int64], tolerance: float) -> Flags:
    """Which pulses belong to a train of six or more, each one spacing after the last."""
    regular = np.zeros(len(sample), np.bool_)
    for ahead in range(1, _TRAIN_NEIGHBOURS + 1):
        first = np.arange(max(len(sample) - ahead, 0))
        members = np.stack([first, first + ahead])
        while members.size and len(members) < _TRAIN_LENGTH:
            spacing = (sample[members[-1]] - sample[members[0]]) / (len(members) - 1)
            expected = sample[members[-1]] + spacing
            following = nearest(sample, expected)
            fits = np.abs(sample[following] - expected) <= np.maximum(tolerance * spacing, _PEAK_JITTER)
            is_next = (following > members[-1]) & (following <= members[-1] + _TRAIN_NEIGHBOURS)
            members = np.vstack([members, following])[:, fits & is_next]
        regular[members] = True
    return regular


def height_elsewhere(pulses: Pulses, other: Pulses, within: float) -> Floats:
    """The height of each pulse in another signal, or 0 where it does not show there."""
    if not len(other):
        return np.zeros(len(pulses))
    partner = nearest(other.sample, pulses.sample)
    shows = (np.abs(other.sample[partner] - pulses.sample) <= within) & ~other.by_clipping[partner]
    return np.where(shows, other.height[partner], 0.0)


def _echoes(signal: SignalPulses) -> Flags:
    """Return which pulses closely follow one five times as strong, as reflections and a receiver's overshoot do."""
    pulses, is_echo = signal.pulses, np.zeros(len(signal.pulses), np.bool_)
    within = _OVERSHOOT_S * signal.rate_hz if signal.is_envelope else _ECHO_SAMPLES
    for back in range(1, len(pulses)):
        is_near = (pulses.sample[back:] - pulses.sample[:-back] <= within) & ~pulses.by_clipping[:-back]
        if not is_near.any():
            break
        is_echo[back:] |= is_near & (pulses.strength[back:] < _ECHO_SHARE * pulses.strength[:-back])
    return is_echo


def breaking(rule: Rule, signal: SignalPulses, settings: PulseSettings, others: Sequence[Pulses]) -> Flags:
    """Which pulses break a rule. `after_false_hit` goes by the verdicts that they have so far."""
    pulses, height = signal.pulses, signal.pulses.height
    match rule:
        case "clipped":
            return pulses.by_clipping
        case "symmetric":
            return pulses.swings_both_ways(settings.max_ratio) & (not signal.is_envelope)
        case "too_high":
            return height > settings.max_height * (signal.sine_amplitude or np.inf)
        case "regular":
            return regularly_spaced(pulses.sample, settings.spacing_tolerance)
        case "outside_areas":
            return area_of(pulses.phase_deg, signal.areas_deg) < 0
        case "after_false_hit":
            false_hit = ~pulses.kept & (pulses.verdict != VERDICTS.index("outside_areas"))
            last = np.maximum.accumulate(np.where(false_hit, pulses.sample, -np.inf))
            return np.asarray(pulses.sample - last <= settings.dead_time_s * signal.rate_hz + 1e-6)
        case "echo":
            return _echoes(signal)
        case "other_phase":
            # Two channels are more often two sensors on one conductor than two phases.
            phases = others if len(others) >= _PHASES - 1 else ()
            within = max(settings.max_distance_s * signal.rate_hz, _PEAK_JITTER)
            elsewhere = [height_elsewhere(pulses, other, within) for other in phases]
            return np.asarray(np.max([height, *elsewhere], axis=0) > height)
