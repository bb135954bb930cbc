"""Synthetic examples: labelled signals two at a time, or alone, varied as a sensor would vary them.

They teach each class apart from whatever else is present, from labels that name one class each.
"""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from emilab.core.recording import Details, Floats, Recording, Signal
from emilab.dsp.features.fingerprint.stretches import segment_spans
from emilab.dsp.features.fingerprint.tools import quantiles
from emilab.learn.dataset import PRESENT, Dataset, Ints, Mixture

_MIXTURES = 1500
_MOST_OF_AN_EXAMPLE = 12  # With each other class.
_FEWEST_LABELS = 3  # Of a class, on average. Mixtures of so few teach their accidents.
_CANDIDATES = 64
_LONGEST_PARENT, _PRPS_CYCLES = 2_000_000, 600
_GAIN_DB, _PHASE_DEG, _THINNEST = 3.0, 15.0, 1 / 4
_WIDEST_RATIO_DB = 8.0
_SHARE_BRIEF = 0.3


def plan_mixtures(data: Dataset) -> list[Mixture]:
    """Return mixtures of each two classes and variations of each one, every kind in turn.

    Each place goes to the example whose lot hashes lowest for it, so a new label takes few places from the others.
    """
    members = {index: np.flatnonzero(has) for index, has in enumerate(data.targets.T == PRESENT) if has.any()}
    candidates = {index: own[np.argsort(data.lots[own])[:_CANDIDATES]] for index, own in members.items()}
    kinds = [*combinations(candidates, 2), *combinations(candidates, 1)]
    spare = max(len(data) // len(members) - _FEWEST_LABELS, 0)
    # A pair of classes gets twice as many as one class alone.
    of_a_class = min(spare**2 // 2, -(-_MIXTURES // len(candidates) ** 2))
    planned = []
    for kind in kinds:
        fewest = min(len(candidates[index]) for index in kind)
        turns = np.arange(min(of_a_class * len(kind), _MOST_OF_AN_EXAMPLE * fewest))
        salts = turns + zlib.crc32(bytes(str(kind), "ascii"))
        parents = np.array([_winners(candidates[index], data.lots, salts) for index in kind]).T.tolist()
        planned += [(turn, tuple(pair)) for turn, pair in enumerate(parents) if len(set(pair)) == len(pair)]
    planned.sort(key=lambda each: each[0])
    return [Mixture(parents, str(turn)) for turn, parents in planned[:_MIXTURES]]


def _winners(examples: Ints, lots: Ints, salts: Ints) -> Ints:
    """Return one example for each salt, by rendezvous hashing."""
    keys = (lots[examples] << 30 ^ salts[:, None]).astype(np.uint64)
    for _ in range(2):
        keys *= np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(32)
    return np.asarray(examples[keys.argmin(axis=1)])


def mix(parents: Sequence[Recording], recipe: str) -> Recording:
    """Return one segment in which one or two parents are present, the same for the same samples and recipe."""
    signals = [_part(parent.signals[0], slice(_LONGEST_PARENT)) for parent in parents]
    seeds = [zlib.crc32(_part(one, slice(0, None, len(one) // 64 + 1)).values.tobytes()) for one in signals]
    random = np.random.default_rng([int(recipe), *seeds])
    first = parents[0]
    if first.details.layout == "prps":
        bins = first.rate_hz / (first.details.mains_hz or first.rate_hz)
        excerpts = [
            _varied_pulses(one.between(0, round(_PRPS_CYCLES * bins)), bins, random) for one in signals
        ]
    else:
        excerpts = [_excerpt(one, first.rate_hz, random) for one in signals]
    length = min(map(len, excerpts))
    excerpts = [values[:length] * _decibels(random.uniform(-_GAIN_DB, _GAIN_DB)) for values in excerpts]
    if len(excerpts) == 1 or first.details.layout == "prps":
        values = np.max(excerpts, axis=0)
    else:
        one, other = (excerpts[index] for index in random.permutation(2))
        is_brief = length < len(signals[0]) and random.random() < _SHARE_BRIEF
        values = _together(one, other, random.uniform(0.5, 1) if is_brief else 1, random)
    details = first.details
    if details.mains_hz != parents[-1].details.mains_hz and details.layout != "prps":
        details = details._replace(mains_hz=None)
    signal = Signal("Mixture", values, first.signals[0].unit)
    return replace(first, signals=(signal,), details=details._replace(reference_channel=None), frames=None)


def _part(signal: Signal, samples: slice) -> Signal:
    return replace(signal, stored=signal.stored[samples])


def _excerpt(signal: Signal, rate_hz: float, random: np.random.Generator) -> Floats:
    """Return one of the louder segments, which hold the source even if it is brief."""
    # The choice does not depend on the unit, so only the excerpt is converted to it.
    unscaled = signal.stored.astype(np.result_type(signal.stored, np.float32))
    spans = segment_spans(unscaled, rate_hz, Details())
    if not spans:
        return signal.values
    swings = (unscaled[start:stop] - unscaled[start:stop].mean() for start, stop in spans)
    powers = np.array([float(swing @ swing) / len(swing) for swing in swings])
    return signal.between(*spans[random.choice(np.flatnonzero(powers >= powers.mean() * (1 - 1e-9)))])


def _varied_pulses(values: Floats, bins: float, random: np.random.Generator) -> Floats:
    """Return a phase-resolved sequence at another phase, and perhaps thinned or with a higher threshold."""
    values = np.abs(np.roll(values, round(bins * random.uniform(-_PHASE_DEG, _PHASE_DEG) / 360)))
    kept = np.ones(len(values), bool)
    if random.random() < 0.5:
        kept &= random.random(len(values)) < _THINNEST ** random.random()
    if random.random() < 0.5 and values.any():
        kept &= values >= np.quantile(values[values > 0], random.uniform(0, 0.5))
    return np.where(kept, values, 0) if values[kept].any() else values


def _together(one: Floats, other: Floats, cover: float, random: np.random.Generator) -> Floats:
    """Return what one sensor would record of both, the other lasting for the share `cover` of the time."""
    there = (np.arange(len(one)) < cover * len(one))[:: random.choice([-1, 1])]
    if _is_envelope(one, other):
        # The radio phase between them wanders, slowly or fast.
        steps = random.normal(random.normal(0, 0.3), 0.1 * 30 ** random.random(), len(one))
        cosine, other = np.cos(np.cumsum(steps).astype(np.float32)), other * there
        return np.asarray(np.sqrt(np.abs(one**2 + other**2 + 2 * one * other * cosine)))
    # A waveform far below the other could not be heard, and would teach a class that is not there.
    ratio = (one.std() + 1e-30) / (other.std() + 1e-30)
    change = ratio * _decibels(random.uniform(-_WIDEST_RATIO_DB, _WIDEST_RATIO_DB))
    share = random.random()
    return np.asarray(one / change**share + (other - other.mean()) * there * change ** (1 - share))


def _is_envelope(*signals: Floats) -> bool:
    """Return whether these are magnitudes: hardly ever negative, and one at least coming near zero."""
    lows, middles = np.array([quantiles(values[::7], (0.02, 0.5)) for values in signals]).T
    return bool((lows >= 0).all() and (lows < middles / 2).any())


def _decibels(level_db: float) -> float:
    return float(10 ** (level_db / 20))
