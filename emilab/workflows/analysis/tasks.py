"""What the views show of a recording, as tasks for an `AnalysisCache`. Each key begins with its id."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.errors import EmilabError
from emilab.core.profile import Profile
from emilab.core.progress import Progress
from emilab.core.recording import Floats, Recording, RecordingInfo, Signal, Span
from emilab.core.snapshot import Snapshot
from emilab.dsp.denoise import stages
from emilab.dsp.features.gramian import gaf_images
from emilab.dsp.features.textures import BINS, lbp_pictures, lpq_pictures
from emilab.dsp.levels import Level, rms_level
from emilab.dsp.pulses.detector import Detected, Pulses, SignalPulses, detect, judge, synchronise
from emilab.dsp.pulses.settings import DEFAULT, PulseSettings
from emilab.dsp.pyramid import Pyramid
from emilab.dsp.spectrogram import Spectrogram, spectrogram
from emilab.workflows.analysis.cache import AnalysisCache, Task
from emilab.workflows.analysis.detection import detector_settings
from emilab.workflows.analysis.selection import Selection, focus_of, listed_pulses

Stage = Literal["raw", "filtered", "denoised"]
PictureKind = Literal["field", "lbp", "lpq"]

_STAGE_PIECE, _STAGE_OVERLAP = 1 << 20, 1 << 15
_FLATTEST_FIELD = 1e-6
_MOST_STAGE_SAMPLES = 100_000_000


class AnalysisInput(NamedTuple):
    """A recording with all that its analysis depends on. `problem` says why its settings cannot be read."""

    info: RecordingInfo
    load: Callable[[RecordingInfo], Recording]
    settings: PulseSettings = DEFAULT
    problem: str = ""

    def key(self, *rest: Hashable) -> tuple[Hashable, ...]:
        info = self.info
        return info.id, info.rate_hz, info.signals, info.details.microvolts_per_unit, *rest


class Traces(NamedTuple):
    """A recording ready to draw. Its details may be out of date."""

    recording: Recording
    pyramids: tuple[Pyramid, ...]


class SignalAnalysis(NamedTuple):
    found: SignalPulses
    level: Level
    clipped: bool


class Pictures(NamedTuple):
    """From the GASF and from the GADF of a segment, spread over 0 to 255."""

    kind: PictureKind
    gasf: NDArray[np.uint8]
    gadf: NDArray[np.uint8]
    is_constant: bool


def source_of(snapshot: Snapshot, info: RecordingInfo) -> AnalysisInput:
    try:
        return AnalysisInput(info, snapshot.load, detector_settings(snapshot, info.profile))
    except EmilabError as error:
        return AnalysisInput(info, snapshot.load, problem=str(error))


def has_areas(found: SignalPulses, profile: Profile) -> bool:
    """Whether to shade them. With relative phase they are the two half cycles, which is everything."""
    return not found.mains.relative and (profile == "line" or "outside_areas" in found.rules_on)


def traces_of(recording: Recording, progress: Progress | None = None) -> Traces:
    return Traces(recording, tuple(Pyramid(signal, progress) for signal in recording.signals))


def traces_task(source: AnalysisInput) -> Task[Traces]:
    return Task(source.key("traces"), lambda _, progress: traces_of(source.load(source.info), progress))


def findings_task(source: AnalysisInput) -> Task[dict[int, SignalAnalysis]]:
    """By channel, without the voltage reference. A new rule or phase does not detect the pulses again."""
    info, details = source.info, source.info.details

    def current(cache: AnalysisCache, progress: Progress) -> Recording:
        return replace(cache.result(traces_task(source), progress).recording, details=details)

    def measure(cache: AnalysisCache, progress: Progress) -> tuple[dict[int, Detected], dict[int, Level]]:
        recording = current(cache, progress)
        levels = {channel: rms_level(recording.signals[channel], progress) for channel in info.channels}
        return detect(recording, source.settings, progress), levels

    def work(cache: AnalysisCache, progress: Progress) -> dict[int, SignalAnalysis]:
        if source.problem:
            raise EmilabError(source.problem)
        measuring = Task(source.key("detected", info.channels, source.settings.for_detecting()), measure)
        detected, levels = cache.result(measuring, progress)
        progress.check()
        phased = synchronise(current(cache, progress), detected)
        progress.check()
        return {
            channel: SignalAnalysis(
                found, levels[channel], info.signals[channel].clipped or found.clipped_samples > 0
            )
            for channel, found in judge(phased, source.settings, info.profile).items()
        }

    phase = details.mains_hz, details.reference_channel, details.phase_shift_deg
    return Task(source.key("findings", info.profile, source.settings, source.problem, phase), work, slow=True)


def stages_task(source: AnalysisInput) -> Task[dict[Stage, tuple[Pyramid, ...]]]:
    """The line paper's stages of every signal. The voltage reference stays as it is."""
    info, settings = source.info, source.settings

    def work(cache: AnalysisCache, progress: Progress) -> dict[Stage, tuple[Pyramid, ...]]:
        if info.length * len(info.channels) > _MOST_STAGE_SAMPLES:
            raise EmilabError(f"Stages are shown for up to {_MOST_STAGE_SAMPLES:,} samples. Choose Raw.")
        pairs = [
            _later_stages(raw.signal, info.rate_hz, settings, progress)
            if channel in info.channels
            else (raw, raw)
            for channel, raw in enumerate(cache.result(traces_task(source), progress).pyramids)
        ]
        filtered, denoised = zip(*pairs, strict=True)
        return {"filtered": filtered, "denoised": denoised}

    return Task(source.key("stages", info.channels, settings.wavelet, settings.cutoff_hz), work, slow=True)


def pictures_task(source: AnalysisInput, channel: int, segment: Span, kind: PictureKind) -> Task[Pictures]:
    def work(cache: AnalysisCache, progress: Progress) -> Pictures:
        values = _signal(source, channel, cache, progress).between(*segment)
        if kind == "field":
            spread = [_stretched(image) for image in gaf_images(values)]
        else:
            codes = lbp_pictures(values) if kind == "lbp" else lpq_pictures(values)
            spread = [image.astype(np.float64) * 255 / (BINS[kind] - 1) for image in codes]
        gasf, gadf = (np.ascontiguousarray(np.clip(image + 0.5, 0, 255), np.uint8) for image in spread)
        return Pictures(kind, gasf, gadf, bool(values.min() == values.max()))

    return Task(source.key("pictures", channel, segment, kind), work)


def first_pictures_task(
    source: AnalysisInput, channel: int, opening: Selection, kind: PictureKind
) -> Task[Pictures]:
    """Those of the segment that will be selected when the recording is shown."""

    def work(cache: AnalysisCache, progress: Progress) -> Pictures:
        finding = cache.result(findings_task(source), progress).get(channel)
        pyramid = cache.result(traces_task(source), progress).pyramids[channel]
        pulses = finding.found.pulses if finding else Pulses.none()
        focus = focus_of(opening, pulses, listed_pulses(opening, pulses).rows, pyramid)
        return cache.result(pictures_task(source, channel, focus.segment, kind), progress)

    return Task((*findings_task(source).key, channel, opening, kind), work, slow=True)


def spectrogram_task(source: AnalysisInput, channel: int, span: Span) -> Task[Spectrogram]:
    def work(cache: AnalysisCache, progress: Progress) -> Spectrogram:
        return spectrogram(_signal(source, channel, cache, progress), span, progress=progress)

    return Task(source.key("spectrogram", channel, span), work)


def _stretched(field: Floats) -> Floats:
    """Over its own range, less the rarest values: a noisy segment fills only a sliver of -1 to 1."""
    low, high = np.quantile(field[::2, ::2], [0.002, 0.998])
    return np.asarray((field - (low + high) / 2) * (255 / max(high - low, _FLATTEST_FIELD)) + 127.5)


def _signal(source: AnalysisInput, channel: int, cache: AnalysisCache, progress: Progress) -> Signal:
    return cache.result(traces_task(source), progress).recording.signals[channel]


def _later_stages(
    signal: Signal, rate_hz: float, settings: PulseSettings, progress: Progress
) -> tuple[Pyramid, Pyramid]:
    filtered, denoised = np.zeros((2, len(signal)), np.float32)
    for start in range(0, len(signal), _STAGE_PIECE):
        progress.check()
        first, stop = max(start - _STAGE_OVERLAP, 0), start + _STAGE_PIECE
        piece = stages(signal.between(first, stop + _STAGE_OVERLAP), rate_hz, settings)
        filtered[start:stop] = piece.filtered[start - first : stop - first]
        denoised[start:stop] = piece.denoised[start - first : stop - first]
    return Pyramid(Signal(signal.name, filtered, signal.unit)), Pyramid(
        Signal(signal.name, denoised, signal.unit)
    )
