"""The guide to the classes: a description of each, and a simulated example to see and hear."""

from collections.abc import Iterable

from PySide6.QtWidgets import QHBoxLayout, QListWidget, QVBoxLayout, QWidget

from emilab.core.profile import LabelClass
from emilab.core.recording import Recording
from emilab.ui.controls import Dialog, button, heading, muted_label, row_of
from emilab.ui.jobs import Jobs
from emilab.ui.plain import plain_label
from emilab.ui.review.views.example_view import ExampleView
from emilab.workflows import guide


class GuideDialog(Dialog):
    def __init__(self, classes: Iterable[LabelClass], first_id: str, parent: QWidget) -> None:
        super().__init__("Guide to the classes", parent)
        self._classes = [item for item in classes if guide.description(item) and not item.merged_into]
        self._jobs = Jobs(self, threads=1)
        self._seed = 0
        self.list = QListWidget()
        self.list.addItems([f"{item.key}   {item.name}  {guide.hint(item)}" for item in self._classes])
        self.list.setFixedWidth(170)
        self.title, self.text, self.example = heading(), plain_label(wrap=True), ExampleView()
        self.text.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        self.another = button("Another example", self._show_class)
        right = QVBoxLayout()
        right.addLayout(row_of(self.title, None, self.another))
        right.addWidget(self.text)
        right.addWidget(self.example, 1)
        right.addWidget(muted_label(guide.CAUTION))
        right.addWidget(self.buttons())
        layout = QHBoxLayout(self)
        layout.addWidget(self.list)
        layout.addLayout(right, 1)
        self.resize(960, 520)
        self.list.currentRowChanged.connect(lambda _: self._show_class())
        self.list.setCurrentRow(
            next((row for row, item in enumerate(self._classes) if item.id == first_id), 0)
        )

    def is_idle(self) -> bool:
        return not self._jobs.running and self.example.is_idle()

    def done(self, result: int) -> None:
        self._jobs.close()
        self.example.shutdown()
        super().done(result)

    def _show_class(self) -> None:
        item = self._classes[self.list.currentRow()]
        self.title.setText(f"{item.name} ({'harmful' if item.harmful else 'harmless'})")
        self.text.setText(guide.description(item))
        self.example.show_recording(None)
        self._seed = seed = self._seed + 1
        for job in self._jobs.running:
            job.cancel()
        self._jobs.start(lambda _: guide.example(item, seed), lambda made: self._show_example(made, seed))

    def _show_example(self, recording: Recording | None, seed: int) -> None:
        if seed == self._seed:
            self.example.show_recording(recording)
            self.another.setEnabled(recording is not None)
