from pathlib import Path

import pytest

from emilab.core.errors import EmilabError
from emilab.workflows.importing.pattern import NamePattern


@pytest.mark.parametrize(
    ("pattern", "path", "details"),
    [
        (
            "{site}/{asset}_{time}",
            "North/GT_1_20240321_1430.wav",
            {"site": "North", "asset": "GT_1", "time": "2024-03-21T14:30:00"},
        ),
        (
            r"{Site}\*\{asset} {tuned}.WAV",
            "North/day 1/T1 1.5MHz.wav",
            {"site": "North", "asset": "T1", "tuned_hz": 1.5e6},
        ),
        ("{tuned}kHz", "150kHz.wav", {"tuned_hz": 150e3}),
        ("{asset}_*", "T1_take_2.wav", {"asset": "T1"}),
        ("*_{point}", "T1_take_CT2.wav", {"point": "CT2"}),
        ("*{time}", "Litter20241219113124.wav", {"time": "2024-12-19T11:31:24"}),
        ("({asset})+", "(007)+.wav", {"asset": "007"}),
    ],
)
def test_details(pattern, path, details):
    assert NamePattern(pattern).read(Path("/survey", path)).details == details


@pytest.mark.parametrize(
    ("pattern", "name", "cause"),
    [
        ("{site}_{asset}", "a_b_c.wav", "could be “a” or “a_b”"),
        ("{site}_{asset}", "a.wav", "does not fit"),
        ("{time}", "20241399.wav", "not a date"),
        ("{time}", "01-02-2024.wav", "could be"),
    ],
)
def test_nothing_is_guessed(pattern, name, cause):
    with pytest.raises(EmilabError, match=cause):
        NamePattern(pattern).read(Path(name))


@pytest.mark.parametrize("pattern", ["{plant}", "{site", "site", "{site}_{site}", "{site}{asset}"])
def test_a_senseless_pattern_is_refused(pattern):
    with pytest.raises(EmilabError):
        NamePattern(pattern)
