"""One pulse, with AMP1 and AMP2 marked."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from emilab.ui.controls import draw_text
from emilab.ui.plots.painting import draw_curve, draw_tag, line_pen
from emilab.ui.plots.plot import Frame, Plot
from emilab.ui.plots.ticks import amplitude_text
from emilab.ui.theme import colours, translucent
from emilab.workflows.analysis.close_up import CloseUp

_CLEANED_TIP = (
    "The faint curve is the signal as recorded. The strong one is the pulse\n"
    "once the steady interference is taken away. AMP1 and AMP2 are read from that."
)


class CloseUpPlot(Plot):
    """Time counts from the peak, and height from the baseline."""

    def __init__(self) -> None:
        self.shown: CloseUp | None = None
        super().__init__("Close-up of the selected pulse", with_legend=True)

    def show_pulse(self, shown: CloseUp | None, message: str = "") -> None:
        self.shown = shown
        if shown:
            low = min(float(shown.values.min()), -(shown.amp2 or 0))
            high = max(float(shown.values.max()), shown.amp1)
            margin = (high - low) * 0.08 or 1.0
            across = shown.offsets[0], max(shown.offsets[-1], shown.offsets[0] + 1)
            self.box.setRange(xRange=across, yRange=(low - margin, high + margin), padding=0)
            self.x_axis.set_unit("s", scale=1 / shown.rate_hz)
            self.y_axis.set_unit(shown.unit)
        self.setToolTip(_CLEANED_TIP if shown and shown.recorded is not None else "")
        self.show_message(message)
        self.show_axes(bool(shown), bool(shown))
        self.redraw()

    def draw(self, painter: QPainter, frame: Frame) -> None:
        shown = self.shown
        if shown is None:
            return
        painter.setPen(line_pen(colours().border))
        painter.drawLine(QLineF(0, frame.y(0), frame.width, frame.y(0)))
        x = frame.x(shown.offsets)
        if shown.recorded is not None:
            draw_curve(painter, x, frame.y(shown.recorded), translucent(colours().muted, 0.3))
        draw_curve(painter, x, frame.y(shown.values), QColor(colours().trace), dots=True)
        metrics = painter.fontMetrics()
        line, amp2 = metrics.height(), shown.amp2 or 0.0
        lower = float(np.clip(frame.y(-amp2) - line / 2, line, max(frame.height - line, line)))
        upper = float(np.clip(frame.y(shown.amp1) - line / 2, 0, lower - line))
        marks = ("AMP1", shown.amp1, upper), ("AMP2", -amp2, lower)
        for name, height, top in marks[: 1 if shown.amp2 is None else 2]:
            painter.setPen(line_pen(colours().pulse, Qt.PenStyle.DashLine))
            painter.drawLine(QLineF(0, frame.y(height), frame.width, frame.y(height)))
            text = f"{name} {amplitude_text(abs(height), shown.unit)}"
            draw_tag(painter, QPointF(frame.width - metrics.horizontalAdvance(text) - 6, top), text, 1e3)

    def draw_legend(self, painter: QPainter, line: QRectF) -> None:
        if self.shown and self.shown.recorded is not None:
            draw_text(painter, line, "Interference removed", colours().muted, Qt.AlignmentFlag.AlignLeft)
