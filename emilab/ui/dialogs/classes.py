"""Adding, renaming, merging and retiring the classes of a profile."""

from collections.abc import Callable

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QGridLayout, QLineEdit, QVBoxLayout, QWidget

from emilab.core.errors import EmilabError
from emilab.core.profile import LabelClass, Profile
from emilab.project.project import Project
from emilab.ui.controls import (
    PROFILE_NAMES,
    ComboBox,
    Dialog,
    TextTable,
    button,
    check_box,
    heading,
    muted_label,
    warning_label,
)
from emilab.workflows.review import classes


class ClassesDialog(Dialog):
    changed = Signal()

    def __init__(self, project: Project, profile: Profile, parent: QWidget) -> None:
        super().__init__(f"Classes: {PROFILE_NAMES[profile]}", parent)
        self._project, self._profile = project, profile
        self._listed: list[LabelClass] = []
        self.table = TextTable(["Key", "Name", "Kind", "Labels", "State"], 1)
        self.table.itemSelectionChanged.connect(self._show_selected)
        self.new_name = QLineEdit(placeholderText="Name of a new class")
        self.new_harmful = check_box("Harmful", checked=True)
        self.new_name.returnPressed.connect(self._add)
        self.name = QLineEdit()
        self.name.returnPressed.connect(self._rename)
        self.harmful = check_box("Harmful")
        self.harmful.clicked.connect(
            lambda on: self._on_selected(lambda item: classes.set_harmful(project, item, on))
        )
        self.target = ComboBox()
        self.merge = button("Merge into", self._merge, "The selected class's labels then count as that class")
        self.retire = button(
            "Retire",
            lambda: self._on_selected(self._retire_or_bring_back),
            "A retired class keeps its labels, but has no key and is not trained on",
        )
        self.problem = warning_label()
        grid = QGridLayout()
        rows = (
            (heading("Selected class"),),
            (button("Rename to", self._rename), self.name, self.harmful),
            (self.merge, self.target, self.retire),
            (heading("New class"),),
            (button("Add", self._add), self.new_name, self.new_harmful),
        )
        for row, widgets in enumerate(rows):
            for column, widget in enumerate(widgets):
                grid.addWidget(widget, row, column)
        layout = QVBoxLayout(self)
        layout.addWidget(self.table, 1)
        layout.addLayout(grid)
        for part in (self.problem, muted_label("Each change is saved at once. Edit ▸ Undo takes it back.")):
            layout.addWidget(part)
        layout.addWidget(self.buttons())
        self.resize(560, 600)
        self._show_classes()
        self.new_name.setFocus(Qt.FocusReason.OtherFocusReason)

    def _show_classes(self) -> None:
        snapshot = self._project.snapshot
        counts = classes.label_counts(snapshot)
        row = max(self.table.currentRow(), 0)
        self._listed = [item for item in snapshot.classes.values() if item.profile == self._profile]
        self.table.fill(
            (
                item.key.upper() if item.active else "",
                item.name,
                "harmful" if item.harmful else "harmless",
                f"{counts[item.id]:,}",
                classes.standing(snapshot, item),
            )
            for item in self._listed
        )
        self.table.selectRow(min(row, len(self._listed) - 1))
        self._show_selected()

    def _selected(self) -> LabelClass:
        return self._listed[min(max(self.table.currentRow(), 0), len(self._listed) - 1)]

    def _show_selected(self) -> None:
        item = self._selected()
        self.name.setText(item.name)
        self.harmful.setChecked(item.harmful)
        self.retire.setText(
            "Separate again" if item.merged_into else "Bring back" if item.retired else "Retire"
        )
        self.target.offer((other, other.name) for other in self._listed if other.active and other != item)
        self.merge.setEnabled(self.target.count() > 0 and not item.merged_into)

    def _add(self) -> None:
        name, harmful = self.new_name.text(), self.new_harmful.isChecked()
        if name and self._apply(
            lambda: classes.add_class(self._project, self._profile, name, harmful=harmful)
        ):
            self.new_name.clear()
            self.new_harmful.setChecked(True)
            self.table.selectRow(len(self._listed) - 1)

    def _rename(self) -> None:
        self._on_selected(lambda item: classes.rename_class(self._project, item, self.name.text()))

    def _merge(self) -> None:
        self._on_selected(lambda item: classes.merge_classes(self._project, item, self.target.value))

    def _retire_or_bring_back(self, item: LabelClass) -> None:
        if item.merged_into:
            classes.separate_class(self._project, item)
        else:
            classes.set_retired(self._project, item, not item.retired)

    def _on_selected(self, change: Callable[[LabelClass], None]) -> None:
        self._apply(lambda: change(self._selected()))

    def _apply(self, change: Callable[[], object]) -> bool:
        try:
            change()
        except EmilabError as error:
            self.problem.setText(str(error))
            return False
        self.problem.clear()
        self._show_classes()
        self.changed.emit()
        return True
