"""Plots over time that zoom and pan together, and the overview beneath the waveform."""

from PySide6.QtCore import QObject, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QWheelEvent
from PySide6.QtWidgets import QSizePolicy

from emilab.dsp.pyramid import Pyramid
from emilab.ui.plots.painting import (
    Spans,
    blank_image,
    draw_edges,
    draw_outline,
    draw_ribbons,
    line_pen,
    outline_of,
)
from emilab.ui.plots.plot import Frame, Plot
from emilab.ui.theme import colours, translucent

_FEWEST_SAMPLES = 16
_ZOOM_PER_NOTCH = 1.4
_NOTCH = 120


class Timeline(QObject):
    """The stretch of the recording that is in view, and the playing position, in samples."""

    moved = Signal()
    rescaled = Signal()
    cursor_moved = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.length, self.rate_hz = 1, 1.0
        self.left, self.right = 0.0, 1.0
        self.frames = 0
        self.cursor: float | None = None

    @property
    def width(self) -> float:
        return self.right - self.left

    def reset(self, length: int, rate_hz: float) -> None:
        self.length, self.rate_hz = length, rate_hz
        self.show(0, length)

    def count_frames(self, frames: int) -> None:
        """A pulse set's axis counts its frames, since the time between them is left out."""
        if frames != self.frames:
            self.frames = frames
            self.rescaled.emit()

    def show(self, left: float, right: float) -> None:
        width = min(max(right - left, _FEWEST_SAMPLES), self.length)
        self.left = min(max((left + right - width) / 2, 0), self.length - width)
        self.right = self.left + width
        self.moved.emit()

    def pan(self, samples: float) -> None:
        self.show(self.left + samples, self.right + samples)

    def zoom(self, factor: float, about: float) -> None:
        """Above 1 magnifies. The sample `about` keeps its place on the screen."""
        factor = min(factor, self.width / _FEWEST_SAMPLES)
        self.show(about - (about - self.left) / factor, about + (self.right - about) / factor)

    def reveal(self, start: float, stop: float) -> None:
        """Pan, if need be, to bring this stretch into view."""
        if start < self.left or stop > self.right:
            self.pan((start + stop - self.left - self.right) / 2)

    def set_cursor(self, sample: float | None) -> None:
        self.cursor = sample
        self.cursor_moved.emit()


class TimePlot(Plot):
    """The wheel zooms. With Shift, or sideways, it pans, as does dragging with the middle button."""

    def __init__(
        self, name: str, timeline: Timeline, *, with_axes: bool = True, with_legend: bool = False
    ) -> None:
        super().__init__(name, with_axes=with_axes, with_legend=with_legend)
        self.timeline = timeline
        self._held_sample: float | None = None
        timeline.moved.connect(self.follow)
        timeline.rescaled.connect(self.follow)
        timeline.cursor_moved.connect(self.redraw)

    def x_range(self) -> tuple[float, float]:
        return self.timeline.left, self.timeline.right

    def follow(self) -> None:
        frames, length = self.timeline.frames, self.timeline.length
        self.x_axis.set_unit("pulses" if frames else "s", scale=frames / length or 1 / self.timeline.rate_hz)
        self.redraw()

    def sample_at(self, point: QPointF) -> float:
        return min(max(self.frame.value_at(point)[0], 0), self.timeline.length)

    def draw_cursor(self, painter: QPainter, frame: Frame) -> None:
        if self.timeline.cursor is not None:
            painter.fillRect(
                frame.band(self.timeline.cursor, self.timeline.cursor, 2), QColor(colours().good)
            )

    def wheelEvent(self, event: QWheelEvent) -> None:
        turn = event.angleDelta()
        if abs(turn.x()) > abs(turn.y()) or event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.timeline.pan(-(turn.x() + turn.y()) / _NOTCH * self.timeline.width / 8)
        else:
            about = min(max(self.sample_at(self.point_of(event)), self.timeline.left), self.timeline.right)
            self.timeline.zoom(_ZOOM_PER_NOTCH ** (turn.y() / _NOTCH), about)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.MiddleButton:
            self._held_sample = self.sample_at(self.point_of(event))
        super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.MiddleButton and self._held_sample is not None:
            self.timeline.pan(self._held_sample - self.frame.value_at(self.point_of(event))[0])
        else:
            super().mouseMoveEvent(event)


class Overview(TimePlot):
    """The whole signal, with the part in view marked. Click or drag to move that part."""

    def __init__(self, timeline: Timeline) -> None:
        super().__init__("Overview of the whole signal", timeline, with_axes=False)
        self._pyramid: Pyramid | None = None
        self._spans: Spans = {}
        self._grip = 0.0
        self._drawn: tuple[object, QImage] | None = None
        self.centralWidget.setContentsMargins(self.margins[0], 0, self.margins[1], 2)
        self.setFixedHeight(22)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setToolTip("The whole signal. Drag here to move along it.")

    def show_signal(self, pyramid: Pyramid | None) -> None:
        if pyramid is not self._pyramid:
            self._pyramid, self._drawn = pyramid, None
            self.redraw()

    def show_spans(self, spans: Spans) -> None:
        if spans is not self._spans:
            self._spans = spans
            self.redraw()

    def x_range(self) -> tuple[float, float]:
        return 0, self.timeline.length

    def draw(self, painter: QPainter, frame: Frame) -> None:
        if self._pyramid is None:
            return
        painter.drawImage(0, 0, self._curve(self._pyramid, frame, painter.device().devicePixelRatioF()))
        draw_ribbons(painter, frame, self._spans)
        in_view = frame.band(self.timeline.left, self.timeline.right, 3)
        in_view = in_view.intersected(QRectF(0, 0, frame.width - 1, frame.height))
        if self.timeline.width < self.timeline.length:
            painter.fillRect(in_view, translucent(colours().accent, 0.22))
            draw_edges(painter, in_view, line_pen(colours().accent))
        self.draw_cursor(painter, frame)

    def pressed(self, point: QPointF) -> None:
        sample = self.sample_at(point)
        self.timeline.reveal(sample, sample)
        self._grip = sample - self.timeline.left

    def dragged(self, origin: QPointF, point: QPointF, *, finished: bool) -> None:
        self.timeline.pan(self.sample_at(point) - self._grip - self.timeline.left)

    def _curve(self, pyramid: Pyramid, frame: Frame, ratio: float) -> QImage:
        """Return the whole signal's picture, which is kept, since panning and zooming leave it as it is."""
        key = frame, ratio, colours()
        if self._drawn is None or self._drawn[0] != key:
            image = blank_image(frame, ratio)
            outline = outline_of(pyramid, frame.left, frame.right, image.width())
            low, high = float(outline.low.min()), float(outline.high.max())
            margin = (high - low) / 10 or abs(high) or 1.0
            with QPainter(image) as painter:
                lane = frame._replace(bottom=low - margin, top=high + margin)
                draw_outline(painter, lane, outline, translucent(colours().muted, 0.55))
            self._drawn = key, image
        return self._drawn[1]
