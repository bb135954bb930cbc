"""The table of views, and the one place where they are brought up to date."""

from collections.abc import Container, Iterable
from typing import Any

from PySide6.QtCore import QEvent

from emilab.ui.controls import Ask
from emilab.ui.panels import Splitter
from emilab.ui.review.views.context import ViewContext
from emilab.ui.review.views.fields_view import FieldsView
from emilab.ui.review.views.pattern_views import PatternView, ShapesView, SpectrogramView
from emilab.ui.review.views.pulse_views import CloseUpView, PulsesView
from emilab.ui.review.views.sources_view import SourcesView
from emilab.ui.review.views.view import View, ViewPanel
from emilab.ui.review.views.waveform_view import WaveformView
from emilab.ui.scans.view import SpectrumView
from emilab.workflows.analysis.cache import Task
from emilab.workflows.analysis.tasks import Subject, findings_task, traces_task
from emilab.workflows.review.state import Review

_MOST_PREFETCHED_SIGNALS = 3

# Each row's share of the height, and its panels: their shares of the width, and their views.
_ROWS: tuple[tuple[int, tuple[tuple[int, tuple[type[View], ...]], ...]], ...] = (
    (37, ((100, (WaveformView,)),)),
    (39, ((24, (FieldsView,)), (76, (PatternView, SpectrumView, SpectrogramView)))),
    (24, ((69, (SourcesView, PulsesView)), (31, (CloseUpView, ShapesView)))),
)


class Board(Splitter):
    """Shows whatever is known of the selection, and has the rest worked out."""

    def __init__(self, review: Review, ask: Ask) -> None:
        super().__init__("views", vertical=True)
        self.context = ViewContext(review, ask, self)
        self.subject: Subject | None = None
        self._later: list[Task[Any]] = []
        self.panels: list[ViewPanel] = []
        for number, (_, row) in enumerate(_ROWS):
            panels = [(ViewPanel([kind(self.context) for kind in kinds]), share) for share, kinds in row]
            self.panels += [panel for panel, _ in panels]
            self.addWidget(Splitter(f"views {number}", *panels) if len(panels) > 1 else panels[0][0])
            self.setStretchFactor(number, 1)
        self.setSizes([100 * share for share, _ in _ROWS])
        self._views = [view for panel in self.panels for view in panel.views]
        self.context.outdated.connect(self.refresh)

    def view[AnyView: View](self, kind: type[AnyView]) -> AnyView:
        return next(view for view in self._views if isinstance(view, kind))

    def bring_forward(self, kind: type[View]) -> None:
        view = self.view(kind)
        panel = next(panel for panel in self.panels if view in panel.views)
        panel.tabs.setCurrentIndex(panel.views.index(view))
        panel.reveal()

    def refresh(self) -> None:
        context = self.context
        message = context.update(self.subject)
        for view in self._in_sight() if context.shown else self._views:
            view.show_signal(context.shown) if context.shown else view.show_nothing(message)
        context.analyser.want(context.needed, self._later)

    def prefetch(self, subjects: Iterable[Subject]) -> None:
        """Have all that the views will show of these recordings worked out, when nothing else is needed."""
        self._later, views = [], self._in_sight()
        for subject in subjects:
            self._later += [traces_task(subject), findings_task(subject)]
            for channel in subject.info.channels[:_MOST_PREFETCHED_SIGNALS]:
                self._later += [task for view in views for task in view.ahead(subject, channel)]
        self.context.analyser.want(self.context.needed, self._later)

    def keep_only(self, recording_ids: Container[object]) -> None:
        """Let go of all other recordings, so that their files are not held open."""
        self._later = [task for task in self._later if task.key[0] in recording_ids]
        self.context.analyser.cache.forget(lambda task: task.key[0] not in recording_ids)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and self.isVisible():
            self.refresh()

    def _in_sight(self) -> list[View]:
        return [view for view in self._views if view.isVisibleTo(self)]
