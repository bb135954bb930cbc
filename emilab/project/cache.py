"""The folder `cache/`: arrays that can be computed again. It is capped, and safe to delete."""

import hashlib
import io
import os
import shutil
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emilab.core.files import atomic_write

CAP_BYTES = 8 << 30
# The cache must never take the space that the next label needs.
_LEAVE_FREE_BYTES = 256 << 20
_TRIMS_PER_CAP = 16
_CHECKSUM_BYTES = 4


class DiskCache:
    """A `FeatureCache`. Each file is an NPY array after its CRC-32, so damage never goes unseen."""

    def __init__(self, folder: Path, *, read_only: bool = False, cap_bytes: int = CAP_BYTES) -> None:
        self._folder = folder
        self._read_only = read_only
        self._cap_bytes = cap_bytes
        self.trouble = ""
        """What last went wrong, for the window to mention."""

    def prepare(self, *, expected: bool) -> None:
        if self._read_only or self._folder.exists():
            return
        if expected:
            self.trouble = (
                "The project's cache was deleted. It is being computed again; no label is affected."
            )
        with suppress(OSError):
            self._folder.mkdir()
            # Backup programs skip a folder with this tag.
            (self._folder / "CACHEDIR.TAG").write_text("Signature: 8a477f597d28d172789f06886806bc55\n")

    def get(self, key: str) -> NDArray[Any] | None:
        path = self._path(key)
        try:
            content = path.read_bytes()
            body = content[_CHECKSUM_BYTES:]
            if _checksum(key, body) != content[:_CHECKSUM_BYTES]:
                raise ValueError(key)
            array: NDArray[Any] = np.load(io.BytesIO(body), allow_pickle=False)
        except FileNotFoundError, NotADirectoryError:
            return None
        except OSError, ValueError, EOFError, MemoryError:
            self.trouble = (
                "Part of the project's cache was damaged. It is being computed again; no label is affected."
            )
            return None
        if not self._read_only and self._is_inside(path):
            with suppress(OSError):
                os.utime(path)
        return array

    def put(self, key: str, array: NDArray[Any]) -> None:
        path = self._path(key)
        if self._read_only or not self._is_inside(path):
            return
        body = io.BytesIO()
        np.save(body, array, allow_pickle=False)
        try:
            self._folder.mkdir(exist_ok=True)
            path.parent.mkdir(exist_ok=True)
            if shutil.disk_usage(self._folder).free - body.tell() < _LEAVE_FREE_BYTES:
                raise OSError("the disk is nearly full")
            with atomic_write(path, disposable=True) as draft, draft.open("wb") as file:
                file.writelines((_checksum(key, body.getbuffer()), body.getbuffer()))
            # The name is a hash, so this draws lots by size, with no count shared between processes.
            if int(path.stem, 16) % max(self._cap_bytes // _TRIMS_PER_CAP, 1) < body.tell():
                self._trim()
        except OSError as error:
            self.trouble = (
                f"Could not write the project's cache ({error.strerror or error}). Training is slower."
            )

    def _path(self, key: str) -> Path:
        name = hashlib.sha256(key.encode()).hexdigest()[:32]
        return self._folder / name[:2] / f"{name}.array"

    def _is_inside(self, path: Path) -> bool:
        return not (self._folder.is_symlink() or path.parent.is_symlink() or path.is_symlink())

    def _trim(self) -> None:
        """Deletes the least recently used files that exceed the cap."""
        files = []
        for path in self._folder.glob("??/*.array"):
            with suppress(FileNotFoundError):
                status = path.stat()
                files.append((status.st_mtime, status.st_size, path))
        kept_bytes = 0
        for _, size, path in sorted(files, reverse=True):
            kept_bytes += size
            if kept_bytes > self._cap_bytes and self._is_inside(path):
                path.unlink(missing_ok=True)


def _checksum(key: str, body: bytes | memoryview) -> bytes:
    return zlib.crc32(body, zlib.crc32(key.encode())).to_bytes(_CHECKSUM_BYTES, "little")
