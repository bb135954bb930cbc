"""The foot of the window: the two pages, how far the review is, background work, and whether all is saved."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QProgressBar, QSizePolicy, QTabBar, QWidget

from emilab.core.units import counted
from emilab.ui.controls import button, heading, muted_label, row_of, show_text
from emilab.ui.dialogs.expert import NameField
from emilab.ui.jobs import Job, Jobs
from emilab.ui.plain import plain_label, plain_tooltip


class StatusBar(QWidget):
    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self._jobs = jobs
        self.pages = QTabBar(shape=QTabBar.Shape.RoundedSouth, drawBase=False)
        self.pages.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for title, tip in (("Review", "Look, listen and label"), ("Assets", "Which machine got worse")):
            self.pages.setTabToolTip(self.pages.addTab(title), f"{tip} (Ctrl+Tab)")
        self.count = heading()
        self.message = plain_label()
        self.message.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.work = muted_label(wrap=False)
        self.work.setMaximumWidth(420)
        self.bar = QProgressBar(textVisible=False)
        self.bar.setFixedSize(160, 12)
        self.cancel = button("Cancel", self._cancel)
        self.watched, self.who = muted_label(wrap=False), muted_label(wrap=False)
        self.watched.setMaximumWidth(240)
        self.name = NameField()
        self.saved, self.is_saved = plain_label(), True
        # Long names must not widen the window.
        for label in (self.work, self.watched, self.who):
            label.setMinimumWidth(1)
        row = row_of(
            self.count,
            self.message,
            self.work,
            self.bar,
            self.cancel,
            self.watched,
            self.who,
            self.name,
            self.saved,
        )
        row.insertWidget(0, self.pages)
        row.setContentsMargins(8, 0, 8, 2)
        row.setSpacing(14)
        row.setStretch(2, 1)
        self.setLayout(row)
        self.setFixedHeight(self.cancel.sizeHint().height() + 2)
        jobs.changed.connect(self._show_work)
        self._show_work()

    def say(self, text: str) -> None:
        self.message.setText(text.partition("\n")[0])
        self.message.setToolTip(plain_tooltip(text))

    def show_saved(self, saved: bool) -> None:
        self.is_saved = saved
        self.show_waiting(0)

    def show_waiting(self, changes: int) -> None:
        """Show how many changes are not on disk yet, or else whether the last was saved."""
        settled = "✓ Saved" if self.is_saved else "✗ Last change not saved"
        self.saved.setText(f"Saving {counted(changes, 'change')}…" if changes else settled)
        self.saved.setForegroundRole(
            QPalette.ColorRole.WindowText if self.is_saved else QPalette.ColorRole.BrightText
        )

    def show_expert(self, name: str, *, blind: bool) -> None:
        """Show the expert's name, or a field that asks for it."""
        self.who.setText(", ".join(filter(None, (name and f"Expert: {name}", "blind mode" * blind))))
        self.name.setVisible(not name)

    def show_watched(self, folder: str) -> None:
        show_text(self.watched, f"Watching {Path(folder).name}" if folder else "")
        self.watched.setToolTip(plain_tooltip(folder))

    def clear(self) -> None:
        self.name.hide()
        self.pages.hide()
        for label in (self.count, self.message, self.watched, self.who, self.saved):
            label.clear()

    def shown_job(self) -> Job | None:
        return next((job for job in self._jobs.running if job.title), None)

    def _cancel(self) -> None:
        if job := self.shown_job():
            job.cancel()
            self.say(f"Cancelled: {job.title}")

    def _show_work(self) -> None:
        job = self.shown_job()
        for widget in (self.work, self.bar, self.cancel):
            widget.setVisible(job is not None)
        if job:
            self.work.setText(f"{job.title}: {job.done:,} of {job.total:,}" if job.total else f"{job.title}…")
            self.bar.setRange(0, 1000 if job.total else 0)
            self.bar.setValue(1000 * job.done // max(job.total, 1))
