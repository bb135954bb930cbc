"""Keeps each profile's model up with the project, and knows how far it is."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QObject, Qt, Signal

from emilab.core.profile import PROFILES, Profile
from emilab.core.snapshot import Snapshot
from emilab.learn.results import NotEnoughLabels, Predictions
from emilab.learn.scores import Scores
from emilab.project.project import Project
from emilab.ui.shell.training_thread import TrainingThread
from emilab.workflows.training.retraining import TrainingJob, profiles_to_retrain


@dataclass
class ModelState:
    outcome: Scores | NotEnoughLabels | None = None
    suggestions: Predictions | None = None
    awaited: TrainingJob | None = None
    """The newest job, until it has ended."""
    stale: bool = False
    """The project has changed, and no job has been sent."""
    activity: str = ""
    problem: str = ""


class Training(QObject):
    changed = Signal()
    suggested = Signal()

    def __init__(self, project: Project, earlier: Sequence[Path], parent: QObject) -> None:
        super().__init__(parent)
        self.models = {profile: ModelState() for profile in PROFILES}
        self.earlier = tuple(earlier)
        self.paused = False
        self._project = project
        self._seen: Snapshot | None = None
        self._closed = False
        self.worker = TrainingThread(project.cache, self)
        queued = Qt.ConnectionType.QueuedConnection
        self.worker.produced.connect(self._take, queued)
        self.worker.progressed.connect(self._note_progress, queued)
        self.worker.ended.connect(self._note_end, queued)

    @property
    def idle(self) -> bool:
        return self._seen is self._project.snapshot and not any(
            model.awaited for model in self.models.values()
        )

    def follow_project(self, first: Profile) -> None:
        snapshot = self._project.snapshot
        if snapshot is not self._seen:
            for profile in profiles_to_retrain(self._seen, snapshot):
                self.models[profile].stale = True
            self._seen = snapshot
        for profile in sorted(PROFILES, key=lambda profile: profile != first):
            model = self.models[profile]
            if model.stale and not (self.paused or self._closed):
                model.awaited, model.stale = TrainingJob(profile, snapshot, self.earlier), False
                self.worker.submit(model.awaited)

    def set_paused(self, paused: bool) -> None:
        self.paused = paused
        if paused:
            self.worker.drop_all()
            for model in self.models.values():
                model.stale, model.awaited = model.stale or model.awaited is not None, None

    def learn_from(self, earlier: Sequence[Path]) -> None:
        self.earlier, self._seen = tuple(earlier), None

    def close(self) -> None:
        self._closed = True
        self.worker.stop()

    def _take(self, result: Scores | NotEnoughLabels | Predictions) -> None:
        if self._closed:
            return
        model = self.models[result.profile]
        model.activity = model.problem = ""
        if isinstance(result, Predictions):
            model.suggestions = result
            self.suggested.emit()
        else:
            model.outcome = result
            self.changed.emit()

    def _note_progress(self, profile: Profile, text: str) -> None:
        if not self._closed:
            self.models[profile].activity = text
            self.changed.emit()

    def _note_end(self, job: TrainingJob, problem: str) -> None:
        model = self.models[job.profile]
        if model.awaited is job and not self._closed:
            model.awaited, model.activity, model.problem = None, "", problem
            self.changed.emit()
