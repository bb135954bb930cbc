from xml.etree import ElementTree

import numpy as np
import pytest
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QMessageBox

from emilab.core.recording import Recording, Signal
from emilab.dsp.features.gramian import gaf_images
from emilab.dsp.features.textures import lbp_pictures, lpq_pictures
from emilab.ui.theme import LIGHT
from tests.ui.views.bench import at, click, painted, pick, pixels, pulse_train, right_click, save_as, wheel


def brightness(image):
    return pixels(image) @ [0.2126, 0.7152, 0.0722]


def test_the_pictures_are_those_of_the_selected_segment(bench):
    recording = pulse_train()
    bench.show(recording)
    panel = bench.segment
    click(panel.next)
    assert panel.caption.text == "Segment 9 of 12"
    segment = recording.signals[0].between(16_000, 18_000)
    for kind, expected in (("LBP codes", lbp_pictures), ("LPQ codes", lpq_pictures), ("Fields", gaf_images)):
        click(panel.options)
        pick(kind)
        bench.settle()
        for square, image in zip(panel.squares, expected(segment), strict=True):
            assert np.corrcoef(brightness(square.image).ravel(), image.ravel())[0, 1] > 0.98
            assert np.ptp(pixels(square)[40:-10, 10:-10], axis=2).mean() > 30
    right_click(panel.squares[0])
    pick("Segments of 4000 samples")
    assert bench.waveform.shown.segment == (16_000, 20_000)


def test_without_pulses_the_first_segment_shown_still_has_something_in_it(bench):
    values = np.zeros(21_000)
    values[12_100:13_900] = np.sin(np.arange(1800) / 1800 * np.pi)
    bench.show(Recording((Signal("", values),), 24_000.0, "hump"))
    assert bench.waveform.shown.segment == (12_000, 14_000)
    for _ in range(9):
        bench.views.step_segment(1)
    bench.settle()
    assert bench.waveform.shown.segment == (19_000, 21_000)
    assert bench.segment.squares[0].message == "The segment is constant."
    bench.views.step_segment(-1)
    assert bench.waveform.shown.segment == (18_000, 20_000)


def test_the_spectrogram_is_linked_to_the_waveform(bench):
    seconds = np.arange(48_000) / 24_000
    tones = np.sin(2 * np.pi * np.where(seconds < 1, 3000, 9000) * seconds)
    bench.show(Recording((Signal("", tones),), 24_000.0, "tones"))
    tabs, plot = bench.tabs, bench.spectrogram
    assert not plot.layers
    click(tabs, tabs.tabRect(2).center())

    def loudest_hz(sample):
        bench.settle()
        top, bottom = at(plot, sample, 0), at(plot, sample, 1)
        column = brightness(plot)[top.y() + 22 : bottom.y() - 1, top.x()]
        return (1 - (22 + column.argmax()) / plot.frame.height) * 12_000

    assert [loudest_hz(10_000), loudest_hz(30_000)] == pytest.approx([3000, 9000], abs=250)
    wheel(plot, at(plot, 24_000), 8)
    assert bench.waveform.frame[:2] == plot.frame[:2]
    assert [loudest_hz(23_500), loudest_hz(24_500)] == pytest.approx([3000, 9000], abs=250)
    assert plot.layers[-1].source.span == pytest.approx(plot.frame[:2], abs=1)
    click(plot, at(plot, 23_500))
    assert bench.waveform.shown.segment == (22_000, 24_000)


def test_every_plot_can_be_copied(bench):
    bench.show(pulse_train())
    for plot in (
        bench.waveform,
        bench.top.overview,
        *bench.segment.squares,
        bench.pattern,
        bench.close_up,
    ):
        QApplication.clipboard().clear()
        right_click(plot)
        pick("Copy as picture")
        image = QApplication.clipboard().image()
        assert image.size() == plot.size() * 2
        halved = pixels(image).reshape(plot.height(), 2, plot.width(), 2, 3).mean(axis=(1, 3))
        assert np.corrcoef(halved.sum(axis=2).ravel(), pixels(plot).sum(axis=2).ravel())[0, 1] > 0.5
    QApplication.clipboard().clear()


def test_a_plot_is_saved_in_the_format_that_its_name_says(bench, tmp_path):
    bench.show(pulse_train())
    for name in ("plot", "plot.SVG", "plot.pdf", "plot.jpg", "plot.docx"):
        right_click(bench.waveform)
        pick("Save as picture…")
        save_as(bench.views, tmp_path / name)
    assert painted(QImage(str(tmp_path / "plot.png")), LIGHT.trace).sum() > 2000
    texts = ElementTree.parse(tmp_path / "plot.SVG").iterfind(".//{http://www.w3.org/2000/svg}text")
    assert "2 mV" in {text.text.replace(".0", "") for text in texts}
    assert (tmp_path / "plot.pdf").read_bytes().startswith(b"%PDF")
    assert (tmp_path / "plot.jpg").read_bytes().startswith(b"\xff\xd8")
    assert not (tmp_path / "plot.docx").exists()
    assert "cannot be saved as .docx" in bench.views.findChild(QMessageBox).text()
