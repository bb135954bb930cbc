"""When the window retrains, and what its training thread then does."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache as once
from pathlib import Path
from typing import NamedTuple

from emilab.core.errors import EmilabError
from emilab.core.profile import PROFILES, Profile
from emilab.core.progress import Progress
from emilab.core.snapshot import FeatureCache, Snapshot
from emilab.learn.results import Request, Result, Suggestions
from emilab.workflows.analysis.detection import settings_key
from emilab.workflows.training.runs import Earlier, Trainer, chosen_request, open_earlier


class TrainingJob(NamedTuple):
    """One profile to retrain, as the project stood."""

    profile: Profile
    snapshot: Snapshot
    earlier: Sequence[Path]

    @property
    def request(self) -> Request:
        return chosen_request(self.snapshot, self.profile)

    def makes_useless(self, running: "TrainingJob") -> bool:
        return self.profile == running.profile and (self.request, self.earlier) != (
            running.request,
            running.earlier,
        )


def profiles_to_retrain(old: Snapshot | None, new: Snapshot) -> set[Profile]:
    """Those whose labels, recordings, classes, method or detector differ."""
    if old is None:
        return {info.profile for info in new.recordings.values()}
    touched = {
        info.profile
        for recording_id in new.changed_since(old)
        for info in (old.recordings.get(recording_id), new.recordings.get(recording_id))
        if info
    }
    return touched | {profile for profile in PROFILES if _rules(old, profile) != _rules(new, profile)}


def _rules(snapshot: Snapshot, profile: Profile) -> object:
    classes = [item for item in snapshot.classes.values() if item.profile == profile]
    return classes, chosen_request(snapshot, profile), snapshot.settings.get(settings_key(profile))


class Retrainer:
    """Lives on the training thread. Each earlier project is read once."""

    def __init__(self, cache: FeatureCache) -> None:
        self._trainer = Trainer(cache)
        self._earlier = once(_opened)

    def run(
        self, lesson: TrainingJob, progress: Progress, has_successor: Callable[[TrainingJob], bool]
    ) -> Iterator[Result]:
        """Leaves a long first analysis to the next lesson, once one waits. None of it is lost."""
        earlier = [self._earlier(folder) for folder in lesson.earlier]
        for result in self._trainer.run(lesson.snapshot, lesson.request, progress, earlier):
            yield result
            if isinstance(result, Suggestions) and result.pending and has_successor(lesson):
                return


def _opened(folder: Path) -> Earlier:
    try:
        return open_earlier(folder)
    except EmilabError as error:
        raise EmilabError(
            f"Cannot learn from an earlier project. {error} See Model ▸ Earlier projects."
        ) from error
