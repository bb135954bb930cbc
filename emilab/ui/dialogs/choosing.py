"""Asking for files, a folder, a word or a yes, without nesting an event loop."""

from collections.abc import Callable
from pathlib import Path

import platformdirs
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QLineEdit, QMessageBox, QVBoxLayout, QWidget

from emilab.ui.controls import Dialog
from emilab.ui.plain import message_box, plain_label
from emilab.workflows.demo import demo_folder


def choose_files(
    parent: QWidget,
    title: str,
    on_choice: Callable[[list[Path]], object],
    kinds: str = "",
    *,
    one: bool = False,
) -> None:
    dialog = _file_dialog(parent, title, None)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile if one else QFileDialog.FileMode.ExistingFiles)
    dialog.setNameFilter(kinds or "All files (*)")
    dialog.filesSelected.connect(lambda names: on_choice([Path(name) for name in names]))
    dialog.open()


def choose_folder(
    parent: QWidget, title: str, on_choice: Callable[[Path], object], start: Path | None = None
) -> None:
    dialog = _file_dialog(parent, title, start)
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    dialog.fileSelected.connect(lambda name: on_choice(Path(name)))
    dialog.open()


def ask_text(parent: QWidget, title: str, prompt: str, text: str, on_answer: Callable[[str], object]) -> None:
    dialog, field = Dialog(title, parent), QLineEdit(text)
    field.selectAll()
    layout = QVBoxLayout(dialog)
    for part in (plain_label(prompt), field, dialog.buttons("OK")):
        layout.addWidget(part)
    dialog.accepted.connect(lambda: on_answer(field.text()))
    dialog.open()


def confirm(
    parent: QWidget,
    question: str,
    yes: str,
    on_yes: Callable[[], object],
    no: str = "Cancel",
    on_no: Callable[[], object] | None = None,
) -> None:
    """Enter, the key that accepts suggestions, answers no. With `on_no`, that is an answer beside Cancel."""
    box = message_box(parent, question)
    box.setIcon(QMessageBox.Icon.Question)
    box.addButton(yes, QMessageBox.ButtonRole.AcceptRole)
    refusal = box.addButton(no, QMessageBox.ButtonRole.RejectRole)
    box.setDefaultButton(refusal)
    if on_no:
        refusal.clicked.connect(lambda: on_no())
        box.setEscapeButton(box.addButton("Cancel", QMessageBox.ButtonRole.RejectRole))
    box.accepted.connect(on_yes)
    box.open()


def beside_project(widget: QWidget) -> Path:
    """Return where files are saved by default: the folder that holds the open project, or else the documents."""
    holder: QWidget | None = widget
    while holder and not holder.windowFilePath():
        holder = holder.parentWidget()
    project = Path(holder.windowFilePath()) if holder else demo_folder()
    return platformdirs.user_documents_path() if project == demo_folder() else project.parent


def _file_dialog(parent: QWidget, title: str, start: Path | None) -> QFileDialog:
    dialog = QFileDialog(parent, title, str(start or ""))
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return dialog
