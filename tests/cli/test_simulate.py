import csv
from pathlib import Path

import numpy as np
import pytest

import emilab
from emilab.core.errors import Cancelled
from emilab.core.label import resolve
from emilab.core.profile import PAPER_CLASSES
from emilab.core.progress import Progress
from emilab.project.project import Project
from emilab.simulate.survey import simulate_survey
from emilab.workflows.simulating import write_survey

SMALL = ("--emi", 1, "--line", 0, "--seconds", 0.1)


def test_files_read_back_exactly_with_rate_unit_and_mark(cli, tmp_path):
    assert cli("simulate", tmp_path, *SMALL, "--seed", 4)[0] == 0
    rows = csv.DictReader((tmp_path / "labels.csv").read_text(encoding="utf-8-sig").splitlines())
    for row, (true, (name,)) in zip(rows, simulate_survey("emi", 9, 4, duration_s=0.1), strict=True):
        (read,) = emilab.read(tmp_path / row["file"])
        assert (row["label"], row["asset"]) == (name, true.details.asset)
        assert (read.rate_hz, read.signals[0].unit, read.details.simulated) == (24_000, "µV", True)
        assert np.array_equal(read.signals[0].values, true.signals[0].values)


def test_the_sample_data_goes_into_a_project_with_all_sixteen_classes(cli, tmp_path):
    folder = Path(__file__).parents[2] / "sample_data"
    assert sum(file.stat().st_size for file in folder.rglob("*.*")) < 10e6
    assert cli("add", tmp_path / "project", folder, "--labels", folder / "labels.csv")[0] == 0
    with Project.open(tmp_path / "project") as project:
        snapshot = project.snapshot
    used = {label.class_id for labels in snapshot.labels.values() for label in labels}
    assert used == {item.id for item in PAPER_CLASSES if item.name != "fault"}
    for info in snapshot.recordings.values():
        assert info.details.simulated and info.details.asset
        assert info.rate_hz == {"emi": 24e3, "line": 20e6}[info.profile]
        assert len(snapshot.labels[info.id]) == len(info.signals)


def test_nothing_is_overwritten(cli, tmp_path):
    (tmp_path / "labels.csv").write_text("mine")
    code, _, message = cli("simulate", tmp_path, *SMALL)
    assert code == 1 and "labels.csv" in message
    assert "is a file" in cli("simulate", tmp_path / "labels.csv", *SMALL)[2]
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    "wrong",
    [("--emi", -1), ("--emi", 0), ("--line", 10**6), ("--seconds", 0), ("--seconds", "nan"), ("--seed", -1)],
)
def test_bad_numbers_are_refused_before_anything_is_written(cli, tmp_path, wrong):
    code, _, message = cli("simulate", tmp_path / "out", *SMALL, *wrong)
    assert code == 1 and message.startswith("emilab: ")
    assert not (tmp_path / "out").exists()


def test_cancelling_leaves_no_files(tmp_path):
    progress = Progress(lambda done, total, text: progress.cancel() if done == 9 else None)
    with pytest.raises(Cancelled):
        write_survey(tmp_path, {"emi": 1, "line": 1}, 0, 0.1, progress)
    assert not list(tmp_path.iterdir())


def test_mixed_and_brief_faults_come_back_as_mixed_labels(cli, tmp_path):
    assert cli("simulate", tmp_path / "made", "--emi", 0, "--line", 0, "--mixed", 2, "--seconds", 1)[0] == 0
    assert (
        cli("add", tmp_path / "project", tmp_path / "made", "--labels", tmp_path / "made/labels.csv")[0] == 0
    )
    with Project.open(tmp_path / "project") as project:
        labels = project.snapshot.labels.values()
    mixed = [[each.span for each in resolve(list(own), 24_000) if each.state == "mixed"] for own in labels]
    assert sorted(stop - start for ((start, stop),) in mixed) == [6000, 24_000]
