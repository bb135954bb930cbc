"""Separating sources

Gates in phase and height give the truth for the measured `pulse-sets`, whose pulses are scaled to one height.
The score is the adjusted Rand index, where 1 is perfect. The baseline is the classical map of equivalent time and
bandwidth, with the same clustering at the best of three scales.
"""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics import adjusted_rand_score

import emilab
from benchmarks import antenna, pulse_sets
from benchmarks.timing import SHARED, Figure
from emilab.dsp.arrays import nearest
from emilab.dsp.pulses.detector import signal_pulses
from emilab.dsp.separation.clusters import clusters
from emilab.simulate.emi import RATE_HZ, simulate_emi_with_bursts


def spread(weights):
    places, weights = np.arange(weights.shape[1]), weights / weights.sum(axis=1, keepdims=True)
    return np.sqrt(weights @ places**2 - (weights @ places) ** 2), np.sqrt(weights @ places**2)


def time_bandwidth_map(waveforms):
    points = np.stack([spread(waveforms**2.0)[0], spread(np.abs(np.fft.rfft(waveforms)) ** 2)[1]], axis=1)
    return (points - points.mean(axis=0)) / points.std(axis=0)


def scored(what, mixtures):
    ours = np.mean([adjusted_rand_score(truth, emilab.separate_pulses(each)) for each, truth in mixtures])
    theirs = max(
        np.mean(
            [
                adjusted_rand_score(truth, clusters(scale * time_bandwidth_map(each)))
                for each, truth in mixtures
            ]
        )
        for scale in (0.25, 0.5, 1)
    )
    return Figure(what, f"{ours:.2f}", f"time and bandwidth {theirs:.2f}")


def together(numbers):
    return np.bincount(numbers[numbers >= 0], minlength=1).max() / len(numbers)


def on_antenna(capture, groups, seed):
    random, values = np.random.default_rng(seed), capture.counts.astype(float)
    truth, peaks = random.integers(0, 2, 150), []
    for number, kind in enumerate(truth):
        shape, start = random.choice(groups[kind]), number * 5300 + random.integers(300, 4000)
        values[start : start + len(shape)] += random.uniform(15, 50) * shape
        peaks.append(start + np.abs(shape).argmax())
    pulses = signal_pulses(np.rint(values).clip(-128, 127).astype(np.int8), antenna.RATE_HZ).pulses
    found = pulses[nearest(pulses.sample, np.array(peaks))]
    return adjusted_rand_score(truth, np.where(np.abs(found.sample - peaks) < 60, found.source, -1))


def exciter_with_discharges(seed):
    """Return for the found pulses of each whether they are in a source that is mostly the exciter's."""
    made = [
        simulate_emi_with_bursts(name, seed, asset=f"G{seed}", duration_s=4) for name in ("Exciter", "PD")
    ]
    first, second = (recording.signals[0].values for recording, _ in made)
    turned = second * np.exp(2j * np.pi * np.random.default_rng(seed).random(len(second)))
    pulses = signal_pulses(np.abs(first + turned), RATE_HZ).pulses
    exciter, discharge = (
        np.abs(each.sample[nearest(each.sample, pulses.sample)] - pulses.sample) <= 2 for _, each in made
    )
    exciter, discharge = pulses.source[exciter & ~discharge], pulses.source[discharge & ~exciter]
    own = [number for number in np.unique(exciter) if np.sum(exciter == number) > np.sum(discharge == number)]
    return np.isin(exciter, own), np.isin(discharge, own)


def figures() -> Iterator[Figure]:
    sets = {name: list(pulse_sets.sources(name).values()) for name in pulse_sets.GATES}
    for title, sizes in (("three or four sources", (3, 4)), ("two sources", (2,))):
        mixtures = [pulse_sets.mixture(groups) for groups in sets.values() if len(groups) in sizes]
        yield scored(f"{len(mixtures)} sets of {title}", mixtures)
    alone = [together(emilab.separate_pulses(group)) for groups in sets.values() for group in groups]
    yield Figure(
        f"Stays together, of {len(alone)} sources alone: mean and least",
        f"{np.mean(alone):.0%} and {min(alone):.0%}",
    )

    records = [np.load(file).ravel() for file in sorted((SHARED / "data" / "gis").glob("[!n]*/*.npy"))[::4]]
    alone = [together(signal_pulses(each, 7680).pulses.source) for each in records]
    yield Figure(f"Stays together, of {len(alone)} single defects in `gis`: mean", f"{np.mean(alone):.1%}")

    healthy = [each for each in antenna.captures() if not each.faulty]
    captures = [next(each for each in healthy if each.station == station) for station in ("DP19", "52007")]
    pairs = [[pulse_sets.resampled(group) for group in sets[name][:2]] for name in pulse_sets.FAST]
    scores = [on_antenna(capture, pair, seed) for seed in range(3) for pair in pairs for capture in captures]
    yield Figure("Two sources added to `antenna` captures, 15 to 50 counts high", f"{np.mean(scores):.2f}")

    exciter, discharge = map(np.concatenate, zip(*map(exciter_with_discharges, range(200, 240)), strict=True))
    shares = f"{exciter.mean():.1%} and {1 - discharge.mean():.1%}"
    yield Figure(
        "Simulated exciter with PD: its found pulses in sources of their own, and PD outside them", shares
    )
