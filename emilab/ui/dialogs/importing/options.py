"""Importing with options: details from the names with a preview, phases, reference, profile and labels."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QVBoxLayout, QWidget

from emilab.core.errors import EmilabError
from emilab.core.units import counted
from emilab.formats.options import ENCODINGS
from emilab.ui.controls import ComboBox, Dialog, TextTable, button, row_of
from emilab.ui.plain import plain_label, plain_tooltip
from emilab.ui.theme import colours
from emilab.workflows.importing.pattern import FIELDS
from emilab.workflows.importing.plan import Batch, PlannedRecording, plan_entries, preview_table
from emilab.workflows.importing.settings import ImportSettings

_PREVIEW_ROWS = 200
_MISFITS_SHOWN = 5
_TYPING_PAUSE_MS = 150
_PATTERN_HELP = (
    "To take details from the names, describe the end of a path such as {}. A slash parts folders, "
    "and * stands for any text. Files that differ only in their phase become one recording."
)
_PROFILES = {
    None: "Choose by sample rate and length",
    "emi": "EMI: the nine EMI classes",
    "line": "Line: a mains cycle at MS/s, classes an0 to an6",
}
_MATRICES: dict[float | None, str] = {
    None: "Ask how they are arranged",
    **{hz: f"Phase-resolved (PRPS): each row is a mains cycle at {hz:g} Hz" for hz in (50.0, 60.0)},
}


class ImportDialog(Dialog):
    """`channel_names` are those of the first file. It starts from `settings`."""

    def __init__(
        self, batch: Batch, settings: ImportSettings, channel_names: Sequence[str], room: str, parent: QWidget
    ) -> None:
        super().__init__("Import with options", parent)
        self._batch, self._start = batch, settings
        self.pattern = QLineEdit(
            settings.pattern, placeholderText="such as {site}/{asset}_{time}", clearButtonEnabled=True
        )
        self.from_folders = QCheckBox("Each file's &folder is named after its class")
        self.profile, self.matrices = ComboBox(_PROFILES.items()), ComboBox(_MATRICES.items())
        self.encoding = ComboBox([(None, "Unicode, or this computer's own"), *ENCODINGS])
        self.reference = QComboBox(editable=True)
        self.reference.addItems(["", *channel_names])
        if reference_edit := self.reference.lineEdit():
            reference_edit.setPlaceholderText(
                "None. Choose the channel that holds the mains voltage, if one does"
            )
        self.preview = TextTable(["Recording"], None)
        self.preview.setAccessibleName("What the names give")
        self.status = plain_label(wrap=True)
        buttons = self.buttons("Import")
        self.import_button = self.accept_button

        example = "/".join(batch.files[0].path.parts[-3:]) if batch.files else "North/G1_20261102_1400.wav"
        layout = QVBoxLayout(self)
        layout.addWidget(plain_label(f"{batch.description}. {room}"))
        layout.addWidget(plain_label(_PATTERN_HELP.format(example), wrap=True))
        form = self.form = QFormLayout()
        inserts = (
            button(caption, partial(self._insert, f"{{{field}}}"), f"Puts {{{field}}} into the pattern")
            for field, caption in FIELDS.items()
        )
        form.addRow("Details in the &names", self.pattern)
        form.addRow("", row_of(*inserts, None))
        form.addRow("Labels", self.from_folders)
        form.addRow("&Profile", self.profile)
        form.addRow("Voltage &reference", self.reference)
        form.addRow("&Matrices", self.matrices)
        form.addRow("&Alphabet of text files", self.encoding)
        layout.addLayout(form)
        layout.addWidget(self.preview, 1)
        layout.addWidget(self.status)
        layout.addWidget(buttons)
        self.import_button.setDefault(True)
        self.resize(900, 600)

        self._pause = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MS)
        self._pause.timeout.connect(self._refresh)
        self.pattern.textChanged.connect(lambda: self._pause.start())
        self.from_folders.toggled.connect(self._refresh)
        self._refresh()

    @property
    def settings(self) -> ImportSettings:
        read = self._start.read
        return ImportSettings(
            replace(
                read,
                prps_hz=self.matrices.value or read.prps_hz,
                encoding=self.encoding.value or read.encoding,
            ),
            profile=self.profile.value,
            pattern=self.pattern.text(),
            reference=self.reference.currentText().strip(),
            labels_from_folders=self.from_folders.isChecked(),
        )

    def _insert(self, text: str) -> None:
        self.pattern.insert(text)
        self.pattern.setFocus()

    def accept(self) -> None:
        self._refresh()
        if self.import_button.isEnabled():
            super().accept()

    def _refresh(self) -> None:
        self._pause.stop()
        try:
            entries = plan_entries(self._batch, self.settings)
        except EmilabError as error:
            self.status.setText(str(error))
            self.import_button.setEnabled(False)
            self._show(plan_entries(self._batch, ImportSettings()))
            return
        misfits = sum(bool(entry.misfit) for entry in entries)
        joined = sum(bool(entry.phases) for entry in entries)
        sentences = (
            (joined, f"The phases form {counted(joined, 'recording')}."),
            (misfits, f"The pattern does not fit {counted(misfits, 'file')}, which will get no details."),
            (entries[_PREVIEW_ROWS:] or misfits > _MISFITS_SHOWN, "The list shows only the first."),
        )
        self.status.setText(" ".join(sentence for applies, sentence in sentences if applies))
        self.import_button.setEnabled(True)
        unfitting = [entry for entry in entries if entry.misfit][:_MISFITS_SHOWN]
        self._show([*unfitting, *(entry for entry in entries if not entry.misfit)])

    def _show(self, entries: list[PlannedRecording]) -> None:
        shown = entries[:_PREVIEW_ROWS]
        captions, rows = preview_table(shown)
        self.preview.setColumnCount(len(captions))
        self.preview.setHorizontalHeaderLabels(captions)
        self.preview.fill(rows)
        for row, entry in enumerate(shown):
            for column in range(len(captions)):
                if item := self.preview.item(row, column):
                    item.setToolTip(plain_tooltip(item.text()))
                    if entry.misfit:
                        item.setForeground(QColor(colours().warning))
