"""Signals and pulse tables made by hand, for the tests of pulse detection."""

from dataclasses import replace

import numpy as np

from emilab.dsp.mains import Mains
from emilab.dsp.pulses.table import Pulses, SignalPulses


def noise(length, seed=0, level=1.0):
    return level * np.random.default_rng(seed).standard_normal(length)


def rayleigh(length, seed=0):
    return np.hypot(noise(length, [seed, 1]), noise(length, [seed, 2]))


def sine(length, rate_hz, hz=50.0, start_deg=0.0):
    return np.sin(2 * np.pi * hz * np.arange(length) / rate_hz + np.radians(start_deg))


def decaying(height, decay=2.5, period=np.inf):
    age = np.arange(int(12 * decay))
    return height * np.exp(-age / decay) * np.cos(2 * np.pi * age / period)


def added(values, shapes_by_start):
    values = np.array(values, float)
    for start, shape in shapes_by_start.items():
        values[start : start + len(shape)] += shape[: len(values) - start]
    return values


def train(samples, amp1=1.0, amp2=0.0, strength=10.0):
    samples = np.asarray(samples)
    amp1, amp2, strength = (np.broadcast_to(each, samples.shape) for each in (amp1, amp2, strength))
    return Pulses.unjudged(samples, amp1, amp2, np.full(len(samples), 1e-7), strength)


def on_a_line(pulses, source="sine", rate_hz=20e6):
    """In one cycle of 50 Hz that starts at 0°, with a sine of 10 unless phase is relative."""
    length = round(rate_hz / 50)
    mains = replace(Mains.steady(source, 50, rate_hz, length), sine_amplitude=10.0 * (source == "sine"))
    phased = replace(pulses, phase_deg=mains.phase_deg(pulses.sample))
    return SignalPulses(phased, mains, rate_hz, length, False, 0)


def degrees_apart(first, second):
    return np.abs((np.asarray(first) - second + 180) % 360 - 180)
