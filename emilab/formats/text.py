"""Signals saved as text."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from emilab.core.recording import Recording, Signal
from emilab.formats.assembly import assemble, channel_name
from emilab.formats.options import ReadOptions


def recordings(path: Path, options: ReadOptions) -> Iterator[Recording]:
    columns = np.loadtxt(path.read_text("utf-8-sig").replace(",", " ").splitlines(), ndmin=2).T
    yield assemble([Signal(channel_name(index), row) for index, row in enumerate(columns)], None, options)
