"""When the window retrains."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from emilab.core.profile import PROFILES, Profile
from emilab.core.snapshot import Snapshot
from emilab.learn.detectors import Detectors
from emilab.learn.results import Request
from emilab.workflows.training.runs import chosen_request


class TrainingJob(NamedTuple):
    """One profile to retrain, as the project stood."""

    profile: Profile
    snapshot: Snapshot
    earlier: Sequence[Path]

    @property
    def request(self) -> Request:
        return chosen_request(self.snapshot, self.profile)

    def makes_useless(self, running: TrainingJob) -> bool:
        return self.profile == running.profile and (self.request, self.earlier) != (
            running.request,
            running.earlier,
        )


def profiles_to_retrain(old: Snapshot | None, new: Snapshot) -> set[Profile]:
    """Return those whose labels, recordings, classes, method, detector or model file differ."""
    if old is None:
        return {info.profile for info in new.recordings.values()}
    touched = {
        info.profile
        for recording_id in new.changed_since(old)
        for info in (old.recordings.get(recording_id), new.recordings.get(recording_id))
        if info
    }
    return touched | {
        profile for profile in PROFILES if model_rules(old, profile) != model_rules(new, profile)
    }


def model_rules(snapshot: Snapshot, profile: Profile) -> object:
    """Return all that a model depends on besides recordings and labels, to compare."""
    classes = [item for item in snapshot.classes.values() if item.profile == profile]
    model_file = snapshot.settings.get(f"model/{profile}")
    return classes, chosen_request(snapshot, profile), Detectors.of(snapshot, profile), model_file
