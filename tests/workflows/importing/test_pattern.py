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
        ("{asset}/{time}", "S1/2026/11/02/1400.wav", {"asset": "S1", "time": "2026-11-02T14:00:00"}),
        ("{time}/{asset}", "2026/11/02/S1.wav", {"asset": "S1", "time": "2026-11-02"}),
        ("{asset}_{time}", "S_1_2026-11-02_14.wav", {"asset": "S_1", "time": "2026-11-02T14:00:00"}),
        ("{time}", "2026110214.wav", {"time": "2026-11-02T14:00:00"}),
        ("{time}_{point}", "2026-11-02_14.wav", {"time": "2026-11-02", "point": "14"}),
        ("{time}_{asset}", "20261102_1400_Zug.wav", {"time": "2026-11-02T14:00:00", "asset": "Zug"}),
        ("{asset}_{time}", "S1_1793628000.wav", {"asset": "S1", "time": "2026-11-02T14:00:00+00:00"}),
        ("{time}", "1793628000250.wav", {"time": "2026-11-02T14:00:00.250000+00:00"}),
        ("{time}", "20261102T140000Z.wav", {"time": "2026-11-02T14:00:00+00:00"}),
        ("{time}", "2026-11-02T14-00-00+0530.wav", {"time": "2026-11-02T14:00:00+05:30"}),
        ("{time}", "20261102_1400-0500.wav", {"time": "2026-11-02T14:00:00-05:00"}),
        ("{time}", "2026-11-02T14:00:00-03:30.wav", {"time": "2026-11-02T14:00:00-03:30"}),
        ("{time}", "2026-11-02_14_UTC+01.wav", {"time": "2026-11-02T14:00:00+01:00"}),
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
