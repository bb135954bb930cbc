import numpy as np
import pytest

from emilab.core.recording import Signal, Span
from emilab.dsp.spectrogram import spectrogram


def test_a_tone_shows_at_its_time_frequency_and_level():
    counts = np.arange(48_000)
    values = 10 * np.sin(2 * np.pi * counts * np.where(counts < 24_000, 32, 96) / 256) + 500
    decibels = spectrogram(Signal("", values, scale=0.1), Span(0, 48_000), 100).decibels
    assert set(decibels[:, :49].argmax(axis=0)) == {32}
    assert set(decibels[:, 51:].argmax(axis=0)) == {96}
    assert decibels[32, 10] == pytest.approx(0, abs=0.05)


@pytest.mark.parametrize("sample", [3, 123_457, 999_990])
def test_no_spike_falls_between_the_columns_of_a_long_signal(sample):
    stored = np.zeros(1_000_000, np.int8)
    stored[sample] = 100
    assert spectrogram(Signal("", stored), Span(0, len(stored)), 50).decibels[60].argmax() == sample // 20_000


@pytest.mark.parametrize("length", [1, 2, 100])
def test_short_and_silent_signals_are_finite(length):
    assert np.isfinite(spectrogram(Signal("", np.zeros(length)), Span(0, length)).decibels).all()
