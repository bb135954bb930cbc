from dataclasses import replace

import numpy as np
import pytest

from emilab.core.progress import Progress
from emilab.core.recording import Recording, Signal
from emilab.dsp import denoise
from emilab.learn.catalog import create_method
from emilab.learn.methods.base import Options
from emilab.simulate.line import simulate_line
from tests.learn.methods.plugging import answers, bags_of, dataset, examples_of

METHOD = create_method("pulse-forest", Options())
HEIGHTS = {10: 20, 31: 40, 64: 30, 120: 50, 200: -25}


def capture(rate_hz=10e6, start_deg=0.0, cycles=1):
    """Bells 0.47 µs wide at half height, at the phases of `HEIGHTS`, on a sine of 100."""
    phase = (np.arange(round(cycles * rate_hz / 50)) * (360 * 50 / rate_hz) + start_deg) % 360
    values = 100 * np.sin(np.radians(phase)) + np.random.default_rng(0).uniform(-0.8, 0.8, len(phase))
    for degrees, height in HEIGHTS.items():
        values += height * np.exp(-(((phase - degrees) / 360 / 50 / 0.2e-6) ** 2) / 2)
    return Recording((Signal("", values),), rate_hz)


@pytest.mark.parametrize("settings", [{}, {"rate_hz": 20e6}, {"start_deg": 50}, {"cycles": 2}])
def test_the_statistics_are_those_of_the_pulses_in_each_area(settings):
    (rows,) = bags_of(METHOD, capture(**settings))
    areas = rows.rows.reshape(2, 7)
    np.testing.assert_allclose(areas[:, 0], [3, 1], rtol=1e-3)
    np.testing.assert_allclose(areas[:, 1:4], 0.47, atol=0.1)
    np.testing.assert_allclose(areas[:, 4:], [[30, 40, 20], [25, 25, 25]], rtol=0.06)


def test_only_the_level_columns_change_with_gain():
    recording = capture()
    louder = replace(recording, signals=(replace(recording.signals[0], scale=8.0),))
    ratio = bags_of(METHOD, louder)[0].rows[0] / bags_of(METHOD, recording)[0].rows[0]
    assert tuple(np.flatnonzero(~np.isclose(ratio, 1))) == METHOD.level_columns


def test_the_wavelet_is_chosen_by_energy_on_request(monkeypatch):
    used, original = [], denoise.wavelet_denoise
    monkeypatch.setattr(denoise, "wavelet_by_energy", lambda values: "sym8")
    monkeypatch.setattr(
        denoise, "wavelet_denoise", lambda values, name: used.append(name) or original(values, name)
    )
    for by_energy in (False, True):
        bags_of(create_method("pulse-forest", Options(wavelet_by_energy=by_energy)), capture())
    assert used == ["db4", "sym8"]


@pytest.mark.parametrize("name", ["pulse-forest", "lz-knn"])
def test_half_a_cycle_is_refused_and_a_dead_signal_is_not(name):
    method = create_method(name, Options())
    assert "10 ms" in bags_of(method, capture(cycles=0.5))[0].reason
    (dead,) = bags_of(method, Recording((Signal("", np.zeros(100_000, np.int8)),), 5e6))
    assert dead.rows[0, 0] == 0
    assert np.isfinite(dead.rows).all()


def test_it_finds_the_faulted_phases_of_new_simulated_captures():
    def block(seeds):
        captures = [simulate_line("an5", seed, asset="mast", radio=0.2) for seed in seeds]
        return dataset(
            [
                item
                for each in captures
                for item in examples_of(METHOD, each.recording, [int(name != "an0") for name in each.classes])
            ]
        )

    unseen = block([8, 9])
    assert answers(METHOD.fit(block(range(4)), Progress()), unseen).tolist() == unseen.classes.tolist()
