"""NPY and NPZ. Each header is checked before its array is read, and nothing is unpickled."""

import io
import math
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from emilab.core.recording import Recording
from emilab.formats.arrays.matrices import from_array
from emilab.formats.arrays.variables import from_variables
from emilab.formats.assembly import MAX_VALUES, check_size, cut_off
from emilab.formats.columns.recordings import Stated, from_columns
from emilab.formats.columns.roles import headed
from emilab.formats.options import ReadOptions, UnreadableFile

_BLOCK_BYTES = 1 << 18
_OBJECTS = (
    "It holds Python objects, which emilab never loads because they can run code. Save arrays of numbers."
)


def recordings(path: Path, options: ReadOptions) -> Iterator[Recording]:
    with path.open("rb") as file:
        is_single = file.read(len(npy.MAGIC_PREFIX)) == npy.MAGIC_PREFIX
        file.seek(0)
        array = _array(file, path.stat().st_size) if is_single else None
    if not is_single:
        yield from from_variables(_members(path), options)
    elif array is None:
        raise UnreadableFile(_OBJECTS)
    elif array.dtype.names:
        fields = [
            name for name in array.dtype.names if array[name].dtype.kind in "iufcMm" and array[name].ndim == 1
        ]
        yield from from_columns([headed(name, array[name]) for name in fields], Stated(), options)
    elif array.dtype.kind not in "biufc":
        raise UnreadableFile(f"It holds text or dates ({array.dtype}), not numbers.")
    else:
        yield from from_array(array, Stated(), options)


def stored_bytes(path: Path) -> int:
    if not zipfile.is_zipfile(path):
        return path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def _members(path: Path) -> dict[str, NDArray[Any]]:
    arrays = {}
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        if sum(member.file_size for member in members) > 8 * MAX_VALUES:
            raise UnreadableFile(
                f"It unpacks to more than the limit of {8 * MAX_VALUES / 1e9:g} GB. Save it in parts."
            )
        for member in members:
            with archive.open(member) as file:
                arrays[member.filename.removesuffix(".npy")] = _array(
                    cast(io.BufferedIOBase, file), member.file_size
                )
    loaded = {name: array for name, array in arrays.items() if array is not None}
    if len(loaded) < len(arrays) and all(array.size <= 1 for array in loaded.values()):
        raise UnreadableFile(_OBJECTS)
    fields = {
        f"{name}.{key}": array[key] for name, array in loaded.items() for key in array.dtype.names or ()
    }
    return loaded | fields


def _array(file: io.BufferedIOBase, size_bytes: int) -> NDArray[Any] | None:
    """Return the array at the file's position, or None if it holds Python objects."""
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, is_fortran, dtype = read_header(file)
    if dtype.hasobject:
        return None
    check_size(math.prod(shape))
    if math.prod(shape) * dtype.itemsize > size_bytes - file.tell():
        raise cut_off()
    # numpy.lib.format.read_array would parse the header again, outside the lock.
    content = np.empty(math.prod(shape) * dtype.itemsize, np.uint8)
    for start in range(0, len(content), _BLOCK_BYTES):
        block = content[start : start + _BLOCK_BYTES]
        if file.readinto(block.data) < len(block):
            raise cut_off()
    return np.ndarray(shape, dtype, content, order="F" if is_fortran else "C")
