"""The door to every signal file: which reader a file gets, and how its failures reach the user."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from emilab.core.errors import EmilabError
from emilab.core.recording import Recording
from emilab.formats.options import NeedsOption, ReadOptions, UnreadableFile

__all__ = [
    "READERS",
    "NeedsOption",
    "ReadOptions",
    "UnreadableFile",
    "read",
    "read_each",
    "reader_for",
    "stated_classes",
    "stored_bytes",
]


class Reader(NamedTuple):
    """`module` has `recordings(path, options)`, and may have `stored_bytes` and `stated_classes`.

    `signature` is a pattern for a file's first bytes. Formats that have none are known by their suffix.
    """

    title: str
    module: str
    suffixes: tuple[str, ...]
    signature: bytes = b""


_TEXT = Reader("text", "text", (".csv", ".tsv", ".txt", ".dat", ".lvm", ".asc", ".prn"))
READERS = (
    Reader("WAV", "audio", (".wav", ".rf64", ".bwf", ".w64"), rb"(RIF[FX]|RF64|BW64)....WAVE|riff\x2e\x91"),
    Reader("FLAC", "audio", (".flac",), rb"fLaC"),
    Reader("Ogg", "audio", (".ogg", ".oga", ".opus"), rb"OggS"),
    Reader("NumPy", "numpy_files", (".npy",), rb"\x93NUMPY"),
    _TEXT,
)
_HEAD_BYTES = 512


def read(path: str | PathLike[str], rate_hz: float | None = None) -> list[Recording]:
    """The recordings in a signal file. `rate_hz` serves a file that holds no sample rate."""
    return list(read_each(Path(path), ReadOptions(rate_hz)))


def read_each(path: Path, options: ReadOptions) -> Iterator[Recording]:
    """One recording at a time, named after the file. Raises only `UnreadableFile` and its `NeedsOption`."""
    reader = reader_for(path)
    with _explained(path, reader.title):
        for recording in _module(reader).recordings(path, options):
            yield replace(recording, name=path.name)


def stored_bytes(path: Path) -> int:
    """About how much room the file's samples take in a project, from its size or header. Never raises."""
    try:
        reader = reader_for(path)
        with _explained(path, reader.title):
            estimate = getattr(_module(reader), "stored_bytes", None)
            return int(estimate(path)) if estimate else path.stat().st_size
    except UnreadableFile:
        return 0


def stated_classes(path: Path, options: ReadOptions) -> dict[str, tuple[str, ...]]:
    """By `Recording.part`, the class name that the file's own data set gives each signal (VSB: fault, an0).

    Empty for most formats.
    """
    reader = reader_for(path)
    with _explained(path, reader.title):
        stated = getattr(_module(reader), "stated_classes", None)
        return dict(stated(path, options)) if stated else {}


def reader_for(path: Path) -> Reader:
    """By the file's first bytes and, only where those say nothing, by its name."""
    with _explained(path, "signal"):
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        if not head:
            raise UnreadableFile("It is empty.")
        for reader in READERS:
            if reader.signature and re.match(reader.signature, head, re.DOTALL):
                return reader
        return _TEXT


def _module(reader: Reader) -> ModuleType:
    return import_module(f"emilab.formats.{reader.module}")


@contextmanager
def _explained(path: Path, title: str) -> Iterator[None]:
    """Libraries fail on a damaged file in every way there is. A user gets one message that names the file."""
    try:
        try:
            yield
        except (EmilabError, ImportError):
            raise
        except MemoryError as error:
            raise UnreadableFile("There is not enough memory to read it.") from error
        except Exception as error:
            if isinstance(error, OSError) and error.strerror:
                raise UnreadableFile(f"Could not open it: {error.strerror}.") from error
            detail = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
            raise UnreadableFile(f"This {title} file is cut off or damaged ({detail}).") from error
    except UnreadableFile as error:
        error.path = path
        raise
