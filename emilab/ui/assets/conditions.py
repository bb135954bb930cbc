"""A visit's conditions, as text and as a form."""

from collections.abc import Callable
from typing import Any

from PySide6.QtWidgets import QFormLayout, QLineEdit, QWidget

from emilab.core.asset import Conditions
from emilab.core.errors import EmilabError
from emilab.formats.typed_values import frequency_hz, number
from emilab.project.edits import put_record
from emilab.project.project import Project
from emilab.ui.controls import Dialog, check_box, muted_label, warning_label
from emilab.workflows.assets.ranking import AssetStatus
from emilab.workflows.assets.visits import day_text

_FIELDS: dict[str, tuple[str, Callable[[str], Any]]] = {
    "load": ("such as 310 MW", str),
    "voltage": ("such as 15.75 kV", str),
    "temperature_c": ("such as 65 °C", lambda text: number(text.rstrip(" °Cc"))),
    "instrument": ("", str),
    "bandwidth_hz": ("such as 9 kHz", frequency_hz),
    "attenuation_db": ("such as 10 dB", lambda text: number(text.rstrip(" dBDb"))),
}


def visit_text(status: AssetStatus) -> str:
    """Return the visit's day and conditions, and whatever was unpaired, not comparable or unreadable."""
    before = f"after that of {day_text(status.earlier[0])}" if status.earlier else "its first"
    lines = [f"{status.asset.title}: visit of {day_text(status.visit.day)}, {before}.", *status.remarks]
    if not (status.asset.name and status.visit.day):
        lines[0] = (
            "To compare visits, give these recordings an asset and a time under Edit ▸ Details in Review."
        )
    lines += [*map(str, status.notes), *status.problems.values()]
    return "\n".join([*lines, str(status.conditions) or "No conditions are noted."])


class ConditionsDialog(Dialog):
    def __init__(
        self, project: Project, conditions: Conditions, others: list[Conditions], parent: QWidget
    ) -> None:
        """`others` are those of the site's other assets on that day."""
        visit = conditions.visit
        super().__init__(f"Conditions of {visit.asset.title}, {day_text(visit.day)}", parent)
        self._project, self._own, self._others = project, conditions, others
        form = QFormLayout(self)
        self.fields: dict[str, QLineEdit] = {}
        for key, (name, text) in zip(_FIELDS, conditions.texts.items(), strict=True):
            self.fields[key] = QLineEdit(text, placeholderText=_FIELDS[key][0])
            form.addRow(name.capitalize(), self.fields[key])
        self.for_all = check_box("The same instrument, bandwidth and attenuation for the whole site that day")
        self.problem = warning_label()
        form.addRow(self.for_all)
        self.for_all.setVisible(bool(others))
        form.addRow(
            muted_label(
                "Levels are never corrected. Visits whose bandwidth or attenuation differ are not compared."
            )
        )
        form.addRow(self.problem)
        form.addRow(self.buttons("Save"))
        self.fit_to_width(480)

    def accept(self) -> None:
        try:
            typed = {key: text for key, field in self.fields.items() if (text := field.text().strip())}
            values = Conditions._field_defaults | {key: _FIELDS[key][1](text) for key, text in typed.items()}
            shared = {name: values[name] for name in ("instrument", "bandwidth_hz", "attenuation_db")}
            records = [self._own._replace(**values)]
            records += [each._replace(**shared) for each in self._others if self.for_all.isChecked()]
            text = f"Note the conditions of {self._own.visit.asset.title}"
            self._project.commit(text, [edit for record in records for edit in put_record(record)])
        except EmilabError as error:
            self.problem.setText(f"Not saved: {error}")
        else:
            super().accept()
