"""Training, evaluating and comparing methods on a project, and its features and folds for an export.

The window keeps one `Trainer(project.cache)`, and drives `trainer.run(snapshot, request, progress, earlier)`
from its training thread. `emilab.learn.advice` turns the suggestions into orders, previews and suspects.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from emilab.core.errors import EmilabError
from emilab.core.profile import PROFILES, Profile
from emilab.core.progress import Progress
from emilab.core.recording import RecordingInfo
from emilab.core.snapshot import FeatureCache, Snapshot
from emilab.learn.catalog import default_method, find_method, methods_of
from emilab.learn.extraction import extractor
from emilab.learn.features import FeatureStore, Origin
from emilab.learn.ledger import Earlier, Groups
from emilab.learn.method import SEGMENT_LENGTHS, Ints, Options, Rows
from emilab.learn.parallel import Cores
from emilab.learn.results import SPLITS, NotEnoughLabels, Request, Scores, SignalRef, Split
from emilab.learn.splits import deal
from emilab.learn.trainer import Trainer, recipe_for
from emilab.project import edits
from emilab.project.project import Project

__all__ = [
    "Comparison",
    "Earlier",
    "Trainer",
    "choose_request",
    "chosen_request",
    "compare",
    "evaluate",
    "group_safe_folds",
    "method_features",
    "open_earlier",
    "requests_for",
]

_PAPER_SPLIT: dict[Profile, Split] = {"emi": "segment", "line": "holdout"}


class Comparison(NamedTuple):
    """One method, by the honest split and by that of its profile's paper."""

    method: str
    honest: Scores | NotEnoughLabels
    paper: Scores | NotEnoughLabels


def chosen_request(snapshot: Snapshot, profile: Profile) -> Request:
    """The project's choice, with the default for whatever it lacks or this version does not know."""
    stored = snapshot.settings.get(f"method/{profile}")
    stored = stored if isinstance(stored, dict) else {"method": stored}
    known = [entry.name for entry in methods_of(profile)]
    options = Options(**{name: stored[name] for name in Options._fields if isinstance(stored.get(name), int)})
    if options.segment_length not in SEGMENT_LENGTHS:
        options = options._replace(segment_length=Options().segment_length)
    return Request(
        stored["method"] if stored.get("method") in known else default_method(profile),
        stored["split"] if stored.get("split") in SPLITS else "auto",
        options,
    )


def choose_request(project: Project, request: Request) -> None:
    """Keeps the choice in the project, as one undo step."""
    value = {"method": request.method, "split": request.split, **request.options._asdict()}
    setting = edits.set_setting(f"method/{find_method(request.method).profile}", value)
    project.commit(f"Choose {request.method}", [setting])


def requests_for(
    snapshot: Snapshot, method: str | None, profile: Profile | None, earlier: Sequence[Earlier] = ()
) -> list[Request]:
    """For a command: what it names, or else the choice of each labelled profile, the most labelled first."""
    if method:
        its_profile = find_method(method).profile
        if profile not in (None, its_profile):
            raise EmilabError(f"{method} is a method for {its_profile} recordings, not for {profile} ones.")
        profile = its_profile
    counts = Counter(
        info.profile
        for each in (snapshot, *(project.snapshot for project in earlier))
        for info in each.recordings.values()
        if info.id in each.labels
    )
    if profile and counts and not counts[profile]:
        (other,) = counts
        names = ", ".join(entry.name for entry in methods_of(other))
        raise EmilabError(
            f"The project has no labelled {profile} recordings. For its {other} ones, use {names}."
        )
    profiles = (
        [profile] if profile else sorted(counts, key=lambda name: (-counts[name], name)) or PROFILES[:1]
    )
    chosen = (chosen_request(snapshot, name) for name in profiles)
    return [Request(method or request.method, "auto", request.options) for request in chosen]


def open_earlier(folder: Path) -> Earlier:
    """Another project as it is now. Nothing in its folder is ever written, and nothing stays open."""
    with Project.open(folder, read_only=True) as project:
        return Earlier(project.snapshot, project.cache)


def evaluate(
    trainer: Trainer,
    snapshot: Snapshot,
    request: Request,
    progress: Progress,
    earlier: Sequence[Earlier] = (),
) -> Scores | NotEnoughLabels:
    """The finished scores, with those by segment. Unlabelled recordings are not analysed."""
    *_, last = trainer.start(snapshot, request, progress, earlier).test(count_segments=True)
    return last


def compare(
    trainer: Trainer,
    snapshot: Snapshot,
    request: Request,
    progress: Progress,
    earlier: Sequence[Earlier] = (),
) -> Iterator[Comparison]:
    """Every method of the request's profile, on the same folds and with its options, each as it finishes.

    Give it a trainer of its own, as the window's is busy.
    """
    profile = find_method(request.method).profile
    honest = "auto" if request.split in _PAPER_SPLIT.values() else request.split
    paper = request.split if request.split in _PAPER_SPLIT.values() else _PAPER_SPLIT[profile]
    for entry in methods_of(profile):
        results = (
            evaluate(trainer, snapshot, Request(entry.name, split, request.options), progress, earlier)
            for split in (honest, paper)
        )
        yield Comparison(entry.name, *results)


def method_features(
    snapshot: Snapshot,
    cache: FeatureCache,
    cores: Cores,
    request: Request,
    places: Sequence[SignalRef],
    progress: Progress,
) -> tuple[list[Rows], float | None]:
    """For each signal or span, the rows that training would use, with their spans in stored samples.

    Also the rate that all were taken at, so that they compare: that of the slowest recording.
    It is None for a method that takes each recording at its own. Empty rows give their reason.
    """
    infos = {place.recording_id: snapshot.recordings[place.recording_id] for place in places}
    recipe = recipe_for(snapshot, request)
    if infos and extractor(recipe.method, recipe.options).resampled:
        recipe = recipe._replace(rate_hz=min(info.rate_hz for info in infos.values()))
    store, origin = FeatureStore(recipe, cache, cores), Origin(snapshot.load, cache)
    for _ in store.fetch([(info, origin) for info in infos.values()], progress, "Taking features"):
        pass
    return [
        store.at(infos[key], origin, channel, span, progress) for key, channel, span in places
    ], recipe.rate_hz


def group_safe_folds(infos: Sequence[RecordingInfo], class_ids: Sequence[str]) -> Ints:
    """A fold from 0 to 4 for each recording and class. An asset, or else a recording, stays whole."""
    groups = np.array([Groups.of(info).asset for info in infos], np.int64)
    _, classes = np.unique(np.array(class_ids, str), return_inverse=True)
    return deal(classes, groups, np.ones(len(infos), bool))
