"""The expert's severity, recommendation and retest date for a visit, saved as they are typed, and their history."""

import time

from PySide6.QtCore import QDate, QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QDateEdit, QPlainTextEdit

from emilab.core.asset import SEVERITIES, Assessment, Visit
from emilab.core.errors import EmilabError
from emilab.project.project import Project
from emilab.ui.controls import Ask, ComboBox, check_box, muted_label, row_of, show_text, warning_label
from emilab.ui.panels import Panel
from emilab.workflows.assets import assessments
from emilab.workflows.assets.visits import day_text

_SAVE_EVERY_MS = 1000
_SITTING_S = 600
_USUAL_RETEST_MONTHS = 6


class AssessmentPanel(Panel):
    """One sitting at a visit makes one version. What could not be saved is kept, and tried again."""

    def __init__(self, project: Project, ask: Ask) -> None:
        super().__init__("Assessment")
        self.unsaved: dict[Visit, tuple[str, str, str]] = {}
        self._project, self._ask = project, ask
        self._visit: Visit | None = None
        self._sitting = "", 0.0
        self._filling = False
        self._timer = QTimer(self, singleShot=True, interval=_SAVE_EVERY_MS)
        self._timer.timeout.connect(self.store)

        self.subject, self.problem, self.difference = muted_label(), warning_label(), warning_label()
        self.severity = ComboBox({"": "Not assessed", **SEVERITIES}.items())
        self.severity.setAccessibleName("Severity")
        self.recommendation = QPlainTextEdit(
            tabChangesFocus=True, placeholderText="What should the owner do?"
        )
        self.has_retest = check_box("Retest")
        self.retest = QDateEdit()
        self.retest.setCalendarPopup(True)
        self.retest.setDisplayFormat("d MMM yyyy")
        self.history = QPlainTextEdit(readOnly=True, tabChangesFocus=True, placeholderText="No history yet")
        self.body.addWidget(self.subject)
        row = row_of(self.severity, self.has_retest, self.retest)
        row.setStretch(0, 1)
        self.body.addLayout(row)
        for part in (self.recommendation, self.problem, self.difference, self.history):
            self.body.addWidget(part, isinstance(part, QPlainTextEdit))
            part.setMinimumHeight(part.fontMetrics().height())
        self.problem.hide()

        self.has_retest.toggled.connect(self.retest.setEnabled)
        self.retest.setEnabled(False)
        for changed in (self.severity.currentIndexChanged, self.has_retest.toggled):
            changed.connect(lambda: self._note_change(0))
        for changed in (self.recommendation.textChanged, self.retest.dateChanged):
            changed.connect(lambda: self._note_change(_SAVE_EVERY_MS))
        for field in (self.recommendation, self.retest):
            field.installEventFilter(self)
        self.show_visit(None)

    def show_visit(self, visit: Visit | None) -> None:
        if visit != self._visit:
            self.end_sitting()
        snapshot, is_other, self._visit = self._project.snapshot, visit != self._visit, visit
        self.setEnabled(visit is not None)
        current = assessments.current_assessments(snapshot).get(visit, []) if visit else []
        own = (assessments.verdict(each) for each in current if each.expert == self._project.expert)
        wanted = self.unsaved.get(visit, next(own, ("", "", ""))) if visit else ("", "", "")
        if is_other or wanted != self._typed():
            self._fill(*wanted)
        self.subject.setText(f"{visit.asset.full_title} · {day_text(visit.day)}" if visit else "")
        opinions = "; ".join(
            f"{each.expert}: {SEVERITIES.get(each.severity, 'no severity')}" for each in current
        )
        show_text(self.difference, f"Assessments differ. {opinions}" * assessments.disagree(current))
        versions = assessments.assessment_history(snapshot, visit.asset) if visit else []
        if (text := "\n\n".join(_entry(each, versions) for each in versions)) != self.history.toPlainText():
            self.history.setPlainText(text)

    def store(self) -> None:
        self._timer.stop()
        if self.unsaved:
            self._ask(self._save)

    def end_sitting(self) -> None:
        self.store()
        self._sitting = "", 0.0

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.FocusOut:
            self.store()
        return False

    def _save(self) -> None:
        for visit, typed in list(self.unsaved.items()):
            amending = self._sitting[0] if time.monotonic() - self._sitting[1] < _SITTING_S else ""
            try:
                self._sitting = (
                    assessments.assess(self._project, visit, *typed, amending=amending),
                    time.monotonic(),
                )
            except EmilabError as error:
                # A box for each attempt would come up every second while the expert types.
                show_text(self.problem, f"Not saved ({visit.asset.title}). {error}")
                self._timer.start(10 * _SAVE_EVERY_MS)
                return
            del self.unsaved[visit]
        self.problem.hide()

    def _typed(self) -> tuple[str, str, str]:
        retest = self.retest.date().toString(Qt.DateFormat.ISODate) * self.has_retest.isChecked()
        return self.severity.value, self.recommendation.toPlainText(), retest

    def _fill(self, severity: str, recommendation: str, retest: str) -> None:
        self._filling = True
        self.severity.show_value(severity)
        self.recommendation.setPlainText(recommendation)
        self.has_retest.setChecked(bool(retest))
        usual = QDate.currentDate().addMonths(_USUAL_RETEST_MONTHS)
        self.retest.setDate(QDate.fromString(retest, Qt.DateFormat.ISODate) if retest else usual)
        self._filling = False

    def _note_change(self, delay_ms: int) -> None:
        if self._visit and not self._filling:
            self.unsaved[self._visit] = self._typed()
            if not (delay_ms and self._timer.isActive()):
                self._timer.start(delay_ms)


def _entry(version: Assessment, versions: list[Assessment]) -> str:
    replaced = ", since replaced" * any(version.id in each.replaces for each in versions)
    severity = SEVERITIES.get(
        version.severity, "No severity" if any(assessments.verdict(version)) else "Withdrawn"
    )
    retest = f", retest {day_text(version.retest)}" * bool(version.retest)
    by = f"{version.expert}, {day_text(version.when)}{replaced}"
    return (
        f"Visit of {day_text(version.visit.day)}: {severity}{retest} ({by})\n{version.recommendation}".strip()
    )
