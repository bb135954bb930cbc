"""The details of a stored scan. Only the fields that were changed are applied."""

from collections.abc import Callable

from PySide6.QtWidgets import QFormLayout, QLineEdit, QWidget

from emilab.core.errors import EmilabError
from emilab.core.scan import ScanInfo
from emilab.core.units import with_prefix
from emilab.formats.options import OPTIONS
from emilab.ui.controls import ComboBox, Dialog, warning_label
from emilab.workflows.review.details import parse_details
from emilab.workflows.scans.records import corrected


class ScanDialog(Dialog):
    def __init__(
        self, info: ScanInfo, trace_name: str, store: Callable[[ScanInfo], None], parent: QWidget
    ) -> None:
        super().__init__(f"Details of {info.title}", parent)
        self._info, self._store, about = info, store, info.details
        trace = self._trace = next(each for each in info.traces if each.name == trace_name)
        bandwidth = with_prefix(trace.bandwidth_hz, "Hz") if trace.bandwidth_hz else ""
        form = QFormLayout(self)
        self.fields: dict[str, QLineEdit] = {}
        for field, caption, text, hint in (
            ("site", "Site", about.site, ""),
            ("asset", "Asset", about.asset, "The machine or station, such as G1"),
            ("point", "Measuring point", about.point, ""),
            ("sensor", "Sensor", about.sensor, ""),
            ("time", "Time", about.time.replace("T", " "), "such as 2026-03-31 14:05"),
            ("visit", "Visit", about.visit, "The day of its time, unless you give another"),
            ("note", "Note", about.note, "Write “ambient” if it is a scan of the ambient"),
            ("detector", "Detector of this trace", trace.detector, "such as quasi-peak"),
            ("bandwidth_hz", "Bandwidth", bandwidth, "such as 9 kHz"),
        ):
            self.fields[field] = QLineEdit(text, placeholderText=hint)
            form.addRow(caption, self.fields[field])
        self._first_texts = {field: edit.text() for field, edit in self.fields.items()}
        self.unit = ComboBox(
            ({trace.unit: trace.unit or "Not stated"} | dict(OPTIONS["level_unit"].choices)).items()
        )
        self.unit.show_value(trace.unit)
        self.problem = warning_label()
        form.addRow("Unit in the file", self.unit)
        form.addRow(self.problem)
        form.addRow(self.buttons("Save"))
        self.fit_to_width(500)

    def accept(self) -> None:
        typed = {
            field: edit.text()
            for field, edit in self.fields.items()
            if edit.text() != self._first_texts[field]
        }
        values = {"unit": self.unit.value} if self.unit.value != self._trace.unit else {}
        try:
            if "detector" in typed:
                values["detector"] = typed.pop("detector").strip()
            if "bandwidth_hz" in typed:
                values["bandwidth_hz"] = parse_details({"tuned_hz": typed.pop("bandwidth_hz")})["tuned_hz"]
            values |= parse_details(typed)
        except EmilabError as error:
            self.problem.setText(f"Not saved: {error}")
            return
        if values:
            self._store(corrected(self._info, self._trace.name, values))
        super().accept()
