"""The expert's severity, recommendation and retest date for one asset, saved as they are typed."""

from datetime import date
from typing import cast

from PySide6.QtCore import QDate, QEvent, QObject, QTimer, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QDateEdit,
    QFormLayout,
    QHBoxLayout,
    QPlainTextEdit,
    QWidget,
)

from emilab.core.asset import SEVERITIES, Asset
from emilab.core.errors import EmilabError
from emilab.core.units import counted
from emilab.project.project import Project
from emilab.ui.controls import ComboBox, heading
from emilab.ui.plain import plain_label
from emilab.workflows.assets.assessments import assess, last_visit, leading_assessment
from emilab.workflows.report.findings import AssetFindings

_SAVE_EVERY_MS = 1000
_USUAL_RETEST_MONTHS = 6


class AssessmentEditor(QWidget):
    """What could not be saved is kept, also for an asset no longer shown, and tried again."""

    stored = Signal(object)
    """Carries the asset."""

    def __init__(self, project: Project) -> None:
        super().__init__()
        self.problem = ""
        self._project = project
        self._asset: Asset | None = None
        self._unsaved: dict[Asset, tuple[str, str, date | None]] = {}
        self._timer = QTimer(self, singleShot=True, interval=_SAVE_EVERY_MS)
        self._timer.timeout.connect(self.store)

        self._heading = heading(wrap=True)
        self.findings = plain_label(wrap=True)
        self.severity = ComboBox({"": "Not assessed", **SEVERITIES}.items())
        self.recommendation = QPlainTextEdit(
            tabChangesFocus=True, placeholderText="What should the owner do?"
        )
        self.has_retest = QCheckBox("On")
        self.retest = QDateEdit()
        self.retest.setCalendarPopup(True)
        self.retest.setDisplayFormat("d MMM yyyy")
        self.retest.setEnabled(False)
        self.state = plain_label(wrap=True)

        retest_row = QHBoxLayout()
        retest_row.addWidget(self.has_retest)
        retest_row.addWidget(self.retest, 1)
        form = QFormLayout(self)
        form.setContentsMargins(8, 0, 0, 0)
        form.addRow(self._heading)
        form.addRow(self.findings)
        form.addRow("&Severity", self.severity)
        form.addRow("&Recommendation", self.recommendation)
        form.addRow("Retest", retest_row)
        form.addRow("", self.state)

        self.has_retest.toggled.connect(self.retest.setEnabled)
        changes = (
            self.severity.currentIndexChanged,
            self.recommendation.textChanged,
            self.has_retest.toggled,
            self.retest.dateChanged,
        )
        for changed in changes:
            changed.connect(self._note_change)
        for field in (self.severity, self.recommendation, self.has_retest, self.retest):
            field.installEventFilter(self)

    def show_asset(self, asset: Asset, found: AssetFindings) -> None:
        self.store()
        self._asset = None
        kept = leading_assessment(self._project.snapshot, asset)
        severity, recommendation, retest = self._unsaved.get(
            asset,
            (kept.severity, kept.recommendation, date.fromisoformat(kept.retest) if kept.retest else None),
        )
        self._heading.setText(" · ".join(filter(None, (asset.title, asset.site))))
        self.findings.setText(_in_short(found))
        self.severity.show_value(severity)
        self.recommendation.setPlainText(recommendation)
        self.has_retest.setChecked(retest is not None)
        usual = QDate.currentDate().addMonths(_USUAL_RETEST_MONTHS)
        self.retest.setDate(QDate(retest.year, retest.month, retest.day) if retest else usual)
        self._asset = asset
        if not self._unsaved:
            self.state.setText("Saved in the project as you type.")

    def store(self) -> bool:
        """Whether everything is on disk."""
        self._timer.stop()
        for asset, (severity, recommendation, retest) in list(self._unsaved.items()):
            try:
                visit = last_visit(self._project.snapshot, asset)
                assess(self._project, visit, severity, recommendation, retest.isoformat() if retest else "")
            except EmilabError as error:
                self.problem = str(error)
                self.state.setText(f"Not saved ({asset.title}). {error}")
                return False
            del self._unsaved[asset]
            self.state.setText("Saved.")
            self.stored.emit(asset)
        return True

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.FocusOut:
            self.store()
        return False

    def _note_change(self) -> None:
        if self._asset is None:
            return
        retest = cast(date, self.retest.date().toPython()) if self.has_retest.isChecked() else None
        self._unsaved[self._asset] = (self.severity.value, self.recommendation.toPlainText(), retest)
        self.state.setText("Saving…")
        if not self._timer.isActive():
            self._timer.start()


def _in_short(found: AssetFindings) -> str:
    names = []
    for finding in found.harmful:
        state = "" if finding.state == "agreed" else f" ({finding.state})"
        names.append(f"{finding.name}{state} in {len(finding.recording_ids)}")
    text = f"Found: {', '.join(names)}." if names else "Nothing harmful is labelled."
    total = counted(len(found.recordings), "recording")
    return f"{text}\n{len(found.recordings) - found.unreviewed:,} of {total} reviewed."
