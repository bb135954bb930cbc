import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import emilab
from tests.dsp import literal


@given(st.integers(2, 700), st.integers(0, 1000))
def test_images_follow_the_equations_at_any_length(length, seed):
    segment = np.random.default_rng(seed).normal(size=length)
    # The literal arccos turns a rounding error at an extreme into 1e-8.
    np.testing.assert_allclose(emilab.gaf_images(segment), literal.images(segment), atol=1e-7)


@pytest.mark.parametrize("length", [3, 100, 224, 1000, 2000])
def test_images_match_pillow(length):
    segment = np.random.default_rng(length).rayleigh(size=length)
    expected = [literal.pillow_resized(field) for field in literal.fields(segment)]
    np.testing.assert_allclose(emilab.gaf_images(segment), expected, atol=1e-6)


def test_the_literal_fields_are_those_of_pyts():
    """The second rows as pyts 0.14 gives them, which fixes the scaling and the sign."""
    gasf, gadf = literal.fields([3, -1, 4, 1.5, -5])
    np.testing.assert_allclose(gasf[1], [-0.71106719, -0.97530864, -0.11111111, -0.93964229, 0.11111111])
    np.testing.assert_allclose(gadf[1], [0.84279948, 0, 0.99380799, 0.54122649, -0.99380799])


@pytest.mark.parametrize("kind", [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.int64, np.uint64])
def test_the_whole_range_of_an_integer_type_does_not_overflow(kind):
    limits = np.iinfo(kind)
    segment = np.random.default_rng(1).integers(limits.min, limits.max, 300, kind)
    segment[:2] = limits.min, limits.max
    np.testing.assert_allclose(emilab.gaf_images(segment), literal.images(segment), atol=1e-7)


@pytest.mark.parametrize("gain", [1e-300, 1e308])
def test_any_gain_gives_the_images_of_a_list(gain):
    values = [-1.0, 0.25, 1.0, 0.5]
    np.testing.assert_allclose(
        emilab.gaf_images(np.multiply(values, gain)), emilab.gaf_images(values), atol=1e-12
    )


@pytest.mark.parametrize("segment", [[7], np.full(2000, -128, np.int8)])
def test_a_constant_segment_lies_at_its_minimum(segment):
    gasf, gadf = emilab.gaf_images(segment)
    np.testing.assert_allclose(gasf, np.ones((224, 224)))
    assert not gadf.any()


def test_a_segment_too_long_for_its_square_matrix():
    gasf, _ = emilab.gaf_images(np.linspace(-1, 1, 224_000))
    middles = (np.arange(224) + 0.5) / 112 - 1
    np.testing.assert_allclose(gasf.diagonal()[5:-5], 2 * middles[5:-5] ** 2 - 1, atol=1e-4)


@pytest.mark.parametrize(
    ("segment", "cause"),
    [
        ([], "empty"),
        ([1.0, np.nan], "nan at sample 1"),
        ([np.inf, 0], "inf at sample 0"),
        ([[1, 2], [3, 4]], r"shape is \(2, 2\)"),
        ([[1], [2, 3]], "one row"),
        ([1j, 2], "complex"),
        (["a", "b"], "only numbers"),
        (None, "only numbers"),
    ],
)
def test_bad_input_names_its_cause(segment, cause):
    with pytest.raises(emilab.EmilabError, match=cause):
        emilab.gaf_images(segment)


def test_images_load_no_heavy_library():
    script = "import sys, emilab; emilab.gaf_images([1, 2]); print(*{'scipy', 'sklearn', 'skimage'} & set(sys.modules))"
    assert not subprocess.check_output([sys.executable, "-c", script]).strip()
