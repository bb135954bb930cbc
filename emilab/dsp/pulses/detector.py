"""The pulses of a signal or a recording, in four steps: detect, synchronise, separate and judge."""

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
from emilab.core.recording import Details, Recording, Signal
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

__all__ = ["VERDICTS", "Detected", "Pulses", "SignalPulses", "find_pulses", "recording_pulses", "synchronise"]

_PIECE = 1 << 20
_OVERLAP = 1 << 14
_SHORTEST = 16
_MOST_CHANNELS = 16


class Detected(NamedTuple):
    """A signal's pulses before they have a phase or a verdict."""

    pulses: Pulses
    is_envelope: bool
    clipped_samples: int
    is_given: bool = False


def find_pulses(
    values: ArrayLike,
    rate_hz: float,
    detector: Detector = "adaptive",
    *,
    mains_hz: float | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """Return a row for each pulse, false hits included, of one signal or of several phases in rows or columns.

    The columns are `sample`, `phase_deg`, `amp1`, `amp2`, `ratio` (AMP1/AMP2, infinite where AMP2 is 0),
    `rejected_by` (a rule's name or None), `height`, `width_s`, `source` (from 0 in each channel, or -1) and
    `channel`. `settings` are fields of `PulseSettings`, such as `threshold=6` or `symmetric=False`.
    """
    import pandas as pd

    defaults = PulseSettings.of_detector(detector).to_json()
    if unknown := settings.keys() - defaults.keys():
        raise EmilabError(
            f"There is no detector setting “{min(unknown)}”. Choose from: {', '.join(defaults)}."
        )
    found = recording_pulses(
        _as_recording(values, rate_hz, mains_hz), PulseSettings.from_json(defaults | settings)
    )
    columns = Pulses.joined([each.pulses for each in found.values()]).columns()
    channel = np.repeat(list(found), [len(each.pulses) for each in found.values()])
    return pd.DataFrame(
        columns | {"rejected_by": pd.Series(columns["rejected_by"], dtype=object), "channel": channel}
    )


def signal_pulses(values: ArrayLike, rate_hz: float, settings: PulseSettings = DEFAULT) -> SignalPulses:
    """Return the pulses of one signal that comes from no file."""
    return recording_pulses(_as_recording(values, rate_hz), settings)[0]


def _as_recording(values: ArrayLike, rate_hz: float, mains_hz: float | None = None) -> Recording:
    try:
        stored = np.asarray(values)
    except ValueError as error:
        raise EmilabError("The signals differ in length. Cut them to one length first.") from error
    if not stored.size:
        raise EmilabError("The signal is empty. Give at least one sample.")
    is_phases = stored.ndim == 2 and min(stored.shape) <= _MOST_CHANNELS < max(stored.shape)
    if not (stored.ndim == 1 or is_phases) or stored.dtype.kind not in "iuf":
        raise EmilabError(f"Give one signal of real numbers, or up to {_MOST_CHANNELS} in rows or columns.")
    if stored.dtype.kind == "f" and not np.isfinite(stored).all():
        raise EmilabError("The signal holds NaN or infinite values. Cut them out or fill them in first.")
    if not 0 < rate_hz < math.inf or not (mains_hz is None or 0 < mains_hz < math.inf):
        raise EmilabError("The sample rate and the mains frequency must be numbers of hertz above 0.")
    rows = np.atleast_2d(stored.T if len(stored) > stored.shape[-1] else stored)
    signals = tuple(Signal("", np.ascontiguousarray(row)) for row in rows)
    return Recording(signals, rate_hz, details=Details(mains_hz=mains_hz))


def recording_pulses(
    recording: Recording,
    settings: PulseSettings = DEFAULT,
    profile: Profile | None = None,
    progress: Progress | None = None,
) -> dict[int, SignalPulses]:
    """Return the pulses with phases, sources and verdicts, by channel. The voltage reference has none."""
    return judge(unjudged_pulses(recording, settings, progress), settings, profile)


def unjudged_pulses(
    recording: Recording, settings: PulseSettings = DEFAULT, progress: Progress | None = None
) -> dict[int, SignalPulses]:
    """Return the pulses with phases and sources, by channel. Only `settings.for_detecting` matter."""
    return with_sources(recording, synchronise(recording, detect(recording, settings, progress)))


def detect(
    recording: Recording, settings: PulseSettings = DEFAULT, progress: Progress | None = None
) -> dict[int, Detected]:
    """Return each channel's pulses, without phase or verdict. A long signal is read in pieces."""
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
    for channel, (pulses, envelope, clipped, is_given) in detected.items():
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
            pulses,
            mains,
            rate_hz,
            recording.length,
            envelope,
            clipped,
            signal.unit,
            is_given,
            recording.frames,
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
    return Detected(pulses, False, find_rails(signal.stored).samples, is_given=True)


def _of_bins(signal: Signal, rate_hz: float) -> Detected:
    """A monitor has found the pulses: each bin holds the highest one in it, or 0."""
    values = signal.values
    sample = np.flatnonzero(values)
    heights = values[sample]
    strength = np.abs(heights) / np.abs(heights).min(initial=np.inf)
    pulses = Pulses.unjudged(
        sample, heights.clip(0), (-heights).clip(0), np.full(len(sample), 1 / rate_hz), strength
    )
    return Detected(pulses, bool(heights.min(initial=0) >= 0), 0, is_given=True)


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
