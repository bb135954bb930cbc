"""The spectrogram, which zooms and pans with the waveform."""

from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QPainter

from emilab.core.recording import Span
from emilab.dsp.spectrogram import Spectrogram
from emilab.ui.controls import draw_text
from emilab.ui.plots.colour_maps import colour_table, coloured
from emilab.ui.plots.painting import draw_edges, line_pen
from emilab.ui.plots.plot import Frame
from emilab.ui.plots.time_plot import Timeline, TimePlot
from emilab.ui.theme import colours

_LEAST_RANGE_DB, _MOST_RANGE_DB = 30.0, 80.0


class _Picture(NamedTuple):
    source: Spectrogram
    image: QImage


class SpectrogramPlot(TimePlot):
    """The whole signal's picture is stretched to the view until a sharper one of that part arrives."""

    sample_chosen = Signal(int)

    def __init__(self, timeline: Timeline) -> None:
        self.layers: list[_Picture] = []
        self._range_db = 0.0, 1.0
        self._span: Span | None = None
        super().__init__("Spectrogram", timeline, with_legend=True)

    def show_spectrograms(self, whole: Spectrogram | None, part: Spectrogram | None) -> None:
        if whole is None:
            self.layers = []
        elif not self.layers or self.layers[0].source is not whole:
            low, high = np.quantile(whole.decibels[:, ::3], [0.05, 0.9995]).tolist()
            low = max(low, high - _MOST_RANGE_DB)
            self._range_db = low, max(high, low + _LEAST_RANGE_DB)
            self.layers = [self._layer_of(whole)]
        if self.layers and part and part is not self.layers[-1].source:
            self.layers[1:] = [] if part is whole else [self._layer_of(part)]
        self.y_axis.set_unit("Hz", scale=self.timeline.rate_hz / 2)
        self.redraw()

    def follow(self) -> None:
        self.box.setXRange(*self.x_range(), padding=0)
        super().follow()

    def show_span(self, span: Span | None) -> None:
        self._span = span
        self.redraw()

    def draw(self, painter: QPainter, frame: Frame) -> None:
        if not self.layers:
            return
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        for source, image in self.layers:
            start, stop = max(source.span.start, frame.left), min(source.span.stop, frame.right)
            per_sample = image.width() / (source.span.stop - source.span.start)
            if start < stop:
                left, width = (start - source.span.start) * per_sample, (stop - start) * per_sample
                # The first and last rows are centred on 0 Hz and on half the rate.
                part = QRectF(left, 0.5, max(width, 1.0), max(image.height() - 1, 0.5))
                painter.drawImage(frame.band(start, stop), image, part)
        if self._span:
            draw_edges(painter, frame.band(*self._span), line_pen(QColor("white")))
        self.draw_cursor(painter, frame)

    def draw_legend(self, painter: QPainter, line: QRectF) -> None:
        if self.layers:
            note = f"Dark to bright: {self._range_db[1] - self._range_db[0]:.0f} dB"
            draw_text(painter, line, note, colours().muted, Qt.AlignmentFlag.AlignRight)

    def clicked(self, point: QPointF) -> None:
        self.sample_chosen.emit(min(int(self.sample_at(point)), self.timeline.length - 1))

    def _layer_of(self, source: Spectrogram) -> _Picture:
        low, high = self._range_db
        levels = np.clip((source.decibels[::-1] - low) * (255 / (high - low)), 0, 255).astype(np.uint8)
        return _Picture(source, coloured(levels, colour_table("magma")))
