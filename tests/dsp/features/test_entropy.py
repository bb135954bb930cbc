import math
from collections import Counter
from itertools import pairwise
from statistics import NormalDist

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emilab.dsp.features.entropy import dispersion_entropy, permutation_entropy


def shannon(patterns):
    return -sum(n / len(patterns) * math.log(n / len(patterns)) for n in Counter(patterns).values())


def test_bandt_and_pompes_example_has_1_522_bits():
    assert permutation_entropy(np.array([4.0, 7, 9, 10, 6, 11, 3])) * math.log2(6) == pytest.approx(
        1.522, abs=1e-3
    )


@given(st.integers(0, 999), st.integers(3, 200), st.sampled_from([1, 3, 1000]))
def test_both_follow_their_definitions(seed, length, levels):
    rows = np.rint(np.random.default_rng(seed).normal(size=(2, length)) * levels)
    rows[:, 0] += 0.3
    for row, permutation, dispersion in zip(
        rows, permutation_entropy(rows), dispersion_entropy(rows), strict=True
    ):
        orders = [tuple(np.argsort(row[at : at + 3], kind="stable")) for at in range(length - 2)]
        assert permutation == pytest.approx(shannon(orders) / math.log(6))
        classes = [min(int(6 * NormalDist(row.mean(), row.std()).cdf(value)), 5) for value in row]
        assert dispersion == pytest.approx(shannon(list(pairwise(classes))) / math.log(36))


def test_rounding_noise_on_a_constant_has_no_entropy():
    row = np.random.default_rng(0).normal(0, 1e-12, 500)
    assert permutation_entropy(row, 1e-7) == dispersion_entropy(row, 1e-7) == 0
