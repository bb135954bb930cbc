import pickle
from dataclasses import fields, replace

import numpy as np
import pytest

from emilab.core.asset import Asset
from emilab.core.recording import Recording, Signal
from emilab.core.source import Source
from emilab.dsp.arrays import nearest
from emilab.dsp.pulses.settings import DEFAULT
from emilab.learn.detectors import settings_key
from emilab.project import edits
from emilab.workflows.analysis.detection import PulseSearch, detector_settings, saving_settings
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


def test_cached_pulses_are_the_same_and_give_way_to_changed_details(project):
    def search():
        return PulseSearch.of(project.snapshot, *infos_of(project), project.cache)

    first, again = search().run()[0], search()._replace(load=None).run()[0]
    for field in fields(first.pulses):
        assert np.array_equal(getattr(first.pulses, field.name), getattr(again.pulses, field.name))
    assert (again.mains.hz, again.sine_amplitude, again.source_ids) == (
        first.mains.hz,
        first.sine_amplitude,
        ("",),
    )
    changes = {"phase_shift_deg": 30.0, "microvolts_per_unit": 100.0}
    project.commit(
        "Edit", [edits.set_detail(search().info.id, name, value) for name, value in changes.items()]
    )
    changed = search().run()[0].pulses
    assert changed.rejected_by == [None, "symmetric", "outside_areas"]
    assert changed.height == pytest.approx(100 * first.pulses.height)


def test_an_assets_settings_take_the_place_of_the_projects_until_it_follows_them_again(project):
    (info,) = infos_of(project)
    project.commit(
        "Edit", [edits.set_detail(info.id, "site", "North"), edits.set_detail(info.id, "asset", "T1")]
    )
    north, south = Asset("North", "T1"), Asset("South", "T1")
    for threshold, for_asset, expected in ((60, True, [60, 8]), (20, False, [20, 20])):
        settings = replace(DEFAULT, threshold=threshold)
        project.commit(
            "Tune", saving_settings(project.snapshot, "line", north, settings, for_asset=for_asset)
        )
        assert [
            detector_settings(project.snapshot, "line", each).threshold for each in (north, south)
        ] == expected
        assert PulseSearch.of(project.snapshot, *infos_of(project)).settings == settings


def test_what_experts_stored_outlasts_a_change_of_detector(project):
    (info,) = infos_of(project)
    for name, role, sample in (("a", "source", 15_000), ("b", "kept", 9000), ("c", "rejected", 5000)):
        project.commit(
            "Edit",
            edits.put_record(Source(name * 32, info.id, 0, (sample,), "Ada", "2025-01-01T00:00:00", role)),
        )
    search = PulseSearch.of(project.snapshot, info)
    for settings in (DEFAULT, replace(DEFAULT, detector="wavelet", threshold=20)):
        found = search._replace(settings=settings).run()[0]
        pulses = found.pulses[nearest(found.pulses.sample, np.array([5000, 9000, 15_000]))]
        assert pulses.rejected_by == ["by_hand", None, None]
        assert [found.source_ids[number] for number in pulses.source] == ["", "", "a" * 32]


def test_a_search_and_its_answer_pass_between_processes(project):
    search = pickle.loads(pickle.dumps(PulseSearch.of(project.snapshot, *infos_of(project))))
    assert pickle.loads(pickle.dumps(search.run()))[0].pulses.sample.tolist() == [5000, 9000, 15_000]
