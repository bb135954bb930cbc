"""Slow, literal readings of the papers' equations, and the routes through other people's libraries."""

import warnings

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from scipy import ndimage
from skimage.feature import local_binary_pattern

SIZE = 224
TIE = 1e-12


def fields(segment):
    """Equations 1 to 4, at full size."""
    x = np.asarray(segment, np.float64)
    angle = np.arccos(np.clip(((x - x.max()) + (x - x.min())) / (x.max() - x.min()), -1, 1))
    return np.cos(angle[:, None] + angle), np.sin(angle[:, None] - angle)


def resized(image):
    """Keys's cubic, stretched by the reduction, over every input pixel. In double precision."""
    step = len(image) / SIZE
    x = np.abs((np.arange(SIZE)[:, None] + 0.5) * step - (np.arange(len(image)) + 0.5)) / max(step, 1)
    weights = np.select([x <= 1, x < 2], [1.5 * x**3 - 2.5 * x**2 + 1, -0.5 * x**3 + 2.5 * x**2 - 4 * x + 2])
    weights /= weights.sum(axis=1, keepdims=True)
    return weights @ image @ weights.T


def images(segment):
    return [resized(field) for field in fields(segment)]


def lbp(image):
    """Equations 10 to 12, and the numbering of uniform patterns by their run of ones."""
    rows, columns = np.mgrid[2 : SIZE - 2, 2 : SIZE - 2]
    bits = []
    for turn in np.arange(8) * np.pi / 4:
        at = [rows + round(-2 * np.sin(turn), 5), columns + round(2 * np.cos(turn), 5)]
        bits.append(ndimage.map_coordinates(image, at, order=1, mode="nearest") - image[2:-2, 2:-2] >= -TIE)
    bins = np.full(256, 58)
    bins[0], bins[255] = 0, 57
    for ones in range(1, 8):
        for first in range(8):
            bins[sum(1 << (first + k) % 8 for k in range(ones))] = 1 + 8 * (ones - 1) + -first % 8
    return bins[sum(bit * 2**i for i, bit in enumerate(bits))]


def lpq(image):
    """Equations 5 to 9."""
    y, x = np.mgrid[-3:4, -3:4]
    a, windows = 1 / 7, sliding_window_view(image, (7, 7))
    waves = [np.exp(-2j * np.pi * (u * x + v * y)) for u, v in ((a, 0), (0, a), (a, a), (a, -a))]
    kernels = np.concatenate([np.real(waves), np.imag(waves)])
    return (np.tensordot(windows, kernels, ((2, 3), (1, 2))) >= -TIE) @ 2 ** np.arange(8)


def histograms(pictures, bins):
    return np.concatenate([np.bincount(each.ravel(), minlength=bins) / each.size for each in pictures])


def pillow_resized(image):
    return np.asarray(Image.fromarray(image.astype(np.float32)).resize((SIZE, SIZE), Image.BICUBIC))


def skimage_lbp(image):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Applying `local_binary_pattern` to floating-point")
        return local_binary_pattern(image, 8, 2, "nri_uniform")[2:-2, 2:-2].astype(np.intp)


def scipy_lpq(image):
    """By separable filters, as LPQ is usually written."""
    wave, flat = np.exp(-2j * np.pi * np.arange(-3, 4) / 7), np.ones(7)

    def along(values, kernel, axis):
        return ndimage.convolve1d(values, kernel[::-1], axis)

    waved = along(image, wave, 1)
    parts = [along(waved, flat, 0), along(along(image, flat, 1), wave, 0)]
    parts += [along(waved, wave, 0), along(waved, wave.conj(), 0)]
    planes = [part.real for part in parts] + [part.imag for part in parts]
    return sum((plane[3:-3, 3:-3] >= 0) * 2**bit for bit, plane in enumerate(planes))


def lz_parse(data):
    """The line paper's section 3.3: Q grows while it is in the vocabulary of SQπ."""
    phrases, start = [], 0
    while start < len(data):
        stop = start + 1
        while stop < len(data) and data[start:stop] in data[: stop - 1]:
            stop += 1
        phrases.append(data[start:stop])
        start = stop
    return phrases


def set_similarity(first, second):
    """The line paper's equation 1."""
    return len(first & second) / min(len(first), len(second))
