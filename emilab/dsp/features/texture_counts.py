"""Counting a picture's 256 codes from the pixels on one side of its diagonal.

GASF is symmetric and GADF antisymmetric. So the responses at a pixel's mirror image are its own in another
order, some of them negated, and negating flips a bit except at a tie.
"""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Floats

Codes = NDArray[np.uint8]

TIE = 1e-12
"""A response this close to 0 is 0, which sets its bit. Rounding leaves about 1e-15 of an exact tie."""
BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, np.newaxis], axis=1, bitorder="little")

# More bands waste less below the diagonal, but each costs a few calls.
_BANDS = 5
_BIT_VALUES = 1 << np.arange(8, dtype=np.uint8)


def packed(planes: NDArray[np.bool_]) -> Codes:
    """Eight planes of bits, the lowest first, as one of codes."""
    codes: Codes = np.einsum("b,b...->...", _BIT_VALUES, planes.view(np.uint8))
    return codes


class HalfCounter:
    """Works on bands of rows that start at the diagonal. It has buffers, so each thread needs its own.

    A pixel to the right of its band's square also stands for its mirror image. `field` is 0 for GASF and 1 for
    GADF, and `left @ right` is the eight planes of responses.
    """

    def __init__(self, filters: Floats, size: int) -> None:
        edges = list(pairwise(size * band // _BANDS for band in range(_BANDS + 1)))
        has_mirror = [np.tile(np.arange(top, size) >= bottom, bottom - top) for top, bottom in edges]
        self._offsets = 256 * np.concatenate(has_mirror).astype(np.uint16)
        self._at_least, self._above = np.empty((2, 8, len(self._offsets)), np.bool_)
        self._responses = np.empty(8 * max(map(len, has_mirror)))
        ends = pairwise(np.cumsum([0, *map(len, has_mirror)]).tolist())
        self._bands = [(slice(*rows), slice(*pixels)) for rows, pixels in zip(edges, ends, strict=True)]
        self._diagonal = np.concatenate(
            [
                pixels.start + (size - rows.start + 1) * np.arange(rows.stop - rows.start)
                for rows, pixels in self._bands
            ]
        )
        # Row b of `match` is ±1 at the filter that is filter b transposed, and 0 elsewhere.
        overlap = np.einsum("bij,kji->bk", filters, filters) / (filters**2).sum(axis=(1, 2))
        match = np.trunc(overlap * (1 + 1e-9))
        self._negated = [int(_BIT_VALUES[match.sum(axis=0) == sign].sum()) for sign in (-1, 1)]
        self._tied_on_diagonal = [int(_BIT_VALUES[match.diagonal() == sign].sum()) for sign in (-1, 1)]
        self._mirrored = BITS[:, np.abs(match).argmax(axis=1)] @ _BIT_VALUES

    def count(self, left: Floats, right: Floats, field: int) -> NDArray[np.intp]:
        negated = self._negated[field]
        codes = self._codes(left, right, strictly_too=bool(negated))
        tally = self._tally(codes)
        if not negated:
            return self._total(tally, tally, field)
        codes ^= (codes ^ packed(self._above)) & np.uint8(negated)
        return self._total(tally, self._tally(codes), field)

    def count_untied(
        self, left: NDArray[np.float32], right: NDArray[np.float32], field: int
    ) -> NDArray[np.intp]:
        """For a field whose only ties are those that symmetry puts on the diagonal."""
        codes = self._codes(left, right, strictly_too=False)
        codes[self._diagonal] |= self._tied_on_diagonal[field]
        tally = self._tally(codes)
        return self._total(tally, tally, field)

    def _codes(self, left: NDArray[Any], right: NDArray[Any], *, strictly_too: bool) -> Codes:
        buffer = self._responses.view(left.dtype)
        for rows, pixels in self._bands:
            responses = buffer[: 8 * (pixels.stop - pixels.start)].reshape(8, -1)
            planes = responses.reshape(8, rows.stop - rows.start, -1)
            np.matmul(left[:, rows], right[:, :, rows.start :], out=planes)
            np.greater_equal(responses, -TIE, out=self._at_least[:, pixels])
            if strictly_too:
                np.greater(responses, TIE, out=self._above[:, pixels])
        return packed(self._at_least)

    def _tally(self, codes: Codes) -> NDArray[np.intp]:
        """Of the codes in the squares, and then of those beyond."""
        tally = np.zeros(512, np.intp)
        np.add.at(tally, (codes + self._offsets).astype(np.intp), 1)  # Faster than bincount.
        return tally

    def _total(self, own: NDArray[np.intp], to_mirror: NDArray[np.intp], field: int) -> NDArray[np.intp]:
        total: NDArray[np.intp] = (
            own[:256] + own[256:] + to_mirror[256:][self._mirrored ^ self._negated[field]]
        )
        return total
