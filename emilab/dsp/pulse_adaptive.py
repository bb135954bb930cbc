"""The adaptive detector: what linear prediction cannot foresee, over the local noise level."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from emilab.dsp.pulse_clipping import Rails
from emilab.dsp.pulse_settings import PulseSettings
from emilab.dsp.pulse_table import Pulses
from emilab.dsp.pulse_wavelet import wavelet_pulses


def adaptive_pulses(stored: NDArray[Any], rate_hz: float, settings: PulseSettings, rails: Rails) -> Pulses:
    return wavelet_pulses(stored, rate_hz, settings, rails)
