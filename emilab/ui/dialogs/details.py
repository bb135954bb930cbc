"""The details of one recording or many. Only the fields that were changed are applied."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from PySide6.QtWidgets import QFormLayout, QLineEdit, QWidget

from emilab.core.errors import EmilabError
from emilab.core.recording import RecordingInfo
from emilab.core.units import counted, with_prefix
from emilab.learn.results import SignalRef
from emilab.project.project import Project
from emilab.ui.controls import ComboBox, Dialog, muted_label, warning_label
from emilab.ui.dialogs.choosing import confirm
from emilab.workflows.assets.names import NearDuplicate, near_duplicates
from emilab.workflows.review.details import parse_details, renamed_asset, set_details, value_of

PLACE_AND_TIME = (
    ("site", "Site", ""),
    ("asset", "Asset", "The machine or station, such as G1"),
    ("point", "Measuring point", ""),
    ("sensor", "Sensor", ""),
    ("time", "Time", "such as 2026-03-31 14:05"),
    ("visit", "Visit", "The day of its time, unless you give another, such as 2026-03-30"),
)
_TYPED = (
    *PLACE_AND_TIME,
    ("tuned_hz", "Tuned frequency", "such as 1.2 MHz"),
    ("mains_hz", "Mains frequency", "Detected unless given"),
    ("note", "Note", ""),
    ("rate_hz", "Sample rate", "such as 24 kHz or 40 MS/s"),
    ("microvolts_per_unit", "Scale to µV", "The µV that a value of 1 in the file stands for"),
)
_VARIOUS = "Various: left as they are"
_UNCHANGED = object()


class TypedDialog(Dialog):
    """A form with a text field for each (field, caption, hint) of `rows`, filled in by `value_of(field)`."""

    def __init__(
        self,
        title: str,
        rows: Iterable[tuple[str, str, str]],
        value_of: Callable[[str], Any],
        parent: QWidget,
    ) -> None:
        super().__init__(f"Details of {title}", parent)
        self.form, self.problem = QFormLayout(self), warning_label()
        self.fields: dict[str, QLineEdit] = {}
        for field, caption, hint in rows:
            value = value_of(field)
            self.fields[field] = QLineEdit(
                _as_text(field, value), placeholderText=_VARIOUS if value is _UNCHANGED else hint
            )
            self.form.addRow(caption, self.fields[field])
        self._first_texts = {field: edit.text() for field, edit in self.fields.items()}

    def changed_values(self) -> dict[str, Any] | None:
        """Return the values of the fields that were changed, or None after showing what is wrong with one."""
        texts = {field: edit.text() for field, edit in self.fields.items()}
        try:
            return parse_details(dict(texts.items() - self._first_texts.items()))
        except EmilabError as error:
            self.problem.setText(f"Not saved: {error}")
            return None


class DetailsDialog(TypedDialog):
    def __init__(
        self, project: Project, infos: Sequence[RecordingInfo], place: SignalRef | None, parent: QWidget
    ) -> None:
        title = infos[0].title if len(infos) == 1 else counted(len(infos), "recording")
        super().__init__(title, _TYPED, partial(_shared, infos), parent)
        self._project, self._infos, self._place, form = project, infos, place, self.form
        signals = min((info.signals for info in infos), key=len)
        references = [(channel, signal.name) for channel, signal in enumerate(signals) if len(signals) > 1]
        self.choices: dict[str, ComboBox] = {}
        for field, caption, options in (
            ("profile", "Profile", [("emi", "EMI recording"), ("line", "Line capture (an0 to an6)")]),
            ("reference_channel", "Voltage reference", [(None, "None"), *references]),
            ("simulated", "Origin", [(False, "Measured"), (True, "Simulated")]),
        ):
            shared = _shared(infos, field)
            self.choices[field] = ComboBox(
                [(_UNCHANGED, _VARIOUS), *options] if shared is _UNCHANGED else options
            )
            self.choices[field].show_value(shared)
            form.addRow(caption, self.choices[field])
        form.addRow(
            muted_label(
                "Labels stay on their samples when the rate changes. Each profile has its own classes: the labels "
                "of the other one are kept, and return when you change back."
            )
        )
        form.addRow(self.problem)
        form.addRow(self.buttons("Save"))
        self.fit_to_width(540)

    def accept(self) -> None:
        chosen = {
            field: choice.value for field, choice in self.choices.items() if choice.value is not _UNCHANGED
        }
        if (values := self.changed_values()) is not None:
            self._save(values | chosen, (), ())

    def _save(
        self, values: dict[str, Any], different: Sequence[NearDuplicate], same: Sequence[NearDuplicate]
    ) -> None:
        """First ask about each new name that resembles one in use. The answers so far are passed on."""
        named = [
            renamed_asset(info, values, same) for info in self._infos if values.keys() & {"site", "asset"}
        ]
        pairs = near_duplicates(self._project.snapshot, named) if named else []
        if pair := next((each for each in pairs if each not in different), None):
            confirm(
                self,
                pair.question,
                "The same",
                lambda: self._save(values, different, (*same, pair)),
                "Different",
                lambda: self._save(values, (*different, pair), same),
            )
            return
        try:
            set_details(self._project, self._infos, values, self._place, different=different, same=same)
        except EmilabError as error:
            self.problem.setText(f"Not saved: {error}")
        else:
            super().accept()


def _shared(infos: Sequence[RecordingInfo], field: str) -> Any:
    values = {value_of(info, field) for info in infos}
    return values.pop() if len(values) == 1 else _UNCHANGED


def _as_text(field: str, value: Any) -> str:
    if value is None or value is _UNCHANGED:
        return ""
    if field.endswith("_hz"):
        return with_prefix(value, "Hz", digits=12)
    return (
        value.replace("T", " ")
        if field == "time"
        else f"{value:.12g}"
        if isinstance(value, float)
        else str(value)
    )
