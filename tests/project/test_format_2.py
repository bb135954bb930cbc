"""`format-2.zip` holds every kind of record. Every later version must open it whole. Never save it again."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from emilab.core.asset import Asset, Conditions, Visit
from emilab.project.project import Project
from emilab.workflows.assets.assessments import current_assessments
from tests.projects import infos_of, label_names

RAMP = np.arange(-128, 128)
VISIT = Visit(Asset("Žďár", "T1"), "2026-04-30")


@pytest.fixture
def saved(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-2.zip"), tmp_path)
    with Project.open(tmp_path, expert="first") as project:
        yield project


def severities(project):
    return {each.expert: each.severity for each in current_assessments(project.snapshot)[VISIT]}


def test_its_recording_pulse_set_and_scan(saved):
    ramp, pulses = map(saved.snapshot.load, infos_of(saved))
    assert Visit.of(ramp.details) == VISIT and np.array_equal(ramp.signals[0].values, RAMP * 0.3 + 1)
    assert np.array_equal(pulses.signals[0].values, RAMP[::-1])
    assert (list(pulses.frames.time_s), list(pulses.frames.phase_deg)) == ([0, 0.02], [45, 225])
    (scan,) = map(saved.files.load_scan, saved.snapshot.scans.values())
    (trace,) = scan.traces
    assert (Visit.of(scan.details), list(trace.level), trace.bandwidth_hz) == (VISIT, [30, 45, 31], 9e3)


def test_its_labels_and_records(saved):
    snapshot = saved.snapshot
    of_source, of_span = snapshot.labels[infos_of(saved)[0].id]
    assert snapshot.sources[of_source.source_id].samples == (10, 20, 30) and of_source.suggestion_seen
    assert (of_span.span, of_span.certainty, of_span.note) == ((10, 13), "unsure", "=1+1")
    assert [*snapshot.conditions.values()] == [Conditions(VISIT, "80%", "11 kV", 21.5, "Receiver", 9e3, 10)]
    (settings,) = snapshot.assets.values()
    assert (settings.asset, list(settings.detector), settings.distinct_from) == (
        VISIT.asset,
        ["emi"],
        ("T 1",),
    )
    assert [each.recommendation for each in snapshot.assessments.values()] == ["Watch", "Retest"]


def test_its_undone_merge_and_history(saved):
    assert (label_names(saved), severities(saved)) == ([["Exciter", "PD"], []], {"first": "high"})
    saved.redo()
    assert (label_names(saved)[1], severities(saved)) == (["Corona"], {"first": "high", "second": "critical"})
    saved.undo()
    saved.undo()
    assert severities(saved) == {"first": "low"}
