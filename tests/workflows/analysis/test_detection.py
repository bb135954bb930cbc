import pickle
from dataclasses import replace

import pytest

from emilab.core.recording import Recording, Signal
from emilab.dsp.pulses.settings import DEFAULT
from emilab.project import edits
from emilab.workflows.analysis.detection import PulseFinder, PulseSearch, settings_key
from tests.dsp.pulses.signals import added, decaying, noise, sine
from tests.projects import infos_of, make_project


@pytest.fixture
def project(tmp_path):
    shapes = {5000: decaying(3), 9000: decaying(3, 8, 6), 15_000: decaying(0.5)}
    values = added(10 * sine(100_000, 5e6) + noise(100_000, level=0.02), shapes)
    with make_project(tmp_path / "project", [(Recording((Signal("L1", values),), 5e6), None)]) as opened:
        yield opened


def test_the_projects_settings_for_the_recordings_profile_apply(project):
    (info,) = infos_of(project)
    assert PulseSearch.of(project.snapshot, info).run()[0].pulses.rejected_by == [None, "symmetric", None]
    lenient = replace(DEFAULT, symmetric=False, threshold=60).to_json()
    project.commit("Tune", [edits.set_setting(settings_key("emi"), lenient)])
    assert len(PulseSearch.of(project.snapshot, info).run()[0].pulses) == 3
    project.commit("Tune", [edits.set_setting(settings_key("line"), lenient)])
    assert PulseSearch.of(project.snapshot, info).run()[0].pulses.rejected_by == [None, None]


def test_a_remembered_answer_gives_way_to_changed_details(project):
    finder, (info,) = PulseFinder(), infos_of(project)
    first = finder.find(project.snapshot, info)
    assert finder.find(project.snapshot, info) is first
    changes = {"phase_shift_deg": 30.0, "microvolts_per_unit": 100.0}
    project.commit("Edit", [edits.set_detail(info.id, name, value) for name, value in changes.items()])
    changed = finder.find(project.snapshot, *infos_of(project))[0].pulses
    assert changed.rejected_by == [None, "symmetric", "outside_areas"]
    assert changed.height == pytest.approx(100 * first[0].pulses.height)


def test_a_search_and_its_answer_pass_between_processes(project):
    search = pickle.loads(pickle.dumps(PulseSearch.of(project.snapshot, *infos_of(project))))
    assert pickle.loads(pickle.dumps(search.run()))[0].pulses.sample.tolist() == [5000, 9000, 15_000]
