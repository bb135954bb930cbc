import numpy as np
import pytest

from emilab.core.recording import Frames, Recording, Signal
from emilab.core.scan import Scan, Trace
from emilab.project import edits
from emilab.project.project import Project
from emilab.project.signal_files import DamagedSamples
from tests.projects import infos_of, make_project, noise

RAMP = np.arange(600_000)
RECORDINGS = {
    "one type": noise(0, 2, 600_000),
    "two types": Recording((Signal("a", RAMP % 100), Signal("b", RAMP / 7)), 1e6),
    "pulse set": Recording(noise(1).signals, 1e8, frames=Frames(np.arange(40.0), np.full(40, np.nan))),
}
DAMAGE = {
    "zeroed": lambda data: bytes(len(data)),
    "zeroed behind its header": lambda data: data[:128] + bytes(len(data) - 128),
    "one bit": lambda data: data[:-1] + bytes([data[-1] ^ 1]),
    "cut short": lambda data: data[:200],
    "emptied": lambda data: b"",
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("kind", RECORDINGS)
def test_damage_is_named_spares_the_shown_samples_and_is_mended_by_the_original(tmp_path, kind, damage):
    original = RECORDINGS[kind]
    with make_project(tmp_path, [(original, None)]) as project:
        (info,) = infos_of(project)
        shown = project.snapshot.load(info)
        for path in tmp_path.glob("signals/*/*.npy"):
            path.write_bytes(DAMAGE[damage](path.read_bytes()))
            assert np.array_equal(shown.signals[-1].values, original.signals[-1].values)
            with pytest.raises(DamagedSamples, match="damaged"):
                project.snapshot.load(info)
            project.stage(original, "again")
            assert np.array_equal(project.snapshot.load(info).signals[0].values, original.signals[0].values)


def test_a_scan_comes_back_as_it_was_and_undoes(tmp_path):
    traces = tuple(Trace("t", "peak", "dBµV", np.arange(1.0, n), np.sin(np.arange(1.0, n))) for n in (5, 9))
    with Project.open(tmp_path, create=True) as project:
        info = project.stage_scan(Scan(traces), "scan.csv")
        project.commit("Add", edits.put_record(info))
        assert project.snapshot.scans == {info.id: info}
        assert np.array_equal(project.files.load_scan(info).traces[1].level, traces[1].level)
        project.undo()
        assert not project.snapshot.scans
