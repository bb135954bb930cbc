"""The lower right of the window: the method, its scores and its confusion matrix."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QScrollArea, QSizePolicy

from emilab.core.profile import Profile
from emilab.core.snapshot import Snapshot
from emilab.learn.catalog import find_method, methods_of
from emilab.learn.results import NotEnoughLabels
from emilab.learn.scores import Scores
from emilab.ui.controls import (
    ComboBox,
    button,
    heading,
    muted_label,
    percent,
    show_text,
    smaller,
    warning_label,
)
from emilab.ui.panels import Panel
from emilab.ui.plain import plain_label, plain_tooltip
from emilab.ui.review.matrix_view import MatrixView
from emilab.ui.shell.training import ModelState
from emilab.workflows.training import score_table
from emilab.workflows.training.runs import chosen_request

_BLIND = "Blind mode hides the scores, since they would tell where you differ from others."


class ModelPanel(Panel):
    method_chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__("Model")
        self.method = ComboBox(on_choice=self.method_chosen.emit)
        self.options = button("Options…", tip="How the model is tested, and the method's settings")
        self.activity, self.problem, self.notes = muted_label(wrap=False), warning_label(), muted_label()
        self.headline, self.split, self.needs = heading(), plain_label(wrap=True), plain_label(wrap=True)
        self.matrix = MatrixView()
        self.headline.setWordWrap(True)
        for label in (self.activity, self.split, self.notes):
            label.setFont(smaller(label.font()))
        for label in (self.needs, self.notes):
            label.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.activity.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._notes_area = QScrollArea(widgetResizable=True)
        self._notes_area.setFrameShape(QFrame.Shape.NoFrame)
        self._notes_area.setWidget(self.notes)
        self._notes_area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._notes_area.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._notes_area.setMinimumHeight(2 * self.notes.fontMetrics().lineSpacing())
        self.header.addWidget(self.method, 1)
        self.header.addWidget(self.options)
        self.body.setSpacing(2)
        for part in (self.problem, self.headline, self.split):
            self.body.addWidget(part)
        self.body.addWidget(self.matrix, 100)
        self.body.addWidget(self.needs, 100)
        self.body.addWidget(self._notes_area, 1)
        self.body.addWidget(self.activity)

    def show_model(
        self, snapshot: Snapshot, profile: Profile, model: ModelState, *, paused: bool, blind: bool
    ) -> None:
        request = chosen_request(snapshot, profile)
        self.method.offer((entry.name, entry.name) for entry in methods_of(profile))
        self.method.show_value(request.method)
        self.method.setToolTip(plain_tooltip(find_method(request.method).description))
        # Another method's scores must never stand under this one's name.
        outcome = model.outcome if model.outcome and model.outcome.request == request and not blind else None
        scores = outcome if isinstance(outcome, Scores) else None
        self.activity.setText(_activity(model, scores, paused))
        show_text(self.problem, model.problem)
        self.needs.setText(_BLIND if blind else outcome.text if isinstance(outcome, NotEnoughLabels) else "")
        self.needs.setVisible(scores is None)
        self.matrix.setVisible(scores is not None)
        is_new = scores is not self.matrix.scores
        self.matrix.show_scores(scores, snapshot.classes)
        # The sentences of the last finished test stay meanwhile, so that the matrix does not jump at each fold.
        if is_new and (scores is None or scores.finished):
            show_text(self.headline, _headline(scores) if scores else "")
            show_text(self.split, _explanation(scores) if scores else "")
            self.notes.setText("\n".join(score_table.score_notes(scores)) if scores else "")
        self._notes_area.setVisible(bool(self.notes.text()))


def _activity(model: ModelState, scores: Scores | None, paused: bool) -> str:
    if paused:
        return "Paused, out of date" if model.stale else "Paused"
    if not model.awaited:
        return "Out of date" if model.problem else ""
    if scores and not scores.finished:
        return f"Testing, part {scores.folds_done} of {scores.fold_count}…"
    return model.activity or ("Out of date: retraining…" if scores else "Training…")


def _headline(scores: Scores) -> str:
    if scores.tests_one_class:
        return "Only one class is tested"
    if not scores.tested:
        return "No score yet"
    whole_lines = (line.replace(" ", "\N{NO-BREAK SPACE}") for line in score_table.harm_lines(scores))
    return ". ".join(whole_lines) or f"Accuracy {percent(scores.accuracy)}"


def _explanation(scores: Scores) -> str:
    if not scores.tested:
        return "A score needs labels that were given with no suggestion in view."
    likely = f" (probably {score_table.interval_text(scores)})" if scores.interval else ""
    by_file = "by the model file" + " (optimistic)" * scores.headline_optimistic
    split = by_file if scores.model_name else f"split {scores.split_text}"
    return (
        f"{percent(scores.accuracy)}{likely} right of {score_table.tested_text(scores)}, {split}. "
        f"{score_table.baseline_text(scores)}"
    )
