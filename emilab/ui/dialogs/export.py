"""The one dialog for every export."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QListWidget,
    QRadioButton,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from emilab.core.profile import Profile
from emilab.core.units import counted
from emilab.learn.catalog import methods_of
from emilab.project.project import Project
from emilab.ui.dialogs.saving import Save, SavingDialog
from emilab.ui.jobs import Jobs
from emilab.ui.plain import plain_label
from emilab.workflows.export.exporters import EXPORTERS, Exporter, choose, export, labelled_profiles
from emilab.workflows.export.samples import MOST_SAMPLES, default_segment_length
from emilab.workflows.export.target import usual_folder
from emilab.workflows.training.runs import chosen_request

_FILE_TYPES = {".csv": "CSV", ".xlsx": "Excel workbook", ".parquet": "Parquet"}
_PROFILES = {"emi": "EMI recordings", "line": "Line captures"}
_DATASET = (
    "It comes with folds that keep each asset and recording together, and a card that describes it. "
    "Unsure, mixed and disputed labels are included and marked."
)


class ExportDialog(SavingDialog):
    """`filtered_ids` are the recordings that the window's list shows. Show it with `open`."""

    def __init__(
        self, project: Project, jobs: Jobs, filtered_ids: Sequence[str], parent: QWidget | None = None
    ) -> None:
        super().__init__(jobs, "&Export", "Show in &folder", parent)
        self.setWindowTitle("Export")
        self._project = project
        self._filtered_ids = [key for key in filtered_ids if key in project.snapshot.recordings]

        self.formats = QListWidget()
        self.formats.setSpacing(2)
        self.formats.addItems([exporter.title for exporter in EXPORTERS.values()])
        self.formats.setFixedWidth(self.formats.sizeHintForColumn(0) + 36)
        self.formats.setAccessibleName("What to export")
        self._description = plain_label(wrap=True)
        self.everything = QRadioButton(f"All: {self._tally(list(project.snapshot.recordings))}")
        self.everything.setChecked(True)
        self.filtered = QRadioButton(f"The current filter: {self._tally(self._filtered_ids)}")
        self.filtered.setEnabled(0 < len(self._filtered_ids) < len(project.snapshot.recordings))
        self.file_type, self.profile, self.method = QComboBox(), QComboBox(), QComboBox()
        self.segment_length = QSpinBox(minimum=2, maximum=MOST_SAMPLES, singleStep=1000, suffix=" samples")
        self.examples = QCheckBox("Add outlines of confirmed examples, to show as similar signals")
        self._lay_out()

        self.formats.currentRowChanged.connect(self._follow_format)
        self.everything.toggled.connect(self._follow_recordings)
        self.profile.activated.connect(self._follow_profile)
        self.file_type.activated.connect(self._suggest)
        self.path_edit.setText(str(usual_folder(project.folder) / "export"))
        self._suggested_stem = "export"
        self.formats.setCurrentRow(0)
        self._follow_recordings()
        self.formats.setFocus()
        self.resize(760, 360)

    @property
    def exporter(self) -> Exporter:
        return list(EXPORTERS.values())[self.formats.currentRow()]

    @property
    def _takes_one_profile(self) -> bool:
        return bool(self.exporter.write_dataset or self.exporter.options)

    def prepare(self) -> Save:
        exporter = self.exporter
        choice = choose(
            self._project,
            self._recording_ids(),
            profile=self.profile.currentData() if self._takes_one_profile else None,
            segment_length=self.segment_length.value(),
            method=self.method.currentData() if exporter.name == "features" else "",
            examples=self.examples.isChecked(),
        )
        return lambda path, replace, progress: export(exporter, choice, path, progress, replace=replace)

    def to_show(self, saved: Path) -> Path:
        return saved if saved.is_dir() else saved.parent

    def _lay_out(self) -> None:
        self._form = QFormLayout()
        self._form.addRow("Recordings", self.everything)
        self._form.addRow("", self.filtered)
        self._form.addRow("&Profile", self.profile)
        self._form.addRow("&Method", self.method)
        self._form.addRow("&Segment length", self.segment_length)
        self._form.addRow("", self.examples)
        self._form.addRow("File &type", self.file_type)
        side = QVBoxLayout()
        side.addWidget(self._description)
        side.addSpacing(10)
        side.addLayout(self._form)
        side.addStretch()
        row = QHBoxLayout(self.choices)
        row.setContentsMargins(0, 0, 0, 6)
        row.addWidget(self.formats)
        row.addSpacing(8)
        row.addLayout(side, 1)

    def _tally(self, recording_ids: Sequence[str]) -> str:
        labelled = sum(bool(self._project.snapshot.labels.get(key)) for key in recording_ids)
        return f"{counted(len(recording_ids), 'recording')}, {labelled:,} labelled"

    def _recording_ids(self) -> list[str]:
        return self._filtered_ids if self.filtered.isChecked() else list(self._project.snapshot.recordings)

    def _follow_format(self) -> None:
        exporter = self.exporter
        self._description.setText(exporter.description + (f" {_DATASET}" if exporter.write_dataset else ""))
        self.file_type.clear()
        for suffix in exporter.suffixes:
            self.file_type.addItem(_FILE_TYPES.get(suffix, suffix), suffix)
        self._show_rows()
        self._suggest()

    def _follow_recordings(self) -> None:
        before = self.profile.currentData()
        self.profile.clear()
        for profile in labelled_profiles(self._project.snapshot, self._recording_ids()):
            self.profile.addItem(_PROFILES[profile], profile)
        self.profile.setCurrentIndex(max(self.profile.findData(before), 0))
        if before is None or self.profile.currentData() != before:
            self._follow_profile()
        self._show_rows()

    def _follow_profile(self) -> None:
        profile: Profile = self.profile.currentData() or "emi"
        snapshot = self._project.snapshot
        self.method.clear()
        for entry in methods_of(profile):
            self.method.addItem(entry.name, entry.name)
        self.method.setCurrentText(chosen_request(snapshot, profile).method)
        infos = choose(self._project, self._recording_ids(), profile=profile).recordings
        self.segment_length.setValue(
            default_segment_length(info for info in infos if snapshot.labels.get(info.id))
        )

    def _show_rows(self) -> None:
        exporter = self.exporter
        self._form.setRowVisible(self.profile, self._takes_one_profile and self.profile.count() > 1)
        self._form.setRowVisible(self.method, exporter.name == "features")
        self._form.setRowVisible(self.segment_length, "segment_length" in exporter.options)
        self._form.setRowVisible(self.examples, "examples" in exporter.options)
        for button in (self.everything, self.filtered):
            self._form.setRowVisible(button, exporter.name not in ("model", "scans"))
        self._form.setRowVisible(self.file_type, len(exporter.suffixes) > 1)

    def _suggest(self) -> None:
        """Keeps the folder, and a name that the user typed."""
        path = self.chosen_path()
        known = any(path.suffix.lower() in exporter.suffixes for exporter in EXPORTERS.values())
        typed_stem = path.stem if known else path.name
        stem = f"{self._project.folder.name} {self.exporter.name}"
        name = (stem if typed_stem == self._suggested_stem else typed_stem) + (
            self.file_type.currentData() or ""
        )
        self._suggested_stem = stem
        suffixes = sorted(self.exporter.suffixes, key=lambda suffix: suffix != self.file_type.currentData())
        self.suggest_path(path.parent / name, tuple(suffixes))
