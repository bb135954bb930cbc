"""What the model is trained and tested with: its options, and the earlier projects that it learns from."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtWidgets import QFormLayout, QListWidget, QVBoxLayout, QWidget

from emilab.learn.catalog import find_method
from emilab.learn.methods.base import SEGMENT_LENGTHS
from emilab.learn.results import SPLIT_TEXTS, Request
from emilab.project.project import is_project
from emilab.ui.controls import ComboBox, Dialog, button, check_box, muted_label, row_of, warning_label
from emilab.ui.dialogs.choosing import choose_folder
from emilab.ui.plain import plain_label

_SWITCHES = {
    "denoise": "Wavelet denoising first",
    "wavelet_by_energy": "Choose the wavelet by energy",
    "class_weights": "Let every class weigh the same",
}


class OptionsDialog(Dialog):
    def __init__(self, request: Request, on_choice: Callable[[Request], object], parent: QWidget) -> None:
        super().__init__(f"Options of {request.method}", parent)
        entry = find_method(request.method)
        self._request = request
        self.split = ComboBox(SPLIT_TEXTS.items())
        self.split.show_value(request.split)
        self.segment_length = ComboBox((length, f"{length} samples") for length in SEGMENT_LENGTHS)
        self.segment_length.show_value(request.options.segment_length)
        self.switches = {
            name: check_box(text, checked=getattr(request.options, name)) for name, text in _SWITCHES.items()
        }
        form = QFormLayout(self)
        form.addRow(plain_label(f"{entry.description}.", wrap=True))
        form.addRow("Split", self.split)
        form.addRow(
            muted_label(
                "Testing on assets that the model has never seen tells how it will do on the next one. "
                "The papers' splits test on what it has partly seen, and score higher."
            )
        )
        for name, widget in {"segment_length": self.segment_length, **self.switches}.items():
            form.addRow("Segment" if widget is self.segment_length else "", widget)
            form.setRowVisible(widget, name in entry.options)
        form.addRow(self.buttons("Apply"))
        self.fit_to_width(460)
        self.accepted.connect(lambda: on_choice(self._chosen()))

    def _chosen(self) -> Request:
        switches = {name: box.isChecked() for name, box in self.switches.items()}
        options = self._request.options._replace(segment_length=self.segment_length.value, **switches)
        return self._request._replace(split=self.split.value, options=options)


class EarlierDialog(Dialog):
    def __init__(
        self, own: Path, folders: Sequence[Path], on_choice: Callable[[list[Path]], object], parent: QWidget
    ) -> None:
        super().__init__("Learn from earlier projects", parent)
        self._own, self._folders = own, list(folders)
        self.list = QListWidget()
        self.list.addItems([str(folder) for folder in folders])
        self.problem = warning_label()
        add = button(
            "Add a project…", lambda: choose_folder(self, "Choose an earlier project", self.add, own.parent)
        )
        layout = QVBoxLayout(self)
        text = (
            "The model also learns from the labels of these projects, so a new survey starts with suggestions. "
            "They are only read. Their recordings never enter this project's list, scores, exports or report."
        )
        layout.addWidget(plain_label(text, wrap=True))
        layout.addWidget(self.list)
        layout.addLayout(row_of(add, button("Take off the list", self._remove), None))
        layout.addWidget(self.problem)
        layout.addWidget(self.buttons("Apply"))
        self.resize(560, 340)
        self.accepted.connect(lambda: on_choice(self._folders))

    def add(self, folder: Path) -> None:
        folder = folder.resolve()
        self.problem.clear()
        if not is_project(folder):
            self.problem.setText(f"{folder} is not an emilab project.")
        elif folder == self._own:
            self.problem.setText("That is this project itself.")
        elif folder not in self._folders:
            self._folders.append(folder)
            self.list.addItem(str(folder))

    def _remove(self) -> None:
        if (row := self.list.currentRow()) >= 0:
            del self._folders[row]
            self.list.takeItem(row)
