import pytest

from emilab.core.errors import EmilabError
from emilab.formats.typed_values import frequency_hz, iso_time, number


@pytest.mark.parametrize(
    ("text", "separator", "value"),
    [
        ("1,5", ";", 1.5),
        ("1.234,5", ";", 1234.5),
        ("1,234.5", ";", 1234.5),
        ("1,200", ",", 1200),
        ("1 200", ";", 1200),
        ("1.250", ",", 1.25),
        ("１５", ",", 15),
        ("−2e3", ",", -2000),
    ],
)
def test_numbers(text, separator, value):
    assert number(text, separator) == value


@pytest.mark.parametrize("text", ["1,250", "1.250", "nan", "inf", "1_0", "about 3"])
def test_doubtful_numbers_are_refused(text):
    with pytest.raises(EmilabError, match=text):
        number(text, ";")


def test_frequencies():
    assert [frequency_hz(text) for text in ("150kHz", "1,5 MHz", "2.4mhz", "50 Hz", "60")] == [
        150e3,
        1.5e6,
        2.4e6,
        50,
        60,
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("20240321", "2024-03-21"),
        ("2024-03-21_14-30-05", "2024-03-21T14:30:05"),
        ("2024-03-21 14:30+02:00", "2024-03-21T14:30:00+02:00"),
        ("2024/03/01", "2024-03-01"),
        ("01.03.2024 08:15", "2024-03-01T08:15:00"),
        ("3/21/2024 2:30 PM", "2024-03-21T14:30:00"),
        ("1 March 2024", "2024-03-01"),
        ("1 March 2024 2pm", "2024-03-01T14:00:00"),
    ],
)
def test_times(text, expected):
    assert iso_time(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "01/02/2024",
        "March 2024",
        "14:30",
        "45372",
        "2024h" + "9" * 30 + "h",
        "2024-13-01",
        "1 May 2024 10:00 CST",
    ],
)
def test_doubtful_times_are_refused(text):
    with pytest.raises(EmilabError, match=text):
        iso_time(text)
