"""Each form of a text table gives the clean result, or a message with the cause."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emilab.formats.finding import find_signal_files
from emilab.formats.reading import NeedsOption, ReadOptions, UnreadableFile, read_each
from tests.formats.text_forms import (
    BODY,
    CLEAN,
    FIXED,
    LENGTH,
    ONE_COLUMN,
    ROWS,
    SAME,
    TIMES,
    VALUES,
    german,
    rows_of,
    with_line,
)


@pytest.fixture
def read(tmp_path):
    def call(text, encoding="utf-8", **answers):
        path = tmp_path / "Überschlag 测试.csv"
        path.write_bytes(text.encode(encoding))
        return list(read_each(path, ReadOptions(**answers)))

    return call


@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_clean_result(read, form):
    (recording,) = read(SAME[form])
    assert recording.rate_hz == 2000
    np.testing.assert_array_equal([signal.values for signal in recording.signals], VALUES)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_micro_survives_every_encoding(read, encoding):
    text = "Time (µs),U (µV),I (mA)\n" + rows_of(lambda t, a, b: f"{t * 1e6:.0f},{a},{b}")
    (recording,) = read(text, encoding)
    assert recording.rate_hz == 2000
    assert [(signal.name, signal.unit) for signal in recording.signals] == [("U", "µV"), ("I", "mA")]


@pytest.mark.parametrize(
    "text",
    [
        ONE_COLUMN,
        german(ONE_COLUMN),
        "voltage\n" + ONE_COLUMN + "\n\n",
        "2026-05-01 12:00:00\n" + ONE_COLUMN,
        ONE_COLUMN.replace("\n", "\n\n"),
        ONE_COLUMN.replace("\n", ",\n"),
        ONE_COLUMN.replace("\n", ","),
        ONE_COLUMN.replace("\n", " "),
        "".join(f"{index}\t{value}\n" for index, value in enumerate(VALUES[0], 1)),
        "Time,U\n" + "".join(f"{4 * index},{value}\n" for index, value in enumerate(VALUES[0])),
        ",0\n" + "".join(f"{index},{value}\n" for index, value in enumerate(VALUES[0])),
        "Time (h),U\n" + rows_of(lambda t, a, b: f"{t},{a}"),
        "Angle,U\n" + rows_of(lambda t, a, b: f"{t * 1800},{a}"),
        "Время мс,U\n" + rows_of(lambda t, a, b: f"{t * 1e3},{a}"),
        "Time,U\n" + rows_of(lambda t, a, b: f"{45000.4 + t / 86400:.12f},{a}"),
        "Max sample rate: 1 GS/s\nSample rate: 2 kS/s\nU\n" + ONE_COLUMN,
        "Sample rate: 2*10^3\nU\n" + ONE_COLUMN,
    ],
    ids=range(17),
)
def test_a_file_without_a_rate_asks_for_it(read, text):
    with pytest.raises(NeedsOption, match="--rate") as raised:
        read(text)
    assert str(abs(VALUES[0, 0]))[:3] in raised.value.preview
    (recording,) = read(text, rate_hz=5.0)
    assert recording.rate_hz == 5
    np.testing.assert_array_equal([signal.values for signal in recording.signals], VALUES[:1])


@pytest.mark.parametrize(
    ("text", "units"),
    [
        ("Time(s),CH1V,CH2V\n" + BODY, ["V", "V"]),
        ("time,U / mV,noise_uV\n" + BODY, ["mV", "µV"]),
        ("Vertical Units,CH1:V CH2:A,,\nSecond,Value,Value\n" + BODY, ["V", "A"]),
        ("Vertical Units,V,\nVertical Scale,0.05,\nWaveform Data,\n" + "-19,\n3,\n" * 9, [None]),
        (
            "TIMESTAMP,RECORD,A,B\nTS,RN,mV,V\n" + rows_of(lambda t, a, b: f"{t},{t * 2e3:.0f},{a},{b}"),
            ["mV", "V"],
        ),
        ("time,a,b\ns,-,V\n" + BODY, [None, "V"]),
        ("time,Level min,Current\n" + BODY, [None, None]),
    ],
    ids=range(7),
)
def test_units(read, text, units):
    assert [signal.unit for signal in read(text, rate_hz=5.0)[0].signals] == units


@pytest.mark.parametrize("word", ["∞", "Infinity", "9.9E+37"])
def test_an_over_range_sample_keeps_its_row(read, word):
    first, second = read(with_line(3, f"0.0005,{word},1.0"))[0].signals
    assert (first.clipped, second.clipped) == (True, False)
    assert (len(first), first.values[1]) == (LENGTH, VALUES[0].max())


def test_timestamps_a_second_apart_are_one_hertz(read):
    assert (
        read("".join(f"2026-05-01 12:00:{second:02}+02:00,{second % 3}\n" for second in range(20)))[0].rate_hz
        == 1
    )


def test_words_right_below_the_samples_are_named(read):
    (recording,) = read(ONE_COLUMN + "OVERLOAD\n", rate_hz=5.0)
    assert recording.length == LENGTH and "“OVERLOAD”" in recording.details.note
    assert not read(SAME["footer"])[0].details.note


def test_a_bare_length_and_interval_are_no_samples(read):
    (recording,) = read("100\n1e-06\n50\n0.5\n" + "0.25\n-0.5\n" * 50, rate_hz=5.0)
    assert list(recording.signals[0].values) == [0.25, -0.5] * 50 and "4 lines" in recording.details.note


@pytest.mark.parametrize("setting", ["Abtastrate: 10.000 Hz", "Sample Rate,10,000"])
def test_a_rate_that_may_have_thousands_is_asked_for(read, setting):
    with pytest.raises(NeedsOption, match="--rate"):
        read(f"{setting}\na,b\n" + rows_of(lambda t, a, b: f"{a:.0f},{b:.0f}"))


def test_a_first_line_that_may_be_a_heading_is_named(read):
    (recording,) = read("0\n" + ONE_COLUMN, rate_hz=5.0)
    assert recording.length == LENGTH + 1 and "first line, “0”" in recording.details.note


@pytest.mark.parametrize("name", ["signal", "channel", "target"])
def test_the_only_signal_is_one_under_any_name(read, name):
    (recording,) = read(f"time,{name}\n" + rows_of(lambda t, a, b: f"{t},{int(t >= 0.1)}"))
    assert recording.signals[0].values.sum() == 400


def test_a_node_is_no_unit(read):
    assert [signal.name for signal in read("time,V(a),V(s)\n" + BODY)[0].signals] == ["V(a)", "V(s)"]


@pytest.mark.parametrize(
    ("name", "encoding"), [("Částečný", "cp1250"), ("Напряжение", "cp1251"), ("電圧", "cp932")]
)
def test_a_named_code_page(read, tmp_path, name, encoding):
    (tmp_path / "a.csv").write_bytes(f"time,{name},b\n{BODY}".encode(encoding))
    (recording,) = read_each(tmp_path / "a.csv", ReadOptions(encoding=encoding))
    assert recording.signals[0].name == name


def test_the_files_own_rate_wins(read):
    assert read(CLEAN, rate_hz=5.0)[0].rate_hz == 2000


def test_signals_named_like_an_axis_stay_signals(read):
    (recording,) = read("x,phase_s\n" + rows_of(lambda t, a, b: f"{a},{b}"), rate_hz=5.0)
    assert [(signal.name, signal.unit) for signal in recording.signals] == [("x", None), ("phase_s", None)]


@pytest.mark.parametrize(
    ("rate_hz", "form"), [(40e6, ".8f"), (40e6, ".3e"), (44100, ".5f"), (1024, ".3f"), (5e3, ".2f")]
)
def test_rounded_times_give_the_true_rate(read, rate_hz, form):
    text = "".join(f"{index / rate_hz:{form}},{index % 7}.5\n" for index in range(20_000))
    assert read(text)[0].rate_hz == pytest.approx(rate_hz, rel=1e-5)


@pytest.mark.parametrize(
    ("rate_hz", "length", "start_s"), [(100, 1000, 0), (250, 1700, 0.9), (2048, 20480, 0.5)]
)
def test_a_clock_of_whole_seconds_gives_the_true_rate(read, rate_hz, length, start_s):
    rows = (f"10:00:{int(start_s + row / rate_hz):02},{np.sin(row):.3f}\n" for row in range(length))
    (recording,) = read("Time,U\n" + "".join(rows))
    assert recording.rate_hz == rate_hz


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("\n \n", "no table"),
        ("time,ch1\n", "no table"),
        ("Time [s],Channel 0,Channel 1\n", "no table"),
        ("Model,X\nSample Interval,5e-4\nZero Index,250\nProbe,10\nGain,2\nTIME,CH1\n", "no table"),
        ("file,label\na1.wav,PD\nb2.wav,corona\n", "no table"),
        ("nan\n" * 50, "no numbers"),
        ("time,u\n" + rows_of(lambda t, a, b: f"{t},NaN"), "u holds no numbers"),
        (CLEAN[: CLEAN.rindex(",")], "cut off.* line 601"),
        (FIXED[:-5], "cut off.* line 600"),
        (FIXED[:-2], "cut off.* line 600"),
        (CLEAN + "\0" * 99, "cut off"),
        (SAME["iso with z"] + "2026-03-29T0", "Line 602"),
        (CLEAN + "ERR,0.5,0.25\n", "Line 602 has 'ERR'"),
        (CLEAN + "0.3x0,1x3,4x4\n", "Line 602 has '0.3x0'"),
        (with_line(9, "0.0035,1,234.5,1.0,", CLEAN.replace("\n", ",\n")), "Line 9 has more values"),
        ("x-Unit;Hz;\ny-Unit;dBµV;\n" + BODY.replace(",", ";"), "scan|frequencies"),
        ("Frequency - Plot 0,Amplitude,Limit\n" + BODY, "scan|frequencies"),
        ("Record Length,700\n" + CLEAN[:-2], "cut off.* 700"),
        (with_line(2, "0.0,about 5,1.0"), "Line 2 has 'about 5' in column 2"),
        (with_line(2, "ca. 0.0,5.0,1.0"), "Line 2 has 'ca. 0.0' in column 1"),
        (with_line(500, "0.249,1,234.5,1.0"), "Line 500 has more values"),
        (with_line(3, "oops", ONE_COLUMN), "Line 3 has 'oops'"),
        (with_line(2, "0.x0,5.25,1.75"), "Line 2 has '0.x0'"),
        (with_line(3, "0.00x5,5.25,1.75"), "Line 3 has '0.00x5'"),
        (with_line(1, "311.?0258", ONE_COLUMN), "Line 1 has"),
        (CLEAN + CLEAN, "Line 602 has 'time'"),
        (CLEAN + BODY, "jumps back on line 602"),
        (BODY + BODY, "jumps back on line 601"),
        (with_line(9, ROWS[7] + "\n" + ROWS[7]), "repeats a value on line 10"),
        (with_line(9, ",1.0,2.0"), "no value on line 9"),
        (rows_of(lambda t, a, b: f"{t},{a}", TIMES[::-1]), "backwards"),
        (rows_of(lambda t, a, b: f"{t},{a}", TIMES**2), "uneven"),
        (rows_of(lambda t, a, b: f"{t},{a}", TIMES[:300].repeat(2)), "peak-detect"),
        ("Frequency (Hz),Level (dBµV),Limit\n" + BODY, "scan|frequencies"),
        ("X Axis Units,Hz\n" + BODY, "scan|frequencies"),
        ("MHz,Level,Limit\n" + BODY, "scan|frequencies"),
        ("Time,CH1 Min,CH1 Max\n" + BODY, "peak-detect"),
        (
            "a,b\n" + rows_of(lambda t, a, b: f"{a:.4f},{b:.4f}").replace(".", ",") + "1,05,2,5\n",
            "commas both",
        ),
        (
            "channel,u\n" + rows_of(lambda t, a, b: f"{t * 2e3 % 3:.0f},{a}"),
            "“channel” divides the rows",
        ),
        ("signal_id,u\n" + rows_of(lambda t, a, b: f"{t >= 0.1:d},{a}", TIMES.tolist()), "several signals"),
        ("variable,value\n" + rows_of(lambda t, a, b: f"{'AB'[int(t > 0.1)]},{a}"), "“variable” divides"),
        ("Horizontal Units,Hz\n" + BODY, "scan|frequencies"),
        (rows_of(lambda t, a, b: f"{t},{a},({abs(b)})"), r"Line 1 has '\("),
        (with_line(300, '0.149,"' + "9" * 140_000 + "x,1.0"), "Line 300 has '999"),
        ("time\n" + rows_of(lambda t, a, b: f"{t}"), "no signal"),
    ],
    ids=lambda value: value if 0 < len(value) < 40 else "",
)
def test_a_bad_file_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(UnreadableFile, match=f"^Überschlag 测试.csv: .*({cause})"):
        read(text, rate_hz=5.0)


@pytest.mark.parametrize(
    "text",
    [
        with_line(12, f"0.0050,,{VALUES[1, 10]}"),
        with_line(12, f"0.0050,#DIV/0!,{VALUES[1, 10]}"),
        with_line(12, None),
        with_line(12, ",,"),
        with_line(11, "", ONE_COLUMN),
        with_line(11, "NaN", ONE_COLUMN),
        with_line(11, ",", rows_of(lambda t, a, b: f"{a},{b}")),
        with_line(11, None, "".join(f"{index},{value}\n" for index, value in enumerate(VALUES[0]))),
    ],
    ids=range(8),
)
def test_a_gap_is_asked_about_and_never_shifts_time(read, text):
    with pytest.raises(NeedsOption, match=r"line 1[123]\b.*--gaps"):
        read(text, rate_hz=2000.0)
    (recording,) = read(text, rate_hz=2000.0, gaps="fill")
    bridged = VALUES[0].copy()
    bridged[10] = (bridged[9] + bridged[11]) / 2
    np.testing.assert_allclose(recording.signals[0].values, bridged)
    assert recording.rate_hz == 2000
    assert "1 missing sample" in recording.details.note


def test_empty_rows_can_be_declared_spacing(read):
    (recording,) = read(ONE_COLUMN.replace("\n", "\n\n", 3), rate_hz=5.0, gaps="close-empty-rows")
    np.testing.assert_array_equal(recording.signals[0].values, VALUES[0])


def test_a_column_that_ends_early_is_a_gap(read):
    with pytest.raises(NeedsOption, match="ch2 lacks 300 samples"):
        read("time,ch1,ch2\n" + rows_of(lambda t, a, b: f"{t},{a},{b if t < 0.15 else ''}"))


def test_a_comma_that_could_be_either_is_asked_about(read):
    text = "12,5\n3,25\n-7,5\n"
    with pytest.raises(NeedsOption, match="--decimal with one of: point, comma"):
        read(text, rate_hz=5.0)
    assert read(text, rate_hz=5.0, decimal="comma")[0].signals[0].values.tolist() == [12.5, 3.25, -7.5]
    assert read(text, rate_hz=5.0, decimal="point")[0].signals[1].values.tolist() == [5, 25, 5]
    assert len(read("a,b\n" + text, rate_hz=5.0)[0].signals) == 2


@pytest.mark.parametrize("text", ["a;b\n" + "1.234;17\n850;2.001\n" * 5, "1.234\t17\n-850\t2.001\n" * 5])
def test_a_mark_that_could_be_thousands_is_asked_about(read, text):
    with pytest.raises(NeedsOption, match="--decimal"):
        read(text, rate_hz=5.0)
    assert read(text, rate_hz=5.0, decimal="comma")[0].signals[0].values[0] == 1234


def test_long_rows_are_signals(read):
    (recording,) = read("".join(",".join(map(str, line)) + "\n" for line in VALUES), rate_hz=5.0)
    np.testing.assert_array_equal([signal.values for signal in recording.signals], VALUES)


def test_triggers_of_a_sequence_stay_apart(read):
    text = "Segments,3,SegmentSize,200\nTime,Ampl\n" + rows_of(
        lambda t, a, b: f"{t},{a}", np.tile(TIMES[:200], 3)
    )
    recordings = read(text)
    assert [recording.part for recording in recordings] == ["trigger 1", "trigger 2", "trigger 3"]
    np.testing.assert_array_equal(recordings[2].signals[0].values, VALUES[0, 400:])


def test_every_digit_of_a_long_file_is_kept(read):
    values = np.random.default_rng(2).normal(size=70_000)
    (recording,) = read("".join(f"{value!r}\n" for value in values.tolist()), rate_hz=5.0)
    np.testing.assert_array_equal(recording.signals[0].values, values)


PIECES = [
    "0",
    "1",
    "25",
    "-",
    ".",
    ",",
    ";",
    "\t",
    " ",
    "\n",
    "\n",
    '"',
    "e",
    "nan",
    "∞",
    "time",
    "(ms)",
    ":",
    "#",
]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES), max_size=60).map("".join))
def test_any_text_gives_finite_signals_or_a_message_of_our_own(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text(text, "utf-8")
    try:
        recordings = list(read_each(path, ReadOptions(rate_hz=5.0)))
    except UnreadableFile as error:
        assert error.__cause__ is None
    else:
        assert all(
            np.isfinite(signal.values).all() for recording in recordings for signal in recording.signals
        )


@pytest.mark.parametrize(
    "above", [",#voltbase=1000(uV)", "Time/div (ms),Volts/div (uV)", "Scale (uV),2", "t,Range: 50 (uV)"]
)
def test_a_settings_unit_is_not_the_samples(read, above):
    (recording,) = read(f"{above}\n" + rows_of(lambda t, a, b: f"{t},{a}"))
    assert (recording.rate_hz, recording.signals[0].unit) == (2000, None)


@pytest.mark.parametrize(
    "head",
    [
        "t,U (±V)",
        "t,U [?V]",
        "t,U (\ufffdV)",
        "t,U (мВ)",
        "Vertical Units,xV\nt,U",
        "t,U\n(s),(mVpp)",
        "t,U\ns,±V",
    ],
)
def test_a_unit_that_is_not_understood_is_asked_about(read, head):
    text = f"{head}\n" + rows_of(lambda t, a, b: f"{t},{a}")
    with pytest.raises(NeedsOption, match=r"not understood.*--unit"):
        read(text)
    (signal,) = read(text, unit="uV")[0].signals
    assert (signal.name, signal.unit) == ("U", "µV")
    assert read(CLEAN.replace("ch1", "U (mV)"), unit="uV")[0].signals[0].unit == "mV"


def test_the_first_line_is_asked_for_and_serves_only_files_in_doubt(read):
    text = "1,2,5\n3,4,7\n8,1,2\n" + CLEAN
    with pytest.raises(NeedsOption, match=r"Line 4 .*--first-line N") as raised:
        read(text)
    assert f"  5 │ {ROWS[0]}" in raised.value.preview
    for content in (text, BODY, "Key,word\n" * 500 + CLEAN):
        (recording,) = read(content, first_line=502 if content.startswith("Key") else 5)
        np.testing.assert_array_equal([signal.values for signal in recording.signals], VALUES)


@pytest.mark.parametrize("length", [1, 7, 200])
def test_a_header_for_each_segment(read, length):
    head = "\t\nChannels\t2\t\nSamples\t1\t1\nDelta_X\t0.0005\t0.0005\n***End_of_Header***\t\nX_Value\ta\tb\tComment\n"
    rows = [row.replace(",", "\t") + "\n" for row in ROWS]
    segments = (head + "".join(rows[start : start + length]) for start in range(0, LENGTH, length))
    (recording,) = read("LabVIEW Measurement\t\n***End_of_Header***\t\n" + "".join(segments))
    assert recording.rate_hz == 2000
    np.testing.assert_array_equal([signal.values for signal in recording.signals], VALUES)


def test_a_rohde_schwarz_pair_of_text_files(tmp_path):
    (tmp_path / "a.csv").write_text("Resolution:2e-11:\nRecordLength:600:\n")
    (tmp_path / "a.Wfm.csv").write_text(ONE_COLUMN)
    (file,) = find_signal_files([tmp_path]).files
    assert next(read_each(file.path, ReadOptions(rate_hz=5.0))).rate_hz == 5e10
