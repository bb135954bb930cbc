"""The samples around one pulse, set against the baseline that its AMP1 and AMP2 count from."""

from typing import NamedTuple

import numpy as np

from emilab.core.recording import Floats, Recording
from emilab.dsp.pulses.table import SignalPulses
from emilab.dsp.pulses.waveforms import pulse_waveforms

_FEWEST_SAMPLES = 12


class CloseUp(NamedTuple):
    """`offsets` are samples from the peak. Where interference was removed, `recorded` is the signal with it."""

    offsets: Floats
    values: Floats
    recorded: Floats | None
    amp1: float
    amp2: float | None
    """None on an envelope."""
    rate_hz: float
    unit: str | None


def close_up(recording: Recording, channel: int, found: SignalPulses, pulse: int) -> CloseUp:
    pulses, signal = found.pulses, recording.signals[channel]
    (values,), peak = pulse_waveforms(recording, channel, found, np.array([pulse]))
    sample, offsets, recorded = int(pulses.sample[pulse]), np.arange(len(values)) - peak, None
    if found.frames:
        offsets = np.arange(len(values)) - sample % len(values)
    elif found.is_envelope:
        before = max(1.5 * pulses.width_s[pulse] * found.rate_hz, _FEWEST_SAMPLES)
        near = (-before <= offsets) & (offsets <= 2 * before)
        offsets, values = offsets[near], values[near]
    else:
        raw = signal.stored.take(sample + offsets, mode="clip") * np.float64(signal.scale)
        raw -= np.median(raw)
        recorded = raw if np.ptp(raw - values) > 0.01 * np.ptp(values) else None
    amp2 = None if found.is_envelope else float(pulses.amp2[pulse])
    return CloseUp(
        offsets.astype(float), values, recorded, float(pulses.amp1[pulse]), amp2, found.rate_hz, signal.unit
    )
