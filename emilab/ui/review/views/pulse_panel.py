"""The table of pulses beside the close-up, with what they add up to."""

import numpy as np
from PySide6.QtWidgets import QHBoxLayout

from emilab.dsp.pulses.table import SignalPulses
from emilab.ui.plots.close_up import CloseUpPlot
from emilab.ui.plots.pictures import add_picture_menu
from emilab.ui.review.views.controls import Caption, Card, button, tick_box
from emilab.ui.review.views.pulse_table import PulseTable
from emilab.workflows.analysis.selection import Selection

_POLARITY_TIP = "True PD is positive on the rising slope of the voltage, and negative on the falling one."


class PulsePanel(Card):
    def __init__(self) -> None:
        super().__init__()
        self.summary, self.note = Caption(colour="muted"), Caption(colour="muted")
        self.show_all = button("Show all", "Clear the marked span and the box on the phase pattern")
        self.with_rejected = tick_box("Rejected", "Show the false hits too, in every view")
        self.with_rejected.setChecked(True)
        self.detector = button("Detector…", "Change the threshold, the false-hit rules and the areas")
        self.save = button("Save…", "Save this table as CSV")
        title = Caption("Pulses", heading=True)
        for widget in (title, self.summary, self.show_all, self.with_rejected, self.detector, self.save):
            self.header.addWidget(widget)
        self.table, self.close_up = PulseTable(), CloseUpPlot()
        add_picture_menu(self.close_up, "pulse")
        row = QHBoxLayout()
        row.setContentsMargins(2, 0, 0, 0)
        row.setSpacing(2)
        row.addWidget(self.table, 67)
        row.addWidget(self.close_up, 33)
        self.body.addLayout(row, 1)
        footer = QHBoxLayout()
        footer.setContentsMargins(5, 0, 5, 0)
        footer.addWidget(self.note)
        self.body.addLayout(footer)

    def show_summary(self, found: SignalPulses | None, selection: Selection, message: str) -> None:
        """Of the pulses in the table."""
        rows = self.table.pulses.order
        self.show_all.setVisible(bool(selection.span or selection.box))
        self.save.setEnabled(found is not None)
        if found is None:
            self.summary.set_text(message)
            self.note.set_text("")
            return
        kept = int(np.count_nonzero(found.pulses.kept[rows]))
        counts = f"{kept:,} kept" + (f", {len(rows) - kept:,} rejected" if selection.with_rejected else "")
        places = [name for name, part in (("span", selection.span), ("box", selection.box)) if part]
        where = f" in the {' and '.join(places)}, of {len(found.pulses):,}" if places else ""
        self.summary.set_text(counts + where if len(found.pulses) else "None found")
        self.note.set_text(_polarity_note(found), _POLARITY_TIP)


def _polarity_note(found: SignalPulses) -> str:
    if found.is_envelope:
        return "This is an envelope: AMP1 and AMP2 are measured from the baseline and carry no polarity."
    if found.mains.relative:
        return "Phase is relative, so polarity cannot be checked against the slope of the voltage."
    agreement = found.polarity_agreement
    return (
        ""
        if agreement is None
        else f"Polarity fits true PD for {agreement:.0%} of this signal's kept pulses."
    )
