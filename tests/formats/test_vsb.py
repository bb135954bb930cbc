import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from emilab.formats.reading import NeedsOption, ReadOptions, UnreadableFile, read_each, stated_classes

SIGNALS = np.random.default_rng(4).integers(-100, 100, (6, 800_000), np.int8)
METADATA = (
    "signal_id,id_measurement,phase,target\n0,0,0,0\n1,0,1,0\n2,0,2,0\n5,7,2,1\n3,7,0,0\n4,7,1,1\n6,8,0,0\n"
)


@pytest.fixture
def train(tmp_path):
    pq.write_table(
        pa.table({str(index): line for index, line in enumerate(SIGNALS)}), tmp_path / "train.parquet"
    )
    return tmp_path / "train.parquet"


def test_signals_become_three_phase_recordings_with_their_flags(train):
    train.with_name("metadata_test.csv").write_text("signal_id,id_measurement,phase\n8712,2904,0\n")
    train.with_name("metadata_train.csv").write_text(METADATA)
    recordings = list(read_each(train, ReadOptions()))
    assert [(item.part, item.rate_hz, item.details.mains_hz) for item in recordings] == [
        ("0", 40e6, 50),
        ("7", 40e6, 50),
    ]
    assert np.array_equal([signal.stored for item in recordings for signal in item.signals], SIGNALS)
    assert stated_classes(train, ReadOptions()) == {"0": ("an0",) * 3, "7": ("an0", "fault", "fault")}


def test_the_table_is_asked_for_and_must_fit(train):
    with pytest.raises(NeedsOption, match="--metadata TABLE"):
        next(read_each(train, ReadOptions()))
    table = train.with_name("groups.csv")
    table.write_text(METADATA.replace("5,7,2,1\n", ""))
    with pytest.raises(UnreadableFile, match="does not list each of its signals"):
        next(read_each(train, ReadOptions(metadata=table)))
    table.write_text(METADATA.replace(",target", "").replace(",", ";"))
    assert len(next(read_each(train, ReadOptions(metadata=table))).signals) == 3
    assert stated_classes(train, ReadOptions(metadata=table)) == {}
