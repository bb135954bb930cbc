import miniaudio
import numpy as np
import pytest
import soundfile
from PySide6.QtWidgets import QMessageBox

from emilab.core.errors import EmilabError
from emilab.core.recording import Span
from emilab.simulate.emi import simulate_emi
from emilab.simulate.line import simulate_line
from emilab.ui.dialogs.guide import ExampleView
from emilab.ui.review.views import play_button
from emilab.ui.theme import LIGHT
from tests.ui.views.bench import at, click, painted, pixels, pulse_train, save_as, wait_until


class PretendSpeaker:
    """Takes as many frames as the test has allowed it."""

    rate_hz = 48_000

    def __init__(self):
        self.heard, self.allowed, self.closed, self.unplugged = np.zeros(0), 0, False, False

    def room(self):
        if self.unplugged:
            raise EmilabError("Unplugged.")
        return self.allowed - len(self.heard)

    def waiting(self):
        return 0

    def write(self, frames):
        self.heard = np.append(self.heard, frames)
        return len(frames)

    def close(self):
        self.closed = True

    def play_until(self, seconds):
        self.allowed = round(seconds * self.rate_hz)
        wait_until(lambda: len(self.heard) == self.allowed)


@pytest.fixture
def speaker(monkeypatch):
    pretend = PretendSpeaker()
    monkeypatch.setattr(play_button, "Speaker", lambda: pretend)
    return pretend


def test_a_span_plays_once_under_a_moving_cursor(bench, speaker):
    bench.show(pulse_train())
    bench.mark(Span(12_000, 18_000))
    click(bench.top.play)
    for seconds, sample in ((0.1, 14_400), (0.2, 16_800)):
        speaker.play_until(seconds)
        cursor = np.flatnonzero(painted(bench.waveform, LIGHT.good).sum(axis=0) > 100)
        assert cursor[0] == pytest.approx(at(bench.waveform, sample).x(), abs=1)
    speaker.play_until(0.5)
    assert speaker.closed
    assert bench.views.timeline.cursor is None
    assert speaker.heard[4800:5280].argmax() == 120
    assert not speaker.heard[12_000:].any()


def test_a_loop_goes_on_until_it_is_switched_off(bench, speaker):
    bench.show(pulse_train())
    click(bench.top.loop)
    bench.views.toggle_playback()
    speaker.play_until(2.5)
    assert bench.views.timeline.cursor == 12_000
    assert np.array_equal(speaker.heard[48_000:72_000], speaker.heard[96_000:])
    bench.top.loop.setChecked(False)
    speaker.play_until(3.5)
    assert speaker.closed
    assert speaker.heard[140_000:144_000].any()
    assert not speaker.heard[144_000:].any()


def test_playing_outlasts_a_label_but_not_the_recording(bench, speaker):
    bench.show(pulse_train())
    bench.views.toggle_playback()
    speaker.play_until(0.1)
    bench.set_details(note="heard")
    assert not speaker.closed
    bench.show(pulse_train(1))
    assert speaker.closed
    assert "Play" in bench.top.play.text()


def test_an_unplugged_device_ends_it_with_one_message(bench, speaker):
    bench.show(pulse_train())
    speaker.unplugged = True
    bench.views.toggle_playback()
    wait_until(lambda: speaker.closed)
    assert bench.heard == [("failed", "Unplugged.")]


def test_without_sound_it_says_so_and_saves_the_sound(bench, monkeypatch, tmp_path):
    def no_device(**_):
        raise miniaudio.MiniaudioError("failed to init device")

    monkeypatch.setattr(miniaudio, "PlaybackDevice", no_device)
    bench.show(simulate_line("an3", 1).recording)
    bench.views.toggle_playback()
    box = bench.views.findChild(QMessageBox)
    assert "no loudspeaker" in box.text()
    click(next(each for each in box.buttons() if each.text() == "Save the sound…"))
    save_as(bench.views, tmp_path / "sound")
    wait_until((tmp_path / "sound.wav").exists)
    frames, rate_hz = soundfile.read(tmp_path / "sound.wav")
    assert (len(frames), rate_hz) == (72_000, 48_000)
    assert 0.02 < frames.std() < 0.11
    assert np.array_equal(frames[9600:10_560], frames[10_560:11_520])


def test_an_example_is_drawn_and_plays(qtbot, speaker):
    view = ExampleView()
    qtbot.addWidget(view)
    view.resize(420, 320)
    view.show()
    view.show_example(lambda: simulate_line("an1").recording)
    view.show_example(lambda: simulate_emi("PD", duration_s=2))
    wait_until(view.is_idle)
    assert view.timeline.rate_hz == 24_000
    assert view.caption.text.startswith("Simulated")
    assert (pixels(view.waveform)[:, 70:].std(axis=2) > 15).sum() > 300
    assert (pixels(view.pattern)[:, 70:].std(axis=2) > 30).sum() > 300
    click(view.play)
    speaker.play_until(0.2)
    view.shutdown()
    assert speaker.heard.any()
    assert speaker.closed
