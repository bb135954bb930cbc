import json

import numpy as np
import pytest

from emilab.formats.encoding import read_text
from emilab.formats.options import NeedsOption, ReadOptions, UnreadableFile
from emilab.formats.reading import read_scan
from emilab.formats.scans.reader import scan_in

HZ = 150e3 + 50e3 * np.arange(40)
LEVELS = np.round(40 + 9 * np.sin(np.arange(40)), 2)


def rows(form, hertz_per_unit=1.0):
    return "".join(
        form.format(f=f"{f / hertz_per_unit:.10g}", y=y, z=round(y - 6, 2), n=n) + "\n"
        for n, (f, y) in enumerate(zip(HZ, LEVELS, strict=True))
    )


def test_instruments_files_give_the_expected_traces(shared):
    folder = shared / "formats" / "scans"
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        traces = read_scan(folder / name)
        assert [trace.name for trace in traces] == [trace["name"] for trace in expected["traces"]]
        for trace, right in zip(traces, expected["traces"], strict=True):
            assert (trace.unit, trace.detector) == (expected["unit"], right.get("detector", "")), name
            assert trace.bandwidth_hz == expected.get("rbw_hz", trace.bandwidth_hz), name
            assert len(trace.level) == right["points"]
            assert [*trace.level[:3], trace.level[-1]] == [*right["first_values"], right["last_value"]]
            assert trace.frequency_hz[[0, trace.level.argmax(), -1]] == pytest.approx(
                [right["first_hz"], right["max_at_hz"], right["last_hz"]]
            )


def test_no_measured_waveform_is_taken_for_a_scan(shared):
    paths = [
        path for path in (shared / "formats").rglob("*") if path.suffix.lower() in (".csv", ".txt", ".lvm")
    ]
    waveforms = [path for path in paths if path.parent.name != "scans"]
    assert len(waveforms) > 20
    assert [path.name for path in waveforms if scan_in(read_text(path), ReadOptions())] == []


FORMS = {
    "plain": "Frequency (Hz),Level (dBµV)\n" + rows("{f},{y}"),
    "snake case": "frequency_mhz,level_dbuv\n" + rows("{f},{y}", 1e6),
    "decimal commas": "Name;Sweep;\nRBW;9000;Hz\n\nFreq. [kHz];Magnitude [dB(µV)];\n"
    + rows("{f};{y};", 1e3).replace(".", ","),
    "units below": "Frequency\tLevel\nMHz\tdBuV\n" + rows("{f}\t{y}", 1e6),
    "units in cells": rows("{f} kHz,{y} dBuV", 1e3),
    "prefixes that change": "".join(
        f"{f / 1e3:g} kHz,{y} dBuV\n" if f < 1e6 else f"{f / 1e6:g} MHz,{y} dBuV\n"
        for f, y in zip(HZ, LEVELS, strict=True)
    ),
    "prefixes beside": "Frequency,Unit,Level (dBuV)\n"
    + "".join(
        f"{f / 1e3:g},kHz,{y}\n" if f < 1e6 else f"{f / 1e6:g},MHz,{y}\n"
        for f, y in zip(HZ, LEVELS, strict=True)
    ),
    "other quantities": "Hz,Level (dBuV),Temperature (°C),Attenuation (dB)\n" + rows("{f},{y},{z},{n}"),
    "corrected": "Hz,Corr. (dB),Corrected level (dBuV)\n" + rows("{f},{z},{y}"),
    "named after a phase": "Unit,dBuV\nHz,Phase (A),Gain\n" + rows("{f},{y},{z}"),
    "Spanish": "Frecuencia,Nivel (dBuV)\n" + rows("{f},{y}"),
    "comment": "# f/MHz U/dBuV\n" + rows("{f}  {y}", 1e6),
    "index": ",Frequency,dBuV\n" + rows("{n},{f},{y}"),
    "falling": "Hz,dBuV\n" + "\n".join(rows("{f},{y}").split()[::-1]),
    "limit": "Hz,Level dBuV,Limit dBuV,Margin dB\n" + rows("{f},{y},{z},{z}"),
    "level first": "Trace 1,,dBuV,0\nNumberPoints,40\nXStart,150000,Hz\nXStop,2100000,Hz\n" + rows("{y},{f}"),
    "levels alone": "Trace 1,,dBuV,0\nNumberPoints,40\nXStart,150000,Hz\nXStop,2100000,Hz\n" + rows("{y}"),
    "remarks": "! DATA Freq,SA Max Hold,SA Blank\n! FREQ UNIT Hz\n! DATA UNIT dBuV\nBEGIN\n"
    + rows("{f},{y},0")
    + "END",
    "markers": "Marker\nFreq(Hz),Amp\n1e5,3\n2e5,4\n3e5,9\nTrace Data:(Unit:dBuV)\nFrequency(Hz),A\n"
    + rows("{f},{y}"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_way_of_writing_gives_the_same_trace(form):
    (trace,) = scan_in(FORMS[form], ReadOptions()).traces
    assert trace.unit == "dBuV"
    assert trace.frequency_hz == pytest.approx(HZ)
    assert trace.level == pytest.approx(LEVELS)


def test_headings_name_detectors():
    text = "RBW: 9 kHz\nHz,Peak (dBm),Hz,Quasi-peak (dBuV)\n" + rows("{f},{y},{f},{z}")
    found = [(t.detector, t.unit, t.bandwidth_hz) for t in scan_in(text, ReadOptions()).traces]
    assert found == [("Peak", "dBm", 9000), ("Quasi-peak", "dBuV", 9000)]


@pytest.mark.parametrize(
    "head",
    [
        "Time (s),Level (dBuV)\n",
        "Start Frequency,1000000\nStop Frequency,1000000\nX Axis Units,s\nY Axis Units,dBm\nDATA\n",
        "Frequency,50,Hz\ntime_ns,CH1\n",
    ],
)
def test_levels_against_time_are_no_scan(head):
    assert scan_in(head + rows("{f},{y}"), ReadOptions()) is None


@pytest.mark.parametrize(
    "text",
    [
        "Hz,QP 9kHz (dBuV),AV 120 kHz (dBuV)\n" + rows("{f},{y},{z}"),
        "Hz,dBuV,Detector,RBW (kHz)\n" + rows("{f},{y},QP,9") + rows("{f},{z},AV,120"),
        "Hz,Detector,RBW (Hz),dBuV\n" + rows("{f},QP,9000,{y}") + rows("{f},AV,120000,{z}"),
    ],
)
def test_each_trace_keeps_the_detector_and_bandwidth_that_the_table_gives(text):
    first, second = scan_in(text, ReadOptions()).traces
    assert [(t.detector[:2], t.bandwidth_hz) for t in (first, second)] == [("QP", 9e3), ("AV", 120e3)]
    assert (first.level, second.level) == (pytest.approx(LEVELS), pytest.approx(LEVELS - 6))


def test_a_waveform_below_a_list_of_peaks_is_no_scan():
    peaks = "Frequency (Hz),Level (dBuV)\n50,90\n150,70\n250,60\nTime (s),CH1 (V)\n"
    assert scan_in(peaks + rows("{n}e-3,{y}"), ReadOptions()) is None


def test_a_density_is_not_taken_for_a_level():
    (trace,) = scan_in("Frequency (Hz),Level (dBm/Hz)\n" + rows("{f},{y}"), ReadOptions()).traces
    assert trace.unit == "dBm/Hz"


def test_a_bare_scan_that_starts_at_its_first_step_is_no_waveform():
    with pytest.raises(NeedsOption, match="scan or a waveform"):
        scan_in("".join(f"{0.15 * (n + 1):.2f},{y}\n" for n, y in enumerate(LEVELS)), ReadOptions())


def test_a_bare_table_is_asked_about():
    text, options = rows("{f},{y}", 1e6), ReadOptions()
    assert scan_in(text, options.answered("axis_unit", "time")) is None
    for option, answer in (("axis_unit", "MHz"), ("level_unit", "dBm")):
        with pytest.raises(NeedsOption) as asked:
            scan_in(text, options)
        assert asked.value.option == option
        options = options.answered(option, answer)
    (trace,) = scan_in(text, options).traces
    assert (trace.unit, trace.frequency_hz[0]) == ("dBm", 150e3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Values;50\nHz;dBm\n" + rows("{f};{y}"), "cut off"),
        ("Hz;dBm\n" + rows("{f};{y}").replace("400000;", "400000;x"), "Line 7"),
        ("Hz;dBm\n" + rows("{f};-893"), "blank"),
        (rows("{f} Hz;{y} uV").replace("uV", "mV", 3), "change their unit"),
    ],
)
def test_a_damaged_scan_is_refused_with_its_cause(text, cause):
    with pytest.raises(UnreadableFile, match=cause):
        scan_in(text, ReadOptions())
