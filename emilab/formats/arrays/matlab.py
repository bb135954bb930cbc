"""MAT files of every version."""

import math
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pymatreader
import scipy.io

from emilab.core.recording import Recording
from emilab.formats.arrays.variables import from_variables
from emilab.formats.assembly import check_size
from emilab.formats.options import ReadOptions


def recordings(path: Path, options: ReadOptions) -> Iterator[Recording]:
    check_size(_claimed_values(path))
    with warnings.catch_warnings():
        # It warns of every MATLAB object, such as a string or a date, that it passes over.
        warnings.filterwarnings("ignore", module="pymatreader")
        contents = pymatreader.read_mat(path)
    variables = {name: value for name, value in contents.items() if not name.startswith(("__", "#"))}
    yield from from_variables(dict(_flattened("", variables)), options)


def stored_bytes(path: Path) -> int:
    """Return the samples' size, and at least the file's: no header counts a packed structure's values."""
    return max(8 * _claimed_values(path), path.stat().st_size)


def _claimed_values(path: Path) -> int:
    if not h5py.is_hdf5(path):
        return sum(math.prod(shape) for _, shape, _ in scipy.io.whosmat(path, appendmat=False))
    sizes: list[int] = []
    with h5py.File(path, "r") as file:
        file.visititems(lambda _, item: sizes.append(getattr(item, "size", 0) or 0))
    return sum(sizes)


def _flattened(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _flattened(f"{name}.{key}" if name else key, member)
    elif isinstance(value, list):
        for number, member in enumerate(value, 1):
            yield from _flattened(f"{name}({number})", member)
    elif isinstance(value, np.ndarray | np.number | int | float | str):
        yield name, value
