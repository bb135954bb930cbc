"""LBP and LPQ (the EMI paper's equations 5 to 12) of a segment's two Gramian fields.

Each bit of either code is the sign of a filter's response, and each filter is a sum of two separable ones.
A field is a sum of two outer products, so a whole plane of responses is one matrix product of rank 4.
GASF is symmetric and GADF antisymmetric, so a histogram needs only the pixels on one side of the diagonal.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import groupby, pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from emilab.core.errors import EmilabError
from emilab.core.recording import Floats
from emilab.dsp.gramian import IMAGE_SIZE, checked_segment, resized_angles

Kind = Literal["lbp", "lpq"]
Codes = NDArray[np.uint8]

BINS: dict[Kind, int] = {"lbp": 59, "lpq": 256}
TIE = 1e-12
"""A response this close to 0 is 0, which sets its bit. Rounding leaves about 1e-15 of an exact tie."""

# A field is (c s) M (c s)ᵀ: M for GASF, and for GADF.
_FIELDS = np.array([[[1.0, 0.0], [0.0, -1.0]], [[0.0, -1.0], [1.0, 0.0]]])
# Sized so that a band's responses, and a batch of segments, stay in the processor's cache.
_BANDS = 5
_BATCH_SAMPLES = 16_000
_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, np.newaxis], axis=1, bitorder="little")
_BIT_VALUES = 1 << np.arange(8, dtype=np.uint8)


class _Texture(NamedTuple):
    """Bit b is the sign of the response to Σₘ down[b, m] ⊗ across[b, m]. Code k is counted in `bins[k]`."""

    down: Floats
    across: Floats
    bins: Codes

    @property
    def width(self) -> int:
        return int(self.down.shape[-1])

    @property
    def size(self) -> int:
        """Of the picture: the pixels that have a whole neighbourhood."""
        return IMAGE_SIZE - self.width + 1


def gaf_features(segments: ArrayLike | Iterable[ArrayLike], kind: Kind = "lbp") -> Floats:
    """The histograms of each segment's GASF and then its GADF: (n, 118) for "lbp", (n, 512) for "lpq".

    Segments may differ in length, and a single row of numbers is one segment. Each histogram sums to 1.
    """
    if kind not in tuple(BINS):
        raise EmilabError(f'The kind of texture is "lbp" or "lpq", not {kind!r}.')
    texture = _texture(kind)
    rows = _checked_segments(segments)
    counter = _HalfCounter(texture)
    features = np.empty((len(rows), 2, BINS[kind]))
    factors = (pair for batch in _batches(rows) for pair in zip(*_factors(batch, texture), strict=True))
    for histograms, (lefts, right) in zip(features, factors, strict=True):
        for field, left in enumerate(lefts):
            histograms[field] = np.bincount(texture.bins, counter.count(left, right, field))
    return features.reshape(len(rows), 2 * BINS[kind]) / texture.size**2


def lbp_pictures(segment: ArrayLike) -> tuple[Codes, Codes]:
    """The LBP bin, 0 to 58, of the GASF's and the GADF's pixels: each 220 × 220."""
    return _pictures(segment, _texture("lbp"))


def lpq_pictures(segment: ArrayLike) -> tuple[Codes, Codes]:
    """The LPQ code, 0 to 255, of the GASF's and the GADF's pixels: each 218 × 218."""
    return _pictures(segment, _texture("lpq"))


def _pictures(segment: ArrayLike, texture: _Texture) -> tuple[Codes, Codes]:
    (lefts,), (right,) = _factors(checked_segment(segment)[np.newaxis], texture)
    gasf, gadf = (texture.bins[_packed(left @ right >= -TIE)] for left in lefts)
    return gasf, gadf


def _checked_segments(segments: Any) -> list[NDArray[Any]]:
    if hasattr(segments, "__array__"):  # A DataFrame would iterate over its column names.
        segments = np.asarray(segments)
    try:
        rows = list(segments)
    except TypeError as error:
        raise EmilabError("Pass the segments as rows of numbers.") from error
    if rows and np.isscalar(rows[0]):
        return [checked_segment(segments)]
    return [checked_segment(row, f"Segment {index}") for index, row in enumerate(rows)]


def _batches(rows: list[NDArray[Any]]) -> Iterator[NDArray[Any]]:
    for length, run in groupby(rows, len):
        alike, step = list(run), max(_BATCH_SAMPLES // max(length, 2000), 1)
        for start in range(0, len(alike), step):
            yield np.array(alike[start : start + step])


def _factors(segments: NDArray[Any], texture: _Texture) -> tuple[Floats, Floats]:
    """left[segment, field] @ right[segment] is the eight planes of responses."""
    count, size = len(segments), texture.size
    shifted = sliding_window_view(resized_angles(segments), size, axis=2).copy()
    mixed = (_FIELDS.transpose(0, 2, 1) @ shifted.reshape(count, 1, 2, -1)).reshape(count, 2, 2, -1, size)
    left, right = np.empty((count, 2, 16, 2, size)), np.empty((count, 16, 2, size))
    np.matmul(texture.down.reshape(16, -1), mixed, out=left.swapaxes(2, 3))
    np.matmul(texture.across.reshape(16, -1), shifted, out=right.swapaxes(1, 2))
    return left.reshape(count, 2, 8, 4, size).swapaxes(3, 4), right.reshape(count, 8, 4, size)


def _packed(planes: NDArray[np.bool_]) -> Codes:
    codes: Codes = np.einsum("b,b...->...", _BIT_VALUES, planes.view(np.uint8))
    return codes


class _HalfCounter:
    """Counts a picture's 256 codes from bands of rows that start at the diagonal.

    A pixel to the right of its band's square also stands for its mirror image, whose responses are its own
    in another order, some of them negated. Negating flips a bit, except at a tie.
    """

    def __init__(self, texture: _Texture) -> None:
        size = texture.size
        edges = list(pairwise(size * band // _BANDS for band in range(_BANDS + 1)))
        has_mirror = [np.tile(np.arange(top, size) >= bottom, bottom - top) for top, bottom in edges]
        self._offsets = 256 * np.concatenate(has_mirror).astype(np.uint16)
        self._at_least, self._above = np.empty((2, 8, len(self._offsets)), np.bool_)
        responses = np.empty(8 * max(map(len, has_mirror)))
        ends = pairwise(np.cumsum([0, *map(len, has_mirror)]).tolist())
        self._bands = [
            (slice(top, bottom), responses[: 8 * (stop - start)].reshape(8, -1), slice(start, stop))
            for (top, bottom), (start, stop) in zip(edges, ends, strict=True)
        ]
        filters = np.einsum("bmi,bmj->bij", texture.down, texture.across)
        # Row b of `match` is ±1 at the filter that is filter b transposed.
        transposed = np.einsum("bij,kji->bk", filters, filters) / (filters**2).sum(axis=(1, 2))
        match = np.trunc(transposed * (1 + 1e-9))
        order = np.abs(match).argmax(axis=1)
        self._negated = [int(_BIT_VALUES[match.sum(axis=0) == sign].sum()) for sign in (-1, 1)]
        self._mirrored = _BITS[:, order] @ _BIT_VALUES

    def count(self, left: Floats, right: Floats, field: int) -> NDArray[np.intp]:
        negated = self._negated[field]
        for rows, responses, pixels in self._bands:
            planes = responses.reshape(8, rows.stop - rows.start, -1)
            np.matmul(left[:, rows], right[:, :, rows.start :], out=planes)
            np.greater_equal(responses, -TIE, out=self._at_least[:, pixels])
            if negated:
                np.greater(responses, TIE, out=self._above[:, pixels])
        codes = _packed(self._at_least)
        slots = codes + self._offsets
        counts = np.zeros(512, np.intp)
        np.add.at(counts, slots, 1)  # A third faster than bincount, which first looks for the range.
        own = counts[:256] + counts[256:]
        if negated:
            ties = (codes ^ _packed(self._above)) & negated
            tied = np.flatnonzero(ties != 0)
            counts -= np.bincount(slots[tied], minlength=512)
            counts += np.bincount(slots[tied] ^ ties[tied], minlength=512)
        total: NDArray[np.intp] = own + counts[256:][self._mirrored ^ negated]
        return total


@cache
def _texture(kind: Kind) -> _Texture:
    return _lbp() if kind == "lbp" else _lpq()


def _lbp() -> _Texture:
    """Equation 12: eight bilinear neighbours at radius 2, less the centre. scikit-image names the bins."""
    from skimage.feature import local_binary_pattern

    turn = 2 * np.pi * np.arange(8) / 8
    offsets = np.round(2 * np.array([-np.sin(turn), np.cos(turn)]), 5)  # Rounded as scikit-image does.
    down, across = np.maximum(1 - np.abs(offsets[..., np.newaxis] - np.arange(-2, 3)), 0)
    centre = np.broadcast_to(np.eye(5)[2], (8, 5))
    patch_of_code = np.zeros((256, 5, 5), np.int8)
    rows, columns = np.rint(offsets).astype(np.intp) + 2
    patch_of_code[:, rows, columns] = np.where(_BITS, 1, -1)
    bins = local_binary_pattern(patch_of_code.reshape(-1, 5), 8, 2, "nri_uniform")[2::5, 2]
    return _Texture(np.stack([down, -centre], 1), np.stack([across, centre], 1), bins.astype(np.uint8))


def _lpq() -> _Texture:
    """Equations 5 to 9: the real and then the imaginary parts at (a, 0), (0, a), (a, a), (a, −a); a = 1/7."""
    wave, flat = np.exp(-2j * np.pi * np.arange(-3, 4) / 7), np.ones(7)
    across = np.array([wave, flat, wave, wave] * 2)
    down = np.array([flat, wave, wave, wave.conj()])
    down = np.concatenate([down, -1j * down])  # Im z = Re(−iz)
    parts = np.stack([down.real, -down.imag], 1), np.stack([across.real, across.imag], 1)
    return _Texture(*parts, np.arange(256, dtype=np.uint8))
