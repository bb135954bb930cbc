"""The guide to the classes: a description of each, and a simulated example to see and hear."""

from collections.abc import Callable, Iterable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHBoxLayout, QListWidget, QVBoxLayout, QWidget

from emilab.core.profile import LabelClass, guess_profile
from emilab.core.progress import Progress
from emilab.core.recording import Recording, Span
from emilab.dsp.pulses.detector import SignalPulses, recording_pulses
from emilab.ui.controls import Dialog, button, heading, muted_label, row_of
from emilab.ui.jobs import Jobs
from emilab.ui.plain import plain_label
from emilab.ui.plots.pattern import Pattern
from emilab.ui.plots.pictures import add_picture_menu
from emilab.ui.plots.scatter import Points
from emilab.ui.plots.time_plot import Timeline
from emilab.ui.plots.waveform import Waveform
from emilab.ui.review.views.controls import Caption
from emilab.ui.review.views.play_button import Playable, PlayButton
from emilab.workflows import guide
from emilab.workflows.analysis.tasks import has_areas, traces_of

_SHOWN_S = 0.1


class ExampleView(QWidget):
    """The waveform, the phase pattern and a play button. Call `shutdown` before it is destroyed.

    Of several signals it shows the one with the most kept pulses.
    """

    ended = Signal(bool)
    """Whether there was an example to show."""

    def __init__(self) -> None:
        super().__init__()
        self._playable: Playable | None = None
        self._jobs = Jobs(self, threads=1)
        self.timeline = Timeline(self)
        self.waveform, self.pattern = Waveform(self.timeline), Pattern()
        self.play = PlayButton(self.timeline)
        self.caption = Caption(colour="muted")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(row_of(self.play, self.caption))
        for plot in (self.waveform, self.pattern):
            plot.setMinimumSize(280, 110)
            layout.addWidget(plot, 1)
            add_picture_menu(plot, plot.accessibleName().lower())
        self.play.clicked.connect(lambda: self.play.play_or_stop(self._playable))
        self.play.failed.connect(self.caption.set_text)

    def show_example(self, make: Callable[[], Recording | None]) -> None:
        """Make a recording and find its pulses in the background, then show it."""
        self.play.stop()
        self.play.setEnabled(False)
        self.caption.set_text("")
        self.waveform.change(pyramids=())
        self.waveform.show_message("")
        self.pattern.clear()
        for older in self._jobs.running:
            older.cancel()

        def work(progress: Progress) -> tuple[Recording, dict[int, SignalPulses]] | None:
            return (made, recording_pulses(made, progress=progress)) if (made := make()) else None

        def show(found: tuple[Recording, dict[int, SignalPulses]] | None) -> None:
            self.ended.emit(bool(found))
            if found and self.is_idle():
                self._show_found(*found)

        self._jobs.start(work, show, on_error=self.waveform.show_message)

    def is_idle(self) -> bool:
        return not self._jobs.running

    def shutdown(self) -> None:
        self.play.shutdown()
        self._jobs.close()

    def _show_found(self, recording: Recording, found: dict[int, SignalPulses]) -> None:
        channel = max(found, key=lambda each: found[each].pulses.kept.sum())
        signal, shown, rate_hz = recording.signals[channel], found[channel], recording.rate_hz
        profile, simulated = guess_profile(rate_hz, recording.length), recording.details.simulated
        self._playable = Playable(
            signal, rate_hz, Span(0, recording.length), profile == "line", recording.name, simulated
        )
        self.play.setEnabled(True)
        self.caption.set_text(
            ("Simulated. " if simulated else "") + "Waveform, and pulse height by mains phase."
        )
        self.waveform.change(pyramids=traces_of(recording).pyramids[channel : channel + 1])
        self.timeline.reset(recording.length, rate_hz)
        self.timeline.show(0, _SHOWN_S * rate_hz)
        if len(kept := shown.pulses[shown.pulses.kept]):
            tallest = int(kept.sample[kept.height.argmax()])
            self.timeline.reveal(tallest, tallest)
        areas_deg = shown.areas_deg if has_areas(shown, profile) else ()
        points = Points(kept.phase_deg, kept.height)
        self.pattern.show_points(points, signal.unit, relative=shown.mains.relative, areas_deg=areas_deg)


class GuideDialog(Dialog):
    def __init__(self, classes: Iterable[LabelClass], first_id: str, parent: QWidget) -> None:
        super().__init__("Guide to the classes", parent)
        self._classes = [item for item in classes if guide.description(item) and not item.merged_into]
        self._seed = 0
        self.list = QListWidget()
        self.list.addItems([f"{item.key}   {item.name}  {guide.hint(item)}" for item in self._classes])
        self.list.setFixedWidth(170)
        self.title, self.text, self.example = heading(), plain_label(wrap=True), ExampleView()
        self.text.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        self.another = button("Another example", self._show_class)
        self.example.ended.connect(self.another.setEnabled)
        right = QVBoxLayout()
        right.addLayout(row_of(self.title, None, self.another))
        right.addWidget(self.text)
        right.addWidget(self.example, 1)
        right.addWidget(muted_label(guide.CAUTION))
        right.addWidget(self.buttons())
        layout = QHBoxLayout(self)
        layout.addWidget(self.list)
        layout.addLayout(right, 1)
        self.resize(960, 620)
        self.list.currentRowChanged.connect(lambda _: self._show_class())
        self.list.setCurrentRow(
            next((row for row, item in enumerate(self._classes) if item.id == first_id), 0)
        )

    def is_idle(self) -> bool:
        return self.example.is_idle()

    def done(self, result: int) -> None:
        self.example.shutdown()
        super().done(result)

    def _show_class(self) -> None:
        item = self._classes[self.list.currentRow()]
        self.title.setText(f"{item.name} ({'harmful' if item.harmful else 'harmless'})")
        self.text.setText(guide.description(item))
        self._seed += 1
        self.example.show_example(partial(guide.example, item, self._seed))
