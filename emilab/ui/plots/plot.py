"""What all plots share: axes, the theme, a message in place of data, and gestures in pixels."""

from collections.abc import Callable
from typing import Any, NamedTuple

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QContextMenuEvent, QMouseEvent, QPainter, QWheelEvent
from PySide6.QtWidgets import QFrame, QSizePolicy

from emilab.ui.controls import smaller
from emilab.ui.plots.ticks import Axis
from emilab.ui.theme import colours

_DRAG_FROM_PIXELS = 4


class Frame(NamedTuple):
    """The values at the edges of the plotting area, and its size. Its methods take arrays too."""

    left: float
    right: float
    bottom: float
    top: float
    width: float
    height: float

    def x(self, value: Any) -> Any:
        return (value - self.left) * (self.width / (self.right - self.left))

    def y(self, value: Any) -> Any:
        return (self.top - value) * (self.height / (self.top - self.bottom))

    def value_at(self, point: QPointF) -> tuple[float, float]:
        across, down = point.x() / self.width, point.y() / self.height
        return self.left + across * (self.right - self.left), self.top - down * (self.top - self.bottom)

    def band(self, start: float, stop: float, least_width: float = 1.0) -> QRectF:
        """Return the rectangle between two x values, cut off near the area, since far coordinates overflow."""
        left, right = (min(max(self.x(edge), -9), self.width + 9) for edge in (start, stop))
        return QRectF(left, 0, max(right - left, least_width), self.height)


def draw_message(painter: QPainter, area: QRectF, text: str) -> None:
    painter.setPen(QColor(colours().muted))
    painter.drawText(
        area.adjusted(12, 0, -12, 0), Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, text
    )


class Plot(pg.GraphicsView):
    """Subclasses set the range on `box` and the units on the axes, and override the gestures that they use.

    They `draw` in pixels of the plotting area, or add pyqtgraph's items to `box`, or both.
    """

    def __init__(self, name: str, *, with_axes: bool = True, with_legend: bool = False) -> None:
        self.x_axis, self.y_axis = Axis("bottom"), Axis("left")
        super().__init__()
        self.message = ""
        self._press: QPointF | None = None
        self._dragging = False
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.viewport().setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAcceptDrops(False)
        self.viewport().setAcceptDrops(False)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setViewportUpdateMode(self.ViewportUpdateMode.FullViewportUpdate)
        self.box = pg.ViewBox(enableMouse=False, enableMenu=False, defaultPadding=0)
        self.box.disableAutoRange()
        self._layers = _Layer(self._paint_data), _Layer(self._paint_legend)
        self._layers[0].setParentItem(self.box)
        self.addItem(self._layers[1])
        line, self.margins = self.fontMetrics().height(), (8 * self.fontMetrics().horizontalAdvance("0"), 18)
        grid = pg.GraphicsLayout()
        grid.setSpacing(0)
        grid.addItem(self.box, 0, 1)
        if with_axes:
            grid.setContentsMargins(0, line if with_legend else 7, self.margins[1], 0)
            grid.addItem(self.y_axis, 0, 0)
            grid.addItem(self.x_axis, 1, 1)
            self.y_axis.setWidth(self.margins[0])
            self.x_axis.setHeight(line + 5)
            self.x_axis.linkToView(self.box)
            self.y_axis.linkToView(self.box)
        else:
            grid.setContentsMargins(0, 0, 0, 2)
        self.setCentralItem(grid)
        self._apply_theme()

    @property
    def frame(self) -> Frame:
        size = self.box.size()
        bottom, top = self.box.state["viewRange"][1]
        return Frame(*self.x_range(), float(bottom), float(top), max(size.width(), 1), max(size.height(), 1))

    def x_range(self) -> tuple[float, float]:
        left, right = self.box.state["viewRange"][0]
        return left, right

    def show_axes(self, x: bool, y: bool) -> None:
        """Show or hide each axis. A hidden one keeps its room."""
        self.x_axis.setOpacity(x)
        self.y_axis.setOpacity(y)

    def show_message(self, text: str) -> None:
        """Show a text in place of the data, or the data again if it is empty."""
        if text != self.message:
            self.message = text
            self.show_axes(not text, not text)
            self.redraw()

    def redraw(self) -> None:
        self.viewport().update()

    def draw(self, painter: QPainter, frame: Frame) -> None:
        pass

    def draw_legend(self, painter: QPainter, line: QRectF) -> None:
        """Draw in `line`, which lies above the plotting area, where it hides no data."""

    def pressed(self, point: QPointF) -> None:
        pass

    def clicked(self, point: QPointF) -> None:
        pass

    def dragged(self, origin: QPointF, point: QPointF, *, finished: bool) -> None:
        pass

    def hovered(self, point: QPointF) -> None:
        pass

    def point_of(self, event: QMouseEvent | QWheelEvent) -> QPointF:
        point: QPointF = event.position() - self.box.scenePos()
        return point

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and not self.message:
            self._press, self._dragging = self.point_of(event), False
            self.pressed(self._press)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = self.point_of(event)
        if self._press is None:
            self.hovered(point)
        elif self._dragging or (point - self._press).manhattanLength() >= _DRAG_FROM_PIXELS:
            self._dragging = True
            self.dragged(self._press, point, finished=False)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton or self._press is None:
            return
        origin, self._press = self._press, None
        if self._dragging:
            self.dragged(origin, self.point_of(event), finished=True)
        else:
            self.clicked(origin)

    def abandon_gesture(self) -> None:
        """Forget a drag, so that one begun on this recording does not end on the next."""
        self._press = None

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        event.ignore()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange:
            self._apply_theme()

    def _apply_theme(self) -> None:
        self.setBackground(colours().base)
        for axis in (self.x_axis, self.y_axis):
            axis.setPen(colours().border)
            axis.setTextPen(colours().muted)
            axis.setTickFont(smaller(self.font()))

    def _paint_data(self, painter: QPainter) -> None:
        frame = self.frame
        if self.message:
            draw_message(painter, QRectF(0, 0, frame.width, frame.height), self.message)
        else:
            painter.setFont(smaller(self.font()))
            self.draw(painter, frame)

    def _paint_legend(self, painter: QPainter) -> None:
        if not self.message:
            corner = self.box.scenePos()
            painter.setFont(smaller(self.font()))
            self.draw_legend(painter, QRectF(corner.x(), 0, self.frame.width, corner.y() - 1))


class _Layer(pg.GraphicsObject):
    """Paints in pixels. As a child of the view box, and not of its data, it is clipped to the box."""

    def __init__(self, paint: Callable[[QPainter], None]) -> None:
        super().__init__()
        self._paint = paint

    def boundingRect(self) -> QRectF:
        return QRectF(0, 0, 1e5, 1e5)

    def paint(self, painter: QPainter, *_: object) -> None:
        self._paint(painter)
