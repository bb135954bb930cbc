"""Choosing the assets of a report, and writing the expert's assessment of each."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QFormLayout,
    QHBoxLayout,
    QHeaderView,
    QLineEdit,
    QMessageBox,
    QPushButton,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from emilab.core.asset import SEVERITIES, Asset
from emilab.core.progress import Progress
from emilab.learn.results import Result, Scores, Suggestions
from emilab.project.project import Project
from emilab.ui.assets.assessment_editor import AssessmentEditor
from emilab.ui.controls import RoomyCells
from emilab.ui.dialogs.saving import Save, SavingDialog
from emilab.ui.jobs import Jobs
from emilab.ui.plain import message_box, plain_tooltip
from emilab.workflows.assets.assessments import leading_assessment, recordings_by_asset
from emilab.workflows.export.target import Saved, usual_folder
from emilab.workflows.report.document import EXAMPLES, SUFFIXES, check_report_target, write_report
from emilab.workflows.report.findings import harmful_class_names, review
from emilab.workflows.report.model import model_results

_ASSET, _SITE, _FOUND, _SEVERITY = range(4)


class ReportDialog(SavingDialog):
    """`results` are those of training that are up to date, of either profile. Show it with `open`."""

    assessed = Signal()
    """An assessment was saved, so the project has a new snapshot."""

    def __init__(
        self, project: Project, jobs: Jobs, results: Sequence[Result] = (), parent: QWidget | None = None
    ) -> None:
        super().__init__(jobs, "&Make report", "&Open report", parent)
        self.setWindowTitle("Report")
        self._project = project
        self._results = tuple(results)
        self._recordings = recordings_by_asset(project.snapshot)
        self.items: dict[Asset, QTreeWidgetItem] = {}

        self.asset_list = QTreeWidget()
        self.editor = AssessmentEditor(project)
        self.title_edit = QLineEdit(placeholderText="Survey report")
        self.every_figure = QCheckBox(f"Plot every &finding, not only {EXAMPLES} examples of each")
        self.with_scores = QCheckBox("Add the model's &confusion matrix")
        self.with_suggestions = QCheckBox(
            "Add the model's su&ggestions for unreviewed recordings, marked as such"
        )
        self._fill_list()
        self._lay_out()
        self.asset_list.currentItemChanged.connect(self._follow_asset)
        self.editor.stored.connect(self._show_severity)
        self.editor.setEnabled(bool(self.items))
        if self.items:
            self.asset_list.setCurrentItem(next(iter(self.items.values())))
        name = f"{project.folder.name} report {date.today()}.html"
        self.suggest_path(usual_folder(project.folder) / name, SUFFIXES)
        self.asset_list.setFocus()
        self.resize(1080, 600)

    def chosen_assets(self) -> list[Asset]:
        return [
            asset for asset, item in self.items.items() if item.checkState(_ASSET) == Qt.CheckState.Checked
        ]

    def prepare(self) -> Save | None:
        if not self.editor.store():
            return None
        snapshot, cache, assets = self._project.snapshot, self._project.cache, self.chosen_assets()
        title, every_figure = self.title_edit.text(), self.every_figure.isChecked()
        boxes = ((Scores, self.with_scores), (Suggestions, self.with_suggestions))
        kinds = [kind for kind, box in boxes if box.isChecked()]

        def save(path: Path, replace: bool, progress: Progress) -> Saved:
            check_report_target(path, replace=replace)
            results = model_results(snapshot, cache, kinds, progress, known=self._results)
            return write_report(
                snapshot,
                path,
                progress,
                assets=assets,
                title=title,
                every_figure=every_figure,
                results=results,
                replace=replace,
            )

        return save

    def reject(self) -> None:
        if self.editor.store():
            super().reject()
            return
        box = message_box(self, "What you wrote about this asset could not be saved.", self.editor.problem)
        leave = box.addButton("Close and lose it", QMessageBox.ButtonRole.DestructiveRole)
        leave.clicked.connect(lambda: self.done(0))
        box.setDefaultButton(box.addButton("Go back", QMessageBox.ButtonRole.RejectRole))
        box.open()

    def hideEvent(self, event: QHideEvent) -> None:
        self.editor.store()
        super().hideEvent(event)

    def _fill_list(self) -> None:
        self.asset_list.setRootIsDecorated(False)
        self.asset_list.setItemDelegate(RoomyCells(self.asset_list))
        self.asset_list.setUniformRowHeights(True)
        self.asset_list.setHeaderLabels(["Asset", "Site", "Found", "Severity"])
        for asset, infos in self._recordings.items():
            found = ", ".join(harmful_class_names(self._project.snapshot, infos))
            item = QTreeWidgetItem(self.asset_list, [asset.title, asset.site, found, self._severity(asset)])
            item.setCheckState(_ASSET, Qt.CheckState.Checked)
            item.setToolTip(_FOUND, plain_tooltip(found))
            self.items[asset] = item
        self.asset_list.setColumnHidden(_SITE, len({asset.site for asset in self.items}) < 2)
        header = self.asset_list.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(_FOUND, QHeaderView.ResizeMode.Stretch)

    def _lay_out(self) -> None:
        self.all_button = QPushButton("Tick all", autoDefault=False)
        self.none_button = QPushButton("Tick none", autoDefault=False)
        self.all_button.clicked.connect(lambda: self._tick(Qt.CheckState.Checked))
        self.none_button.clicked.connect(lambda: self._tick(Qt.CheckState.Unchecked))
        ticks = QHBoxLayout()
        ticks.addWidget(self.all_button)
        ticks.addWidget(self.none_button)
        ticks.addStretch()
        left = QVBoxLayout()
        left.addWidget(self.asset_list)
        left.addLayout(ticks)
        top = QHBoxLayout()
        top.addLayout(left, 13)
        top.addWidget(self.editor, 10)
        form = QFormLayout()
        form.addRow("&Title", self.title_edit)
        for box in (self.every_figure, self.with_suggestions, self.with_scores):
            form.addRow("", box)
        layout = QVBoxLayout(self.choices)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(top, 1)
        layout.addSpacing(6)
        layout.addLayout(form)

    def _tick(self, state: Qt.CheckState) -> None:
        for item in self.items.values():
            item.setCheckState(_ASSET, state)

    def _severity(self, asset: Asset) -> str:
        return SEVERITIES.get(leading_assessment(self._project.snapshot, asset).severity, "Not assessed")

    def _follow_asset(self, item: QTreeWidgetItem | None) -> None:
        if item:
            asset = list(self.items)[self.asset_list.indexOfTopLevelItem(item)]
            self.editor.show_asset(asset, review(self._project.snapshot, self._recordings[asset]))

    def _show_severity(self, asset: Asset) -> None:
        self.items[asset].setText(_SEVERITY, self._severity(asset))
        self.assessed.emit()
