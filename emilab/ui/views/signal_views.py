"""The middle of the window: every view of one recording."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QVBoxLayout, QWidget

from emilab.core.label import Label
from emilab.core.profile import LabelClass
from emilab.core.recording import RecordingInfo, Span
from emilab.core.snapshot import Snapshot
from emilab.ui.theme import class_colour
from emilab.ui.views.analyser import Analyser
from emilab.ui.views.time_plot import Overview, Timeline
from emilab.ui.views.waveform import Waveform
from emilab.ui.views.waveform_scene import SuggestionRun, Tag
from emilab.workflows.analysis import Source, source_of, traces_task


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
        self._source: Source | None = None
        self._later: list[Source] = []
        self._analyser = Analyser(self)
        self._analyser.progressed.connect(self._refresh)
        self.timeline = Timeline(self)
        self.waveform, self.overview = Waveform(self.timeline), Overview(self.timeline)
        self.waveform.channel_chosen.connect(self.channel_chosen)
        self.waveform.span_marked.connect(self.set_span)
        self.waveform.span_marked.connect(self.span_marked)
        self.waveform.label_chosen.connect(self.span_label_chosen)
        self.waveform.label_resized.connect(self.span_label_resized)
        layout = QVBoxLayout(self)
        layout.addWidget(self.waveform)
        layout.addWidget(self.overview)

    def show_recording(self, snapshot: Snapshot, info: RecordingInfo | None, channel: int) -> None:
        before, self._source = self._source, source_of(snapshot, info) if info else None
        if info and (not before or before.info.id != info.id):
            self.timeline.reset(info.length, info.rate_hz)
            self.waveform.change(tags=(), span=None, strip=())
        self.waveform.change(channel=channel)
        self._refresh()

    def prefetch(self, snapshot: Snapshot, infos: Iterable[RecordingInfo]) -> None:
        """Prepare the recordings that are likely to be shown next, the likeliest first."""
        self._later = [source_of(snapshot, info) for info in infos]
        self._refresh()

    def set_labels(
        self, labels: Iterable[Label], classes: Mapping[str, LabelClass], editable_ids: Collection[str]
    ) -> None:
        """Of all signals of the shown recording. `classes` are by id, as in a snapshot."""
        tags = [
            Tag(each.id, each.channel, each.span, item.name, class_colour(item), each.id in editable_ids)
            for each in labels
            for item in [classes[each.class_id]]
        ]
        self.waveform.change(tags=tags)

    def set_span(self, span: Span | None) -> None:
        self.waveform.change(span=span)

    def set_suggestion_strip(self, runs: Sequence[SuggestionRun]) -> None:
        self.waveform.change(strip=runs)

    def step_segment(self, step: int) -> None: ...

    def step_pulse(self, step: int) -> None: ...

    def zoom(self, factor: float) -> None:
        """Above 1 magnifies."""
        self.timeline.zoom(factor, self.timeline.left + self.timeline.width / 2)

    def zoom_to_fit(self) -> None:
        self.timeline.show(0, self.timeline.length)

    def zoom_to_selection(self) -> None: ...

    def toggle_playback(self) -> None: ...

    def set_loop(self, loop: bool) -> None: ...

    def open_detector_settings(self) -> None: ...

    def save_pulse_table(self) -> None: ...

    def is_idle(self) -> bool:
        return self._analyser.is_idle()

    def shutdown(self) -> None:
        self._analyser.close()

    def _refresh(self) -> None:
        now = [traces_task(self._source)] if self._source else []
        self._analyser.want(now, [traces_task(source) for source in self._later])
        traces = self._analyser.cache.get(now[0]) if now else None
        self.waveform.change(pyramids=traces.pyramids if traces else ())
        self.waveform.show_message(self._analyser.failures.get(now[0], "") if now else "")
        self.overview.show_signal(traces.pyramids[self.waveform.shown.channel] if traces else None)
