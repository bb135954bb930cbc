"""The adaptive detector for a demodulated envelope: one pulse for each impulse or burst above the baseline."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Signal
from emilab.dsp.arrays import Singles, spread_sample, steady_level
from emilab.dsp.mains import NOMINAL_HZ, find_sine
from emilab.dsp.pulses.crowd import find_crowd
from emilab.dsp.pulses.peaks import find_humps
from emilab.dsp.pulses.settings import FAST_RATE_HZ, PulseSettings
from emilab.dsp.pulses.table import Pulses
from emilab.dsp.whitening import ROUNDING_NOISE, converter_step

_AUDIO_RATE_HZ = 200e3
_LEAN, _ONE_SIDED = 1.2, 2.0
_PHASE_BINS, _EMPTY_SHARE = (64, 128, 256), 0.1
_STRETCH, _STRETCHES = 4096, 5
# Noise levels per step from the 5% to the 25% point. Noise of 9 kHz passes eight of them about once a minute.
_NOISE_PER_SPREAD, _RECTIFIED_PER_SPREAD = 1.22, 2.3
_RECTIFIED_SHARE = 0.28
_REST, _BURST_S = 1.2, 1.5e-3


def is_envelope(signal: Signal, rate_hz: float) -> bool:
    """A slow signal that leans upward from a floor: at zero, or anywhere if a sound card took the mean away."""
    if rate_hz >= FAST_RATE_HZ:
        return False
    values = spread_sample(signal.stored, 1 << 15) * signal.scale + signal.offset
    lowest, highest = sorted(
        float(end) * signal.scale + signal.offset for end in (signal.stored.min(), signal.stored.max())
    )
    low, middle, high = np.quantile(values, [0.1, 0.5, 0.9])
    is_one_sided = highest - middle > _ONE_SIDED * (middle - lowest)
    if lowest < 0:  # An audio filter, too, takes an envelope below zero, but seldom.
        leans = high - middle > _LEAN * (middle - low)
        return bool((is_one_sided or low > 0) and leans and rate_hz <= _AUDIO_RATE_HZ)
    # Unsigned counts of a signal that swings both ways lie around the middle of their range, not at its floor.
    return bool(is_one_sided or (lowest < middle / 4 and find_sine(signal, rate_hz) is None))


def peak_held_hz(signal: Signal, rate_hz: float) -> float | None:
    """Return the mains frequency if this is a monitor's matrix laid end to end, and otherwise None.

    Such a signal has a usual number of bins in each cycle, and holds 0 in those without a pulse.
    """
    hz = next((hz for hz in NOMINAL_HZ if rate_hz / hz in _PHASE_BINS), None)
    values = spread_sample(signal.stored) * signal.scale + signal.offset
    return hz if values.min() == 0 and np.mean(values == 0) > _EMPTY_SHARE else None


def envelope_pulses(
    stored: NDArray[Any], rate_hz: float, settings: PulseSettings, mains_hz: float | None
) -> Pulses:
    """Return the peaks above the baseline. `stored` rises with the envelope."""
    step = converter_step(stored)
    envelope = (np.subtract(stored, stored.min(), dtype=np.float64) / step).astype(np.float32)
    baseline, noise = _baseline_and_noise(envelope)
    least = settings.threshold * noise
    if crowd := find_crowd(envelope, rate_hz, mains_hz):
        is_lower = crowd.baseline + settings.threshold * crowd.noise < baseline + least
        baseline = np.where(is_lower, np.float32(crowd.baseline), baseline)
        noise = np.where(is_lower, np.float32(max(crowd.noise, ROUNDING_NOISE)), noise)
        # Within a train of sparks, a peak is far likelier to be one of them.
        least = settings.threshold * noise * np.where(crowd.in_train, np.float32(0.5), np.float32(1))
    excess, burst = envelope - baseline, int(np.clip(_BURST_S * rate_hz, 8, 256))
    rest = np.inf if crowd and crowd.in_train.any() else _REST * noise
    peak, first, last = find_humps(excess, least, rest, burst)
    height = excess[peak]
    return Pulses.unjudged(
        peak, height * step, np.zeros(len(peak)), (last - first + 1) / rate_hz, height / noise[peak]
    )


def _baseline_and_noise(envelope: Singles) -> tuple[Singles, Singles]:
    """Return both at each sample, from the lowest values around it, which pulses leave alone."""
    count = max(len(envelope) // _STRETCH, 1)
    size = len(envelope) // count
    ranked = np.sort(envelope[: count * size].reshape(count, size), axis=1)
    low, quarter, median = (
        steady_level(ranked[:, int(share * size)], _STRETCHES) for share in (0.05, 0.25, 0.5)
    )
    # Rectified noise crowds nearer to zero than a Rayleigh envelope does, and reaches further.
    noise = (quarter - low) * np.where(
        low < _RECTIFIED_SHARE * quarter, _RECTIFIED_PER_SPREAD, _NOISE_PER_SPREAD
    )
    levels = np.array([np.minimum(quarter + noise, median), np.maximum(noise, ROUNDING_NOISE)], np.float32)
    baseline, noise = np.repeat(levels, np.diff(np.arange(count) * size, append=len(envelope)), axis=1)
    return baseline, noise
