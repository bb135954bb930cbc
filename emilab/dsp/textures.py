"""LBP and LPQ (the EMI paper's equations 5 to 12) of a segment's two Gramian fields.

Each bit of either code is the sign of a filter's response, and each filter is a sum of two separable ones.
A field is a sum of two outer products, so a whole plane of responses is one matrix product of rank 4.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from emilab.core.errors import EmilabError
from emilab.core.recording import Floats
from emilab.dsp.gramian import checked_segment, resized_angles

Kind = Literal["lbp", "lpq"]
Codes = NDArray[np.uint8]

BINS: dict[Kind, int] = {"lbp": 59, "lpq": 256}
TIE = 1e-12
"""A response this close to 0 is 0, which sets its bit. Rounding leaves about 1e-15 of an exact tie."""


class _Texture(NamedTuple):
    down: Floats
    across: Floats
    bins: Codes


def gaf_features(segments: ArrayLike | Iterable[ArrayLike], kind: Kind = "lbp") -> Floats:
    """The histograms of each segment's GASF and then its GADF: (n, 118) for "lbp", (n, 512) for "lpq"."""
    return np.array([np.concatenate([np.bincount(p.ravel(), minlength=BINS[kind]) / p.size for p in _pictures(s, kind)]) for s in segments])


def lbp_pictures(segment: ArrayLike) -> tuple[Codes, Codes]:
    """The LBP bin, 0 to 58, of each pixel of the GASF and the GADF that has a whole neighbourhood: 220 × 220."""
    return _pictures(segment, "lbp")


def lpq_pictures(segment: ArrayLike) -> tuple[Codes, Codes]:
    """The LPQ code, 0 to 255, of each pixel of the GASF and the GADF that has a whole neighbourhood: 218 × 218."""
    return _pictures(segment, "lpq")


def _pictures(segment, kind):
    texture = _lbp() if kind == "lbp" else _lpq()
    angles = resized_angles(checked_segment(segment)[np.newaxis])[0]
    w = sliding_window_view(angles, texture.down.shape[-1], axis=-1)
    left = np.einsum("kit,bmt->bimk", w, texture.down)
    right = np.einsum("kit,bmt->bmki", w, texture.across)
    n = w.shape[1]
    out = []
    for mix in ([[1, 0], [0, -1]], [[0, -1], [1, 0]]):
        planes = (left @ np.array(mix)).reshape(8, n, 4) @ right.reshape(8, 4, n)
        out.append(texture.bins[np.packbits(planes >= -TIE, axis=0, bitorder="little")[0]])
    return out[0], out[1]


@cache
def _lbp() -> _Texture:
    from skimage.feature import local_binary_pattern

    turn = 2 * np.pi * np.arange(8) / 8
    offsets = np.round(2 * np.array([-np.sin(turn), np.cos(turn)]), 5)
    down, across = np.maximum(1 - np.abs(offsets[..., np.newaxis] - np.arange(-2, 3)), 0)
    centre = np.broadcast_to(np.eye(5)[2], (8, 5))
    patches = np.zeros((256, 5, 5), np.int8)
    rows, columns = np.rint(offsets).astype(int) + 2
    patches[:, rows, columns] = 2 * np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little").astype(int) - 1
    bins = local_binary_pattern(patches.reshape(-1, 5), 8, 2, "nri_uniform")[2::5, 2].astype(np.uint8)
    return _Texture(np.stack([down, -centre], 1), np.stack([across, centre], 1), bins)


@cache
def _lpq() -> _Texture:
    wave = np.exp(-2j * np.pi * np.arange(-3, 4) / 7)
    flat = np.ones(7)
    across = np.array([wave, flat, wave, wave])
    down = np.array([flat, wave, wave, wave.conj()])
    down = np.concatenate([down, -1j * down])
    across = np.concatenate([across, across])
    return _Texture(np.stack([down.real, -down.imag], 1), np.stack([across.real, across.imag], 1), np.arange(256, dtype=np.uint8))
