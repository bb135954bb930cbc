import numpy as np
import pytest

from emilab.dsp.pulses.clipping import Rails, find_rails
from tests.dsp.pulses.signals import added, noise, sine


@pytest.mark.parametrize("kind", [np.int8, np.int16, np.float32])
def test_rails_are_found_whatever_the_converters_range(kind):
    stored = np.rint(noise(100_000, level=30)).clip(-128, 70).astype(kind)
    count = np.count_nonzero(stored == 70)
    assert find_rails(stored) == Rails(None, 70, count)
    assert find_rails(stored, inverted=True) == Rails(-70, None, count)
    assert find_rails(stored).touched(stored).tolist() == np.flatnonzero(stored == 70).tolist()


def test_light_clipping_is_found_too():
    assert find_rails(np.rint(noise(400_000, level=8)).clip(None, 28)).high == 28


def test_a_few_samples_beyond_the_rail_do_not_hide_it():
    assert find_rails(added(noise(100_000).clip(None, 2.5), {500: np.array([9, 8.0])})).high == 2.5


@pytest.mark.parametrize(
    "values",
    [
        noise(100_000),
        np.rint(noise(100_000, level=3)),
        np.rint(100 * sine(100_000, 5e6)),
        np.rint(20 * sine(100_000, 5e6)),
        np.sign(sine(100_000, 1e5, start_deg=1)),
        np.arange(100_000) % 500 == 0,
        np.zeros(100),
    ],
    ids=["noise", "coarse noise", "sine", "coarse sine", "square wave", "like pulses", "constant"],
)
def test_free_signals_have_no_rails(values):
    assert find_rails(values.astype(float)) == Rails()
