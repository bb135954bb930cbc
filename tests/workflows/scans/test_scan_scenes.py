import csv
from dataclasses import replace

import numpy as np
import pytest

from emilab.core.progress import Progress
from emilab.core.recording import Details
from emilab.core.scan import Scan, Trace
from emilab.project.edits import put_record
from emilab.workflows.analysis.cache import AnalysisCache
from emilab.workflows.review.state import Review
from emilab.workflows.scans import catalog
from emilab.workflows.scans.comparing import changes_by_band, in_decibels, mismatch
from emilab.workflows.scans.humps import landmarks
from emilab.workflows.scans.records import write_scans
from emilab.workflows.scans.scene import ScanChoice, scan_scene
from tests.projects import make_project, noise

HZ = np.arange(150e3, 30e6, 4500)
HERE = Details("North", "G1", "Neutral", time="2026-05-12")


def trace(*humps_hz, floor=20.0, seed=0, detector="Quasi Peak", bandwidth_hz=9e3):
    level = floor + np.random.default_rng(seed).normal(0, 1, len(HZ))
    level += sum(15 * np.exp(-((np.log10(HZ / hz) / 0.1) ** 2)) for hz in humps_hz)
    return Trace(detector, detector, "dBuV", HZ, level, bandwidth_hz)


@pytest.mark.parametrize(
    ("level", "unit", "right"), [(-47, "dBm", 59.99), (0, "dBmV", 60), (1, "mV", 60), (2e-5, "mW", 60)]
)
def test_levels_are_converted_at_50_ohms(level, unit, right):
    shown = in_decibels(Trace("", "", unit, np.array([0.0, 1e6]), np.full(2, level)))
    assert (shown.unit, list(shown.level)) == ("dBµV", [pytest.approx(right, abs=0.01)])


def test_unlike_traces_are_named_and_unlike_units_not_compared():
    assert mismatch(trace(), trace(detector="QPEAK")) == ""
    assert "peak against quasi-peak" in mismatch(trace(), trace(detector="MAX PEAK"))
    assert "120 kHz against 9 kHz" in mismatch(trace(), trace(bandwidth_hz=120e3))
    assert "bandwidth" in mismatch(trace(bandwidth_hz=None), trace(bandwidth_hz=None))
    assert changes_by_band(trace(), replace(trace(), unit="dBuA")) == []


def test_humps_are_told_from_carriers_and_from_a_crowd_of_them():
    scan = trace(2e6)
    assert landmarks(trace()) == ((), ())
    scan.level[[100, 411]] += 30
    crowd = (HZ > 9e6) & (HZ < 13e6)
    scan.level[crowd] += 8 + 20 * (np.arange(crowd.sum()) % 5 < 2)
    (hump,), carriers_hz = landmarks(scan)
    assert hump.hz == pytest.approx(2e6, rel=0.06) and hump.hz != HZ[411]
    assert {hz for hz in carriers_hz if hz < 8e6} == {HZ[100], HZ[411]}


@pytest.fixture
def project(tmp_path):
    rows = [
        (noise(1, **HERE._replace(tuned_hz=8.2e6)._asdict()), "PD"),
        (noise(2, **HERE._replace(tuned_hz=1e6, time="2025-05-13")._asdict()), None),
        (noise(3, **HERE._replace(tuned_hz=1e6, site="South")._asdict()), None),
    ]
    scans = [
        Scan((trace(detector="Peak", floor=30), trace(1e6, 8e6)), "now", HERE),
        Scan(
            (trace(detector="Peak"), trace(1e6, floor=17, seed=1)), "before", HERE._replace(time="2025-05-13")
        ),
        Scan((trace(seed=2, bandwidth_hz=10e3),), "sister", HERE._replace(asset="G2")),
        Scan((trace(seed=3),), "ambient", HERE),
        Scan((trace(seed=4),), "elsewhere", HERE._replace(site="South")),
    ]
    with make_project(tmp_path / "project", rows) as project:
        project.commit(
            "", [edit for scan in scans for edit in put_record(project.stage_scan(scan, scan.name))]
        )
        yield project


def scene_of(project, **choice):
    return scan_scene(Review(project).visible, ScanChoice(HERE, **choice), AnalysisCache(), Progress())


def test_a_scan_is_set_beside_the_visit_before_with_its_own_recordings(project):
    scene = scene_of(project)
    assert (scene.scan.info.name, scene.trace.detector, scene.cautions) == ("now", "Quasi Peak", [])
    assert [(each.hz, each.label_class.name) for each in scene.markers] == [(8.2e6, "PD")]
    assert [hump.hz for hump in scene.landmarks.humps] == [pytest.approx(1e6, rel=0.06)]
    changes = {change.low_hz: change for change in scene.changes}
    assert changes[150e3].decibels == pytest.approx(3, abs=0.5)
    assert changes[5e6].most_db == pytest.approx(18, abs=1)
    names = {
        heading: [each.info.name for each in scans] for heading, scans in scene.companions.items() if scans
    }
    assert names == {"Earlier visits": ["before"], "Ambient": ["ambient"], "Sister assets": ["sister"]}


def test_an_unlike_overlay_is_cautioned(project):
    scene = scene_of(project, overlays=(scene_of(project).companions["Sister assets"][0].key,))
    assert scene.is_unlike and "10 kHz against 9 kHz" in scene.cautions[0]


def test_every_point_of_every_trace_is_exported(project, tmp_path):
    write_scans(tmp_path / "scans.csv", project.snapshot, catalog.stored_scans(project.snapshot), Progress())
    rows = list(csv.DictReader((tmp_path / "scans.csv").read_text("utf-8-sig").splitlines()))
    sister = [float(row["level"]) for row in rows if row["asset"] == "G2"]
    assert len(rows) == 7 * len(HZ)
    assert sister == pytest.approx(trace(seed=2).level, abs=1e-3)
