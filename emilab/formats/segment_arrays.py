"""Writing segments as NPZ or MAT a block at a time, so that memory stays flat however many there are.

NumPy's and SciPy's own writers need the whole matrix in memory.
"""

import struct
import zipfile
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.errors import EmilabError

_SAMPLE = np.dtype("<f4")
_MAT_MAX_BYTES = 2**31 - 1024
# Data types and array classes, from MathWorks' "MAT-File Format", level 5.
_INT8, _UINT8, _INT32, _UINT32, _SINGLE, _DOUBLE, _MATRIX, _UTF8 = 1, 2, 5, 6, 7, 9, 14, 16
_CELL_CLASS, _CHAR_CLASS, _DOUBLE_CLASS, _SINGLE_CLASS, _LOGICAL_CLASS = 1, 4, 6, 7, 0x0209


class Segments(NamedTuple):
    """`blocks` add up to `total` rows of `length` samples. `columns` hold one value for each row."""

    total: int
    length: int
    blocks: Iterable[NDArray[Any]]
    columns: Mapping[str, NDArray[Any]]

    @property
    def size_bytes(self) -> int:
        return self.total * self.length * _SAMPLE.itemsize


def write_npz(path: Path, segments: Segments) -> None:
    """`segments` has a row for each segment. Text is stored as text, so nothing needs unpickling."""
    header = {"descr": _SAMPLE.str, "fortran_order": False, "shape": (segments.total, segments.length)}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, column in segments.columns.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, column.astype(str) if column.dtype == object else column, allow_pickle=False)
        # A ZipInfo is stored as it is. Noise hardly compresses, and trying takes most of the time.
        with archive.open(zipfile.ZipInfo("segments.npy"), "w", force_zip64=True) as member:
            np.lib.format.write_array_header_1_0(member, header)
            for block in segments.blocks:
                member.write(block.astype(_SAMPLE).tobytes())


def write_mat(path: Path, segments: Segments) -> None:
    """`segments` has a column for each segment, as MATLAB's signal functions expect."""
    size = segments.size_bytes
    if size > _MAT_MAX_BYTES:
        raise EmilabError(
            f"The segments take {size / 1e9:.1f} GB, and a MAT file holds at most 2.1 GB in one variable. "
            "Export fewer recordings at a time, or choose NPZ."
        )
    with path.open("wb") as file:
        file.write(b"MATLAB 5.0 MAT-file, written by emilab".ljust(116) + bytes(8) + b"\x00\x01IM")
        for name, column in segments.columns.items():
            file.write(_column(name, column))
        heading = _heading("segments", _SINGLE_CLASS, segments.length, segments.total) + _tag(_SINGLE, size)
        file.write(_tag(_MATRIX, len(heading) + size + -size % 8) + heading)
        for block in segments.blocks:
            file.write(block.astype(_SAMPLE).tobytes())
        file.write(bytes(-size % 8))


def _column(name: str, column: NDArray[Any]) -> bytes:
    if column.dtype == object:
        array_class, body = _CELL_CLASS, b"".join(map(cache(_text), column))
    elif column.dtype == bool:
        array_class, body = _LOGICAL_CLASS, _element(_UINT8, column.tobytes())
    else:
        array_class, body = _DOUBLE_CLASS, _element(_DOUBLE, column.astype("<f8").tobytes())
    return _element(_MATRIX, _heading(name, array_class, len(column), 1) + body)


def _text(text: str) -> bytes:
    heading = _heading("", _CHAR_CLASS, 1 if text else 0, len(text))
    return _element(_MATRIX, heading + _element(_UTF8, text.encode(errors="replace")))


def _heading(name: str, array_class: int, rows: int, columns: int) -> bytes:
    flags = _element(_UINT32, struct.pack("<II", array_class, 0))
    return flags + _element(_INT32, struct.pack("<ii", rows, columns)) + _element(_INT8, name.encode())


def _element(data_type: int, data: bytes) -> bytes:
    return _tag(data_type, len(data)) + data + bytes(-len(data) % 8)


def _tag(data_type: int, size: int) -> bytes:
    return struct.pack("<II", data_type, size)
