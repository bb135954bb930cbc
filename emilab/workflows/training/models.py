"""A project's model, predictions and scores, the same for every face. Call these off the GUI thread."""

from collections.abc import Sequence
from pathlib import Path

from emilab.core.profile import Profile
from emilab.core.progress import Progress
from emilab.core.recording import Recording
from emilab.learn.model import Model
from emilab.learn.results import NotEnoughLabels, Predictions, Scores
from emilab.project.project import Project
from emilab.workflows.preferences import Preferences
from emilab.workflows.training.runs import Earlier, Trainer, chosen_request, evaluate, open_earlier


def _earlier(project: Project) -> list[Earlier]:
    return [open_earlier(Path(each)) for each in Preferences.load().learns_from.get(str(project.folder), ())]


def project_predictions(project: Project, profile: Profile, progress: Progress) -> Predictions:
    """Return the suggestions for all the profile's recordings, as the window has them."""
    request = chosen_request(project.snapshot, profile)
    *_, last = Trainer(project.cache).run(project.snapshot, request, progress, _earlier(project))
    assert isinstance(last, Predictions)
    return last


def project_scores(project: Project, profile: Profile, progress: Progress) -> Scores | NotEnoughLabels:
    """Return the finished scores of the project's method and split."""
    request = chosen_request(project.snapshot, profile)
    return evaluate(Trainer(project.cache), project.snapshot, request, progress, _earlier(project))


def project_model(
    project: Project, profile: Profile, progress: Progress, like: Sequence[Recording] = ()
) -> Model | None:
    """Return the model of all labels, or None if they are too few. It also takes rates and units `like` these."""
    return project_predictions(project, profile, progress).model_for("")
