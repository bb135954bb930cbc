"""A project's model, predictions and scores, the same for every face. Call these off the GUI thread."""

from collections.abc import Iterable
from pathlib import Path

from emilab.core.errors import EmilabError
from emilab.core.profile import Profile
from emilab.core.progress import Progress
from emilab.learn.examples import Earlier
from emilab.learn.results import NotEnoughLabels, Predictions
from emilab.learn.scores import Scores
from emilab.learn.training.predicting import analyse_unlabelled, predictions_of
from emilab.learn.training.run import TrainingRun
from emilab.learn.training.trainer import Trainer
from emilab.project.project import Project
from emilab.workflows.preferences import Preferences
from emilab.workflows.training.runs import chosen_request


def project_predictions(project: Project, profile: Profile, progress: Progress) -> Predictions:
    """Return the suggestions for all the profile's recordings, as the window has them."""
    run = project_run(project, profile, progress)
    for _ in analyse_unlabelled(run):
        pass
    return predictions_of(run)


def project_scores(project: Project, profile: Profile, progress: Progress) -> Scores | NotEnoughLabels:
    """Return the finished scores of the project's method and split."""
    return project_run(project, profile, progress).scores()


def project_run(project: Project, profile: Profile, progress: Progress, method: str = "") -> TrainingRun:
    """Return the run that the project's suggestions come from, or that of another method."""
    snapshot, trainer = project.snapshot, Trainer(project.cache)
    request, start = chosen_request(snapshot, profile), trainer.start if method else trainer.best
    return start(snapshot, request._replace(method=method or request.method), progress, earlier_of(project))


def earlier_of(project: Project, more: Iterable[Path] = ()) -> list[Earlier]:
    """Return the earlier projects that the user has it learn from, and these."""
    kept = Preferences.load().learns_from.get(str(project.folder), ())
    return [open_earlier(folder) for folder in dict.fromkeys(Path(each).resolve() for each in (*kept, *more))]


def open_earlier(folder: Path) -> Earlier:
    """Return another project as it is now. Nothing in its folder is ever written, and nothing stays open."""
    try:
        with Project.open(folder, read_only=True) as project:
            return Earlier(project.snapshot, project.cache)
    except EmilabError as error:
        raise EmilabError(
            f"Cannot learn from an earlier project. {error} See Model ▸ Earlier projects."
        ) from error
