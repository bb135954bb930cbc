"""Bytes to text, for signals, scans and labels alike."""

import codecs
import locale
import sys
from pathlib import Path

from emilab.formats.options import NeedsOption, UnreadableFile

MAX_TEXT_BYTES = 2_000_000_000
_HEAD_BYTES = 65_536
_UNICODE = ("utf_8", "utf_16")
# charset_normalizer's own limit for text that looks garbled.
_MOST_CHAOS = 0.2


def read_text(path: Path, encoding: str | None = None) -> str:
    """Return the file's text, line ends untouched. No byte is ever replaced.

    It is UTF-8, UTF-16 or one code page: `encoding`, or else the computer's own on Windows and 1252 elsewhere.
    """
    from charset_normalizer import from_bytes

    if path.stat().st_size > MAX_TEXT_BYTES:
        raise UnreadableFile(
            f"It is over the limit of {MAX_TEXT_BYTES / 1e9:g} GB for text. Save it in parts."
        )
    code_page = codecs.lookup(
        encoding or (locale.getencoding() if sys.platform == "win32" else "cp1252")
    ).name
    readings = from_bytes(
        path.read_bytes(), cp_isolation=[*_UNICODE, code_page], threshold=1e9, preemptive_behaviour=False
    )
    # The library's own ranking takes a UTF-8 column of ∞ for Windows-1252.
    text = min(readings, key=lambda reading: reading.encoding not in _UNICODE, default=None)
    if text is None or not (encoding or text.encoding in _UNICODE or text.chaos < _MOST_CHAOS):
        cause = f"Its letters are saved neither as Unicode nor in the code page {code_page}."
        raise NeedsOption(cause, "encoding", "\n".join(head_text(path).splitlines()[:10])[:1000])
    return str(text)


def head_text(path: Path) -> str:
    """Return enough of the start to tell what the file is. Only its ASCII letters can be relied on."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    is_utf_16 = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return head.decode("utf-16" if is_utf_16 else "utf-8-sig", "replace")
