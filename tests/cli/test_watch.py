import json
import shutil
import sys

import numpy as np
import pytest
import soundfile

from emilab.project.project import Project
from emilab.simulate.emi import simulate_emi
from emilab.workflows.watching import arrivals, journal, watcher

PATTERN = "{asset}/{time}_{phase}"
seeds = iter(range(100, 10**6))


def write(path, name):
    path.parent.mkdir(parents=True, exist_ok=True)
    values = simulate_emi(name, next(seeds), duration_s=2).signals[0].values
    soundfile.write(path, values / 1e5, 24000, "FLOAT")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    from emilab.cli.app import run

    folder = tmp_path_factory.mktemp("trained")
    for name in ("PD", "Random noise"):
        for number in range(10):
            write(folder / "files" / name / f"{number}.wav", name)
    assert (
        run(
            [
                "add",
                str(folder / "project"),
                str(folder / "files"),
                "--labels-from-folders",
                "--expert",
                "ann",
            ]
        )
        == 0
    )
    return folder / "project"


@pytest.fixture
def notices(monkeypatch):
    shown = []
    monkeypatch.setattr(watcher, "desktop_notice", lambda *texts: shown.append(texts))
    return shown


@pytest.fixture
def station(trained, tmp_path, cli, monkeypatch, notices):
    """Writes captures into a folder, and watches it once."""
    for module in (arrivals, watcher):
        monkeypatch.setattr(module, "SETTLED_AFTER_S", 0.01)
    shutil.copytree(trained, tmp_path / "project")
    (tmp_path / "in").mkdir()

    class Station:
        project = tmp_path / "project"

        def path(self, hour, phase):
            return tmp_path / "in" / "S1" / f"2026-11-02_{hour:02}_{phase}.wav"

        def capture(self, hour, faulty="", phases=("L1", "L2", "L3")):
            for phase in phases:
                write(self.path(hour, phase), "PD" if phase == faulty else "Random noise")

        def watch(self, *flags):
            code, out, self.errors = cli("watch", self.project, tmp_path / "in", "--once", "--json", *flags)
            return code, [json.loads(line) for line in out.splitlines()]

        def added(self):
            with Project.open(self.project) as project:
                return len(project.snapshot.recordings) - 20

    return Station()


def test_a_capture_is_judged_once_when_all_its_phases_are_there(station):
    station.capture(14, "L2", ("L1", "L2"))
    assert station.watch("--pattern", PATTERN) == (0, []) and "Waiting for more phases" in station.errors
    station.capture(14, phases=("L3",))
    code, lines = station.watch()
    assert [(line["asset"], line["time"][:16], line["signal"], line["label"]) for line in lines] == [
        ("S1", "2026-11-02T14:00", phase, "PD" if phase == "L2" else "Random noise")
        for phase in ("L1", "L2", "L3")
    ]
    assert (code, station.watch(), station.added()) == (0, (0, []), 1)


def test_an_alarm_needs_harmful_captures_in_a_row_across_runs(station, notices):
    codes = []
    for hour, faulty in enumerate(["L2", "", "L2", "L1", "L1", "L1", ""]):
        station.capture(hour, faulty)
        codes.append(station.watch("--pattern", PATTERN, "--alarm-after", 2)[0])
    assert codes == [0, 0, 0, 0, 3, 3, 0]
    assert len(notices) == 1 and "S1 · L1" in notices[0][1]
    assert (station.project / "watch" / "watch.log").read_text("utf-8").count("ALARM S1 · L1") == 1


def test_a_bad_file_is_logged_once_and_taken_when_it_is_mended(station):
    for hour in (1, 2):
        station.capture(hour)
    sound = station.path(1, "L3").read_bytes()
    station.path(1, "L3").write_bytes(sound[:30])
    assert len(station.watch("--pattern", PATTERN)[1]) == 3 and "01_L3.wav" in station.errors
    assert station.watch() == (0, []) and not station.errors
    station.path(1, "L3").write_bytes(sound)
    assert (len(station.watch()[1]), station.added()) == (3, 2)
    assert (station.project / "watch" / "watch.log").read_text("utf-8").count("\n") == 1


def test_a_file_whose_writer_paused_ends_as_one_recording(station):
    path = station.path(1, "x").parent.parent / "slow.csv"
    values = simulate_emi("PD", 1, duration_s=2).signals[0].values
    for count in (30_000, 48_000):
        np.savetxt(path, values[:count])
        station.watch("--rate", 24000)
    with Project.open(station.project) as project:
        assert [info.length for info in project.snapshot.recordings.values() if info.name == "slow.csv"] == [
            48_000
        ]


@pytest.mark.parametrize(
    ("step", "calls"), [("note_files", 0), ("note_files", 1), ("note_verdicts", 0), ("note_verdicts", 1)]
)
def test_a_crash_at_any_step_neither_loses_nor_repeats_a_verdict(station, monkeypatch, step, calls):
    for hour in (1, 2):
        station.capture(hour)
    original, allowed = getattr(journal.Journal, step), iter(range(calls))
    with monkeypatch.context() as patch:
        patch.setattr(
            journal.Journal,
            step,
            lambda *given: sys.exit(9) if next(allowed, None) is None else original(*given),
        )
        code, first = station.watch("--pattern", PATTERN)
    told = sorted((line["time"][11:13], line["signal"]) for line in first + station.watch()[1])
    assert (code, station.added()) == (9, 2)
    assert told == [(hour, phase) for hour in ("01", "02") for phase in ("L1", "L2", "L3")]


def test_without_a_model_nothing_reads_as_no_alarm(station, trained, cli):
    shutil.rmtree(station.project)
    Project.open(station.project, create=True).close()
    station.capture(1, "L1")
    assert station.watch("--pattern", PATTERN) == (1, []) and "wait to be judged" in station.errors
    cli("merge", station.project, trained)
    assert len(station.watch()[1]) == 3


def test_two_programs_never_watch_for_one_project(station):
    other = journal.Journal(station.project)
    assert station.watch()[0] == 1 and "already watching" in station.errors
    other.close()


def test_a_crash_just_after_adding_does_not_join_a_capture_to_itself(station, monkeypatch):
    station.capture(1)
    add = Project.add
    with monkeypatch.context() as patch:
        patch.setattr(Project, "add", lambda *given: add(*given) and sys.exit(9))
        assert station.watch("--pattern", PATTERN) == (9, [])
    assert [line["signal"] for line in station.watch()[1]] == ["L1", "L2", "L3"] and station.added() == 1


def test_captures_that_arrive_out_of_order_raise_their_one_alarm(station, notices):
    counts = []
    for hour in (4, 3, 1, 2, 0):
        station.capture(hour, "L2")
        station.watch("--pattern", PATTERN)
        counts.append(len(notices))
    assert counts == [0, 0, 1, 1, 1]
