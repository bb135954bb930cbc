"""A recording to see and hear, for the guide to the classes."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from emilab.core.profile import guess_profile
from emilab.core.recording import Recording, Span
from emilab.dsp.pulses.detector import SignalPulses, recording_pulses
from emilab.ui.jobs import Job, Jobs
from emilab.ui.plots.pattern import Pattern
from emilab.ui.plots.pictures import add_picture_menu
from emilab.ui.plots.scatter import Points
from emilab.ui.plots.time_plot import Timeline
from emilab.ui.plots.waveform import Waveform
from emilab.ui.review.views.controls import Caption, Card
from emilab.ui.review.views.play_button import Playable, PlayButton
from emilab.workflows.analysis.tasks import has_areas, traces_of

_SHOWN_S = 0.1


class ExampleView(Card):
    """The waveform, the phase pattern and a play button. Call `shutdown` before it is destroyed.

    Of several signals it shows the one with the most kept pulses.
    """

    failed = Signal(str)

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__()
        self.setParent(parent)
        self._playable: Playable | None = None
        self._finding: Job | None = None
        self._jobs = Jobs(self, threads=1)
        self.timeline = Timeline(self)
        self.waveform, self.pattern, self.play = (
            Waveform(self.timeline),
            Pattern(),
            PlayButton(self.timeline),
        )
        self.caption = Caption(colour="muted")
        self.header.addWidget(self.play)
        self.header.addWidget(self.caption)
        for plot in (self.waveform, self.pattern):
            plot.setMinimumSize(280, 110)
            self.body.addWidget(plot, 1)
            add_picture_menu(plot, plot.accessibleName().lower())
        self.play.clicked.connect(lambda: self.play.play_or_stop(self._playable))
        self.play.failed.connect(self.failed)
        self.show_recording(None)

    def show_recording(self, recording: Recording | None) -> None:
        self.play.stop()
        if self._finding:
            self._finding.cancel()
        self._finding = self._playable = None
        self.play.setEnabled(False)
        self.caption.set_text("")
        self.waveform.change(pyramids=())
        self.waveform.show_message("")
        self.pattern.clear()
        if recording is None:
            return

        def show(found: dict[int, SignalPulses]) -> None:
            if job is self._finding:
                self._show_found(recording, found)

        job = self._finding = self._jobs.start(
            lambda progress: recording_pulses(recording, progress=progress),
            show,
            on_error=self.waveform.show_message,
        )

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
