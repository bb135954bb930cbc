"""The waveform, and what the mouse does on it."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QToolTip

from emilab.core.recording import Span
from emilab.core.units import with_prefix
from emilab.dsp.arrays import nearest
from emilab.ui.plain import plain_tooltip
from emilab.ui.plots.painting import draw_tag
from emilab.ui.plots.plot import Frame
from emilab.ui.plots.ticks import Ticks
from emilab.ui.plots.time_plot import Timeline, TimePlot
from emilab.ui.plots.waveform_scene import (
    NO_TAGS,
    Lane,
    Tag,
    WaveformScene,
    lay_out,
    paint_scene,
    strip_row_at,
)
from emilab.ui.theme import colours
from emilab.workflows.analysis.selection import REJECTED

_REACH_PIXELS = 5


class _Grip(NamedTuple):
    """A drag moves one edge of a span while `anchor`, the other, stays."""

    anchor: int
    tag: Tag | None = None


class Waveform(TimePlot):
    """Dragging marks a span or moves its edge. A click picks the signal, and the pulse or label there."""

    channel_chosen = Signal(int)
    span_marked = Signal(object)
    label_chosen = Signal(str)
    label_resized = Signal(str, object)
    sample_chosen = Signal(int)

    def __init__(self, timeline: Timeline, name: str = "Waveform") -> None:
        self.shown = WaveformScene()
        self.fixed_ticks: Ticks = []
        """In place of times."""
        self._laid_out: tuple[object, list[Lane]] = (None, [])
        self._grip = _Grip(0)
        self._chosen_id = ""
        self._dragged_span: Span | None = None
        super().__init__(name, timeline)
        self.show_axes(False, False)

    def show_axes(self, x: bool, y: bool) -> None:
        """Keep pyqtgraph's axes hidden: each lane has its own scale, and they would slow a frame by half."""
        super().show_axes(False, False)

    def change(self, **changes: Any) -> None:
        """Set fields of the `WaveformScene`."""
        for name, value in changes.items():
            old = getattr(self.shown, name)
            if value is not old and (name == "markers" or value != old):
                setattr(self.shown, name, value)
                self._laid_out = (None, []) if name == "pyramids" else self._laid_out
                self.redraw()

    def abandon_gesture(self) -> None:
        super().abandon_gesture()
        self._dragged_span = None

    def lanes(self, pixel_ratio: float = 0.0) -> list[Lane]:
        scene, ratio = self.shown, pixel_ratio or self.devicePixelRatioF()
        key = (self.frame, ratio, scene.channel, scene.reference_channel, len(scene.strip))
        if self._laid_out[0] != key:
            self._laid_out = key, lay_out(scene, self.frame, ratio)
        return self._laid_out[1]

    def lane_ticks(self) -> Ticks:
        """Return the ticks of every lane's own scale, in pixels from the top."""
        ticks = []
        for lane in self.lanes():
            curve, self.y_axis.unit = lane.frame, self.shown.pyramids[lane.channel].signal.unit
            own = self.y_axis.ticks(curve.bottom, curve.top, curve.height)
            # A low lane has room for its outermost ticks alone.
            if len(own) * self.fontMetrics().height() > curve.height:
                own = own[:: max(len(own) - 1, 1)]
            ticks += [(lane.curve_top + curve.y(value), text) for value, text in own]
        return ticks

    def draw_legend(self, painter: QPainter, line: QRectF) -> None:
        frame, metrics, up = self.frame, painter.fontMetrics(), self.lane_ticks()
        ticks = self.fixed_ticks or self.x_axis.ticks(frame.left, frame.right, frame.width)
        across = [(frame.x(value), text) for value, text in ticks]
        painter.translate(line.left(), line.bottom() + 1)
        painter.setPen(QColor(colours().border))
        painter.drawLines(
            [QLineF(-1, 0, -1, frame.height), QLineF(-1, frame.height, frame.width, frame.height)]
            + [QLineF(x, frame.height, x, frame.height + 3) for x, _ in across]
            + [QLineF(-4, y, -1, y) for y, _ in up]
        )
        painter.setPen(QColor(colours().muted))
        for x, text in across:
            width = metrics.horizontalAdvance(text)
            left = min(x - width / 2, self.width() - line.left() - width - 1)
            painter.drawText(QPointF(left, frame.height + 4 + metrics.ascent()), text)
        for y, text in up:
            left = max(-7 - metrics.horizontalAdvance(text), -line.left())
            painter.drawText(QPointF(left, y + metrics.capHeight() / 2), text)

    def draw(self, painter: QPainter, frame: Frame) -> None:
        scene = replace(self.shown, span=self._dragged_span) if self._dragged_span else self.shown
        paint_scene(painter, frame, scene, self.lanes(painter.device().devicePixelRatioF()))
        if span := self._dragged_span:
            lasting = with_prefix((span.stop - span.start) / self.timeline.rate_hz, "s")
            draw_tag(painter, QPointF(max(frame.x(span.start), 0) + 4, 0), lasting, frame.width)
        self.draw_cursor(painter, frame)

    def hovered(self, point: QPointF) -> None:
        on_edge = self._edge_at(point) is not None
        self.viewport().setCursor(Qt.CursorShape.SizeHorCursor if on_edge else Qt.CursorShape.ArrowCursor)

    def pressed(self, point: QPointF) -> None:
        self._grip = self._edge_at(point) or _Grip(round(self.sample_at(point)))
        channel = self._channel_at(point)
        if channel not in (None, self.shown.channel, self.shown.reference_channel):
            self.channel_chosen.emit(channel)

    def dragged(self, origin: QPointF, point: QPointF, *, finished: bool) -> None:
        if self._channel_at(origin) != self.shown.channel:
            return
        span = Span(*sorted((self._grip.anchor, round(self.sample_at(point)))))
        self._dragged_span = None if finished else span
        self.redraw()
        if finished and span.stop > span.start:
            if self._grip.tag:
                self.label_resized.emit(self._grip.tag.label_id, span)
            else:
                self.span_marked.emit(span)

    def clicked(self, point: QPointF) -> None:
        if (row := strip_row_at(self.shown, self.frame, point.y())) and row.span:
            self.span_marked.emit(row.span)
        if self._channel_at(point) != self.shown.channel:
            return
        sample = min(int(self.sample_at(point)), self.timeline.length - 1)
        marked = self.shown.span
        if tags := self._tags_at(point):
            # Clicking again goes on to the next of several that overlap.
            chosen = [tag.label_id == self._chosen_id and tag.span == marked for tag in tags]
            self._chosen_id = tags[(chosen.index(True) + 1) % len(tags) if any(chosen) else 0].label_id
            self.label_chosen.emit(self._chosen_id)
        elif marked and not marked.start <= sample < marked.stop:
            self.span_marked.emit(None)
        pulse_sample = self._pulse_near(point)
        self.sample_chosen.emit(sample if pulse_sample is None else pulse_sample)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.timeline.show(0, self.timeline.length)

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() != QEvent.Type.ToolTip or not isinstance(event, QHelpEvent):
            return bool(super().viewportEvent(event))
        point = QPointF(event.pos()) - self.box.scenePos()
        lines = [tag.text for tag in self._tags_at(point)]
        if row := strip_row_at(self.shown, self.frame, point.y()):
            lines = [row.text, "Click to mark this stretch." if row.span else "All along the signal."]
        QToolTip.showText(event.globalPos(), plain_tooltip("\n".join(lines)), self)
        return True

    def _channel_at(self, point: QPointF) -> int | None:
        return next(
            (lane.channel for lane in self.lanes() if lane.area.top() <= point.y() < lane.area.bottom()), None
        )

    def _tags_at(self, point: QPointF) -> list[Tag]:
        """Return the shortest first, or one that lies within another could not be reached."""
        channel, sample = self._channel_at(point), self.sample_at(point)
        found = [] if channel is None else self.shown.tags.get(channel, NO_TAGS).between(sample, sample) or []
        return [
            tag
            for tag, span in sorted(
                found, key=lambda each: (each[1].stop - each[1].start, not each[0].editable)
            )
        ]

    def _edge_at(self, point: QPointF) -> _Grip | None:
        """Return the span's edge within reach. Where two meet, the marked span wins, then the one pointed in."""
        scene, frame = self.shown, self.frame
        if self._channel_at(point) != scene.channel:
            return None
        drawn = scene.tags.get(scene.channel, NO_TAGS).in_view(frame) or ()
        spans: list[tuple[Span, Tag | None]] = [(span, tag) for tag, span in drawn if tag.editable]
        if scene.span:
            spans.append((scene.span, None))
        sample = self.sample_at(point)
        near = [
            ((span != scene.span, not span.start <= sample < span.stop, distance), _Grip(anchor, tag))
            for span, tag in spans
            for edge, anchor in (span, span[::-1])
            if (distance := abs(frame.x(edge) - point.x())) <= _REACH_PIXELS
        ]
        return min(near, key=lambda candidate: candidate[0])[1] if near else None

    def _pulse_near(self, point: QPointF) -> int | None:
        """Return the sample of the nearest pulse within reach, a kept one if there is one."""
        near = []
        for source, samples in self.shown.markers.get(self.shown.channel, {}).items():
            sample = int(samples[nearest(samples, np.array(self.sample_at(point)))])
            if (distance := abs(self.frame.x(sample) - point.x())) <= _REACH_PIXELS:
                near.append((source == REJECTED, distance, sample))
        return min(near)[2] if near else None
