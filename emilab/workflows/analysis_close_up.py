"""The samples around one pulse, set against the baseline that its AMP1 and AMP2 count from."""

from typing import NamedTuple

import numpy as np

from emilab.core.recording import Floats, Signal
from emilab.dsp.pulse_settings import FAST_RATE_HZ, PulseSettings
from emilab.dsp.pulse_table import SignalPulses
from emilab.dsp.pulse_whitening import centred, continued, history_rows, whitening_filter

_FEWEST_SAMPLES, _MOST_SAMPLES = 12, 400
_LEARNED_SAMPLES, _FEWEST_LEARNED = 3000, 500
_LONGEST_RISE = 6
_NOTABLE_SHARE = 0.15


class CloseUp(NamedTuple):
    """`offsets` are samples from the peak. AMP1 and AMP2 are read within `reach` of it, unless that is 0.

    Where the pulse lies on interference, `cleared` is a stretch of offsets and values without that.
    """

    offsets: Floats
    values: Floats
    cleared: tuple[Floats, Floats] | None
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
    cleared = None
    if is_adaptive and is_fast and not pulses.by_clipping[pulse]:
        cleared = _without_interference(signal, peak, min(peak + reach + 1, stop), max(amp1, amp2))
    offsets = np.arange(start - peak, stop - peak, dtype=np.float64)
    return CloseUp(offsets, values - baseline, cleared, amp1, amp2, reach, rate_hz, signal.unit)


def _without_interference(
    signal: Signal, peak: int, stop: int, height: float
) -> tuple[Floats, Floats] | None:
    """Less what the samples before the pulse predict. None if that is too little to matter, or unknown."""
    onset = peak - _LONGEST_RISE
    stored = np.asarray(signal.stored[max(onset - _LEARNED_SAMPLES, 0) : stop])
    count = stop - onset
    if onset < _FEWEST_LEARNED or stored.min() == stored.max():
        return None
    values, step = centred(stored)
    past = values[:-count]
    predicted = continued(past, whitening_filter(history_rows(past, np.zeros(0, np.intp))), count)[-count:]
    scale = step * signal.scale
    if np.ptp(predicted) * abs(scale) < _NOTABLE_SHARE * height:
        return None
    offsets = np.arange(onset - peak, stop - peak, dtype=np.float64)
    return offsets, (values[-count:] - predicted).astype(np.float64) * scale
