import csv

import numpy as np
import pandas as pd
import pytest

from emilab.formats import long_table
from emilab.formats.long_table import write_long_table


def block(values, names):
    return {"x": np.array(values, float), "name": np.array(names, object), "unit": "=µV", "kept": True}


BLOCKS = [block([], []), block([0.1, 1 / 3], ["=1+1", None]), block([np.inf], ['a,"b"\nc'])]


@pytest.fixture(params=[1, 1 << 20], autouse=True)
def row_group_bytes(request, monkeypatch):
    monkeypatch.setattr(long_table, "_ROW_GROUP_BYTES", request.param)


def test_csv_keeps_numbers_exact_and_text_from_being_a_formula(tmp_path):
    write_long_table(tmp_path / "a.csv", BLOCKS)
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [float(row["x"]) for row in rows] == [0.1, 1 / 3, np.inf]
    assert [row["name"] for row in rows] == ["'=1+1", "", 'a,"b"\nc']
    assert {row["unit"] for row in rows} == {"'=µV"}


def test_parquet_keeps_text_as_it_is(tmp_path):
    write_long_table(tmp_path / "a.parquet", BLOCKS)
    table = pd.read_parquet(tmp_path / "a.parquet")
    assert table["name"].fillna("none").tolist() == ["=1+1", "none", 'a,"b"\nc']
    assert table["kept"].tolist() == [True] * 3


def test_a_table_without_rows_has_its_header(tmp_path):
    write_long_table(tmp_path / "a.csv", BLOCKS[:1])
    assert list(pd.read_csv(tmp_path / "a.csv")) == ["x", "name", "unit", "kept"]
