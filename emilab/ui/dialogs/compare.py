"""All methods of a profile side by side, on the same folds, with the honest split beside the paper's."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QVBoxLayout, QWidget

from emilab.core.profile import Profile
from emilab.core.progress import Progress
from emilab.learn.catalog import methods_of
from emilab.learn.results import NotEnoughLabels
from emilab.learn.scores import Scores
from emilab.learn.training.trainer import Trainer
from emilab.project.project import Project
from emilab.ui.controls import (
    PROFILE_NAMES,
    DeleteWhenDone,
    Dialog,
    TextTable,
    button,
    heading,
    muted_label,
    row_of,
)
from emilab.ui.jobs import Jobs
from emilab.ui.plain import plain_label
from emilab.workflows.training import score_table
from emilab.workflows.training.models import open_earlier
from emilab.workflows.training.runs import Comparison, chosen_request, compare


class CompareDialog(Dialog):
    """It leaves the window free, so labelling can go on while it works."""

    _arrived = Signal(object)

    def __init__(
        self,
        project: Project,
        jobs: Jobs,
        profile: Profile,
        earlier: Sequence[Path],
        on_choice: Callable[[str], object],
        parent: QWidget,
    ) -> None:
        super().__init__(f"Methods for {PROFILE_NAMES[profile]}", parent)
        self._jobs = jobs
        self._names = [entry.name for entry in methods_of(profile)]
        self.rows: list[Comparison] = []
        self.titles = heading("The honest split"), heading("The paper's protocol")
        papers = score_table.PAPER_HEADINGS if profile == "emi" else score_table.HEADINGS
        self.tables = TextTable(list(score_table.HEADINGS)), TextTable(list(papers))
        self.status, self.notes = plain_label(wrap=True), muted_label()
        layout = QVBoxLayout(self)
        for title, table in zip(self.titles, self.tables, strict=True):
            layout.addWidget(title)
            layout.addWidget(table, 1)
        use = button(
            "Use the selected method", lambda: on_choice(self._names[max(self.tables[0].currentRow(), 0)])
        )
        self.tables[1].setSelectionMode(TextTable.SelectionMode.NoSelection)
        layout.addWidget(self.notes)
        layout.addWidget(self.status)
        layout.addLayout(row_of(use, None, self.buttons()))
        self.resize(1020, 520)
        self._show_rows()
        snapshot, cache, arrive = project.snapshot, project.cache, self._arrived.emit

        def work(progress: Progress) -> None:
            teachers = [open_earlier(folder) for folder in earlier]
            for row in compare(
                Trainer(cache), snapshot, chosen_request(snapshot, profile), progress, teachers
            ):
                arrive(row)

        DeleteWhenDone(self, jobs, lambda: self.job in jobs.running)
        self._arrived.connect(self._take, Qt.ConnectionType.QueuedConnection)
        self._problem = ""
        self.job = jobs.start(work, lambda _: None, title="Comparing methods", on_error=self._fail)
        jobs.changed.connect(self._follow_job)

    def done(self, result: int) -> None:
        self.job.cancel()
        super().done(result)

    def _take(self, row: Comparison) -> None:
        self.rows.append(row)
        self._show_rows()

    def _fail(self, message: str) -> None:
        self._problem = message
        self._follow_job()

    def _follow_job(self) -> None:
        job = self.job
        if job in self._jobs.running:
            name = self._names[min(len(self.rows), len(self._names) - 1)]
            self.status.setText(
                f"{name}. {job.text}: {job.done:,} of {job.total:,}" if job.total else f"{name}…"
            )
        else:
            self.status.setText(self._problem or ("Stopped." if job.progress.cancelled else ""))

    def _show_rows(self) -> None:
        sides: tuple[list[Scores | NotEnoughLabels], ...] = (
            [row.honest for row in self.rows],
            [row.paper for row in self.rows],
        )
        for title, table, results in zip(self.titles, self.tables, sides, strict=True):
            waiting = [[name] for name in self._names[len(results) :]]
            table.fill([*map(score_table.figures, results), *waiting])
            if caption := score_table.caption(results):
                title.setText(caption)
        self.notes.setText("\n".join(score_table.notes(self.rows)[:6]))
