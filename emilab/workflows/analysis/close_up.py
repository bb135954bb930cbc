"""The samples around one pulse, set against the baseline that its AMP1 and AMP2 count from."""

from typing import NamedTuple

import numpy as np

from emilab.core.recording import Floats, Signal
from emilab.dsp.pulses.settings import FAST_RATE_HZ, PulseSettings
from emilab.dsp.pulses.table import SignalPulses

_FEWEST_SAMPLES, _MOST_SAMPLES = 12, 400


class CloseUp(NamedTuple):
    """`offsets` are samples from the peak. AMP1 and AMP2 are read within `reach` of it, unless that is 0.

    Where the pulse lies on interference, they are read from the `fitted` offsets and values.
    """

    offsets: Floats
    values: Floats
    fitted: tuple[Floats, Floats] | None
    amp1: float
    amp2: float
    reach: int
    rate_hz: float
    unit: str | None


def close_up(signal: Signal, found: SignalPulses, pulse: int, settings: PulseSettings) -> CloseUp:
    pulses, rate_hz = found.pulses, found.rate_hz
    peak, amp1, amp2 = int(pulses.sample[pulse]), float(pulses.amp1[pulse]), float(pulses.amp2[pulse])
    is_adaptive, is_fast = settings.detector == "adaptive", rate_hz >= FAST_RATE_HZ
    reach = settings.reach(rate_hz) if is_fast or not is_adaptive else 0
    before = int(np.clip(1.5 * max(reach, pulses.width_s[pulse] * rate_hz), _FEWEST_SAMPLES, _MOST_SAMPLES))
    start, stop = max(peak - before, 0), min(peak + 2 * before + 1, len(signal))
    values = signal.between(start, stop)
    baseline = values[peak - start] - amp1 if found.is_envelope and is_adaptive else np.median(values)
    fitted = None
    if shape := pulses.fitted[pulse]:
        steps = np.arange(len(shape.shares)) - np.abs(shape.shares).argmax()
        fitted = steps * shape.step_s * rate_hz, shape.shares * max(amp1, amp2)
    offsets = np.arange(start - peak, stop - peak, dtype=np.float64)
    return CloseUp(offsets, values - baseline, fitted, amp1, amp2, reach, rate_hz, signal.unit)
