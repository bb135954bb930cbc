"""Patterns side by side on one scale, with their levels and the differences in dB."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QGridLayout, QVBoxLayout, QWidget

from emilab.ui.assets.timeline import Marking
from emilab.ui.controls import bold, button, check_box
from emilab.ui.panels import Panel
from emilab.ui.plots.pattern import Pattern
from emilab.ui.plots.scatter import Points
from emilab.ui.review.views.controls import Caption
from emilab.workflows.assets.comparing import ComparedSignal
from emilab.workflows.assets.visits import moment_text


class _Pane(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.heading, self.figures, self.pattern = Caption(), Caption(), Pattern()
        self.figures.setFont(bold(self.font()))
        self.pattern.setToolTip("Click to open, Ctrl+click to take it out of the comparison")
        self.pattern.x_axis.setTicks([[(degrees, f"{degrees}°") for degrees in (0, 180, 360)]])
        self.pattern.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.heading)
        column.addWidget(self.figures)
        column.addWidget(self.pattern, 1)


class ComparisonPanel(Panel):
    picked = Signal(str, int)
    """A pattern was clicked."""

    def __init__(self) -> None:
        super().__init__("Compare")
        self.signals: Sequence[ComparedSignal] = ()
        self.previous = button("Previous visit", tip="Add the visit before (V)")
        self.phases = button("Phases", tip="Show the recording's other phases, or else the other points (P)")
        self.reset = button("Reset", tip="Go back to the selected row's own two signals (R)")
        self.log = check_box("Log")
        self.log.setToolTip("A logarithmic scale of height")
        self.header.addStretch()
        for control in (self.previous, self.phases, self.reset, self.log):
            self.header.addWidget(control)
        self._grid = QGridLayout()
        self.body.addLayout(self._grid, 1)
        self.panes: list[_Pane] = []
        self.log.toggled.connect(self._set_log)

    def show_signals(self, signals: Sequence[ComparedSignal], marking: Marking) -> None:
        self.signals = signals
        while len(self.panes) < len(self.signals):
            self._add_pane(len(self.panes))
        columns = len(signals) if len(signals) < 4 else (len(signals) + 1) // 2
        for number, pane in enumerate(self.panes):
            if number < len(signals):
                self._grid.addWidget(pane, *divmod(number, columns))
                self._fill(pane, signals[number], marking)
            pane.setVisible(number < len(signals))

    def _set_log(self, log: bool) -> None:
        for pane in self.panes:
            pane.pattern.set_log(log)

    def _add_pane(self, number: int) -> None:
        self.panes.append(pane := _Pane())
        pane.pattern.log = self.log.isChecked()
        pane.pattern.region_drawn.connect(
            lambda region: None if region else self.picked.emit(*self.signals[number].reading.key)
        )

    def _fill(self, pane: _Pane, signal: ComparedSignal, marking: Marking) -> None:
        """The heading names only what differs between the signals."""
        one_year = len({each.reading.day[:4] for each in self.signals}) == 1
        own, *names = (_names(each, year=not one_year) for each in (signal, *self.signals))
        telling = [name for index, name in enumerate(own) if len({each[index] for each in names}) > 1]
        heading = (*(telling or own[-1:]), marking.text(signal.reading, signal.class_id))
        pane.heading.set_text(" · ".join(filter(None, heading)), signal.reading.info.title)
        level = f"{'≥ ' * signal.clipped}{signal.level}" if signal.level else "Too few pulses"
        rise = "" if signal.rise_db is None else f"{signal.rise_db:+.1f} dB".replace("-", "−")
        if signal.obstacle:
            pane.figures.set_text(f"{level}   not comparable", f"Against the first, {signal.obstacle}.")
        else:
            pane.figures.set_text(
                f"{level}   {rise}" * (not signal.problem), "Differences are from the first."
            )
        unit = signal.reading.setup.unit
        top = max(each.height.max(initial=0) for each in self.signals if each.reading.setup.unit == unit)
        points = Points(signal.phase_deg, signal.height, signal.source, signal.phase_bins)
        pane.pattern.show_message(signal.problem)
        pane.pattern.show_points(points, unit, relative=signal.relative_phase, limits=(0, 1.08 * top or 1))


def _names(signal: ComparedSignal, *, year: bool) -> tuple[str, ...]:
    details, moment = signal.reading.info.details, signal.reading.moment
    return details.site, details.asset, signal.reading.setup.title, moment_text(moment, year=year)
