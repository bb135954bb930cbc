"""The phase-resolved pattern: pulse height against mains phase."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter

from emilab.dsp.levels import PhaseDensity, height_range
from emilab.ui.controls import draw_text, first_fitting
from emilab.ui.plots.painting import draw_curve
from emilab.ui.plots.plot import Frame
from emilab.ui.plots.scatter import Points, Scatter
from emilab.ui.theme import colours, translucent


class Pattern(Scatter):
    """The voltage's sine lies behind it, unless phase is relative."""

    def __init__(self) -> None:
        self.folded: PhaseDensity | None = None
        self.unit: str | None = None
        self.relative: bool | None = None
        self._limits: tuple[float, float] | None = None
        self._areas_deg: Sequence[tuple[float, float]] = ()
        super().__init__("Phase pattern")
        self.box.setXRange(0, 360, padding=0)
        self.x_axis.setTicks([[(degrees, f"{degrees}°") for degrees in range(0, 361, 90)]])
        self.clear()

    def clear(self) -> None:
        self.show_points(Points(np.zeros(0), np.zeros(0)), None, relative=None)

    def show_points(
        self,
        points: Points,
        unit: str | None,
        *,
        relative: bool | None,
        limits: tuple[float, float] | None = None,
        areas_deg: Sequence[tuple[float, float]] = (),
        folded: PhaseDensity | None = None,
    ) -> None:
        """`points` are phases in degrees and heights, and `limits` a height scale that others share.

        A `folded` pattern of all samples takes the place of the points, with its own scale.
        """
        self.points, self.unit, self.relative = points, unit, relative
        self._limits, self._areas_deg, self.folded = limits, areas_deg, folded
        self.set_log(self.log)

    def set_log(self, log: bool) -> None:
        low, high = self._limits or height_range(self.points.y, log=log)
        if self.folded:
            low, high = self.folded.height_edges[[0, -1]]
        self.log = log
        self.box.setYRange(
            *(np.log10([low if low > 0 else high / 1e3, high]) if log else (low, high)), padding=0
        )
        self.y_axis.set_unit(self.unit, log=log)
        self.show_axes(self.relative is not None, bool(len(self.points.x) or self.folded))
        self.set_points(self.points)

    def draw_points(self, painter: QPainter, frame: Frame) -> None:
        if self.relative is None:
            return
        for low, high in self._areas_deg:
            for area in [(low, high)] if low < high else [(low, 360), (0, high)]:
                painter.fillRect(frame.band(*area), translucent(colours().good, 0.1))
        if not self.relative:
            turns = np.linspace(0, 1, 73)
            y = (0.5 - 0.46 * np.sin(2 * np.pi * turns)) * frame.height
            draw_curve(painter, turns * frame.width, y, translucent(colours().muted, 0.6))
        if self.folded:
            self.draw_density(painter, frame, self.folded.counts[::-1], None)
        else:
            super().draw_points(painter, frame)

    def draw_legend(self, painter: QPainter, line: QRectF) -> None:
        line = self.draw_count_legend(painter, line, "samples" if self.folded else "pulses")
        if self.relative:
            text = first_fitting(painter, line, ("Relative phase", "Relative"))
            draw_text(painter, line, text, colours().text, Qt.AlignmentFlag.AlignLeft)
