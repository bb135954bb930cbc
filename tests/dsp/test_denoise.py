from dataclasses import replace

import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st

from emilab.dsp import denoise
from emilab.dsp.mains import Mains
from emilab.dsp.pulses.settings import BY_ENERGY, PAPER, WAVELETS
from tests.dsp.pulses.signals import added, decaying, noise, sine


def literal_denoise(values, name):
    """Equation 5, with the transform written as convolutions."""
    wavelet = pywt.Wavelet(name)
    taps = wavelet.dec_len
    padded = np.pad(np.asarray(values, float), taps - 1, "symmetric")
    low, high = (np.convolve(padded, each, "valid")[1::2] for each in (wavelet.dec_lo, wavelet.dec_hi))
    threshold = np.median(np.abs(high)) / 0.6745 * np.sqrt(2 * np.log(len(high)))
    high = [value if abs(value) >= threshold else 0 for value in high]
    rebuilt = sum(
        np.convolve(np.kron(part, [1, 0]), each)
        for part, each in ((low, wavelet.rec_lo), (high, wavelet.rec_hi))
    )
    return rebuilt[taps - 2 : taps - 2 + len(values)]


@given(
    length=st.integers(40, 600),
    name=st.sampled_from(WAVELETS),
    kind=st.sampled_from([np.int8, np.int16, np.float32]),
    flat=st.integers(0, 300),
)
def test_wavelet_denoising_is_the_papers_equation(length, name, kind, flat):
    values = added(noise(length, length, 9), {length // 2: decaying(-300)})
    values[:flat] = 5
    values = values.clip(-128, 127).astype(kind)
    assert denoise.wavelet_denoise(values, name) == pytest.approx(literal_denoise(values, name), abs=1e-6)


@pytest.mark.parametrize("hz", [50, 5e3, 10e3, 20e3, 200e3])
def test_the_filter_has_butterworths_gain_once_each_way_and_no_delay(hz):
    tone = sine(50_000, 5e6, hz, 30)
    gain = 1 / np.sqrt(1 + (10e3 / hz) ** 8)
    assert denoise.high_pass(tone, 5e6)[5000:-5000] == pytest.approx(gain**2 * tone[5000:-5000], abs=1e-3)


def test_the_filter_does_not_ring_at_the_ends_of_a_sine():
    assert np.abs(denoise.high_pass(sine(100_000, 5e6, start_deg=50), 5e6)).max() < 1e-4


def test_the_wavelet_with_the_most_energy_in_its_approximation_is_chosen():
    assert denoise.wavelet_by_energy(np.repeat(noise(500), 2)) == "haar"
    assert denoise.wavelet_by_energy(sine(1000, 1000, 150)) in ("db8", "sym8", "coif3")
    stages = denoise.stages(np.repeat(noise(5000), 2), 20e6, replace(PAPER, wavelet=BY_ENERGY))
    assert stages.wavelet == "haar"
    assert stages.denoised == pytest.approx(stages.filtered, abs=0.05)


@given(start_deg=st.floats(0, 360), length=st.integers(300, 1500), low=st.integers(0, 359))
def test_area_spans_hold_exactly_the_samples_whose_phase_is_in_the_area(start_deg, length, low):
    mains = Mains.steady("sine", 50, 20_011, length, start_deg / 360 + 1e-5)
    areas = ((low, (low + 75) % 360), ((low + 180) % 360, (low + 255) % 360))
    area = denoise.area_of(mains.phase_deg(np.arange(length)), areas)
    for number, spans in enumerate(denoise.area_spans(mains, areas)):
        assert [sample for span in spans for sample in range(*span)] == np.flatnonzero(
            area == number
        ).tolist()


@pytest.mark.parametrize("start", [0, 30, 100, 200])
def test_areas_are_synchronised_whatever_the_starting_phase(start):
    degrees = np.roll(np.arange(360), -start)
    first, second = denoise.area_values(degrees, Mains.steady("sine", 50, 18_000, 360, start / 360))
    assert (first.tolist(), second.tolist()) == (list(range(75)), list(range(180, 255)))


def test_with_relative_phase_the_areas_are_the_half_cycles():
    assert denoise.area_spans(Mains.steady("assumed", 50, 20e6, 400_000)) == (
        [(0, 200_000)],
        [(200_000, 400_000)],
    )
