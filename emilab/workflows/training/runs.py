"""Which method a project uses, and comparing methods on it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from emilab.core.errors import EmilabError
from emilab.core.profile import PROFILES, Profile
from emilab.core.progress import Progress
from emilab.core.snapshot import Snapshot
from emilab.learn.catalog import default_method, find_method, methods_of
from emilab.learn.examples import Earlier
from emilab.learn.methods.base import SEGMENT_LENGTHS, Options
from emilab.learn.results import PAPER_SPLITS, SPLITS, NotEnoughLabels, Request, Split
from emilab.learn.scores import Scores
from emilab.learn.training.trainer import Trainer as Trainer
from emilab.project import edits
from emilab.project.project import Project


class Comparison(NamedTuple):
    """One method, by the honest split and by that of its profile's paper."""

    method: str
    honest: Scores | NotEnoughLabels
    paper: Scores | NotEnoughLabels


def chosen_request(snapshot: Snapshot, profile: Profile) -> Request:
    """Return the project's choice, with the default for whatever it lacks or this version does not know."""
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
    """Keep the choice in the project, as one undo step."""
    value = {"method": request.method, "split": request.split, **request.options._asdict()}
    setting = edits.set_setting(f"method/{find_method(request.method).profile}", value)
    project.commit(f"Choose {request.method}", [setting])


def requests_for(
    snapshot: Snapshot, method: str | None, profile: Profile | None, earlier: Sequence[Earlier] = ()
) -> list[Request]:
    """Return what a command names, or else the choice of each labelled profile, the most labelled first."""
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
    counts.update(name for name in PROFILES if snapshot.settings.get(f"model/{name}"))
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


def compare(
    trainer: Trainer,
    snapshot: Snapshot,
    request: Request,
    progress: Progress,
    earlier: Sequence[Earlier] = (),
) -> Iterator[Comparison]:
    """Yield every method of the request's profile, on the same folds and with its options, each as it finishes.

    Give it a trainer of its own, as the window's is busy.
    """
    profile = find_method(request.method).profile
    papers = request.split in PAPER_SPLITS.values()
    splits: tuple[Split, Split] = (
        ("auto", request.split) if papers else (request.split, PAPER_SPLITS[profile])
    )
    for entry in methods_of(profile):
        run = trainer.start(snapshot, request._replace(method=entry.name), progress, earlier)
        yield Comparison(entry.name, *(run.scores(split, count_segments=True) for split in splits))
