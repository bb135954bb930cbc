"""`format-1-merged.zip` was saved by emilab 0.1.0, after a merge in which the copies differed. Never save it again."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from emilab.project import backups, migration
from emilab.project.project import Project
from emilab.workflows.assets.assessments import current_assessments
from tests.projects import contents, infos_of, label_names
from tests.workflows.test_merging import bring


def unpacked(folder):
    shutil.unpack_archive(Path(__file__).with_name("format-1-merged.zip"), folder)
    return folder


def rows(store, table):
    with closing(sqlite3.connect(store)) as connection:
        return connection.execute(f"SELECT * FROM {table}").fetchall()


def assessed(project):
    current = current_assessments(project.snapshot).items()
    return {(*visit.asset, visit.day, each.severity, each.expert) for visit, all_ in current for each in all_}


ASSESSED = {
    ("North", "T1", "2026-05-01", "high", "first"),
    ("South", "T1", "2026-05-02", "critical", "second"),
    ("East", "G2", "", "low", "first"),
}


def test_the_log_stays_and_the_store_is_backed_up_first(tmp_path):
    store = unpacked(tmp_path) / "project.sqlite"
    logged = rows(store, "edits")
    Project.open(tmp_path).close()
    assert (
        rows(store, "edits")[: len(logged)] == rows(tmp_path / "backups/format-1.sqlite", "edits") == logged
    )


def test_every_assessment_comes_along_even_one_that_the_merge_hid(tmp_path):
    with Project.open(unpacked(tmp_path)) as project:
        assert assessed(project) == ASSESSED
        assert "Watch" in {each.recommendation for each in project.snapshot.assessments.values()}


def test_what_was_in_force_stays_so_and_undoes(tmp_path):
    with Project.open(unpacked(tmp_path), expert="first") as project:
        assert (label_names(project), infos_of(project)[0].details.point) == ([["Ours"]] * 4, "ours")
        for _ in range(2):
            project.undo()
        assert label_names(project)[0] != ["Ours"] and infos_of(project)[0].details.point != "ours"


def test_copies_migrated_apart_have_nothing_to_merge(tmp_path):
    with Project.open(unpacked(tmp_path / "a")) as first, Project.open(unpacked(tmp_path / "b")) as second:
        assert first.log_entries() == second.log_entries()
        assert bring(first, second) == "Nothing is new."


def test_reading_changes_no_byte(tmp_path):
    stored = (unpacked(tmp_path) / "project.sqlite").read_bytes()
    with Project.open(tmp_path, read_only=True) as project:
        assert assessed(project) == ASSESSED
    assert (tmp_path / "project.sqlite").read_bytes() == stored


def test_a_failed_migration_leaves_format_1(tmp_path, monkeypatch):
    stored = (unpacked(tmp_path) / "project.sqlite").read_bytes()
    monkeypatch.setattr(migration, "convert_assessments", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        Project.open(tmp_path)
    assert (tmp_path / "project.sqlite").read_bytes() == stored


@pytest.mark.parametrize("migrated", [False, True])
def test_a_format_1_backup_still_restores(tmp_path, migrated):
    with Project.open(unpacked(tmp_path), read_only=not migrated) as project:
        expected = contents(project.snapshot)
    (tmp_path / "project.sqlite").write_bytes(b"x" * 5000)
    backups.restore(tmp_path, backups.newest_sound(tmp_path))
    with Project.open(tmp_path) as project:
        assert contents(project.snapshot) == expected and assessed(project) == ASSESSED
