"""Signals along a true time axis: a point's trend, and the grid of a line's stations."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from pyqtgraph.graphicsItems.ScatterPlotItem import Symbols
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPen, QTransform, QWheelEvent

from emilab.core.profile import LabelClass
from emilab.core.recording import RecordingInfo
from emilab.ui.controls import draw_swatch, draw_text, first_fitting
from emilab.ui.plain import plain_tooltip
from emilab.ui.plots.painting import line_pen
from emilab.ui.plots.pictures import add_picture_menu
from emilab.ui.plots.plot import Frame, Plot
from emilab.ui.theme import class_colour, colours, translucent
from emilab.workflows.assets.changes import OPEN_TEXTS
from emilab.workflows.assets.ranking import AssetStatus
from emilab.workflows.assets.trends import PointTrend, TrendPoint, colouring_class
from emilab.workflows.assets.visits import Reading, moment_text

_EPOCH = datetime(1970, 1, 1)
_LEFT, _RIGHT, _CENTRE = (
    Qt.AlignmentFlag.AlignLeft,
    Qt.AlignmentFlag.AlignRight,
    Qt.AlignmentFlag.AlignHCenter,
)
_PHASE_MARKS = (("o", "●"), ("s", "■"), ("t1", "▲"), ("d", "◆"), ("t", "▼"), ("star", "★"))
_TICK_STEPS = (
    ("m", 10),
    ("h", 1),
    ("h", 6),
    ("D", 1),
    ("D", 2),
    ("D", 7),
    ("M", 1),
    ("M", 3),
    ("Y", 1),
    ("Y", 10),
)
_TICK_FORMATS = {
    "m": "{:%H:%M}",
    "h": "{0.day} {0:%b %H:%M}",
    "D": "{0.day} {0:%b}",
    "M": "{:%b %Y}",
    "Y": "{:%Y}",
}
_REACH_PIXELS = 9
_ROW_PIXELS = 24
# A narrower axis would make a change of one decibel look dramatic.
_LEAST_RANGE_DB = 12.0


class Marking(NamedTuple):
    """How signals look on this page. `reveals` is asked before a suggestion is shown, which the lot may forbid."""

    classes: Mapping[str, LabelClass]
    reveals: Callable[[RecordingInfo], bool] = lambda _: True

    def shown_class(self, reading: Reading, class_id: str) -> tuple[LabelClass | None, bool]:
        """Return the class to show for the signal, and whether an expert gave it."""
        labelled = reading.verdict.harmful.get(class_id, reading.verdict.rest) != "suggested"
        return self.classes.get(class_id) if labelled or self.reveals(reading.info) else None, labelled

    def colour(self, reading: Reading, class_id: str) -> QColor:
        """Harmless classes are faint, and a signal without a class is in the colour of text."""
        item, _ = self.shown_class(reading, class_id)
        if item is None:
            return QColor(colours().text)
        return translucent(class_colour(item), 1.0 if item.harmful else 0.5)

    def text(self, reading: Reading, class_id: str) -> str:
        item, _ = self.shown_class(reading, class_id)
        basis = reading.verdict.harmful.get(class_id, reading.verdict.rest)
        if item is None:
            return "Suggestion hidden" if class_id else OPEN_TEXTS.get(basis, "not judged").capitalize()
        return item.name if basis == "labelled" else f"{item.name} ({basis})"


class _Timeline(Plot):
    """Subclasses note in `spots` where they drew each signal, for clicks and tooltips."""

    picked = Signal(str, int)

    def __init__(self, name: str) -> None:
        self.marking = Marking({})
        self.spots: list[tuple[float, float, Reading, Callable[[], str]]] = []
        super().__init__(name, with_legend=True)
        self.box.sigResized.connect(self._set_ticks)
        self.box.sigXRangeChanged.connect(self._set_ticks)
        add_picture_menu(self, name)

    def clicked(self, point: QPointF) -> None:
        if spot := self._spot_at(point):
            self.picked.emit(*spot[0].key)

    def hovered(self, point: QPointF) -> None:
        spot = self._spot_at(point)
        self.setToolTip(plain_tooltip(f"{spot[1]()}\nClick to open, Ctrl+click to compare" if spot else ""))
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor if spot else Qt.CursorShape.ArrowCursor)

    def draw_classes(self, painter: QPainter, line: QRectF, items: Sequence[LabelClass], key: str) -> None:
        for item in items:
            line = draw_swatch(painter, line, item)
            line.adjust(draw_text(painter, line, item.name, colours().text, _LEFT) + 10, 0, 0, 0)
        draw_text(painter, line, key, colours().muted, _RIGHT)

    def _spot_at(self, point: QPointF) -> tuple[Reading, Callable[[], str]] | None:
        distances = [abs(x - point.x()) + abs(y - point.y()) for x, y, *_ in self.spots]
        near = distances and not self.message and min(distances) <= _REACH_PIXELS
        return self.spots[int(np.argmin(distances))][2:] if near else None

    def _set_ticks(self) -> None:
        frame = self.frame
        ends = np.array([frame.left, frame.right]).astype("datetime64[s]")
        for unit, step in _TICK_STEPS:
            first, last = ends.astype(f"datetime64[{unit}]").astype(np.int64).tolist()
            if (last - first) / step <= max(frame.width / 95, 2):
                break
        counts = np.arange(first // step * step, last + 1, step)
        moments = counts.astype(f"datetime64[{unit}]").astype("datetime64[s]").tolist()
        self.x_axis.setTicks([[(_seconds(each), _TICK_FORMATS[unit].format(each)) for each in moments]])


class TrendPlot(_Timeline):
    """All phases on one scale. The wheel zooms in time."""

    def __init__(self) -> None:
        self.trend: PointTrend | None = None
        self._of_rate = False
        self._whole = 0.0, 1.0
        self._compared: Sequence[tuple[str, int]] = ()
        super().__init__("Trend")

    def show_trend(self, trend: PointTrend | None, marking: Marking, *, of_rate: bool) -> None:
        self.trend, self.marking, self._of_rate = trend, marking, of_rate
        points = [point for each in trend.phases.values() for point in each] if trend else []
        self.show_message("" if points else "A trend needs recordings with a date.")
        if not (trend and points):
            return
        times = [_seconds(point.moment) for point in points]
        margin = (max(times) - min(times)) * 0.04 or 86400.0
        if (whole := (min(times) - margin, max(times) + margin)) != self._whole:
            self._whole = whole
            self.box.setXRange(*whole, padding=0)
        values = [value for point in points if (value := self._value(point)) is not None] or [0.0]
        low, high = min(values), max(values)
        margin = max((_LEAST_RANGE_DB - high + low) / 2, (high - low) * 0.2)
        self.box.setYRange(
            *((-0.1 * high, 1.2 * high or 1) if of_rate else (low - margin, high + margin)), padding=0
        )
        self.y_axis.set_unit("/s" if of_rate else "dBµV" if trend.setup.unit == "µV" else "dB")

    def ring(self, compared: Sequence[tuple[str, int]]) -> None:
        self._compared = compared
        self.redraw()

    def draw(self, painter: QPainter, frame: Frame) -> None:
        self.spots = []
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for number, points in enumerate(self.trend.phases.values() if self.trend else ()):
            placed = [(frame.x(_seconds(each.moment)), self._height(frame, each), each) for each in points]
            lines = []
            for (x0, y0, old), (x1, y1, new) in pairwise(placed):
                if new.gap and not number:
                    gap = frame.band(_seconds(old.moment), _seconds(new.moment))
                    painter.fillRect(gap, translucent(colours().muted, 0.1))
                    draw_text(painter, gap, new.gap, colours().muted, _CENTRE)
                elif not new.gap and old.level and new.level and x1 > 0 and x0 < frame.width:
                    lines.append(QLineF(x0, y0, x1, y1))
            painter.setPen(line_pen(translucent(colours().muted, 0.55)))
            painter.drawLines(lines)
            size = (
                9 if len(points) * (frame.right - frame.left) / np.ptp(self._whole) < frame.width / 10 else 6
            )
            shape = QTransform.fromScale(size, size).map(Symbols[_PHASE_MARKS[number % 6][0]])
            apart = {
                (x // 3, y // 3, each.class_id): (x, y, each)
                for x, y, each in placed
                if 0 <= x <= frame.width
            }
            for x, y, each in apart.values():
                colour = self.marking.colour(each.reading, each.class_id)
                item, labelled = self.marking.shown_class(each.reading, each.class_id)
                painter.setPen(QPen(colour, 1.5))
                painter.setBrush(colour if item and labelled else QColor(colours().base))
                painter.drawPath(shape.translated(x, y))
                if each.measurement and each.measurement.clipped:
                    draw_text(painter, QRectF(x - 9, y - 22, 18, 16), "↑", colours().warning, _CENTRE)
                self.spots.append((x, y, each.reading, partial(self._describe, each)))
            painter.setPen(line_pen(colours().accent))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            for x, y, _ in (each for each in placed if each[2].reading.key in self._compared):
                painter.drawEllipse(QPointF(x, y), 8, 8)

    def draw_legend(self, painter: QPainter, line: QRectF) -> None:
        phases = self.trend.phases if self.trend else {}
        points = [point for each in phases.values() for point in each]
        shown = dict.fromkeys(self.marking.shown_class(each.reading, each.class_id) for each in points)
        keys = [f"{_PHASE_MARKS[number % 6][1]} {name}" for number, name in enumerate(phases) if name]
        keys += ["○ suggested"] * any(item and not labelled for item, labelled in shown)
        keys += [f"{_ink()}: not judged or unlike"] * any(item is None for item, _ in shown)
        keys += ["↑ clipped"] * any(each.measurement and each.measurement.clipped for each in points)
        keys += ["at the foot: too few pulses"] * any(each.level is None for each in points)
        self.draw_classes(
            painter, line, list(dict.fromkeys(item for item, _ in shown if item)), " · ".join(keys)
        )

    def wheelEvent(self, event: QWheelEvent) -> None:
        frame, factor = self.frame, 0.998 ** event.angleDelta().y()
        middle = frame.value_at(self.point_of(event))[0]
        left, right = np.clip([middle + (end - middle) * factor for end in frame[:2]], *self._whole)
        if right - left > 600:
            self.box.setXRange(left, right, padding=0)

    def _value(self, point: TrendPoint) -> float | None:
        if self._of_rate and point.measurement and np.isfinite(point.measurement.pulses_per_s):
            return point.measurement.pulses_per_s
        return point.level.decibels if point.level and not self._of_rate else None

    def _height(self, frame: Frame, point: TrendPoint) -> float:
        value = self._value(point)
        return frame.height - 5 if value is None else float(frame.y(value))

    def _describe(self, point: TrendPoint) -> str:
        measured = point.measurement
        level = measured.description(point.level) if measured else "Not measured"
        heading = f"{moment_text(point.moment)}: {self.marking.text(point.reading, point.class_id)}"
        return "\n".join(filter(None, (point.reading.info.title, heading, level, point.gap)))


class StationGrid(_Timeline):
    """A row for each station that fits, with a stripe for each phase. The wheel brings other stations."""

    scrolled = Signal(int)

    def __init__(self) -> None:
        self.rows: Sequence[tuple[AssetStatus, dict[str, list[Reading]]]] = ()
        self._stations = 0
        self._classes: dict[LabelClass, None] = {}
        super().__init__("Stations")
        self.y_axis.setWidth(13 * self.fontMetrics().horizontalAdvance("0"))
        self.box.sigResized.connect(lambda: self.scrolled.emit(0))

    @property
    def room(self) -> int:
        return max(int(self.frame.height // _ROW_PIXELS), 1)

    def show_stations(
        self, rows: Sequence[tuple[AssetStatus, dict[str, list[Reading]]]], stations: int, marking: Marking
    ) -> None:
        self.rows, self._stations, self.marking = rows, stations, marking
        readings = [each for _, phases in rows for own in phases.values() for each in own]
        times = [_seconds(each.moment) for each in readings if each.moment] or [0.0]
        shown = (marking.shown_class(each, colouring_class(each))[0] for each in readings)
        self._classes = dict.fromkeys(filter(None, shown))
        length = max(times) - min(times) or 86400.0
        # The right-hand third is for the remarks.
        self.box.setRange(
            xRange=(min(times), min(times) + 1.45 * length), yRange=(-max(len(rows), 1), 0), padding=0
        )
        names = (
            self.fontMetrics().elidedText(
                each.asset.title, Qt.TextElideMode.ElideMiddle, int(self.y_axis.width()) - 8
            )
            for each, _ in rows
        )
        self.y_axis.setTicks([[(-number - 0.5, name) for number, name in enumerate(names)]])
        self.redraw()

    def draw(self, painter: QPainter, frame: Frame) -> None:
        self.spots = []
        for number, (status, phases) in enumerate(self.rows):
            top, bottom = frame.y(-number) + 2, frame.y(-number - 1) - 2
            stripe = (bottom - top) / max(len(phases), 1)
            interval_s = status.interval.total_seconds() if status.interval else 0
            width = min(max(frame.x(frame.left + interval_s) - 1, 2), 12)
            for row, (phase, readings) in enumerate(phases.items()):
                for each in sorted(readings, key=lambda each: bool(each.verdict.harmful)):
                    if each.moment is None:
                        continue
                    class_id = colouring_class(each)
                    item, labelled = self.marking.shown_class(each, class_id)
                    cell = QRectF(frame.x(_seconds(each.moment)), top + row * stripe, width, stripe - 1)
                    if not (item and labelled):
                        cell.adjust(0, cell.height() / 4, 0, -cell.height() / 4)
                    painter.fillRect(cell, self.marking.colour(each, class_id))
                    self.spots.append((*cell.center().toTuple(), each, partial(self._describe, each, phase)))
            left = frame.width / 1.45 + 18
            remarks = QRectF(left, top, frame.width - left, bottom - top)
            # Shortened in the middle, one phase would read with another's time.
            text = first_fitting(painter, remarks, [" · ".join(status.remarks)]) or "".join(
                status.remarks[:1]
            )
            draw_text(painter, remarks, text, colours().warning, _LEFT)

    def draw_legend(self, painter: QPainter, line: QRectF) -> None:
        more = f" · {len(self.rows)} of {self._stations} stations: scroll for more" * (
            len(self.rows) < self._stations
        )
        self.draw_classes(
            painter, line, list(self._classes), f"thin: suggested · {_ink()}: not judged or unlike{more}"
        )

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.scrolled.emit(-int(np.sign(event.angleDelta().y())))

    def _describe(self, reading: Reading, phase: str) -> str:
        return (
            f"{phase} {moment_text(reading.moment)}: {self.marking.text(reading, colouring_class(reading))}"
        )


def _ink() -> str:
    return "white" if colours().dark else "black"


def _seconds(moment: datetime) -> float:
    return (moment - _EPOCH).total_seconds()
