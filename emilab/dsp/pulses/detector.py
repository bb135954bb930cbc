"""The pulses of a signal or a recording, in three steps: `detect`, `synchronise` and `judge`."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from emilab.core.errors import EmilabError
from emilab.core.profile import Profile
from emilab.core.progress import Progress
from emilab.core.recording import Recording, Signal
from emilab.dsp.arrays import MEDIAN_PER_SIGMA, spread_sample
from emilab.dsp.mains import Mains, find_mains, mains_from_envelope
from emilab.dsp.pulses.adaptive import adaptive_pulses
from emilab.dsp.pulses.clipping import find_rails
from emilab.dsp.pulses.envelope import envelope_pulses, is_envelope, peak_held_hz
from emilab.dsp.pulses.measures import excursions
from emilab.dsp.pulses.rules import judge
from emilab.dsp.pulses.settings import DEFAULT, FAST_RATE_HZ, Detector, PulseSettings
from emilab.dsp.pulses.sources import with_sources
from emilab.dsp.pulses.table import VERDICTS, Pulses, SignalPulses
from emilab.dsp.pulses.waveforms import frame_rows
from emilab.dsp.pulses.wavelet import wavelet_pulses
from emilab.dsp.whitening import whitened

if TYPE_CHECKING:
    import pandas as pd

__all__ = [
    "VERDICTS",
    "Detected",
    "Pulses",
    "SignalPulses",
    "detect",
    "find_pulses",
    "judge",
    "recording_pulses",
    "signal_pulses",
    "synchronise",
]

_PIECE = 1 << 20
_OVERLAP = 1 << 14
_SHORTEST = 16


class Detected(NamedTuple):
    """A signal's pulses before they have a phase or a verdict."""

    pulses: Pulses
    is_envelope: bool
    clipped_samples: int


def find_pulses(values: ArrayLike, rate_hz: float, detector: Detector = "adaptive") -> "pd.DataFrame":
    """One row for each pulse of a signal, false hits included.

    The columns are `sample`, `phase_deg`, `amp1`, `amp2`, `ratio` (AMP1/AMP2, infinite where AMP2 is 0),
    `rejected_by` (a rule's name or None), `height` and `width_s`.
    """
    import pandas as pd

    columns = signal_pulses(values, rate_hz, PulseSettings.of_detector(detector)).pulses.columns()
    return pd.DataFrame(columns | {"rejected_by": pd.Series(columns["rejected_by"], dtype=object)})


def signal_pulses(values: ArrayLike, rate_hz: float, settings: PulseSettings = DEFAULT) -> SignalPulses:
    """For samples that come from no file."""
    stored = np.asarray(values)
    if not stored.size:
        raise EmilabError("The signal is empty. Give at least one sample.")
    if stored.ndim != 1 or stored.dtype.kind not in "iuf":
        raise EmilabError("Pulses are found in one signal at a time: give one row of real numbers.")
    if stored.dtype.kind == "f" and not np.isfinite(stored).all():
        raise EmilabError("The signal holds NaN or infinite values. Cut them out or fill them in first.")
    if not 0 < rate_hz < math.inf:
        raise EmilabError("The sample rate must be a number of hertz above 0.")
    return recording_pulses(Recording((Signal("", stored),), rate_hz), settings)[0]


def recording_pulses(
    recording: Recording,
    settings: PulseSettings = DEFAULT,
    profile: Profile | None = None,
    progress: Progress | None = None,
) -> dict[int, SignalPulses]:
    """All three steps, by channel, for every signal but the voltage reference."""
    return judge(unjudged_pulses(recording, settings, progress), settings, profile)


def unjudged_pulses(
    recording: Recording, settings: PulseSettings = DEFAULT, progress: Progress | None = None
) -> dict[int, SignalPulses]:
    """Return the pulses with phases and sources, by channel. Only `settings.for_detecting()` matter."""
    return with_sources(recording, synchronise(recording, detect(recording, settings, progress)))


def detect(
    recording: Recording, settings: PulseSettings = DEFAULT, progress: Progress | None = None
) -> dict[int, Detected]:
    """The slow step. It depends only on `settings.for_detecting()`, and reads a long signal in pieces."""
    progress = progress or Progress()
    return {channel: _detect(recording, channel, settings, progress) for channel in recording.channels}


def synchronise(recording: Recording, detected: Mapping[int, Detected]) -> dict[int, SignalPulses]:
    """Return the pulses with their mains phase, by channel."""
    rate_hz, details = recording.rate_hz, recording.details
    events: dict[int, Any] = dict.fromkeys(recording.channels, (np.zeros(0), np.zeros(0)))
    for channel, (pulses, *_) in detected.items():
        if len(pulses):
            # High pulses count for more, since a pattern may lie in the heights alone.
            events[channel] = pulses.sample * 1.0, np.minimum(pulses.strength / np.median(pulses.strength), 3)
    phased, every_mains = {}, find_mains(recording, events)
    for channel, (pulses, envelope, clipped) in detected.items():
        signal, mains = recording.signals[channel], every_mains[channel]
        if mains.relative and not details.mains_hz and (hz := peak_held_hz(signal, rate_hz)):
            mains = Mains.steady("pulses", hz, rate_hz, len(signal))
        # Hum on an envelope says nothing of the voltage, and a signal may swell with the mains below any threshold.
        is_hum = envelope and mains.source == "sine"
        if is_hum or (mains.source == "assumed" and rate_hz < FAST_RATE_HZ and not recording.frames):
            swelling = mains_from_envelope(_swell(signal, envelope), rate_hz, details.mains_hz)
            mains = swelling if is_hum or swelling.source == "pulses" else mains
        mains = mains.shifted(details.phase_shift_deg)
        pulses = replace(pulses, phase_deg=mains.phase_deg(pulses.sample))
        phased[channel] = SignalPulses(
            pulses, mains, rate_hz, recording.length, envelope, clipped, signal.unit, recording.frames
        )
    return phased


def _swell(signal: Signal, envelope: bool) -> NDArray[Any]:
    if envelope or len(signal) < _SHORTEST:
        return signal.stored
    return np.abs(whitened(np.subtract(signal.stored, spread_sample(signal.stored).mean(), dtype=np.float32)))


def _of_frames(recording: Recording, channel: int, settings: PulseSettings) -> Detected:
    """The instrument has triggered on each pulse, so every frame holds one."""
    signal, rows = recording.signals[channel], frame_rows(recording, channel)
    peak, amp1, amp2, width = excursions(rows, settings.reach(recording.rate_hz))
    noise = float(np.median(np.abs(spread_sample(rows.ravel())))) / MEDIAN_PER_SIGMA or 1.0
    sample, strength = np.arange(len(rows)) * rows.shape[1] + peak, np.maximum(amp1, amp2) / noise
    pulses = Pulses.unjudged(sample, amp1, amp2, width / recording.rate_hz, strength)
    return Detected(pulses, False, find_rails(signal.stored).samples)


def _of_bins(signal: Signal, rate_hz: float) -> Detected:
    """A monitor has found the pulses: each bin holds the highest one in it, or 0."""
    values = signal.values
    sample = np.flatnonzero(values)
    heights = values[sample]
    strength = np.abs(heights) / np.abs(heights).min(initial=np.inf)
    pulses = Pulses.unjudged(
        sample, heights.clip(0), (-heights).clip(0), np.full(len(sample), 1 / rate_hz), strength
    )
    return Detected(pulses, bool(heights.min(initial=0) >= 0), 0)


def _detect(recording: Recording, channel: int, settings: PulseSettings, progress: Progress) -> Detected:
    """Works on the stored numbers, and scales the heights afterwards."""
    signal, rate_hz = recording.signals[channel], recording.rate_hz
    if recording.frames:
        return _of_frames(recording, channel, settings)
    if recording.details.layout == "prps" or peak_held_hz(signal, rate_hz):
        return _of_bins(signal, rate_hz)
    envelope = is_envelope(signal, rate_hz)
    inverted = signal.scale < 0
    rails = find_rails(signal.stored, inverted=inverted, is_envelope=envelope)
    edges = np.linspace(0, len(signal), math.ceil(len(signal) / _PIECE) + 1).astype(np.int64).tolist()
    parts = [Pulses.none()]
    for start, stop in pairwise(edges):
        progress.report(start, len(signal), "Finding pulses")
        first = max(start - _OVERLAP, 0)
        piece = np.asarray(signal.stored[first : stop + _OVERLAP])
        if len(piece) >= _SHORTEST and piece.min() < piece.max():
            upright = -piece.astype(np.float64) if inverted else piece
            if settings.detector == "wavelet":
                found = wavelet_pulses(upright, rate_hz, settings, rails)
            elif envelope:
                found = envelope_pulses(upright, rate_hz, settings, recording.details.mains_hz)
            else:
                found = adaptive_pulses(upright, rate_hz, settings, rails)
            found = replace(found, sample=found.sample + first)
            parts.append(found[(found.sample >= start) & (found.sample < stop)])
    pulses = Pulses.joined(parts)
    scaled = replace(pulses, amp1=pulses.amp1 * abs(signal.scale), amp2=pulses.amp2 * abs(signal.scale))
    return Detected(scaled, envelope, rails.samples)
