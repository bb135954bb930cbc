"""The lower right of the window: the method, its confusion matrix and its scores."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSizePolicy, QVBoxLayout, QWidget

from emilab.core.profile import Profile
from emilab.core.snapshot import Snapshot
from emilab.core.units import counted
from emilab.learn.catalog import find_method, methods_of
from emilab.learn.results import NotEnoughLabels, Scores
from emilab.ui.controls import (
    ComboBox,
    button,
    heading,
    muted_label,
    percent,
    row_of,
    show_text,
    smaller,
    warning_label,
)
from emilab.ui.plain import plain_label, plain_tooltip
from emilab.ui.review.matrix_view import MatrixView
from emilab.ui.shell.training import ModelState
from emilab.workflows.training.runs import chosen_request

_BLIND = "Blind mode hides the scores, since they would tell where you differ from others."
_PAPERS_PROTOCOLS = ("segment", "holdout")


class ModelPanel(QWidget):
    method_chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.method = ComboBox(on_choice=self.method_chosen.emit)
        self.options = button("Options…", tip="How the model is tested, and the method's settings")
        self.activity = muted_label(wrap=False)
        self.problem = warning_label()
        self.needs = plain_label(wrap=True)
        self.needs.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.matrix = MatrixView()
        self.headline, self.split, self.harm = heading(), plain_label(wrap=True), plain_label(wrap=True)
        self.notes = muted_label()
        self.notes.setAlignment(Qt.AlignmentFlag.AlignTop)
        for label in (self.activity, self.notes):
            label.setFont(smaller(label.font()))
            label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.activity.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        title, result = (
            row_of(heading("Model"), self.method, self.options),
            row_of(self.headline, self.activity),
        )
        title.setStretch(1, 1)
        result.setStretch(1, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        layout.addLayout(title)
        layout.addWidget(self.problem)
        layout.addLayout(result)
        for part in (self.split, self.harm):
            layout.addWidget(part)
        layout.addWidget(self.matrix, 1)
        layout.addWidget(self.needs, 1)
        layout.addWidget(self.notes)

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
        self.matrix.show_scores(scores, snapshot.classes)
        self.matrix.setVisible(scores is not None)
        self.needs.setVisible(scores is None)
        self.needs.setText(_BLIND if blind else outcome.text if isinstance(outcome, NotEnoughLabels) else "")
        self.headline.setText(_headline(scores) if scores else "")
        show_text(self.split, _split_text(scores) if scores else "")
        show_text(self.harm, _harm_text(scores) if scores else "")
        notes = _notes(scores) if scores else []
        more = f" (+{len(notes) - 1} more: point here)" if notes[1:] else ""
        show_text(self.notes, notes[0] + more if notes else "")
        self.notes.setToolTip(plain_tooltip("\n".join(notes)))


def _activity(model: ModelState, scores: Scores | None, paused: bool) -> str:
    if paused:
        return "Paused, out of date" if model.stale else "Paused"
    if not model.awaited:
        return "Out of date" if model.problem else ""
    if scores and not scores.finished:
        return f"Fold {scores.folds_done} of {scores.fold_count}…"
    return model.activity or ("Out of date: retraining…" if scores else "Training…")


def _headline(scores: Scores) -> str:
    if scores.tests_one_class:
        return "Only one class is tested"
    return f"Accuracy {percent(scores.accuracy)}"


def _split_text(scores: Scores) -> str:
    tested = counted(int(scores.in_headline.sum()), "simulated signal" if scores.simulated else "signal")
    flattering = (
        ", which flatters" if scores.split in _PAPERS_PROTOCOLS and not scores.headline_optimistic else ""
    )
    return f"{tested}, split {scores.split_text}{flattering}"


def _harm_text(scores: Scores) -> str:
    if scores.harmful.all() or not scores.harmful.any():
        return ""
    return (
        f"Harmful: recall {percent(scores.detection.recall)}, precision {percent(scores.detection.precision)}"
    )


def _notes(scores: Scores) -> list[str]:
    apart = "" if scores.headline_optimistic else " Not counted in the accuracy."
    return [
        *(f"* {why.rstrip('.')}.{apart}" for why in dict.fromkeys(scores.optimistic) if why),
        *scores.notes,
    ]
