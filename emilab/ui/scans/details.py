"""The details of a stored scan. Only the fields that were changed are applied."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from emilab.core.scan import ScanInfo
from emilab.formats.options import LEVEL_UNITS
from emilab.ui.controls import ComboBox
from emilab.ui.dialogs.details import PLACE_AND_TIME, TypedDialog
from emilab.workflows.scans.records import corrected

_TYPED = (
    *PLACE_AND_TIME,
    ("note", "Note", "Write “ambient” if it is a scan of the ambient"),
    ("detector", "Detector of this trace", "such as quasi-peak"),
    ("bandwidth_hz", "Bandwidth", "such as 9 kHz"),
)


class ScanDialog(TypedDialog):
    def __init__(
        self, info: ScanInfo, trace_name: str, store: Callable[[ScanInfo], None], parent: QWidget
    ) -> None:
        trace = next(each for each in info.traces if each.name == trace_name)
        super().__init__(info.title, _TYPED, (info.details._asdict() | trace._asdict()).get, parent)
        self._info, self._trace, self._store = info, trace, store
        self.unit = ComboBox(({trace.unit: trace.unit or "Not stated"} | dict(LEVEL_UNITS)).items())
        self.form.addRow("Unit in the file", self.unit)
        self.form.addRow(self.problem)
        self.form.addRow(self.buttons("Save"))
        self.fit_to_width(540)

    def accept(self) -> None:
        if (values := self.changed_values()) is None:
            return
        if self.unit.value != self._trace.unit:
            values["unit"] = self.unit.value
        if values:
            self._store(corrected(self._info, self._trace.name, values))
        super().accept()
