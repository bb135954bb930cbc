"""The samples around one pulse, set against the baseline that its AMP1 and AMP2 count from."""

from typing import NamedTuple

import numpy as np

from emilab.core.recording import Floats, Signal
from emilab.dsp.pulse_settings import PulseSettings
from emilab.dsp.pulse_table import SignalPulses

_FEWEST_SAMPLES, _MOST_SAMPLES = 12, 400


class CloseUp(NamedTuple):
    """`offsets` are samples from the peak. AMP1 and AMP2 are read within `reach` of it, unless that is 0."""

    offsets: Floats
    values: Floats
    amp1: float
    amp2: float
    reach: int
    rate_hz: float
    unit: str | None


def close_up(signal: Signal, found: SignalPulses, pulse: int, settings: PulseSettings) -> CloseUp:
    pulses, rate_hz = found.pulses, found.rate_hz
    peak, amp1, amp2 = int(pulses.sample[pulse]), float(pulses.amp1[pulse]), float(pulses.amp2[pulse])
    from_floor = found.is_envelope and settings.detector == "adaptive"
    reach = 0 if from_floor else settings.reach(rate_hz)
    before = int(
        np.clip(max(1.5 * reach, 1.5 * pulses.width_s[pulse] * rate_hz), _FEWEST_SAMPLES, _MOST_SAMPLES)
    )
    start, stop = max(peak - before, 0), min(peak + 2 * before + 1, len(signal))
    values = signal.between(start, stop)
    baseline = values[peak - start] - amp1 if from_floor else np.median(values)
    return CloseUp(
        np.arange(start - peak, stop - peak, dtype=np.float64),
        values - baseline,
        amp1,
        amp2,
        reach,
        rate_hz,
        signal.unit,
    )
