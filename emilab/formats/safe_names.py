"""File and folder names, made from users' text, that are safe and distinct on every system."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import chain, count

_FORBIDDEN = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f]')
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$)", re.IGNORECASE)
# Systems allow 255 bytes a name, but Windows only about as many for the whole path.
_MAX_BYTES = 96


def safe_name(text: str) -> str:
    """Return one visible path component: "../x" gives "_x", and "CON" gives "_CON"."""
    name = _FORBIDDEN.sub("_", unicodedata.normalize("NFC", text))
    name = name.encode(errors="ignore")[:_MAX_BYTES].decode(errors="ignore").strip(". ")
    return f"_{name}" if not name or _WINDOWS_DEVICE.match(name) else name


def distinct_names(texts: Iterable[str]) -> list[str]:
    """Return a safe name for each text. They differ even where the file system ignores case."""
    taken: set[str] = set()
    endings = {}
    names = []
    for base in map(safe_name, texts):
        if base.casefold() not in endings:
            endings[base.casefold()] = chain([""], (f" ({number})" for number in count(2)))
        candidates = (base + ending for ending in endings[base.casefold()])
        names.append(next(name for name in candidates if name.casefold() not in taken))
        taken.add(names[-1].casefold())
    return names
