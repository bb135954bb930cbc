"""Gramian angular fields (the EMI paper's equations 1 to 4), resized without building the n × n matrix.

With c = cos φ and s = sin φ, GASF = ccᵀ − ssᵀ and GADF = scᵀ − csᵀ. Resizing is linear and separable, so
resizing c and s and then multiplying gives the same image as multiplying and then resizing.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from emilab.core.errors import EmilabError
from emilab.core.recording import Floats

IMAGE_SIZE = 224

_LONGEST_REMEMBERED = 50_000


def gaf_images(segment: ArrayLike) -> tuple[Floats, Floats]:
    """The GASF and the GADF of a segment of any length, each 224 × 224.

    Equation 1 is undefined for a constant segment, which is taken to lie at its minimum.
    """
    cos, sin = resized_angles(checked_segment(segment)[np.newaxis])[0]
    sin_cos = np.outer(sin, cos)
    return np.outer(cos, cos) - np.outer(sin, sin), sin_cos - sin_cos.T


def checked_segment(segment: ArrayLike, name: str = "The segment") -> NDArray[Any]:
    """One row of finite real numbers, or an error that says what `name` is instead."""
    try:
        samples = np.asarray(segment)
    except ValueError as error:
        raise EmilabError(f"{name} must be one row of numbers.") from error
    if samples.dtype.kind == "c":
        raise EmilabError(f"{name} holds complex numbers. Pass their magnitude or their real part.")
    if samples.dtype.kind not in "biuf":
        raise EmilabError(f"{name} must hold only numbers.")
    if samples.ndim != 1:
        raise EmilabError(f"{name} must be one row of numbers, but its shape is {samples.shape}.")
    if not samples.size:
        raise EmilabError(f"{name} is empty.")
    if samples.dtype.kind == "f" and not np.isfinite(samples).all():
        first = np.flatnonzero(~np.isfinite(samples))[0]
        raise EmilabError(f"{name} holds {samples[first]} at sample {first}. Every sample must be finite.")
    return samples


def resized_angles(segments: NDArray[Any]) -> Floats:
    """cos φ and sin φ of each row, resized: (n, length) gives (n, 2, 224)."""
    count, length = segments.shape
    # Halved, so that the range of even the largest floats is finite.
    rise = np.multiply(segments, 0.5, dtype=np.float64)
    rise -= rise.min(axis=1, keepdims=True)
    top = rise.max(axis=1, keepdims=True)
    rise /= np.where(top > 0, top, 1.0)
    angles = np.empty((count, 2, length))
    np.subtract(rise, 0.5, out=angles[:, 0])
    # Exactly 0 at both extremes, where √(1 − c²) would turn a rounding error of 1e-16 into 1e-8.
    np.sqrt(rise * (1 - rise), out=angles[:, 1])
    starts, weights = (_remembered_weights if length <= _LONGEST_REMEMBERED else _bicubic_weights)(length)
    windows = sliding_window_view(angles, weights.shape[1], axis=2)[:, :, starts]
    resized: Floats = 2 * np.einsum("nkit,it->nki", windows, weights)
    return resized


def _bicubic_weights(length: int) -> tuple[NDArray[np.intp], Floats]:
    """For each pixel, its first sample and the weights from there on: Keys's kernel, widened to antialias."""
    step = length / IMAGE_SIZE
    stretch = max(step, 1.0)
    taps = min(int(4 * stretch) + 1, length)
    centres = (np.arange(IMAGE_SIZE) + 0.5) * step - 0.5
    starts = np.clip(np.ceil(centres - 2 * stretch).astype(np.intp), 0, length - taps)
    x = np.abs((starts - centres)[:, np.newaxis] + np.arange(taps)) / stretch
    weights = np.where(x < 1, (1.5 * x - 2.5) * x * x + 1, ((2.5 - 0.5 * x) * x - 4) * x + 2) * (x < 2)
    return starts, weights / weights.sum(axis=1, keepdims=True)


_remembered_weights = lru_cache(maxsize=8)(_bicubic_weights)
