"""Searching and filtering a project's recordings."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from emilab.core.asset import Visit
from emilab.core.label import Label
from emilab.core.profile import PROFILES, Profile, find_class
from emilab.core.recording import RecordingInfo
from emilab.core.snapshot import Snapshot
from emilab.core.units import with_prefix
from emilab.workflows.review.visible import VisibleState

Shown = Literal["all", "unlabelled", "labelled", "unsure", "mixed", "disputed", "bulk", "removed"]


@dataclass(frozen=True)
class Filter:
    """Every word of `text` must be found in the name, details, rate, classes, experts or notes.

    `asset:T1` looks in that detail only, and `asset:"Motor 1"` for those whole words.
    `2026-03..2026-05-15`, `from:2026-03` and `to:2026` are ranges of time, with both ends included.
    `suggested:PD` finds a suggested class, and so do `suggested:harmful` and `suggested:unlike`.
    The other fields must match whole, where given.
    """

    text: str = ""
    state: Shown = "all"
    profile: Profile | None = None
    class_id: str = ""
    site: str = ""
    asset: str = ""


def matching(
    shown: Snapshot | VisibleState, wanted: Filter, among: Iterable[RecordingInfo] | None = None
) -> list[str]:
    """Return the ids of the recordings that pass, in the order of import."""
    visible = VisibleState(shown) if isinstance(shown, Snapshot) else shown
    pool = visible.snapshot.removed if wanted.state == "removed" else visible.snapshot.recordings
    infos = pool.values() if among is None else among
    for test in _tests(visible, wanted):
        infos = filter(test, infos)
    return [info.id for info in infos]


def _tests(visible: VisibleState, wanted: Filter) -> Iterable[Callable[[RecordingInfo], bool]]:
    def labels(info: RecordingInfo) -> list[Label]:
        return visible.labels(info) if info.id in visible.snapshot.labels else []

    if wanted.profile:
        yield lambda info: info.profile == wanted.profile
    if wanted.site:
        yield lambda info: info.details.site == wanted.site
    if wanted.asset:
        yield lambda info: info.details.asset == wanted.asset
    if wanted.class_id:
        yield lambda info: any(label.class_id == wanted.class_id for label in labels(info))
    if wanted.state == "bulk":
        yield lambda info: any(label.origin == "bulk" for label in labels(info))
    elif wanted.state == "labelled":
        yield lambda info: bool(labels(info))
    elif wanted.state == "unlabelled":
        yield visible.is_open
    elif wanted.state not in ("all", "removed"):
        yield lambda info: visible.state(info) == wanted.state
    words = []
    for field, phrase, word in _TERM.findall(wanted.text.casefold()):
        if field == "suggested":
            yield _suggestion_test(visible, phrase or word)
        elif days := _days(field, phrase or word):
            yield _time_test(*days)
        elif field in _FIELD_TEXT:
            yield _field_test(_FIELD_TEXT[field], phrase or word, whole_words=bool(phrase))
        else:
            words.append(phrase or word)
    if words:
        yield lambda info: all(map(_searchable(visible, info, labels(info)).__contains__, words))


def _days(field: str, value: str) -> tuple[str, str] | None:
    """Return the first and last of a range, each a year, month, day or time in ISO 8601, or empty if open."""
    written = {"from": f"{value}..", "to": f"..{value}", "": value, "time": value}.get(field, "")
    ends = [_DAY.fullmatch(end) for end in written.split("..")]
    if len(ends) != 2 or written == ".." or not (ends[0] and ends[1]):
        return None
    first, last = (
        "".join(map(_iso_part, " --T:", end.groups(""), strict=False)).strip() for end in (ends[0], ends[1])
    )
    return first, last


def _iso_part(separator: str, digits: str) -> str:
    return digits and separator + digits.zfill(2)


def _time_test(first: str, last: str) -> Callable[[RecordingInfo], bool]:
    def is_within(info: RecordingInfo) -> bool:
        time = info.details.time or info.details.visit
        return bool(time) and time >= first[: len(time)] and time[: len(last)] <= last

    return is_within


def _suggestion_test(visible: VisibleState, name: str) -> Callable[[RecordingInfo], bool]:
    """A whole name or abbreviation means that class only: "PD" is not "Minor PD"."""
    classes = list(visible.snapshot.classes.values())
    exact = list(filter(None, (find_class(classes, profile, name) for profile in PROFILES)))
    loose = (item for item in classes if name in item.name.casefold() or (name == "harmful" and item.harmful))
    class_ids = {item.id for item in exact or loose}

    def is_suggested(info: RecordingInfo) -> bool:
        found = filter(None, (visible.suggestion(info, channel) for channel in info.channels))
        return any(
            class_ids.intersection(each.class_ids) or (each.unlike and name in ("unlike", "harmful"))
            for each in found
        )

    return is_suggested


def _field_test(
    text_of: Callable[[RecordingInfo], str], value: str, *, whole_words: bool
) -> Callable[[RecordingInfo], bool]:
    pattern = re.compile(rf"(?<!\w){re.escape(value)}(?!\w)" if whole_words else re.escape(value))
    return lambda info: bool(pattern.search(text_of(info).casefold()))


@lru_cache(maxsize=4096)
def _hertz(value: float | None) -> str:
    """Return a frequency with and without the space, so that "24kHz" and "24 kHz" both find it."""
    if not value:
        return ""
    text = with_prefix(value, "Hz")
    return f"{text} {text.replace(' ', '')} {value:.0f}"


_FIELD_TEXT: dict[str, Callable[[RecordingInfo], str]] = {
    "name": lambda info: info.title,
    "site": lambda info: info.details.site,
    "asset": lambda info: info.details.asset,
    "point": lambda info: info.details.point,
    "sensor": lambda info: info.details.sensor,
    "time": lambda info: info.details.time,
    "visit": lambda info: Visit.of(info.details).day,
    "note": lambda info: info.details.note,
    "tuned": lambda info: _hertz(info.details.tuned_hz),
    "mains": lambda info: _hertz(info.details.mains_hz),
    "rate": lambda info: _hertz(info.rate_hz),
}


_TERM = re.compile(rf'(?:({"|".join(_FIELD_TEXT)}|from|to|suggested):\s*)?(?:["“]([^"”]+)["”]?|(\S+))')
_DAY = re.compile(r"(?:(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?)(?:[t _](\d\d?)(?::(\d\d))?)?)?)?)?")


def _searchable(visible: VisibleState, info: RecordingInfo, labels: list[Label]) -> str:
    about = visible.as_shown(info).details
    text = (
        f"{info.name} {info.part} {about.site} {about.asset} {about.point} {about.sensor} {about.time} "
        f"{about.note} {_hertz(about.tuned_hz)} {_hertz(about.mains_hz)} {_hertz(info.rate_hz)} "
        f"{'simulated' if about.simulated else 'measured'}"
    )
    for label in labels:
        text += f" {visible.snapshot.classes[label.class_id].name} {label.expert} {label.note}"
    return text.casefold()
