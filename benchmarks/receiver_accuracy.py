"""The receiver's accuracy.

Sines and pulse trains go through `emilab.scan`; the tables are those of CISPR 16-1-1. Measured antenna captures are
set against a filter and detector that run sample by sample, at 60 steps drawn by lot from each of four.
"""

from collections.abc import Iterator

import numpy as np

import emilab
from benchmarks.literal_receiver import PULSE_TABLES, literal_envelopes, literal_readings, pulse_train
from benchmarks.timing import SHARED, Figure
from emilab.dsp.receiver.bands import BANDS

_RATES_HZ = {"A": 48e3, "B": 400e3, "CD": 61e6}


def figures() -> Iterator[Figure]:
    time_s = np.arange(20_000) / 1e6
    sines = (2**0.5 * 1e-3 * np.sin(2 * np.pi * hz * time_s) for hz in np.linspace(300e3, 302.5e3, 11))
    errors = [emilab.scan(sine, 1e6, step_hz=2500).iloc[:, 1:].max() - 60 for sine in sines]
    yield Figure("A sine at and between steps, largest error", f"{np.abs(errors).max():.2f} dB")
    for band, (area_vs, reference_per_s, cells) in PULSE_TABLES.items():
        rate_hz = _RATES_HZ[band]
        read = {
            per_s: emilab.scan(pulse_train(area_vs, per_s, rate_hz, 2), rate_hz, band, 1e6).quasi_peak_dbuv[0]
            for per_s in (reference_per_s, *cells)
        }
        reference = read[reference_per_s]
        used = [abs(read[per_s] - reference - decibels) / limit for per_s, (decibels, limit) in cells.items()]
        worst = max(*used, abs(reference - 60) / 1.5)
        yield Figure(f"Band {BANDS[band].name} pulse table, worst cell", f"{worst:.0%} of its tolerance")
    if SHARED.is_dir():
        errors = np.hstack(
            [_errors(path) for path in sorted((SHARED / "data/antenna").glob("*/*.npy"))[4::9]]
        )
        for name, own in zip(("Peak", "Quasi-peak", "Average"), np.abs(errors), strict=True):
            yield Figure(
                f"{name} against the literal receiver",
                f"median {np.median(own):.2f} dB, largest {own.max():.2f} dB",
            )


def _errors(path) -> np.ndarray:
    volts = np.load(path).ravel() * 1e-3
    table = emilab.scan(volts, 40e6, step_hz=2500).sample(60, random_state=0)
    envelopes, interval_s = literal_envelopes(volts, 40e6, table.frequency_hz, BANDS["B"])
    return table.iloc[:, 1:].to_numpy().T - literal_readings(envelopes, interval_s, BANDS["B"], repeats=65)
