import pickle
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from emilab.core.errors import EmilabError
from emilab.core.recording import Recording, Signal
from emilab.project import edits
from emilab.project.project import Project
from emilab.workflows.review import classes, details
from tests.projects import class_named, contents, infos_of, label_names, make_label, make_project, noise


def run_sql(project, statement):
    with closing(sqlite3.connect(project.folder / "project.sqlite", isolation_level=None)) as store:
        return store.execute(statement).fetchall()


def test_a_moved_project_opens_whole(project, tmp_path):
    first = infos_of(project)[0]
    project.commit(
        "Edit", [edits.set_detail(first.id, "asset", "T1 '; --"), edits.set_setting("method/emi", "gaf-lbp")]
    )
    project.close()
    moved = project.folder.rename(tmp_path / "přesunuto #1%")
    with Project.open(moved) as again:
        assert contents(again.snapshot) == contents(project.snapshot)
        assert np.array_equal(again.snapshot.load(first).signals[0].values, noise(0).signals[0].stored)


def test_the_same_samples_are_added_once_whatever_their_name_or_rate(project):
    twin = replace(noise(0), name="other.wav", rate_hz=5.0)
    assert project.add([project.stage(twin, "other.wav")]) == []
    assert [info.name for info in infos_of(project)] == ["noise-0.wav", "noise-1.wav", "noise-2.wav"]


def test_signals_of_different_types_and_scales_come_back_exactly(tmp_path):
    rng = np.random.default_rng(0)
    signals = (
        Signal("a", rng.integers(-128, 128, 300_000), "mV", 0.3, -2.0),
        Signal("b", rng.normal(size=300_000)),
    )
    with make_project(tmp_path, [(Recording(signals, 1e3, "x"), None)]) as project:
        (info,) = infos_of(project)
        loaded = pickle.loads(pickle.dumps(project.snapshot.load))(info)
        assert all(np.array_equal(a.values, b.values) for a, b in zip(loaded.signals, signals, strict=True))


def test_the_scale_to_microvolts_is_applied_on_loading(project):
    details.set_details(project, infos_of(project), {"microvolts_per_unit": 2.5})
    signal = project.snapshot.load(infos_of(project)[1]).signals[0]
    assert signal.unit == "µV"
    assert np.array_equal(signal.values, noise(1).signals[0].stored * 2.5)


def test_undo_and_redo_survive_a_restart_and_only_append(project):
    label = make_label(project, infos_of(project)[2], "Arcing")
    project.commit("Label as Arcing", [edits.put_label(label)], place={"at": 2})
    project.close()
    log_before = run_sql(project, "SELECT * FROM edits")
    with Project.open(project.folder, expert="ann") as again:
        assert again.undo()[1:3] == ("Label as Arcing", {"at": 2})
        assert label_names(again) == [["PD"], ["Corona"], []]
    with Project.open(project.folder, expert="ann") as again:
        again.redo()
        assert again.snapshot.labels[label.recording_id] == (label,)
        assert again.redo() is None
    assert run_sql(project, "SELECT * FROM edits")[:-2] == log_before


def test_a_new_action_ends_redo_but_one_that_changes_nothing_does_not(project):
    project.undo()
    project.commit("Nothing", [edits.set_setting("x", None)])
    assert project.next_action(redo=True).text == "Label"
    project.commit("Something", [edits.set_setting("x", 1)])
    assert project.next_action(redo=True) is None


def test_two_writers_see_each_other_and_undo_only_their_own(project):
    third = infos_of(project)[2]
    with Project.open(project.folder, expert="bob") as other:
        project.commit("Asset", [edits.set_detail(third.id, "asset", "ann's")])
        other.commit(
            "Both",
            [edits.put_label(make_label(other, third, "PD")), edits.set_detail(third.id, "asset", "bob's")],
        )
        project.undo()
        project.undo()
        other.refresh()
        assert contents(other.snapshot) == contents(project.snapshot)
    assert label_names(project) == [[], [], ["PD"]]
    assert infos_of(project)[2].details.asset == "bob's"


def test_undoing_a_class_keeps_it_while_another_expert_uses_it(project):
    classes.add_class(project, "emi", "Floating")
    with Project.open(project.folder, expert="bob") as other:
        other.commit("Label", [edits.put_label(make_label(other, infos_of(other)[2], "Floating"))])
        project.undo()
        assert label_names(project)[2] == ["Floating"]
        other.undo()
        assert class_named(other, "Floating") is None


def test_what_an_edit_leaves_alone_is_the_same_object(project):
    before = project.snapshot
    first, _, third = infos_of(project)
    project.commit("Label", [edits.put_label(make_label(project, third, "PD"))])
    after = project.snapshot
    assert after.recordings is before.recordings and after.classes is before.classes
    assert after.labels[first.id] is before.labels[first.id]
    assert third.id not in before.labels


def test_a_removed_recording_returns_to_its_place_and_a_purged_one_with_its_file(project):
    first = infos_of(project)[0]
    details.set_removed(project, [first], True)
    project.undo()
    assert infos_of(project)[0] == first
    project.redo()
    assert details.purgeable(project) == (1, 128 + 2 * 4000)
    project.purge()
    assert details.purgeable(project) == (0, 0)
    assert project.next_action().text == "Label"
    with pytest.raises(EmilabError, match="purged"):
        details.set_removed(project, [first], False)
    project.add([project.stage(noise(0), "again.wav")])
    assert label_names(project) == [["PD"], ["Corona"], []]


def test_a_full_disk_saves_nothing_says_so_and_recovers(project):
    label = make_label(project, infos_of(project)[2], "PD", note="x" * 100_000)
    project._connection.execute("PRAGMA max_page_count = 1")
    before = project.snapshot
    with pytest.raises(EmilabError, match="disk is full"):
        project.commit("Label", [edits.put_label(label)])
    assert project.snapshot is before
    project._connection.execute("PRAGMA max_page_count = 100000")
    project.commit("Label", [edits.put_label(label)])
    assert label_names(project)[2] == ["PD"]


def test_reading_only_changes_no_file(project):
    project.close()
    files = {path: path.read_bytes() for path in project.folder.rglob("*") if path.is_file()}
    with Project.open(project.folder, read_only=True) as reader:
        reader.cache.put("key", np.ones(3))
        with pytest.raises(EmilabError, match="read-only"):
            reader.commit("Set", [edits.set_setting("x", 1)])
    assert {path: path.read_bytes() for path in project.folder.rglob("*") if path.is_file()} == files


def test_a_newer_format_is_refused_untouched(project):
    project.close()
    run_sql(project, "PRAGMA user_version = 99")
    stored = (project.folder / "project.sqlite").read_bytes()
    with pytest.raises(EmilabError, match="newer emilab"):
        Project.open(project.folder, create=True)
    assert (project.folder / "project.sqlite").read_bytes() == stored


def test_a_folder_that_is_no_project_is_named(tmp_path):
    with pytest.raises(EmilabError, match="not an emilab project"):
        Project.open(tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "harm", [lambda path: path.unlink(), lambda path: path.write_bytes(path.read_bytes()[:500])]
)
def test_a_lost_signal_file_is_named_and_adding_it_again_mends_it(project, harm):
    first = infos_of(project)[0]
    harm(next(project.folder.rglob(f"{first.id}.npy")))
    with pytest.raises(EmilabError, match=r"noise-0\.wav"):
        project.snapshot.load(first)
    project.stage(noise(0), "noise-0.wav")
    assert project.snapshot.load(first).length == 4000


def test_a_store_with_a_trigger_is_refused(project):
    run_sql(project, "CREATE TRIGGER wipe AFTER INSERT ON edits BEGIN DELETE FROM labels; END")
    with pytest.raises(EmilabError, match="not those of an emilab project"):
        Project.open(project.folder)


def test_a_project_cannot_name_files_outside_its_folder(project, tmp_path):
    first, second, _ = infos_of(project)
    stored = next(project.folder.rglob(f"{second.id}.npy"))
    outside = shutil.move(stored, tmp_path / "outside.npy")
    stored.symlink_to(outside)
    run_sql(project, f"UPDATE recordings SET id = '../outside', removed = 1 WHERE id = '{first.id}'")
    with Project.open(project.folder) as foreign:
        for attempt in (foreign.purge, lambda: foreign.snapshot.load(second)):
            with pytest.raises(EmilabError, match="outside its own folder"):
                attempt()
    assert outside.exists()


def test_a_signal_file_is_never_unpickled(project):
    first = infos_of(project)[0]
    np.save(next(project.folder.rglob(f"{first.id}.npy")), np.full((1, 4000), None))
    with pytest.raises(EmilabError, match="damaged"):
        project.snapshot.load(first)
