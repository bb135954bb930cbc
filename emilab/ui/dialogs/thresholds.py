"""Two choices of a probability, each with what it would cost: triage, and accepting in bulk."""

from collections import Counter
from collections.abc import Callable, Mapping, Set

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSlider, QVBoxLayout, QWidget

from emilab.core.profile import LabelClass
from emilab.core.units import counted
from emilab.learn import ranking
from emilab.learn.ranking import BulkPreview
from emilab.learn.results import Predictions
from emilab.ui.controls import Dialog, check_box, heading, muted_label, percent, show_text, warning_label
from emilab.ui.plain import plain_label

_OPTIMISTIC = "These figures are optimistic: the model may have been tested on assets that it had seen."


class _ThresholdDialog(Dialog):
    def __init__(
        self, title: str, about: str, accept_text: str, lowest: int, start: int, parent: QWidget
    ) -> None:
        super().__init__(title, parent)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(lowest, 99)
        self.slider.setValue(start)
        self.slider.valueChanged.connect(lambda _: self.preview())
        self.threshold_text, self.effect, self.caution = heading(), plain_label(wrap=True), warning_label()
        self.effect.setMinimumHeight(7 * self.fontMetrics().lineSpacing())
        self.effect.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.column = QVBoxLayout(self)
        for part in (muted_label(about), self.threshold_text, self.slider, self.effect, self.caution):
            self.column.addWidget(part)
        self.column.addWidget(self.buttons(accept_text))
        self.setMinimumWidth(540)

    @property
    def threshold(self) -> float:
        return self.slider.value() / 100

    def preview(self) -> None:
        raise NotImplementedError


class TriageDialog(_ThresholdDialog):
    def __init__(
        self, suggestions: Predictions, on_choice: Callable[[float], object], parent: QWidget
    ) -> None:
        about = "Look first at what is probably harmful. A lower threshold finds more faults and more false alarms."
        super().__init__("Triage", about, "List them, most likely first", 1, 50, parent)
        self._suggestions = suggestions
        self.accepted.connect(lambda: on_choice(self.threshold))
        self.preview()

    def preview(self) -> None:
        tested, flagged = ranking.triage(self._suggestions, self.threshold)
        faults, harmless = tested.found + tested.missed, tested.false_alarms + tested.cleared
        found = (
            f"{tested.found:,} of {faults:,} ({percent(tested.recall)})"
            if faults
            else "no harmful label to test on"
        )
        alarms = (
            f"{tested.false_alarms_per_1000:.0f} in 1,000 harmless signals ({tested.false_alarms:,} of {harmless:,})"
            if harmless
            else "no harmless label to test on"
        )
        self.threshold_text.setText(f"Probability of anything harmful: {self.threshold:.0%} or more")
        self.effect.setText(
            "On labels given without a suggestion, which the model was not trained on:\n"
            f"    Faults found: {found}\n    False alarms: {alarms}\n\n"
            f"This flags {counted(len(flagged), 'unlabelled signal')} "
            f"in {counted(len({place.recording_id for place in flagged}), 'recording')}."
        )
        show_text(self.caution, _OPTIMISTIC if self._suggestions.optimistic else "")
        self.accept_button.setEnabled(bool(flagged))


class AcceptDialog(_ThresholdDialog):
    def __init__(
        self,
        suggestions: Predictions,
        classes: Mapping[str, LabelClass],
        listed: set[str] | None,
        on_choice: Callable[[BulkPreview], object],
        parent: QWidget,
        hidden: Set[str] = frozenset(),
    ) -> None:
        """`listed` are the recordings that a filter has left, if there is one. The `hidden` ones are spared."""
        about = (
            "Unlabelled signals get their suggestion as a label, in one undo step. Such labels are marked as "
            "accepted in bulk: they are exported, but the model neither learns from them nor is tested on them."
        )
        super().__init__("Accept suggestions", about, "Accept", 50, 95, parent)
        self._suggestions, self._classes, self._listed = suggestions, classes, listed
        self._shown = {key for key, _ in suggestions.signals} - hidden
        self.only_listed = check_box("Only the recordings in the list", checked=True)
        self.only_listed.toggled.connect(lambda _: self.preview())
        self.column.insertWidget(3, self.only_listed)
        self.only_listed.setVisible(listed is not None)
        self.accepted.connect(lambda: on_choice(self.previewed))
        self.preview()

    def preview(self) -> None:
        among = (
            self._shown & self._listed
            if self._listed is not None and self.only_listed.isChecked()
            else self._shown
        )
        self.previewed = bulk = ranking.bulk_preview(self._suggestions, self.threshold, among)
        self.threshold_text.setText(f"Probability of {self.threshold:.0%} or more")
        counts = Counter(
            " + ".join(self._classes[each].name for each in ids if each in self._classes)
            for ids in bulk.class_ids
        )
        by_class = ", ".join(f"{count:,} {name}" for name, count in counts.most_common())
        self.effect.setText(
            f"{counted(len(bulk.places), 'signal')}: {by_class}\n\n"
            f"Expected errors: {bulk.expected_errors:,.1f}\n"
            f"Expected faults labelled as harmless: {bulk.expected_missed_faults:,.1f}\n"
            f"In testing, {bulk.tested_wrong:,} of {counted(bulk.tested, 'such suggestion')} proved wrong."
            if bulk.places
            else "No unlabelled signal has a suggestion as probable as that."
        )
        show_text(self.caution, _OPTIMISTIC if self._suggestions.optimistic else "")
        self.accept_button.setEnabled(bool(bulk.places))
        self.accept_button.setText(f"Accept {counted(len(bulk.places), 'suggestion')}")
