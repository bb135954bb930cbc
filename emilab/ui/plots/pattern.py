"""The phase-resolved pattern: pulse height against mains phase."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QPainter, QPolygonF

from emilab.core.recording import Floats
from emilab.dsp.levels import PhaseDensity, height_range, phase_density
from emilab.dsp.pulses.table import SignalPulses
from emilab.ui.controls import draw_text
from emilab.ui.plots.colour_maps import colour_table, coloured
from emilab.ui.plots.painting import MARKER_SIZE, line_pen, marker_image
from emilab.ui.plots.plot import Frame, Plot, draw_message
from emilab.ui.theme import colours, translucent
from emilab.workflows.analysis.selection import PatternBox, Rows

_DENSITY_FROM_PULSES = 150
_CELL_PIXELS = 3
_CROSS_PIXELS = 7
_REACH_PIXELS = 6
_BAR_PIXELS = 36


class Pattern(Plot):
    """Kept pulses as a density, or one by one if they are few. Rejected ones are crosses."""

    box_chosen = Signal(object)
    pulse_chosen = Signal(int)

    def __init__(self) -> None:
        self.found: SignalPulses | None = None
        self.log = False
        self._unit: str | None = None
        self._rows: Rows = np.zeros(0, np.intp)
        self._limits = 0.0, 1.0
        self._chosen_box: PatternBox | None = None
        self._dragged_box: PatternBox | None = None
        self._pulse: int | None = None
        self._with_areas = False
        self._density: PhaseDensity | None = None
        super().__init__("Phase pattern", with_legend=True)
        self.box.setXRange(0, 360, padding=0)
        self.x_axis.setTicks([[(degrees, f"{degrees}°") for degrees in range(0, 361, 90)]])

    def show_pulses(
        self, found: SignalPulses | None, rows: Rows, unit: str | None, *, with_areas: bool
    ) -> None:
        self.found, self._rows, self._unit, self._with_areas = found, rows, unit, with_areas
        self.set_log(self.log)

    def show_selection(self, box: PatternBox | None, pulse: int | None) -> None:
        self._chosen_box, self._pulse = box, pulse
        self.redraw()

    def set_log(self, log: bool) -> None:
        self.log, self._density = log, None
        self._limits = height_range(
            self.found.pulses.height[self._rows] if self.found else np.zeros(0), log=log
        )
        self.box.setYRange(*self._on_axis(np.array(self._limits)), padding=0)
        self.y_axis.set_unit(self._unit, log=log)
        self.show_axes(self.found is not None, len(self._rows) > 0)
        self.redraw()

    def abandon_gesture(self) -> None:
        super().abandon_gesture()
        self._dragged_box = None

    def draw(self, painter: QPainter, frame: Frame) -> None:
        found = self.found
        if found is None:
            return
        if self._with_areas:
            for low, high in found.areas_deg:
                for area in [(low, high)] if low < high else [(low, 360), (0, high)]:
                    painter.fillRect(frame.band(*area), translucent(colours().good, 0.1))
        self._draw_sine(painter, frame, relative=found.mains.relative)
        kept = found.pulses.kept[self._rows]
        self._draw_each(painter, found, self._rows[~kept], kept=False)
        if density := self._current_density():
            self._draw_density(painter, frame, density)
        else:
            self._draw_each(painter, found, self._rows[kept], kept=True)
        if not len(self._rows):
            draw_message(painter, QRectF(0, 0, frame.width, frame.height), "No pulses")
        self._draw_selection(painter, frame, found)

    def draw_legend(self, painter: QPainter, line: QRectF) -> None:
        ink, right = colours().muted, Qt.AlignmentFlag.AlignRight
        if density := self._current_density():
            line = line.adjusted(0, 0, -draw_text(painter, line, f"{_most(density):,} pulses", ink, right), 0)
            bar = QRectF(line.right() - _BAR_PIXELS - 4, line.center().y() - 3, _BAR_PIXELS, 6)
            painter.drawImage(bar, coloured(np.arange(1, 256, dtype=np.uint8)[None], _table()))
            line.setRight(bar.left() - 4)
            line.adjust(0, 0, -draw_text(painter, line, "1", ink, right) - 8, 0)
        if self.found and self.found.mains.relative:
            draw_text(painter, line, "Relative phase", colours().text, Qt.AlignmentFlag.AlignLeft)

    def dragged(self, origin: QPointF, point: QPointF, *, finished: bool) -> None:
        (from_deg, to_deg), (lowest, highest) = (
            sorted(pair) for pair in zip(self.frame.value_at(origin), self.frame.value_at(point), strict=True)
        )
        # A level stroke means these phases, at any height.
        if abs(point.y() - origin.y()) < _REACH_PIXELS:
            lowest, highest = 0.0, math.inf
        elif self.log:
            lowest, highest = 10**lowest, 10**highest
        box = PatternBox(from_deg, to_deg, lowest, highest)
        self._dragged_box = None if finished else box
        self.redraw()
        if finished:
            self.box_chosen.emit(box)

    def clicked(self, point: QPointF) -> None:
        found, rows = self.found, self._rows
        self.box_chosen.emit(None)
        if found and len(rows):
            x, y = self._pixels(found, rows)
            distances = np.hypot(x - point.x(), y - point.y())
            if distances.min() <= _REACH_PIXELS:
                self.pulse_chosen.emit(int(found.pulses.sample[rows[distances.argmin()]]))

    def _on_axis(self, heights: NDArray[Any]) -> Floats:
        within = np.clip(heights, *self._limits)
        return np.asarray(np.log10(within) if self.log else within)

    def _pixels(self, found: SignalPulses, rows: Rows) -> tuple[Floats, Floats]:
        frame, pulses = self.frame, found.pulses
        return frame.x(pulses.phase_deg[rows]), frame.y(
            self._on_axis(np.maximum(pulses.amp1[rows], pulses.amp2[rows]))
        )

    def _draw_sine(self, painter: QPainter, frame: Frame, *, relative: bool) -> None:
        turns = np.linspace(0, 1, 73)
        points = zip(
            turns * frame.width, (0.5 - 0.46 * np.sin(2 * np.pi * turns)) * frame.height, strict=True
        )
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        style = Qt.PenStyle.DashLine if relative else Qt.PenStyle.SolidLine
        painter.setPen(line_pen(translucent(colours().muted, 0.6), style))
        painter.drawPolyline(QPolygonF([QPointF(x, y) for x, y in points]))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)

    def _draw_each(self, painter: QPainter, found: SignalPulses, rows: Rows, *, kept: bool) -> None:
        x, y = self._pixels(found, rows)
        if not kept:
            column, row = ((side / _CROSS_PIXELS).astype(np.intp) for side in (x, y))
            one_in_cell = np.full((row.max(initial=0) + 1, column.max(initial=0) + 1), -1)
            one_in_cell[row, column] = np.arange(len(rows))
            apart = one_in_cell[one_in_cell >= 0]
            x, y = x[apart], y[apart]
        colour = colours().pulse if kept else colours().muted
        image = marker_image(kept, colour, painter.device().devicePixelRatioF())
        painter.setOpacity(0.85 if kept else 0.7)
        for left, top in zip((x - MARKER_SIZE / 2).tolist(), (y - MARKER_SIZE / 2).tolist(), strict=True):
            painter.drawImage(QPointF(left, top), image)
        painter.setOpacity(1.0)

    def _current_density(self) -> PhaseDensity | None:
        """None for so few pulses that they show one by one."""
        if self.found is None:
            return None
        frame, pulses = self.frame, self.found.pulses
        shape = max(int(frame.height / _CELL_PIXELS), 1), max(int(frame.width / _CELL_PIXELS), 1)
        if self._density is None or self._density.counts.shape != shape:
            rows = self._rows[pulses.kept[self._rows]]
            if len(rows) < _DENSITY_FROM_PULSES:
                return None
            phase_deg, height = pulses.phase_deg[rows], pulses.height[rows]
            self._density = phase_density(phase_deg, height, log=self.log, shape=shape, limits=self._limits)
        return self._density

    def _draw_density(self, painter: QPainter, frame: Frame, density: PhaseDensity) -> None:
        counts, most = density.counts[::-1], _most(density)
        levels = np.where(counts, 1 + 254 * np.log(np.maximum(counts, 1)) / math.log(most), 0)
        painter.drawImage(
            QRectF(0, 0, frame.width, frame.height), coloured(levels.astype(np.uint8), _table())
        )

    def _draw_selection(self, painter: QPainter, frame: Frame, found: SignalPulses) -> None:
        if box := self._dragged_box or self._chosen_box:
            area = frame.band(box.from_deg, box.to_deg)
            bottom, top = frame.y(self._on_axis(np.array([box.lowest, box.highest]))).tolist()
            area.setTop(top)
            area.setBottom(bottom)
            painter.fillRect(area, translucent(colours().accent, 0.16))
            painter.setPen(line_pen(colours().accent))
            painter.drawRect(area)
        if self._pulse is not None:
            x, y = self._pixels(found, np.array([self._pulse]))
            painter.setPen(line_pen(colours().text))
            painter.drawRect(QRectF(x[0] - 5, y[0] - 5, 10, 10))


def _most(density: PhaseDensity) -> int:
    return max(int(density.counts.max()), 2)


def _table() -> list[int]:
    """An empty cell is clear, and the fullest stands out most from the background."""
    return [
        0,
        *(colour_table("inferno", 0.42, 1.0) if colours().dark else colour_table("inferno", 0.78, 0.16))[1:],
    ]
