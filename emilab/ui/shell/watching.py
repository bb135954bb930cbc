"""Watching a folder while a project is open."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QApplication, QLineEdit, QSpinBox, QWidget

from emilab.core.errors import EmilabError
from emilab.core.progress import Progress
from emilab.project.project import Project
from emilab.ui.dialogs.choosing import choose_folder, confirm
from emilab.ui.dialogs.importing.notice import ImportNotice
from emilab.ui.dialogs.importing.options import ImportDialog
from emilab.ui.jobs import Jobs
from emilab.workflows.importing.plan import Batch, first_channel_names, look_through
from emilab.workflows.importing.settings import ImportSettings
from emilab.workflows.preferences import Preferences
from emilab.workflows.watching.journal import Verdict
from emilab.workflows.watching.options import ALARM_AFTER, PHASES, WatchOptions


class Watching(QObject):
    """It takes up where it left off when the project is opened again. Call `close` before the project is closed."""

    judged = Signal(str)
    """A capture has arrived in the project. A line for the status bar."""
    told = Signal(str)
    """The id of a recording whose suggestion has been shown."""
    _alarmed = Signal(str)
    _troubled = Signal(str)

    def __init__(
        self, project: Project, preferences: Preferences, notice: ImportNotice, window: QWidget
    ) -> None:
        super().__init__(window)
        self._project, self._preferences, self._notice, self._window = project, preferences, notice, window
        self._jobs = Jobs(self, threads=1)
        self._jobs.failed.connect(self._stopped_by)
        self._alarmed.connect(self._show_alarm)
        self._troubled.connect(self._show_trouble)
        if self.folder:
            self.start(Path(self.folder), WatchOptions())

    @property
    def folder(self) -> str:
        """The one that is watched, or nothing."""
        return self._preferences.watched.get(str(self._project.folder), "")

    def ask(self) -> None:
        """Ask for a folder to watch or, while one is, whether to stop."""

        def look(folder: Path, progress: Progress) -> tuple[Batch, list[str]]:
            batch = look_through([folder], progress)
            return batch, first_channel_names(batch) if batch.files else []

        def ask_how(folder: Path, batch: Batch, channel_names: list[str]) -> None:
            dialog = WatchDialog(batch, channel_names, self._window)
            dialog.accepted.connect(lambda: self.start(folder, dialog.options))
            dialog.open()

        def chosen(folder: Path) -> None:
            self._jobs.start(lambda progress: look(folder, progress), lambda found: ask_how(folder, *found))

        if self.folder:
            confirm(self._window, f"{self.folder} is being watched.", "Stop watching", self.stop, "Go on")
        else:
            choose_folder(self._window, "Watch a folder", chosen)

    def start(self, folder: Path, options: WatchOptions) -> None:
        def watch(progress: Progress) -> None:
            from emilab.workflows.watching.watcher import Watcher, WatchListener, verdict_line

            def tell(verdict: Verdict) -> None:
                self.told.emit(verdict.fields["recording_id"])
                self.judged.emit(verdict_line(verdict))

            listener = WatchListener(tell, self._alarmed.emit, self._troubled.emit)
            with closing(Watcher(self._project, folder, options, listener)) as watcher:
                watcher.run(progress)

        self._remember(str(folder))
        self._jobs.start(watch, lambda _: None)

    def stop(self) -> None:
        for job in self._jobs.running:
            job.cancel()
        self._remember("")

    def close(self) -> None:
        self._jobs.close()
        self.deleteLater()

    def _remember(self, folder: str) -> None:
        if folder != self.folder:
            self._preferences.watched[str(self._project.folder)] = folder
            self._preferences.save()
            self.judged.emit(f"Watching {folder}." if folder else "No folder is watched.")

    def _stopped_by(self, cause: str) -> None:
        self._notice.tell("No folder is watched any more.", [cause])
        self.stop()

    def _show_alarm(self, text: str) -> None:
        self._notice.tell("Alarm", [text])
        QApplication.alert(self._window)

    def _show_trouble(self, text: str) -> None:
        # As a note it stays behind any alarm that has not been closed.
        self._notice.tell("The watched folder", notes=[text])


class WatchDialog(ImportDialog):
    def __init__(self, batch: Batch, channel_names: list[str], parent: QWidget) -> None:
        super().__init__(
            batch, ImportSettings(), channel_names, "Each capture that arrives is added and judged.", parent
        )
        self.setWindowTitle("Watch a folder")
        self.accept_button.setText("Watch")
        self.rate = QLineEdit(placeholderText="For files that hold none, such as 40 MHz")
        self.phases = QSpinBox(minimum=1, value=PHASES, suffix=" files, where the names give the phase")
        self.alarm_after = QSpinBox(minimum=1, value=ALARM_AFTER, suffix=" harmful captures in a row")
        for caption, field in (
            ("&Sample rate", self.rate),
            ("&Wait for", self.phases),
            ("&Alarm after", self.alarm_after),
        ):
            self.form.addRow(caption, field)
        self.options = WatchOptions()

    def accept(self) -> None:
        settings, rate = self.settings, self.rate.text().strip()
        try:
            read = settings.read.answered("rate_hz", rate) if rate else settings.read
        except EmilabError as error:
            self.status.setText(str(error))
            return
        self.options = WatchOptions(
            replace(settings, read=read), self.phases.value(), self.alarm_after.value()
        )
        super().accept()
