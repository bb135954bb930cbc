import json
from dataclasses import replace

import numpy as np
import pytest

from emilab.core.recording import Details
from emilab.simulate.line import simulate_line
from emilab.workflows.importing import copying, plan
from tests.learn.spy import tone, tones
from tests.projects import make_project


@pytest.fixture
def project(tmp_path):
    make_project(tmp_path / "project", tones(6)).close()
    return tmp_path / "project"


@pytest.mark.parametrize("whole_file_bytes", [0, 1 << 26])
def test_every_signal_gets_a_row_and_a_bad_file_is_named(
    cli, project, tmp_path, monkeypatch, whole_file_bytes
):
    monkeypatch.setattr(plan, "_QUICK_BYTES", whole_file_bytes)
    (folder := tmp_path / "new").mkdir()
    low, high, top = (tone(name, name).signals[0].stored for name in ("low", "high", "top"))
    np.save(folder / "a.npy", np.column_stack([low, high, 0 * low]))
    (folder / "b.wav").write_bytes(b"RIFF....WAVE")
    np.save(folder / "c.npy", top)
    code, out, err = cli("classify", project, folder, "--rate", 8000, "--json")
    first, second, silent, strange = json.loads(out)
    assert (code, err.count("\n"), "b.wav" in err) == (1, 1, True)
    assert (first["file"], first["recording"]) == (str(folder / "a.npy"), 0)
    assert [(row["channel"], row["label"]) for row in (first, second, silent)] == [
        (0, "low"),
        (1, "high"),
        (2, None),
    ]
    assert "silent" in silent["reason"]
    assert (strange["unlike"], strange["harmful_probability"] >= 0.5) == (True, True)
    assert "channel 1  high" in cli("classify", project, folder / "a.npy", "--rate", 8000)[1]


def test_a_method_that_reads_the_samples_again_classifies_line_captures(cli, tmp_path, monkeypatch):
    reads, read_each = [], copying.read_each
    monkeypatch.setattr(copying, "read_each", lambda *given: reads.append(given) or read_each(*given))
    captures = [simulate_line(name, seed)[:2] for seed, name in enumerate(["an0", "an0", "an3", "an3"])]
    rows = [(replace(one, details=Details()), list(names)) for one, names in captures]
    make_project(tmp_path / "project", rows).close()
    np.save(tmp_path / "new.npy", simulate_line("an0", 9).recording.signals[0].stored)
    code, out, _ = cli(
        "classify",
        tmp_path / "project",
        tmp_path / "new.npy",
        "--rate",
        "20e6",
        "--method",
        "lz-knn",
        "--json",
    )
    assert (code, [row["label"] for row in json.loads(out)]) == (0, ["an0"])
    assert len(reads) == 1


def test_a_line_capture_gets_no_class_from_an_emi_model(cli, project, tmp_path):
    np.save(tmp_path / "line.npy", simulate_line("an0", 9).recording.signals[0].stored)
    (row,) = json.loads(cli("classify", project, tmp_path / "line.npy", "--rate", "20e6", "--json")[1])
    assert (row["label"], "line profile" in row["reason"]) == (None, True)


def test_without_a_model_nothing_is_printed(cli, tmp_path):
    make_project(tmp_path / "project", tones(2, ["low"])).close()
    np.save(tmp_path / "a.npy", np.arange(4000))
    code, out, err = cli("classify", tmp_path / "project", tmp_path / "a.npy", "--rate", 8000, "--json")
    assert (code, out, "two classes" in err) == (1, "", True)


def test_labels_whose_files_are_lost_are_reported(cli, project, tmp_path):
    for path in sorted(project.glob("signals/*/*.npy"))[:2]:
        path.unlink()
    np.save(tmp_path / "a.npy", tone("a", "low").signals[0].stored)
    code, out, err = cli("classify", project, tmp_path / "a.npy", "--rate", 8000, "--json")
    (row,) = json.loads(out)
    assert (code, err.count("1 label could not be used")) == (0, 2)
    assert row["sources"] == [
        {"label": "low", "probability": row["probability"], "start_sample": None, "stop_sample": None}
    ]


def test_a_scan_among_the_recordings_is_passed_over(cli, project, tmp_path):
    (folder := tmp_path / "survey").mkdir()
    np.save(folder / "a.npy", tone("a", "low").signals[0].stored)
    points = (f"{150_000 + 4500 * n},{40 + n % 7}" for n in range(200))
    (folder / "scan.csv").write_text("\n".join(["Frequency (Hz),Level (dBuV)", *points]))
    code, out, _ = cli("classify", project, folder, "--rate", 8000, "--json")
    assert (code, [row["label"] for row in json.loads(out)]) == (0, ["low"])
    assert cli("classify", project, folder / "scan.csv")[0] == 1
