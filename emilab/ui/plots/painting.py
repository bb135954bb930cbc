"""Curves, markers and tags, painted in pixels."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from pyqtgraph.graphicsItems.ScatterPlotItem import Symbols
from PySide6.QtCore import QLineF, QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen

from emilab.core.recording import Floats
from emilab.dsp.pyramid import Pyramid
from emilab.ui.plots.colour_maps import coloured
from emilab.ui.plots.plot import Frame
from emilab.ui.theme import colours, translucent
from emilab.workflows.analysis.selection import NO_SOURCE, REJECTED

Markers = Mapping[int, NDArray[np.int64]]
"""Sorted samples, by the number of their source."""
Spans = Mapping[str, NDArray[np.int64]]
"""Starts and stops, shape (n, 2), by colour."""
MARKER_SIZE = 9
_DOTS_FROM_PIXELS = 7
_SOURCE_COLOURS = ("#1f8ad0", "#009e73", "#c558a8", "#b39b00", "#8266d8", "#e0455e", "#22b0c0")
_SYMBOLS = ("t", "o", "s", "t1", "d", "star", "t2")


class Outline(NamedTuple):
    """The extremes under each column of pixels or, zoomed in further, the samples at `positions`."""

    low: Floats
    high: Floats
    positions: NDArray[np.int64] | None = None


def outline_of(pyramid: Pyramid, left: float, right: float, columns: int) -> Outline:
    length = len(pyramid.signal)
    if right - left >= columns:
        return Outline(*pyramid.columns(max(round(left), 0), min(round(right), length), columns))
    start, stop = max(math.floor(left), 0), min(math.ceil(right) + 1, length)
    values = pyramid.signal.between(start, stop)
    return Outline(values, values, np.arange(start, stop))


def line_pen(colour: str | QColor, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> QPen:
    return QPen(QColor(colour), 1, style)


def draw_outline(painter: QPainter, frame: Frame, outline: Outline, colour: QColor) -> None:
    if outline.positions is None:
        _draw_columns(painter, frame, outline, colour)
    else:
        draw_curve(painter, frame.x(outline.positions), frame.y(outline.low), colour, dots=True)


def draw_curve(painter: QPainter, x: Floats, y: Floats, colour: QColor, *, dots: bool = False) -> None:
    path = pg.arrayToQPath(x, y, finiteCheck=False)
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    # Any pen wider than one pixel of the device is many times slower, so a sharp screen gets two strokes.
    painter.setPen(QPen(colour, 0))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawPath(path)
    if painter.device().devicePixelRatioF() > 1.4:
        painter.drawPath(path.translated(0.35, 0.35))
    if dots and len(x) > 1 and x[1] - x[0] >= _DOTS_FROM_PIXELS:
        painter.setPen(QPen(colour, 3.5, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap))
        painter.drawPoints([QPointF(*point) for point in zip(x.tolist(), y.tolist(), strict=True)])
    painter.restore()


def _draw_columns(painter: QPainter, frame: Frame, outline: Outline, colour: QColor) -> None:
    """Draw the outline as a picture, whose cost does not depend on how much of it is inked."""
    ratio = painter.device().devicePixelRatioF()
    rows, columns = max(round(frame.height * ratio), 1), len(outline.low)
    top, bottom = (np.clip(frame.y(side) * ratio, 0, rows - 1) for side in (outline.high, outline.low))
    # Each column reaches its neighbour, or a steep slope would fall apart into dots.
    top[1:], bottom[1:] = np.minimum(top[1:], bottom[:-1]), np.maximum(bottom[1:], top[:-1])
    first = top.astype(np.uint16)
    heights = bottom.astype(np.uint16) - first + int(ratio > 1.4)
    inked = np.arange(rows, dtype=np.uint16)[:, None] - first <= heights
    image = QImage(inked.data, columns, rows, columns, QImage.Format.Format_Indexed8)
    image.setColorTable([0, colour.rgba()])
    image.setDevicePixelRatio(ratio)
    painter.drawImage(0, 0, image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied))


def draw_markers(painter: QPainter, frame: Frame, markers: Markers) -> None:
    """Draw a marker over each pulse, or for a crowded source a thin line that is darker where it is busier."""
    edges = np.ceil(np.linspace(frame.left, frame.right, max(int(frame.width / 3), 1) + 1)).astype(np.int64)
    firsts = {source: np.searchsorted(samples, edges) for source, samples in markers.items()}
    room, line = frame.width / MARKER_SIZE, 0
    for source in sorted(markers, key=lambda each: (each < 0, firsts[each][-1] - firsts[each][0])):
        shown = markers[source][firsts[source][0] : firsts[source][-1]]
        if len(shown) <= room:
            room -= len(shown)
            image = marker_image(source, source_colour(source), painter.device().devicePixelRatioF())
            for left in (frame.x(shown) - MARKER_SIZE / 2).tolist():
                painter.drawImage(QPointF(left, 2), image)
        elif source >= 0 and line < MARKER_SIZE:
            counts = np.diff(firsts[source])
            levels = np.ceil(counts * (255 / counts.max())).astype(np.uint8)
            ribbon = coloured(levels[None], shades(source_colour(source), 0.1))
            painter.drawImage(QRectF(0, line, frame.width, 2), ribbon)
            line += 3


def draw_ribbons(painter: QPainter, frame: Frame, spans: Spans) -> None:
    """Draw a line along the bottom for each colour, inked where any of its spans lies."""
    columns, height = max(int(frame.width), 1), min(frame.height / 2 / max(len(spans), 1), 4)
    for row, (colour, edges) in enumerate(spans.items()):
        first, last = np.clip(frame.x(edges.T) + np.array([[0], [1]]), 0, columns).astype(np.intp)
        depth = np.cumsum(
            np.bincount(first, minlength=columns + 1) - np.bincount(last, minlength=columns + 1)
        )
        ribbon = coloured(np.asarray(depth[None, :-1] > 0, np.uint8), [0, QColor(colour).rgba()])
        painter.drawImage(QRectF(0, frame.height - (row + 1) * height, columns, height), ribbon)


def source_colour(source: int) -> str:
    """Return the colour of a source's number. Pulses of no source are grey."""
    return colours().muted if source < 0 else (colours().pulse, *_SOURCE_COLOURS)[source % 8]


@lru_cache(maxsize=32)
def shades(colour: str, faintest: float) -> list[int]:
    """Return a colour table that is clear at 0, and then runs from `faintest` to full opacity."""
    return [0, *(translucent(colour, opacity).rgba() for opacity in np.linspace(faintest, 1, 255))]


def blank_image(frame: Frame, ratio: float) -> QImage:
    size = QSizeF(frame.width, frame.height).toSize() * ratio
    image = QImage(size, QImage.Format.Format_ARGB32_Premultiplied)
    image.setDevicePixelRatio(ratio)
    image.fill(0)
    return image


@lru_cache(maxsize=128)
def marker_image(source: int, colour: str, ratio: float, size: int = 7) -> QImage:
    """Return a cross for a rejected pulse, a dot for one of no source, or else the source's shape."""
    image = blank_image(Frame(0, 1, 0, 1, MARKER_SIZE, MARKER_SIZE), ratio)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.translate(MARKER_SIZE / 2, MARKER_SIZE / 2)
        size = 4 if source == NO_SOURCE else size
        painter.scale(size, size)
        symbol = "x" if source == REJECTED else "o" if source < 0 else _SYMBOLS[source % len(_SYMBOLS)]
        painter.fillPath(Symbols[symbol], QColor(colour))
    return image


def draw_tag(
    painter: QPainter, corner: QPointF, text: str, room: float, swatch: QColor | None = None
) -> QRectF:
    """Draw text on a plate that keeps it legible over data, shortened to fit `room`, and return the plate."""
    metrics = painter.fontMetrics()
    indent = 9 if swatch else 4
    shown = metrics.elidedText(text, Qt.TextElideMode.ElideRight, max(int(room - indent - 4), 0))
    if not shown:
        return QRectF(corner, corner)
    plate = QRectF(corner.x(), corner.y(), metrics.horizontalAdvance(shown) + indent + 4, metrics.height())
    painter.fillRect(plate, translucent(colours().base, 0.8))
    if swatch:
        painter.fillRect(QRectF(plate.left(), plate.top(), 5, plate.height()), swatch)
    painter.setPen(QColor(colours().text))
    painter.drawText(plate.adjusted(indent, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, shown)
    return plate


def draw_edges(painter: QPainter, band: QRectF, pen: QPen) -> None:
    painter.setPen(pen)
    for x in (band.left(), band.right()):
        painter.drawLine(QLineF(x, band.top(), x, band.bottom()))
