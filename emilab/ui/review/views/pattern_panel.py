"""The phase pattern with its controls, and the spectrogram behind it."""

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHBoxLayout, QStackedWidget, QWidget

from emilab.core.recording import RecordingInfo
from emilab.dsp.mains import NOMINAL_HZ, Mains
from emilab.dsp.pulses.table import Pulses, SignalPulses
from emilab.ui.plots.pattern import Pattern
from emilab.ui.plots.pictures import add_picture_menu
from emilab.ui.plots.scatter import Points
from emilab.ui.plots.spectrogram import SpectrogramPlot
from emilab.ui.plots.time_plot import Timeline
from emilab.ui.review.views.controls import Card, Chooser, FlatTabs, NumberField, tick_box
from emilab.workflows.analysis.selection import REJECTED, Region, Rows

_MAINS_CHOICES: dict[float | None, str] = {
    None: "Detect the mains frequency",
    **{hz: f"{hz:g} Hz" for hz in NOMINAL_HZ},
}
_PHASE_SOURCES = {
    "sine": "Phase counts from the rising zero of the sine in this signal.",
    "reference": "Phase counts from the rising zero of the voltage reference.",
    "pulses": "The frequency follows the pulses. Without a sine, 0° is an arbitrary point of the cycle.",
    "assumed": "Nothing in the signal shows the mains frequency, and 0° is an arbitrary point of the cycle.",
}


class SignalPattern(Pattern):
    box_chosen = Signal(object)
    pulse_chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.pulses = self.drawn = Pulses.none()
        self.region_drawn.connect(self.box_chosen)
        self.point_chosen.connect(lambda index: self.pulse_chosen.emit(int(self.drawn.sample[index])))

    def show_pulses(
        self, found: SignalPulses | None, rows: Rows, unit: str | None, *, with_areas: bool
    ) -> None:
        self.pulses = found.pulses if found else Pulses.none()
        self.drawn = drawn = self.pulses[rows]
        self.show_points(
            Points(drawn.phase_deg, drawn.height, np.where(drawn.kept, 0, REJECTED)),
            unit,
            relative=found.mains.relative if found else None,
            areas_deg=found.areas_deg if found and with_areas else (),
        )

    def show_selection(self, box: Region | None, pulse: int | None) -> None:
        self.mark(box, None if pulse is None else (self.pulses.phase_deg[pulse], self.pulses.height[pulse]))


class PatternPanel(Card):
    details_changed = Signal(object)

    def __init__(self, timeline: Timeline) -> None:
        super().__init__()
        self._recording_id = ""
        self.pattern, self.spectrogram = SignalPattern(), SpectrogramPlot(timeline)
        self.tabs = FlatTabs()
        stack = QStackedWidget()
        for plot in (self.pattern, self.spectrogram):
            self.tabs.addTab(plot.accessibleName())
            stack.addWidget(plot)
            add_picture_menu(plot, plot.accessibleName().lower())
        self.log = tick_box("Log", "Show pulse height on a logarithmic scale")
        self.mains = Chooser("", _MAINS_CHOICES)
        self.shift = NumberField()
        self.shift.setRange(-360, 360)
        self.shift.setDecimals(0)
        self.shift.setSingleStep(10)
        self.shift.setSuffix("°")
        self.shift.setAccessibleName("Phase shift")
        self.shift.setToolTip("Shift the phase of this recording")
        self._controls = QWidget()
        row = QHBoxLayout(self._controls)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(2)
        for widget in (self.log, self.mains, self.shift):
            row.addWidget(widget)
        self.header.addWidget(self.tabs)
        self.header.addStretch(1)
        self.header.addWidget(self._controls)
        self.body.addWidget(stack, 1)

        self.tabs.currentChanged.connect(stack.setCurrentIndex)
        self.tabs.currentChanged.connect(lambda index: self._controls.setVisible(index == 0))
        self.log.toggled.connect(self.pattern.set_log)
        self.mains.chosen.connect(lambda hz: self.details_changed.emit({"mains_hz": hz}))
        self.shift.valueChanged.connect(lambda by: self.details_changed.emit({"phase_shift_deg": by}))

    @property
    def shows_spectrogram(self) -> bool:
        return self.tabs.currentIndex() == 1

    def show_mains(self, info: RecordingInfo | None, mains: Mains | None) -> None:
        self._controls.setEnabled(info is not None)
        set_hz, shift_deg = (info.details.mains_hz, info.details.phase_shift_deg) if info else (None, 0.0)
        if set_hz:
            text = f"{set_hz:g} Hz, set"
        elif mains:
            text = f"{mains.hz:.0f} Hz?" if mains.source == "assumed" else f"{mains.hz:.2f} Hz"
        else:
            text = "Mains"
        self.mains.set_value(set_hz, text)
        self.mains.setToolTip(f"The mains frequency. {_PHASE_SOURCES[mains.source] if mains else ''}")
        recording_id = info.id if info else ""
        if recording_id != self._recording_id or not self.shift.hasFocus():
            self.shift.show_value(shift_deg)
        self._recording_id = recording_id
