"""What the waveform shows, and how it is painted: a lane for each signal, and the suggestions beneath."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from numpy.typing import NDArray
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from emilab.core.profile import LabelClass
from emilab.core.recording import Span
from emilab.dsp.pyramid import Pyramid
from emilab.ui.controls import bold, chance, first_fitting
from emilab.ui.plots.painting import (
    MARKER_SIZE,
    Outline,
    draw_edges,
    draw_markers,
    draw_outline,
    draw_tag,
    line_pen,
    outline_of,
)
from emilab.ui.plots.plot import Frame
from emilab.ui.theme import class_colour, colours, translucent
from emilab.workflows.analysis.selection import REJECTED

SuggestionRun = tuple[Span, LabelClass | None, float]
STRIP_HEIGHT = 17
_MOST_LANES = 4
_HEADROOM = MARKER_SIZE + 3


class Markers(NamedTuple):
    """Sorted samples. `picked` are those inside the box on the phase pattern, if there is one."""

    kept: NDArray[Any]
    rejected: NDArray[Any]
    picked: "Markers | None" = None


class Tag(NamedTuple):
    """A label as it is drawn. Without a span it holds for the whole signal."""

    label_id: str
    channel: int
    span: Span | None
    text: str
    colour: QColor
    editable: bool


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
    reference_channel: int | None = None
    markers: Mapping[int, Markers] = field(default_factory=dict)
    tags: Sequence[Tag] = ()
    strip: Sequence[SuggestionRun] = ()
    areas: Sequence[tuple[float, float]] = ()
    span: Span | None = None
    segment: Span | None = None
    pulse_sample: int | None = None


def lay_out(scene: WaveformScene, frame: Frame, pixel_ratio: float) -> list[Lane]:
    """Each lane fits what is in view. Measurements of one unit share a scale, so that heights compare."""
    first = max(min(scene.channel - 1, len(scene.pyramids) - _MOST_LANES), 0)
    channels = range(first, min(first + _MOST_LANES, len(scene.pyramids)))
    columns = max(round(frame.width * pixel_ratio), 1)
    outlines = {each: outline_of(scene.pyramids[each], frame.left, frame.right, columns) for each in channels}
    extremes = {each: (float(line.low.min()), float(line.high.max())) for each, line in outlines.items()}
    kinds = {each: (scene.pyramids[each].signal.unit, each == scene.reference_channel) for each in channels}
    lanes = []
    for row, channel in enumerate(channels):
        height = (frame.height - (STRIP_HEIGHT if scene.strip else 0)) / len(channels)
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
    if scene.strip:
        painter.save()
        painter.translate(0, frame.height - STRIP_HEIGHT + 1)
        _paint_strip(painter, frame._replace(height=STRIP_HEIGHT - 2), scene.strip)
        painter.restore()


def _paint_lane(painter: QPainter, frame: Frame, scene: WaveformScene, lane: Lane, *, alone: bool) -> None:
    selected = lane.channel == scene.channel
    tags = [tag for tag in scene.tags if tag.channel == lane.channel]
    spans = [(tag, tag.span) for tag in tags if tag.span and _in_view(frame, tag.span)]
    if selected:
        for area in scene.areas:
            painter.fillRect(frame.band(*area), translucent(colours().good, 0.12))
    for tag, span in spans:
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
    if lane.channel in scene.markers:
        _paint_markers(painter, frame, scene.markers[lane.channel])
    _paint_labelled_spans(painter, frame, spans)
    if selected:
        _paint_selection(painter, frame, scene)
    _paint_heading(painter, frame, scene, lane, [tag for tag in tags if not tag.span], alone=alone)


def _in_view(frame: Frame, span: Span) -> bool:
    return span.stop > frame.left and span.start < frame.right


def _paint_markers(painter: QPainter, frame: Frame, markers: Markers) -> None:
    painter.setOpacity(0.15 if markers.picked else 1.0)
    draw_markers(painter, frame, markers.rejected, REJECTED, top=2)
    draw_markers(painter, frame, markers.kept, 0, top=2)
    painter.setOpacity(1.0)
    if markers.picked:
        _paint_markers(painter, frame, markers.picked)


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
    painter: QPainter, frame: Frame, scene: WaveformScene, lane: Lane, tags: list[Tag], *, alone: bool
) -> None:
    """The signal's name and whole-signal labels. The selected signal's is bold, beside a bar."""
    channel, corner = lane.channel, QPointF(5, _HEADROOM + 1)
    # Above the start of the curve, or below it if that leaves more room, as a sine may.
    start = slice(len(lane.outline.low) // 7 + 1)
    room_above = lane.frame.y(lane.outline.high[start].max())
    room_below = lane.frame.height - lane.frame.y(lane.outline.low[start].min())
    if room_below > room_above + 5 and not any(tag.span for tag in scene.tags):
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
    for tag in tags:
        corner = draw_tag(painter, corner, tag.text, frame.width - corner.x(), tag.colour).topRight()


def _paint_strip(painter: QPainter, frame: Frame, strip: Sequence[SuggestionRun]) -> None:
    painter.setPen(QColor(colours().text))
    for span, item, probability in strip:
        if item is None or not _in_view(frame, span):
            continue
        band = frame.band(*span).intersected(QRectF(0, 0, frame.width, frame.height))
        gap = 1 if band.width() > 4 else 0
        painter.fillRect(
            band.adjusted(0, 0, -gap, 0), translucent(class_colour(item), 0.15 + 0.35 * probability)
        )
        if band.width() > 12:
            texts = (
                suggestion_text(item, probability),
                f"{item.name}?",
                f"{item.short_name}?",
            )
            painter.drawText(
                band, Qt.AlignmentFlag.AlignCenter, first_fitting(painter, band.adjusted(0, 0, -3, 0), texts)
            )


def suggestion_text(item: LabelClass, probability: float) -> str:
    return f"Suggested: {item.name} {chance(probability)}"
