"""What the views show of a recording, as tasks for an `AnalysisCache`. Each key begins with its id."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.errors import EmilabError
from emilab.core.profile import Profile
from emilab.core.progress import Progress
from emilab.core.recording import Floats, Recording, RecordingInfo, Signal, Span
from emilab.core.snapshot import FeatureCache, Snapshot
from emilab.core.source import Source
from emilab.core.units import microvolts_per
from emilab.dsp.denoise import stages
from emilab.dsp.features.gramian import gaf_images
from emilab.dsp.features.textures import BINS, lbp_pictures, lpq_pictures
from emilab.dsp.levels import Level, PhaseDensity, PulseReadouts, folded_density, pulse_readouts, rms_level
from emilab.dsp.pulses.settings import DEFAULT, PulseSettings
from emilab.dsp.pulses.sources import rows_of
from emilab.dsp.pulses.table import SignalPulses
from emilab.dsp.pulses.waveforms import without_interference
from emilab.dsp.pyramid import Pyramid
from emilab.dsp.spectrogram import Spectrogram, spectrogram
from emilab.learn.results import Predictions, Suggestion
from emilab.workflows.analysis.cache import AnalysisCache, Task
from emilab.workflows.analysis.detection import PulseSearch
from emilab.workflows.analysis.selection import Rows, Selection, focus_of, listed_pulses
from emilab.workflows.analysis.source_suggestions import suggest_sources
from emilab.workflows.analysis.sources import SourceSummary, only_pulses, summarise_sources

Stage = Literal["raw", "clean", "filtered", "denoised"]
PictureKind = Literal["field", "lbp", "lpq"]

_STAGE_PIECE, _STAGE_OVERLAP = 1 << 20, 1 << 15
_FLATTEST_FIELD = 1e-6
_MOST_STAGE_SAMPLES = 100_000_000


@dataclass(frozen=True, eq=False)
class Subject:
    """A recording with all that its analysis depends on. `problem` says why its settings cannot be read."""

    search: PulseSearch
    problem: str = ""

    @classmethod
    def of(cls, snapshot: Snapshot, info: RecordingInfo, cache: FeatureCache) -> Subject:
        try:
            return cls(PulseSearch.of(snapshot, info, cache))
        except EmilabError as error:
            return cls(PulseSearch(snapshot.load, info, DEFAULT), str(error))

    @property
    def info(self) -> RecordingInfo:
        return self.search.info

    def key(self, *rest: Hashable) -> tuple[Hashable, ...]:
        """Return the key of a result that depends on the samples alone."""
        info = self.info
        return info.id, info.rate_hz, info.signals, info.details.microvolts_per_unit, *rest

    def pulses_key(self, *rest: Hashable) -> tuple[Hashable, ...]:
        """Return the key of a result that depends on the pulses too."""
        return *self._of_pulses, *rest

    @cached_property
    def _of_pulses(self) -> tuple[Hashable, ...]:
        search = self.search
        return self.key(search.key, self.info.profile, search.settings, self.problem, hash(search.stored))


class Traces(NamedTuple):
    """A recording ready to draw. Its details may be out of date."""

    recording: Recording
    pyramids: tuple[Pyramid, ...]


class SignalAnalysis(NamedTuple):
    found: SignalPulses
    sources: tuple[SourceSummary, ...]


class Readouts(NamedTuple):
    """`levels` are by name. A source has none, and only a receiver's envelope has more than its RMS."""

    levels: dict[str, Level]
    pulses: PulseReadouts


class Accumulated(NamedTuple):
    """The kept pulses of several recordings."""

    phase_deg: Floats
    height: Floats
    relative: bool
    recordings: int


class Pictures(NamedTuple):
    """From the GASF and from the GADF of a segment, spread over 0 to 255."""

    kind: PictureKind
    gasf: NDArray[np.uint8]
    gadf: NDArray[np.uint8]
    is_constant: bool


def has_areas(found: SignalPulses, profile: Profile) -> bool:
    """Return whether to shade them. With relative phase they are the two half cycles, which is everything."""
    return not found.mains.relative and (profile == "line" or "outside_areas" in found.rules_on)


def has_stages(info: RecordingInfo) -> bool:
    is_small = info.length * len(info.channels) <= _MOST_STAGE_SAMPLES
    return info.profile == "line" and info.details.layout == "continuous" and is_small


def traces_of(recording: Recording, progress: Progress | None = None) -> Traces:
    return Traces(recording, tuple(Pyramid(signal, progress) for signal in recording.signals))


def traces_task(subject: Subject) -> Task[Traces]:
    return Task(
        subject.key("traces"), lambda _, progress: traces_of(subject.search.load(subject.info), progress)
    )


def findings_task(subject: Subject) -> Task[dict[int, SignalAnalysis]]:
    """Find the pulses and sources, by channel. A new rule or source does not detect the pulses again."""
    search = subject.search

    def work(cache: AnalysisCache, progress: Progress) -> dict[int, SignalAnalysis]:
        if subject.problem:
            raise EmilabError(subject.problem)
        recording = _recording(subject, cache, progress)
        return {
            channel: SignalAnalysis(
                found, summarise_sources(recording, subject.info.id, channel, found, search.stored)
            )
            for channel, found in search.judged(_unjudged(subject, cache, progress)).items()
        }

    return Task(subject.pulses_key("findings"), work, slow=True)


def readouts_task(subject: Subject, channel: int, span: Span | None, source: Source | None) -> Task[Readouts]:
    def work(cache: AnalysisCache, progress: Progress) -> Readouts:
        found, rows = _pulses(subject, channel, source, cache, progress)
        numbers = np.full(len(found.pulses), -1, np.int32)
        numbers[rows] = 0
        marked = replace(found, pulses=replace(found.pulses, source=numbers))
        levels = {} if source else cache.result(_levels_task(subject, channel, span, found), progress)
        return Readouts(levels, pulse_readouts(marked, span, 0, subject.search.settings.stated_level))

    return Task(subject.pulses_key("readouts", channel, span, hash(source)), work, slow=True)


def stage_task(subject: Subject, stage: Stage) -> Task[tuple[Pyramid, ...]]:
    """Give every signal without its interference, or at a stage of the line paper. A reference stays raw."""
    info, settings = subject.info, subject.search.settings

    def work(cache: AnalysisCache, progress: Progress) -> tuple[Pyramid, ...]:
        pyramids = list(cache.result(traces_task(subject), progress).pyramids)
        for channel in info.channels if stage != "raw" else ():
            raw = pyramids[channel].signal
            pyramids[channel] = Pyramid(
                without_interference(raw, _unjudged(subject, cache, progress)[channel], progress)
                if stage == "clean"
                else _paper_stage(raw, info.rate_hz, settings, stage, progress)
            )
        return tuple(pyramids)

    return Task(subject.key(stage, subject.search.key, settings.wavelet, settings.cutoff_hz), work, slow=True)


def alone_task(subject: Subject, channel: int, stage: Stage, source: Source) -> Task[Pyramid]:
    """Give a signal with nothing in it but one source's kept pulses."""

    def work(cache: AnalysisCache, progress: Progress) -> Pyramid:
        signal = cache.result(stage_task(subject, stage), progress)[channel].signal
        return Pyramid(only_pulses(signal, *_pulses(subject, channel, source, cache, progress)), progress)

    return Task(subject.pulses_key("alone", channel, stage, hash(source)), work, slow=True)


def folded_task(subject: Subject, channel: int, span: Span | None, *, log: bool) -> Task[PhaseDensity]:
    def work(cache: AnalysisCache, progress: Progress) -> PhaseDensity:
        signal = _recording(subject, cache, progress).signals[channel]
        return folded_density(signal, _unjudged(subject, cache, progress)[channel].mains, span, log=log)

    return Task(subject.key("folded", subject.search.key, channel, span, log), work, slow=True)


def accumulated_task(subjects: Sequence[Subject], channel: int) -> Task[Accumulated]:
    """Gather pulses in the first recording's unit. Those without the signal or a like unit are left out."""
    unit = subjects[0].info.unit(channel)

    def work(_: AnalysisCache, progress: Progress) -> Accumulated:
        parts, relative = [], False
        for search in (each.search for each in subjects if channel in each.info.channels):
            progress.check()
            own = search.info.unit(channel)
            ours, theirs = microvolts_per(unit), microvolts_per(own)
            if factor := theirs / ours if ours and theirs else float(own == unit):
                found = search.run(progress)[channel]
                pulses, relative = found.pulses[found.pulses.kept], relative or found.mains.relative
                parts.append((pulses.phase_deg, pulses.height * factor))
        phase_deg, height = np.concatenate(parts, axis=1)
        return Accumulated(phase_deg, height, relative, len(parts))

    return Task(
        subjects[0].key("accumulated", channel, hash(tuple(each.pulses_key() for each in subjects))),
        work,
        slow=True,
    )


def judged_task(subject: Subject, channel: int, predictions: Predictions) -> Task[dict[str, Suggestion]]:
    """Judge each source alone, by id, with a model that never saw this recording's labels."""

    def work(cache: AnalysisCache, progress: Progress) -> dict[str, Suggestion]:
        found, summaries = cache.result(findings_task(subject), progress)[channel]
        recording, model = _recording(subject, cache, progress), predictions.model_for(subject.info.id)
        judged = suggest_sources(model, recording, channel, found, progress) if model else {}
        return {each.source.id: judged[each.number] for each in summaries if each.number in judged}

    return Task(subject.pulses_key("judged", channel, predictions), work, slow=True)


def pictures_task(subject: Subject, channel: int, segment: Span, kind: PictureKind) -> Task[Pictures]:
    def work(cache: AnalysisCache, progress: Progress) -> Pictures:
        values = _recording(subject, cache, progress).signals[channel].between(*segment)
        if kind == "field":
            spread = [_stretched(image) for image in gaf_images(values)]
        else:
            codes = lbp_pictures(values) if kind == "lbp" else lpq_pictures(values)
            spread = [image.astype(np.float64) * 255 / (BINS[kind] - 1) for image in codes]
        gasf, gadf = (np.ascontiguousarray(np.clip(image + 0.5, 0, 255), np.uint8) for image in spread)
        return Pictures(kind, gasf, gadf, bool(values.min() == values.max()))

    return Task(subject.key("pictures", channel, segment, kind), work)


def first_pictures_task(
    subject: Subject, channel: int, opening: Selection, kind: PictureKind
) -> Task[Pictures]:
    """Give the pictures of the segment that will be selected when the recording is shown."""

    def work(cache: AnalysisCache, progress: Progress) -> Pictures:
        found = cache.result(findings_task(subject), progress)[channel].found
        pyramid = cache.result(traces_task(subject), progress).pyramids[channel]
        focus = focus_of(opening, found.pulses, listed_pulses(opening, found).rows, pyramid)
        return cache.result(pictures_task(subject, channel, focus.segment, kind), progress)

    return Task(subject.pulses_key("first pictures", channel, opening, kind), work, slow=True)


def spectrogram_task(subject: Subject, channel: int, span: Span) -> Task[Spectrogram]:
    def work(cache: AnalysisCache, progress: Progress) -> Spectrogram:
        return spectrogram(_recording(subject, cache, progress).signals[channel], span, progress=progress)

    return Task(subject.key("spectrogram", channel, span), work)


def _levels_task(
    subject: Subject, channel: int, span: Span | None, found: SignalPulses
) -> Task[dict[str, Level]]:
    is_receivers = found.is_envelope and subject.info.details.layout == "continuous"

    def work(cache: AnalysisCache, progress: Progress) -> dict[str, Level]:
        signal = _recording(subject, cache, progress).signals[channel]
        if not is_receivers:
            return {"RMS": rms_level(signal, progress, span)}
        from emilab.dsp.receiver.tuning import meter_readings

        read = meter_readings(signal, found.rate_hz, span, progress)
        name = "Quasi-peak about" if read.is_estimate else "Quasi-peak"
        return {name: read.quasi_peak, "peak": read.peak, "RMS": read.rms, "noise floor": read.noise_floor}

    return Task(subject.key("levels", channel, span, is_receivers), work)


def _stretched(field: Floats) -> Floats:
    """Return 0 to 255 over the field's usual range: a noisy segment fills only a sliver of -1 to 1."""
    low, high = np.quantile(field[::2, ::2], [0.002, 0.998])
    return np.asarray((field - (low + high) / 2) * (255 / max(high - low, _FLATTEST_FIELD)) + 127.5)


def _recording(subject: Subject, cache: AnalysisCache, progress: Progress) -> Recording:
    return replace(cache.result(traces_task(subject), progress).recording, details=subject.info.details)


def _unjudged(subject: Subject, cache: AnalysisCache, progress: Progress) -> dict[int, SignalPulses]:
    task = Task(subject.key(subject.search.key), lambda _, progress: subject.search.unjudged(progress))
    return cache.result(task, progress)


def _pulses(
    subject: Subject, channel: int, source: Source | None, cache: AnalysisCache, progress: Progress
) -> tuple[SignalPulses, Rows]:
    """Return a signal's pulses, and the indices of the kept ones of a source, or of all."""
    found = cache.result(findings_task(subject), progress)[channel].found
    rows = rows_of(found, source.samples) if source else np.arange(len(found.pulses))
    return found, rows[found.pulses.kept[rows]]


def _paper_stage(
    signal: Signal, rate_hz: float, settings: PulseSettings, stage: Stage, progress: Progress
) -> Signal:
    values = np.zeros(len(signal), np.float32)
    for start in range(0, len(signal), _STAGE_PIECE):
        progress.check()
        first, stop = max(start - _STAGE_OVERLAP, 0), start + _STAGE_PIECE
        piece = stages(signal.between(first, stop + _STAGE_OVERLAP), rate_hz, settings)
        values[start:stop] = (piece.filtered if stage == "filtered" else piece.denoised)[
            start - first : stop - first
        ]
    return Signal(signal.name, values, signal.unit)
