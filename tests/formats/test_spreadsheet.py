import csv
import zipfile

import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from emilab.core.errors import EmilabError
from emilab.formats.spreadsheet import TABLE_SUFFIXES, sheets, write_table

AWKWARD = [
    *("=1+1", "+1", "-1", "@SUM(A1)", "<b>", "007", "NA", "1e5", "1-2", "TRUE", "#N/A", "Mar-1"),
    *(
        "'tis",
        "'=1",
        "''",
        " padded ",
        "a\nb",
        "a\r\nb",
        "\r",
        "\t",
        'say "x"',
        "a,b;c",
        "_x0041_",
        "\x00\x1b",
        "Müller ✅",
    ),
]


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
@given(st.lists(st.text(min_size=1), min_size=1, max_size=8))
@example(AWKWARD)
def test_text_comes_back_exactly(tmp_path, suffix, texts):
    path = tmp_path / f"table{suffix}"
    write_table(path, ["text", "count"], [[text, 3] for text in texts])
    assert list(next(sheets(path)).rows) == [["text", "count"], *([text, "3"] for text in texts)]


def test_csv_marks_only_what_a_spreadsheet_would_change(tmp_path):
    write_table(tmp_path / "t.csv", list("abcdefg"), [["=1+1", "007", "3/4", "52007", "1.wav", "<b>", -1.5]])
    with (tmp_path / "t.csv").open(newline="", encoding="ascii") as file:
        assert list(csv.reader(file))[1] == ["'=1+1", "'007", "'3/4", "52007", "1.wav", "<b>", "-1.5"]


def test_a_csv_saved_again_as_a_workbook_keeps_its_text(tmp_path):
    texts = ["007", "=1+1", "1-2", "'=1", "'tis"]
    write_table(tmp_path / "t.csv", ["asset"], [[text] for text in texts])
    pd.read_csv(tmp_path / "t.csv").to_excel(tmp_path / "t.xlsx", index=False)
    assert [text for sheet in sheets(tmp_path / "t.xlsx") for (text,) in sheet.rows] == ["asset", *texts]


def test_xlsx_holds_no_formula(tmp_path):
    write_table(tmp_path / "t.xlsx", ["note"], [["=1+1"], ["#N/A"]])
    xml = zipfile.ZipFile(tmp_path / "t.xlsx").read("xl/worksheets/sheet1.xml").decode()
    assert "<f>" not in xml and 't="e"' not in xml and "<t>=1+1</t>" in xml


def test_parquet_keeps_types(tmp_path):
    write_table(tmp_path / "t.parquet", ["text", "count", "blank"], [["007", 2, None]])
    assert pd.read_parquet(tmp_path / "t.parquet").iloc[0].tolist()[:2] == ["007", 2]


def test_text_too_long_for_xlsx_is_refused_not_cut(tmp_path):
    with pytest.raises(EmilabError, match="too long"):
        write_table(tmp_path / "t.xlsx", ["note"], [["x" * 40_000]])
    assert not list(tmp_path.iterdir())
