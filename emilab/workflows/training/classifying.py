"""Suggestions for files outside a project, as they come, on every core."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from emilab.core.errors import EmilabError
from emilab.core.profile import LabelClass, Profile, guess_profile
from emilab.core.progress import Progress
from emilab.core.recording import Recording
from emilab.formats.options import HoldsScan
from emilab.formats.reading import UnreadableFile
from emilab.learn.model import Classifier, Features, Model, features_of
from emilab.learn.parallel import Cores
from emilab.learn.results import Suggestion
from emilab.learn.scopes import Scope, Scopes
from emilab.workflows.importing.copying import recordings_of
from emilab.workflows.importing.plan import PlannedRecording
from emilab.workflows.importing.settings import ImportSettings


class Failed(NamedTuple):
    path: Path
    cause: str


class _Job(NamedTuple):
    """A whole file, or the one recording of it that is given. A large one may hold thousands."""

    entry: PlannedRecording
    settings: ImportSettings
    scopes: Mapping[Profile, Scopes]
    alone: bool
    given: tuple[int, Recording] | Failed | None = None


class _Analysed(NamedTuple):
    where: dict[str, Any]
    profile: Profile
    features: Features


def classify_files(
    models: Sequence[Model],
    entries: Sequence[PlannedRecording],
    settings: ImportSettings,
    cores: Cores,
    progress: Progress,
    train: Callable[[Profile, Scope], Classifier | None] = lambda *_: None,
) -> Iterator[dict[str, Any] | Failed]:
    """Yield a row for each signal, in order. With a model for each profile, a recording's rate and length choose.

    `train` gives the classifier for a rate or unit that a model lacks.
    """
    by_profile = {model.profile: model for model in models}
    scopes = {profile: model.scopes for profile, model in by_profile.items()}
    jobs = (job for entry in entries for job in _jobs(_Job(entry, settings, scopes, len(entries) == 1)))
    for done, found in enumerate(cores.map(_analyse, jobs, progress, len(entries)), 1):
        progress.report(done, max(done, len(entries)), "Classifying")
        for each in found:
            if isinstance(each, Failed):
                yield each
                continue
            model, scope = by_profile[each.profile], each.features.scope
            if scope and scope not in model.classifiers and (classifier := train(each.profile, scope)):
                model = replace(model, classifiers={scope: classifier})
            for channel, answer in model.suggest(each.features, progress).items():
                yield each.where | {"channel": channel} | described(answer, model.classes)


def described(answer: Suggestion | str, classes: Iterable[LabelClass]) -> dict[str, Any]:
    """Return a suggestion, or the reason why there is none, as the fields of `classify --json`."""
    names, found = {item.id: item.name for item in classes}, None if isinstance(answer, str) else answer
    sources = [
        {
            "label": names[each.class_id],
            "probability": round(each.probability, 6),
            "start_sample": each.span and each.span.start,
            "stop_sample": each.span and each.span.stop,
        }
        for each in (found.found if found else ())
    ]
    return {
        "label": found and sources[0]["label"],
        "probability": found and sources[0]["probability"],
        "harmful_probability": found and round(found.harmful_probability, 6),
        "unlike": bool(found and found.unlike),
        "cleared": bool(found and found.is_cleared),
        "sources": sources,
        "reason": None if found else answer,
    }


def suggestion_text(row: Mapping[str, Any]) -> str:
    """Return the fields of `described` in words, such as "PD 88% + Exciter 97%"."""
    if row["reason"]:
        return f"no suggestion: {row['reason']}"
    if row["unlike"]:
        return f"unlike anything labelled (nearest: {row['label']})"
    found = (
        f"{each['label']} {min(each['probability'], 0.99):.0%}"
        + (
            ""
            if each["start_sample"] is None
            else f" (samples {each['start_sample']} to {each['stop_sample']})"
        )
        for each in row["sources"]
    )
    return " + ".join(found)


def _jobs(whole: _Job) -> Iterable[_Job]:
    return (whole._replace(given=given) for given in _recordings(whole)) if whole.entry.is_large else [whole]


def _recordings(job: _Job) -> Iterator[tuple[int, Recording] | Failed]:
    try:
        yield from enumerate(item.recording for item in recordings_of(job.entry, job.settings))
    except EmilabError as error:
        # A survey's folder holds its scans too.
        if isinstance(error, HoldsScan) and not job.alone:
            return
        if isinstance(error, UnreadableFile):
            error.path = None
        yield Failed(job.entry.source, str(error))


def _analyse(job: _Job, progress: Progress) -> list[_Analysed | Failed]:
    found = [job.given] if job.given else _recordings(job)
    return [each if isinstance(each, Failed) else _analysed(job, *each, progress) for each in found]


def _analysed(job: _Job, number: int, recording: Recording, progress: Progress) -> _Analysed:
    guess = guess_profile(recording.rate_hz, recording.length)
    profile = max(
        job.scopes,
        key=lambda name: (any(one.looks == guess for one in job.scopes[name].recordings), name == guess),
    )
    where = {"file": str(job.entry.source), "recording": number, "part": recording.part}
    return _Analysed(where, profile, features_of(recording, job.scopes[profile], progress))
