import os
import shutil
from pathlib import Path

import pytest

from emilab.core.errors import Cancelled, EmilabError
from emilab.core.progress import Progress
from emilab.workflows.export.exporters import EXPORTERS, choose, export
from emilab.workflows.export.target import AlreadyThere
from tests.projects import make_project, noise


@pytest.fixture
def project(tmp_path_factory):
    with_pulse = noise(1)
    with_pulse.signals[0].stored[2000] = 30_000
    with make_project(tmp_path_factory.mktemp("p"), [(noise(0), "PD"), (with_pulse, "Corona")]) as project:
        yield project


def run(project, name, out, progress=None, *, only=None, replace=False):
    ids = list(project.snapshot.recordings)[:only]
    return export(EXPORTERS[name], choose(project, ids), out, progress or Progress(), replace=replace).path


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("name", sorted(EXPORTERS.keys() - {"waveforms", "model", "scans"}))
def test_an_earlier_export_outlives_a_refusal_and_a_cancel_and_is_replaced_when_asked(
    project, tmp_path, name
):
    run(project, name, tmp_path / "out")
    before = contents(tmp_path)
    with pytest.raises(AlreadyThere):
        run(project, name, tmp_path / "out", only=1)
    progress = Progress(lambda *_: progress.cancel())
    with pytest.raises(Cancelled):
        run(project, name, tmp_path / "out", progress, only=1, replace=True)
    assert contents(tmp_path) == before
    run(project, name, tmp_path / "out", only=1, replace=True)
    assert contents(tmp_path) != before
    assert contents(tmp_path).keys() <= before.keys()


@pytest.mark.parametrize("name", ["npz", "mat", "pulses", "pictures", "wav"])
def test_missing_samples_leave_nothing_behind(project, tmp_path, name):
    last = list(project.snapshot.recordings.values())[-1]
    project.files.delete(last)
    with pytest.raises(EmilabError, match=r"noise-1\.wav are missing"):
        run(project, name, tmp_path / "out")
    assert not contents(tmp_path)


@pytest.mark.parametrize("change", ["foreign", "added", "edited"])
def test_a_folder_with_anyones_work_in_it_is_never_deleted(project, tmp_path, change):
    out = tmp_path / "out"
    if change == "foreign":
        out.mkdir()
    else:
        run(project, "audacity", out)
    own = out / ("noise-0.txt" if change == "edited" else "notes.txt")
    own.write_text("mine")
    os.utime(own, (0, 0))
    before = contents(tmp_path)
    with pytest.raises(EmilabError, match=rf"{own.name}, which .* left alone"):
        run(project, "wav", out, replace=True)
    assert contents(tmp_path) == before


def test_an_empty_folder_is_filled_unasked(project, tmp_path):
    assert (run(project, "wav", tmp_path) / "metadata.csv").is_file()


def test_a_file_and_a_folder_never_replace_each_other(project, tmp_path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(EmilabError, match="is a file, and this export is a folder"):
        run(project, "wav", tmp_path / "file", replace=True)
    with pytest.raises(EmilabError, match="is a folder, and this export is a file"):
        run(project, "labels", tmp_path, replace=True)


def test_a_file_saved_meanwhile_is_not_replaced(project, tmp_path):
    out = tmp_path / "a.npz"
    with pytest.raises(AlreadyThere):
        run(project, "npz", out, Progress(lambda *_: out.write_text("mine")))
    assert contents(tmp_path) == {out: b"mine"}


def test_the_earlier_export_comes_back_if_the_new_one_cannot_take_its_place(project, tmp_path, monkeypatch):
    run(project, "wav", tmp_path / "out")
    before = contents(tmp_path)

    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(EmilabError, match="Permission denied"):
        run(project, "wav", tmp_path / "out", replace=True)
    assert contents(tmp_path) == before


def test_too_little_space_is_found_before_writing(project, tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(EmilabError, match="needs 32 kB, and the disk has 1 kB free"):
        run(project, "npz", tmp_path / "a.npz")
    assert not contents(tmp_path)
