"""Tables of other programs and other computers, tables without files, and what an export carries."""

import json

import pytest

from emilab.core.errors import EmilabError
from emilab.core.source import Source
from emilab.formats.labels.headings import COLUMNS
from emilab.formats.labels.table import label_rows
from emilab.formats.spreadsheet import TABLE_SUFFIXES, write_table
from emilab.project.edits import put_label, put_record
from emilab.project.project import Project
from tests.projects import make_label
from tests.workflows.importing.imports import add, apply, held, named, write_signals


@pytest.fixture
def survey(project, tmp_path):
    folder = write_signals(tmp_path / "survey", "a.wav", "x/b.wav", length=16_000, rate_hz=8000)
    add(project, folder)
    return folder


def test_the_made_tables(shared, tmp_path):
    made = shared / "formats" / "made"
    for name, answer in json.loads((made / "expected.json").read_text("utf-8")).items():
        if "labels" in answer:
            with Project.open(tmp_path / name, create=True) as project:
                add(project, *(made / "labels").glob("*.wav"))
                outcome = apply(project, made / name, new_classes=True)
                rows = answer["labels"]
                assert not outcome.problems and not outcome.unchanged, name
                assert held(project, "start", "stop") == [
                    (row["file"], row["label"], row["start_sample"], row["stop_sample"]) for row in rows
                ]
                assert all(named(project, row["file"]).details.asset == row["asset"] for row in rows)


@pytest.mark.parametrize(
    "text",
    [
        "file,label,start,end\na,PD,0.25,1\n",
        "file,label,t_start_ms,t_end_ms\na,PD,250,1000\n",
        "file,label,Onset (s),Duration (s)\na,PD,0.25,0.75\n",
        "file,label,start_sample,duration_samples\na,PD,2000,6000\n",
        "file,label,In,Out\na,PD,0:00:00.250,0:00:01.000\n",
        "file;text;label;tmin;tmax\na;;PD;0,25;1\n",
        "onset,offset,label\n0.25,1,PD\n",
    ],
)
def test_every_way_to_write_a_span(project, survey, text):
    assert not apply(project, survey / "a.labels.csv", text).problems
    assert held(project, "start", "stop") == [("a.wav", "PD", 2000, 8000)]


@pytest.mark.parametrize(
    "columns", ["Od,Do|0.25,1", "pos1,pos2|2000,8000", "x0,x1|0.5,1.5", "start,end|1.250,1.500"]
)
def test_an_unknown_span_never_labels_everything(project, survey, columns):
    headings, cells = columns.split("|")
    try:
        (problem,) = apply(project, survey / "t.csv", f"file,label,{headings}\na,PD,{cells}\n").problems
    except EmilabError as error:
        problem = str(error)
    assert "start_sample" in problem and not held(project)


def test_other_numbers_are_no_span(project, survey):
    apply(project, survey / "t.csv", "file,label,load,rpm,duration\na,PD,1,1797,2.0\n")
    assert held(project, "start") == [("a.wav", "PD", None)]


@pytest.mark.parametrize(
    ("paths", "found"),
    [
        ([r"C:\May\a.wav", "/home/bo/x/b.wav"], ["a.wav", "x/b.wav"]),
        ([r"\\nas\y\b.wav"], []),
        ([r"C:\May\a.wav", r"C:\June\a.wav"], []),
    ],
)
def test_paths_from_another_computer(project, survey, paths, found):
    outcome = apply(project, survey / "t.csv", "file,label\n" + "".join(f"{path},PD\n" for path in paths))
    assert [name for name, _ in held(project)] == found and len(outcome.problems) == len(paths) - len(found)


@pytest.mark.parametrize(
    ("time", "phase"), [("2026-11-02 14:00", "L2"), ("2026-11-02T15:00+01:00", "B"), ("1793628000", "l 2")]
)
def test_a_table_by_asset_time_and_phase(project, tmp_path, time, phase):
    names = (
        f"{asset}_20261102T{hour}0000Z_L{n}.wav"
        for asset in ("S1", "S2")
        for hour in (14, 15)
        for n in (1, 2, 3)
    )
    add(project, write_signals(tmp_path / "in", *names), pattern="{asset}_{time}_{phase}")
    before = project.snapshot.recordings
    outcome = apply(
        project, tmp_path / "t.csv", f"Station,Time,Phase,Label\ns2,{time},{phase},PD\nS1,2026-11-02,L1,PD\n"
    )
    assert held(project, "channel") == [("S2_20261102T140000Z_L1+L2+L3.wav", "PD", 1)]
    assert "matches 2 recordings" in outcome.problems[0] and project.snapshot.recordings == before


@pytest.mark.parametrize("rows", ["a,PD + Exciter\n", "a,pd+E\n", "a,PD\na,Exciter\n"])
def test_several_classes_of_one_expert_are_mixed_and_can_be_corrected(project, survey, rows):
    apply(project, survey / "t.csv", f"file,label\n{rows}")
    (stretch,) = project.snapshot.stretches(named(project, "a.wav"), 0)
    assert (stretch.state, len(stretch.agreed_ids)) == ("mixed", 2)
    assert apply(project, survey / "t.csv").unchanged == 2
    apply(project, survey / "t.csv", "file,label\na,Corona\n")
    assert held(project, "start") == [("a.wav", "Corona", None)]


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
def test_mixed_assisted_and_sources_labels_come_back_as_they_were(project, survey, tmp_path, suffix):
    a, b = project.snapshot.recordings.values()
    when = "2026-05-01T10:00:00+00:00"
    source = Source("s1", b.id, 0, tuple(range(1, 16_000, 2)), "ann", when)
    labels = [
        *(
            make_label(project, a, name)._replace(start=0, stop=a.length, suggestion_seen=True)
            for name in ("PD", "Exciter")
        ),
        make_label(project, b, "Exciter")._replace(source_id=source.id, expert="ann", when=when),
    ]
    project.commit("", [*put_record(source), *map(put_label, labels)])
    rows = list(label_rows(project.snapshot))
    write_table(tmp_path / f"t{suffix}", COLUMNS, rows)
    write_table(tmp_path / f"cut{suffix}", COLUMNS[:-1], [row[:-1] for row in rows])
    with Project.open(tmp_path / "other", create=True) as other:
        add(other, survey)
        assert (
            "source" in apply(other, tmp_path / f"cut{suffix}").problems[0]
            and b.id not in other.snapshot.labels
        )
        assert not apply(other, tmp_path / f"t{suffix}").problems
        assert (other.snapshot.labels, other.snapshot.sources) == (
            project.snapshot.labels,
            project.snapshot.sources,
        )
