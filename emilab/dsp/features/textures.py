"""LBP and LPQ (the EMI paper's equations 5 to 12) of a segment's two Gramian fields.

Each bit of either code is the sign of a filter's response, and each filter is a sum of two separable ones.
A field is a sum of two outer products, so a whole plane of responses is one matrix product of rank 4.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import groupby, product
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from emilab.core.errors import EmilabError
from emilab.core.recording import Floats
from emilab.dsp.features.gramian import IMAGE_SIZE, checked_segment, resized_angles
from emilab.dsp.features.texture_counts import BITS, TIE, Codes, HalfCounter, packed

Kind = Literal["lbp", "lpq"]

BINS: dict[Kind, int] = {"lbp": 59, "lpq": 256}

_SWAPPED = np.array([1, 0, 3, 2])
_BATCH_SAMPLES = 32_000
_FAINT = 1e-4
_STEADY = 1e-4
_STEADY_BY_CHANCE = 2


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
    counts = [np.bincount(texture.bins, codes) for codes in _counts(rows, texture)]
    return np.reshape(counts, (len(rows), 2 * BINS[kind])) / texture.size**2


def lbp_pictures(segment: ArrayLike) -> tuple[Codes, Codes]:
    """The LBP bin, 0 to 58, of the GASF's and the GADF's pixels: each 220 × 220."""
    return _pictures(segment, _texture("lbp"))


def lpq_pictures(segment: ArrayLike) -> tuple[Codes, Codes]:
    """The LPQ code, 0 to 255, of the GASF's and the GADF's pixels: each 218 × 218."""
    return _pictures(segment, _texture("lpq"))


def _pictures(segment: ArrayLike, texture: _Texture) -> tuple[Codes, Codes]:
    (down,), (across,) = _factors(resized_angles(checked_segment(segment)[np.newaxis]), texture)
    gasf, gadf = (texture.bins[packed(left @ across >= -TIE)] for left in _lefts(down))
    return gasf, gadf


def _counts(rows: list[NDArray[Any]], texture: _Texture) -> Iterator[NDArray[Any]]:
    """The pixels of each code, for each field of each segment."""
    counter = HalfCounter(np.einsum("bmi,bmj->bij", texture.down, texture.across), texture.size)
    for batch in _batches(rows):
        angles = resized_angles(batch)
        is_free = _free_of_ties(angles, batch.shape[1])
        for down, across, free in zip(*_factors(angles, texture), is_free, strict=True):
            if free:
                down, across = down.astype(np.float32), across.astype(np.float32)
            count = counter.count_untied if free else counter.count
            yield from (count(left, across, field) for field, left in enumerate(_lefts(down)))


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


def _factors(angles: Floats, texture: _Texture) -> tuple[Floats, Floats]:
    """Return c and s filtered down, and c and −s filtered across: each (segments, 8 bits, 2 × 2 parts, size)."""
    shifted = sliding_window_view(angles, texture.size, axis=2).copy()
    down, across = np.empty((2, len(angles), 16, 2, texture.size))
    np.matmul(texture.down.reshape(16, -1), shifted, out=down.swapaxes(1, 2))
    shifted[:, 1] *= -1
    np.matmul(texture.across.reshape(16, -1), shifted, out=across.swapaxes(1, 2))
    return down.reshape(len(angles), 8, 4, -1), across.reshape(len(angles), 8, 4, -1)


def _lefts(down: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return what `@ across` turns into the responses of GASF = ccᵀ − ssᵀ, and of GADF = scᵀ − csᵀ."""
    return down.mT, down.take(_SWAPPED, axis=1).mT


def _free_of_ties(angles: Floats, length: int) -> NDArray[np.bool_]:
    """Which segments single precision can serve, as nothing in them makes responses cancel.

    Flat, repeated, mirrored and inverted stretches all repeat a value of s. A pure tone turns at a steady pace.
    Beside a huge pulse, responses are as faint as ties. A short segment can cancel by chance.
    """
    cos, sin = angles.swapaxes(0, 1)
    repeats = (np.diff(np.sort(sin)) < TIE).any(axis=1)
    pace = sin[:, 1:] * cos[:, :-1] - cos[:, 1:] * sin[:, :-1]
    steady = (np.abs(np.diff(pace)) < _STEADY * np.abs(pace[:, 1:])).sum(axis=1) > _STEADY_BY_CHANCE
    faint = (np.abs(np.diff(cos)) < _FAINT).mean(axis=1) > 0.5
    free: NDArray[np.bool_] = ~(repeats | steady | faint) & (length >= 4 * IMAGE_SIZE)
    return free


@cache
def _texture(kind: Kind) -> _Texture:
    return _lbp() if kind == "lbp" else _lpq()


def _lbp() -> _Texture:
    """Equation 12: eight bilinear neighbours at radius 2, less the centre."""
    turn = 2 * np.pi * np.arange(8) / 8
    offsets = np.round(2 * np.array([-np.sin(turn), np.cos(turn)]), 5)  # Rounded as scikit-image does.
    down, across = np.maximum(1 - np.abs(offsets[..., np.newaxis] - np.arange(-2, 3)), 0)
    centre = np.broadcast_to(np.eye(5)[2], (8, 5))
    # Bins are in the order of scikit-image's "nri_uniform": runs of ones by length and start, then the rest.
    bins = np.full(256, 58)
    for ones, turns in product(range(1, 8), range(8)):
        bins[(np.roll(np.arange(8) < ones, -turns) == BITS).all(axis=1)] = 1 + 8 * (ones - 1) + turns
    bins[[0, 255]] = 0, 57
    # down ⊗ across − centre ⊗ centre, with the large parts cancelled beforehand.
    parts = np.stack([down - centre, centre], 1), np.stack([across, across - centre], 1)
    return _Texture(*parts, bins.astype(np.uint8))


def _lpq() -> _Texture:
    """Equations 5 to 9: the real and then the imaginary parts at (a, 0), (0, a), (a, a), (a, −a); a = 1/7."""
    wave, flat = np.exp(-2j * np.pi * np.arange(-3, 4) / 7), np.ones(7)
    across = np.array([wave, flat, wave, wave] * 2)
    down = np.array([flat, wave, wave, wave.conj()])
    down = np.concatenate([down, -1j * down])  # Im z = Re(−iz)
    parts = np.stack([down.real, -down.imag], 1), np.stack([across.real, across.imag], 1)
    return _Texture(*parts, np.arange(256, dtype=np.uint8))
