"""Files that real instruments wrote, against answers worked out without emilab."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import emilab
from emilab.formats.reading import NeedsOption, UnreadableFile

_ANSWERS = Path(__file__).resolve().parents[3] / "shared" / "formats" / "expected.json"
EXPECTED = json.loads(_ANSWERS.read_text()) if _ANSWERS.exists() else {"absent": {"channels": 0}}
_MADE = _ANSWERS.parent / "made" / "expected.json"
MADE = (
    {f"made/{name}": answer for name, answer in json.loads(_MADE.read_text("utf-8")).items()}
    if _MADE.exists()
    else {}
)
EXPECTED |= MADE
REFUSED = {
    "lvm/with_comments.lvm": "uneven",
    "other_text/owon_vds1022.csv": "backwards",
    "rigol_wfm/DS1054Z-A.wfm": "as CSV",
    "rohde_schwarz/0C_02.CSV": "peak-detect",
    "tdms/tedium-test-file.tdms": "extended-precision",
    "tek_csv/plotek_test.csv": "peak-detect",
    "tek_isf/data1.isf": "peak-detect",
}
READ = [name for name, answer in EXPECTED.items() if "channels" in answer and name not in REFUSED]


@pytest.mark.parametrize("name", READ)
def test_gives_the_known_answer(shared, name):
    answer, path = EXPECTED[name], shared / "formats" / name
    if answer["rate_hz"] is None:
        with pytest.raises(NeedsOption, match="--rate"):
            emilab.read(path)
    recordings = emilab.read(path, rate_hz=123.0)
    first = recordings[0]
    assert first.rate_hz == pytest.approx(answer["rate_hz"] or 123.0, rel=answer.get("rate_rel_tol", 1e-5))
    assert len(recordings) == answer.get("segments", 1)
    assert len(first.signals) == answer["channels"]
    assert sum(recording.length for recording in recordings) == answer["samples"]
    assert first.signals[0].unit == answer["unit"]
    np.testing.assert_allclose(first.signals[0].values[:3], answer["first"], rtol=1e-5, atol=1e-9)


@pytest.mark.parametrize(("name", "cause"), REFUSED.items())
def test_refuses_what_would_be_misread(shared, name, cause):
    assert "expect" in EXPECTED[name]
    with pytest.raises(UnreadableFile, match=cause):
        emilab.read(shared / "formats" / name, rate_hz=123.0)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("rigol_wfm/DS2072A-9.wfm", "rigol_csv/DS2072A-9.csv"),
        ("tek_wfm/analog_waveform.wfm", "mat/tek_analog_waveform.mat"),
        ("rigol_wfm/DHO824-ch12.wfm", "rigol_bin/DHO824-ch12.bin"),
    ],
)
def test_two_exports_of_one_capture_agree(shared, one, other):
    first, second = (emilab.read(shared / "formats" / name)[0] for name in (one, other))
    for signal, same in zip(first.signals, second.signals, strict=True):
        np.testing.assert_allclose(signal.values, same.values, atol=1e-4)


def test_over_range_samples_keep_their_rows(shared):
    (signal,) = emilab.read(shared / "formats/picoscope_text/co_a_001_infinity.csv")[0].signals
    assert signal.clipped
    assert np.isin(signal.values, [signal.values.min(), signal.values.max()]).sum() >= 277


@pytest.mark.parametrize(
    "name", [name for name in READ if not name.lower().endswith(("csv", "txt", "lvm")) and name not in MADE]
)
def test_half_of_a_binary_file_is_refused(shared, tmp_path, capfd, name):
    data = (shared / "formats" / name).read_bytes()
    half = tmp_path / Path(name).name
    half.write_bytes(data[: len(data) * 11 // 20])
    with pytest.raises(UnreadableFile, match="cut off"):
        emilab.read(half, rate_hz=1.0)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["lecroy_trc/pulse.trc", "tdms/raw1.tdms", "mat/v5_mfpt_struct.mat"])
def test_contents_count_and_not_the_suffix(shared, tmp_path, name):
    renamed = shutil.copy(shared / "formats" / name, tmp_path / "запись 1.csv")
    assert emilab.read(renamed)[0].length == EXPECTED[name]["samples"]
