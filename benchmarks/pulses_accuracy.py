"""Finding pulses

Measured pulses from `pulse-sets`, resampled to 40 MS/s, are added to the fault-free `antenna` captures of two
stations, 100 to a capture, beside the line paper's wavelet detector. A monitor's records in `gis` hold their
pulses as filled bins.
"""

from collections.abc import Iterator

import numpy as np

from benchmarks import antenna, pulse_sets
from benchmarks.timing import SHARED, Figure
from emilab.dsp.pulses.detector import signal_pulses
from emilab.dsp.pulses.settings import DEFAULT, PulseSettings

WAVELET = PulseSettings.of_detector("wavelet")


def found_share(captures, shapes, height, settings):
    shares = []
    for seed, capture in enumerate((captures * 2)[:6]):
        counts, peaks = antenna.with_pulses(capture.counts, shapes, height, seed, 100)
        shares.append(
            len(antenna.found_among(signal_pulses(counts, antenna.RATE_HZ, settings).pulses, peaks))
        )
    return f"{np.mean(shares):.0f}%"


def kept_counts(captures, settings):
    counts = [signal_pulses(each.counts, antenna.RATE_HZ, settings).pulses.kept.sum() for each in captures]
    return f"{np.median(counts):,.0f} and {max(counts):,}"


def figures() -> Iterator[Figure]:
    groups = [group for name in pulse_sets.FAST for group in pulse_sets.sources(name).values()]
    shapes = [shape for group in groups for shape in pulse_sets.resampled(group[:30])]
    for station in ("DP19", "52007"):
        healthy = [each for each in antenna.captures() if each.station == station and not each.faulty]
        for height in (10, 20):
            ours, theirs = (found_share(healthy, shapes, height, each) for each in (DEFAULT, WAVELET))
            yield Figure(f"Found at {station}, {height} counts high", ours, f"wavelet {theirs}")
        ours, theirs = (kept_counts(healthy, each) for each in (DEFAULT, WAVELET))
        yield Figure(f"Other pulses in a capture of {station}: median and most", ours, f"wavelet {theirs}")

    records = [np.load(file).ravel() for file in sorted((SHARED / "data" / "gis").glob("*/*.npy"))[::4]]
    hits = [np.count_nonzero(each[signal_pulses(each, 7680).pulses.sample]) for each in records]
    yield Figure("Found in `gis`, read as plain signals", f"{sum(hits) / np.count_nonzero(records):.1%}")

    random = np.random.default_rng(0)
    starts = np.cumsum(random.integers(50, 111, 500_000))
    values = random.standard_normal(starts[-1] + 100, np.float32)
    heights = random.uniform(20, 60, len(starts))
    for age, share in enumerate(antenna.one_sided()[:24]):
        values[starts + age] += share * heights
    found = signal_pulses(values, antenna.RATE_HZ).pulses
    yield Figure(
        "Found of 500,000 simulated pulses 50 to 110 samples apart",
        f"{len(antenna.found_among(found, starts)):,}",
    )
