"""The sources of the measured pulse sets, cut out by gates in phase and height, which owe nothing to shape."""

import numpy as np
from scipy.signal import resample_poly

from benchmarks.timing import SHARED

# For each source: ranges of phase in degrees, and the lowest and highest peak in volts.
GATES = {
    "corona_ch1": {
        "corona": ([(80, 120)], 0.008, 0.05),
        "converter": ([(305, 360)], 0.03, 0.06),
        "discharge": ([(0, 45), (185, 225)], 0.006, 0.028),
    },
    "motor_ch2": {
        "discharge": ([(10, 85), (195, 260)], 0.13, 1),
        "noise": ([(90, 185), (275, 360)], 0, 0.13),
    },
    "mixed_1": {
        "first": ([(15, 45)], 0, 0.0125),
        "second": ([(260, 292)], 0, 0.0122),
        "third": ([(198, 255)], 0, 0.02),
    },
    "corona_ch2": {
        "corona": ([(82, 125)], 0.17, 0.68),
        "converter": ([(305, 360), (0, 40)], 0.26, 0.4),
        "discharge": ([(200, 260)], 0.12, 0.55),
        "noise": ([(290, 360), (0, 40)], 0, 0.095),
    },
    "motor_ch1": {
        "discharge": ([(10, 80), (200, 260)], 0.009, 1),
        "noise": ([(90, 130), (270, 310)], 0, 0.0055),
    },
    "mixed_3": {"discharge": ([(0, 360)], 0.015, 1)},
}
FAST = [name for name in GATES if not name.startswith("mixed")]
"""The sets that state their rate, 250 MS/s."""


def sources(name, shared=SHARED):
    """Return each source's pulses at a height of 1, shape (pulses, samples), by the source's name."""
    with np.load(shared / "data" / "pulse-sets" / f"{name}.npz") as file:
        pulses, phase = file["pulses"], file["phase_deg"]
    pulses = pulses - np.median(pulses, axis=1, keepdims=True)
    height = np.abs(pulses).max(axis=1)
    found = {}
    for source, (ranges, lowest, highest) in GATES[name].items():
        inside = np.any([(phase >= start) & (phase < stop) for start, stop in ranges], axis=0)
        inside &= (height > lowest) & (height < highest)
        found[f"{name} {source}"] = pulses[inside] / height[inside, None]
    return found


def mixture(groups, seed=0):
    """Return the pulses of all groups, shuffled, and the number of each one's group."""
    truth = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    order = np.random.default_rng(seed).permutation(len(truth))
    return np.concatenate(groups)[order], truth[order]


def resampled(pulses):
    """Return pulses of 250 MS/s at 40 MS/s, again at a height of 1."""
    slower = resample_poly(pulses, 4, 25, axis=1)
    return slower / np.abs(slower).max(axis=1, keepdims=True)
