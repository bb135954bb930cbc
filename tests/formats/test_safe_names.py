import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emilab.formats.safe_names import distinct_names, safe_name


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Minor PD", "Minor PD"),
        ("Lichtbögen 电晕", "Lichtbögen 电晕"),
        ("../x", "_x"),
        ("..", "_"),
        ("", "_"),
        ("C:\\a", "C__a"),
        ("CON", "_CON"),
        ("nul.txt", "_nul.txt"),
        ("com1 ", "_com1"),
        ("Contact", "Contact"),
        ("why?. ", "why_"),
    ],
)
def test_safe_name(text, name):
    assert safe_name(text) == name


def test_names_that_one_file_system_would_confuse_differ():
    texts = ["PD", "pd", "pd (2)", "a/b", "a:b", "é", "e\u0301"]
    assert distinct_names(texts) == ["PD", "pd (2)", "pd (2) (2)", "a_b", "a_b (2)", "é", "é (2)"]


@given(st.lists(st.text(max_size=150), max_size=6))
def test_any_texts_give_distinct_single_components(texts):
    names = distinct_names(texts * 2)
    assert len({unicodedata.normalize("NFD", name).casefold() for name in names}) == 2 * len(texts)
    for name in names:
        assert re.fullmatch(r'[^<>:"/\\|?*\x00-\x1f]+', name)
        assert name == name.strip(". ")
        assert len(name.encode()) <= 255
