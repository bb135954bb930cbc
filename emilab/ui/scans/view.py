"""The Spectrum tab of the Review page."""

from emilab.core.snapshot import Snapshot
from emilab.ui.review.views.context import Shown, ViewContext
from emilab.ui.review.views.view import View
from emilab.ui.scans.panel import ScanPanel
from emilab.ui.scans.tuner import Tuner
from emilab.workflows.scans.catalog import stored_scans


class SpectrumView(View):
    title = "Spectrum"

    def __init__(self, context: ViewContext) -> None:
        super().__init__(context)
        review = context.review
        self.panel = ScanPanel(review, context.ask)
        self.tuner: Tuner | None = None
        self._known: Snapshot | None = None
        self.header.addWidget(self.panel.controls)
        self.body.addWidget(self.panel)
        self.panel.opened.connect(lambda chosen: context.ask(lambda: review.show_recording(chosen)))
        self.panel.changed.connect(self._prepare_tuner)
        self.panel.plot.frequency_clicked.connect(self.tune)

    def show_signal(self, shown: Shown) -> None:
        self._follow()
        if self.tuner:
            self.tuner.refresh()

    def show_nothing(self, message: str) -> None:
        """With no recording selected, as in a project of scans alone, it shows the latest scan."""
        if self.isVisible():
            self._follow()

    def wants_attention(self) -> bool:
        """Return True once when scans have come without recordings, and show the latest of them."""
        old, new = self._known, self.context.review.project.snapshot
        self._known = new
        if old and (new.scans is old.scans or len(new.recordings) != len(old.recordings)):
            return False
        had = {scan.key for scan in stored_scans(old)} if old else set()
        fresh = (
            [scan.key for scan in stored_scans(new) if scan.key not in had]
            if old or not new.recordings
            else []
        )
        if fresh:
            self._follow()
            self.panel.choose(scan=fresh[0], overlays=None)
        return bool(fresh)

    def is_idle(self) -> bool:
        return self.panel.idle and (self.tuner is None or self.tuner.analyser.is_idle())

    def shutdown(self) -> None:
        self.panel.shutdown()
        if self.tuner:
            self.tuner.shutdown()

    def tune(self, hz: float) -> None:
        shown = self.context.shown
        if not (shown and self.tuner and self._is_tunable()):
            self.panel.remarks.set_text(
                "Only a wideband recording can be tuned. Click a marker to open its recording."
            )
            return
        if self.tuner.isHidden():
            # Above the spectrum, so that the next click can reach it.
            window = self.window()
            self.tuner.resize(920, min(max(self.mapTo(window, self.rect().topLeft()).y(), 330), 460))
            self.tuner.move(window.mapToGlobal(window.rect().topLeft()))
        self.panel.plot.mark_tuned(hz)
        self.tuner.tune(shown.subject, shown.selection.channel, hz)

    def _is_tunable(self) -> bool:
        scene = self.panel.shown
        return bool(scene and scene.scan in scene.own and any(each.band for each in scene.own))

    def _prepare_tuner(self) -> None:
        """Built ahead of the first click, and only for those who have a wideband recording."""
        if self.tuner is None and self._is_tunable():
            self.tuner = Tuner(self.context.review, self.context.ask, self)
            self.tuner.finished.connect(lambda: self.panel.plot.mark_tuned(None))

    def _follow(self) -> None:
        review = self.context.review
        self.panel.show_point(
            review.info.details if review.info else None, review.info, review.selection.channel
        )
