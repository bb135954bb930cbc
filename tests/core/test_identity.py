import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra import numpy as arrays

from emilab.core.identity import compacted, recording_id
from emilab.core.recording import Recording, Signal


def compact(stored, scale=1.0, rate_hz=1000.0, name=""):
    return compacted(Recording((Signal(name, np.asarray(stored), scale=scale),), rate_hz, name))


@pytest.mark.parametrize("kind", ["i1", "u1", ">i2", "i4", "i8", "u8", "f2", ">f4", "f8"])
def test_compacting_loses_nothing(kind):
    finite = {"allow_nan": False, "allow_infinity": False} if "f" in kind else {}

    @given(arrays.arrays(kind, arrays.array_shapes(max_dims=1, max_side=40), elements=finite))
    def check(stored):
        assert np.array_equal(compact(stored).signals[0].values, stored.astype(float))

    check()


def test_a_tiny_value_beside_a_huge_one_is_kept():
    stored = np.array([2.0**100, 2.0**-120], np.float32)
    assert np.array_equal(compact(stored).signals[0].values, stored)


def test_counts_read_as_floats_are_stored_as_bytes():
    assert compact([-128.0, 3.0, 127.0]).signals[0].stored.dtype == np.int8


def test_the_id_follows_the_values_and_not_their_container():
    counts = np.random.default_rng(0).integers(-32768, 32767, 5000)
    forms = [
        compact(counts.astype(np.int16), 2.0**-15),
        compact((counts << 16).astype(">i4"), 2.0**-31, rate_hz=5.0),
        compact((counts / 32768).astype(np.float32), name="other"),
        compact(counts / 32768),
    ]
    assert len({recording_id(form) for form in forms}) == 1
    assert recording_id(compact(counts / 16384)) != recording_id(forms[0])
