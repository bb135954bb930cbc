from collections import Counter, defaultdict

import numpy as np

from emilab.core.profile import guess_profile
from emilab.simulate.emi import EMI_CLASSES
from emilab.simulate.line import LINE_CLASSES
from emilab.simulate.survey import simulate_survey, simulate_visits


def test_classes_are_equally_common_and_spread_over_assets():
    survey = list(simulate_survey("emi", 36, duration_s=0.05))
    assets = defaultdict(set)
    for recording, (name,) in survey:
        assets[name].add(recording.details.asset)
    assert Counter(classes for _, classes in survey) == {(name,): 4 for name in EMI_CLASSES}
    assert {len(found) for found in assets.values()} == {4}


def test_names_are_neutral_and_details_filled():
    survey = [recording for recording, _ in simulate_survey("emi", 12, duration_s=0.05)]
    assert [recording.name for recording in survey] == [f"emi-{number:03}" for number in range(1, 13)]
    for details in (recording.details for recording in survey):
        assert all((details.site, details.point, details.sensor, details.tuned_hz, details.simulated))
    times = [recording.details.time for recording in survey]
    assert times == sorted(set(times))


def test_the_seed_decides():
    first, again, other = (next(simulate_survey("emi", 9, seed, duration_s=0.05)) for seed in (1, 1, 2))
    assert np.array_equal(first.recording.signals[0].values, again.recording.signals[0].values)
    assert not np.array_equal(first.recording.signals[0].values, other.recording.signals[0].values)


def test_a_line_survey_has_a_class_for_each_phase():
    survey = list(simulate_survey("line", 7))
    assert {name for _, classes in survey for name in classes} == set(LINE_CLASSES)
    for recording, classes in survey:
        assert len(classes) == len(recording.signals) == 3
        assert guess_profile(recording.rate_hz, recording.length) == "line"


def test_at_the_second_visit_one_assets_pd_has_grown_and_nothing_else_has_changed():
    levels = defaultdict(list)
    for recording, truths in simulate_visits(0.5):
        details = recording.details
        place = (details.site, details.asset, details.point, details.tuned_hz, truths[0].class_name)
        levels[place].append(20 * np.log10(np.quantile(recording.signals[0].values, 0.999)))
    changed = {place for place, (before, after) in levels.items() if abs(after - before) > 2}
    assert {(asset, name) for _, asset, _, _, name in changed} == {("Generator 1", "PD")}
    assert all(levels[place][1] > levels[place][0] + 6 for place in changed)
