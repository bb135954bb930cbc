"""The waveform and its overview, beneath the transport, the readouts and the zoom buttons."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHBoxLayout

from emilab.core.recording import RecordingInfo
from emilab.core.units import counted
from emilab.dsp.levels import REPEATING_PER_S, pulses_per_cycle, repeating_height
from emilab.ui.plots.pictures import add_picture_menu
from emilab.ui.plots.ticks import amplitude_text
from emilab.ui.plots.time_plot import Overview, Timeline
from emilab.ui.plots.waveform import Waveform
from emilab.ui.review.views.controls import Caption, Card, Chooser, button, tick_box
from emilab.ui.review.views.play_button import PlayButton
from emilab.workflows.analysis.tasks import SignalAnalysis

_ABOUT_ONE_CYCLE = 0.95
_STAGES = {"raw": "Raw", "filtered": "Filtered", "denoised": "Denoised"}
_READOUTS_TIP = (
    "Of the whole signal: its RMS level, its kept pulses a mains cycle, and the height that "
    f"{REPEATING_PER_S} kept pulses a second reach. That height needs 0.1 s of signal and as many pulses."
)


class WaveformPanel(Card):
    zoomed = Signal(float)

    def __init__(self, timeline: Timeline) -> None:
        super().__init__()
        self.waveform, self.overview = Waveform(timeline), Overview(timeline)
        self.play = PlayButton(timeline)
        self.loop = tick_box("Loop", "Play over and over")
        self.readouts = Caption()
        self.clipped = Caption("▲ Clipped", colour="warning", heading=True)
        self.stage = Chooser(
            "The signal as recorded, after the high-pass filter, or after denoising", _STAGES
        )
        self.signal = Chooser("The selected signal", {})
        self.zoom_out = button("−", "Zoom out", lambda: self.zoomed.emit(0.5))
        self.zoom_in = button(
            "+", "Zoom in. The mouse wheel zooms too, and pans with Shift", lambda: self.zoomed.emit(2)
        )
        self.fit = button("Fit", "Show the whole signal", lambda: timeline.show(0, timeline.length))
        self.header.addWidget(self.play)
        self.header.addWidget(self.loop)
        self.header.addSpacing(8)
        for widget in (self.readouts, self.clipped, self.signal, self.stage):
            self.header.addWidget(widget)
        zooms = QHBoxLayout()
        zooms.setSpacing(0)
        for zoom in (self.zoom_out, self.zoom_in, self.fit):
            zooms.addWidget(zoom)
        self.header.addLayout(zooms)
        self.body.addWidget(self.waveform, 1)
        self.body.addWidget(self.overview)
        add_picture_menu(self.waveform, "waveform")
        add_picture_menu(self.overview, "overview")

    def show_signal(self, info: RecordingInfo | None, channel: int, finding: SignalAnalysis | None) -> None:
        self.stage.setVisible(bool(info and info.profile == "line"))
        self.signal.setVisible(bool(info and len(info.channels) > 1))
        self.clipped.setVisible(bool(finding and finding.clipped))
        if info:
            self.signal.set_choices({each: info.signals[each].name for each in info.channels})
            self.signal.set_value(channel)
        if not (info and finding):
            self.readouts.set_text("")
            return
        found = finding.found
        heights = found.pulses.height[found.pulses.kept]
        per_cycle = pulses_per_cycle(len(heights), info.duration_s, found.mains.hz)
        rate = f"{per_cycle:{',.0f' if per_cycle >= 100 else '.3g'}} pulse{'s' * (per_cycle != 1)} a cycle"
        if found.mains.cycles < _ABOUT_ONE_CYCLE:
            rate = f"{counted(len(heights), 'pulse')} in part of a cycle"
        parts = [f"Level {finding.level}", rate]
        if (height := repeating_height(heights, info.duration_s)) is not None:
            parts.append(f"{amplitude_text(height, info.unit(channel))} at {REPEATING_PER_S} pulses/s")
        self.readouts.set_text("  ·  ".join(parts), _READOUTS_TIP)
        count = f"{found.clipped_samples:,} samples" if found.clipped_samples else "Some samples"
        self.clipped.setToolTip(
            f"{count} lie at the limit of the recorder's range, so true heights may be greater."
        )
