import pandas as pd
import pytest
from openpyxl import Workbook

from emilab.core.errors import EmilabError
from emilab.formats.labels.headings import COLUMNS
from emilab.formats.labels.table import is_label_table, label_rows, read_label_table
from emilab.project.edits import put_label
from tests.projects import make_label, make_project, noise


def read(tmp_path, content, encoding="utf-8"):
    path = tmp_path / "labels.csv"
    path.write_bytes(content.encode(encoding))
    return read_label_table(path)


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        ("file,label,start_s,stop_s,asset\nä.wav,PD,0.5,1.5,GT 1\n", "utf-8"),
        ("sep=;\r\nFile;Label;Start (s);Stop (s);Asset\r\nä.wav;PD;0,5;1,5;GT 1\r\n;;;;\r\n", "utf-8-sig"),
        ("FILE NAME\tClass\tstart s\tend s\tASSET\rä.wav\tPD\t0.5\t1.5\tGT\xa01", "utf-8"),
        (
            'Site "N", May\n\n,file, label, start_s, stop_s, asset\n\n0, "ä.wav", PD , .5, 1.5, GT 1,,\n',
            "utf-8",
        ),
    ],
)
def test_every_way_of_saving_gives_the_same_row(tmp_path, content, encoding):
    table = read(tmp_path, content, encoding)
    (row,) = table.rows
    assert (row.file, row.label, row.start_s, row.stop_s, row.details) == (
        "ä.wav",
        "PD",
        0.5,
        1.5,
        {"asset": "GT 1"},
    )
    assert not table.problems and is_label_table(table.path)


def test_a_bad_row_is_named_and_the_rest_are_read(tmp_path):
    table = read(
        tmp_path, "file,label,start_sample,stop_sample\na,PD,x,2\nb,PD,1,\n,PD,,\nc,PD,1,2,loud\nd,PD,NA,NA\n"
    )
    assert [row.file for row in table.rows] == ["d"]
    for problem, cause in zip(
        table.problems,
        (
            "Row 2: in the column start_sample, “x”",
            "Row 3: a span",
            "Row 4: it names no",
            "Row 5: it has more",
        ),
        strict=True,
    ):
        assert problem.startswith(cause)


@pytest.mark.parametrize(
    ("content", "encoding", "cause"),
    [
        ("", "utf-8", "not a label table"),
        ("file,label\na,Частичный разряд\n", "cp1251", "--encoding"),
        ('file,label\na,"PD\nb,PD\n', "utf-8", "Line 2 .* quotation mark"),
        ("file,label,Label\n", "utf-8", "two columns"),
        ("file,label,start,end\na,PD,1,2\n", "utf-8", "start_sample"),
        ("file,label,von,bis\na,PD,1,2\n", "utf-8", "“von” .* spans"),
        ("file,label,t1,t2\na,PD,1,2\n", "utf-8", "“t1” .* spans"),
        ("file,label,time_s,duration_s\na,PD,1,2\n", "utf-8", "“time_s” .* spans"),
        ("PK\x03\x04" + "\0" * 26 + "mimetypeapplication/vnd.oasis", "utf-8", "OpenDocument"),
        ("PK\x03\x04 cut off", "utf-8", "damaged"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(tmp_path, content, encoding, cause):
    with pytest.raises(EmilabError, match=cause):
        read(tmp_path, content, encoding)


@pytest.mark.parametrize(
    "content",
    [
        'file,label,From (s),To (s),date\na,PD,"0,5","1,250",03/04/2024\nb,PD,,,21/04/2024\n',
        "file;label;start_s;stop_s;date\na;PD;0,5;1,250;4/3/2024\nb;PD;;;4/21/2024\n",
        "file;label;start_s;stop_s;date\na;PD;0.5;1.250;03.04.2024\n",
    ],
)
def test_other_cells_settle_a_decimal_mark_or_the_order_of_a_date(tmp_path, content):
    row = read(tmp_path, content).rows[0]
    assert (row.start_s, row.stop_s, row.details) == (0.5, 1.25, {"time": "2024-04-03"})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('file,label,start_s,stop_s\na,PD,1,"1,250"\n', "1.25 or 1250"),
        ("file\tlabel\tstart_sample\tstop_sample\na\tPD\t1.000\t2.000\n", "1 or 1000"),
        ("file,label,start_s,stop_s\na,,1,2\n", "a span and no label"),
        ("file,label,start_sample,stop_sample,start,end\na,PD,,,1,2\n", "“start” seems to mark a span"),
    ],
)
def test_a_doubtful_span_is_refused(tmp_path, content, cause):
    table = read(tmp_path, content)
    assert not table.rows and cause in table.problems[0]


def test_a_merged_cell_speaks_for_all_its_rows(tmp_path):
    frame = pd.DataFrame({"asset": "T1", "label": ["PD", "PD", "Corona"], "file": list("abc"), "note": ""})
    frame.set_index(["asset", "label", "file"]).to_excel(tmp_path / "labels.xlsx")
    rows = read_label_table(tmp_path / "labels.xlsx").rows
    assert [(row.label, row.details["asset"]) for row in rows] == [
        ("PD", "T1"),
        ("PD", "T1"),
        ("Corona", "T1"),
    ]


def test_other_programs_ids_are_not_taken_for_ours(tmp_path):
    table = read(tmp_path, "file,label,label_id,recording_id,weather\na,PD,3,17,wet\n")
    assert (table.rows[0].label_id, table.rows[0].recording_id, table.ignored_columns) == (
        "",
        "",
        ["weather"],
    )


def test_a_workbook_is_read_from_the_sheet_with_the_labels(tmp_path):
    book = Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet()
    for row in (
        ["Survey"],
        [],
        ["file", "label", "asset", "start_s", "stop_s"],
        [12, "PD", 52007.0, 1.234, 2],
    ):
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    (row,) = read_label_table(tmp_path / "t.xlsx").rows
    assert (row.place, row.file, row.details, row.start_s) == ("Row 4", "12", {"asset": "52007"}, 1.234)


def test_rows_carry_the_resolved_state(tmp_path):
    with make_project(tmp_path, [(noise(seed), "PD") for seed in range(3)]) as project:
        _, disputed, settled = project.snapshot.recordings.values()
        overruled = project.snapshot.labels[settled.id][0]
        more = [
            make_label(project, disputed, "Corona", expert="bo"),
            make_label(project, settled, "Corona", expert="bo", settles=(overruled.id,)),
        ]
        project.commit("", map(put_label, more))
        states = [row[COLUMNS.index("state")] for row in label_rows(project.snapshot)]
        assert states == ["agreed", "disputed", "disputed", "overruled", "agreed"]
        assert len(list(label_rows(project.snapshot, [settled]))) == 2


def test_no_instrument_file_passes_for_a_label_table(shared):
    tables = [path for path in (shared / "formats").rglob("*.*") if is_label_table(path)]
    assert {path.parent.name for path in tables} == {"labels", "many_spans"}
