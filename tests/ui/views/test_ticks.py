import math

import pytest

from emilab.ui.plots.ticks import Axis


@pytest.mark.parametrize(
    ("unit", "scale", "low", "high", "texts"),
    [
        ("V", 1, -0.0011, 0.0022, ["−1 mV", "0", "1 mV", "2 mV"]),
        ("s", 1 / 24_000, 22_070, 22_081, ["919.6 ms", "919.7 ms", "919.8 ms", "919.9 ms", "920.0 ms"]),
        ("dBµV", 1, 18, 85, ["20 dBµV", "40 dBµV", "60 dBµV", "80 dBµV"]),
    ],
)
def test_ticks_are_round_and_carry_their_unit(qapp, unit, scale, low, high, texts):
    axis = Axis("bottom")
    axis.set_unit(unit, scale=scale)
    assert [text for _, text in axis.ticks(low, high, 500)] == texts


def test_a_logarithmic_axis_has_ticks_at_every_zoom(qapp):
    axis = Axis("bottom")
    axis.set_unit("Hz", log=True)
    assert axis.ticks(math.log10(150e3), math.log10(30e6), 300) == [(6, "1 MHz"), (7, "10 MHz")]
    position, text = axis.ticks(math.log10(8.005e6), math.log10(8.045e6), 500)[0]
    assert (10**position, text) == (pytest.approx(8.01e6), "8.01 MHz")
