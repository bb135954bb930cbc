"""Which of up to 256 lists hold each phrase, so that a few matrix products compare all pairs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Floats

Keys = NDArray[np.uint64]

KEY_BITS = 56
MOST_LISTS = 256

# A phrase that joins more than this share of all pairs is cheaper in a dense product than in a sparse one.
_DENSE_SHARE = 0.001
_DENSE_AT_ONCE = 2048


@dataclass(frozen=True, eq=False)
class PhraseIndex:
    sizes: NDArray[np.int64]
    """The number of phrases in each list."""
    vocabulary: Keys
    """Sorted. Each key is followed by a byte with the number of its holders, less one."""
    holders: NDArray[np.uint8]
    """The lists that hold each phrase, phrase after phrase."""

    @classmethod
    def of(cls, lists: Sequence[Keys]) -> Self:
        """No list may hold a key twice."""
        pairs = np.concatenate([keys << 8 | np.uint64(number) for number, keys in enumerate(lists)])
        pairs.sort()
        holders = pairs.astype(np.uint8)
        pairs >>= 8
        is_first = np.ones(len(pairs), np.bool_)
        np.not_equal(pairs[1:], pairs[:-1], out=is_first[1:])
        starts = np.flatnonzero(is_first)
        more_holders = np.diff(starts, append=len(pairs)) - 1
        sizes = np.array([len(keys) for keys in lists], np.int64)
        return cls(sizes, pairs[starts] << 8 | more_holders.astype(np.uint64), holders)

    @classmethod
    def unpacked(cls, packed: NDArray[np.uint8]) -> Self:
        lists, phrases = packed[:16].view(np.int64)
        _, sizes, vocabulary, holders = np.split(packed, 8 * np.cumsum([2, lists, phrases]))
        return cls(sizes.view(np.int64), vocabulary.view(np.uint64), holders)

    def packed(self) -> NDArray[np.uint8]:
        """As one array, for the cache."""
        head = np.array([len(self.sizes), len(self.vocabulary)], np.int64)
        return np.concatenate(
            [part.view(np.uint8) for part in (head, self.sizes, self.vocabulary, self.holders)]
        )

    def similarity(self, other: PhraseIndex) -> Floats:
        """Equation 1 for each list here with each list there. Empty lists are like only each other."""
        smaller = np.minimum.outer(self.sizes, other.sizes)
        both_empty = np.add.outer(self.sizes, other.sizes) == 0
        similarity: Floats = (self._shared(other) + both_empty) / np.maximum(smaller, 1)
        return similarity

    def _shared(self, other: PhraseIndex) -> Floats:
        if len(other.vocabulary) < len(self.vocabulary):
            return other._shared(self).T
        if other is self:
            mine = theirs = np.flatnonzero(self._counts > 1)
        else:
            places = np.searchsorted(other.vocabulary[:-1], self.vocabulary >> 8 << 8)
            mine = np.flatnonzero(other.vocabulary[places] ^ self.vocabulary < 256)
            theirs = places[mine]

        def incidences(chosen: NDArray[Any]) -> tuple[Any, Any]:
            first = self._incidence(mine[chosen])
            return first, first if other is self else other._incidence(theirs[chosen])

        pairs = self._counts[mine].astype(np.int32) * other._counts[theirs]
        is_common = pairs > _DENSE_SHARE * len(self.sizes) * len(other.sizes)
        first, second = incidences(np.flatnonzero(~is_common))
        shared: Floats = (first.T.tocsr() @ second).toarray().astype(np.float64)
        common = np.flatnonzero(is_common)
        for start in range(0, len(common), _DENSE_AT_ONCE):
            first, second = incidences(common[start : start + _DENSE_AT_ONCE])
            dense = first.toarray()
            shared += dense.T @ (dense if other is self else second.toarray())
        if other is self:
            np.fill_diagonal(shared, self.sizes)
        return shared

    def _incidence(self, phrases: NDArray[np.intp]) -> Any:
        """A sparse (phrases, lists) array that is 1 where the list holds the phrase."""
        from scipy.sparse import csr_array

        counts = self._counts[phrases]
        edges = np.zeros(len(phrases) + 1, np.int32)
        np.cumsum(counts, out=edges[1:])
        places = np.repeat(self._ends[phrases] - edges[1:], counts)
        places += np.arange(len(places), dtype=np.int32)
        entries = np.ones(len(places), np.float32), self.holders.take(places).astype(np.int32), edges
        return csr_array(entries, shape=(len(phrases), len(self.sizes)))

    @cached_property
    def _counts(self) -> NDArray[np.int16]:
        counts: NDArray[np.int16] = np.add(self.vocabulary.astype(np.uint8), 1, dtype=np.int16)
        return counts

    @cached_property
    def _ends(self) -> NDArray[np.int32]:
        return np.cumsum(self._counts, dtype=np.int32)
