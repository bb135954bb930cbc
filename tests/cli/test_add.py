import pytest

from emilab.project.project import Project
from tests.workflows.importing.imports import held, write_signals


@pytest.fixture
def survey(tmp_path):
    write_signals(tmp_path / "survey", "slot/T1.wav", "PD/T2.npy")
    (tmp_path / "survey/labels.csv").write_text("file,label\nslot/T1.wav,slot\nT2.npy,pd\n")
    return tmp_path / "survey"


def test_recordings_and_labels(cli, survey, tmp_path):
    flags = ("--rate", "1MHz", "--labels", survey / "labels.csv", "--new-classes", "--expert", "bo")
    code, out, err = cli("add", tmp_path / "p", survey, *flags)
    assert (code, err) == (0, "") and "Added 2 recordings. Added 2 labels." in out
    with Project.open(tmp_path / "p") as project:
        assert held(project, "expert") == [("PD/T2.npy", "PD", "bo"), ("slot/T1.wav", "slot", "bo")]
    assert cli("add", tmp_path / "p", survey, *flags)[0] == 0


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--labels-from-folders"], "“slot”"),
        (["--labels", "missing.csv"], "missing.csv"),
        (["--pattern", "{site}-{asset}"], "fits none"),
        (["--profile", "radio"], "emi, line"),
    ],
)
def test_a_refusal_makes_no_project(cli, survey, tmp_path, flags, cause):
    code, _, err = cli("add", tmp_path / "p", survey, *flags)
    assert code == 1 and cause in err and err.count("\n") == 1
    assert not (tmp_path / "p").exists()


def test_a_refused_file_gives_a_failing_code_while_the_rest_arrive(cli, survey, tmp_path):
    code, out, err = cli("add", tmp_path / "p", survey, "--profile", "line")
    assert code == 1 and "PD/T2.npy" in err and "--rate" in err and "labels.csv" in out
    with Project.open(tmp_path / "p") as project:
        assert [info.profile for info in project.snapshot.recordings.values()] == ["line"]
        assert not held(project)
    code, _, err = cli("add", tmp_path / "p", "--labels", survey / "labels.csv", "--new-classes")
    assert code == 1 and "Row 3: “T2.npy” matches no recording" in err


def test_a_row_of_a_failed_file_does_not_go_to_its_namesake(cli, survey, tmp_path):
    (survey / "T1.wav").write_bytes(b"")
    (survey / "labels.csv").write_text("file,label\nT1.wav,PD\n")
    code, out, err = cli("add", tmp_path / "p", survey, "--labels", survey / "labels.csv")
    assert code == 1 and "Left out 1 row for files that were not added." in out and "Row 2" not in err


def test_preview_changes_nothing(cli, survey, tmp_path):
    code, out, _ = cli("add", tmp_path / "p", survey, "--pattern", "{label}/{asset}", "--preview")
    assert code == 0 and out.splitlines()[1].split() == ["PD/T2.npy", "T2", "PD"]
    assert not (tmp_path / "p").exists()


def test_measured_recordings(cli, shared, tmp_path):
    folder = shared / "data/antenna"
    assert cli("add", tmp_path, folder, "--rate", "40e6", "--labels", folder / "labels.csv")[0] == 0
    with Project.open(tmp_path) as project:
        assert [name for _, name in held(project)].count("fault") == 4
        assert all(
            info.name.startswith(f"{info.details.asset}/") for info in project.snapshot.recordings.values()
        )
