"""Phases that arrive one after another."""

import json
from itertools import permutations
from pathlib import Path

import pytest

from emilab.formats.options import ReadOptions
from emilab.workflows.importing.settings import ImportSettings
from tests.workflows.importing.imports import add, apply, held, write_signals

PATTERN = "{asset}_{phase}"


@pytest.mark.parametrize("order", list(permutations("ABC")), ids="".join)
@pytest.mark.parametrize("whole_folder", [True, False])
def test_late_phases_end_as_one_recording_with_its_labels(project, tmp_path, order, whole_folder):
    folder = tmp_path / "in"
    for phase in order:
        file = write_signals(folder, f"T1_{phase}.wav") / f"T1_{phase}.wav"
        assert len(add(project, folder if whole_folder else file, pattern=PATTERN).added) == 1
        if phase == order[0]:
            apply(project, tmp_path / "t.csv", f"file,label,sensor\nT1_{phase}.wav,PD,HFCT\n")
        if not whole_folder:
            file.unlink()
    write_signals(folder, "T1_A.wav", "T1_B.wav", "T1_C.wav")
    assert not add(project, folder, pattern=PATTERN).added
    assert not add(project, folder / "T1_B.wav", pattern=PATTERN).added
    (info,) = project.snapshot.recordings.values()
    assert ([signal.name for signal in info.signals], info.details.sensor) == (["A", "B", "C"], "HFCT")
    assert held(project, "channel") == [("T1_A+B+C.wav", "PD", "ABC".index(order[0]))]


def test_a_new_capture_under_an_old_name_is_not_mixed_with_the_old(project, tmp_path):
    folder = write_signals(tmp_path / "in", "T1_A.wav", "T1_B.wav", "T1_2_C.wav", "other.wav")
    add(project, *folder.glob("T1*"), pattern=PATTERN)
    before = set(project.snapshot.recordings)
    (folder / "other.wav").replace(folder / "T1_A.wav")
    (added,) = add(project, folder / "T1_A.wav", pattern=PATTERN).added
    assert len(added.signals) == 1 and before < set(project.snapshot.recordings)


def test_settings_survive_json(tmp_path):
    read = ReadOptions(rate_hz=5.0, metadata=tmp_path / "m.csv")
    for settings in (ImportSettings(), ImportSettings(read, "line", PATTERN, tables=(Path.cwd() / "t.csv",))):
        assert ImportSettings.from_json(json.loads(json.dumps(settings.to_json()))) == settings
