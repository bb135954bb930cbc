"""The receiver as its definition reads, sample by sample."""

import math

import numpy as np
from scipy import signal


def literal_envelopes(volts, rate_hz, frequencies_hz, band):
    """Return envelopes in µV where the filter is full, shape (frequencies, samples), and their interval."""
    sigma = rate_hz * math.sqrt(2 * math.log(2)) / (math.pi * band.bandwidth_hz)
    window = signal.windows.gaussian(2 * int(5 * sigma) + 1, sigma)
    hop, turns = max(int(sigma / 8), 1), np.arange(len(volts)) / rate_hz
    trim = int(1.4 * sigma)
    padded = [np.pad(volts * np.exp(-2j * np.pi * hz * turns), trim) for hz in frequencies_hz]
    passed = [signal.oaconvolve(mixed, window / window.sum(), "valid")[::hop] for mixed in padded]
    return np.abs(passed) * math.sqrt(2) * 1e6, hop / rate_hz


def literal_readings(envelopes, interval_s, band, repeats=1):
    """Return peak, quasi-peak and average in dBµV, shape (3, frequencies)."""
    with_sine = np.vstack([envelopes, np.ones(envelopes.shape[1])]).T + 1e-30
    voltage, lag, needle, highest = np.zeros((4, len(envelopes) + 1))
    for _ in range(repeats):
        for level in with_sine:
            angle = np.arccos(np.minimum(voltage / level, 1))
            charge = level * (np.sin(angle) - angle * np.cos(angle)) * band.k / (np.pi * band.charge_s)
            voltage += interval_s * (charge - voltage / band.discharge_s)
            lag += interval_s / band.meter_s * (voltage - lag)
            needle += interval_s / band.meter_s * (lag - needle)
            np.maximum(highest, needle, out=highest)
    return 20 * np.log10([envelopes.max(axis=1), highest[:-1] / voltage[-1], envelopes.mean(axis=1)])


# By band: the area in Vs and the rate of the pulses that read 60 dBµV, then dB and tolerance against that by rate.
PULSE_TABLES = {
    "A": (
        6.75e-6,
        25,
        {100: (4, 1), 60: (3, 1), 10: (-4, 1), 5: (-7.5, 1.5), 2: (-13, 2), 1: (-17, 2), 0: (-19, 2)},
    ),
    "B": (
        0.158e-6,
        100,
        {1000: (4.5, 1), 20: (-6.5, 1), 10: (-10, 1.5), 2: (-20.5, 2), 1: (-22.5, 2), 0: (-23.5, 2)},
    ),
    "CD": (
        0.022e-6,
        100,
        {1000: (8, 1), 20: (-9, 1), 10: (-14, 1.5), 2: (-26, 2), 1: (-28.5, 2), 0: (-31.5, 2)},
    ),
}


def pulse_train(area_vs, per_s, rate_hz, duration_s):
    """Return impulses from the first sample on, or a single one if `per_s` is 0."""
    volts = np.zeros(round(duration_s * rate_hz), np.float32)
    volts[(np.arange(0, duration_s - 1e-9, 1 / per_s if per_s else duration_s) * rate_hz).astype(int)] = (
        area_vs * rate_hz
    )
    return volts
