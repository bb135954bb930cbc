"""What the export and report dialogs share: the path, asking before replacing, progress and the outcome."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt, QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QMessageBox,
    QProgressBar,
    QPushButton,
    QVBoxLayout,
    QWidget,
)
from shiboken6 import isValid

from emilab.core.progress import Progress
from emilab.ui.jobs import Job, Jobs
from emilab.ui.plain import message_box, plain_label
from emilab.workflows.export.target import AlreadyThere, Saved

Save = Callable[[Path, bool, Progress], Saved]
"""Takes the path, and whether it may be replaced. Runs on a worker thread."""


class SavingDialog(QDialog):
    """A subclass fills `choices` and gives `prepare`. Closing the dialog leaves running work to finish."""

    saved = Signal(str)
    """A sentence for the status bar."""

    def __init__(self, jobs: Jobs, verb: str, show_caption: str, parent: QWidget | None) -> None:
        super().__init__(parent)
        self._jobs = jobs
        self._job: Job | None = None
        self._suffixes: tuple[str, ...] = ()
        self.result_path: Path | None = None
        self.choices = QWidget()
        self.path_edit = QLineEdit()
        self.status = plain_label(wrap=True)
        self.status.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._bar = QProgressBar(textVisible=False)
        self._browse_button = QPushButton("&Browse…", autoDefault=False)
        self._browse_button.clicked.connect(self._browse)

        buttons = QDialogButtonBox()
        buttons.addButton("Close", QDialogButtonBox.ButtonRole.RejectRole)
        buttons.rejected.connect(self.reject)
        self.show_button = buttons.addButton(show_caption, QDialogButtonBox.ButtonRole.ActionRole)
        self.stop_button = buttons.addButton("Stop", QDialogButtonBox.ButtonRole.ActionRole)
        self.save_button = buttons.addButton(verb, QDialogButtonBox.ButtonRole.AcceptRole)
        self.show_button.clicked.connect(self._show_result)
        self.stop_button.clicked.connect(self._stop)
        self.save_button.clicked.connect(self._save)

        caption = QLabel("Save &as")
        caption.setBuddy(self.path_edit)
        path_row = QHBoxLayout()
        for widget in (caption, self.path_edit, self._browse_button):
            path_row.addWidget(widget)
        layout = QVBoxLayout(self)
        layout.addWidget(self.choices, 1)
        layout.addLayout(path_row)
        for part in (self._bar, self.status, buttons):
            layout.addWidget(part)
        self.save_button.setDefault(True)
        self._show_running(False)
        jobs.changed.connect(self._follow_job)

    @property
    def running(self) -> bool:
        return self._job is not None

    def prepare(self) -> Save | None:
        """Reads the choices, on the GUI thread. None if they are incomplete, after saying why in `status`."""
        raise NotImplementedError

    def to_show(self, saved: Path) -> Path:
        return saved

    def suggest_path(self, path: Path, suffixes: tuple[str, ...]) -> None:
        """No suffixes means a folder."""
        self._suffixes = suffixes
        self.path_edit.setText(str(path))

    def chosen_path(self) -> Path:
        """A bare name goes into the home folder: nobody can see which folder a window started in."""
        text = self.path_edit.text().strip().strip('"')
        path = Path.home() / text.removeprefix("~/")
        if self._suffixes and not path.suffix and not path.is_dir():
            return path.with_suffix(self._suffixes[0])
        return path

    def _browse(self) -> None:
        dialog = QFileDialog(self, self.windowTitle(), str(self.chosen_path()))
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if self._suffixes:
            dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
            dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)
            dialog.setNameFilter(" ".join(f"*{suffix}" for suffix in self._suffixes))
        else:
            dialog.setFileMode(QFileDialog.FileMode.Directory)
            dialog.setDirectory(str(self.chosen_path().parent))
        dialog.fileSelected.connect(self._take_browsed)
        dialog.open()

    def _take_browsed(self, chosen: str) -> None:
        self.path_edit.setText(
            str(Path(chosen) if self._suffixes else Path(chosen) / self.chosen_path().name)
        )

    def _save(self) -> None:
        if not self.path_edit.text().strip():
            self.status.setText("Say where to save it.")
        elif save := self.prepare():
            self._start(save, self.chosen_path(), replace=False)

    def _start(self, save: Save, path: Path, *, replace: bool) -> None:
        def work(progress: Progress) -> Saved | AlreadyThere:
            try:
                return save(path, replace, progress)
            except AlreadyThere as taken:
                return taken

        def done(outcome: Saved | AlreadyThere) -> None:
            if not isValid(self):
                return
            if isinstance(outcome, AlreadyThere):
                self.status.clear()
                self._ask_to_replace(outcome.path, lambda: self._start(save, path, replace=True))
                return
            self.result_path = outcome.path
            self.show_button.show()
            self.status.setText("\n".join((outcome.summary, *outcome.cautions)))
            self.saved.emit(outcome.summary)

        self.result_path = None
        self._show_running(True)
        self._job = self._jobs.start(work, done, title=f"Saving {path.name}", on_error=self._fail)

    def _ask_to_replace(self, path: Path, replace: Callable[[], None]) -> None:
        box = message_box(self, f"“{path.name}” already exists in {path.parent}.\nReplace it?")
        box.setIcon(QMessageBox.Icon.Warning)
        box.addButton("Replace", QMessageBox.ButtonRole.DestructiveRole).clicked.connect(replace)
        box.setDefaultButton(box.addButton("Keep it", QMessageBox.ButtonRole.RejectRole))
        box.open()

    def _fail(self, message: str) -> None:
        if isValid(self) and self.isVisible():
            self.status.setText(f"Not saved. {message}")
        else:
            self._jobs.failed.emit(message)

    def _stop(self) -> None:
        if self._job:
            self._job.cancel()

    def _follow_job(self) -> None:
        job = self._job
        if job in self._jobs.running:
            self._bar.setRange(0, job.total)
            self._bar.setValue(job.done)
            self.status.setText(f"{job.text}…" if job.text else "")
        elif job:
            self._job = None
            self._show_running(False)
            self.status.setText("Stopped. Nothing was saved." if job.progress.cancelled else "")

    def _show_running(self, running: bool) -> None:
        for widget in (self.choices, self.path_edit, self._browse_button, self.save_button):
            widget.setEnabled(not running)
        self._bar.setRange(0, 0)
        self._bar.setVisible(running)
        self.stop_button.setVisible(running)
        self.show_button.hide()

    def _show_result(self) -> None:
        if self.result_path:
            QDesktopServices.openUrl(QUrl.fromLocalFile(self.to_show(self.result_path)))
