"""Pulses as points, coloured by source, of which a box or a lasso picks some."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QImage, QPainter, QPolygonF
from PySide6.QtWidgets import QApplication

from emilab.core.recording import Floats
from emilab.ui.controls import draw_text
from emilab.ui.plots.colour_maps import colour_table, coloured
from emilab.ui.plots.painting import MARKER_SIZE, blank_image, line_pen, marker_image, shades, source_colour
from emilab.ui.plots.plot import Frame, Plot, draw_message
from emilab.ui.theme import colours, translucent
from emilab.workflows.analysis.selection import REJECTED, Region

_DENSITY_FROM_PULSES = 150
_SMALL_FROM_PULSES = 250
_CELL_PIXELS = 3
_REACH_PIXELS = 6
_BAR_PIXELS = 36
_FAR = 1e30


class Points(NamedTuple):
    """Each of shape (n,). `source` holds numbers from 0, `NO_SOURCE` or `REJECTED`. Without it, all are one."""

    x: Floats
    y: Floats
    source: NDArray[Any] | None = None
    x_bins: int = 0
    """Where `x` takes only so many values, since finer cells would leave gaps between them."""


class Scatter(Plot):
    """A source shows as markers, or as a density if it has many pulses. Shift turns the box into a lasso."""

    region_drawn = Signal(object)
    """A `Region`, or None after a click."""
    point_chosen = Signal(int)
    """An index of `points`."""

    def __init__(self, name: str, *, with_axes: bool = True) -> None:
        self.points = Points(np.zeros(0), np.zeros(0))
        self.log, self.is_pickable = False, True
        self._region: Region | None = None
        self._stroke: list[QPointF] = []
        self._is_lasso = False
        self._chosen: tuple[float, float] | None = None
        self._picture: tuple[object, QImage] | None = None
        self._fullest = 0
        super().__init__(name, with_axes=with_axes, with_legend=True)

    def set_points(self, points: Points) -> None:
        self.points, self._picture = points, None
        self.redraw()

    def mark(self, region: Region | None, chosen: tuple[Any, Any] | None) -> None:
        """Outline a region, and the place of the selected pulse."""
        if (region, chosen) != (self._region, self._chosen):
            self._region, self._chosen = region, chosen
            self.redraw()

    def abandon_gesture(self) -> None:
        super().abandon_gesture()
        self._stroke = []

    def draw(self, painter: QPainter, frame: Frame) -> None:
        ratio = painter.device().devicePixelRatioF()
        if self._picture is None or self._picture[0] != (frame, ratio, colours()):
            self._picture, self._fullest = ((frame, ratio, colours()), blank_image(frame, ratio)), 0
            with QPainter(self._picture[1]) as inner:
                inner.setFont(painter.font())
                self.draw_points(inner, frame)
        painter.drawImage(0, 0, self._picture[1])
        if region := self._drawn_region() if self._stroke else self._region:
            painter.setPen(line_pen(colours().accent))
            painter.setBrush(translucent(colours().accent, 0.16))
            corners = zip(*self.pixels(*np.array(region.corners).T), strict=True)
            painter.drawPolygon(QPolygonF([QPointF(x, y) for x, y in corners]))
            painter.setBrush(Qt.BrushStyle.NoBrush)
        if self._chosen:
            x, y = self.pixels(*self._chosen)
            painter.setPen(line_pen(colours().text))
            painter.drawRect(QRectF(x - 5, y - 5, 10, 10))

    def draw_points(self, painter: QPainter, frame: Frame) -> None:
        """Draw the sources from the largest to the smallest, so that none is hidden."""
        x, y = self.pixels(self.points.x.astype(np.float32), self.points.y.astype(np.float32))
        source = np.zeros(len(x), np.int32) if self.points.source is None else self.points.source
        rows, columns = (max(int(side / _CELL_PIXELS), 1) for side in (frame.height, frame.width))
        columns = min(columns, self.points.x_bins or columns)
        row = np.minimum(y * (rows / frame.height), rows - 1).astype(np.int32)
        column = np.minimum(x * (columns / frame.width) + 0.01, columns - 1).astype(np.int32)
        layers = source.max(initial=0) + 1 - REJECTED
        counts = np.bincount(
            ((source - REJECTED) * rows + row) * columns + column, None, layers * rows * columns
        )
        by_source = dict(enumerate(counts.reshape(layers, rows, columns), REJECTED))
        sizes = {number: size for number, each in by_source.items() if (size := each.sum())}
        is_alone = sum(number >= 0 for number in sizes) == 1
        for number in sorted(sizes, key=lambda each: (min(each, 0), -sizes[each])):
            if sizes[number] < _DENSITY_FROM_PULSES or number == REJECTED:
                own = np.flatnonzero(source == number)
                _draw_markers(painter, x[own], y[own], number, 5 if len(x) > _SMALL_FROM_PULSES else 7)
            else:
                self.draw_density(
                    painter, frame, by_source[number], None if is_alone and number == 0 else number
                )
        if not len(x):
            draw_message(painter, QRectF(0, 0, frame.width, frame.height), "No pulses")

    def draw_density(self, painter: QPainter, frame: Frame, counts: NDArray[Any], source: int | None) -> None:
        """Draw counts in shades of the source's colour, or else in the legend's. The first row is the top."""
        fullest = max(int(counts.max()), 2)
        levels = np.where(counts, 1 + 254 * np.log(np.maximum(counts, 1)) / math.log(fullest), 0)
        if source is None:
            self._fullest, table = fullest, _density_colours()
        else:
            table = shades(source_colour(source), 0.6)
        painter.drawImage(QRectF(0, 0, frame.width, frame.height), coloured(levels.astype(np.uint8), table))

    def draw_count_legend(self, painter: QPainter, line: QRectF, noun: str) -> QRectF:
        """Return what is left of the line."""
        if not self._fullest:
            return line
        ink, right = colours().muted, Qt.AlignmentFlag.AlignRight
        line = line.adjusted(0, 0, -draw_text(painter, line, f"{self._fullest:,} {noun}", ink, right), 0)
        bar = QRectF(line.right() - _BAR_PIXELS - 4, line.center().y() - 3, _BAR_PIXELS, 6)
        painter.drawImage(bar, coloured(np.arange(1, 256, dtype=np.uint8)[None], _density_colours()))
        line.setRight(bar.left() - 4)
        return line.adjusted(0, 0, -draw_text(painter, line, "1", ink, right) - 8, 0)

    def pixels(self, x: Any, y: Any) -> tuple[Any, Any]:
        """Return where values lie. Those beyond the axes lie on the edge."""
        frame = self.frame
        up = np.log10(np.maximum(y, 1 / _FAR)) if self.log else y
        return np.clip(frame.x(x), 0, frame.width), np.clip(frame.y(up), 0, frame.height)

    def pressed(self, point: QPointF) -> None:
        self._is_lasso = bool(QApplication.keyboardModifiers() & Qt.KeyboardModifier.ShiftModifier)

    def dragged(self, origin: QPointF, point: QPointF, *, finished: bool) -> None:
        if not self.is_pickable:
            return
        self._stroke = [*(self._stroke if self._is_lasso and self._stroke else [origin]), point]
        self.redraw()
        if finished:
            region, self._stroke = self._drawn_region(), []
            self.region_drawn.emit(region)

    def clicked(self, point: QPointF) -> None:
        if not self.is_pickable:
            return
        x, y = self.pixels(self.points.x, self.points.y)
        distances = np.hypot(x - point.x(), y - point.y())
        self.region_drawn.emit(None)
        if distances.min(initial=math.inf) <= _REACH_PIXELS:
            self.point_chosen.emit(int(distances.argmin()))

    def _drawn_region(self) -> Region:
        corners = [self.frame.value_at(point) for point in self._stroke]
        corners = [(x, 10**y if self.log else y) for x, y in corners]
        if self._is_lasso:
            return Region(tuple(corners))
        (left, low), (right, high) = corners
        # A level stroke means these phases, at any height.
        if abs(self._stroke[1].y() - self._stroke[0].y()) < _REACH_PIXELS:
            low, high = -_FAR, _FAR
        return Region(((left, low), (right, low), (right, high), (left, high)))


def _draw_markers(painter: QPainter, x: Floats, y: Floats, source: int, size: int) -> None:
    """Draw the markers, only one where several would cover each other."""
    spot = 7 if source == REJECTED else 2
    _, apart = np.unique((x // spot) * 1e5 + y // spot, return_index=True)
    image = marker_image(source, source_colour(source), painter.device().devicePixelRatioF(), size)
    painter.setOpacity(0.85 if source >= 0 else 0.6)
    for left, top in (np.column_stack([x, y])[apart] - MARKER_SIZE / 2).tolist():
        painter.drawImage(QPointF(left, top), image)
    painter.setOpacity(1.0)


def _density_colours() -> list[int]:
    """Return a colour table in which an empty cell is clear, and the fullest stands out most from the background."""
    return [0, *colour_table("inferno", *((0.42, 1.0) if colours().dark else (0.78, 0.16)))[1:]]
