"""Curves, markers and tags, painted in pixels."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QPolygonF

from emilab.core.recording import Floats
from emilab.dsp.pyramid import Pyramid
from emilab.ui.plots.plot import Frame
from emilab.ui.theme import colours, translucent

MARKER_SIZE = 9
_DOTS_FROM_PIXELS = 7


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
    """As a picture, whose cost does not depend on how much of it is inked."""
    ratio = painter.device().devicePixelRatioF()
    rows, columns = max(round(frame.height * ratio), 1), len(outline.low)
    top, bottom = (np.clip(frame.y(side) * ratio, 0, rows - 1) for side in (outline.high, outline.low))
    # Each column reaches its neighbour, or a steep slope would fall apart into dots.
    top[1:], bottom[1:] = np.minimum(top[1:], bottom[:-1]), np.maximum(bottom[1:], top[:-1])
    first = top.astype(np.uint16)
    inked = np.arange(rows, dtype=np.uint16)[:, None] - first <= bottom.astype(np.uint16) - first + int(
        ratio > 1.4
    )
    image = QImage(inked.data, columns, rows, columns, QImage.Format.Format_Indexed8)
    image.setColorTable([0, colour.rgba()])
    image.setDevicePixelRatio(ratio)
    painter.drawImage(0, 0, image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied))


def draw_markers(
    painter: QPainter, frame: Frame, samples: NDArray[Any], colour: str, *, kept: bool, top: float
) -> None:
    """Triangles for kept pulses and crosses for rejected ones. `samples` are sorted."""
    if not len(samples):
        return
    slots = int(frame.width / (4 if kept else 6)) + 1
    edges = frame.left + np.arange(slots + 1) * ((frame.right - frame.left) / slots)
    firsts = np.searchsorted(samples, np.ceil(edges).astype(np.int64))
    shown = samples[firsts[:-1][firsts[1:] > firsts[:-1]]]
    # All in one picture, which costs less than a call for each marker.
    ratio = painter.device().devicePixelRatioF()
    stamp, columns = _stamp(kept, ratio), math.ceil(frame.width * ratio) + 1
    side = len(stamp)
    covered = np.clip((frame.x(shown) * ratio).astype(np.intp), 0, columns - 1)[:, None] + np.arange(side)
    cells = covered[:, None, :] + np.arange(side)[:, None] * (columns + side)
    opacity = np.bincount(cells.ravel(), np.tile(stamp.ravel(), len(shown)), side * (columns + side))
    inked = _shades(colour).take(opacity.astype(np.intp), mode="clip")
    width = columns + side
    image = QImage(inked.data, width, side, 4 * width, QImage.Format.Format_ARGB32_Premultiplied)
    image.setDevicePixelRatio(ratio)
    painter.drawImage(QPointF(-(side // 2) / ratio, top), image)


@lru_cache(maxsize=8)
def _shades(colour: str) -> NDArray[np.uint32]:
    """The colour at each opacity from 0 to 255, premultiplied."""
    ink = QColor(colour)
    parts = np.arange(256)[:, None] * [255, ink.red(), ink.green(), ink.blue()] // 255
    return np.asarray((parts << [24, 16, 8, 0]).sum(axis=1), np.uint32)


@lru_cache(maxsize=8)
def _stamp(kept: bool, ratio: float) -> Floats:
    """A marker's opacity, from 0 to 255."""
    image = marker_image(kept, "black", ratio)
    return (np.frombuffer(image.constBits(), np.uint32) >> 24).reshape(image.height(), -1).astype(np.float64)


@lru_cache(maxsize=32)
def marker_image(kept: bool, colour: str, ratio: float) -> QImage:
    side = math.ceil(MARKER_SIZE * ratio)
    image = QImage(side, side, QImage.Format.Format_ARGB32_Premultiplied)
    image.setDevicePixelRatio(ratio)
    image.fill(0)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if kept:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colour))
            painter.drawPolygon(QPolygonF([QPointF(1, 1), QPointF(8, 1), QPointF(4.5, 8)]))
        else:
            painter.setPen(QPen(QColor(colour), 1.2))
            painter.drawLines([QLineF(2, 2, 7, 7), QLineF(2, 7, 7, 2)])
    return image


def draw_tag(
    painter: QPainter, corner: QPointF, text: str, room: float, swatch: QColor | None = None
) -> QRectF:
    """Text on a plate that keeps it legible over data, shortened to fit `room`. Gives the plate."""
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
