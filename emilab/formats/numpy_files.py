"""NPY and NPZ."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from emilab.core.recording import Recording, Signal
from emilab.formats.assembly import assemble, channel_name
from emilab.formats.options import ReadOptions


def recordings(path: Path, options: ReadOptions) -> Iterator[Recording]:
    array = np.atleast_2d(np.load(path, allow_pickle=False))
    rows = array if array.shape[0] <= array.shape[1] else array.T
    yield assemble([Signal(channel_name(index), row) for index, row in enumerate(rows)], None, options)
