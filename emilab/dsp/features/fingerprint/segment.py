"""A segment's fingerprint: its level, spectrum, pulses, rhythm and pattern over the mains cycle.

Most features are logarithms of amplitude ratios, so a step of 1 means about as much in each. Only the
level changes with gain.
"""

import math
from itertools import pairwise

import numpy as np

from emilab.core.recording import Floats, Span
from emilab.dsp.features.fingerprint import pulses, spectrum
from emilab.dsp.features.fingerprint.rhythm import rhythm
from emilab.dsp.features.fingerprint.tools import TINY, Singles, average, quantiles

SHORTEST_SEGMENT = 600
LEVEL_FEATURES = 3
"""The first features are the logarithms of the RMS, the steady floor and the range."""
RECORDER_FEATURES = LEVEL_FEATURES + 1
"""Those and the offset, which may say more about the recorder than about the source."""

_SEGMENT_LIMITS = (8192, 131_072)
_QUIET_BLOCK = 64


def segment_spans(values: Floats, rate_hz: float) -> list[Span]:
    """Segments of about a second that cover the signal, less its silences."""
    nominal = min(max(round(rate_hz), _SEGMENT_LIMITS[0]), _SEGMENT_LIMITS[1])
    spans = []
    for start, stop in _live_stretches(values, nominal // 4):
        count = max(round((stop - start) / nominal), 1)
        spans += [
            Span(*ends) for ends in pairwise(start + (stop - start) * i // count for i in range(count + 1))
        ]
    return spans


def fingerprint(segment: Floats, rate_hz: float) -> Singles:
    """Of `SHORTEST_SEGMENT` samples or more, which are not all equal."""
    return np.concatenate(list(fingerprint_parts(segment, rate_hz).values()), dtype=np.float32)


def fingerprint_parts(segment: Floats, rate_hz: float) -> dict[str, Singles]:
    samples, log_rms, offset = _standardised(segment)
    powers = spectrum.frame_powers(samples)
    mean_power = np.ones(len(powers), np.float32) @ powers / len(powers)
    white = spectrum.whitened(samples, mean_power)
    both = np.concatenate([samples[-len(white) :], white]).reshape(2, -1)
    amplitudes = quantiles(both, pulses.SHARES)
    _, lowest, _, low, lower, _, upper, _, _, highest, _ = amplitudes[0].tolist()
    envelopes = _envelopes(both, low)
    # Faster signals are pooled further, so that the slowest rhythms stay in view.
    halvings = 2 if rate_hz < 64e3 else 3 if rate_hz < 256e3 else 4
    smooth = pulses.halved(envelopes, np.add, halvings) / 2**halvings
    return {
        "level": np.asarray(np.log([1, upper - lower + 0.01, highest - lowest + 0.01]) + log_rms, np.float32),
        "offset": np.array([math.asinh(min(abs(offset), 10))], np.float32),
        "spectrum": spectrum.spectrum_shape(mean_power),
        "fine spectrum": spectrum.fine_spectrum(samples),
        "band dynamics": spectrum.band_dynamics(powers),
        "amplitudes": pulses.amplitude_spread(amplitudes),
        "heights": pulses.heights_by_scale(envelopes),
        "slopes": pulses.slopes_by_scale(smooth),
        "shape and spacing": pulses.pulse_shape_and_spacing(envelopes[0]),
        **rhythm(smooth, rate_hz / 2**halvings),
    }


def _standardised(segment: Floats) -> tuple[Singles, float, float]:
    """With mean 0 and RMS 1; the logarithm of the RMS that it had; and its mean against that RMS."""
    mean = float(segment.sum()) / len(segment)
    centred = segment - mean
    rms = math.sqrt(centred @ centred / len(segment)) or TINY
    centred *= 1 / rms
    return centred.astype(np.float32), math.log(rms), mean / rms


def _envelopes(both: Singles, floor: float) -> Singles:
    """In place, with a mean of 1: the height above the floor, and the size of the whitened signal.

    The first suits a receiver's output, which is an envelope already. The second suits a waveform.
    """
    both[0] -= floor
    np.abs(both, out=both)
    both *= 1 / (average(both)[:, None] + TINY)
    return both


def _live_stretches(values: Floats, shortest_silence: int) -> list[Span]:
    """Without silence at the ends, or long silences between: padding, muting and dropouts.

    A block is silent if it is constant, or 40 dB below what a fifth of all blocks reach.
    """
    if len(values) < SHORTEST_SEGMENT:
        return []
    steps = values[1:] - values[:-1]
    motion = np.add.reduceat(np.abs(steps, out=steps), np.arange(0, len(steps), _QUIET_BLOCK))
    (live,) = (motion > quantiles(motion, (0.8,))[0] / 100).nonzero()
    if not len(live):
        return []
    (breaks,) = ((live[1:] - live[:-1]) * _QUIET_BLOCK > shortest_silence).nonzero()
    firsts, lasts = [live[0], *live[breaks + 1]], [*live[breaks], live[-1]]
    stretches = []
    for first, last in zip(firsts, lasts, strict=True):
        start = min(int(first) * _QUIET_BLOCK, len(values) - SHORTEST_SEGMENT)
        stop = min((int(last) + 1) * _QUIET_BLOCK + 1, len(values))
        stretches.append(Span(start, max(stop, start + SHORTEST_SEGMENT)))
    return stretches
