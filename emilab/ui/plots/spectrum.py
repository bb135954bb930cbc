"""Levels against logarithmic frequency, with recordings, humps and carriers marked."""

import math

import numpy as np
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen, QWheelEvent

from emilab.core.recording import Floats
from emilab.core.scan import Trace
from emilab.core.units import with_prefix
from emilab.dsp.arrays import nearest
from emilab.ui.controls import draw_text, first_fitting
from emilab.ui.plots.painting import Outline, draw_outline, draw_tag, line_pen, source_colour
from emilab.ui.plots.plot import Frame, Plot
from emilab.ui.theme import class_colour, colours, translucent
from emilab.workflows.scans.comparing import trace_title
from emilab.workflows.scans.scene import ScanMarker, ScanScene

_REACH_PIXELS = 8
_MARKER_RADIUS = 5
_NARROWEST_DECADES = 1e-4
_MOST_DECIBELS = 120
_UNEVEN_DB = 3


def column_extremes(x: Floats, level: Floats, edges: Floats) -> Outline:
    """Return the lowest and highest level between each two edges, so that no peak is lost at any zoom."""
    at_edges, firsts = np.interp(edges, x, level), np.searchsorted(x, edges)
    filled = np.flatnonzero(np.diff(firsts))
    low, high = np.minimum(at_edges[:-1], at_edges[1:]), np.maximum(at_edges[:-1], at_edges[1:])
    for extreme, side in ((np.minimum, low), (np.maximum, high)):
        within: Floats = extreme.reduceat(level[: firsts[-1]], firsts[filled])
        side[filled] = extreme(side[filled], within)
    return Outline(low, high)


class SpectrumPlot(Plot):
    """The wheel zooms, dragging pans, and a double click shows everything."""

    marker_clicked = Signal(str)
    frequency_clicked = Signal(float)

    def __init__(self) -> None:
        self.shown: ScanScene | None = None
        self.tuned_hz: float | None = None
        self._curves: list[tuple[str, Trace, Floats]] = []
        self._pointer: QPointF | None = None
        self._whole, self._held = (0.0, 1.0), 0.0
        super().__init__("Spectrum", with_legend=True)
        self.x_axis.set_unit("Hz", log=True)

    def show_scene(self, scene: ScanScene) -> None:
        """Keeps the zoom while the scans cover the same frequencies."""
        if self.shown and self.shown.scan.key != scene.scan.key:
            self.tuned_hz = None
        self.shown, trace = scene, scene.trace
        named = [(scene.scan.title() if scene.overlays else trace_title(trace), trace)]
        named += [(ref.title(scene.scan.info.details), each) for ref, each in scene.overlays]
        named += [
            (trace_title(each), each) for each in scene.traces if each is not trace and not scene.overlays
        ]
        self._curves = [
            (name, each, np.log10(each.frequency_hz)) for name, each in named if each.unit == trace.unit
        ]
        levels = np.concatenate([each.level for _, each, _ in self._curves])
        low, high = max(np.quantile(levels, 0.001), levels.max() - _MOST_DECIBELS), levels.max()
        self.box.setYRange(low - 0.12 * (high - low) - 2, high + 0.14 * (high - low) + 2, padding=0)
        self.y_axis.set_unit("")
        x = self._curves[0][2]
        margin = max(x[-1] - x[0], _NARROWEST_DECADES) / 100
        if self._whole != (whole := (x[0] - margin, x[-1] + margin)):
            self._whole = whole
            self.zoom_to(*whole)
        self.show_message("")

    def mark_tuned(self, hz: float | None) -> None:
        self.tuned_hz = hz
        self.redraw()

    def zoom_to(self, left: float, right: float) -> None:
        first, last = self._whole
        width = min(max(right - left, _NARROWEST_DECADES), last - first)
        left = min(max(left, first), last - width)
        self.box.setXRange(left, left + width, padding=0)

    def place_of(self, hz: float) -> QPointF:
        """Return the point on the leading trace, or at its end for a frequency beyond it."""
        _, trace, x = self._curves[0]
        position = min(max(math.log10(hz), x[0]), x[-1])
        return QPointF(self.frame.x(position), self.frame.y(np.interp(position, x, trace.level)))

    def draw(self, painter: QPainter, frame: Frame) -> None:
        if not (scene := self.shown):
            return
        for hump in scene.landmarks.humps:
            band = frame.band(math.log10(hump.low_hz), math.log10(hump.high_hz))
            painter.fillRect(band, translucent(colours().pulse, 0.1))
            text = first_fitting(painter, band, ("Not recorded yet", "Not recorded", "?"))
            draw_text(painter, self._line(band, 0), text, colours().pulse, Qt.AlignmentFlag.AlignHCenter)
        for order in reversed(range(len(self._curves))):
            self._draw_curve(painter, frame, order)
        painter.setPen(line_pen(colours().muted))
        for top in map(self.place_of, scene.landmarks.carriers_hz):
            painter.drawLines([QLineF(top + QPointF(side, -8), top + QPointF(0, -3)) for side in (-2, 2)])
        for low_hz, high_hz, decibels, most_db in scene.changes:
            band = frame.band(math.log10(low_hz), math.log10(high_hz))
            line = self._line(band, frame.height - painter.fontMetrics().height())
            painter.fillRect(line.adjusted(1, 0, -1, 0), translucent(self._colour(1), 0.18))
            usual, most = (
                f"{round(each):+}".replace("-", "−").replace("+0", "0") for each in (decibels, most_db)
            )
            texts = (
                [f"{usual} dB, up to {most}", f"{usual} to {most}", f"≤{most}"]
                if most_db - decibels >= _UNEVEN_DB
                else [f"{usual} dB", usual]
            )
            fitting = first_fitting(painter, line, (text + "?" * scene.is_unlike for text in texts))
            draw_text(painter, line, fitting, colours().text, Qt.AlignmentFlag.AlignHCenter)
        if self.tuned_hz:
            tuned = math.log10(self.tuned_hz)
            painter.fillRect(frame.band(tuned, tuned, 2), QColor(colours().good))
        self._draw_markers(painter, frame)
        if self._pointer is not None:
            self._draw_cursor(painter, frame, self._pointer)

    def draw_legend(self, painter: QPainter, line: QRectF) -> None:
        if not self.shown:
            return
        unit = self.shown.trace.unit or ""
        corner = QRectF(0, 0, line.left() - 6, line.height())
        draw_text(
            painter, corner, "rel. dB" if unit == "dB" else unit, colours().muted, Qt.AlignmentFlag.AlignRight
        )
        for order, (name, *_) in enumerate(self._curves):
            room = line.width() / min(len(self._curves) - order, 2)
            line.setLeft(draw_tag(painter, line.topLeft(), name, room, self._colour(order)).right() + 6)
        if self.shown.landmarks.carriers_hz and line.width() > 110:
            draw_text(painter, line, "∨ narrow carrier", colours().muted, Qt.AlignmentFlag.AlignRight)

    def hovered(self, point: QPointF) -> None:
        self._pointer = point
        on_marker = self._marker_at(point) is not None
        self.viewport().setCursor(
            Qt.CursorShape.PointingHandCursor if on_marker else Qt.CursorShape.CrossCursor
        )
        self.redraw()

    def leaveEvent(self, event: QEvent) -> None:
        self._pointer = None
        self.redraw()

    def pressed(self, point: QPointF) -> None:
        self._held = self.frame.value_at(point)[0]

    def dragged(self, origin: QPointF, point: QPointF, *, finished: bool) -> None:
        frame = self.frame
        shift = self._held - frame.value_at(point)[0]
        self.zoom_to(frame.left + shift, frame.right + shift)

    def clicked(self, point: QPointF) -> None:
        if marker := self._marker_at(point):
            self.marker_clicked.emit(marker.info.id)
        elif self.shown:
            self.frequency_clicked.emit(self._frequency_at(point))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.zoom_to(*self._whole)

    def wheelEvent(self, event: QWheelEvent) -> None:
        frame, share = self.frame, 1.4 ** (-event.angleDelta().y() / 120)
        about, share = (
            frame.value_at(self.point_of(event))[0],
            max(share, _NARROWEST_DECADES / (frame.right - frame.left)),
        )
        self.zoom_to(about - (about - frame.left) * share, about + (frame.right - about) * share)

    def _colour(self, order: int) -> QColor:
        return QColor(source_colour((3, 2, 5, 4, 7)[(order - 1) % 5]) if order else colours().trace)

    def _line(self, band: QRectF, top: float) -> QRectF:
        return QRectF(band.left(), top, band.width(), self.fontMetrics().height())

    def _draw_curve(self, painter: QPainter, frame: Frame, order: int) -> None:
        (_, trace, x), ratio = self._curves[order], painter.device().devicePixelRatioF()
        first, last = np.clip(frame.x(x[[0, -1]]), 0, frame.width) * ratio
        columns = np.arange(math.floor(first), math.ceil(last) + 1)
        if len(columns) > 1:
            edges = frame.left + columns / ratio * ((frame.right - frame.left) / frame.width)
            painter.save()
            painter.translate(columns[0] / ratio, 0)
            colour = translucent(self._colour(order), 0.65 if order else 1)
            draw_outline(painter, frame, column_extremes(x, trace.level, edges), colour)
            painter.restore()

    def _marker_places(self) -> list[tuple[ScanMarker, QPointF]]:
        """Return each marker with its place. Recordings at one frequency hang below each other."""
        places: list[tuple[ScanMarker, QPointF]] = []
        for marker in self.shown.markers if self.shown else ():
            place = self.place_of(marker.hz)
            before = sum(abs(other.x() - place.x()) < _MARKER_RADIUS for _, other in places)
            places.append((marker, place + QPointF(0, before * 2.8 * _MARKER_RADIUS)))
        return places

    def _marker_at(self, point: QPointF) -> ScanMarker | None:
        near = (
            each for each, place in self._marker_places() if QLineF(place, point).length() <= _REACH_PIXELS
        )
        return next(near, None)

    def _draw_markers(self, painter: QPainter, frame: Frame) -> None:
        """A label fills its marker, and a suggestion only rings it."""
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for marker, place in self._marker_places():
            colour = class_colour(marker.label_class) if marker.label_class else QColor(colours().muted)
            corner = place + QPointF(_MARKER_RADIUS + 2, -painter.fontMetrics().height() + 2)
            draw_tag(painter, corner, marker.text, frame.width - corner.x())
            painter.setPen(
                QPen(QColor(colours().base) if marker.is_labelled else colour, 1 if marker.is_labelled else 2)
            )
            painter.setBrush(colour if marker.is_labelled else QColor(colours().base))
            painter.drawEllipse(
                place, _MARKER_RADIUS + marker.is_labelled, _MARKER_RADIUS + marker.is_labelled
            )

    def _frequency_at(self, point: QPointF) -> float:
        """Return the frequency of a carrier near the pointer, or else of the highest step under it."""
        (_, trace, x), frame = self._curves[0], self.frame
        for hz in self.shown.landmarks.carriers_hz if self.shown else ():
            if QLineF(self.place_of(hz), point).length() <= _REACH_PIXELS:
                return hz
        start, stop = nearest(
            x, np.array([frame.value_at(point + QPointF(side, 0))[0] for side in (-0.5, 0.5)])
        )
        return float(trace.frequency_hz[start + trace.level[start : stop + 1].argmax()])

    def _draw_cursor(self, painter: QPainter, frame: Frame, point: QPointF) -> None:
        marker = self._marker_at(point)
        hz = marker.hz if marker else self._frequency_at(point)
        levels = [
            f"{np.interp(hz, each.frequency_hz, each.level):.1f}".replace("-", "−")
            for _, each, _ in self._curves
            if each.frequency_hz[0] <= hz <= each.frequency_hz[-1]
        ]
        text = f"{with_prefix(hz, 'Hz', 5)}: {' | '.join(levels) or 'no'} {self._curves[0][1].unit}"
        text += f" · {marker.info.title}" if marker else ""
        x, metrics = self.place_of(hz).x(), painter.fontMetrics()
        painter.fillRect(QRectF(x, 0, 1, frame.height), translucent(colours().text, 0.4))
        left = max(min(x + 4, frame.width - metrics.horizontalAdvance(text) - 10), 0)
        draw_tag(painter, QPointF(left, 0), text, frame.width)
