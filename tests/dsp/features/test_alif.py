import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from emilab.dsp.features import alif


def literal_modes(segment):
    """With each moving average as a whole matrix."""
    size, rest, modes = len(segment), segment.copy(), np.zeros((alif.MODES + 1, len(segment)))
    reach = np.arange(-size, 2 * size)
    mirror = np.eye(size)[np.pad(np.arange(size), size, "reflect")]
    for mode in modes[:-1]:
        turns = alif.extrema(rest, alif.TIE * np.ptp(segment))
        if len(turns) >= 3:
            masks = alif.mask_lengths(turns, size)
            weights = np.maximum(masks[:, None] - np.abs(reach - np.arange(size)[:, None]), 0) @ mirror
            average = weights / weights.sum(axis=1, keepdims=True)
            mode[:] = np.linalg.matrix_power(np.eye(size) - average, alif.ROUNDS) @ rest
            rest -= mode
    modes[-1] = rest
    return modes


@settings(max_examples=12)
@given(st.integers(0, 999), st.integers(2, 250), st.sampled_from([0.5, 9]))
def test_modes_are_those_of_the_literal_iteration(seed, length, limit):
    segment = np.random.default_rng(seed).normal(size=length).clip(-limit, limit) + 5
    np.testing.assert_allclose(alif.alif_modes(segment), literal_modes(segment), atol=1e-9)


def test_a_flat_top_turns_at_its_middle_and_a_flat_step_does_not_turn():
    assert alif.extrema(np.array([0, 2, 2, 2, 1, 1, 0, 3.0]), 1e-9).tolist() == [2, 6]


def test_the_mask_is_one_local_period():
    turns = np.concatenate([np.arange(0, 500, 5.0), np.arange(500, 1500, 20.0)])
    assert alif.mask_lengths(turns, 1500)[[200, 1200]].tolist() == [10, 40]


def test_it_parts_two_chirps_that_no_fixed_filter_can():
    t = np.linspace(0, 1, 4000)
    # The slow one ends at a higher frequency than the fast one starts at.
    turns = 12 * t + 48 * t**2
    fast, slow = np.sin(2 * np.pi * 7 * turns), np.sin(2 * np.pi * turns)
    first = alif.alif_modes(fast + slow)[0]
    assert np.std((first - fast)[200:-200]) < 0.05
