import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import emilab
from benchmarks import pulse_sets
from tests.dsp.pulses.signals import added, decaying, noise

SHAPES = [decaying(1, 6), decaying(1, 15, 20), decaying(1, 15, 6), decaying(1, 8, 3)]


def frames(kinds, seed=0):
    """Of any height, sign and place."""
    random = np.random.default_rng(seed)
    heights = random.choice([-1, 1], len(kinds)) * random.lognormal(4, 0.5, len(kinds))
    return np.array(
        [
            added(noise(256, [seed, row]), {random.integers(20, 60): height * SHAPES[kind]})
            for row, (kind, height) in enumerate(zip(kinds, heights, strict=True))
        ]
    )


@pytest.mark.parametrize("sizes", [[300], [12], [200, 100], [20, 10], [900, 60, 30, 15]])
def test_sources_are_numbered_from_the_largest_and_a_lone_one_stays_one(sizes):
    kinds = np.random.default_rng(1).permutation(np.repeat(np.arange(len(sizes)), sizes))
    assert np.mean(emilab.separate_pulses(frames(kinds)) == kinds) > 0.98


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_the_unit_plays_no_part(scale):
    kinds = np.repeat([0, 2], [40, 20])
    assert emilab.separate_pulses(scale * frames(kinds)).tolist() == (kinds // 2).tolist()


def test_a_stray_pulse_belongs_to_no_source():
    assert emilab.separate_pulses(frames([0] * 99 + [3])).tolist() == [0] * 99 + [-1]


@pytest.mark.parametrize(
    "waveforms", [np.zeros((0, 9)), [[1, 5, 2, 1]], np.ones((30, 9), np.int8), [SHAPES[0]] * 30]
)
@pytest.mark.filterwarnings("error")
def test_few_flat_or_equal_pulses_are_one_source(waveforms):
    assert emilab.separate_pulses(waveforms).tolist() == [0] * len(waveforms)


@pytest.mark.parametrize(
    "waveforms", [[1, 2, 3, 4], [[1, 2, 3, np.nan]], [[1, 2, 3, 4], [1]], [list("abcd")], 5]
)
def test_what_is_no_table_of_pulses_is_refused(waveforms):
    with pytest.raises(emilab.EmilabError):
        emilab.separate_pulses(waveforms)


@pytest.mark.parametrize("name", ["corona_ch1", "corona_ch2", "motor_ch1", "motor_ch2"])
def test_measured_sources_part_as_gates_in_phase_and_height_do(shared, name):
    waveforms, truth = pulse_sets.mixture(list(pulse_sets.sources(name, shared).values()))
    assert adjusted_rand_score(truth, emilab.separate_pulses(waveforms)) > 0.9
