"""Pulses of a demodulated envelope, measured from its baseline."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Signal
from emilab.dsp.mains import spread_sample
from emilab.dsp.pulse_clipping import Rails
from emilab.dsp.pulse_settings import FAST_RATE_HZ, PulseSettings
from emilab.dsp.pulse_table import Pulses


def is_envelope(signal: Signal, rate_hz: float) -> bool:
    values = spread_sample(signal.stored) * signal.scale + signal.offset
    return bool(rate_hz < FAST_RATE_HZ and 0 <= values.min() < values.max())


def envelope_pulses(stored: NDArray[Any], rate_hz: float, settings: PulseSettings, rails: Rails) -> Pulses:
    from scipy.signal import find_peaks

    low, middle = np.quantile(stored, [0.1, 0.4])
    noise = max((middle - low) * 1.5, 1e-9)
    peaks, found = find_peaks(
        stored - middle, settings.threshold * noise, prominence=3 * noise, width=0, wlen=201
    )
    height = found["peak_heights"]
    return Pulses.unjudged(peaks, height, np.zeros(len(peaks)), found["widths"] / rate_hz, height / noise)
