"""The Assets page: it places the ranking, the evidence and the assessment, and connects them."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, Qt, QTimer, Signal
from PySide6.QtGui import QHideEvent, QShortcut, QShowEvent
from PySide6.QtWidgets import QApplication, QPlainTextEdit, QStackedLayout, QWidget

from emilab.core.asset import Visit
from emilab.core.recording import RecordingInfo
from emilab.core.snapshot import Snapshot
from emilab.core.units import counted
from emilab.learn.results import Predictions
from emilab.project.edits import Edit
from emilab.ui.assets.assessment import AssessmentPanel
from emilab.ui.assets.comparison import ComparisonPanel
from emilab.ui.assets.conditions import ConditionsDialog, visit_text
from emilab.ui.assets.timeline import Marking, StationGrid, TrendPlot
from emilab.ui.assets.tree import AssetTree
from emilab.ui.assets.worker import AssetsWorker
from emilab.ui.controls import Ask, ComboBox, button, check_box, muted_label, row_of, show_text, warning_label
from emilab.ui.panels import Panel, Splitter
from emilab.ui.review.views.controls import Caption
from emilab.ui.scans.panel import ScanPanel
from emilab.workflows.assets import comparing, names
from emilab.workflows.assets.comparing import MOST_COMPARED, SignalKey
from emilab.workflows.assets.ranking import ORDER, Ranking
from emilab.workflows.assets.trends import PointTrend, recent_captures, trend_of
from emilab.workflows.assets.visits import conditions_of, day_text
from emilab.workflows.review.state import Review
from emilab.workflows.scans.catalog import stored_scans

_LULL_MS, _CHECK_SILENCE_MS = 2000, 60_000
_LIST_PIXELS = 570
_BLIND = "This page shows every expert's labels and the model's suggestions, so it is closed in blind mode."


class AssetsPage(QWidget):
    opened = Signal(str, int)
    """A recording's id and channel, to show on the Review page."""

    def __init__(self, review: Review, ask: Ask) -> None:
        super().__init__()
        self.ranking: Ranking | None = None
        self.marking = Marking({})
        self.worker = AssetsWorker(review.project, self)
        self._review, self._ask = review, ask
        self._picked: list[SignalKey] = []
        self._several: tuple[str, ...] = ()
        self._first_station = 0
        self._stay = self._has_chosen = False
        self._lull = QTimer(self, singleShot=True, interval=_LULL_MS)
        self._clock = QTimer(self, interval=_CHECK_SILENCE_MS)

        self.tree, self.trend, self.grid = AssetTree(), TrendPlot(), StationGrid()
        self.comparison, self.assessment = ComparisonPanel(), AssessmentPanel(review.project, ask)
        self.spectrum = ScanPanel(review, ask)
        self.day = ComboBox([("", "Latest visits")], lambda _: self.show_review())
        self.day.setMinimumContentsLength(13)
        self.by_site = check_box("By site")
        self.measure = ComboBox([(False, "Level"), (True, "Pulse rate")], lambda _: self._show_row())
        self.question, self.activity, self.subject = warning_label(), muted_label(), Caption(colour="muted")
        self.join = button("Join them", lambda: self._answer("Join", names.join))
        self.keep_apart = button("Keep apart", lambda: self._answer("Keep apart", names.keep_apart))
        self.edit_conditions = button("Conditions…", self._edit_conditions)
        self.notes = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self._pages = QStackedLayout(self)
        self._pages.addWidget(self._panels())
        self._pages.addWidget(closed := muted_label(_BLIND))
        closed.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setFocusProxy(self.tree)
        self._connect()

    @property
    def idle(self) -> bool:
        return self.worker.idle and self.spectrum.idle

    def show_review(self) -> None:
        review = self._review
        if not self.isVisible():
            self._lull.start()
            return
        self._pages.setCurrentIndex(review.blind)
        if review.selection.several != self._several:
            self._several = review.selection.several
            infos = review.selected_infos if 0 < len(self._several) <= MOST_COMPARED else []
            self._picked = [(info.id, info.channels[0]) for info in infos]
        self.worker.pause() if review.blind else self.worker.follow(*self._asked())

    def shutdown(self) -> None:
        self.assessment.end_sitting()
        self._lull.stop()
        self._clock.stop()
        self.worker.pause()
        self.worker.jobs.close()
        self.spectrum.shutdown()

    def showEvent(self, event: QShowEvent) -> None:
        self._lull.stop()
        self._clock.start()
        self.show_review()

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            self.assessment.end_sitting()
            self._clock.stop()
            self.worker.pause()
            self._stay = self._has_chosen

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self._show_again()

    def _show_again(self) -> None:
        if self.ranking and self.isVisible():
            self._show_ranking(self.ranking)

    def _asked(self) -> tuple[Snapshot, tuple[Predictions, ...], str]:
        return self._review.project.snapshot, tuple(self._review.suggestions.values()), self.day.value

    def _panels(self) -> Splitter:
        ranked, visit, trend = Panel("Worst first"), Panel("Visit"), Panel("Trend")
        self.stations, self.scans = Panel("Stations"), Panel("Scans")
        self.scans.header.addWidget(self.spectrum.controls)
        self.scans.body.addWidget(self.spectrum, 1)
        ranked.header.addLayout(row_of(None, self.by_site, self.day))
        question = row_of(self.question, self.join, self.keep_apart)
        question.setStretch(0, 1)
        ranked.body.addLayout(question)
        ranked.body.addWidget(self.tree, 1)
        ranked.body.addWidget(self.activity)
        ranked.body.addWidget(muted_label(ORDER))
        visit.header.addLayout(row_of(None, self.edit_conditions))
        visit.body.addWidget(self.notes, 1)
        trend.header.addLayout(row_of(self.subject, self.measure))
        trend.body.addWidget(self.trend, 1)
        self.stations.body.addWidget(self.grid, 1)
        for each in (self.scans, self.stations, self.question, self.join, self.keep_apart, self.activity):
            each.hide()
        left = Splitter("assets left", (ranked, 4), (visit, 1), vertical=True)
        bottom = Splitter("assets bottom", (self.comparison, 13), (self.assessment, 7))
        right = Splitter(
            "assets right", (self.scans, 7), (self.stations, 5), (trend, 5), (bottom, 8), vertical=True
        )
        whole = Splitter("assets", (left, 2), (right, 3))
        whole.setStretchFactor(0, 0)
        whole.setSizes([_LIST_PIXELS, 1])
        whole.setContentsMargins(6, 4, 6, 2)
        return whole

    def _connect(self) -> None:
        self._lull.timeout.connect(lambda: self.worker.warm_up(*self._asked()))
        self._clock.timeout.connect(self.show_review)
        self.worker.ranked.connect(self._show_ranking)
        self.worker.jobs.failed.connect(lambda text: show_text(self.activity, text))
        self.by_site.toggled.connect(self._show_again)
        self.tree.currentItemChanged.connect(self._choose_row)
        self.grid.scrolled.connect(self._show_stations)
        for view in (self.tree, self.trend, self.grid, self.comparison):
            view.picked.connect(self._open_or_compare)
        self.spectrum.opened.connect(
            lambda key: self.opened.emit(key, self._review.visible.snapshot.recordings[key].channels[0])
        )
        for key, control, change in (
            ("V", self.comparison.previous, comparing.with_previous_visit),
            ("P", self.comparison.phases, lambda ranking, keys: comparing.other_phases(ranking, keys[-1])),
            ("R", self.comparison.reset, lambda *_: []),
        ):
            control.clicked.connect(lambda *_, change=change: self._pick(change))
            QShortcut(key, self, control.click)

    def _show_ranking(self, ranking: Ranking) -> None:
        self.ranking, self.marking = ranking, Marking(ranking.snapshot.classes, self._revealer())
        self.day.offer([("", "Latest visits"), *((day, f"Up to {day_text(day)}") for day in ranking.days)])
        # While levels come in, the selection keeps to the worst asset, unless the expert has begun work on one.
        stay = self._stay or self.assessment.isAncestorOf(self.focusWidget() or self)
        self.tree.show_ranking(ranking, self.marking, by_site=self.by_site.isChecked(), stay=stay)
        self._review.seen.update(self.tree.hinted)
        self.by_site.setVisible(len(ranking.sites) > 1)
        waiting = len({info.id for info, *_ in ranking.unmeasured.values()})
        self._stay = stay or not waiting
        show_text(
            self.activity, f"Measuring {counted(waiting, 'recording')}: the order may change." * bool(waiting)
        )
        show_text(self.question, ranking.near_duplicates[0].question if ranking.near_duplicates else "")
        for answer in (self.join, self.keep_apart):
            answer.setVisible(bool(ranking.near_duplicates))
        self._show_row()

    def _revealer(self) -> Callable[[RecordingInfo], bool]:
        """A label given after its suggestion was shown here is no longer independent."""
        visible, seen, hidden = self._review.visible, self._review.seen, dict[str, bool]()

        def reveals(info: RecordingInfo) -> bool:
            if info.id not in hidden:
                hidden[info.id] = visible.hides(info)
                seen.update(() if hidden[info.id] else [info.id])
            return not hidden[info.id]

        return reveals

    def _choose_row(self) -> None:
        self._picked, self._stay, self._has_chosen = [], True, True
        self.worker.cancel("trend levels")
        self._show_row()
        self._show_stations(None)

    def _show_row(self) -> None:
        ranking, row = self.ranking, self.tree.row
        self.assessment.show_visit(row.status.visit if row else None)
        self.edit_conditions.setEnabled(row is not None)
        self._show_scans()
        self._show_stations(0)
        self._show_comparison()
        self.subject.set_text(row.setup._replace(phase="").title if row and row.setup else "")
        self.worker.run(
            "trend",
            lambda _: trend_of(ranking, row.status, row.setup) if ranking and row and row.setup else None,
            self._show_trend,
        )
        if (text := visit_text(row.status) if row else "") != self.notes.toPlainText():
            self.notes.setPlainText(text)

    def _show_trend(self, trend: PointTrend | None) -> None:
        self.trend.show_trend(trend, self.marking, of_rate=self.measure.value)
        if trend and self.ranking:
            self.worker.measure("trend levels", self.ranking.snapshot, trend.unmeasured)

    def _show_scans(self) -> None:
        """Show the latest scan of the row's point up to its visit, or else of any point of its asset."""
        row, scans = self.tree.row, stored_scans(self._review.project.snapshot)
        asset, day = row.status.visit if row else (None, "")
        own = [each.info.details for each in scans if each.visit.asset == asset and each.visit.day <= day]
        at_point = [each for each in own if row and row.setup and each.point == row.setup.point]
        self.scans.setVisible(bool(own))
        if own:
            self.spectrum.show_point((at_point or own)[0])

    def _show_stations(self, step: int | None) -> None:
        """Scroll by `step` stations, or with None just so far that the selected one is in view."""
        ranking, row = self.ranking, self.tree.row
        self.stations.setVisible(bool(row and row.status.last_capture))
        if not (ranking and row and row.status.last_capture):
            return
        stations, room = [each for each in ranking.assets if each.last_capture], self.grid.room
        first, place = self._first_station, [each.asset for each in stations].index(row.status.asset)
        first = min(max(first, place - room + 1), place) if step is None else first + step
        self._first_station = first = max(min(first, len(stations) - room), 0)
        self.worker.run(
            "stations",
            lambda _: [(each, recent_captures(ranking, each)) for each in stations[first : first + room]],
            lambda rows: self.grid.show_stations(rows, len(stations), self.marking),
        )

    def _compared(self) -> list[SignalKey]:
        return self._picked or (self.tree.row.signals if self.tree.row else [])

    def _show_comparison(self) -> None:
        ranking, row, keys = self.ranking, self.tree.row, self._compared()
        followed = [row.finding.label_class.id] if row and row.finding and row.finding.label_class else []
        self.trend.ring(keys)
        self.comparison.reset.setEnabled(bool(self._picked))
        self.worker.run(
            "comparison",
            lambda progress: comparing.compare(ranking, keys, followed, progress) if ranking else [],
            lambda signals: self.comparison.show_signals(signals, self.marking),
        )

    def _pick(self, change: Callable[[Ranking, list[SignalKey]], list[SignalKey]]) -> None:
        if self.ranking and (keys := self._compared()):
            self._picked = change(self.ranking, keys)
            self._show_comparison()

    def _open_or_compare(self, recording_id: str, channel: int) -> None:
        """Ctrl adds the signal to the comparison, where a seventh takes the last one's place, or takes it out."""
        key, keys = (recording_id, channel), self._compared()
        if not QApplication.keyboardModifiers() & Qt.KeyboardModifier.ControlModifier:
            self.opened.emit(*key)
        elif key in keys:
            self._pick(lambda *_: [each for each in keys if each != key])
        else:
            self._pick(lambda *_: [*keys[: MOST_COMPARED - 1], key])

    def _answer(self, verb: str, edits_for: Callable[..., list[Edit]]) -> None:
        if self.ranking and self.ranking.near_duplicates:
            project, pair = self._review.project, self.ranking.near_duplicates[0]
            text = f"{verb} “{pair.odd.name or pair.odd.site}” and “{pair.usual.name or pair.usual.site}”"
            self._ask(lambda: self._review.commit(text, edits_for(project.snapshot, pair)))

    def _edit_conditions(self) -> None:
        if self.ranking and (row := self.tree.row):
            project, (asset, day) = self._review.project, row.status.visit
            visits = self.ranking.visits.items()
            others = [
                each for each, days in visits if each.site == asset.site and each != asset and day in days
            ]
            own, *rest = (conditions_of(project.snapshot, Visit(each, day)) for each in (asset, *others))
            dialog = ConditionsDialog(project, own, rest, self)
            dialog.accepted.connect(lambda: self._ask(lambda: "✓ Conditions saved"))
            dialog.open()
