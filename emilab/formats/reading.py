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
from emilab.core.scan import Trace
from emilab.formats.options import HoldsScan, NeedsOption, ReadOptions, UnreadableFile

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


_TEXT = Reader("text", "text.reader", (".csv", ".tsv", ".txt", ".dat", ".lvm", ".asc", ".prn"))
SCAN_SUFFIXES = (*_TEXT.suffixes, ".xlsx")
_RAW = Reader("raw binary", "arrays.raw", (".raw", ".pcm"))
# Siglent's files have no signature. This reader passes on to the raw one what it does not know.
_OTHER_BINARY = Reader("binary", "scopes.other", (".bin",))
READERS = (
    Reader("WAV", "audio", (".wav", ".rf64", ".bwf", ".w64"), rb"(RIF[FX]|RF64|BW64)....WAVE|riff\x2e\x91"),
    Reader("FLAC", "audio", (".flac",), rb"(ID3.*?)?fLaC"),
    Reader("Ogg", "audio", (".ogg", ".oga", ".opus"), rb"OggS"),
    Reader("MP3", "audio", (".mp3",), rb"ID3[\x02-\x04]\0|\xff[\xe0-\xff].{11,34}(Xing|Info)"),
    Reader("AIFF", "audio", (".aif", ".aiff"), rb"FORM....AIF[FC]"),
    Reader("NPY", "arrays.numpy_files", (".npy",), rb"\x93NUMPY"),
    Reader("NPZ", "arrays.numpy_files", (".npz",), rb"PK\x03\x04.{26}[^\0]{1,200}?\.npy"),
    Reader(
        "Excel",
        "text.workbook",
        (".xlsx", ".xlsm"),
        rb"PK\x03\x04.{26}(\[Content_Types|_rels/|docProps/|xl/)",
    ),
    Reader("MAT", "arrays.matlab", (".mat",), rb"MATLAB \d\.\d MAT-file"),
    Reader("Parquet", "arrays.parquet", (".parquet", ".pq"), rb"PAR1"),
    Reader("TDMS", "arrays.tdms", (".tdms",), rb"TDSm"),
    Reader("LeCroy", "scopes.lecroy", (".trc",), rb".{0,64}WAVEDESC\0"),
    Reader("Tektronix WFM", "scopes.tektronix_wfm", (), rb"(\x0f\x0f|\xf0\xf0):WFM#00[123]"),
    Reader("Tektronix ISF", "scopes.tektronix_isf", (".isf",), rb":?WFM(P|PRE|O|OUTPRE):"),
    Reader("Keysight or Rigol BIN", "scopes.keysight", (), rb"(AG|RG)(01|03|10)"),
    Reader("WFM", "scopes.other", (".wfm",), rb"[\xa1\xa5]\xa5(\xa4\x01|\0\0|\x38\0)|.{0,3}LLWFM"),
    _OTHER_BINARY,
    _RAW,
    _TEXT,
)
# Formats whose older or rarer forms have no signature, so that the suffix has to be believed.
_KNOWN_BY_SUFFIX = (".mat", ".wfm")
_NO_SIGNALS = {
    rb"\x89PNG|\xff\xd8\xff[\xdb\xe0-\xef]|GIF8[79]a": "It is a picture, not a signal.",
    rb"....ftyp": "It is an MP4 or M4A file, which emilab does not read. Convert it to WAV.",
    rb"%PDF": "It is a PDF document, not a signal.",
    rb"PK\x03\x04.{26}mimetype": "It is an OpenDocument file. Save it as .xlsx or CSV.",
    rb"PK\x03\x04|\x1f\x8b\x08|7z\xbc\xaf|Rar!": "It is an archive. Unpack it first.",
    rb"\xd0\xcf\x11\xe0": "It is an old or password-protected Office file. Save it as .xlsx or CSV.",
    rb"\x89HDF": "It is an HDF5 file, which emilab does not read. Save it as MAT, NPZ or CSV.",
    rb"\x80[\x04\x05]\x95": "It is a Python pickle, which emilab never loads because it can run code.",
    rb"version https://git-lfs": "It is a Git LFS pointer. Fetch the file itself with `git lfs pull`.",
    rb"(?i)\s*<(!doctype html|html)": "It is a web page, not a signal. Download the file itself again.",
}
_HEAD_BYTES = 2048


def read(
    path: str | PathLike[str], rate_hz: float | None = None, prps_hz: float | None = None
) -> list[Recording]:
    """Return the recordings in a signal file, with each trigger of an oscilloscope's sequence as one.

    `rate_hz` serves a file that holds no sample rate, and `prps_hz` a matrix of mains cycles and phase bins.
    """
    return list(read_each(Path(path), ReadOptions(rate_hz, prps_hz=prps_hz, as_written=True)))


def read_scan(path: str | PathLike[str]) -> list[Trace]:
    """Return the traces of a scan in a text file or workbook, less the blank ones, in the file's unit."""
    with explained(Path(path), "scan"):
        try:
            read(path, rate_hz=1.0)
        except HoldsScan as found:
            return list(found.scan.traces)
        raise UnreadableFile("It holds no scan: no column of it is a frequency that rises or falls.")


def read_each(path: Path, options: ReadOptions) -> Iterator[Recording]:
    """Yield the file's recordings, named after it. Raises only `UnreadableFile` and its subclasses."""
    reader = reader_for(path)
    with explained(path, reader.title):
        for recording in _module(reader).recordings(path, options):
            yield replace(recording, name=path.name)


def stored_bytes(path: Path) -> int:
    """Return about how much room the file's samples take in a project. Never raises."""
    try:
        reader = reader_for(path)
        with explained(path, reader.title):
            estimate = getattr(_module(reader), "stored_bytes", None)
            return int(estimate(path)) if estimate else path.stat().st_size
    except UnreadableFile:
        return 0


def stated_classes(path: Path, options: ReadOptions) -> dict[str, tuple[str, ...]]:
    """Return, by `Recording.part`, the class that the file's data set gives each signal (VSB: fault, an0).

    Empty for most formats.
    """
    reader = reader_for(path)
    with explained(path, reader.title):
        stated = getattr(_module(reader), "stated_classes", None)
        return dict(stated(path, options)) if stated else {}


def reader_for(path: Path) -> Reader:
    """Return the reader that fits the file's first bytes or, where those say nothing, its name."""
    with explained(path, "signal"):
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        if not head:
            raise UnreadableFile("It is empty.")
        for reader in READERS:
            if reader.signature and re.match(reader.signature, head, re.DOTALL):
                return reader
        return _reader_without_signature(head, path.suffix.lower())


def _reader_without_signature(head: bytes, suffix: str) -> Reader:
    for signature, cause in _NO_SIGNALS.items():
        if re.match(signature, head, re.DOTALL):
            raise UnreadableFile(cause)
    if re.match(
        rb"\xff\xfe(..){0,40}([\t\n\r -~]\0){4}|\xfe\xff(..){0,40}(\0[\t\n\r -~]){4}", head, re.DOTALL
    ):
        return _TEXT
    named = next((reader for reader in READERS if suffix in reader.suffixes), None)
    has_control_bytes = re.search(rb"[\x01-\x08\x0e-\x19\x1c-\x1f]", head)
    # Some analysers end each field with a zero byte.
    is_mostly_ascii = 2 * sum(0 < byte < 0x80 for byte in head) > len(head) and b"\0\0\0" not in head
    is_text = not has_control_bytes and is_mostly_ascii
    if named and named in (_RAW, _OTHER_BINARY):
        return named
    if named in (_TEXT, None):
        if is_text and (named or head.isascii()):
            return _TEXT
        if suffix in (".csv", ".tsv"):
            raise UnreadableFile(f"It is named {suffix} but holds no text. It is damaged or wrongly named.")
        return _RAW
    if is_text and len(re.findall(rb"\d\W*[\r\n]", head)) > 1:
        return _TEXT
    # Bare samples can start as an MP3 frame does, so there the suffix has to agree.
    if named and (
        suffix in _KNOWN_BY_SUFFIX or (suffix == ".mp3" and re.match(rb"\0*\xff[\xe0-\xff]", head))
    ):
        return named
    raise UnreadableFile(
        f"It is named {suffix} but does not start as such files do. It is damaged or wrongly named."
    )


def _module(reader: Reader) -> ModuleType:
    return import_module(f"emilab.formats.{reader.module}")


@contextmanager
def explained(path: Path, title: str) -> Iterator[None]:
    """Turn any library's failure on a damaged file into an `UnreadableFile` that names it."""
    try:
        try:
            yield
        except EmilabError, ImportError:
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
