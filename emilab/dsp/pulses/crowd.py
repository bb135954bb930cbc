"""An envelope so full of pulses that it looks like noise, but for its pattern over the mains cycle.

Its noise is read at the quiet phases. Sparks from one gap also keep their distance, which noise never does.
"""

import math
from typing import NamedTuple

import numpy as np

from emilab.dsp.arrays import Flags, Singles, spread_sample
from emilab.dsp.mains import mains_from_envelope

_SECTORS = 36
_QUIET, _BUSY = 0.12, 0.35  # Of the way from the pattern's lowest level to its highest.
_FEWEST_BUSY = 0.25
_LONGEST_LAG_S = 0.7e-3
_SPACED, _CHANCE_SIGMAS = 0.08, 5.0  # Of correlation.
_ABOVE_HUM = 4.0  # Hum moves the level of noise, but adds little to the power of its fluctuation.
_NOISE_PER_FLOOR = 0.3


class Crowd(NamedTuple):
    baseline: float
    noise: float
    in_train: Flags
    """For each sample, whether it is at a phase that is full of sparks."""


def find_crowd(envelope: Singles, rate_hz: float, mains_hz: float | None) -> Crowd | None:
    """Return None unless the envelope, which rises from 0, swells with the mains for much of each cycle."""
    # Capped so, sparse pulses make no pattern.
    capped = np.minimum(envelope, np.float32(np.quantile(spread_sample(envelope), 0.85)))
    mains = mains_from_envelope(capped, rate_hz, mains_hz)
    period = round(rate_hz / mains.hz)
    if mains.source == "assumed" or period < 2 * _SECTORS:
        return None
    sector = (mains.turns_at(np.arange(len(envelope))) * _SECTORS).astype(np.intp) % _SECTORS
    pattern = np.bincount(sector, capped) / np.bincount(sector)
    rise = (pattern - pattern.min()) / np.ptp(pattern)
    quiet, busy = (rise <= _QUIET)[sector], (rise >= _BUSY)[sector]
    # The change from one cycle to the next is free of the pattern itself.
    change = envelope - np.roll(envelope, period)
    (quiet_power, quiet_spacing), (busy_power, busy_spacing) = (
        _fluctuation(change, at, rate_hz) for at in (quiet, busy)
    )
    floor, low, middle, high = np.quantile(envelope[quiet], [0.05, 0.16, 0.5, 0.84]).tolist()
    beyond_chance = max(_SPACED, _CHANCE_SIGMAS / math.sqrt(np.count_nonzero(quiet)))
    if min(quiet_spacing, busy_spacing) > beyond_chance and high - low > middle > envelope.mean() / 2:
        # Sparks on three phases leave no phase quiet, and only the valleys between them show the noise.
        return Crowd(floor, _NOISE_PER_FLOOR * floor, busy)
    # A receiver's filters correlate its noise too, but alike at all phases.
    is_train = busy_spacing - quiet_spacing > beyond_chance and busy.mean() > _FEWEST_BUSY
    if is_train or busy_power > _ABOVE_HUM * quiet_power:
        return Crowd(middle, 0.9 * (high - low) / 2, busy & is_train)
    return None


def _fluctuation(change: Singles, chosen: Flags, rate_hz: float) -> tuple[float, float]:
    """Return the power of the chosen samples, and their most negative correlation at a short lag."""
    change, count = change * chosen, np.count_nonzero(chosen)
    lags = np.unique(np.geomspace(1, max(_LONGEST_LAG_S * rate_hz, 4), 24).astype(np.intp))
    energy = float(change @ change) or math.inf
    return energy / count, -min(float(change[lag:] @ change[:-lag]) for lag in lags) / energy
