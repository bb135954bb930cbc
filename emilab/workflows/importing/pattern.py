"""Details taken from the names of folders and files, by a pattern such as {site}/{asset}_{time}."""

import re
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from emilab.core.errors import EmilabError
from emilab.formats.labels.table import detail_value
from emilab.formats.reading import SCAN_SUFFIXES
from emilab.formats.typed_values import TIME_IN_A_NAME

FIELDS = {
    "site": "Site",
    "asset": "Asset",
    "point": "Measuring point",
    "sensor": "Sensor",
    "time": "Time",
    "tuned": "Tuned frequency",
    "phase": "Phase",
    "label": "Class",
}
"""With their captions."""

_SHAPES = {
    "time": rf"(?<!\d)(?:{TIME_IN_A_NAME}|\d\d?[-.]\d\d?[-.]\d{{4}})(?!\d)",
    "tuned": r"(?<![\d.,])\d+(?:[.,]\d+)? ?[kmg]?(?:hz)?",
}
_MOST_STARS = 4
_MOST_TIME_FOLDERS = 4


class Named(NamedTuple):
    """What a path says. The files of one recording's phases have the same `around_phase`."""

    details: dict[str, Any]
    label: str = ""
    phase: str = ""
    around_phase: tuple[str, str] = ("", "")


class NamePattern:
    """It describes the end of a path, with or without the file's suffix. `*` stands for any text."""

    def __init__(self, text: str) -> None:
        # In "{tuned}kHz" the unit belongs to the field, or 150 kHz would be read as 150 Hz.
        text = re.sub(r"(?i)(\{tuned\}) ?[kmg](hz)?(?![a-z])", r"\1", text)
        pieces = re.split(r"(\{[^{}]*\}|\*+)", text.strip().replace("\\", "/").strip("/"))
        literals = pieces[::2]
        slots = ["*" if slot[0] == "*" else slot[1:-1].strip().lower() for slot in pieces[1::2]]
        self.fields = [slot for slot in slots if slot != "*"]
        _check(literals, slots, self.fields)
        depth = "".join(literals).count("/") + 1
        self._depths = range(depth, depth + 1 + _MOST_TIME_FOLDERS * ("time" in slots))
        self._readings, self._untuned_readings = (
            [_compiled(literals, each, eagerness) for eagerness in ("", "?")]
            for each in (slots, ["*" if slot == "tuned" else slot for slot in slots])
        )

    def read(self, path: Path) -> Named:
        """Return what the path says. Raises `EmilabError`, with part of a sentence, where it does not fit."""
        whole = path.as_posix()
        tails = ("/".join(path.parts[-depth:]) for depth in self._depths)
        # A scan lies among the tuned recordings of its point, and has no frequency in its name.
        may_be_scan = path.suffix.lower() in SCAN_SUFFIXES and "hz" not in path.stem.lower()
        ways = [self._readings, self._untuned_readings] if may_be_scan else [self._readings]
        for readings, tail, suffix in product(ways, tails, (path.suffix, "")):
            text = tail.removesuffix(suffix)
            longest, shortest = (reading.fullmatch(text) for reading in readings)
            if longest and shortest:
                break
        else:
            raise EmilabError("its name does not fit the pattern")
        values = shortest.groupdict()
        if field := next((field for field in values if values[field] != longest[field]), None):
            raise EmilabError(f"its {field} could be “{values[field]}” or “{longest[field]}”")
        label, phase = values.pop("label", ""), values.pop("phase", "")
        columns = {"tuned_hz" if field == "tuned" else field: value for field, value in values.items()}
        details = {column: detail_value(column, value) for column, value in columns.items()}
        if not phase:
            return Named(details, label)
        start, stop = (len(whole) - len(tail) + edge for edge in shortest.span("phase"))
        return Named(details, label, phase, (whole[:start], whole[stop:]))


def _check(literals: list[str], slots: list[str], fields: list[str]) -> None:
    known = ", ".join(f"{{{field}}}" for field in FIELDS)
    if re.search("[{}]", "".join(literals)):
        raise EmilabError("The pattern has a brace without its partner.")
    if not fields:
        raise EmilabError(f"The pattern needs at least one of {known}.")
    for field in fields:
        if field not in FIELDS:
            raise EmilabError(f"A pattern cannot have {{{field}}}. It can have {known}, and * for any text.")
        if fields.count(field) > 1:
            raise EmilabError(f"The pattern has {{{field}}} twice. Put * in place of one.")
    if any(level.count("*") > _MOST_STARS for level in _outline(literals, slots).split("/")):
        raise EmilabError(f"A pattern can have * at most {_MOST_STARS} times in one name.")
    for first, between, second in zip(slots, literals[1:], slots[1:], strict=False):
        if not between and not {first, second} & set(_SHAPES):
            raise EmilabError(
                "Put the sign that parts them in the names, such as _ or /, between two fields."
            )


def _outline(literals: list[str], slots: list[str]) -> str:
    return "".join(literal + slot for literal, slot in zip(literals, [*slots, ""], strict=True))


def _compiled(literals: list[str], slots: list[str], eagerness: str) -> re.Pattern[str]:
    """Return the pattern with greedy or lazy fields. A name is in doubt where the two read it differently."""

    def expression(slot: str) -> str:
        if slot == "*":
            return "[^/]*"
        # Before a star, a field ends at the first chance, and the star takes the rest.
        index = slots.index(slot) + 1
        before_star = slots[index : index + 1] == ["*"] and "/" not in literals[index]
        any_text = "[^/]+?" if before_star else f"[^/]+{eagerness}"
        return f"(?P<{slot}>{_SHAPES.get(slot, any_text)})"

    return re.compile(_outline([*map(re.escape, literals)], [*map(expression, slots)]), re.IGNORECASE)
