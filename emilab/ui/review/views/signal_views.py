"""The middle of the window: every view of one recording, and what the menus and keys can do in them."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import numpy as np
from PySide6.QtCore import QPoint, Signal
from PySide6.QtWidgets import QDialog, QVBoxLayout, QWidget

from emilab.core.recording import RecordingInfo
from emilab.ui.controls import Ask
from emilab.ui.dialogs.detector import DetectorDialog
from emilab.ui.jobs import Jobs
from emilab.ui.plots.pictures import ask_where_to_save
from emilab.ui.review.views.board import Board
from emilab.ui.review.views.pulse_views import CloseUpView, PulsesView
from emilab.ui.review.views.waveform_view import WaveformView
from emilab.ui.scans.view import SpectrumView
from emilab.workflows.analysis.files import proposed_name, save_pulses
from emilab.workflows.analysis.selection import Rows, Selection
from emilab.workflows.analysis.tasks import Subject
from emilab.workflows.review.state import Review

_MOST_PREFETCHED = 4


class SignalViews(QWidget):
    """Shows the review's selection, and has `ask` run each change to it, after which `show_review` is called."""

    failed = Signal(str)
    sources_changed = Signal()
    """Background work has given the review new sources, or suggestions for them."""

    def __init__(self, review: Review, ask: Ask) -> None:
        super().__init__()
        self.review, self.board = review, Board(review, ask)
        self.context, self.timeline = self.board.context, self.board.context.timeline
        self.top, self.pulses = self.board.view(WaveformView), self.board.view(PulsesView)
        self.spectrum = self.board.view(SpectrumView)
        self.waveform, self.zoom = self.top.waveform, self.top.zoom
        self.toggle_playback, self.step_segment = self.top.toggle_playback, self.context.step_segment
        self.detector_dialog: DetectorDialog | None = None
        self._snapshot, self._drawn = review.project.snapshot, Selection()
        self._published: tuple[object, ...] = ()
        self._saving = Jobs(self, threads=1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.board)
        self.pulses.table.doubleClicked.connect(self._zoom_to_pulse)
        self.pulses.detector.clicked.connect(self.open_detector_settings)
        self.pulses.save.clicked.connect(self.save_pulse_table)
        self.context.analyser.progressed.connect(self._progressed)
        self.top.play.failed.connect(self.failed)
        self._saving.failed.connect(self.failed)

    def show_review(self) -> None:
        """Show the selected signal. If it is the one already shown, this is cheap and keeps the zoom."""
        board, analyser, timeline = self.board, self.context.analyser, self.timeline
        snapshot, info, selection = self.review.project.snapshot, self.review.info, self.review.selection
        # Missing samples may be back.
        analyser.failures.clear()
        if self._snapshot is not snapshot:
            board.keep_only(snapshot.recordings)
        before, self._snapshot, self._drawn = self._drawn, snapshot, selection
        is_new = selection.recording_id != before.recording_id or (info and info.rate_hz != timeline.rate_hz)
        if is_new or selection[:4] != before[:4]:
            self.top.play.stop()
        board.subject = self._subject(info) if info else None
        if info and is_new:
            self.waveform.abandon_gesture()
            timeline.reset(info.length, info.rate_hz)
        if self.spectrum.wants_attention():
            board.bring_forward(SpectrumView)
        board.refresh()
        self._published = self.review.sources, self.review.source_suggestions
        span = selection.span
        if span and span != before.span and (span.stop <= timeline.left or span.start >= timeline.right):
            timeline.reveal(*span)
        self._show_outcome()

    def prefetch(self, infos: Iterable[RecordingInfo]) -> None:
        """Prepare the recordings that are likely to be shown next, the likeliest first."""
        self.board.prefetch(map(self._subject, islice(infos, _MOST_PREFETCHED)))

    def step_pulse(self, step: int) -> None:
        """Select the next or previous pulse, in the order of the table."""
        shown, order = self.context.shown, self._table_order()
        if not (shown and shown.focus and len(order)):
            return
        row, rows = self.pulses.table.pulses.row_of(shown.pulse), shown.listed.rows
        if row is None:
            after = int(np.searchsorted(shown.pulses.sample[rows], shown.focus.segment.start))
            pulse = rows[min(max(after - (step < 0), 0), len(rows) - 1)]
        else:
            pulse = order[min(max(row + step, 0), len(order) - 1)]
        self.context.go_to(int(shown.pulses.sample[pulse]))

    def step_source(self, step: int) -> None:
        """Select the next or previous source. Beyond either end, all pulses show again."""
        turns, source = [None, *self.review.sources], self.review.selection.source
        row = turns.index(source) if source in turns else 0
        self.context.narrow(source=turns[(row + step) % len(turns)], box=None)

    def zoom_to_selection(self) -> None:
        """Zoom to the marked span, or else the selected segment."""
        if span := self.waveform.shown.span or self.waveform.shown.segment:
            margin = (span.stop - span.start) / 20
            self.timeline.show(span.start - margin, span.stop + margin)

    def open_detector_settings(self) -> None:
        subject = self.board.subject
        if subject and not self.detector_dialog:
            dialog = DetectorDialog(self, self._snapshot, subject.info, subject.search.settings)
            self.detector_dialog = dialog
            dialog.previewed.connect(self.show_review)
            dialog.finished.connect(self._detector_closed)
            dialog.adjustSize()
            # Over the panels at the side, to leave the preview in sight.
            window = self.window()
            dialog.move(window.mapToGlobal(QPoint(max(window.width() - dialog.width() - 8, 0), 8)))
            self._show_outcome()
        if self.detector_dialog:
            self.detector_dialog.show()
            self.detector_dialog.activateWindow()

    def save_pulse_table(self) -> None:
        """Save the rows of the table, in its order."""
        shown = self.context.shown
        if not (shown and (found := shown.found)):
            return
        info, channel, rows = shown.info, shown.selection.channel, self._table_order()

        def save(path: Path) -> None:
            self._saving.start(lambda _: save_pulses(path, info, channel, found, rows), lambda _: None)

        ask_where_to_save(self, "Save the pulse table", proposed_name(info.name, " pulses.csv"), save)

    def is_idle(self) -> bool:
        """Return whether every view has all that it shows of the recording, or the reason why not."""
        return self.context.analyser.is_idle() and self.spectrum.is_idle()

    def is_drawn(self) -> bool:
        """Return whether nothing is awaited but the model's suggestions for the sources."""
        return self.context.analyser.is_idle(but=self.context.judging) and self.spectrum.is_idle()

    def shutdown(self) -> None:
        self.context.analyser.close()
        self.top.play.shutdown()
        self.spectrum.shutdown()
        self._saving.close()
        self.board.subject = None
        self.board.refresh()
        self.board.keep_only(())
        if self.detector_dialog:
            self.detector_dialog.finished.disconnect()
            self.detector_dialog.reject()

    def _subject(self, info: RecordingInfo) -> Subject:
        """Return it with the settings that are being tried, while the detector's dialog is open."""
        subject, dialog = Subject.of(self._snapshot, info, self.review.project.cache), self.detector_dialog
        if dialog and dialog.covers(info):
            return Subject(subject.search._replace(settings=dialog.settings))
        return subject

    def _table_order(self) -> Rows:
        if self.context.shown:
            self.pulses.show_signal(self.context.shown)
        return self.pulses.table.pulses.order

    def _progressed(self) -> None:
        # Now, before more analysis and its imports compete for the interpreter.
        if (shown := self.context.shown) and not shown.findings:
            self.waveform.viewport().repaint()
        self._show_outcome()
        if self._published != (self.review.sources, self.review.source_suggestions):
            self.sources_changed.emit()

    def _show_outcome(self) -> None:
        dialog, shown = self.detector_dialog, self.context.shown
        if not dialog:
            return
        if not self.board.subject or not dialog.covers(self.board.subject.info):
            dialog.show_outcome("Select such a recording to see the effect.")
        elif shown and shown.found and self.is_drawn():
            dialog.show_signal(shown.found, len(shown.info.channels))
            kept = int(shown.pulses.kept.sum())
            dialog.show_outcome(f"On this signal: {kept:,} kept, {len(shown.pulses) - kept:,} rejected.")
        else:
            dialog.show_outcome("Finding pulses…")

    def _detector_closed(self, result: int) -> None:
        dialog, self.detector_dialog = self.detector_dialog, None
        if dialog and result == QDialog.DialogCode.Accepted:
            edits = dialog.edits(self.review.project.snapshot)
            self.context.ask(lambda: self.review.project.commit("Change the pulse detector", edits))
        self.show_review()

    def _zoom_to_pulse(self) -> None:
        close_up, sample = self.board.view(CloseUpView).plot.shown, self.waveform.shown.pulse_sample
        if close_up and sample is not None:
            self.timeline.show(sample - 3 * len(close_up.values), sample + 3 * len(close_up.values))
