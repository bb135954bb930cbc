"""Importing with options: details from the names with a preview, phases, reference, profile and labels."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QTableWidget,
    QTableWidgetItem,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from emilab.core.errors import EmilabError
from emilab.core.units import counted
from emilab.formats.options import ENCODINGS
from emilab.ui.controls import Dialog
from emilab.ui.plain import plain_label, plain_tooltip
from emilab.ui.theme import colours
from emilab.workflows.importing.pattern import FIELDS
from emilab.workflows.importing.plan import (
    Batch,
    PlannedRecording,
    plan_entries,
    preview_table,
)
from emilab.workflows.importing.settings import ImportSettings

_PREVIEW_ROWS = 200
_MISFITS_SHOWN = 5
_TYPING_PAUSE_MS = 150
_PATTERN_HELP = (
    "To take details from the names, describe the end of a path such as {}. A slash parts folders, "
    "and * stands for any text. Files that differ only in their phase become one recording."
)
_PROFILES = (
    ("Choose by sample rate and length", None),
    ("EMI: the nine EMI classes", "emi"),
    ("Line: a mains cycle at MS/s, classes an0 to an6", "line"),
)
_MATRICES = (
    ("Ask how they are arranged", None),
    *((f"Phase-resolved (PRPS): each row is a mains cycle at {hz:g} Hz", hz) for hz in (50.0, 60.0)),
)


def _choice(items: Sequence[tuple[str, object]]) -> QComboBox:
    box = QComboBox()
    for caption, value in items:
        box.addItem(caption, value)
    return box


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
        self.profile = _choice(_PROFILES)
        self.matrices = _choice(_MATRICES)
        self.encoding = _choice(
            [("Unicode, or this computer's own", None), *((text, name) for name, text in ENCODINGS)]
        )
        self.reference = QComboBox(editable=True)
        self.reference.addItems(["", *channel_names])
        if reference_edit := self.reference.lineEdit():
            reference_edit.setPlaceholderText(
                "None. Choose the channel that holds the mains voltage, if one does"
            )
        self.preview = QTableWidget()
        self.preview.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.preview.setWordWrap(False)
        self.preview.setAlternatingRowColors(True)
        self.preview.setTabKeyNavigation(False)
        self.preview.setAccessibleName("What the names give")
        self.preview.verticalHeader().hide()
        self.preview.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.preview.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.status = plain_label(wrap=True)
        buttons = self.buttons("Import")
        self.import_button = self.accept_button

        example = "/".join(batch.files[0].path.parts[-3:]) if batch.files else "North/G1_20261102_1400.wav"
        layout = QVBoxLayout(self)
        layout.addWidget(plain_label(f"{batch.description}. {room}"))
        layout.addWidget(plain_label(_PATTERN_HELP.format(example), wrap=True))
        form = self.form = QFormLayout()
        form.addRow("Details in the &names", self.pattern)
        form.addRow("", self._field_buttons())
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
        prps_hz, encoding = (
            self.matrices.currentData() or read.prps_hz,
            self.encoding.currentData() or read.encoding,
        )
        return ImportSettings(
            replace(read, prps_hz=prps_hz, encoding=encoding),
            profile=self.profile.currentData(),
            pattern=self.pattern.text(),
            reference=self.reference.currentText().strip(),
            labels_from_folders=self.from_folders.isChecked(),
        )

    def _field_buttons(self) -> QHBoxLayout:
        row = QHBoxLayout()
        for field, caption in FIELDS.items():
            button = QToolButton()
            button.setText(caption)
            button.setToolTip(f"Puts {{{field}}} into the pattern")
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            button.clicked.connect(partial(self._insert, f"{{{field}}}"))
            row.addWidget(button)
        row.addStretch()
        return row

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
        self.preview.clear()
        self.preview.setRowCount(len(rows))
        self.preview.setColumnCount(len(captions))
        self.preview.setHorizontalHeaderLabels(captions)
        for index, row in enumerate(rows):
            for column, text in enumerate(row):
                item = QTableWidgetItem(text)
                item.setToolTip(plain_tooltip(text))
                if shown[index].misfit:
                    item.setForeground(QColor(colours().warning))
                self.preview.setItem(index, column, item)
        self.preview.resizeColumnsToContents()
        for column in range(len(captions)):
            self.preview.setColumnWidth(column, self.preview.columnWidth(column) + 24)
