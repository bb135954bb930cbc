import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import emilab
from emilab.dsp.features.textures import BINS, lbp_pictures, lpq_pictures
from tests.dsp import literal

PICTURES = {"lbp": lbp_pictures, "lpq": lpq_pictures}
LITERAL = {"lbp": literal.lbp, "lpq": literal.lpq}
FIVE_PIXELS = 10 / 218**2

NOISE = np.random.default_rng(0).normal(size=1120)
TIED = {
    "flat stretch": np.where(np.arange(1120) // 300 == 1, 40, np.rint(NOISE * 100)),
    "clipped": np.rint(20 * NOISE + 300 * np.sin(np.arange(1120) / 70)).clip(-128, 127),
    "two levels": np.sign(NOISE),
    "rare steps": np.trunc(NOISE / 2.5),
    "repeated": np.tile(np.rint(NOISE[:280] * 100), 4),
    "mirrored": np.rint(np.concatenate([NOISE[:560], NOISE[559::-1]]) * 100),
    "ramp": np.arange(1120.0),
    "one pulse": np.eye(1120)[500],
    "short": np.rint(NOISE[:9]),
}


@pytest.fixture(params=list(BINS))
def kind(request):
    return request.param


@pytest.mark.parametrize("name", TIED)
def test_ties_set_their_bit_whatever_the_rounding(kind, name):
    segment = TIED[name]
    expected = [LITERAL[kind](image) for image in literal.images(segment)]
    np.testing.assert_array_equal(PICTURES[kind](segment), expected)
    for features in emilab.gaf_features([segment, segment * 0.37 + 1.1, segment.astype(np.int16)], kind):
        np.testing.assert_allclose(features, literal.histograms(expected, BINS[kind]), atol=1e-12)


@settings(max_examples=15)
@given(st.integers(2, 5000) | st.sampled_from([1000, 2000, 4000]), st.integers(0, 999), st.floats(0, 3.5))
def test_histograms_count_the_pixels_of_the_literal_codes(kind, length, seed, spike_decades):
    random = np.random.default_rng(seed)
    segment = random.rayleigh(size=length)
    segment[random.integers(length)] += 10**spike_decades
    expected = literal.histograms(map(LITERAL[kind], emilab.gaf_images(segment)), BINS[kind])
    assert np.abs(emilab.gaf_features([segment], kind)[0] - expected).sum() <= FIVE_PIXELS


@pytest.mark.parametrize(
    "segment",
    [
        *np.cos(2 * np.pi * np.arange(2240) / np.array([[37.3], [480], [3001]])),
        NOISE + 1e6 * TIED["one pulse"],
    ],
)
def test_pure_tones_and_a_huge_pulse_are_counted_exactly(kind, segment):
    expected = literal.histograms(PICTURES[kind](segment), BINS[kind])
    np.testing.assert_allclose(emilab.gaf_features(segment, kind)[0], expected, atol=1e-12)


def test_histograms_are_close_to_those_of_pillow_scikit_image_and_scipy(kind):
    segment = np.random.default_rng(2).normal(size=2000)
    codes = literal.skimage_lbp if kind == "lbp" else literal.scipy_lpq
    pictures = [codes(literal.pillow_resized(field)) for field in literal.fields(segment)]
    difference = np.abs(emilab.gaf_features([segment], kind)[0] - literal.histograms(pictures, BINS[kind]))
    assert (difference.reshape(2, -1).sum(axis=1) < 0.02).all()
    assert np.mean(np.not_equal(PICTURES[kind](segment), pictures)) < 0.005


def test_segments_of_several_lengths_keep_their_order(kind):
    segments = [np.random.default_rng(seed).normal(size=2000 if seed % 10 else 50) for seed in range(12)]
    features = emilab.gaf_features((segment.tolist() for segment in segments), kind)
    np.testing.assert_array_equal(features, [emilab.gaf_features(segment, kind)[0] for segment in segments])
    np.testing.assert_allclose(features.reshape(12, 2, BINS[kind]).sum(axis=2), 1)


def test_no_segments_give_no_rows_and_a_constant_one_is_all_ties():
    assert emilab.gaf_features([], "lpq").shape == (0, 512)
    assert np.flatnonzero(emilab.gaf_features(np.zeros((1, 2000), np.int8))).tolist() == [57, 59 + 57]


@pytest.mark.parametrize(
    ("segments", "name", "cause"),
    [
        ([[1, 2]], "hog", "not 'hog'"),
        ([[1, 2], [1, np.nan]], "lbp", "Segment 1 holds nan"),
        (5, "lbp", "rows"),
    ],
)
def test_bad_input_names_its_cause(segments, name, cause):
    with pytest.raises(emilab.EmilabError, match=cause):
        emilab.gaf_features(segments, name)
