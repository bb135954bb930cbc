"""The table of pulses with what they add up to, and the close-up of the selected one."""

import numpy as np
from PySide6.QtWidgets import QWidget

from emilab.core.units import counted
from emilab.dsp.pulses.table import FEWEST_FOR_POLARITY, SignalPulses
from emilab.ui.controls import row_of
from emilab.ui.plots.close_up import CloseUpPlot
from emilab.ui.plots.pictures import add_picture_menu
from emilab.ui.review.views.context import Shown, ViewContext
from emilab.ui.review.views.controls import Caption, button, tick_box
from emilab.ui.review.views.pulse_table import PulseTable
from emilab.ui.review.views.view import View
from emilab.workflows.analysis.close_up import close_up
from emilab.workflows.analysis.selection import Listed, Rows

_POLARITY_TIP = "True PD is positive on the rising slope of the voltage, and negative on the falling one."


class SelectionButtons(QWidget):
    """Clear the selection, and keep or reject its pulses."""

    def __init__(self, context: ViewContext) -> None:
        super().__init__()
        self.show_all = button("Show all", "Clear the span, box and source (Esc)", context.show_all)
        self.keep = button(
            "", "Keep or reject the selected pulse, box or source (F4)", context.keep_or_reject
        )
        self.setLayout(row := row_of(self.show_all, self.keep))
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(2)

    def show_signal(self, shown: Shown) -> None:
        selection = shown.selection
        self.show_all.setVisible(bool(selection.span or selection.box or selection.source))
        self.keep.setText(shown.keep_text)
        self.keep.setVisible(bool(len(shown.pointed_at)))
        self.show()


class PulsesView(View):
    title = "Pulses"

    def __init__(self, context: ViewContext) -> None:
        super().__init__(context)
        self._listed: Listed | None = None
        self.table, self.note = PulseTable(), Caption(colour="muted")
        self.with_rejected = tick_box("Rejected", "Show the rejected pulses too, in every view")
        self.with_rejected.setChecked(True)
        self.selected = SelectionButtons(context)
        self.detector = button("Detector…", "Change the threshold, the rules and the areas")
        self.save = button("Save…", "Save this table as CSV")
        for widget in (Caption(), self.selected, self.with_rejected, self.detector, self.save):
            self.header.addWidget(widget)
        self.body.addWidget(self.table, 1)
        self.body.addWidget(self.note)
        self.table.pulse_chosen.connect(context.go_to)
        self.with_rejected.toggled.connect(lambda shown: context.select(with_rejected=shown))

    def show_signal(self, shown: Shown) -> None:
        found, rows = shown.found, shown.listed.rows
        if shown.listed is not self._listed:
            self._listed = shown.listed
            self.table.show_pulses(found, rows)
            self.note.set_text(
                f"{summary_text(shown)}. {_polarity_note(found, rows)}" if found else shown.message,
                _POLARITY_TIP,
            )
        elif not found:
            self.note.set_text(shown.message)
        self.table.select_pulse(shown.pulse)
        self.selected.show_signal(shown)
        self.save.setEnabled(found is not None)

    def show_nothing(self, message: str) -> None:
        self._listed = None
        self.table.show_pulses(None, np.zeros(0, np.intp))
        self.note.set_text("")
        self.selected.hide()
        self.save.setEnabled(False)


class CloseUpView(View):
    title = "Close-up"

    def __init__(self, context: ViewContext) -> None:
        super().__init__(context)
        self._drawn: tuple[object, ...] = ()
        self.plot = CloseUpPlot()
        self.body.addWidget(self.plot)
        add_picture_menu(self.plot, "pulse")

    def show_signal(self, shown: Shown) -> None:
        found, pulse = shown.found, shown.pulse
        if not found or pulse is None:
            self.show_nothing("")
            self.plot.show_pulse(None, "No pulse in this segment" if len(shown.listed.rows) else "")
        elif self._drawn != (found, pulse):
            self._drawn = found, pulse
            self.plot.show_pulse(close_up(shown.traces.recording, shown.selection.channel, found, pulse))

    def show_nothing(self, message: str) -> None:
        self._drawn = ()
        self.plot.show_pulse(None)


def summary_text(shown: Shown) -> str:
    """Return how many of the listed pulses are kept and rejected, and where."""
    selection, rows, pulses = shown.selection, shown.listed.rows, shown.pulses
    kept = shown.listed.kept
    counts = f"{counted(kept, 'pulse')} kept" + f", {len(rows) - kept:,} rejected" * (kept < len(rows))
    parts = {"span": selection.span, "box" if selection.box else "source": selection.box or selection.source}
    places = " and ".join(name for name, part in parts.items() if part)
    return (
        counts + f" in the {places}, of {len(pulses):,}" * bool(places) if len(pulses) else "No pulses found"
    )


def _polarity_note(found: SignalPulses, rows: Rows) -> str:
    if found.is_envelope:
        return "An envelope carries no polarity."
    if found.mains.relative:
        return "Polarity cannot be checked, since phase is relative."
    agreement = found.polarity_agreement_of(found.pulses[rows])
    if agreement is None:
        return f"Polarity needs {FEWEST_FOR_POLARITY} kept pulses."
    return f"Polarity fits true PD for {agreement:.0%} of the kept ones."
