"""Counting a picture's 256 codes from the pixels on one side of its diagonal.

GASF is symmetric and GADF antisymmetric. So the responses at a pixel's mirror image are its own in another
order, some of them negated, and negating flips a bit except at a tie.
"""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from emilab.core.recording import Floats
from emilab.dsp.arrays import Indices, Singles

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

    A pixel above the diagonal also stands for its mirror image. `field` is 0 for GASF and 1 for GADF, and
    `left @ right` is the eight planes of responses.
    """

    def __init__(self, filters: Floats, size: int) -> None:
        edges = list(pairwise(size * band // _BANDS for band in range(_BANDS + 1)))
        # How far each pixel of each band is to the right of the diagonal.
        offsets = [np.arange(top, size) - np.arange(top, bottom)[:, np.newaxis] for top, bottom in edges]
        ends = pairwise(np.cumsum([0, *(band.size for band in offsets)]).tolist())
        self._bands = [(slice(*rows), slice(*pixels)) for rows, pixels in zip(edges, ends, strict=True)]
        offset = np.concatenate(offsets, axis=None)
        self._diagonal, self._is_upper = np.flatnonzero(offset == 0), (offset > 0).view(np.uint8)
        self._others = np.count_nonzero(offset <= 0)
        self._at_least, self._above = np.empty((2, 8, len(offset)), np.bool_)
        self._responses = np.empty(8 * max(band.size for band in offsets))
        self._upper = np.empty(len(offset), np.uint8)
        # Pillow counts bytes twice as fast as NumPy, and this picture shares the buffer.
        self._picture = Image.frombuffer("L", (len(offset), 1), self._upper, "raw", "L", 0, 1)
        # Row b of `match` is ±1 at the filter that is filter b transposed, and 0 elsewhere.
        overlap = np.einsum("bij,kji->bk", filters, filters) / (filters**2).sum(axis=(1, 2))
        match = np.trunc(overlap * (1 + 1e-9))
        self._negated = [int(_BIT_VALUES[match.sum(axis=0) == sign].sum()) for sign in (-1, 1)]
        self._tied_on_diagonal = [int(_BIT_VALUES[match.diagonal() == sign].sum()) for sign in (-1, 1)]
        mirrored = BITS[:, np.abs(match).argmax(axis=1)] @ _BIT_VALUES
        self._mirrored = [(mirrored ^ negated).astype(np.intp) for negated in self._negated]

    def count(self, left: Floats, right: Floats, field: int) -> Indices:
        negated = self._negated[field]
        codes = self._codes(left, right, strictly_too=bool(negated))
        upper = to_mirror = self._tally_upper(codes)
        if negated:
            to_mirror = self._tally_upper(codes ^ (codes ^ packed(self._above)) & np.uint8(negated))
        return self._total(codes[self._diagonal], upper, to_mirror, field)

    def count_untied(self, left: Singles, right: Singles, field: int) -> Indices:
        """For a field whose only ties are those that symmetry puts on the diagonal."""
        codes = self._codes(left, right, strictly_too=False)
        upper = self._tally_upper(codes)
        return self._total(codes[self._diagonal] | self._tied_on_diagonal[field], upper, upper, field)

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

    def _tally_upper(self, codes: Codes) -> Indices:
        np.multiply(codes, self._is_upper, out=self._upper)
        tally = np.fromiter(self._picture.histogram(), np.intp, 256)
        tally[0] -= self._others
        return tally

    def _total(self, diagonal: Codes, upper: Indices, to_mirror: Indices, field: int) -> Indices:
        total: Indices = np.bincount(diagonal, minlength=256) + upper + to_mirror[self._mirrored[field]]
        return total
