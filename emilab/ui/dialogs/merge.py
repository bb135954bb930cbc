"""Showing everything that a merge will change, before it is made."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem, QVBoxLayout, QWidget

from emilab.project.project import Project
from emilab.ui.controls import Dialog
from emilab.ui.jobs import Jobs
from emilab.ui.plain import plain_label
from emilab.workflows.merge_changes import Change
from emilab.workflows.merging import MergePreview, apply_merge, preview_merge

_OPEN_UP_TO = 12


def offer_merge(
    parent: QWidget,
    project: Project,
    jobs: Jobs,
    other: Path,
    on_merged: Callable[[str], None],
) -> None:
    """Preview the merge of another project. `on_merged` gets its summary, if the expert goes ahead."""

    def merge(preview: MergePreview) -> None:
        jobs.start(
            lambda progress: apply_merge(project, preview, progress),
            lambda _: on_merged(f"Merged {other.name}. Edit ▸ Undo takes it back."),
            title="Merging",
        )

    def ask(preview: MergePreview) -> None:
        dialog = MergeDialog(preview, parent)
        dialog.accepted.connect(lambda: merge(preview))
        dialog.open()

    jobs.start(
        lambda progress: preview_merge(project, other, progress),
        ask,
        title="Comparing the copies",
    )


class MergeDialog(Dialog):
    def __init__(self, preview: MergePreview, parent: QWidget) -> None:
        super().__init__(f"Merge {preview.other.name}", parent)
        self.changes = QTreeWidget()
        self.changes.setHeaderHidden(True)
        self.changes.setUniformRowHeights(True)
        self.changes.header().setStretchLastSection(False)
        refused = (
            [Change("These rows cannot be used, and are left out.", preview.problems)]
            if preview.problems
            else []
        )
        for change in [*preview.changes, *refused]:
            item = QTreeWidgetItem(self.changes, [change.text])
            item.addChildren([QTreeWidgetItem([line]) for line in change.lines])
            item.setExpanded(len(change.lines) <= _OPEN_UP_TO)
        self.changes.resizeColumnToContents(0)
        text = "This is what merging does to this project. The other copy stays as it is."
        layout = QVBoxLayout(self)
        layout.addWidget(plain_label(text if preview.changes else preview.summary, wrap=True))
        layout.addWidget(self.changes)
        layout.addWidget(self.buttons("Merge"))
        self.resize(720, 460)
