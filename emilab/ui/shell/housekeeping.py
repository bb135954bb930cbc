"""Looks after an open project in the background: backups, other programs' edits, and the cache's troubles."""

from collections.abc import Callable

from PySide6.QtCore import QObject, QTimer, Signal

from emilab.core.errors import EmilabError
from emilab.project.project import Project
from emilab.ui.jobs import Job, Jobs

_LOOK_EVERY_MS = 2000
_FIRST_BACKUP_AFTER_LOOKS = 3
_LOOKS_BETWEEN_BACKUPS = 150


class Housekeeping(QObject):
    """Tells of each trouble once, however long it lasts."""

    changed = Signal()
    failed = Signal(object)
    """An EmilabError."""
    remarked = Signal(str)

    def __init__(self, project: Project, chores: Jobs, parent: QObject) -> None:
        super().__init__(parent)
        self._project, self._chores = project, chores
        self._looks = 0
        self._job: Job | None = None
        self._told: set[str] = set()
        timer = QTimer(self, interval=_LOOK_EVERY_MS)
        timer.timeout.connect(self.look)
        timer.start()

    def look(self) -> None:
        if self._is_news(self._project.cache.trouble):
            self.remarked.emit(self._project.cache.trouble)
        if self._job not in self._chores.running:
            self._looks += 1
            backing_up = self._looks % _LOOKS_BETWEEN_BACKUPS == _FIRST_BACKUP_AFTER_LOOKS
            self.run(self._project.back_up if backing_up else self._project.refresh)

    def run(self, chore: Callable[[], None]) -> None:
        before = self._project.snapshot

        def work(_: object) -> EmilabError | None:
            try:
                chore()
            except EmilabError as error:
                return error
            return None

        def done(error: EmilabError | None) -> None:
            if error and self._is_news(str(error)):
                self.failed.emit(error)
            elif self._project.snapshot is not before:
                self.changed.emit()

        self._job = self._chores.start(work, done)

    def _is_news(self, trouble: str) -> bool:
        is_news = bool(trouble) and trouble not in self._told
        self._told.add(trouble)
        return is_news
