"""Perceptually even colour maps, and arrays as pictures in them."""

from functools import cache

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtGui import QImage


@cache
def colour_table(name: str, first: float = 0.0, last: float = 1.0) -> list[int]:
    """Return 256 colours from that stretch of one of pyqtgraph's maps."""
    red, green, blue = pg.colormap.get(name).getLookupTable(first, last, 256, alpha=False).astype(np.int64).T
    table: list[int] = (0xFF000000 | red << 16 | green << 8 | blue).tolist()
    return table


def coloured(levels: NDArray[np.uint8], table: list[int]) -> QImage:
    """Return levels from 0 to 255 as an image in the table's colours. The first row is the top one."""
    rows, columns = levels.shape
    packed = np.ascontiguousarray(levels)
    image = QImage(packed.data, columns, rows, columns, QImage.Format.Format_Indexed8)
    image.setColorTable(table)
    return image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)
