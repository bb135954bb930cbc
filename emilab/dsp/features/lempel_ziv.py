"""The Lempel-Ziv parse of 1976, and the line paper's similarity of two lists of phrases (its equation 1)."""

import hashlib
from collections.abc import Iterable, Sequence
from itertools import combinations_with_replacement, pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pydivsufsort import longest_previous_factor

from emilab.core.errors import EmilabError
from emilab.core.recording import Floats
from emilab.dsp.features.phrase_index import KEY_BITS, MOST_LISTS, Keys, PhraseIndex

_LONGEST_SPELLED_OUT = KEY_BITS // 8 - 1
_HASHED = 1 << (KEY_BITS - 1)
_BYTES_WANTED = "bytes, or one row of whole numbers from −128 to 127 or from 0 to 255"


def lz_phrases(data: ArrayLike) -> list[bytes]:
    """The phrases in order: each but the last is the shortest run that does not occur earlier."""
    text = _as_bytes(data, "The data")
    return [text[start:stop] for start, stop in pairwise(_phrase_edges(text))]


def lz_similarity(items: Iterable[ArrayLike]) -> Floats:
    """(n, n): the distinct phrases that two byte strings share, over the smaller count of them."""
    if isinstance(items, bytes | bytearray | str) or not isinstance(items, Iterable):
        raise EmilabError("Pass a list of byte strings to compare.")
    return key_similarity([phrase_keys(_as_bytes(item, f"Item {index}")) for index, item in enumerate(items)])


def key_similarity(lists: Sequence[Keys]) -> Floats:
    """`lz_similarity` from the `phrase_keys` of each item."""
    parts = [slice(start, start + MOST_LISTS) for start in range(0, len(lists), MOST_LISTS)]
    indexed = [(part, PhraseIndex.of(lists[part])) for part in parts]
    similarity = np.empty((len(lists), len(lists)))
    for (rows, first), (columns, second) in combinations_with_replacement(indexed, 2):
        similarity[rows, columns] = first.similarity(second)
        similarity[columns, rows] = similarity[rows, columns].T
    return similarity


def phrase_keys(text: bytes) -> Keys:
    """A number for each distinct phrase: its length and up to six bytes, or else a 55-bit hash."""
    edges = np.array(_phrase_edges(text))
    starts, lengths = edges[:-1], np.diff(edges).astype(np.uint64)
    words: Keys = np.ndarray(len(text), "<u8", text + bytes(8), strides=1)
    spelled = np.minimum(lengths, _LONGEST_SPELLED_OUT)
    keys: Keys = words[starts] & ((1 << 8 * spelled) - 1) | spelled << 8 * _LONGEST_SPELLED_OUT
    long = np.flatnonzero(lengths > _LONGEST_SPELLED_OUT)
    spans = zip(starts[long].tolist(), edges[long + 1].tolist(), strict=True)
    digests = b"".join([hashlib.blake2s(text[start:stop], digest_size=8).digest() for start, stop in spans])
    keys[long] = np.frombuffer(digests, "<u8") % _HASHED + _HASHED
    # Only the last phrase can repeat an earlier one.
    return keys[:-1] if len(keys) and (keys[:-1] == keys[-1]).any() else keys


def _phrase_edges(text: bytes) -> list[int]:
    """A phrase is the longest run that also starts earlier, and one byte more."""
    size = len(text)
    if size < 2:
        return list(range(size + 1))
    following = (longest_previous_factor(text) + np.arange(1, size + 1)).data
    edges, start = [], 0
    while start < size:
        edges.append(start)
        start = following[start]
    return [*edges, size]


def _as_bytes(data: Any, name: str) -> bytes:
    if isinstance(data, bytes | bytearray):
        return bytes(data)
    if isinstance(data, str):
        raise EmilabError(f"{name} is text. Pass its bytes, as in text.encode().")
    try:
        numbers = np.asarray(data)
    except ValueError as error:
        raise EmilabError(f"{name} must be {_BYTES_WANTED}.") from error
    if numbers.shape == (0,):
        return b""
    if numbers.ndim != 1 or numbers.dtype.kind not in "biu":
        raise EmilabError(f"{name} must be {_BYTES_WANTED}.")
    low, high = int(numbers.min()), int(numbers.max())
    if low < -128 or high > (127 if low < 0 else 255):
        raise EmilabError(f"{name} runs from {low} to {high}, but must be {_BYTES_WANTED}. Scale it first.")
    return numbers.astype(np.uint8).tobytes()
