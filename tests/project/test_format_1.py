"""`format-1.zip` was saved by emilab 0.1.0. Every later version must open it whole. Never save it again."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from emilab.core.asset import Asset
from emilab.project.project import Project
from emilab.workflows.assets.assessments import assessment_history
from emilab.workflows.training.runs import chosen_request
from tests.projects import class_named, infos_of

RAMP = np.arange(-128, 128)


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    with Project.open(tmp_path, expert="first") as project:
        yield project


def test_its_recordings_and_their_ids(old):
    emi, line = infos_of(old)
    assert (emi.name, emi.rate_hz, emi.details.site, emi.details.tuned_hz) == (
        "ramp.wav",
        24000,
        "Žďár",
        1.2e6,
    )
    assert np.array_equal(old.snapshot.load(emi).signals[0].values, RAMP * 0.3 + 1)
    assert line.profile == "line" and np.array_equal(old.snapshot.load(line).signals[2].values, RAMP / 7 * 3)
    assert [info.name for info in old.snapshot.removed.values()] == ["removed.txt"]
    assert [old.stage(old.snapshot.load(info), "again").id for info in (emi, line)] == [emi.id, line.id]


def test_its_labels_and_classes(old):
    snapshot, (emi, line) = old.snapshot, infos_of(old)
    described = [
        (snapshot.classes[label.class_id].name, label.span, label.certainty, label.note)
        for label in snapshot.labels[emi.id]
    ]
    assert described == [("PD", None, "confirmed", "=1+1"), ("Mains hum", (10, 13), "unsure", "")]
    (settled,) = snapshot.stretches(line, 1)
    assert (settled.state, snapshot.classes[settled.class_ids[0]].name) == ("agreed", "an5")
    assert [label.expert for label in snapshot.labels[line.id]] == ["first", "second", "first"]
    assert class_named(old, "Exciter").retired and not class_named(old, "Mains hum").harmful


def test_its_settings_and_history(old):
    assert chosen_request(old.snapshot, "emi").method == "gaf-lpq"
    assert assessment_history(old.snapshot, Asset("Žďár", "T1"))[0][4:7] == ("high", "Retest", "2027-06-01")
    old.redo()
    assert infos_of(old)[0].details.point == "Neutral"
    old.undo()
    old.undo()
    assert len(infos_of(old)) == 3
