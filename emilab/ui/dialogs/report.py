"""Choosing a report's visit, assets and plots, and writing its first page."""

from collections.abc import Collection, Mapping
from datetime import date
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QFormLayout,
    QHBoxLayout,
    QHeaderView,
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)
from shiboken6 import isValid

from emilab.core.asset import Asset, Visit
from emilab.core.errors import EmilabError
from emilab.core.progress import Progress
from emilab.core.recording import RecordingInfo
from emilab.project.project import Project
from emilab.ui.controls import ComboBox, RoomyCells, row_of
from emilab.ui.dialogs.choosing import choose_files
from emilab.ui.dialogs.saving import Save, SavingDialog
from emilab.ui.jobs import Job, Jobs
from emilab.workflows.assets.assessments import assets_named
from emilab.workflows.assets.ranking import AssetStatus, Ranking, project_ranking, rank_assets
from emilab.workflows.assets.visits import day_text
from emilab.workflows.export.target import Saved, usual_folder
from emilab.workflows.report.cover import Cover, read_logo, store_cover, stored_cover
from emilab.workflows.report.coverage import coverage_of
from emilab.workflows.report.document import (
    PLOTTED,
    SUFFIXES,
    USUAL_TITLE,
    PlotKey,
    ReportChoices,
    plot_key,
    plottable,
    write_report,
)
from emilab.workflows.report.wording import found_in

_TICKED, _UNTICKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked


class ReportDialog(SavingDialog):
    """`listed` are the recordings that the list's filter shows, if it has one. They set what is ticked at first."""

    def __init__(
        self,
        project: Project,
        jobs: Jobs,
        listed: Collection[RecordingInfo] | None = None,
        parent: QWidget | None = None,
    ) -> None:
        super().__init__(jobs, "&Make report", "&Open report", parent)
        self.setWindowTitle("Report")
        self._project = project
        self._ranking: Ranking | None = None
        self._ranking_job: Job | None = None
        self._summary_day: str | None = None
        self._logo = stored_cover(project.snapshot, "").logo
        visits = {Visit.of(info.details) for info in listed or ()}
        self._unticked = set(() if listed is None else assets_named(project.snapshot, (), ()))
        self._unticked -= {visit.asset for visit in visits}
        self.assets: dict[Asset, QTreeWidgetItem] = {}
        self.plots: dict[PlotKey, QTreeWidgetItem] = {}

        days = sorted(
            {Visit.of(info.details).day for info in project.snapshot.recordings.values()} - {""}, reverse=True
        )
        self.visit = ComboBox(
            [("", "The latest"), *((day, day_text(day)) for day in days)], lambda _: self._rank()
        )
        self.visit.show_value(max((visit.day for visit in visits), default=""))
        self.form = ComboBox(
            [(".html", "Web page, to print"), (".docx", "Word file, to edit")], self._take_suffix
        )
        self.asset_list = QTreeWidget()
        self.title, self.client = QLineEdit(placeholderText=USUAL_TITLE), QLineEdit()
        self.summary = QPlainTextEdit(
            tabChangesFocus=True, placeholderText="Your answer to the client, in a few lines"
        )
        self.logo = QPushButton(autoDefault=False)
        self.logo.clicked.connect(self._change_logo)
        self.with_suggestions = QCheckBox("Count su&ggestions for unreviewed signals, marked as such")
        self.with_suggestions.setChecked(True)
        self.with_suggestions.toggled.connect(self._rank)
        self.with_scores = QCheckBox("Add the model's &confusion matrix")
        cover = stored_cover(project.snapshot, "")
        self.title.setText(cover.title)
        self.client.setText(cover.client)
        self._lay_out()
        self._show_logo()
        self.suggest_path(
            usual_folder(project.folder) / f"{project.folder.name} report {date.today()}.html", SUFFIXES
        )
        self.resize(1080, 600)
        self._rank()

    def prepare(self) -> Save | None:
        if (ranking := self._ranking) is None:
            self.status.setText("The assets are still being measured.")
            return None
        if not self._store():
            return None
        assets = {asset for asset in ranking.visits if asset not in self._unticked_now()}
        plots = {key for key, item in self.plots.items() if item.checkState(0) == _TICKED}
        choices, project = (
            ReportChoices(self._cover(), assets, plots, self.with_scores.isChecked()),
            self._project,
        )

        def save(path: Path, replace: bool, progress: Progress) -> Saved:
            return write_report(project, ranking, choices, path, progress, replace=replace)

        return save

    def reject(self) -> None:
        """What could not be saved holds the dialog open once, with the cause."""
        if self.status.text().startswith("Not saved") or self._store():
            if self._ranking_job:
                self._ranking_job.cancel()
            super().reject()

    def _cover(self) -> Cover:
        return Cover(
            self.title.text().strip(),
            self.client.text().strip(),
            self._logo,
            self.summary.toPlainText().strip(),
        )

    def _store(self) -> bool:
        try:
            if self._summary_day is not None:
                store_cover(self._project, self._summary_day, self._cover())
        except EmilabError as error:
            self.status.setText(f"Not saved: your text. {error}")
            return False
        return True

    def _unticked_now(self) -> set[Asset]:
        shown = {asset for asset, item in self.assets.items() if item.checkState(0) == _UNTICKED}
        return shown | (self._unticked - self.assets.keys())

    def _rank(self) -> None:
        project, day, suggests = self._project, self.visit.value, self.with_suggestions.isChecked()

        def rank(progress: Progress) -> Ranking:
            if suggests:
                return project_ranking(project, progress, day)
            return rank_assets(project, (), progress, day)

        def done(ranking: Ranking) -> None:
            if isValid(self) and job is self._ranking_job:
                self._show(ranking)

        if self._ranking_job:
            self._ranking_job.cancel()
        self._ranking = None
        self.status.setText("Measuring the assets…")
        job = self._ranking_job = self._jobs.start(rank, done, title="Measuring", on_error=self._fail)

    def _show(self, ranking: Ranking) -> None:
        self._ranking, self._unticked = ranking, self._unticked_now()
        picked = {key: item.checkState(0) for key, item in self.plots.items()}
        self.asset_list.clear()
        self.assets, self.plots = {}, {}
        self.status.clear()
        try:
            coverage = coverage_of(ranking, None)
        except EmilabError as error:
            self.status.setText(str(error))
            return
        for status in (*coverage.assets, *coverage.left_out):
            self._add_row(status, picked)
        if (day := max(coverage.days, default="")) != self._summary_day and self._store():
            typed = self.summary.toPlainText() if self._summary_day is None else ""
            self._summary_day = day
            self.summary.setPlainText(typed or stored_cover(self._project.snapshot, day).summary)

    def _add_row(self, status: AssetStatus, picked: Mapping[PlotKey, Qt.CheckState]) -> None:
        found, severity = (
            "".join(run.text for run in found_in(status)),
            status.severity_text or "Not assessed",
        )
        item = QTreeWidgetItem(
            self.asset_list, [status.asset.full_title, found, day_text(status.visit.day), severity]
        )
        item.setCheckState(0, _UNTICKED if status.asset in self._unticked else _TICKED)
        self.assets[status.asset] = item
        for number, finding in enumerate(plottable(status)):
            plot = QTreeWidgetItem(
                item, [f"Plot {finding.setup.title}", f"{finding.name()}  {finding.level_text}"]
            )
            self.plots[key := plot_key(status, finding)] = plot
            plot.setCheckState(0, picked.get(key, _TICKED if number < PLOTTED else _UNTICKED))

    def _change_logo(self) -> None:
        def take(paths: list[Path]) -> None:
            try:
                self._logo = read_logo(paths[0])
            except EmilabError as error:
                self.status.setText(str(error))
            self._show_logo()

        if self._logo:
            self._logo = ""
            self._show_logo()
        else:
            choose_files(self, "Logo", take, "Pictures (*.png *.jpg *.jpeg)", one=True)

    def _show_logo(self) -> None:
        self.logo.setText("Remove the logo" if self._logo else "Choose a picture…")

    def _take_suffix(self, suffix: str) -> None:
        self.path_edit.setText(str(self.chosen_path().with_suffix(suffix)))

    def _tick(self, state: Qt.CheckState) -> None:
        for item in self.assets.values():
            item.setCheckState(0, state)

    def _lay_out(self) -> None:
        self.asset_list.setItemDelegate(RoomyCells(self.asset_list))
        self.asset_list.setUniformRowHeights(True)
        self.asset_list.setHeaderLabels(["Asset. Open it to pick its plots", "Found", "Visit", "Severity"])
        header = self.asset_list.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(1, QHeaderView.ResizeMode.Stretch)
        every, none = QPushButton("Tick all", autoDefault=False), QPushButton("Tick none", autoDefault=False)
        every.clicked.connect(lambda: self._tick(_TICKED))
        none.clicked.connect(lambda: self._tick(_UNTICKED))
        left = QVBoxLayout()
        left.addWidget(self.asset_list)
        left.addLayout(row_of(every, none, None))
        form = QFormLayout()
        rows: dict[str, QWidget] = {
            "&Visit": self.visit,
            "&Title": self.title,
            "C&lient": self.client,
            "Logo": self.logo,
            "&Summary": self.summary,
            "&Format": self.form,
        }
        for caption, field in rows.items():
            form.addRow(caption, field)
        form.addRow(self.with_suggestions)
        form.addRow(self.with_scores)
        layout = QHBoxLayout(self.choices)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(left, 3)
        layout.addLayout(form, 2)
