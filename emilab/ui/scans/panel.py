"""A point's scan with its overlays, and the menus that choose, compare and correct scans."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QMenu, QVBoxLayout, QWidget

from emilab.core.recording import Details, RecordingInfo
from emilab.core.scan import ScanInfo, detector_kind
from emilab.project.edits import put_record
from emilab.ui.controls import Ask, show_text, smaller, warning_label
from emilab.ui.jobs import Job, Jobs
from emilab.ui.plain import plain_caption
from emilab.ui.plots.pictures import add_picture_menu, ask_where_to_save
from emilab.ui.plots.spectrum import SpectrumPlot
from emilab.ui.review.views.controls import Caption, Chooser, button
from emilab.ui.scans.details import ScanDialog
from emilab.workflows.analysis.cache import AnalysisCache
from emilab.workflows.analysis.files import proposed_name
from emilab.workflows.review.state import Review
from emilab.workflows.scans.catalog import ScanRef, stored_scans
from emilab.workflows.scans.comparing import how_measured, trace_title
from emilab.workflows.scans.records import write_scans
from emilab.workflows.scans.scene import ScanChoice, ScanScene, remarks, scan_scene

_NO_SCAN = "There is no scan of this point. Drop a scan or a wideband recording on the window."
_MOST_LISTED = 40


class ScanPanel(QWidget):
    """Put `controls` in the header of the panel that holds it, and call `shutdown` at the end."""

    changed = Signal()
    opened = Signal(str)
    """The id of the recording whose marker was clicked."""

    def __init__(self, review: Review, ask: Ask) -> None:
        super().__init__()
        self.review, self.ask, self.choice = review, ask, ScanChoice()
        self.shown: ScanScene | None = None
        self._cache, self._jobs = AnalysisCache(), Jobs(self, threads=2)
        self._asked: tuple[object, ...] = ()
        self._stopped: ScanChoice | None = None
        self._job: Job | None = None
        self.plot, self.controls, self.subject = SpectrumPlot(), QWidget(), Caption(colour="muted")
        self.cautions, self.remarks = warning_label(), Caption(colour="muted")
        self.trace = Chooser("The trace that is compared and marked", {})
        self.scans = button("Scan ▾", "Show another scan, or correct, save or remove this one")
        self.compare = button("Compare ▾", "Overlay earlier visits, a sister asset or the ambient")
        self.stop = button("Stop", "Stop scanning", self._stop)
        header, body = QHBoxLayout(self.controls), QVBoxLayout(self)
        for layout, widgets in (
            (header, (self.subject, self.stop, self.trace, self.compare, self.scans)),
            (body, (self.plot, self.cautions, self.remarks)),
        ):
            layout.setContentsMargins(0, 0, 0, 0)
            layout.setSpacing(2)
            for widget in widgets:
                layout.addWidget(widget, widget is self.plot)
        for label in (self.cautions, self.remarks):
            label.setFont(smaller(self.font()))
        self.stop.hide()
        self.controls.setMinimumWidth(1)
        add_picture_menu(self.plot, "spectrum")
        self.scans.clicked.connect(lambda: self._open(self.scans, self.fill_scans))
        self.compare.clicked.connect(lambda: self._open(self.compare, self.fill_companions))
        self.trace.chosen.connect(lambda name: self.choose(trace=name))
        self.plot.marker_clicked.connect(self.opened)
        self._jobs.changed.connect(self._show_progress)
        self._jobs.failed.connect(partial(show_text, self.cautions))
        self._show(None)

    @property
    def idle(self) -> bool:
        return not self._jobs.running

    def show_point(
        self, point: Details | None, recording: RecordingInfo | None = None, channel: int = 0
    ) -> None:
        """Show the scan of a point and visit, the receiver's if `recording` is wideband. Cheap if nothing changed."""
        old = self.choice
        is_same = (
            (old.recording.id, old.channel) == (recording.id, channel)
            if old.recording and recording
            else old.point == point
        )
        base = old if is_same else ScanChoice(trace=old.trace)
        self.choice = base._replace(point=point, recording=recording, channel=channel)
        self._request(clear=not is_same)

    def choose(self, **fields: object) -> None:
        """Change fields of the `ScanChoice`."""
        self.choice = self.choice._replace(**fields)  # type: ignore[arg-type]
        self._request(clear=False)

    def shutdown(self) -> None:
        self._jobs.close()

    def fill_scans(self, menu: QMenu) -> None:
        scene, by_asset = self.shown, defaultdict(list)

        def add(within: QMenu, scans: list[ScanRef]) -> None:
            for scan in scans[:_MOST_LISTED]:
                is_shown = bool(scene and scene.scan.key == scan.key)
                _add_scan(within, scan, is_shown, partial(self.choose, scan=scan.key, overlays=None))

        add(menu, scene.own if scene and self.choice.point else [])
        for scan in stored_scans(self.review.project.snapshot):
            by_asset[scan.visit.asset].append(scan)
        everything = menu.addMenu("All scans")
        everything.setEnabled(bool(by_asset))
        for asset, scans in sorted(by_asset.items()):
            add(everything.addMenu(plain_caption(f"{asset.site} {asset.title}".strip())), scans)
        if scene:
            menu.addSeparator()
            menu.addAction("Save as a table…", partial(self._save, scene.scan))
            if isinstance(info := scene.scan.info, ScanInfo):
                menu.addAction(
                    "Details…", lambda: ScanDialog(info, scene.trace.name, self._store, self).open()
                )
                menu.addAction("Remove", lambda: self._store(info._replace(removed=True), "Remove"))

    def fill_companions(self, menu: QMenu) -> None:
        """The difference by band is taken against the one that was ticked last."""
        shown = [scan.key for scan, _ in self.shown.overlays] if self.shown else []
        for heading, scans in self.shown.companions.items() if self.shown else ():
            if scans:
                menu.addAction(heading).setEnabled(False)
            for scan in scans[:_MOST_LISTED]:
                toggled = (
                    [key for key in shown if key != scan.key] if scan.key in shown else [scan.key, *shown]
                )
                _add_scan(menu, scan, scan.key in shown, partial(self.choose, overlays=tuple(toggled)))

    def _open(self, below: QWidget, fill: Callable[[QMenu], None]) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        fill(menu)
        menu.popup(below.mapToGlobal(below.rect().bottomLeft()))

    def _request(self, *, clear: bool) -> None:
        visible, choice, job = self.review.visible, self.choice, self._job
        asked = choice, visible.snapshot, visible.blind, *visible.suggestions.values()
        is_scanning = job in self._jobs.running and self._asked[0] == choice
        # A label or a retraining must not start a long scan again. Its end catches up with them.
        if asked == self._asked or is_scanning or choice == self._stopped:
            return
        if job:
            job.cancel()
        if clear:
            self._show(None, " ")

        def ended(scene: ScanScene | None, message: str = _NO_SCAN) -> None:
            if self._asked is asked:
                self._show(scene, message)
                self._request(clear=False)

        self._asked, self._stopped = asked, None
        work = partial(scan_scene, visible, choice, self._cache)
        self._job = self._jobs.start(work, ended, title="Scanning", on_error=partial(ended, None))

    def _show(self, scene: ScanScene | None, message: str = _NO_SCAN) -> None:
        self.shown = scene
        self.trace.setVisible(bool(scene and len(scene.traces) > 1))
        self.compare.setVisible(bool(scene and any(scene.companions.values())))
        show_text(self.cautions, " ".join(scene.cautions) if scene else "")
        self.remarks.set_text(" ".join(remarks(scene)) if scene else "")
        self.subject.set_text(
            f"{how_measured(scene.trace)} · {scene.scan.title()}" if scene else "",
            scene.scan.info.title if scene else "",
        )
        if scene is None:
            self.plot.show_message(message)
            return
        self.trace.set_choices({trace.name: trace_title(trace) for trace in scene.traces})
        self.trace.set_value(scene.trace.name, detector_kind(scene.trace.detector).capitalize())
        self.plot.show_scene(scene)
        for marker in scene.markers:
            self.review.note_seen(marker.info)
        self.changed.emit()

    def _show_progress(self) -> None:
        job = self._job if self._job in self._jobs.running and self._job and self._job.done else None
        self.stop.setVisible(job is not None)
        if job:
            self.subject.set_text(f"Scanning… {job.done / job.total:.0%}")

    def _stop(self) -> None:
        if self._job:
            self._job.cancel()
        self._stopped = self.choice
        self._show(None, "Scanning was stopped. It starts again when you come back to this recording.")

    def _store(self, info: ScanInfo, verb: str = "Edit the details of") -> None:
        self.ask(lambda: self.review.commit(f"{verb} {info.title}", put_record(info)))

    def _save(self, scan: ScanRef) -> None:
        def save(path: Path) -> None:
            self._jobs.start(partial(write_scans, path, self.review.project.snapshot, [scan]), lambda _: None)

        ask_where_to_save(self, "Save the scan", proposed_name(scan.info.name, " levels.csv"), save, ["xlsx"])


def _add_scan(menu: QMenu, scan: ScanRef, is_checked: bool, act: Callable[[], None]) -> None:
    text = " · ".join(dict.fromkeys([scan.title(), scan.info.name]))
    action = menu.addAction(plain_caption(text), lambda: act())
    action.setCheckable(True)
    action.setChecked(is_checked)
