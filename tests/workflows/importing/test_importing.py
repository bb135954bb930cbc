import json
import shutil
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import soundfile

from emilab.core.errors import EmilabError
from emilab.core.progress import Progress
from emilab.formats.finding import SignalFile
from emilab.formats.labels.headings import COLUMNS
from emilab.formats.labels.table import label_rows
from emilab.formats.options import ReadOptions
from emilab.formats.spreadsheet import write_table
from emilab.project.project import Project
from emilab.workflows.assets.names import join
from emilab.workflows.importing.batch import Import
from emilab.workflows.importing.labels import import_tables, read_labels
from emilab.workflows.importing.plan import free_bytes, look_through, plan_entries
from emilab.workflows.importing.settings import ImportSettings
from emilab.workflows.importing.tree import tree_pattern
from tests.workflows.importing.imports import add, apply, begin, held, named, write_signals


@pytest.fixture
def survey(tmp_path):
    return tmp_path / "survey"


def names(project):
    return [info.name for info in project.snapshot.recordings.values()]


def test_a_bad_file_is_named_and_the_rest_arrive_in_order(project, survey):
    write_signals(survey, *(f"x/{number}.wav" for number in range(12)))
    (survey / "x/5.wav").write_bytes(b"")
    outcome = add(project, survey)
    assert names(project) == [f"x/{number}.wav" for number in range(12) if number != 5]
    assert outcome.problems(naming_flags=True) == ["x/5.wav: It is empty."]
    stored = project.snapshot.load(named(project, "x/7.wav")).signals[0].values
    np.testing.assert_array_equal(stored, soundfile.read(survey / "x/7.wav")[0])


def test_the_same_samples_are_added_once_and_take_labels_under_either_name(project, survey):
    write_signals(survey, "a.wav")
    soundfile.write(survey / "copy.flac", *soundfile.read(survey / "a.wav", dtype="int16"))
    assert add(project, survey).notes == ["copy.flac has the same samples as a.wav."]
    revision = project.snapshot.revision
    assert len(add(project, survey).duplicates) == 2 and project.snapshot.revision == revision
    apply(project, survey / "t.csv", "file,label\ncopy.flac,PD\n")
    assert held(project) == [("a.wav", "PD")]


def test_a_question_is_asked_once_and_its_answer_serves_only_files_that_need_it(project, survey):
    work = begin(project, write_signals(survey, *(f"{number}.npy" for number in range(9)), "z.wav"))
    question = work.copy(Progress(), asking=True)
    assert (question.option, names(project), len(work.waiting)) == ("rate_hz", ["z.wav"], 9)
    work.answer(question, "1 MHz")
    assert work.copy(Progress(), asking=True) is None
    assert names(project)[1:] == [f"{number}.npy" for number in range(9)]
    assert [info.rate_hz for info in project.snapshot.recordings.values()] == [24000] + [1e6] * 9


def test_an_unanswered_question_is_one_problem(project, survey):
    work = begin(project, write_signals(survey, *(f"{number}.npy" for number in range(5))))
    assert work.copy(Progress(), asking=True) and not work.copy(Progress(), asking=True)
    (problem,) = work.outcome.problems(naming_flags=True)
    assert "and 2 more" in problem and "--rate" in problem


def test_cancelling_keeps_what_arrived_and_leaves_no_stray_copy(project, survey):
    write_signals(survey, *(f"{number}.wav" for number in range(30)))
    work, progress = begin(project, survey), Progress()
    work.copy(progress, on_commit=progress.cancel)
    arrived = len(names(project))
    assert work.outcome.cancelled and 1 <= arrived < 30
    assert len(list(project.folder.glob("signals/*/*"))) == arrived
    assert len(add(project, survey).added) == 30 - arrived


def test_labels_from_folders_spare_loose_files(project, survey):
    write_signals(survey, "minor_pd/1.wav", "No discharge/1.wav", "loose.wav")
    outcome = add(project, survey, labels_from_folders=True, new_classes=True)
    assert held(project) == [("No discharge/1.wav", "No discharge"), ("minor_pd/1.wav", "Minor PD")]
    assert [item.harmful for item in outcome.labels.new_classes] == [False]


def test_class_folders_may_be_given_one_by_one(project, survey):
    write_signals(survey, "PD/1.wav", "Corona/1.wav")
    add(project, survey / "PD", survey / "Corona", labels_from_folders=True)
    assert held(project) == [("Corona/1.wav", "Corona"), ("PD/1.wav", "PD")]


def test_a_pattern_gives_details_also_to_files_added_before(project, survey):
    add(project, write_signals(survey, "North/T1_20240321.wav"))
    write_signals(survey, "North/T2_20240322.wav", "North/odd.wav")
    outcome = add(project, survey, pattern="{site}/{asset}_{time}")
    details = {info.details[:5:4] + info.details[1:2] for info in project.snapshot.recordings.values()}
    assert details == {("North", "2024-03-21", "T1"), ("North", "2024-03-22", "T2"), ("", "", "")}
    assert len(outcome.misfits) == 1 and "North/odd.wav" in outcome.misfits[0]


def test_phase_files_form_one_recording_and_still_name_their_phase(project, survey):
    write_signals(survey, "T1_R.wav", "T1_Y.wav", "T1_B.wav", "T2_R.wav", "T2_B.wav", "T3_R.wav")
    write_signals(survey, "T3_Y.wav", length=999)
    outcome = add(project, survey, pattern="{asset}_{phase}")
    assert names(project) == ["T1_R+Y+B.wav", "T2_R+B.wav"]
    signals = project.snapshot.load(named(project, "T1_R+Y+B.wav")).signals
    assert [signal.name for signal in signals] == ["R", "Y", "B"]
    np.testing.assert_array_equal(signals[2].values, soundfile.read(survey / "T1_B.wav")[0])
    assert (
        "Y has 999 samples" in outcome.problems(naming_flags=True)[0] and "only 2 phases" in outcome.notes[0]
    )
    apply(project, survey / "t.csv", "file,label,channel\nT1_B.wav,PD,\nT2_R+B.wav,Corona,B\n")
    assert held(project, "channel") == [("T1_R+Y+B.wav", "PD", 2), ("T2_R+B.wav", "Corona", 1)]


def test_the_voltage_reference_takes_no_label(project, survey):
    write_signals(survey, "PD/a.wav", channels=3)
    write_signals(survey, "PD/mono.wav")
    outcome = add(project, survey, reference="channel 2", labels_from_folders=True)
    assert named(project, "PD/a.wav").details.reference_channel == 1
    assert held(project, "channel") == [("PD/a.wav", "PD", 0), ("PD/a.wav", "PD", 2)]
    assert "one channel" in outcome.problems(naming_flags=True)[0]


def write_vsb(survey):
    survey.mkdir()
    samples = np.random.default_rng(0).integers(-20, 20, (1000, 6), dtype=np.int8)
    pd.DataFrame(samples, columns=list("012345")).to_parquet(survey / "train.parquet")
    rows = "".join(f"{signal},{signal // 3},{signal % 3},{int(signal == 4)}\n" for signal in range(6))
    (survey / "metadata_train.csv").write_text(f"signal_id,id_measurement,phase,target\n{rows}")


def test_the_vsb_flags_become_labels(project, survey):
    write_vsb(survey)
    add(project, survey)
    snapshot = project.snapshot
    classes = {
        info.part: [snapshot.classes[label.class_id].name for label in snapshot.labels[info.id]]
        for info in snapshot.of_profile("line")
    }
    assert classes == {"0": ["an0"] * 3, "1": ["an0", "fault", "an0"]}
    outcome = apply(project, survey / "t.csv", "file,part,asset\ntrain.parquet,,x\ntrain.parquet,1,y\n")
    assert "column “part”" in outcome.problems[0] and outcome.detailed == 1
    batch = look_through([survey / "train.parquet"], Progress(), [survey / "metadata_train.csv"])
    assert (batch.metadata, batch.tables) == (survey / "metadata_train.csv", [])


def test_an_export_takes_the_place_of_the_vsb_flags(project, survey, tmp_path):
    write_vsb(survey)
    add(project, survey)
    apply(project, tmp_path / "better.csv", "file,part,channel,label\ntrain.parquet,1,1,an3\n")
    write_table(tmp_path / "out.csv", COLUMNS, label_rows(project.snapshot))
    with Project.open(tmp_path / "empty", create=True, expert="someone else") as empty:
        work = Import(
            empty, plan_entries(look_through([survey], Progress()), ImportSettings()), ImportSettings()
        )
        work.copy(Progress())
        work.label(read_labels(tmp_path / "out.csv"), Progress(), new_classes=False)
        assert list(label_rows(empty.snapshot)) == list(label_rows(project.snapshot))


def test_tables_in_a_folder_are_only_offered(survey):
    write_signals(survey, "a.wav")
    (survey / "ann.csv").write_text("file,label\na.wav,PD\n")
    (survey / "a.txt").write_text("0\t0.01\tPD\n")
    batch = look_through([survey], Progress())
    assert ([file.name for file in batch.files], batch.tables, len(batch.offered)) == (["a.wav"], [], 2)
    assert look_through([survey / "ann.csv"], Progress()).tables == [survey / "ann.csv"]


def test_too_little_space_is_refused_beforehand(survey, monkeypatch):
    batch = look_through([write_signals(survey, "a.wav")], Progress())
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=3000))
    with pytest.raises(EmilabError, match="need about 4 kB, and the project's disk has 3 kB free"):
        free_bytes(batch, survey / "not/yet/there", None)


def write_scan(path, unit=" (dBuV)"):
    rows = "".join(f"{150_000 + 5000 * step},{40 + step % len(path.name)}\n" for step in range(200))
    path.write_text(f"Frequency (Hz),Level{unit}\n{rows}")


def test_a_scan_is_added_as_a_recording_is(project, tmp_path):
    folder = write_signals(tmp_path / "in", "G1_8MHz.wav")
    write_scan(folder / "G1_scan.csv")
    assert add(project, folder, pattern="{asset}_*").summary == "Added 1 recording and 1 scan."
    (folder / "G1_copy.csv").write_bytes((folder / "G1_scan.csv").read_bytes())
    assert add(project, folder).summary == "The project already had 1 recording and 2 scans."
    outcome = apply(project, tmp_path / "t.csv", "file,label,point\nG1_copy.csv,PD,neutral\n")
    (scan,) = project.snapshot.scans.values()
    assert (scan.details.asset, scan.details.point) == ("G1", "neutral")
    assert "takes no label" in outcome.notes[0] and not project.snapshot.labels


def test_a_scans_asset_is_compared_with_the_others(project, tmp_path):
    add(project, write_signals(tmp_path / "in", "G1_a.wav"), pattern="{asset}_*")
    write_scan(tmp_path / "g 1_scan.csv")
    work = begin(project, tmp_path / "g 1_scan.csv", pattern="{asset}_*")
    work.copy(Progress())
    (pair,) = work.near_duplicates()
    project.commit("", join(project.snapshot, pair))
    assert not work.near_duplicates()
    assert [scan.details.asset for scan in project.snapshot.scans.values()] == ["G1"]


def test_the_unit_of_scans_is_asked_once(project, tmp_path):
    for name in ("a.csv", "bb.csv"):
        write_scan(tmp_path / name, "")
    work = begin(project, tmp_path / "a.csv", tmp_path / "bb.csv")
    work.answer(work.copy(Progress(), asking=True), "dBm")
    assert work.copy(Progress(), asking=True) is None
    assert [scan.traces[0].unit for scan in project.snapshot.scans.values()] == ["dBm"] * 2


def test_every_measured_scan_is_a_scan_and_no_waveform_is(project, shared):
    outcome = add(project, shared / "formats", read=ReadOptions(rate_hz=1e3, level_unit="dB"))
    scans = {
        f"scans/{name}" for name in json.loads((shared / "formats/scans/expected.json").read_text("utf-8"))
    }
    assert {scan.name for scan in outcome.scans} == scans
    assert not [entry.name for entry, _ in outcome.failures if entry.name.startswith("made")]


def test_the_original_mends_a_damaged_copy(project, tmp_path):
    add(project, write_signals(tmp_path / "in", "a.wav"))
    (copy,) = project.folder.glob("signals/*/*.npy")
    copy.write_bytes(copy.read_bytes()[:-100] + bytes(100))
    assert "Mended the damaged copy of a.wav" in add(project, tmp_path / "in").summary
    assert project.files.holds(named(project, "a.wav"))


def test_stars_that_the_shell_left_are_filled_in(project, tmp_path):
    folder = write_signals(tmp_path / "[1]", "a.wav", "b.wav", "c.npy")
    assert [info.name for info in add(project, folder / "*.wav").added] == ["a.wav", "b.wav"]


@pytest.mark.parametrize(
    ("names", "pattern"),
    [
        ("North/G1/bus/a South/T1/CT/b", "{site}/{asset}/{point}/*"),
        ("2025-10-14/North/G1/neutral/8MHz", "{time}/{site}/{asset}/{point}/{tuned}"),
        ("North/G1/a South/G1/a notes", "{site}/{asset}/*"),
        ("G1/2025-10-14/bus/a T2/2025-10-14/bus/a", "{site}/{asset}/{time}/{point}/*"),
        ("corona/May/a noise/May/b", ""),
        ("train/slot/a test/slot/b", ""),
    ],
)
def test_trees(names, pattern):
    assert tree_pattern([SignalFile(None, f"{name}.wav") for name in names.split()]) == pattern


def test_a_scan_among_tuned_recordings_gets_their_place(project, survey):
    write_signals(survey, "North/G1/bus/2MHz.wav")
    (survey / "North/G1/bus/sweep 1.csv").write_text("MHz,dBuV\n1,40\n2,50\n3,41\n")
    outcome = add(project, survey, pattern=tree_pattern(look_through([survey], Progress()).files))
    (recording,), (scan,) = outcome.added, outcome.scans
    assert recording.details[:3] == scan.details[:3] == ("North", "G1", "bus")
    assert (recording.details.tuned_hz, scan.details.tuned_hz, outcome.misfits) == (2e6, None, [])


@pytest.mark.parametrize(
    ("table", "is_span"),
    [
        ("file,label,interval\na.wav,PD,0.5-0.8", True),
        ("file,t_a,label,t_b\na.wav,0.5,PD,0.8", True),
        ("file,label,position_s,width_s\na.wav,PD,0.7,0.2", True),
        ("file,label,od,do\na.wav,PD,12000,24000", True),
        ("file,label,load,lot\na.wav,PD,40-60,2024-03", False),
    ],
)
def test_a_span_that_is_not_understood_never_labels_everything(project, survey, tmp_path, table, is_span):
    add(project, write_signals(survey, "a.wav", length=24000))
    (tmp_path / "labels.csv").write_text(table)
    with suppress(EmilabError):
        import_tables(project, read_labels(tmp_path / "labels.csv"))
    assert len(held(project)) == (0 if is_span else 1)
