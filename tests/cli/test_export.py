import numpy as np
import pandas as pd
import pytest

from emilab.formats.audio import write_audio
from emilab.project.project import Project
from tests.projects import make_label, noise
from tests.workflows.export.survey import NOTE, commit_labels, make_survey, named


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with make_survey(tmp_path_factory.mktemp("survey")) as project:
        return project.folder


@pytest.mark.parametrize(
    ("flags", "files"),
    [
        (["--asset", "T1"], {"a2", "a3"}),
        (["--class", "arcing"], {"disputed"}),
        (["--state", "mixed"], {"mixed"}),
        (["--search", "a1", "--class", "C", "--profile", "emi"], {"a1", "a11"}),
    ],
)
def test_filters(cli, folder, tmp_path, flags, files):
    assert cli("export", folder, tmp_path / "a.csv", *flags)[0] == 0
    assert set(pd.read_csv(tmp_path / "a.csv")["file"]) == {f"{name}.wav" for name in files}


def test_the_ending_chooses_the_format_and_replacing_must_be_asked_for(cli, folder, tmp_path):
    out = tmp_path / "new" / "a.npz"
    assert cli("export", folder, out)[1].startswith("Exported 34 segments to a.npz")
    code, _, error = cli("export", folder, out, "--segment-length", 1000)
    assert (code, "--replace" in error) == (1, True)
    assert cli("export", folder, out, "--segment-length", 1000, "--replace")[0] == 0
    with np.load(out) as found:
        assert found["segments"].shape[1] == 1000


@pytest.mark.parametrize(
    ("out", "flags", "cause"),
    [
        ("a.csv", ["--format", "hdf"], "Choose one of labels, npz"),
        ("a.pdf", [], "must end in .csv or .xlsx or .parquet"),
        ("a.csv", ["--class", "Sparks"], "no class called “Sparks”"),
        ("a.csv", ["--asset", "T99"], "no recording matches"),
        ("a.csv", ["--method", "gaf-lbp"], "--method goes with --format features"),
        ("a.npz", ["--segment-length", 0], "from 2 to"),
    ],
)
def test_a_mistake_gives_one_message_and_no_file(cli, folder, tmp_path, out, flags, cause):
    code, printed, error = cli("export", folder, tmp_path / out, *flags)
    assert (code, printed, error.count("\n")) == (1, "", 1)
    assert cause in error
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("out", ["labels.csv", "labels.xlsx", "labels.parquet", "tracks"])
def test_exported_labels_come_back_to_the_sample(cli, tmp_path, out):
    files = tmp_path / "files"
    files.mkdir()
    write_audio(files / "=1+1.wav", noise(0, channels=3, length=800_000, rate_hz=40e6), 16)
    write_audio(files / "slow.wav", noise(1), 16)
    assert cli("add", tmp_path / "first", files)[0] == 0
    with Project.open(tmp_path / "first", expert="<b>") as project:
        fast, slow = named(project)["=1+1.wav"], named(project)["slow.wav"]
        commit_labels(
            project,
            make_label(project, fast, "an5", 2, (799_996, 799_999), note=NOTE, certainty="confirmed"),
            make_label(project, slow, "../x", 0, (1, 3999), origin="accepted"),
        )
        before = project.snapshot.labels
    assert (
        cli("export", tmp_path / "first", tmp_path / out, *["--format", "audacity"] * (out == "tracks"))[0]
        == 0
    )
    assert cli("add", tmp_path / "second", files, "--labels", tmp_path / out, "--new-classes")[::2] == (0, "")
    with Project.open(tmp_path / "second") as project:
        after = project.snapshot.labels
    if out == "tracks":
        before, after = (
            {label[1:6] for held in labels.values() for label in held} for labels in (before, after)
        )
    assert after == before


def test_a_project_of_scans_alone_exports_them(cli, tmp_path):
    points = (f"{150_000 + 4500 * n},{40 + n % 7}" for n in range(200))
    (tmp_path / "scan.csv").write_text("\n".join(["Frequency (Hz),Level (dBuV)", *points]))
    assert cli("add", tmp_path / "scans", tmp_path / "scan.csv")[0] == 0
    assert cli("export", tmp_path / "scans", tmp_path / "out.csv", "--format", "scans")[0] == 0
    assert len((tmp_path / "out.csv").read_text("utf-8").splitlines()) == 201
