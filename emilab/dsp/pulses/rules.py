"""The false-hit rules. They look only at pulses, so a changed rule needs no new detection."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from emilab.core.profile import Profile, guess_profile
from emilab.core.units import microvolts_per
from emilab.dsp.arrays import Flags as Flags
from emilab.dsp.arrays import any_between, highest_between, nearest
from emilab.dsp.denoise import area_of, areas_in_force
from emilab.dsp.pulses.settings import DEFAULT, PulseSettings, Rule
from emilab.dsp.pulses.table import VERDICTS, SignalPulses

_TRAIN_LENGTH = 6
_TRAIN_NEIGHBOURS = 3  # A train is still seen with two other pulses between any two of its own.
_PEAK_JITTER = 1.5  # Samples.
PHASES = 3
_SHIFTS = (-12, -9, -6, -3, 3, 6, 9, 12)
_BEYOND_CHANCE, _LEAST_CHANCE = 2.0, 1e-3
_ECHO_SHARE, _ECHO_SAMPLES, _OVERSHOOT_S = 0.2, 128, 0.4e-3


def judge(
    found: Mapping[int, SignalPulses], settings: PulseSettings, profile: Profile | None = None
) -> dict[int, SignalPulses]:
    """Return one recording's pulses, by channel, with new verdicts. The profile is guessed if not given."""
    judged = {}
    for channel, signal in found.items():
        is_line = (profile or guess_profile(signal.rate_hz, signal.length)) == "line"
        rules = settings.rules_on(line_with_sine=is_line and signal.sine_amplitude > 0)
        verdict = np.zeros(len(signal.pulses), np.uint8)
        judged[channel] = replace(
            signal,
            pulses=replace(signal.pulses, verdict=verdict),
            rules_on=tuple(rule for rule in rules if applies(rule, signal)),
            areas_deg=areas_in_force(signal.mains, settings.areas_deg),
        )
        others = [other for number, other in found.items() if number != channel]
        for rule in judged[channel].rules_on:
            verdict[(verdict == 0) & breaking(rule, judged[channel], settings, others)] = VERDICTS.index(rule)
    return judged


def applies(rule: Rule, signal: SignalPulses) -> bool:
    """Return whether the rule can reject any pulse of such a signal."""
    match rule:
        case "clipped" | "echo":
            return not signal.is_given
        case "symmetric":
            return not signal.is_envelope
        case "too_high":
            return signal.sine_amplitude > 0
        case "outside_areas":
            return not signal.mains.relative
        case "regular" | "after_false_hit":
            return signal.frames is None
    return True


def regularly_spaced(sample: NDArray[np.int64], tolerance: float) -> Flags:
    """Return which pulses belong to a train of six or more, each one spacing after the last."""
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


def sampled_together(
    first: SignalPulses, second: SignalPulses, max_distance_s: float = DEFAULT.max_distance_s
) -> bool:
    """Return whether their pulses coincide far more often than they do when one signal is shifted a little."""
    ours, theirs = (each.pulses.sample[~each.pulses.by_clipping] for each in (first, second))
    if first.frames or not len(ours) or not len(theirs):
        return bool(first.frames)
    within = _coincidence(first, max_distance_s)
    at_once, *shifted = (
        np.count_nonzero(any_between(theirs, ours + (shift - 1) * within, ours + (shift + 1) * within))
        for shift in (0, *_SHIFTS)
    )
    by_chance = max(float(np.median(shifted)), len(ours) * len(theirs) * 2 * within / first.length)
    # The Poisson probability of so many.
    log_chance = at_once * math.log(by_chance) - by_chance - math.lgamma(at_once + 1)
    return bool(at_once > _BEYOND_CHANCE * by_chance and log_chance < math.log(_LEAST_CHANCE))


def _coincidence(signal: SignalPulses, max_distance_s: float) -> float:
    """Return how many samples apart two signals may peak for one pulse."""
    return max(max_distance_s * signal.rate_hz, _PEAK_JITTER)


def _higher_elsewhere(signal: SignalPulses, others: Sequence[SignalPulses], max_distance_s: float) -> Flags:
    """Only signals in comparable units count, and two are more often two sensors on one conductor than two phases."""
    pulses, within = signal.pulses, _coincidence(signal, max_distance_s)
    is_higher = np.zeros(len(pulses), np.bool_)
    for other in others if len(others) >= PHASES - 1 else ():
        ours, theirs = microvolts_per(signal.unit), microvolts_per(other.unit)
        factor = theirs / ours if ours and theirs else float(signal.unit == other.unit)
        if factor and sampled_together(signal, other, max_distance_s):
            real = other.pulses[~other.pulses.by_clipping]
            is_higher |= (
                factor
                * highest_between(
                    real.sample, real.height, pulses.sample - int(within), pulses.sample + int(within)
                )
                > pulses.height
            )
    return is_higher


def _echoes(signal: SignalPulses) -> Flags:
    """Return which pulses closely follow one five times as high or strong, as reflections do."""
    pulses, is_echo = signal.pulses, np.zeros(len(signal.pulses), np.bool_)
    sizes = np.stack([pulses.height, pulses.strength])
    within = min(_OVERSHOOT_S * signal.rate_hz if signal.is_envelope else np.inf, _ECHO_SAMPLES)
    for back in range(1, len(pulses)):
        is_near = (pulses.sample[back:] - pulses.sample[:-back] <= within) & ~pulses.by_clipping[:-back]
        if not is_near.any():
            break
        is_echo[back:] |= is_near & (sizes[:, back:] < _ECHO_SHARE * sizes[:, :-back]).any(axis=0)
    return is_echo


def breaking(
    rule: Rule, signal: SignalPulses, settings: PulseSettings, others: Sequence[SignalPulses]
) -> Flags:
    """Return which pulses break a rule. `after_false_hit` goes by the verdicts that they have so far."""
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
            return _higher_elsewhere(signal, others, settings.max_distance_s)
