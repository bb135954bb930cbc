"""The ticks, grid, key and words around a plot.

Matplotlib's own axes shape every word anew, which takes most of a plot's time. Here each is shaped once.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.transforms import IdentityTransform
from numpy.typing import ArrayLike, NDArray

# In points.
_TYPE, _LINE, _DESCENT = 10, 13, 3
_TICK, _GAP, _SWATCH = 3.5, 3.5, 20
_X_LABEL_BELOW, _Y_LABEL_BESIDE = 18, 37


class Scales(Artist):
    """Stands in for both of its axes' `Axis`, whose locators, formatters and labels it follows."""

    zorder = 1.5
    title = ""
    has_grid = False
    key: Sequence[tuple[str, str]] = ()
    """Each line's name and colour."""

    def draw(self, renderer: Any) -> None:
        axes: Any = self.axes
        left, bottom, right, top = axes.bbox.extents
        point = renderer.points_to_pixels(1)
        tick, away = _TICK * point, (_TICK + _GAP) * point
        across, up = _ticks(axes.xaxis, left, right), _ticks(axes.yaxis, bottom, top)
        if self.has_grid:
            grid = [(x, bottom, x, top) for x, _ in across] + [(left, y, right, y) for y, _ in up]
            _draw_lines(renderer, grid, "#b0b0b0", 0.4)
        marks = [(x, bottom, x, bottom - tick) for x, _ in across] + [
            (left, y, left - tick, y) for y, _ in up
        ]
        _draw_lines(renderer, marks, "black", 0.8)
        for x, words in across:
            _draw_words(renderer, words, (x, bottom - 1.5 * tick), (0.5, 1))
        for y, words in up:
            _draw_words(renderer, words, (left - away, y), (1, 0.5))
        below, beside = bottom - _X_LABEL_BELOW * point, left - _Y_LABEL_BESIDE * point
        _draw_words(renderer, axes.get_xlabel(), ((left + right) / 2, below), (0.5, 1))
        _draw_words(renderer, axes.xaxis.get_major_formatter().get_offset(), (right, below), (1, 1))
        _draw_words(renderer, axes.get_ylabel(), (beside, (bottom + top) / 2), (1, 0.5), turns=1)
        _draw_words(renderer, self.title, (left, top + _GAP * point), (0, 0))
        x, y = left, top + (_GAP + _LINE / 2) * point
        for name, colour in self.key:
            _draw_lines(renderer, (x, y, x + _SWATCH * point, y), colour, 1.5)
            _draw_words(renderer, name, (x + (_SWATCH + _GAP) * point, y), (0, 0.5))
            x += _shaped(name, renderer.dpi, 0).shape[1] + 2 * _SWATCH * point


def _ticks(axis: Any, start: float, stop: float) -> list[tuple[float, str]]:
    """Return the pixel and label of each tick in view, on an axis that runs between these pixels."""
    values = axis.get_majorticklocs()
    labels = axis.get_major_formatter().format_ticks(values)
    low, high, *scaled = axis.get_transform().transform(np.array([*axis.get_view_interval(), *values]))
    pixels = start + (np.array(scaled) - low) / (high - low) * (stop - start)
    return [each for each in zip(pixels, labels, strict=True) if start - 0.01 <= each[0] <= stop + 0.01]


def _draw_lines(renderer: Any, ends: ArrayLike, colour: str, width: float) -> None:
    pen, vertices = renderer.new_gc(), np.reshape(ends, (-1, 2))
    pen.set_foreground(colour)
    pen.set_linewidth(width)
    renderer.draw_path(
        pen, Path(vertices, [Path.MOVETO, Path.LINETO] * (len(vertices) // 2)), IdentityTransform()
    )


def _draw_words(
    renderer: Any, words: str, place: tuple[float, float], anchor: tuple[float, float], turns: int = 0
) -> None:
    """Draw plain text so that `anchor`, in shares of its width and height, lies at the pixel `place`."""
    if words:
        picture = _shaped(words, renderer.dpi, turns)
        x, y = round(place[0] - anchor[0] * picture.shape[1]), round(place[1] - anchor[1] * picture.shape[0])
        renderer.draw_image(renderer.new_gc(), x, y, picture)


@lru_cache(maxsize=1024)
def _shaped(words: str, dpi: float, turns: int) -> NDArray[np.uint8]:
    """Return the words as RGBA pixels, bottom row first."""
    font, point = FontProperties(size=_TYPE), dpi / 72
    width, _, _ = RendererAgg(1, 1, dpi).get_text_width_height_descent(words, font, False)  # type: ignore[no-untyped-call]
    renderer: Any = RendererAgg(math.ceil(width) + 2, round(_LINE * point), dpi)  # type: ignore[no-untyped-call]
    renderer.draw_text(renderer.new_gc(), 0, round((_LINE - _DESCENT) * point), words, font, 0)
    return np.rot90(np.asarray(renderer.buffer_rgba()), turns)[::-1].copy()
