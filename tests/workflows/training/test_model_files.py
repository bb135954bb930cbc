"""Run this module to write a fixture of the present format. Those of released versions are never rewritten."""

import io
import json
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pytest

import emilab
from emilab.cli.app import run
from emilab.core.errors import EmilabError
from emilab.core.progress import Progress
from emilab.learn.model_file import FORMAT, model_from_bytes
from emilab.learn.results import SignalRef
from emilab.project import edits
from emilab.project.project import Project
from emilab.workflows.training import insight
from emilab.workflows.training.model_files import use_model_file
from emilab.workflows.training.models import project_predictions, project_scores
from tests.learn.spy import tone, tones
from tests.projects import make_project

HERE = Path(__file__).parent


def client_project(folder):
    rows = [
        row
        for n in range(4)
        for row in tones(1, prefix=f"secret {n}", rows=10, site="Secret", asset=f"Secret {n}", unit="mV")
    ]
    with make_project(folder, rows, expert="Dr Secret") as project:
        confirmed = [
            one._replace(certainty="confirmed") for (one,) in list(project.snapshot.labels.values())[:3]
        ]
        project.commit("Confirm", map(edits.put_label, confirmed))
    return folder


def new_files(folder):
    folder.mkdir()
    for name in ("high", "low", "mid"):
        np.save(folder / f"{name}.npy", tone(f"new {name}", name, rows=10).signals[0].stored)
    return folder


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("client")
    assert run(["export", str(client_project(folder / "p")), str(folder / "m.emimodel"), "--examples"]) == 0
    return folder / "m.emimodel"


@pytest.mark.parametrize("method", ["fingerprint", "gaf-lbp", "alif-entropy"])
def test_the_file_gives_the_projects_own_answers(cli, exported, tmp_path, method):
    project, files, out = exported.parent / "p", new_files(tmp_path / "new"), tmp_path / "m.emimodel"
    assert cli("export", project, out, "--format", "model", "--method", method)[0] == 0
    theirs = json.loads(cli("classify", project, files, "--rate", 8000, "--json", "--method", method)[1])
    assert json.loads(cli("classify", out, files, "--rate", 8000, "--json")[1]) == theirs
    assert emilab.load_model(out).classify(files, 8000).label.tolist() == [row["label"] for row in theirs]
    assert None not in [row["label"] for row in theirs] and out.stat().st_size < 5e6


def test_it_holds_no_client_name_and_needs_neither_pickle_nor_the_slow_libraries(exported, tmp_path):
    with zipfile.ZipFile(exported) as archive:
        assert not any(b"ecret" in archive.read(name) for name in archive.namelist())
    assert all(array.dtype.kind in "biuf" for array in np.load(exported, allow_pickle=False).values())
    arguments = ["classify", str(exported), str(new_files(tmp_path / "new")), "--rate", "8000"]
    code = f"import sys; from emilab.cli.app import run; run({arguments}); print(*sys.modules)"
    printed = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "high" in printed and not {"sklearn", "scipy.signal", "pandas"} & set(printed)


def test_a_damaged_file_is_refused(exported):
    whole = exported.read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 16]) + whole[at + 1 :] for at in (100, len(whole) // 2)]
    np.savez(foreign := io.BytesIO(), a=np.array([{}], object))
    for content in (b"", b"text", whole[:-40], whole[: len(whole) // 2], *flipped, foreign.getvalue()):
        with pytest.raises(EmilabError, match="“m” is damaged"):
            model_from_bytes(content, "m")


@pytest.mark.parametrize("change", [{"format": FORMAT + 1}, {"features": 999}, {"method": "future"}])
def test_a_newer_file_is_refused(exported, change):
    arrays = dict(np.load(exported))
    header = json.loads(arrays["emilab_model"].tobytes()) | change
    np.savez(
        content := io.BytesIO(),
        **arrays | {"emilab_model": np.frombuffer(json.dumps(header).encode(), np.uint8)},
    )
    with pytest.raises(EmilabError, match="newer emilab"):
        model_from_bytes(content.getvalue(), "m")


def test_a_new_survey_starts_with_its_suggestions_and_examples_and_remembers_it(exported, tmp_path):
    (copy := tmp_path / "m.emimodel").write_bytes(exported.read_bytes())
    with make_project(tmp_path / "p", [(tone("new", "mid", rows=10, unit="mV"), None)]) as project:
        use_model_file(project, copy)
    copy.unlink()
    with Project.open(tmp_path / "p", expert="ann") as project:
        snapshot, found = project.snapshot, project_predictions(project, "emi", Progress())
        (key,) = snapshot.recordings
        assert snapshot.classes[found.of(key, 0).class_id].name == "mid"
        nearest, *_ = insight.lookalikes(snapshot, found, SignalRef(key, 0), list)
        assert (nearest.label_class.name, nearest.place, nearest.outline.shape) == ("mid", None, (2, 96))
        project.undo()
        assert project_predictions(project, "emi", Progress()).of(key, 0) is None


@pytest.mark.parametrize(("names", "by_file"), [(["low", "mid"], True), (["mid", "low"], False)])
def test_it_suggests_until_the_own_labels_clearly_do_better(exported, tmp_path, names, by_file):
    rows = [(one, names[name == "mid"]) for one, name in tones(8, ["low", "mid"], rows=10, unit="mV")]
    with make_project(tmp_path, rows) as project:
        use_model_file(project, exported)
        scores = project_scores(project, "emi", Progress())
    assert (bool(scores.model_name), scores.accuracy, scores.tested) == (by_file, 1, 16)


@pytest.mark.parametrize(("assets", "tested", "optimistic"), [("01", 6, True), ("089", 6, False)])
def test_it_is_not_credited_for_the_assets_that_it_learned_from(
    exported, tmp_path, assets, tested, optimistic
):
    rows = [
        row
        for n in assets
        for row in tones(1, prefix=f"later {n}", rows=10, site="Secret", asset=f"Secret {n}", unit="mV")
    ]
    with make_project(tmp_path, rows) as project:
        use_model_file(project, exported)
        scores = project_scores(project, "emi", Progress())
    assert (scores.model_name, scores.tested, scores.may_flatter) == ("m.emimodel", tested, optimistic)
    assert "The model file learned from the asset" in " ".join(scores.notes)


def test_its_own_project_goes_on_with_held_out_scores(exported, tmp_path):
    with Project.open(client_project(tmp_path), expert="ann") as project:
        use_model_file(project, exported)
        assert project_scores(project, "emi", Progress()).model_name == ""


@pytest.mark.parametrize("path", sorted(HERE.glob("*.emimodel")), ids=lambda path: path.name)
def test_a_released_file_still_answers(path, tmp_path):
    found = emilab.load_model(path).classify(new_files(tmp_path / "new"), 8000)
    assert (found.label.tolist(), found.probability.min() > 0.5) == (["high", "low", "mid"], True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        target = HERE / f"{emilab.__version__}.emimodel"
        run(["export", str(client_project(Path(temporary))), str(target), "--examples", "--replace"])
