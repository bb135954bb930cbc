import shutil

import numpy as np
import pytest

from emilab.core.errors import EmilabError
from emilab.formats.labels.headings import COLUMNS
from emilab.formats.labels.table import label_rows
from emilab.formats.options import ReadOptions
from emilab.formats.spreadsheet import TABLE_SUFFIXES, write_table
from emilab.project.edits import drop_label, put_label, set_detail
from emilab.project.project import Project
from emilab.workflows.importing.classes import UnknownClasses, class_named, sounds_harmless
from emilab.workflows.importing.labels import merge_label_table
from emilab.workflows.review.classes import add_class, merge_classes, rename_class, set_harmful
from emilab.workflows.review.details import set_details
from tests.projects import make_label
from tests.workflows.importing.imports import add, apply, held, named, write_signals


@pytest.fixture
def survey(tmp_path):
    return write_signals(tmp_path / "survey", "a.wav", "b.wav", "x/1.wav", "y/1.wav", "x/Größe.wav")


@pytest.fixture
def project(tmp_path, survey):
    with Project.open(tmp_path / "project", create=True, expert="ann") as opened:
        add(opened, survey)
        yield opened


@pytest.fixture
def table(survey):
    return survey / "labels.csv"


def export(project, path):
    write_table(path, COLUMNS, label_rows(project.snapshot))
    return path


def type_label(project, file, class_name, **fields):
    """In place of the recording's labels, as a key press does."""
    info = named(project, file)
    label = make_label(project, info, class_name, **fields)
    project.commit("Label", [*map(drop_label, project.snapshot.labels.get(info.id, ())), put_label(label)])
    return label


def class_of(project, name):
    return class_named(list(project.snapshot.classes.values()), "emi", name)


@pytest.mark.parametrize(
    ("written", "found"),
    [
        ("x/1.wav", "x/1.wav"),
        (r".\Y\1.WAV", "y/1.wav"),
        ("Gro\u0308ße.wav", "x/Größe.wav"),
        ("a", "a.wav"),
        ("../survey/b.wav", "b.wav"),
        (r"D:\old\survey\y\1.wav", "y/1.wav"),
    ],
)
def test_ways_to_name_a_file(project, table, written, found):
    assert not apply(project, table, f"file,label\n{written},mPD\n").problems
    assert held(project, "expert", "origin") == [(found, "Minor PD", "ann", "imported")]


def test_a_name_is_first_taken_as_relative_to_the_table(project, survey):
    apply(project, survey / "y/labels.csv", "file,label\n1.wav,PD\n")
    assert held(project) == [("y/1.wav", "PD")]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1.wav,PD,,,", "matches 2 recordings: x/1.wav, y/1.wav"),
        ("z/a.wav,PD,,,", "matches no recording"),
        ("other/a.wav,PD,,,", "matches no recording"),
        ("a.wav,PD,1,,", "no channel “1”"),
        ("a.wav,PD,,0,2001", "outside the recording"),
        ("a.wav,PD,,5,5", "holds no sample"),
    ],
)
def test_a_row_that_cannot_be_placed_is_reported_and_the_rest_apply(project, table, row, cause):
    (problem,) = apply(
        project, table, f"file,label,channel,start_sample,stop_sample\n{row}\nb.wav,PD\n"
    ).problems
    assert problem.startswith("labels.csv, Row 2:") and cause in problem
    assert held(project) == [("b.wav", "PD")]


def test_unknown_classes_change_nothing(project, table):
    before = project.snapshot
    with pytest.raises(UnknownClasses, match=r"“Corrona” \(is it Corona\?\), “an1” \(known only in the line"):
        apply(project, table, "file,label,asset\na.wav,PD,T1\nb.wav,Corrona,\nx/1.wav,an1,\n")
    assert project.snapshot is before


def test_which_new_classes_are_harmless():
    harmless = ["no_discharge", "NoPD", "nodischarge", "Noise", "normal", "non-PD", "fault free", "healthy 2"]
    harmful = ["abnormal", "not ok", "corona noise", "PD+noise", "node", "free_particle", "no-load PD"]
    harmful += ["Negative streamer", "good contact lost", "bearing noise", "normal tracking", "negative"]
    assert list(filter(sounds_harmless, harmless + harmful)) == harmless


def test_a_table_is_one_undo_step_and_can_be_imported_again_after_it(project, table):
    text = "file,label,asset\na.wav,slot,T1\nb.wav,PD,T2\n"
    apply(project, table, text, new_classes=True)
    once = project.snapshot
    assert apply(project, table).unchanged == 2 and project.snapshot is once
    project.undo()
    assert (held(project), named(project, "a.wav").details.asset, class_of(project, "slot")) == ([], "", None)
    assert apply(project, table, new_classes=True).added == 2
    assert held(project) == [("a.wav", "slot"), ("b.wav", "PD")]


@pytest.mark.parametrize("exported", [False, True])
def test_an_old_table_revives_nothing(project, table, exported):
    apply(project, table, "file,label,note\na.wav,PD,\nb.wav,PD,\nx/1.wav,PD,first\n")
    if exported:
        export(project, table)
    type_label(project, "a.wav", "Corona")
    (deleted,), (noted,) = (project.snapshot.labels[named(project, name).id] for name in ("b.wav", "x/1.wav"))
    project.commit("Edit", [drop_label(deleted), put_label(noted._replace(note="second"))])
    before = project.snapshot
    assert apply(project, table).outdated == 3 and project.snapshot is before


def test_an_old_table_follows_renamed_and_merged_classes(project, table):
    apply(project, table, "file,label\na.wav,slot\nb.wav,mPD\n", new_classes=True)
    rename_class(project, class_of(project, "slot"), "Slot discharge")
    merge_classes(project, class_of(project, "mPD"), class_of(project, "PD"))
    assert apply(project, table).unchanged == 2


def test_a_corrected_table_replaces_the_same_expert_s_imported_labels_and_says_so(project, table):
    header = "file,label,start_sample,stop_sample,expert,note\n"
    apply(project, table, f"{header}a.wav,PD,,,bo,hum\nb.wav,PD,10,20,bo,\nb.wav,PD,50,60,bo,\n")
    outcome = apply(project, table, f"{header}a.wav,Corona,,,bo,\nb.wav,PD,10,30,bo,\n")
    assert held(project, "stop", "note") == [
        ("a.wav", "Corona", None, "hum"),
        ("b.wav", "PD", 30, ""),
        ("b.wav", "PD", 60, ""),
    ]
    assert (outcome.corrected, outcome.disputed) == (
        2,
        0,
    ) and "bo's label PD (“hum”) is now Corona" in outcome.notes[0]


@pytest.mark.parametrize("expert", ["bo", "ann", ""])
def test_a_typed_label_is_never_overwritten(project, table, expert):
    type_label(project, "a.wav", "PD")
    outcome = apply(project, table, f"file,label,expert\na.wav,Corona,{expert}\n")
    assert held(project, "expert") == [("a.wav", "Corona", expert or "ann"), ("a.wav", "PD", "ann")]
    assert outcome.disputed == 1 and "ann says PD" in outcome.notes[0]


def test_an_export_edited_in_a_spreadsheet_corrects_only_one_s_own_labels(project, table):
    type_label(project, "a.wav", "PD")
    type_label(project, "b.wav", "PD", expert="bo")
    text = export(project, table).read_text().replace(",PD,", ",Corona,")
    outcome = apply(project, table, text)
    assert held(project) == [("a.wav", "Corona"), ("b.wav", "Corona"), ("b.wav", "PD")]
    assert (outcome.corrected, outcome.disputed) == (1, 1)
    assert apply(project, table).unchanged == 2


def test_merging_keeps_both_opinions_and_this_project_s_details(project, survey, tmp_path):
    shutil.copytree(project.folder, tmp_path / "copy")
    with Project.open(tmp_path / "copy", expert="ann") as other:
        type_label(other, "a.wav", "Corona")
        set_details(other, [named(other, "a.wav")], {"asset": "theirs", "site": "North"})
        theirs = export(other, tmp_path / "theirs.csv")
    type_label(project, "a.wav", "PD")
    set_details(project, [named(project, "a.wav")], {"asset": "ours"})
    assert merge_label_table(project, theirs).disputed == 1
    assert named(project, "a.wav").details[:2] == ("North", "ours")
    once = project.snapshot
    merge_label_table(project, theirs)
    assert project.snapshot is once


def test_a_merged_table_without_experts_goes_under_its_own_name(project, tmp_path):
    for name in ("PD", "Corona"):
        (tmp_path / "bo.csv").write_text(f"file,label\na.wav,{name}\n")
        merge_label_table(project, tmp_path / "bo.csv")
    assert held(project, "expert") == [("a.wav", "Corona", "bo"), ("a.wav", "PD", "bo")]


def test_a_table_without_labels_sets_details(project, table):
    apply(project, table, "file;asset;tuned frequency;date;note\na.wav;T1;1,5 MHz;21.03.2024;wet\n")
    details = named(project, "a.wav").details
    assert (details.asset, details.tuned_hz, details.time, details.note) == ("T1", 1.5e6, "2024-03-21", "wet")


def test_a_folder_of_tracks(project, tmp_path):
    for name, text in (
        ("y/1.txt", "0.010000\t0.020000\tPD\n"),
        ("a.ch0.txt", "0.000000\t0.083333\tCorona\n"),
    ):
        (tmp_path / "tracks" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "tracks" / name).write_text(text)
    apply(project, tmp_path / "tracks")
    assert held(project, "span") == [("a.wav", "Corona", None), ("y/1.wav", "PD", (240, 480))]


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
def test_an_export_restores_everything_in_an_empty_project(project, survey, tmp_path, suffix):
    write_signals(survey, "=1+1.wav", channels=3)
    write_signals(survey, "line.npy", length=800_000)
    add(project, survey, read=ReadOptions(40e6))
    three, line = named(project, "=1+1.wav"), named(project, "line.npy")
    details = {
        "asset": "007",
        "site": "NA",
        "note": "'a\r\nb ",
        "time": "2024-03-21T10:00",
        "tuned_hz": 1.5e5,
        "reference_channel": 2,
    }
    set_details(project, [three], details | {"profile": "line", "rate_hz": 48000.0, "simulated": True})
    set_harmful(project, class_of(project, "Exciter"), True)
    add_class(project, "emi", "<b>noise", harmful=True)
    first = make_label(project, line, "an1", span=(799_996, 799_999), certainty="confirmed", note="=1+1")
    labels = [
        first,
        make_label(project, line, "an2", expert=" Jörg", origin="bulk", settles=(first.id,), note=" "),
        make_label(project, named(project, "=1+1.wav"), "fault", channel=1, certainty="unsure"),
        make_label(project, named(project, "a.wav"), "<b>noise", span=(0, 2000), origin="accepted"),
        make_label(project, named(project, "b.wav"), "Exciter"),
    ]
    project.commit("Label", map(put_label, labels))
    rename_class(project, class_of(project, "<b>noise"), "1-2")
    path = export(project, tmp_path / f"out{suffix}")
    with Project.open(tmp_path / "empty", create=True, expert="someone else") as empty:
        add(empty, survey.rename(tmp_path / "moved"), read=ReadOptions(40e6))
        assert not apply(empty, path, new_classes=True).problems
        assert empty.snapshot.labels == project.snapshot.labels
        assert sorted(label_rows(empty.snapshot), key=str) == sorted(label_rows(project.snapshot), key=str)


def test_an_export_s_labels_never_land_on_other_samples(project, tmp_path):
    type_label(project, "a.wav", "PD")
    with Project.open(tmp_path / "other", create=True) as other:
        add(other, write_signals(tmp_path / "elsewhere", "a.wav", length=2001))
        assert "other samples" in apply(other, export(project, tmp_path / "out.csv")).problems[0]
        assert not held(other)


def test_a_row_moved_to_another_channel_keeps_the_first_channel_free(project, survey, table, tmp_path):
    add(project, write_signals(survey, "two.wav", channels=2))
    first = "file,label,channel\ntwo.wav,PD,0\n"
    apply(project, table, first)
    moved = export(project, table).read_text().replace(",PD,0,", ",PD,1,")
    with Project.open(tmp_path / "other", create=True, expert="ann") as other:
        add(other, survey)
        apply(other, table, moved)
        apply(other, table, first)
        assert held(other, "channel") == [("two.wav", "PD", 0), ("two.wav", "PD", 1)]


@pytest.mark.parametrize("resting", ["other profile", "reference channel"])
def test_an_export_carries_resting_labels(project, table, tmp_path, resting):
    np.savez(tmp_path / "two.npz", ch1=np.arange(99) % 7, ch2=np.arange(99) % 5, fs=8000)
    add(project, tmp_path / "two.npz")
    apply(project, table, "file,label,channel\ntwo.npz,mPD,1\n")
    info = named(project, "two.npz")
    change = ("profile", "line") if resting == "other profile" else ("reference_channel", 1)
    project.commit("Change", [set_detail(info.id, *change)])
    assert [row[COLUMNS.index("state")] for row in label_rows(project.snapshot)] == ["resting"]
    with Project.open(tmp_path / "empty", create=True) as empty:
        add(empty, tmp_path / "two.npz")
        assert not merge_label_table(empty, export(project, table)).problems
        assert empty.snapshot.labels == project.snapshot.labels
        assert named(empty, "two.npz") == named(project, "two.npz")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Recording,Category\na.wav,Partial Discharge", ("PD", None, "sure")),
        ("file,label\na.wav,minor partial discharge?", ("Minor PD", None, "unsure")),
        ("file,label\na.wav,PD (unsure)", ("PD", None, "unsure")),
        ("file,label,certainty\na.wav,PD,Confirmed by inspection", ("PD", None, "confirmed")),
        ("file,label,Start time (s),End time (s)\na.wav,PD,0,0.001", ("PD", 0, "sure")),
    ],
)
def test_tables_as_people_type_them(project, table, text, expected):
    assert not apply(project, table, text).problems
    assert held(project, "start", "certainty") == [("a.wav", *expected)]


def test_date_and_time_in_two_columns(project, table):
    apply(project, table, "file,Date,Time\na.wav,21.03.2024,14:30\n")
    assert named(project, "a.wav").details.time == "2024-03-21T14:30:00"


@pytest.mark.parametrize("edges", ["t_start,t_end", "first sample,last sample", "In,Out"])
def test_spans_under_other_names_never_become_whole_labels(project, table, edges):
    with pytest.raises(EmilabError, match="seems to mark spans"):
        apply(project, table, f"file,label,{edges}\na.wav,PD,1,20\n")


def test_a_label_of_one_phase_never_goes_to_all(project, table, tmp_path):
    np.savez(tmp_path / "two.npz", A=np.arange(99) % 7, B=np.arange(99) % 5, fs=8000)
    add(project, tmp_path / "two.npz")
    (problem,) = apply(project, table, "file,label,Phase\ntwo.npz,PD,B\na.wav,PD,B\ntwo.npz,PD,C\n").problems
    assert "no phase “C”" in problem
    assert held(project, "channel") == [("a.wav", "PD", 0), ("two.npz", "PD", 1)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,label,channel\nabc,PD,1\nabc,Corona,3\n", "count channels from 1, as Row 3 shows"),
        ("file,label,Phase No.\nabc,PD,1\n", "would go to every signal"),
    ],
)
def test_no_label_goes_to_a_phase_that_was_not_meant(project, survey, table, text, cause):
    add(project, write_signals(survey, "abc.wav", channels=3))
    assert cause in apply(project, table, text).problems[0]
    assert not held(project)


def test_rows_without_a_label_are_named(project, table):
    outcome = apply(project, table, "file,label,channel,annotator\na,PD,all,bob\nb,,,\n")
    assert held(project, "expert") == [("a.wav", "PD", "bob")]
    assert outcome.notes == ["labels.csv: there is no label in Row 3."]
