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
from emilab.dsp.features.fingerprint.tools import TINY, average, joined, quantiles
from emilab.dsp.mains import NOMINAL_HZ, mains_from_envelope

Parts = dict[str, NDArray[Any]]

SHORTEST_SEGMENT = 600
LEVEL_FEATURES = 3
"""The first features are the logarithms of the RMS and of two more levels."""

_FEWEST_CYCLES, _FEWEST_POINTS_A_CYCLE = 2, 4


def continuous_parts(segments: Floats, rate_hz: float, mains_hz: float | None = None) -> Parts:
    """Return the named features of segments of a waveform or an envelope. Each part has a row for each segment.

    `segments` has the shape (segments, `SHORTEST_SEGMENT` or more). Several at once take less time each.
    """
    samples, log_rms, offset = _standardised(segments)
    powers = spectrum.frame_powers(samples)
    mean_power = np.ones(powers.shape[1], np.float32) @ powers / powers.shape[1]
    whites = map(spectrum.residual, samples, mean_power, strict=True)
    both = np.array([(own[-len(white) :], white) for own, white in zip(samples, whites, strict=True)])
    amplitudes = quantiles(both, pulses.SHARES)
    _, lowest, _, low, lower, _, upper, _, _, highest, _ = amplitudes[:, 0].T
    envelopes = _envelopes(both, low)
    # Faster signals are pooled further, so that the slowest rhythms stay in view.
    halvings = 2 if rate_hz < 64e3 else 3 if rate_hz < 256e3 else 4
    smooth = pulses.halved(envelopes, np.add, halvings) / 2**halvings
    patterns = [_relative_pattern(one + other, rate_hz / 2**halvings, mains_hz) for one, other in smooth]
    widths = np.log(joined(upper - lower, highest - lowest) + 0.01)
    return {
        "level": joined(log_rms, widths + log_rms),
        "offset": np.arcsinh(np.abs(offset).clip(max=10)),
        "spectrum": spectrum.spectrum_shape(mean_power),
        "fine spectrum": spectrum.fine_spectrum(samples),
        "band dynamics": spectrum.band_dynamics(powers),
        "amplitudes": pulses.amplitude_spread(amplitudes),
        "heights": pulses.heights_by_scale(envelopes),
        "slopes": pulses.slopes_by_scale(smooth),
        "shape and spacing": pulses.pulse_shape_and_spacing(envelopes[:, 0]),
        **rhythm(smooth),
        **stacked(patterns),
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


def stacked(segments: list[Parts]) -> Parts:
    """Return the parts of several segments as one, with a row for each."""
    return {name: np.array([parts[name] for parts in segments]) for name in segments[0]}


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


def _standardised(segments: Floats) -> tuple[Singles, Floats, Floats]:
    """Return the samples at mean 0 and RMS 1, the logarithm of their RMS, and their mean against that."""
    mean = segments.mean(axis=1, keepdims=True)
    centred = segments - mean
    rms = np.sqrt(np.vecdot(centred, centred) / segments.shape[1])[:, None]
    rms[rms == 0] = TINY
    centred *= 1 / rms
    return centred.astype(np.float32), np.log(rms), mean / rms


def _envelopes(both: Singles, floor: Singles) -> Singles:
    """Return the height above the floor and the size of the AR residual, in place and at a mean of 1.

    The first suits a receiver's output, which is an envelope already. The second suits a waveform.
    """
    both[:, 0] -= floor[:, None]
    np.abs(both, out=both)
    both *= 1 / (average(both)[..., None] + TINY)
    return both
