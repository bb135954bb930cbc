"""The window that shows and plays a wideband recording at one frequency."""

from typing import Any

from PySide6.QtWidgets import QDialog, QGridLayout, QWidget

from emilab.core.recording import Span
from emilab.core.units import with_prefix
from emilab.ui.controls import Ask, button, check_box, heading, row_of, show_text, warning_label
from emilab.ui.plots.colour_maps import colour_table, coloured
from emilab.ui.plots.pattern import Pattern
from emilab.ui.plots.pictures import add_picture_menu
from emilab.ui.plots.scatter import Points
from emilab.ui.plots.time_plot import Timeline
from emilab.ui.plots.waveform import Waveform
from emilab.ui.review.views.analyser import Analyser
from emilab.ui.review.views.context import Shown
from emilab.ui.review.views.controls import Caption
from emilab.ui.review.views.fields_view import Square
from emilab.ui.review.views.play_button import Playable, PlayButton
from emilab.ui.review.views.readouts import READOUTS_TIP, readouts_text
from emilab.workflows.analysis import tasks
from emilab.workflows.analysis.cache import Task
from emilab.workflows.analysis.selection import Selection, focus_of, listed_pulses, source_numbers
from emilab.workflows.review.state import Review
from emilab.workflows.scans.listening import Tuned, keep, tuned_task, verdict


class Tuner(QDialog):
    """It stays open beside the spectrum, and follows each click there."""

    def __init__(self, review: Review, ask: Ask, parent: QWidget) -> None:
        super().__init__(parent)
        self.review, self.analyser, self.timeline = review, Analyser(self), Timeline(self)
        self.tuned: Tuned | None = None
        self._task: Task[Tuned] | None = None
        self._selection, self._was_suggested = Selection(), False
        self.waveform, self.pattern = Waveform(self.timeline, "Envelope"), Pattern()
        self.squares, self.readouts = (Square("GASF"), Square("GADF")), Caption()
        self.suggestion, self.problem = heading(wrap=True), warning_label()
        self.play, loop = PlayButton(self.timeline), check_box("Loop")
        self.keep = button("Keep as a recording", lambda: ask(self._keep), "Add it to the list, to label it")
        self.keep.setAutoDefault(False)
        grid = QGridLayout(self)
        grid.addLayout(row_of(self.play, loop, self.readouts), 0, 0, 1, 3)
        grid.addWidget(self.waveform, 1, 0, 1, 3)
        below: tuple[QWidget, ...] = (*self.squares, self.pattern)
        for column, widget in enumerate(below):
            grid.addWidget(widget, 2, column)
            grid.setColumnStretch(column, 1 + (widget is self.pattern))
        grid.addWidget(self.problem, 3, 0, 1, 3)
        foot = row_of(self.suggestion, self.keep)
        foot.setStretch(0, 1)
        grid.addLayout(foot, 4, 0, 1, 3)
        for row in (1, 2):
            grid.setRowStretch(row, 1)
        for plot in (self.waveform, self.pattern, *self.squares):
            add_picture_menu(plot, plot.accessibleName())

        self.analyser.progressed.connect(self.refresh)
        self.waveform.sample_chosen.connect(lambda sample: self._select(sample=sample))
        self.waveform.span_marked.connect(lambda span: self._select(span=span))
        self.play.clicked.connect(self._toggle_playback)
        self.play.failed.connect(lambda text: show_text(self.problem, text))
        loop.toggled.connect(lambda on: setattr(self.play, "loop", on))
        self.finished.connect(self._rest)

    def tune(self, parent: tasks.Subject, channel: int, hz: float) -> None:
        self.play.stop()
        self._task, self._selection = (
            tuned_task(self.review.project.snapshot, parent, channel, hz),
            Selection(),
        )
        self._was_suggested = False
        self.setWindowTitle(f"{parent.info.title}, tuned to {with_prefix(hz, 'Hz', 6)}")
        self.refresh()
        self.show()

    def refresh(self) -> None:
        needed: list[Task[Any]] = []

        def need[Result](task: Task[Result]) -> Result | None:
            needed.append(task)
            return self.analyser.cache.get(task)

        old, tuned = self.tuned, need(self._task) if self._task else None
        self.tuned, selection = tuned, self._selection
        readouts = pictures = said = focus = None
        if tuned is not old:
            self.pattern.clear()
            self.keep.setEnabled(tuned is not None)
        if tuned and tuned is not old:
            self.timeline.reset(tuned.subject.info.length, tuned.subject.info.rate_hz)
        if tuned and (findings := need(tasks.findings_task(tuned.subject))):
            found, subject, visible = findings[0].found, tuned.subject, self.review.visible
            listed, pulses = listed_pulses(selection, found), found.pulses
            focus = focus_of(selection, pulses, listed.rows, tuned.traces.pyramids[0])
            shown = Shown(subject, selection, tuned.traces, findings, listed, focus, "")
            points = Points(
                pulses.phase_deg[listed.rows], pulses.height[listed.rows], source_numbers(pulses, listed.rows)
            )
            self.pattern.show_points(points, found.unit, relative=found.mains.relative)
            pictures = need(tasks.pictures_task(subject, 0, focus.segment, "field"))
            figures = need(tasks.readouts_task(subject, 0, selection.span, None))
            readouts = readouts_text(figures, shown) if figures else None
            key = subject.key(
                "verdict", visible.suggestions.get("emi"), visible.blind, visible.hides(tuned.parent)
            )
            said = need(Task(key, lambda _, progress: verdict(visible, tuned, progress), slow=True))
        pyramids = tuned.traces.pyramids[:1] if tuned else ()
        self.waveform.change(pyramids=pyramids, span=selection.span, segment=focus and focus.segment)
        self.waveform.show_message("" if tuned else "Tuning…")
        for square, image in zip(self.squares, pictures[1:3] if pictures else (None, None), strict=True):
            square.image = None if image is None else coloured(image, colour_table("viridis"))
            square.update()
        self.readouts.set_text(readouts or "", READOUTS_TIP)
        self.suggestion.setText(said[0] if said else "")
        self._was_suggested |= bool(said and said[1])
        self.analyser.want(needed, [])
        show_text(self.problem, " ".join(self.analyser.failures.values()))

    def shutdown(self) -> None:
        self.close()
        self.play.shutdown()
        self.analyser.close()

    def _rest(self) -> None:
        self.play.stop()
        self._task = None
        self.refresh()

    def _select(self, **fields: Any) -> None:
        self._selection = self._selection._replace(**fields)
        self.refresh()

    def _toggle_playback(self) -> None:
        if self.tuned:
            envelope = self.tuned.traces.recording
            span = self._selection.span or Span(0, envelope.length)
            self.play.play_or_stop(
                Playable(
                    envelope.signals[0],
                    envelope.rate_hz,
                    span,
                    False,
                    envelope.name,
                    envelope.details.simulated,
                )
            )

    def _keep(self) -> str:
        if not self.tuned:
            return ""
        info = keep(self.review.project, self.tuned)
        self.review.seen.update([info.id] * self._was_suggested)
        self.keep.setEnabled(False)
        return f"Kept as {info.title}"
