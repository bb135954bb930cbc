import math

import numpy as np
import pytest

from emilab.core.errors import EmilabError
from emilab.core.recording import Signal, Span
from emilab.dsp import audible as module
from emilab.dsp.audible import audible


def sound_of(values, rate_hz, **options):
    return audible(Signal("", values), rate_hz, Span(0, len(values)), **options)


def sine(hz, rate_hz, seconds):
    return np.sin(2 * np.pi * hz * np.arange(round(seconds * rate_hz)) / rate_hz)


def pitch_hz(sound):
    return np.abs(np.fft.rfft(sound.samples)).argmax() * sound.rate_hz / len(sound.samples)


@pytest.mark.parametrize("rate_hz", [2000, 12_000, 24_000, 25_123.4, 44_100, 48_000, 96_000])
@pytest.mark.parametrize("gain", [1e-6, 1e6])
def test_pitch_length_and_loudness_do_not_depend_on_rate_or_level(rate_hz, gain):
    sound = sound_of(gain * (sine(440, rate_hz, 0.5) - 5), rate_hz)
    assert not sound.is_envelope
    assert pitch_hz(sound) == pytest.approx(440, abs=1)
    assert len(sound) == pytest.approx(24_000, rel=1e-3)
    assert np.sqrt(np.mean(sound.samples**2)) == pytest.approx(0.1, rel=0.05)


@pytest.mark.parametrize("rate_hz", [24_000, 44_100])
def test_the_joints_between_pieces_are_silent(rate_hz, monkeypatch):
    monkeypatch.setattr(module, "_PIECE", 3000)
    samples = sound_of(sine(440, rate_hz, 0.5), rate_hz).samples
    expected = 0.7 * np.tanh(sine(440, 48_000, 0.5) * 0.1 * math.sqrt(2) / 0.7)
    assert np.abs(samples - expected)[200:-200].max() < 1e-3


def test_ultrasound_plays_as_its_envelope():
    sound = sound_of(
        sine(35_000, 96_000, 0.5) * (1 + sine(120, 96_000, 0.5)) + 9 * sine(60, 96_000, 0.5), 96_000
    )
    assert sound.is_envelope
    assert pitch_hz(sound) == 120


def test_a_line_capture_repeats_its_pulses_without_the_sine():
    values = 100 * sine(50, 20e6, 0.02)
    values[[100_000, 300_000]] += 20
    sound = sound_of(values, 20e6, is_line=True)
    assert sound.is_envelope
    assert len(sound) == 72_000
    loud = np.flatnonzero(np.abs(sound.samples) > 0.3 * sound.samples.max())
    assert {round(sound.sample_at(frame + 960), -4) for frame in loud} == {100_000, 300_000}


def test_the_start_is_soft_once_and_a_spike_neither_deafens_nor_mutes():
    values = np.random.default_rng(0).normal(size=24_000)
    values[12_000] = 1e4
    sound = sound_of(values, 24_000)
    played = sound.frames(0, 96_000, 96_000)
    assert np.abs(played[:480]).max() < 0.01 < np.abs(played[48_000:48_480]).max()
    assert np.abs(played[-20:]).max() < 0.01
    assert np.abs(played).max() <= 0.7
    assert played[5000:20_000].std() > 0.01


@pytest.mark.parametrize("length", [1, 5000])
@pytest.mark.parametrize("rate_hz", [24_000, 1e6])
def test_a_constant_is_silence(length, rate_hz):
    assert not sound_of(np.full(length, 7.0), rate_hz).samples.any()


def test_limits(monkeypatch):
    monkeypatch.setattr(module, "LONGEST_S", 1)
    assert sound_of(sine(440, 8000, 3), 8000).span == (0, 8000)
    with pytest.raises(EmilabError, match="nothing to hear"):
        sound_of(np.arange(50.0), 10)
