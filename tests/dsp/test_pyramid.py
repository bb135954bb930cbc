import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emilab.core.errors import Cancelled
from emilab.core.progress import Progress
from emilab.core.recording import Signal
from emilab.dsp.pyramid import Pyramid


@given(st.integers(1, 3_000_000), st.floats(0, 1), st.floats(0, 1), st.floats(0, 1), st.integers(1, 2000))
def test_a_one_sample_spike_shows_in_its_column_at_every_zoom(length, where, before, after, count):
    spike = min(int(where * length), length - 1)
    start, stop = int(spike * before), spike + 1 + int((length - spike - 1) * after)
    count = min(count, stop - start)
    stored = np.zeros(length, np.int8)
    stored[spike] = -128
    low, high = Pyramid(Signal("", stored)).columns(start, stop, count)
    (column,) = np.flatnonzero(low)
    assert low[column] == -128
    assert high.max() <= 0
    assert abs(column + 0.5 - (spike + 0.5 - start) / (stop - start) * count) <= 1.5


@pytest.mark.parametrize("per_column", [1, 7, 256, 4096])
@pytest.mark.parametrize("scale", [0.5, -2.0])
def test_columns_are_the_extremes_in_the_signals_unit(per_column, scale):
    signal = Signal(
        "", np.random.default_rng(0).integers(-999, 999, 50 * per_column, np.int16), "V", scale, 3.0
    )
    low, high = Pyramid(signal).columns(0, len(signal), 50)
    assert np.array_equal(low, signal.values.reshape(50, -1).min(axis=1))
    assert np.array_equal(high, signal.values.reshape(50, -1).max(axis=1))


def test_building_can_be_cancelled():
    progress = Progress()
    progress.cancel()
    with pytest.raises(Cancelled):
        Pyramid(Signal("", np.zeros(10)), progress)
