import numpy as np
import pytest
from PySide6.QtWidgets import QMenu

from emilab.core.recording import Details, Recording, Signal
from emilab.core.scan import Scan, Trace
from emilab.project.edits import put_record
from emilab.ui.plots.spectrum import column_extremes
from emilab.ui.scans.details import ScanDialog
from emilab.ui.theme import class_colour
from tests.projects import class_named, infos_of, make_project, noise

HERE = Details("North", "G1", "Neutral", time="2026-05-12")


def spectrum_of(user, folder):
    user.open(folder, train=False)
    view = user.page.views.spectrum
    user.page.views.board.bring_forward(type(view))
    user.settle()
    return view


def click(user, plot, hz):
    user.click(plot.viewport(), (plot.place_of(hz) + plot.box.scenePos()).toPoint())
    user.settle()


def act(fill, text):
    menu = QMenu()
    fill(menu)
    next(action for action in menu.actions() if action.text() == text).trigger()


@pytest.mark.parametrize("columns", [1, 7, 300, 5000])
def test_a_peak_one_point_wide_shows_at_every_zoom(columns):
    x, level = np.log10(np.arange(1.0, 2001)), np.zeros(2000)
    level[1500] = 40
    for left, right in ((0, x[-1]), (x[1490], x[1503])):
        assert column_extremes(x, level, np.linspace(left, right, columns + 1)).high.max() == 40


def test_a_marker_has_its_class_colour_and_opens_its_recording(user, tmp_path):
    rows = [(noise(seed, **HERE._replace(tuned_hz=hz)._asdict()), "PD") for seed, hz in enumerate([4e5, 8e6])]
    hz = np.geomspace(1e5, 3e7, 200)
    with make_project(tmp_path / "project", rows) as project:
        scan = Scan((Trace("A", "Peak", "dBm", hz, -60 - np.log(hz)),), "scan", HERE)
        project.commit("", put_record(project.stage_scan(scan, "scan")))
    plot = spectrum_of(user, project.folder).panel.plot
    painted = plot.grab().toImage().pixelColor((plot.place_of(8e6) + plot.box.scenePos()).toPoint())
    assert painted == class_colour(class_named(user.project, "PD"))
    click(user, plot, 8e6)
    assert user.review.info.details.tuned_hz == 8e6


def test_a_click_tunes_and_the_envelope_is_kept_under_its_parent(user, tmp_path):
    time_s = np.arange(40_000) / 2e6
    volts = 50 * np.sin(2 * np.pi * 50 * time_s + 1) + 2**0.5 * np.sin(2 * np.pi * 600e3 * time_s)
    volts += np.random.default_rng(0).normal(0, 0.05, len(volts))
    make_project(
        tmp_path / "project", [(Recording((Signal("A", volts, "mV"),), 2e6, "a", HERE), None)]
    ).close()
    view = spectrum_of(user, tmp_path / "project")
    assert "estimate" in view.panel.remarks.text
    click(user, view.panel.plot, 600e3)
    assert "too short" in view.tuner.suggestion.text()
    assert all(square.image for square in view.tuner.squares) and view.tuner.pattern.relative is False
    user.click(view.tuner.keep)
    user.settle()
    parent, kept = infos_of(user.project)
    assert (kept.details.parent, kept.details.asset, kept.profile, kept.rate_hz) == (
        parent.id,
        "G1",
        "emi",
        24e3,
    )
    assert user.project.snapshot.load(kept).signals[0].values == pytest.approx(1000, rel=0.03)
    assert [marker.hz for marker in view.panel.shown.markers] == [600e3]


def test_a_dropped_scan_shows_and_can_be_corrected_removed_and_brought_back(user, tmp_path):
    make_project(tmp_path / "project", []).close()
    (tmp_path / "a.csv").write_text("Frequency (MHz),Level (dBm)\n1,-50\n2,-47\n3,-60\n4,-70\n")
    user.open(tmp_path / "project", train=False)
    user.drop(tmp_path / "a.csv")
    user.settle()
    panel = user.page.views.spectrum.panel
    assert panel.isVisible() and panel.shown.trace.level.max() == pytest.approx(60, abs=0.02)
    act(panel.fill_scans, "Details…")
    dialog = user.dialog(ScanDialog)
    dialog.fields["asset"].setText("G7")
    dialog.fields["bandwidth_hz"].setText("9 kHz")
    dialog.unit.show_value("dBuV")
    dialog.accept()
    user.settle()
    shown = panel.shown
    assert (shown.scan.visit.asset.name, shown.trace.bandwidth_hz, shown.trace.level.max()) == (
        "G7",
        9e3,
        -47,
    )
    act(panel.fill_scans, "Remove")
    user.settle()
    assert panel.shown is None
    user.menu("undo")
    user.settle()
    assert panel.shown.scan == shown.scan
