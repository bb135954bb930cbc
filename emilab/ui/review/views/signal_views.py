"""The middle of the window: every view of one recording, and what the user can do in them."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QPoint, Signal
from PySide6.QtWidgets import QDialog, QVBoxLayout, QWidget

from emilab.core.label import Label
from emilab.core.recording import RecordingInfo, Span
from emilab.core.snapshot import Snapshot
from emilab.dsp.audible import LONGEST_S
from emilab.dsp.pulses.settings import DEFAULT
from emilab.project.edits import set_setting
from emilab.ui.controls import Ask
from emilab.ui.dialogs.detector import DetectorDialog
from emilab.ui.jobs import Jobs
from emilab.ui.plots.pictures import ask_where_to_save
from emilab.ui.plots.waveform_scene import Tag
from emilab.ui.review.views.board import Board
from emilab.ui.review.views.play_button import Playable
from emilab.ui.theme import class_colour
from emilab.workflows.analysis.detection import settings_key
from emilab.workflows.analysis.files import proposed_name, save_pulses
from emilab.workflows.analysis.selection import Selection, segment_at, segment_number
from emilab.workflows.analysis.tasks import AnalysisInput, source_of
from emilab.workflows.review.details import set_details
from emilab.workflows.review.state import Review

_MOST_PREFETCHED = 4
_CERTAINTY_NOTES = {"unsure": " (unsure)", "sure": "", "confirmed": " (confirmed)"}


class SignalViews(QWidget):
    """Shows the review's selection, and has `ask` run each change to it, after which `show_review` is called."""

    failed = Signal(str)

    def __init__(self, review: Review, ask: Ask) -> None:
        super().__init__()
        self.review, self._ask = review, ask
        self.board = Board(review, self)
        self.timeline, self.waveform = self.board.timeline, self.board.top.waveform
        self.detector_dialog: DetectorDialog | None = None
        self._snapshot, self._drawn = review.project.snapshot, Selection()
        self._saving = Jobs(self, threads=1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.board)
        self._connect_waveform()
        self._connect_panels()

    def show_review(self) -> None:
        """Cheap, and keeps the zoom, if the signal is the one already shown."""
        review, board, visible = self.review, self.board, self.review.visible
        snapshot, info, selection = visible.snapshot, review.info, review.selection
        # Missing samples may be back, and the file of a removed recording must not be held open.
        board.analyser.failures.clear()
        if self._snapshot is not snapshot:
            board.analyser.cache.forget(lambda task: task.key[0] not in snapshot.recordings)
            board.later = [source for source in board.later if source.info.id in snapshot.recordings]
        before, self._snapshot, self._drawn = self._drawn, snapshot, selection
        if selection[:3] != before[:3]:
            board.top.play.stop()
        if selection[:2] != before[:2]:
            board.segment.show_pictures(None)
        self._show(self._source_of(snapshot, info) if info else None)
        span = selection.span
        if (
            span
            and span != before.span
            and (span.stop <= self.timeline.left or span.start >= self.timeline.right)
        ):
            self.timeline.reveal(*span)
        tags = [self._tag(label) for label in visible.labels_in_force(info)] if info else []
        self.waveform.change(tags=tags, strip=visible.strip_runs(info, selection.channel) if info else ())
        spans = [(tag.span, tag.colour) for tag in tags if tag.span and tag.channel == selection.channel]
        board.top.overview.show_spans(spans)

    def prefetch(self, infos: Iterable[RecordingInfo]) -> None:
        """Prepare the recordings that are likely to be shown next, the likeliest first."""
        self.board.later = [source_of(self._snapshot, info) for info in islice(infos, _MOST_PREFETCHED)]
        self.board.refresh()

    def step_segment(self, step: int) -> None:
        focus, size, length = self.board.focus, self.review.selection.segment_length, self.timeline.length
        if focus:
            sample = min(max((segment_number(focus.segment, size) + step) * size, 0), length - 1)
            self._select(sample=sample)
            self.timeline.reveal(*segment_at(sample, length, size))

    def step_pulse(self, step: int) -> None:
        """In the order of the table."""
        focus, found, table = self.board.focus, self.board.found, self.board.bottom.table.pulses
        rows = self.board.listed.rows
        if not (focus and found and len(rows)):
            return
        row = table.row_of(focus.pulse)
        if row is None:
            after = int(np.searchsorted(found.pulses.sample[rows], focus.segment.start))
            pulse = rows[min(max(after - (step < 0), 0), len(rows) - 1)]
        else:
            pulse = table.order[min(max(row + step, 0), len(table.order) - 1)]
        self._go_to(int(found.pulses.sample[pulse]))

    def zoom(self, factor: float) -> None:
        """Above 1 magnifies, about the selected pulse if that is in view."""
        timeline, about = self.timeline, self.waveform.shown.pulse_sample
        if about is None or not timeline.left <= about <= timeline.right:
            timeline.zoom(factor, timeline.left + timeline.width / 2)
        else:
            timeline.zoom(factor, about)

    def zoom_to_fit(self) -> None:
        self.timeline.show(0, self.timeline.length)

    def zoom_to_selection(self) -> None:
        """To the marked span, or else the selected segment."""
        if span := self.waveform.shown.span or self.waveform.shown.segment:
            margin = (span.stop - span.start) / 20
            self.timeline.show(span.start - margin, span.stop + margin)

    def toggle_playback(self) -> None:
        source, selection, traces, playable = (
            self.board.source,
            self.review.selection,
            self.board.traces,
            None,
        )
        if source and traces:
            info = source.info
            start = int(self.timeline.left) if info.duration_s > LONGEST_S else 0
            playable = Playable(
                traces.recording.signals[selection.channel],
                info.rate_hz,
                selection.span or Span(start, info.length),
                info.profile == "line",
                info.name,
                info.details.simulated,
            )
        self.board.top.play.play_or_stop(playable)

    @property
    def looping(self) -> bool:
        return self.board.top.play.loop

    def set_loop(self, loop: bool) -> None:
        self.board.top.play.loop = loop
        self.board.top.loop.setChecked(loop)

    def open_detector_settings(self) -> None:
        source = self.board.source
        if source and not self.detector_dialog:
            dialog = self.detector_dialog = DetectorDialog(self, source.info.profile, source.settings)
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
        """The rows of the table, in its order."""
        source, channel, found = self.board.source, self.review.selection.channel, self.board.found
        if not (source and found):
            return
        info, rows = source.info, self.board.bottom.table.pulses.order

        def save(path: Path) -> None:
            self._saving.start(lambda _: save_pulses(path, info, channel, found, rows), lambda _: None)

        ask_where_to_save(self, "Save the pulse table", proposed_name(info.name, " pulses.csv"), save)

    def is_idle(self) -> bool:
        """Every view has all that it shows of the recording, or the reason why not."""
        return self.board.analyser.is_idle()

    def shutdown(self) -> None:
        self.board.analyser.close()
        self.board.top.play.shutdown()
        self._saving.close()
        self.board.later = []
        self._show(None)
        self.board.analyser.cache.forget(lambda _: True)
        if self.detector_dialog:
            self.detector_dialog.finished.disconnect()
            self.detector_dialog.reject()

    def _connect_waveform(self) -> None:
        waveform, top = self.waveform, self.board.top
        waveform.channel_chosen.connect(self._choose_channel)
        waveform.span_marked.connect(lambda span: self._narrow(span=span))
        waveform.label_chosen.connect(lambda label_id: self._ask(lambda: self.review.choose_label(label_id)))
        waveform.label_resized.connect(lambda *resized: self._ask(lambda: self.review.resize_label(*resized)))
        waveform.sample_chosen.connect(self._go_to)
        top.signal.chosen.connect(self._choose_channel)
        top.zoomed.connect(self.zoom)
        top.play.clicked.connect(self.toggle_playback)
        top.play.failed.connect(self.failed)
        top.loop.clicked.connect(self.set_loop)

    def _connect_panels(self) -> None:
        board = self.board
        board.segment.stepped.connect(self.step_segment)
        board.segment.length_chosen.connect(lambda length: self._select(segment_length=length))
        board.middle.details_changed.connect(self._set_details)
        board.middle.pattern.box_chosen.connect(lambda box: self._narrow(box=box))
        board.middle.pattern.pulse_chosen.connect(self._go_to)
        board.middle.spectrogram.sample_chosen.connect(self._go_to)
        board.bottom.table.pulse_chosen.connect(self._go_to)
        board.bottom.table.doubleClicked.connect(self._zoom_to_pulse)
        board.bottom.with_rejected.toggled.connect(lambda shown: self._select(with_rejected=shown))
        board.bottom.show_all.clicked.connect(lambda: self._narrow(span=None, source=None, box=None))
        board.bottom.detector.clicked.connect(self.open_detector_settings)
        board.bottom.save.clicked.connect(self.save_pulse_table)
        board.analyser.progressed.connect(self._show_outcome)
        self._saving.failed.connect(self.failed)

    def _source_of(self, snapshot: Snapshot, info: RecordingInfo) -> AnalysisInput:
        dialog = self.detector_dialog
        if dialog and dialog.profile == info.profile:
            return AnalysisInput(info, snapshot.load, dialog.settings)
        return source_of(snapshot, info)

    def _tag(self, label: Label) -> Tag:
        item, own = self._snapshot.classes[label.class_id], label.expert == self.review.project.expert
        text = item.name + _CERTAINTY_NOTES[label.certainty] + ("" if own else f" · {label.expert}")
        return Tag(label.id, label.channel, label.span, text, class_colour(item), own)

    def _show(self, source: AnalysisInput | None) -> None:
        before = self.board.source
        is_new = not (before and source and before.info.id == source.info.id)
        if is_new:
            self.waveform.abandon_gesture()
            self.board.middle.pattern.abandon_gesture()
        if source and (is_new or source.info.rate_hz != self.timeline.rate_hz):
            self.board.top.play.stop()
            self.board.source = None
            self.timeline.reset(source.info.length, source.info.rate_hz)
        self.board.show_source(source)
        self._show_outcome()

    def _show_outcome(self) -> None:
        dialog, source, found = self.detector_dialog, self.board.source, self.board.found
        if not dialog:
            return
        if not source or source.info.profile != dialog.profile:
            dialog.show_outcome("Select such a recording to see the effect.")
        elif found and self.is_idle():
            kept = int(found.pulses.kept.sum())
            dialog.show_outcome(f"On this signal: {kept:,} kept, {len(found.pulses) - kept:,} rejected.")
        else:
            dialog.show_outcome("Finding pulses…")

    def _detector_closed(self, result: int) -> None:
        dialog, self.detector_dialog = self.detector_dialog, None
        if dialog and result == QDialog.DialogCode.Accepted:
            value = None if dialog.settings == DEFAULT else dialog.settings.to_json()
            edits = [set_setting(settings_key(dialog.profile), value)]
            self._ask(lambda: self.review.project.commit("Change the pulse detector", edits))
        self.show_review()

    def _set_details(self, values: dict[str, object]) -> None:
        review = self.review
        if info := review.info:
            self._ask(lambda: set_details(review.project, [info], values, review.place))

    def _select(self, **fields: Any) -> None:
        self._ask(lambda: self.review.narrow(**fields))

    def _narrow(self, **limits: Any) -> None:
        """A new span or box moves the focus into it. Clearing one leaves the focus where it is."""
        scene = self.waveform.shown
        here = scene.pulse_sample or (scene.segment and scene.segment.stop - 1)
        self._select(**limits, sample=None if any(limits.values()) else here)

    def _go_to(self, sample: int) -> None:
        self._select(sample=sample)
        self.timeline.reveal(sample, sample)

    def _zoom_to_pulse(self) -> None:
        close_up, sample = self.board.bottom.close_up.shown, self.waveform.shown.pulse_sample
        if close_up and sample is not None:
            self.timeline.show(sample - 3 * len(close_up.values), sample + 3 * len(close_up.values))

    def _choose_channel(self, channel: int) -> None:
        self._ask(lambda: self.review.choose_channel(channel))
