"""The four panels, and the one place where they are brought up to date with a recording and a selection."""

import math
from typing import Any, TypeVar

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QHBoxLayout, QSplitter, QWidget

from emilab.core.recording import Span
from emilab.dsp.denoise import area_spans
from emilab.dsp.pulses.table import Pulses, SignalPulses
from emilab.dsp.pyramid import Pyramid
from emilab.ui.plots.time_plot import Timeline
from emilab.ui.plots.waveform_scene import Markers
from emilab.ui.review.views.analyser import Analyser
from emilab.ui.review.views.pattern_panel import PatternPanel
from emilab.ui.review.views.pulse_panel import PulsePanel
from emilab.ui.review.views.segment_panel import SegmentPanel
from emilab.ui.review.views.waveform_panel import WaveformPanel
from emilab.workflows.analysis import tasks as analysis
from emilab.workflows.analysis.cache import Task
from emilab.workflows.analysis.close_up import close_up
from emilab.workflows.analysis.selection import Focus, Selection, focus_of, listed_pulses
from emilab.workflows.analysis.tasks import AnalysisInput, SignalAnalysis, Traces, has_areas
from emilab.workflows.review.state import Review

Result = TypeVar("Result")
_MOST_AREAS = 400
_MOST_PREFETCHED_SIGNALS = 3


class _Row(QWidget):
    """Keeps the two pictures square, and gives the rest of its width to the pattern."""

    def __init__(self, segment: SegmentPanel, pattern: PatternPanel) -> None:
        super().__init__()
        self._segment = segment
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(5)
        row.addWidget(segment)
        row.addWidget(pattern, 1)
        self.setMinimumWidth(segment.minimumSizeHint().width() + pattern.minimumSizeHint().width())

    def resizeEvent(self, event: QResizeEvent) -> None:
        width = min(self._segment.width_for(self.height()), round(self.width() * 0.44))
        self._segment.setFixedWidth(max(width, self._segment.minimumSizeHint().width()))


class Board(QSplitter):
    """Shows whatever is known of the selection, and has the rest worked out."""

    def __init__(self, review: Review, parent: QWidget) -> None:
        super().__init__(Qt.Orientation.Vertical, parent)
        self.review = review
        self.timeline, self.analyser = Timeline(self), Analyser(self)
        self.top, self.segment = WaveformPanel(self.timeline), SegmentPanel()
        self.middle, self.bottom = PatternPanel(self.timeline), PulsePanel()
        self.setHandleWidth(5)
        for index, (row, share) in enumerate(
            ((self.top, 42), (_Row(self.segment, self.middle), 29), (self.bottom, 29))
        ):
            self.addWidget(row)
            self.setStretchFactor(index, share)
        self.setSizes([4200, 2900, 2900])
        self.setCollapsible(0, False)

        self.source: AnalysisInput | None = None
        """The selected recording, with the detector's settings that are tried on it."""
        self.later: list[AnalysisInput] = []
        self.traces: Traces | None = None
        self.findings: dict[int, SignalAnalysis] = {}
        self.listed = listed_pulses(Selection(), Pulses.none())
        self.focus: Focus | None = None
        self._needed: list[Task[Any]] = []
        self._drawn: tuple[object, ...] = ()
        self._focused: tuple[object, ...] = ()
        self.analyser.progressed.connect(self._progressed)
        self.top.stage.chosen.connect(self.refresh)
        self.segment.kind.chosen.connect(self.refresh)
        self.middle.tabs.currentChanged.connect(self.refresh)
        self.timeline.moved.connect(self._moved)
        self.refresh()

    @property
    def selection(self) -> Selection:
        return self.review.selection

    @property
    def found(self) -> SignalPulses | None:
        finding = self.findings.get(self.selection.channel)
        return finding.found if finding else None

    def show_source(self, source: AnalysisInput | None) -> None:
        """Until new results arrive, those for the same signal stay, so that a preview does not flicker."""
        before, self.source = self.source, source
        if not (before and source and before.key() == source.key()):
            self.findings = {}
            self.segment.show_pictures(None)
        self.refresh()

    def refresh(self) -> None:
        source, self._needed = self.source, []
        self.traces, message = self._need(analysis.traces_task(source)) if source else (None, "")
        if source and self.traces:
            findings, problem = self._need(analysis.findings_task(source))
            if findings is not None or problem:
                self.findings = findings or {}
            self._show_traces(source, self.traces)
            self._show_pulses(problem or "Finding pulses…")
            # The first segment is that of the tallest pulse, so it waits for them unless the user points.
            is_known = problem or self.findings or self.selection.sample is not None
            self._show_focus(self.traces if is_known else None)
            self._show_pictures(source)
        else:
            self._show_pyramids((), message or ("Loading…" if source else "No recording is selected."))
            self.findings = {}
            self._show_pulses("")
            self._show_focus(None)
            self.segment.show_pictures(None)
        self._show_spectrogram(source if self.traces else None)
        self.analyser.want(self._needed, [task for later in self.later for task in self._prefetching(later)])

    def _need(self, task: Task[Result]) -> tuple[Result | None, str]:
        """Its result and its failure, as far as either is known."""
        self._needed.append(task)
        return self.analyser.cache.get(task), self.analyser.failures.get(task, "")

    def _progressed(self) -> None:
        was_blank = self.traces is None
        self.refresh()
        if was_blank and self.traces:
            # Now, before the analysis and its imports compete for the interpreter.
            self.top.waveform.viewport().repaint()

    def _moved(self) -> None:
        if self.middle.shows_spectrogram:
            self.refresh()

    def _shows_stage(self, source: AnalysisInput) -> bool:
        return source.info.profile == "line" and self.top.stage.value != "raw"

    def _prefetching(self, source: AnalysisInput) -> list[Task[Any]]:
        tasks: list[Task[Any]] = [analysis.traces_task(source), analysis.findings_task(source)]
        channels = sorted(source.info.channels, key=lambda channel: channel != self.selection.channel)
        for channel in channels[:_MOST_PREFETCHED_SIGNALS]:
            opening = Selection(
                with_rejected=self.selection.with_rejected, segment_length=self.selection.segment_length
            )
            tasks.append(analysis.first_pictures_task(source, channel, opening, self.segment.kind.value))
            if self.middle.shows_spectrogram:
                tasks.append(analysis.spectrogram_task(source, channel, Span(0, source.info.length)))
        return [*tasks, analysis.stages_task(source)] if self._shows_stage(source) else tasks

    def _show_traces(self, source: AnalysisInput, traces: Traces) -> None:
        if not self._shows_stage(source):
            self._show_pyramids(traces.pyramids, "")
            return
        stages, problem = self._need(analysis.stages_task(source))
        self._show_pyramids(
            *((stages[self.top.stage.value], "") if stages else ((), problem or "Filtering…"))
        )

    def _show_pyramids(self, pyramids: tuple[Pyramid, ...], message: str) -> None:
        source, channel = self.source, self.selection.channel
        reference = source.info.details.reference_channel if source else None
        self.top.waveform.change(pyramids=pyramids, channel=channel, reference_channel=reference)
        if message != self.top.waveform.message:
            self.top.waveform.show_message(message)
        self.top.overview.show_signal(pyramids[channel] if pyramids else None)
        self.top.play.setEnabled(self.traces is not None)

    def _show_pulses(self, message: str) -> None:
        """All that stays the same while the user points at one pulse after another."""
        source, channel, selection, found = self.source, self.selection.channel, self.selection, self.found
        drawn = (source, channel, selection._replace(sample=None), tuple(self.findings.values()), message)
        if drawn == self._drawn:
            return
        self._drawn, self._focused = drawn, ()
        info = source.info if source else None
        unit = info.unit(channel) if info else None
        self.listed = listed_pulses(selection, found.pulses if found else Pulses.none())
        with_areas = bool(found and info and has_areas(found, info.profile))
        self.top.show_signal(info, channel, self.findings.get(channel))
        self.top.waveform.change(
            markers={
                each: self._markers(each, finding.found.pulses) for each, finding in self.findings.items()
            },
            areas=_areas(found) if found and with_areas else (),
            span=selection.span,
        )
        self.middle.show_mains(info, found.mains if found else None)
        self.middle.pattern.show_pulses(found, self.listed.in_span, unit, with_areas=with_areas)
        self.middle.spectrogram.show_span(selection.span)
        self.bottom.table.show_pulses(found, self.listed.rows, unit)
        self.bottom.show_summary(
            found, selection, "A voltage reference has none." if self.findings else message
        )

    def _show_focus(self, traces: Traces | None) -> None:
        source, selection, found, rows = self.source, self.selection, self.found, self.listed.rows
        channel = selection.channel
        if self._focused == (selection.sample, traces):
            return
        self._focused = selection.sample, traces
        pulses = found.pulses if found else Pulses.none()
        self.focus = focus_of(selection, pulses, rows, traces.pyramids[channel]) if traces else None
        pulse, segment = self.focus or (None, None)
        self.top.waveform.change(
            segment=segment, pulse_sample=None if pulse is None else int(pulses.sample[pulse])
        )
        self.segment.show_segment(segment, selection.segment_length, self.timeline.length)
        self.middle.pattern.show_selection(selection.box, pulse)
        self.bottom.table.select_pulse(pulse)
        if source and traces and found and pulse is not None:
            signal = traces.recording.signals[channel]
            self.bottom.close_up.show_pulse(close_up(signal, found, pulse, source.settings))
        else:
            self.bottom.close_up.show_pulse(None, "No pulse in this segment" if len(rows) else "")

    def _markers(self, channel: int, pulses: Pulses) -> Markers:
        selection, kept = self.selection, pulses.kept
        markers = Markers(pulses.sample[kept], pulses.sample[~kept & selection.with_rejected])
        if selection.box and channel == self.selection.channel:
            picked = pulses[self.listed.rows]
            return markers._replace(picked=Markers(picked.sample[picked.kept], picked.sample[~picked.kept]))
        return markers

    def _show_pictures(self, source: AnalysisInput) -> None:
        if self.focus:
            task = analysis.pictures_task(
                source, self.selection.channel, self.focus.segment, self.segment.kind.value
            )
            pictures, problem = self._need(task)
            if pictures or problem:
                self.segment.show_pictures(pictures, problem)

    def _show_spectrogram(self, source: AnalysisInput | None) -> None:
        plot, channel = self.middle.spectrogram, self.selection.channel
        if not (source and self.middle.shows_spectrogram):
            plot.show_spectrograms(None, None)
            return
        whole, problem = self._need(analysis.spectrogram_task(source, channel, Span(0, source.info.length)))
        in_view = Span(int(self.timeline.left), min(math.ceil(self.timeline.right), source.info.length))
        part, _ = self._need(analysis.spectrogram_task(source, channel, in_view))
        plot.show_spectrograms(whole, part)
        plot.show_message(problem)


def _areas(found: SignalPulses) -> list[Span]:
    """None where there are too many to tell apart."""
    if 2 * found.mains.cycles > _MOST_AREAS:
        return []
    first, second = area_spans(found.mains, found.areas_deg)
    return first + second
