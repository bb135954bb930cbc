"""The button that plays a signal and moves the cursor, or offers to save the sound where none can play."""

import math
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QMessageBox, QToolButton

from emilab.core import recording
from emilab.core.errors import EmilabError
from emilab.core.progress import Progress
from emilab.core.recording import Span
from emilab.dsp.audible import LONGEST_S, SOUND_RATE_HZ, Sound, audible
from emilab.ui.jobs import Job, Jobs
from emilab.ui.plain import message_box
from emilab.ui.plots.pictures import ask_where_to_save
from emilab.ui.plots.time_plot import Timeline
from emilab.ui.review.views.speaker import Speaker
from emilab.workflows.analysis.files import proposed_name, save_sound

_TICK_MS = 30
_TAIL_S = 0.15  # Of silence, which pushes the last of the sound through the device.
_PLAY, _STOP = "► Play", "■ Stop"


class Playable(NamedTuple):
    signal: recording.Signal
    rate_hz: float
    span: Span
    is_line: bool
    name: str
    simulated: bool
    with_cursor: bool = True
    """Its samples are the timeline's."""

    def sound(self, rate_hz: int, progress: Progress) -> Sound:
        return audible(
            self.signal,
            self.rate_hz,
            self.span,
            is_line=self.is_line,
            sound_rate_hz=rate_hz,
            progress=progress,
        )


class PlayButton(QToolButton):
    """Its owner answers `clicked` with `play_or_stop`."""

    failed = Signal(str)

    def __init__(self, timeline: Timeline) -> None:
        super().__init__()
        self.loop, self._with_cursor = False, True
        self._timeline = timeline
        self._jobs = Jobs(self, threads=1)
        self._jobs.failed.connect(self.failed)
        self._preparing: Job | None = None
        self._speaker: Speaker | None = None
        self._sound: Sound | None = None
        self._written, self._end = 0, 0.0
        self._timer = QTimer(self, interval=_TICK_MS)
        self._timer.timeout.connect(self._feed)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setText(_PLAY)
        self.setMinimumWidth(self.sizeHint().width() + 6)
        self.setToolTip(
            f"Play the marked span, or else the signal, for up to {LONGEST_S // 60} minutes.\n"
            "Ultrasonic recordings and line captures play as their envelope."
        )

    @property
    def is_playing(self) -> bool:
        return self._speaker is not None

    def play_or_stop(self, playable: Playable | None) -> None:
        if self.is_playing or playable is None:
            self.stop()
            return
        try:
            speaker = self._speaker = Speaker()
        except EmilabError as error:
            self._offer_to_save(str(error), playable)
            return
        self._preparing = self._jobs.start(
            lambda progress: playable.sound(speaker.rate_hz, progress),
            lambda sound: self._begin(sound) if speaker is self._speaker else None,
            on_error=self._fail,
        )
        self._with_cursor = playable.with_cursor
        self.setText(_STOP)

    def stop(self) -> None:
        if self._speaker is None:
            return
        if self._preparing:
            self._preparing.cancel()
        self._timer.stop()
        self._speaker.close()
        self._speaker = self._sound = self._preparing = None
        self._timeline.set_cursor(None)
        self.setText(_PLAY)

    def shutdown(self) -> None:
        self.stop()
        self._jobs.close()

    def _begin(self, sound: Sound) -> None:
        self._sound, self._written, self._end = sound, 0, len(sound)
        self._timer.start()
        self._feed()

    def _feed(self) -> None:
        speaker, sound = self._speaker, self._sound
        assert speaker and sound is not None
        if self._written < self._end:
            self._end = math.inf if self.loop else (self._written // len(sound) + 1) * len(sound)
        try:
            self._written += speaker.write(
                sound.frames(self._written, self._written + speaker.room(), self._end)
            )
        except EmilabError as error:
            self._fail(str(error))
            return
        heard = max(self._written - speaker.waiting(), 0)
        if heard >= self._end + _TAIL_S * sound.rate_hz:
            self.stop()
        else:
            self._timeline.set_cursor(
                sound.sample_at(heard) if heard < self._end and self._with_cursor else None
            )

    def _fail(self, text: str) -> None:
        self.stop()
        self.failed.emit(text)

    def _offer_to_save(self, reason: str, playable: Playable) -> None:
        def save(path: Path) -> None:
            def work(progress: Progress) -> None:
                save_sound(path, playable.sound(SOUND_RATE_HZ, progress), simulated=playable.simulated)

            self._jobs.start(work, lambda _: None)

        box = message_box(self.window(), f"{reason}\n\nYou can save the sound, and listen to it elsewhere.")
        box.addButton(QMessageBox.StandardButton.Close)
        box.addButton("Save the sound…", QMessageBox.ButtonRole.AcceptRole).clicked.connect(
            lambda: ask_where_to_save(
                self, "Save the sound", proposed_name(playable.name, " sound.wav"), save
            )
        )
        box.open()
