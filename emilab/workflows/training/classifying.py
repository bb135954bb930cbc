"""Suggestions for files outside a project, as they come, on every core."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from emilab.core.errors import EmilabError
from emilab.core.identity import compacted, recording_id
from emilab.core.profile import Profile, guess_profile
from emilab.core.progress import Progress
from emilab.core.recording import Recording
from emilab.core.snapshot import Snapshot
from emilab.formats.finding import SignalFile
from emilab.formats.reading import ReadOptions, UnreadableFile, read_each, stored_bytes
from emilab.learn.catalog import find_method
from emilab.learn.experiment import TOO_FEW
from emilab.learn.extraction import ExtractionPlan, extract
from emilab.learn.items import Outside
from emilab.learn.ledger import Earlier
from emilab.learn.method import Rows, no_rows
from emilab.learn.results import Request, Suggestion
from emilab.learn.scopes import Condition, Scope, Scopes
from emilab.learn.trainer import Run, Trainer

# A larger file may hold thousands of captures, so its recordings are shared out one by one.
_WHOLE_FILE_BYTES = 64 << 20
# A model takes about as long for a few dozen signals as for one.
_BATCH_SECONDS = 0.3
_BATCH_RECORDINGS = 64


class Classified(NamedTuple):
    """One signal. `recording` counts from 0 within the file. Without a suggestion there is a reason."""

    file: SignalFile
    recording: int
    part: str
    channel: int
    suggestion: Suggestion | None
    reason: str


class Failed(NamedTuple):
    file: SignalFile
    cause: str


class _Model(NamedTuple):
    """`looks` holds the profiles that its labelled recordings would be guessed to have."""

    recipe: ExtractionPlan
    scopes: Scopes
    looks: set[Profile]


class _Job(NamedTuple):
    """A whole file, or the one recording of it that is given."""

    file_number: int
    file: SignalFile
    options: ReadOptions
    models: Mapping[Profile, _Model]
    given: tuple[int, Recording] | Failed | None = None


class _Analysed(NamedTuple):
    file: SignalFile
    number: int
    part: str
    id: str
    rate_hz: float
    model: tuple[Profile, Scope] | None
    rows: dict[int, Rows]
    recording: Recording | None = None
    """Only for a method that reads the samples when it judges."""


def classify_files(
    trainer: Trainer,
    snapshot: Snapshot,
    requests: Sequence[Request],
    files: Sequence[SignalFile],
    options: ReadOptions,
    progress: Progress,
    earlier: Sequence[Earlier] = (),
) -> Iterator[Classified | Failed]:
    """In the order of `files`. With a request for each profile, a recording's rate and length choose.

    Raises `EmilabError` at once if no request has the labels for a model.
    """
    runs = {
        find_method(each.method).profile: trainer.start(snapshot, each, progress, earlier)
        for each in requests
    }
    if not any(
        len(run.scopes.classes(simulated)) > 1 for run in runs.values() for simulated in (False, True)
    ):
        raise EmilabError("The project has no model yet. Label recordings of two classes or more.")
    return _classified(trainer, runs, files, options, progress)


def _classified(
    trainer: Trainer,
    runs: Mapping[Profile, Run],
    files: Sequence[SignalFile],
    options: ReadOptions,
    progress: Progress,
) -> Iterator[Classified | Failed]:
    models = {
        profile: _Model(
            run.recipe,
            run.scopes,
            {guess_profile(entry.info.rate_hz, entry.info.length) for entry in run.ledger.labelled},
        )
        for profile, run in runs.items()
    }
    jobs = (job for number, file in enumerate(files) for job in _jobs(_Job(number, file, options, models)))
    batch: list[_Analysed | Failed] = []
    due = 0.0
    for file_number, found in trainer.cores.map(_analyse, jobs, progress, len(files)):
        batch += found
        progress.report(file_number + 1, len(files), "Classifying")
        if time.monotonic() > due or len(batch) >= _BATCH_RECORDINGS:
            yield from _judged(batch, runs)
            batch, due = [], time.monotonic() + _BATCH_SECONDS
    yield from _judged(batch, runs)


def _jobs(whole: _Job) -> Iterator[_Job]:
    if stored_bytes(whole.file.path) <= _WHOLE_FILE_BYTES:
        yield whole
    else:
        yield from (whole._replace(given=given) for given in _recordings(whole))


def _recordings(job: _Job) -> Iterator[tuple[int, Recording] | Failed]:
    try:
        yield from enumerate(read_each(job.file.path, job.options))
    except UnreadableFile as error:
        error.path = None
        yield Failed(job.file, str(error))


def _analyse(job: _Job, progress: Progress) -> tuple[int, list[_Analysed | Failed]]:
    found = [job.given] if job.given else _recordings(job)
    return job.file_number, [
        each if isinstance(each, Failed) else _analysed(job, *each, progress) for each in found
    ]


def _analysed(job: _Job, number: int, recording: Recording, progress: Progress) -> _Analysed:
    recording, channels = compacted(recording), recording.channels
    guess = guess_profile(recording.rate_hz, recording.length)
    profile = max(job.models, key=lambda name: (guess in job.models[name].looks, name == guess))
    recipe, scopes, looks = job.models[profile]
    units = [recording.signals[channel].unit for channel in channels]
    scope = scopes.of(Condition.of(recording.details.simulated, recording.rate_hz, units))
    if guess not in looks:
        scope = f"Its rate and length are those of the {guess} profile, and no labelled recording's are."
    if isinstance(scope, str):
        return _Analysed(
            job.file, number, recording.part, "", 0.0, None, dict.fromkeys(channels, no_rows(scope))
        )
    rows = extract(recording, scope.applied_to(recipe), None, progress)
    by_channel = dict(zip(channels, rows, strict=True))
    return _Analysed(
        job.file,
        number,
        recording.part,
        recording_id(recording),
        recording.rate_hz,
        (profile, scope),
        by_channel,
        recording if find_method(recipe.method).reads_samples else None,
    )


def _given(recording: Recording | None) -> Recording:
    assert recording
    return recording


def _judged(
    batch: Sequence[_Analysed | Failed], runs: Mapping[Profile, Run]
) -> Iterator[Classified | Failed]:
    by_model: dict[tuple[Profile, Scope], list[_Analysed]] = defaultdict(list)
    for each in batch:
        if isinstance(each, _Analysed) and each.model:
            by_model[each.model].append(each)
    suggestions: dict[tuple[SignalFile, int, int], Suggestion] = {}
    for (profile, scope), group in by_model.items():
        signals = [
            (each, channel) for each in group for channel, rows in each.rows.items() if len(rows.values)
        ]
        found = runs[profile].suggest_outside(
            scope,
            [
                Outside(
                    each.id,
                    each.rate_hz,
                    channel,
                    each.rows[channel].values,
                    partial(_given, each.recording),
                )
                for each, channel in signals
            ],
        )
        suggestions |= {
            (each.file, each.number, channel): one
            for (each, channel), one in zip(signals, found, strict=False)
        }
    for each in batch:
        if isinstance(each, Failed):
            yield each
            continue
        for channel, rows in each.rows.items():
            suggestion = suggestions.get((each.file, each.number, channel))
            reason = "" if suggestion else rows.reason or TOO_FEW
            yield Classified(each.file, each.number, each.part, channel, suggestion, reason)
