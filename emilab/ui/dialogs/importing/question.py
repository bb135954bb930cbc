"""Asking, once for a batch, what its files leave open."""

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QComboBox, QDialogButtonBox, QLineEdit, QPlainTextEdit, QVBoxLayout, QWidget

from emilab.core.errors import EmilabError
from emilab.core.units import counted, with_prefix
from emilab.formats.reading import NeedsOption, ReadOptions
from emilab.ui.controls import Dialog, button, heading, row_of
from emilab.ui.dialogs.choosing import choose_files
from emilab.ui.plain import plain_label

_EXAMPLES = {
    "rate_hz": "such as 24000, 96 kHz or 40 MHz",
    "prps_hz": "such as 50 or 60",
    "first_line": "the number at its left",
    "metadata": "the table's file",
}


class QuestionDialog(Dialog):
    """Nothing is filled in or chosen beforehand, so a stray Enter answers nothing."""

    def __init__(self, question: NeedsOption, waiting: int, parent: QWidget) -> None:
        super().__init__("Import", parent)
        self._question = question
        self.edit = QLineEdit(placeholderText=_EXAMPLES.get(question.option, ""))
        self.choices = QComboBox(placeholderText="Choose…")
        for choice in question.choices:
            self.choices.addItem(choice.text, choice.value)
        self.choices.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.feedback = plain_label(wrap=True)
        buttons = self.buttons("Import")
        self.import_button = self.accept_button
        skip = buttons.button(QDialogButtonBox.StandardButton.Cancel)
        skip.setText("Leave them out" if waiting > 1 else "Leave it out")
        skip.setAutoDefault(False)

        layout = QVBoxLayout(self)
        name = f"{question.path.name}: " if question.path else ""
        layout.addWidget(plain_label(name + question.cause, wrap=True))
        if question.preview:
            preview = QPlainTextEdit(readOnly=True, lineWrapMode=QPlainTextEdit.LineWrapMode.NoWrap)
            preview.setPlainText(question.preview)
            preview.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
            preview.setAccessibleName("The start of the file")
            preview.setFixedHeight(preview.fontMetrics().lineSpacing() * 10)
            layout.addWidget(preview)
        layout.addWidget(heading(question.question))
        field = self.choices if question.kind == "choice" else self.edit
        field.setAccessibleName(question.question)
        browse = [button("&Browse…", self._browse)] if question.kind == "file" else []
        layout.addLayout(row_of(field, *browse))
        layout.addWidget(self.feedback)
        if waiting > 1:
            others = counted(waiting - 1, "other file")
            layout.addWidget(
                plain_label(f"Of the {others} waiting, those that do not say get the same answer.")
            )
        layout.addWidget(buttons)
        self.import_button.setDefault(True)
        self.edit.textChanged.connect(self._check)
        self.choices.currentIndexChanged.connect(self._check)
        self.setMinimumWidth(560)
        field.setFocus()
        self._check()

    @property
    def answer(self) -> str:
        return str(self.choices.currentData() or self.edit.text().strip())

    def _check(self) -> None:
        usable, feedback = bool(self.answer), ""
        try:
            if usable and (rate_hz := ReadOptions().answered(self._question.option, self.answer).rate_hz):
                feedback = f"{with_prefix(rate_hz, 'Hz')}: {rate_hz:,.10g} samples a second"
        except EmilabError as error:
            usable, feedback = False, str(error)
        self.feedback.setText(feedback)
        self.import_button.setEnabled(usable)

    def _browse(self) -> None:
        choose_files(self, self._question.question, lambda paths: self.edit.setText(str(paths[0])), one=True)
