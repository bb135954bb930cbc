"""The pulses of a signal or a recording, in three steps: `detect`, `synchronise` and `judge`."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from emilab.core.errors import EmilabError
from emilab.core.profile import Profile
from emilab.core.progress import Progress
from emilab.core.recording import Recording, Signal
from emilab.dsp.mains import find_sine
from emilab.dsp.pulses.adaptive import adaptive_pulses
from emilab.dsp.pulses.bursts import burst_pulses
from emilab.dsp.pulses.clipping import Rails, find_rails
from emilab.dsp.pulses.envelope import envelope_pulses, is_envelope
from emilab.dsp.pulses.rhythm import mains_from_pulses
from emilab.dsp.pulses.rules import judge
from emilab.dsp.pulses.settings import DEFAULT, FAST_RATE_HZ, Detector, PulseSettings
from emilab.dsp.pulses.table import VERDICTS, Pulses, SignalPulses
from emilab.dsp.pulses.wavelet import wavelet_pulses
from emilab.dsp.whitening import converter_step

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
_ROUNDING_STEPS = 1.5  # With little noise, a slow wave is a staircase of sudden single steps.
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
    return judge(synchronise(recording, detect(recording, settings, progress)), settings, profile)


def detect(
    recording: Recording, settings: PulseSettings = DEFAULT, progress: Progress | None = None
) -> dict[int, Detected]:
    """The slow step. It depends only on `settings.for_detecting()`, and reads a long signal in pieces."""
    progress = progress or Progress()
    return {
        channel: _detect(recording.signals[channel], recording.rate_hz, settings, progress)
        for channel in recording.channels
    }


def synchronise(recording: Recording, detected: Mapping[int, Detected]) -> dict[int, SignalPulses]:
    """Gives the pulses their phase: from the voltage reference, else their signal's sine, else their rhythm."""
    rate_hz, details = recording.rate_hz, recording.details
    sines = {
        channel: None
        if found.is_envelope
        else find_sine(recording.signals[channel], rate_hz, details.mains_hz)
        for channel, found in detected.items()
    }
    reference = None
    if details.reference_channel is not None and details.reference_channel < len(recording.signals):
        voltage = recording.signals[details.reference_channel]
        reference = find_sine(voltage, rate_hz, details.mains_hz, is_reference=True)
    phased = {channel: sine.mains for channel in detected if (sine := reference or sines[channel])}
    if trains := [found.pulses for channel, found in detected.items() if channel not in phased]:
        relative = mains_from_pulses(trains, rate_hz, recording.length, details.mains_hz)
        phased = dict.fromkeys(detected, relative) | phased

    def with_phase(channel: int, found: Detected) -> SignalPulses:
        mains, sine = phased[channel].shifted(details.phase_shift_deg), sines[channel]
        pulses = replace(found.pulses, phase_deg=mains.phase_deg(found.pulses.sample))
        amplitude = sine.amplitude if sine else 0.0
        return SignalPulses(
            pulses, mains, rate_hz, recording.length, found.is_envelope, found.clipped_samples, amplitude
        )

    return {channel: with_phase(channel, found) for channel, found in detected.items()}


def _detect(signal: Signal, rate_hz: float, settings: PulseSettings, progress: Progress) -> Detected:
    """Works on the stored numbers, and scales the heights afterwards."""
    envelope = is_envelope(signal, rate_hz)
    inverted = signal.scale < 0
    rails = find_rails(signal.stored, inverted=inverted, is_envelope=envelope)
    detector = _detector(settings, rate_hz, envelope)
    edges = np.linspace(0, len(signal), math.ceil(len(signal) / _PIECE) + 1).astype(np.int64).tolist()
    parts = [Pulses.none()]
    for start, stop in pairwise(edges):
        progress.report(start, len(signal), "Finding pulses")
        first = max(start - _OVERLAP, 0)
        piece = np.asarray(signal.stored[first : stop + _OVERLAP])
        if len(piece) >= _SHORTEST and piece.min() < piece.max():
            upright = -piece.astype(np.float64) if inverted else piece
            found = detector(upright, rate_hz, settings, rails)
            if settings.detector == "adaptive":
                found = found[found.by_clipping | (found.height > _ROUNDING_STEPS * converter_step(piece))]
            found = replace(found, sample=found.sample + first)
            parts.append(found[(found.sample >= start) & (found.sample < stop)])
    pulses = Pulses.joined(parts)
    scaled = replace(pulses, amp1=pulses.amp1 * abs(signal.scale), amp2=pulses.amp2 * abs(signal.scale))
    return Detected(scaled, envelope, rails.samples)


def _detector(
    settings: PulseSettings, rate_hz: float, envelope: bool
) -> Callable[[NDArray[Any], float, PulseSettings, Rails], Pulses]:
    if settings.detector == "wavelet":
        return wavelet_pulses
    if envelope:
        return envelope_pulses
    return adaptive_pulses if rate_hz >= FAST_RATE_HZ else burst_pulses
