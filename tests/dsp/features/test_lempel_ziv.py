import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import emilab
from emilab.dsp.features.lempel_ziv import phrase_keys
from emilab.dsp.features.phrase_index import PhraseIndex
from tests.dsp import literal

TEXTS = st.binary(max_size=200) | st.lists(st.sampled_from([0, 0, 0, 255]), max_size=600).map(bytes)


def by_sets(first, second):
    rows, columns = ([set(literal.lz_parse(text)) for text in texts] for texts in (first, second))
    return [[literal.set_similarity(row, column) for column in columns] for row in rows]


def test_the_papers_example():
    assert emilab.lz_phrases(b"0001101001000101") == [b"0", b"001", b"10", b"100", b"1000", b"101"]


@settings(max_examples=150)
@given(TEXTS)
def test_phrases_are_those_of_the_literal_parse(text):
    phrases = literal.lz_parse(text)
    assert emilab.lz_phrases(text) == phrases
    assert len(phrase_keys(text)) == len(set(phrase_keys(text).tolist())) == len(set(phrases))


def test_a_clipped_area_with_a_flat_stretch():
    area = np.random.default_rng(0).normal(0, 70, 9000).clip(-128, 127).astype(np.int8)
    area[2000:2600] = -128
    assert emilab.lz_phrases(area) == literal.lz_parse(area.tobytes())


@pytest.mark.parametrize(
    "data",
    [
        [-128, -1, -1, 5],
        np.array([128, 255, 255, 5], np.uint64),
        bytearray(b"\x80\xff\xff\5"),
        memoryview(b"\x80\xff\xff\5"),
    ],
)
def test_any_container_of_bytes(data):
    assert emilab.lz_phrases(data) == [b"\x80", b"\xff", b"\xff\5"]


@given(st.lists(TEXTS.filter(len), min_size=1, max_size=6))
def test_similarity_is_equation_1(texts):
    np.testing.assert_array_equal(emilab.lz_similarity(texts), by_sets(texts, texts))


def test_more_items_than_one_index_holds():
    random = np.random.default_rng(1)
    texts = [bytes([9, *random.integers(0, random.integers(2, 30), 60)]) for _ in range(300)]
    np.testing.assert_array_equal(emilab.lz_similarity(texts), by_sets(texts, texts))


def test_an_index_survives_packing():
    texts = [b"abracadabra", b"abrasive", b"cadaver"]
    index = PhraseIndex.of(list(map(phrase_keys, texts)))
    copy = PhraseIndex.unpacked(index.packed())
    np.testing.assert_array_equal(copy.similarity(index), by_sets(texts, texts))


def test_empty_items_are_like_only_each_other():
    assert emilab.lz_similarity([]).shape == (0, 0)
    assert emilab.lz_similarity([b"", []]).tolist() == [[1, 1], [1, 1]]
    assert emilab.lz_similarity([b"", b"ab"]).tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("0101", "text"),
        ([0.5], "whole numbers"),
        ([0, 256], "0 to 256"),
        ([-1, 200], "-1 to 200"),
        (3, "one row"),
    ],
)
def test_bad_input_names_its_cause(data, cause):
    with pytest.raises(emilab.EmilabError, match=cause):
        emilab.lz_phrases(data)
    with pytest.raises(emilab.EmilabError, match=f"Item 1 .*{cause}"):
        emilab.lz_similarity([b"fine", data])


def test_one_byte_string_is_no_list_of_items():
    with pytest.raises(emilab.EmilabError, match="list of byte strings"):
        emilab.lz_similarity(b"abc")
