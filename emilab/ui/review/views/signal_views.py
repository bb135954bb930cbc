"""The middle of the window: every view of one recording, and what the user can do in them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QPoint, Signal
from PySide6.QtWidgets import QDialog, QVBoxLayout, QWidget

from emilab.core.label import Label
from emilab.core.profile import LabelClass
from emilab.core.recording import RecordingInfo, Span
from emilab.core.snapshot import Snapshot
from emilab.dsp.audible import LONGEST_S
from emilab.dsp.pulses.settings import DEFAULT
from emilab.ui.dialogs.detector import DetectorDialog
from emilab.ui.jobs import Jobs
from emilab.ui.plots.pictures import ask_where_to_save
from emilab.ui.plots.waveform_scene import SuggestionRun, Tag
from emilab.ui.review.views.board import Board, ViewState
from emilab.ui.review.views.play_button import Playable
from emilab.ui.theme import class_colour
from emilab.workflows.analysis.files import proposed_name, save_pulses
from emilab.workflows.analysis.selection import segment_at, segment_number
from emilab.workflows.analysis.tasks import AnalysisInput, source_of

_MOST_PREFETCHED = 4
_CERTAINTY_NOTES = {"unsure": " (unsure)", "sure": "", "confirmed": " (confirmed)"}


class SignalViews(QWidget):
    """Shows the state that it is given, and emits what the user asked for. It never writes to the project.

    Another recording clears the labels, and another recording or signal clears the span and the suggestion
    strip, so call `show_recording` first. The setters emit nothing. A channel or span that the user picks is
    shown at once, and setting it again does no harm.
    """

    channel_chosen = Signal(int)
    span_marked = Signal(object)
    """A Span of the selected signal, or None."""
    span_label_chosen = Signal(str)
    """A label's id. Its span is now the marked one."""
    span_label_resized = Signal(str, object)
    """A label's id and its new Span, which is now the marked one."""
    detector_changed = Signal(str, object)
    """A profile, and the JSON value for its setting "detector/<profile>", or None for the default."""
    details_changed = Signal(object)
    """A dict of `Details` fields for the shown recording."""
    failed = Signal(str)
    playing_changed = Signal(bool)
    loop_changed = Signal(bool)

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.board = Board(self)
        self.timeline, self.waveform = self.board.timeline, self.board.top.waveform
        self.detector_dialog: DetectorDialog | None = None
        self._snapshot: Snapshot | None = None
        self._saving = Jobs(self, threads=1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.board)
        self._connect_waveform()
        self._connect_panels()

    def show_recording(self, snapshot: Snapshot, info: RecordingInfo | None, channel: int) -> None:
        """Cheap, and keeps the zoom and the selection, if it is the signal already shown."""
        before, analyser = self._snapshot, self.board.analyser
        if before and before.load != snapshot.load:
            self._leave_project()
        self._snapshot = snapshot
        # Missing samples may be back, and the file of a removed recording must not be held open.
        analyser.failures.clear()
        if before is not snapshot:
            analyser.cache.forget(lambda task: task.key[0] not in snapshot.recordings)
            self.board.later = [
                source for source in self.board.later if source.info.id in snapshot.recordings
            ]
        self._show(self._source_of(snapshot, info) if info else None, channel)

    def prefetch(self, snapshot: Snapshot, infos: Iterable[RecordingInfo]) -> None:
        """Prepare the recordings that are likely to be shown next, the likeliest first."""
        self.board.later = [source_of(snapshot, info) for info in islice(infos, _MOST_PREFETCHED)]
        self.board.refresh()

    def set_labels(
        self, labels: Iterable[Label], classes: Mapping[str, LabelClass], editable_ids: Collection[str]
    ) -> None:
        """Of all signals of the shown recording. `classes` are by id. Others' labels show their expert."""
        tags = []
        for label in labels:
            item, editable = classes[label.class_id], label.id in editable_ids
            text = item.name + _CERTAINTY_NOTES[label.certainty] + ("" if editable else f" · {label.expert}")
            tags.append(Tag(label.id, label.channel, label.span, text, class_colour(item), editable))
        self.waveform.change(tags=tags)
        self._show_spans_in_overview()

    def set_span(self, span: Span | None) -> None:
        if span == self.board.wish.selection.span:
            return
        self.board.top.play.stop()
        self._narrow(span=span)
        if span and (span.stop <= self.timeline.left or span.start >= self.timeline.right):
            self.timeline.reveal(*span)

    def set_suggestion_strip(self, runs: Sequence[SuggestionRun]) -> None:
        self.waveform.change(strip=runs)

    def step_segment(self, step: int) -> None:
        focus, size, length = self.board.focus, self.board.wish.selection.segment_length, self.timeline.length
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
        (source, channel, selection), traces, playable = self.board.wish, self.board.traces, None
        if source and traces:
            info = source.info
            start = int(self.timeline.left) if info.duration_s > LONGEST_S else 0
            playable = Playable(
                traces.recording.signals[channel],
                info.rate_hz,
                selection.span or Span(start, info.length),
                info.profile == "line",
                info.name,
                info.details.simulated,
            )
        self.board.top.play.play_or_stop(playable)

    def set_loop(self, loop: bool) -> None:
        self.board.top.play.loop = loop
        self.board.top.loop.setChecked(loop)

    def open_detector_settings(self) -> None:
        source = self.board.wish.source
        if source and not self.detector_dialog:
            dialog = self.detector_dialog = DetectorDialog(self, source.info.profile, source.settings)
            dialog.previewed.connect(self._show_again)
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
        (source, channel, _), found = self.board.wish, self.board.found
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
        self._leave_project()

    def _leave_project(self) -> None:
        self.board.later = []
        self._show(None, 0)
        self.board.analyser.cache.forget(lambda _: True)
        if self.detector_dialog:
            self.detector_dialog.reject()

    def _connect_waveform(self) -> None:
        waveform, top = self.waveform, self.board.top
        waveform.channel_chosen.connect(self._choose_channel)
        waveform.span_marked.connect(self._mark)
        waveform.label_chosen.connect(self._choose_label)
        waveform.label_resized.connect(self._resize_label)
        waveform.sample_chosen.connect(self._go_to)
        top.signal.chosen.connect(self._choose_channel)
        top.zoomed.connect(self.zoom)
        top.play.clicked.connect(self.toggle_playback)
        top.play.playing_changed.connect(self.playing_changed)
        top.play.failed.connect(self.failed)
        top.loop.clicked.connect(self.set_loop)
        top.loop.clicked.connect(self.loop_changed)

    def _connect_panels(self) -> None:
        board = self.board
        board.segment.stepped.connect(self.step_segment)
        board.segment.length_chosen.connect(lambda length: self._select(segment_length=length))
        board.middle.details_changed.connect(self.details_changed)
        board.middle.pattern.box_chosen.connect(lambda box: self._narrow(box=box))
        board.middle.pattern.pulse_chosen.connect(self._go_to)
        board.middle.spectrogram.sample_chosen.connect(self._go_to)
        board.bottom.table.pulse_chosen.connect(self._go_to)
        board.bottom.table.doubleClicked.connect(self._zoom_to_pulse)
        board.bottom.with_rejected.toggled.connect(lambda shown: self._select(with_rejected=shown))
        board.bottom.show_all.clicked.connect(self._show_all)
        board.bottom.detector.clicked.connect(self.open_detector_settings)
        board.bottom.save.clicked.connect(self.save_pulse_table)
        board.analyser.progressed.connect(self._show_outcome)
        self._saving.failed.connect(self.failed)

    def _source_of(self, snapshot: Snapshot, info: RecordingInfo) -> AnalysisInput:
        dialog = self.detector_dialog
        if dialog and dialog.profile == info.profile:
            return AnalysisInput(info, snapshot.load, dialog.settings)
        return source_of(snapshot, info)

    def _show(self, source: AnalysisInput | None, channel: int) -> None:
        before, shown_channel, selection = self.board.wish
        is_new = not (before and source and before.info.id == source.info.id)
        if is_new or channel != shown_channel:
            selection = selection.cleared()
            self.board.top.play.stop()
            self.waveform.change(strip=(), tags=() if is_new else self.waveform.shown.tags)
        if before and source and before.info.details != source.info.details:
            selection = selection._replace(box=None)
        if is_new:
            self.waveform.abandon_gesture()
            self.board.middle.pattern.abandon_gesture()
        if source and (is_new or source.info.rate_hz != self.timeline.rate_hz):
            self.board.top.play.stop()
            self.board.wish = self.board.wish._replace(source=None)
            self.timeline.reset(source.info.length, source.info.rate_hz)
        self.board.show_wish(ViewState(source, channel, selection))
        self._show_spans_in_overview()
        self._show_outcome()

    def _show_again(self) -> None:
        source, channel, _ = self.board.wish
        if source and self._snapshot:
            self._show(self._source_of(self._snapshot, source.info), channel)

    def _show_spans_in_overview(self) -> None:
        scene = self.waveform.shown
        spans = [(tag.span, tag.colour) for tag in scene.tags if tag.span and tag.channel == scene.channel]
        self.board.top.overview.show_spans(spans)

    def _show_outcome(self) -> None:
        dialog, source, found = self.detector_dialog, self.board.wish.source, self.board.found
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
            self.detector_changed.emit(
                dialog.profile, None if dialog.settings == DEFAULT else dialog.settings.to_json()
            )
        self._show_again()

    def _select(self, **changes: Any) -> None:
        wish = self.board.wish
        self.board.show_wish(wish._replace(selection=wish.selection._replace(**changes)))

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

    def _show_all(self) -> None:
        self._narrow(box=None)
        if self.board.wish.selection.span:
            self._mark(None)

    def _choose_channel(self, channel: int) -> None:
        self._show(self.board.wish.source, channel)
        self.channel_chosen.emit(channel)

    def _mark(self, span: Span | None) -> None:
        self.set_span(span)
        self.span_marked.emit(span)

    def _choose_label(self, label_id: str) -> None:
        self.set_span(next(tag.span for tag in self.waveform.shown.tags if tag.label_id == label_id))
        self.span_label_chosen.emit(label_id)

    def _resize_label(self, label_id: str, span: Span) -> None:
        self.set_span(span)
        self.span_label_resized.emit(label_id, span)
