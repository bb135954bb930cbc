"""What the waveform shows, and how it is painted: a lane for each signal, and the suggestions beneath."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from emilab.core.recording import Span
from emilab.dsp.pyramid import Pyramid
from emilab.ui.controls import bold, draw_text
from emilab.ui.plots.painting import (
    MARKER_SIZE,
    Markers,
    Outline,
    Spans,
    draw_edges,
    draw_markers,
    draw_outline,
    draw_ribbons,
    draw_tag,
    line_pen,
    outline_of,
)
from emilab.ui.plots.plot import Frame
from emilab.ui.theme import colours, translucent

_STRIP_ROW = 15
_HEADROOM = MARKER_SIZE + 3
_PIXELS_PER_SPAN = 25


class StripRow(NamedTuple):
    """A class that the model finds, over a span or the whole signal."""

    span: Span | None
    text: str
    colour: QColor
    harmful: bool


class Tag(NamedTuple):
    """A label as it is drawn. Without a span it holds for the whole signal."""

    label_id: str
    span: Span | None
    text: str
    colour: QColor
    editable: bool


class Tags:
    """One signal's labels, with their spans as arrays, so that thousands cost a frame no more than ten."""

    def __init__(self, tags: Sequence[Tag] = ()) -> None:
        self.whole = [tag for tag in tags if not tag.span]
        self._spanned = [(tag, tag.span) for tag in tags if tag.span]
        self._edges = np.array([span for _, span in self._spanned], np.int64).reshape(-1, 2)
        names = np.array([tag.colour.name() for tag, _ in self._spanned])
        self.by_colour: Spans = {str(name): self._edges[names == name] for name in np.unique(names)}

    def between(self, left: float, right: float, most: float = math.inf) -> list[tuple[Tag, Span]] | None:
        """Return those whose spans reach into a stretch, or None if they are more than `most`."""
        found = np.flatnonzero((self._edges[:, 1] > left) & (self._edges[:, 0] <= right))
        return None if len(found) > most else [self._spanned[index] for index in found]

    def in_view(self, frame: Frame) -> list[tuple[Tag, Span]] | None:
        """Return None if they are too many to draw one by one."""
        return self.between(frame.left, frame.right, frame.width / _PIXELS_PER_SPAN)


NO_TAGS = Tags()


class Lane(NamedTuple):
    """`frame` maps the signal's values to the pixels of the lane's curve, which begins at `curve_top`."""

    channel: int
    area: QRectF
    frame: Frame
    outline: Outline

    @property
    def curve_top(self) -> float:
        return self.area.top() + _HEADROOM


@dataclass
class WaveformScene:
    pyramids: Sequence[Pyramid] = ()
    channel: int = 0
    most_lanes: int = 4
    reference_channel: int | None = None
    markers: Mapping[int, Markers] = field(default_factory=dict)
    tags: Mapping[int, Tags] = field(default_factory=dict)
    strip: Sequence[StripRow] = ()
    areas: Sequence[tuple[float, float]] = ()
    span: Span | None = None
    segment: Span | None = None
    pulse_sample: int | None = None


def lay_out(scene: WaveformScene, frame: Frame, pixel_ratio: float) -> list[Lane]:
    """Return a lane for each signal, scaled to what is in view. Measurements of one unit share a scale."""
    first = max(min(scene.channel - (scene.most_lanes > 1), len(scene.pyramids) - scene.most_lanes), 0)
    channels = range(first, min(first + scene.most_lanes, len(scene.pyramids)))
    columns = max(round(frame.width * pixel_ratio), 1)
    outlines = {each: outline_of(scene.pyramids[each], frame.left, frame.right, columns) for each in channels}
    extremes = {each: (float(line.low.min()), float(line.high.max())) for each, line in outlines.items()}
    kinds = {each: (scene.pyramids[each].signal.unit, each == scene.reference_channel) for each in channels}
    lanes = []
    for row, channel in enumerate(channels):
        height = (frame.height - _STRIP_ROW * len(scene.strip)) / len(channels)
        extent = max(high - low for each, (low, high) in extremes.items() if kinds[each] == kinds[channel])
        low, high = extremes[channel]
        extent = extent or abs(high) or 1.0
        bottom = low if 0 <= low < high else (low + high - extent) / 2
        curve = Frame(
            frame.left,
            frame.right,
            bottom - extent * 0.04,
            bottom + extent * 1.02,
            frame.width,
            max(height - _HEADROOM, 1),
        )
        lanes.append(Lane(channel, QRectF(0, row * height, frame.width, height), curve, outlines[channel]))
    return lanes


def paint_scene(painter: QPainter, frame: Frame, scene: WaveformScene, lanes: Sequence[Lane]) -> None:
    for lane in lanes:
        painter.save()
        painter.translate(0, round(lane.area.top()))
        _paint_lane(painter, frame._replace(height=lane.area.height()), scene, lane, alone=len(lanes) == 1)
        painter.restore()
    for row, found in enumerate(scene.strip):
        painter.save()
        painter.translate(0, frame.height - (len(scene.strip) - row) * _STRIP_ROW + 1)
        _paint_strip_row(painter, frame._replace(height=_STRIP_ROW - 1), found)
        painter.restore()


def strip_row_at(scene: WaveformScene, frame: Frame, y: float) -> StripRow | None:
    from_bottom = int((frame.height - y) // _STRIP_ROW)
    return scene.strip[-1 - from_bottom] if 0 <= from_bottom < len(scene.strip) else None


def _paint_lane(painter: QPainter, frame: Frame, scene: WaveformScene, lane: Lane, *, alone: bool) -> None:
    selected = lane.channel == scene.channel
    tags = scene.tags.get(lane.channel, NO_TAGS)
    spans = tags.in_view(frame)
    if selected:
        for area in scene.areas:
            painter.fillRect(frame.band(*area), translucent(colours().good, 0.12))
    for tag, span in spans or ():
        painter.fillRect(frame.band(*span), translucent(tag.colour, 0.2))
    if selected and scene.segment:
        painter.fillRect(frame.band(*scene.segment, 2), translucent(colours().text, 0.07))
        painter.fillRect(
            frame.band(*scene.segment, 2).adjusted(0, frame.height - 3, 0, 0), QColor(colours().text)
        )
    if selected and scene.pulse_sample is not None:
        line = frame.band(scene.pulse_sample, scene.pulse_sample).adjusted(-1, _HEADROOM, 1, 0)
        painter.fillRect(line, translucent(colours().pulse, 0.3))
    if lane.area.top():
        painter.setPen(line_pen(colours().border))
        painter.drawLine(QLineF(0, 0, frame.width, 0))
    painter.translate(0, _HEADROOM)
    draw_outline(painter, lane.frame, lane.outline, translucent(colours().trace, 1.0 if selected else 0.6))
    painter.translate(0, -_HEADROOM)
    draw_markers(painter, frame, scene.markers.get(lane.channel, {}))
    if spans is None:
        draw_ribbons(painter, frame, tags.by_colour)
    else:
        _paint_labelled_spans(painter, frame, spans)
    if selected:
        _paint_selection(painter, frame, scene)
    _paint_heading(painter, frame, scene, lane, tags, alone=alone)


def _paint_labelled_spans(painter: QPainter, frame: Frame, spans: list[tuple[Tag, Span]]) -> None:
    """Names stack where spans overlap, so that mixed sources and other experts' opinions all show."""
    line_height = painter.fontMetrics().height() + 1
    row_ends: list[float] = []
    for tag, span in sorted(spans, key=lambda pair: pair[1]):
        band = frame.band(*span)
        style = Qt.PenStyle.SolidLine if tag.editable else Qt.PenStyle.DotLine
        draw_edges(painter, band, line_pen(tag.colour, style))
        left = max(band.left(), 0) + 1
        row = next((row for row, end in enumerate(row_ends) if end <= left), len(row_ends))
        corner = QPointF(left, frame.height - 4 - (row + 1) * line_height)
        if band.width() > 20 and corner.y() > 0:
            row_ends[row : row + 1] = [
                draw_tag(painter, corner, tag.text, band.right() - left, tag.colour).right()
            ]


def _paint_selection(painter: QPainter, frame: Frame, scene: WaveformScene) -> None:
    if scene.pulse_sample is not None:
        x = frame.band(scene.pulse_sample, scene.pulse_sample).left()
        painter.setPen(line_pen(colours().text))
        painter.drawRect(QRectF(x - 6, 0.5, 12, _HEADROOM - 1))
    if scene.span:
        band = frame.band(*scene.span)
        # Fading the rest shows on any waveform, where a tint would drown in a dense one.
        for outside in (
            frame.band(frame.left - 1, scene.span.start),
            frame.band(scene.span.stop, frame.right + 1),
        ):
            painter.fillRect(outside, translucent(colours().base, 0.55))
        draw_edges(painter, band, line_pen(colours().text))
        for x in (band.left(), band.right()):
            painter.fillRect(QRectF(x - 2, frame.height / 2 - 9, 5, 18), QColor(colours().text))


def _paint_heading(
    painter: QPainter, frame: Frame, scene: WaveformScene, lane: Lane, tags: Tags, *, alone: bool
) -> None:
    """Paint the signal's name and whole-signal labels. The selected signal's is bold, beside a bar."""
    channel, corner = lane.channel, QPointF(5, _HEADROOM + 1)
    # Above the start of the curve, or below it if that leaves more room, as a sine may.
    start = slice(len(lane.outline.low) // 7 + 1)
    room_above = lane.frame.y(lane.outline.high[start].max())
    room_below = lane.frame.height - lane.frame.y(lane.outline.low[start].min())
    if room_below > room_above + 5 and not tags.by_colour:
        corner.setY(frame.height - painter.fontMetrics().height() - 1)
    if not alone:
        selected = channel == scene.channel
        if selected:
            painter.fillRect(QRectF(0, 1, 3, frame.height - 1), QColor(colours().accent))
        painter.save()
        painter.setFont(bold(painter.font(), selected))
        role = " (voltage reference)" if channel == scene.reference_channel else ""
        corner = draw_tag(
            painter, corner, scene.pyramids[channel].signal.name + role, frame.width / 3
        ).topRight()
        painter.restore()
    for tag in tags.whole:
        corner = draw_tag(painter, corner, tag.text, frame.width - corner.x(), tag.colour).topRight()


def _paint_strip_row(painter: QPainter, frame: Frame, row: StripRow) -> None:
    """The text stands beside a band that is too narrow for it."""
    whole = QRectF(0, 0, frame.width, frame.height)
    band = frame.band(*row.span, 3) if row.span else whole
    painter.fillRect(band, translucent(row.colour, 0.55 if row.harmful else 0.25))
    painter.setFont(bold(painter.font(), row.harmful))
    width, left = painter.fontMetrics().horizontalAdvance(row.text) + 8, max(band.left(), 0)
    if min(band.right(), frame.width) - left < width:
        left = band.right() if band.right() + width < frame.width else min(left, frame.width) - width
    draw_text(
        painter,
        whole.adjusted(max(left, 0) + 4, 0, 0, 0),
        row.text,
        colours().text,
        Qt.AlignmentFlag.AlignLeft,
    )
