import json
from dataclasses import replace

import pytest

from emilab import EmilabError
from emilab.dsp.pulses.settings import DEFAULT, PAPER, PAPER_RULES, PulseSettings


@pytest.mark.parametrize(
    "settings", [DEFAULT, PAPER, replace(PAPER, regular=False, areas_deg=((350, 20), (170, 200)))]
)
def test_settings_survive_json(settings):
    restored = PulseSettings.from_json(json.loads(json.dumps(settings.to_json())))
    assert restored == settings
    assert hash(restored) == hash(settings)


def test_absent_settings_take_their_defaults_and_unknown_ones_are_passed_over():
    assert PulseSettings.from_json(None) == DEFAULT
    assert PulseSettings.from_json({"threshold": 12, "later": 1}) == replace(DEFAULT, threshold=12)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("detector", "magic"),
        ("wavelet", ["db4"]),
        ("threshold", 0),
        ("threshold", "8"),
        ("threshold", float("nan")),
        ("max_ratio", True),
        ("symmetric", "yes"),
        ("clipped", None),
        ("areas_deg", [[0, 75]]),
        ("areas_deg", [[0, 75], [180, 400]]),
        ("areas_deg", [[10, 10], [180, 255]]),
    ],
)
def test_a_wrong_value_is_named(name, value):
    with pytest.raises(EmilabError, match=name):
        PulseSettings.from_json({name: value})


def test_the_papers_rules_are_on_for_a_line_with_a_sine_and_in_its_preset():
    assert set(PAPER_RULES) <= set(DEFAULT.rules_on(line_with_sine=True))
    assert DEFAULT.rules_on(line_with_sine=False) == ("clipped", "other_phase", "echo")
    assert PAPER.rules_on(line_with_sine=False) == PAPER_RULES
    assert "regular" not in replace(DEFAULT, regular=False).rules_on(line_with_sine=True)


def test_only_the_detectors_own_settings_call_for_a_new_detection():
    assert replace(DEFAULT, max_ratio=0.5, regular=True).for_detecting == DEFAULT.for_detecting
    assert replace(DEFAULT, threshold=5).for_detecting != DEFAULT.for_detecting


def test_the_papers_ten_samples_are_a_time():
    assert [PAPER.reach(rate_hz) for rate_hz in (20e6, 40e6, 40.0001e6, 24e3)] == [10, 20, 20, 10]


@pytest.mark.parametrize("settings", [DEFAULT, PAPER])
def test_settings_that_version_0_1_stored_mean_the_same(settings):
    stored = {
        name: value for name, value in settings.to_json().items() if name not in ("echo", "stated_level")
    }
    assert PulseSettings.from_json(stored) == settings
