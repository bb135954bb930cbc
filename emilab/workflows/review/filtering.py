"""Searching and filtering a project's recordings."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from emilab.core.label import Label, resolve
from emilab.core.profile import Profile
from emilab.core.recording import RecordingInfo
from emilab.core.snapshot import Snapshot
from emilab.core.units import with_prefix

RecordingState = Literal["unlabelled", "partly", "labelled", "unsure", "mixed", "disputed"]
Shown = Literal["all", "unlabelled", "labelled", "unsure", "mixed", "disputed", "bulk", "removed"]


@dataclass(frozen=True)
class Filter:
    """Every word of `text` must be found in the name, details, rate, classes, experts or notes.

    `asset:T1` looks in that detail only, and `asset:"Motor 1"` for those whole words.
    The other fields must match whole, where given.
    """

    text: str = ""
    state: Shown = "all"
    profile: Profile | None = None
    class_id: str = ""
    site: str = ""
    asset: str = ""


def visible_labels(snapshot: Snapshot, info: RecordingInfo, only_expert: str | None = None) -> list[Label]:
    """The labels that count under the recording's profile and, in blind mode, are one's own."""
    return [
        label
        for label in snapshot.labels.get(info.id, ())
        if only_expert in (None, label.expert)
        and label.channel != info.details.reference_channel
        and snapshot.classes[label.class_id].profile == info.profile
    ]


def recording_state(info: RecordingInfo, labels: Sequence[Label]) -> RecordingState:
    """What most needs attention among the recording's signals. `partly`: some signal has no label."""
    if not labels:
        return "unlabelled"
    labelled_channels = {label.channel for label in labels}
    if len(labelled_channels) == len(labels):
        states = {"unsure" for label in labels if label.certainty == "unsure"}
    else:
        states = {
            stretch.state
            for channel in labelled_channels
            for stretch in resolve([label for label in labels if label.channel == channel], info.length)
        }
    for state in ("disputed", "unsure", "mixed"):
        if state in states:
            return state
    measured = len(info.signals) - (info.details.reference_channel is not None)
    return "labelled" if len(labelled_channels) >= measured else "partly"


def matching(
    snapshot: Snapshot,
    wanted: Filter,
    only_expert: str | None = None,
    among: Iterable[RecordingInfo] | None = None,
) -> list[str]:
    """The ids of the recordings that pass, in the order of import."""
    pool = snapshot.removed if wanted.state == "removed" else snapshot.recordings
    infos = pool.values() if among is None else among
    for test in _tests(snapshot, wanted, only_expert):
        infos = filter(test, infos)
    return [info.id for info in infos]


def _tests(
    snapshot: Snapshot, wanted: Filter, only_expert: str | None
) -> Iterable[Callable[[RecordingInfo], bool]]:
    def labels(info: RecordingInfo) -> list[Label]:
        return visible_labels(snapshot, info, only_expert) if info.id in snapshot.labels else []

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
    elif wanted.state not in ("all", "removed"):
        states = ("unlabelled", "partly") if wanted.state == "unlabelled" else (wanted.state,)
        yield lambda info: recording_state(info, labels(info)) in states
    words = []
    for field, phrase, word in _TERM.findall(wanted.text.casefold()):
        if field:
            yield _field_test(_FIELD_TEXT[field], phrase or word, whole_words=bool(phrase))
        else:
            words.append(phrase or word)
    if words:
        yield lambda info: all(map(_searchable(snapshot, info, labels(info)).__contains__, words))


def _field_test(
    text_of: Callable[[RecordingInfo], str], value: str, *, whole_words: bool
) -> Callable[[RecordingInfo], bool]:
    pattern = re.compile(rf"(?<!\w){re.escape(value)}(?!\w)" if whole_words else re.escape(value))
    return lambda info: bool(pattern.search(text_of(info).casefold()))


@lru_cache(maxsize=4096)
def _hertz(value: float | None) -> str:
    """With and without the space, so that "24kHz" and "24 kHz" both find it."""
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
    "note": lambda info: info.details.note,
    "tuned": lambda info: _hertz(info.details.tuned_hz),
    "mains": lambda info: _hertz(info.details.mains_hz),
    "rate": lambda info: _hertz(info.rate_hz),
}


_TERM = re.compile(rf'(?:({"|".join(_FIELD_TEXT)}):\s*)?(?:["“]([^"”]+)["”]?|(\S+))')


def _searchable(snapshot: Snapshot, info: RecordingInfo, labels: list[Label]) -> str:
    about = info.details
    text = (
        f"{info.name} {info.part} {about.site} {about.asset} {about.point} {about.sensor} {about.time} "
        f"{about.note} {_hertz(about.tuned_hz)} {_hertz(about.mains_hz)} {_hertz(info.rate_hz)} "
        f"{'simulated' if about.simulated else 'measured'}"
    )
    for label in labels:
        text += f" {snapshot.classes[label.class_id].name} {label.expert} {label.note}"
    return text.casefold()
