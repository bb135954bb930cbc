import numpy as np
import pytest

from emilab.core.recording import Recording, Signal
from emilab.dsp.pulses.detector import recording_pulses
from emilab.workflows.analysis.close_up import close_up
from tests.dsp.pulses.signals import added, decaying, noise, sine


@pytest.mark.parametrize("scale", [1.0, -0.25])
@pytest.mark.parametrize("shape", [decaying(20), decaying(-25, 8, 8)])
def test_the_curve_is_the_pulse_beneath_the_radio_and_touches_its_marks(shape, scale):
    radio = noise(100_000) + sum(30 * sine(100_000, 40e6, hz) for hz in (0.2e6, 0.9e6, 1.3e6))
    signal = Signal("", added(radio, {50_000: shape}), "mV", scale)
    recording = Recording((signal,), 40e6, "radio")
    shown = close_up(recording, 0, recording_pulses(recording)[0], 0)
    offsets, values = shown.offsets, shown.values
    assert np.interp(np.arange(20), offsets, values) / scale == pytest.approx(shape[:20], abs=4)
    assert [max(values.max(), 0), max(-values.min(), 0)] == pytest.approx(
        [shown.amp1, shown.amp2], rel=1e-3, abs=1e-4
    )
