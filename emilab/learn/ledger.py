"""What the labels of a project, and of earlier ones, give to learn from. Only what changed is read again."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from emilab.core.label import Label
from emilab.core.profile import LabelClass, Profile, find_class, plain_name
from emilab.core.recording import RecordingInfo, Span
from emilab.core.snapshot import FeatureCache, Snapshot
from emilab.learn.features import Origin
from emilab.learn.results import SignalRef
from emilab.learn.scopes import Condition

_Matches = Mapping[str, int]


class Earlier(NamedTuple):
    """Another project to learn from. It is only read."""

    snapshot: Snapshot
    cache: FeatureCache


class Example(NamedTuple):
    place: SignalRef
    class_index: int
    weight: float


class Groups(NamedTuple):
    """Seeded codes of what a split may keep together. Each falls back on the next finer one."""

    site: int
    asset: int
    recording: int

    @classmethod
    def of(cls, info: RecordingInfo) -> "Groups":
        site, asset = plain_name(info.details.site), _code(group_name(info))
        return cls(_code(f"site {site}") if site else asset, asset, _code(info.id))

    @property
    def has_asset(self) -> bool:
        return self.asset != self.recording


@dataclass(frozen=True, eq=False, slots=True)
class IndexedRecording:
    """A recording with its labels. It is the same object for as long as neither changes."""

    info: RecordingInfo
    labels: tuple[Label, ...] | None
    origin: Origin
    own: bool
    condition: Condition
    groups: Groups
    examples: tuple[Example, ...]
    left_out: tuple[str, ...]
    """What each stretch that is not trained on is."""


def group_name(info: RecordingInfo) -> str:
    asset = plain_name(info.details.asset)
    return f"asset {asset}" if asset else info.id


class LabelIndex:
    def __init__(self, profile: Profile, cache: FeatureCache) -> None:
        self._profile, self._cache = profile, cache
        self._known: dict[str, IndexedRecording] = {}
        self._matches: list[_Matches] = []
        self.classes: list[LabelClass] = []
        """A class index counts in these."""
        self.own: list[IndexedRecording] = []
        self.labelled: list[IndexedRecording] = []
        """Those with examples, of all the projects."""

    def update(self, snapshot: Snapshot, earlier: Sequence[Earlier]) -> None:
        self.classes = snapshot.active_classes(self._profile)
        projects = [Earlier(snapshot, self._cache), *earlier]
        matches = [self._matched(project.snapshot, snapshot) for project in projects]
        known = self._known if matches == self._matches else {}
        entries: dict[str, IndexedRecording] = {}
        for project, match in zip(projects, matches, strict=True):
            own, origin = project is projects[0], Origin(project.snapshot.load, project.cache)
            for info in project.snapshot.of_profile(self._profile):
                labels = project.snapshot.labels.get(info.id)
                # A recording that is in this project too would be judged by its own earlier label.
                if own or (labels and info.id not in snapshot.recordings and info.id not in entries):
                    entry = known.get(info.id)
                    if entry is None or entry.info is not info or entry.labels is not labels:
                        entry = _entry(project.snapshot, info, origin, own, match)
                    entries[info.id] = entry
        self._known, self._matches = entries, matches
        self.own = [entry for entry in entries.values() if entry.own]
        self.labelled = [entry for entry in entries.values() if entry.examples]

    def _matched(self, theirs: Snapshot, ours: Snapshot) -> _Matches:
        """Our class index for each of their class ids."""
        indices = {item.id: index for index, item in enumerate(self.classes)}
        matches = {}
        for item in theirs.active_classes(self._profile):
            same = ours.classes.get(item.id) or find_class(ours.classes.values(), self._profile, item.name)
            if same and (index := indices.get(same.merged_into or same.id)) is not None:
                matches[item.id] = index
        return matches


def _code(name: str) -> int:
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=7).digest())


def _entry(
    snapshot: Snapshot, info: RecordingInfo, origin: Origin, own: bool, matches: _Matches
) -> IndexedRecording:
    labels = snapshot.labels.get(info.id)
    examples: list[Example] = []
    left_out: list[str] = []
    for channel in info.channels if labels else ():
        usable: list[tuple[Span, int]] = []
        for stretch in snapshot.stretches(info, channel):
            if stretch.state != "agreed":
                left_out.append(stretch.state)
            elif stretch.is_bulk:
                left_out.append("accepted in bulk")
            elif (index := matches.get(stretch.class_ids[0])) is None:
                left_out.append("of a retired class" if own else "of a class that this project lacks")
            elif usable and usable[-1][1] == index and usable[-1][0].stop == stretch.span.start:
                usable[-1] = (Span(usable[-1][0].start, stretch.span.stop), index)
            else:
                usable.append((stretch.span, index))
        lengths: Counter[int] = Counter()
        for span, index in usable:
            lengths[index] += span.stop - span.start
        for span, index in usable:
            place = SignalRef(info.id, channel, None if span == (0, info.length) else span)
            examples.append(Example(place, index, (span.stop - span.start) / lengths[index]))
    condition = Condition.of(info.details.simulated, info.rate_hz, [*map(info.unit, info.channels)])
    return IndexedRecording(
        info, labels, origin, own, condition, Groups.of(info), tuple(examples), tuple(left_out)
    )
