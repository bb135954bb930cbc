"""A recording to see and hear, for the guide to the classes."""

from PySide6.QtWidgets import QVBoxLayout, QWidget

from emilab.core.recording import Recording
from emilab.ui.views.time_plot import Timeline
from emilab.ui.views.waveform import Waveform
from emilab.workflows.analysis import traces_of


class ExampleView(QWidget):
    """The waveform, the phase pattern and a play button. Call `shutdown` before it is destroyed."""

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.timeline = Timeline(self)
        self.waveform = Waveform(self.timeline)
        QVBoxLayout(self).addWidget(self.waveform)

    def show_recording(self, recording: Recording | None) -> None:
        if recording:
            self.timeline.reset(recording.length, recording.rate_hz)
        self.waveform.change(pyramids=traces_of(recording).pyramids if recording else ())

    def is_idle(self) -> bool:
        return True

    def shutdown(self) -> None: ...
