import sqlite3
from contextlib import closing

import pytest

from emilab.project import backups, edits
from emilab.project.database import DamagedProject
from emilab.project.project import Project
from tests.projects import infos_of, label_names, make_label


def overwrite_table(store, table):
    with closing(sqlite3.connect(store)) as connection:
        (page,) = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", (table,)).fetchone()
        (size,) = connection.execute("PRAGMA page_size").fetchone()
    with store.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)


def test_only_the_last_few_are_kept(project):
    for number in range(8):
        project.commit("Set", [edits.set_setting("x", number)])
        project.back_up()
    kept = backups.backups(project.folder)
    assert len(kept) == 5
    with closing(sqlite3.connect(kept[0])) as newest:
        assert newest.execute("SELECT value FROM settings").fetchall() == [("7",)]


@pytest.mark.parametrize(
    "harm",
    [
        lambda store: store.write_bytes(b"not a database" * 100),
        lambda store: store.write_bytes(store.read_bytes()[:9000]),
        lambda store: store.write_bytes(b""),
        lambda store: store.unlink(),
    ],
)
def test_a_damaged_store_is_never_taken_for_a_new_one_and_is_restored(project, harm):
    project.close()
    harm(project.folder / "project.sqlite")
    with pytest.raises(DamagedProject):
        Project.open(project.folder, create=True)
    backups.restore(project.folder, backups.newest_sound(project.folder))
    with Project.open(project.folder) as restored:
        assert label_names(restored) == [["PD"], ["Corona"], []]


def test_labels_newer_than_the_backup_are_rescued_from_the_log(project):
    project.back_up()
    project.commit("Label", [edits.put_label(make_label(project, infos_of(project)[2], "Arcing"))])
    overwrite_table(project.folder / "project.sqlite", "labels")
    project.close()
    assert len(backups.backups(project.folder)) == 1, "the damaged store became a backup"
    aside = backups.restore(project.folder, backups.newest_sound(project.folder))
    assert aside.exists()
    with Project.open(project.folder) as restored:
        assert label_names(restored) == [["PD"], ["Corona"], ["Arcing"]]


def test_a_damaged_backup_is_passed_over(project):
    project.back_up()
    project.commit("Set", [edits.set_setting("x", 1)])
    project.back_up()
    newest, older = backups.backups(project.folder)
    overwrite_table(newest, "edits")
    assert backups.newest_sound(project.folder) == older


def test_labels_on_a_broken_page_of_the_log_are_rescued_from_the_tables(project):
    project.back_up()
    third = infos_of(project)[2]
    for start in range(100):
        project.commit("Span", [edits.put_label(make_label(project, third, "PD", span=(start, start + 1)))])
    store = project.folder / "project.sqlite"
    content = bytearray(store.read_bytes())
    page = content.index(b'"start":40,') // 4096 * 4096
    content[page : page + 4096] = bytes(4096)
    store.write_bytes(content)
    project.close()
    backups.restore(project.folder, backups.newest_sound(project.folder))
    with Project.open(project.folder) as restored:
        assert sorted(label.start for label in restored.snapshot.labels[third.id]) == list(range(100))


def test_labels_are_rescued_from_a_store_whose_first_page_is_lost(project):
    project.back_up()
    third = infos_of(project)[2]
    spans = (make_label(project, third, "PD", span=(start, start + 1)) for start in range(100))
    project.commit("Spans", map(edits.put_label, spans))
    with (project.folder / "project.sqlite").open("r+b") as file:
        file.write(b"\xff" * 4096)
    project.close()
    aside = backups.restore(project.folder, backups.backups(project.folder)[-1])
    assert aside.read_bytes().startswith(b"\xff" * 4096)
    with Project.open(project.folder) as restored:
        assert len(restored.snapshot.labels[third.id]) == 100
