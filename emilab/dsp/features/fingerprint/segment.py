"""A segment's fingerprint: its level, spectrum, pulses, rhythm and pattern over the mains cycle.

Most features are logarithms of amplitude ratios, so a step of 1 means about as much in each. Only the
level changes with gain.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Floats
from emilab.dsp.arrays import Singles
from emilab.dsp.features.fingerprint import pattern, pulses, spectrum
from emilab.dsp.features.fingerprint.rhythm import rhythm
from emilab.dsp.features.fingerprint.tools import TINY, average, quantiles
from emilab.dsp.mains import NOMINAL_HZ, mains_from_envelope

Parts = dict[str, NDArray[Any]]

SHORTEST_SEGMENT = 600
LEVEL_FEATURES = 3
"""The first features are the logarithms of the RMS and of two more levels."""

_FEWEST_CYCLES, _FEWEST_POINTS_A_CYCLE = 2, 4


def continuous_parts(segment: Floats, rate_hz: float, mains_hz: float | None = None) -> Parts:
    """Return the named features of `SHORTEST_SEGMENT` or more samples of a waveform or an envelope."""
    samples, log_rms, offset = _standardised(segment)
    powers = spectrum.frame_powers(samples)
    mean_power = np.ones(len(powers), np.float32) @ powers / len(powers)
    white = spectrum.residual(samples, mean_power)
    both = np.concatenate([samples[-len(white) :], white]).reshape(2, -1)
    amplitudes = quantiles(both, pulses.SHARES)
    _, lowest, _, low, lower, _, upper, _, _, highest, _ = amplitudes[0].tolist()
    envelopes = _envelopes(both, low)
    # Faster signals are pooled further, so that the slowest rhythms stay in view.
    halvings = 2 if rate_hz < 64e3 else 3 if rate_hz < 256e3 else 4
    smooth = pulses.halved(envelopes, np.add, halvings) / 2**halvings
    return {
        "level": np.log([1, upper - lower + 0.01, highest - lowest + 0.01]) + log_rms,
        "offset": np.array([math.asinh(min(abs(offset), 10))]),
        "spectrum": spectrum.spectrum_shape(mean_power),
        "fine spectrum": spectrum.fine_spectrum(samples),
        "band dynamics": spectrum.band_dynamics(powers),
        "amplitudes": pulses.amplitude_spread(amplitudes),
        "heights": pulses.heights_by_scale(envelopes),
        "slopes": pulses.slopes_by_scale(smooth),
        "shape and spacing": pulses.pulse_shape_and_spacing(envelopes[0]),
        **rhythm(smooth),
        **_relative_pattern(smooth[0] + smooth[1], rate_hz / 2**halvings, mains_hz),
    }


def prps_parts(segment: Floats, turns: Floats) -> Parts:
    """Return the named features of phase-resolved samples, each the highest pulse at `turns` of the mains."""
    sizes = np.abs(segment, dtype=np.float32)
    sizes -= sizes.min()
    heights, turns = sizes[sizes > 0], turns[sizes > 0]
    tied = pattern.tied_to_mains(heights, turns)
    levels = np.full(LEVEL_FEATURES, TINY)
    if len(heights):
        usual, top = quantiles(heights[tied] if tied.any() else heights, (0.5, 0.99))
        levels[:] = np.linalg.norm(heights.astype(np.float64)) / math.sqrt(len(sizes)), usual, top
    return {
        "level": np.log(levels),
        "share tied": np.log([(np.count_nonzero(tied) + 1) / (len(heights) + 1), levels[1] / levels[2]]) / 2,
        "all gaps": pattern.pulse_gaps(heights / heights.max(initial=0), turns),
        **pattern.phase_pattern(heights[tied], turns[tied], len(sizes), absolute=True),
    }


def _relative_pattern(envelope: Singles, rate_hz: float, mains_hz: float | None) -> Parts:
    """Return the pattern of the envelope's upper half, or that of no pulses where no mains cycle can show."""
    cycle = rate_hz / (mains_hz or NOMINAL_HZ[0])
    heights, turns = np.zeros(0, np.float32), np.zeros(0)
    if _FEWEST_POINTS_A_CYCLE <= cycle <= len(envelope) / _FEWEST_CYCLES:
        (floor,) = quantiles(envelope, (0.5,))
        (above,) = (envelope > floor).nonzero()
        heights = envelope[above] - floor
        turns = mains_from_envelope(np.sqrt(envelope), rate_hz, mains_hz).turns_at(above)
    tied = pattern.tied_to_mains(heights, turns)
    return pattern.phase_pattern(heights[tied], turns[tied], len(envelope), absolute=False)


def _standardised(segment: Floats) -> tuple[Singles, float, float]:
    """Return the samples at mean 0 and RMS 1, the logarithm of their RMS, and their mean against that."""
    mean = float(segment.sum()) / len(segment)
    centred = segment - mean
    rms = math.sqrt(centred @ centred / len(segment)) or TINY
    centred *= 1 / rms
    return centred.astype(np.float32), math.log(rms), mean / rms


def _envelopes(both: Singles, floor: float) -> Singles:
    """Return the height above the floor and the size of the AR residual, in place and at a mean of 1.

    The first suits a receiver's output, which is an envelope already. The second suits a waveform.
    """
    both[0] -= floor
    np.abs(both, out=both)
    both *= 1 / (average(both)[:, None] + TINY)
    return both
