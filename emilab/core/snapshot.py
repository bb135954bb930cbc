"""A project at one revision, and the cache that features are kept in."""

from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import dataclass, field
from itertools import compress
from operator import is_not
from typing import Any, Protocol

from numpy.typing import NDArray

from emilab.core.asset import Assessment, AssetSettings, Conditions
from emilab.core.label import Label, Stretch, resolve
from emilab.core.profile import LabelClass, Profile
from emilab.core.recording import Recording, RecordingInfo
from emilab.core.scan import Scan, ScanInfo
from emilab.core.source import Source


class FeatureCache(Protocol):
    """Arrays by key. It may forget any of them and never raises. Safe across threads, and picklable."""

    def get(self, key: str) -> NDArray[Any] | None: ...

    def put(self, key: str, array: NDArray[Any]) -> None: ...


class SampleStore(Protocol):
    """Where a project's samples are. Safe across threads, and picklable. Both raise `EmilabError`."""

    def load(self, info: RecordingInfo) -> Recording: ...

    def load_scan(self, info: ScanInfo) -> Scan: ...


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Never changes, so any thread may keep one.

    What an edit leaves alone is the same object in the next snapshot, mappings and their values alike, so
    `is` tells what changed.
    """

    revision: int
    classes: Mapping[str, LabelClass]
    """By id, in the order shown, retired and merged ones included."""
    recordings: Mapping[str, RecordingInfo]
    """By id, in the order of import, without the removed ones."""
    removed: Mapping[str, RecordingInfo]
    labels: Mapping[str, tuple[Label, ...]]
    """Current labels by recording id. A label of a merged class carries the class it was merged into."""
    settings: Mapping[str, Any]
    files: SampleStore
    assets: Mapping[str, AssetSettings] = field(default_factory=dict)
    """By id, as the next four are."""
    conditions: Mapping[str, Conditions] = field(default_factory=dict)
    assessments: Mapping[str, Assessment] = field(default_factory=dict)
    """Every version, the replaced ones too."""
    scans: Mapping[str, ScanInfo] = field(default_factory=dict)
    """The removed ones too."""
    sources: Mapping[str, Source] = field(default_factory=dict)
    last_step: tuple[int, frozenset[str]] | None = None
    """The revision that it was made from and `changed_since` that, where known."""

    @property
    def load(self) -> Callable[[RecordingInfo], Recording]:
        """The function that gives a recording's samples, with its rate, details and scale applied. Picklable."""
        return self.files.load

    def of_profile(self, profile: Profile) -> Iterator[RecordingInfo]:
        return (info for info in self.recordings.values() if info.profile == profile)

    def active_classes(self, profile: Profile) -> list[LabelClass]:
        return [item for item in self.classes.values() if item.profile == profile and item.active]

    def labels_of(self, info: RecordingInfo, channel: int) -> list[Label]:
        """Labels given under the recording's other profile are kept, but rest until it has that one again."""
        return [
            label
            for label in self.labels.get(info.id, ())
            if label.channel == channel and self.classes[label.class_id].profile == info.profile
        ]

    def stretches(self, info: RecordingInfo, channel: int) -> tuple[Stretch, ...]:
        return resolve(self.labels_of(info, channel), info.length)

    def changed_since(self, old: Snapshot) -> Set[str]:
        """The ids of the recordings that came or went, or whose labels or details changed."""
        if self.last_step and self.last_step[0] == old.revision:
            return self.last_step[1]
        return differing_keys(old.labels, self.labels) | differing_keys(old.recordings, self.recordings)


def differing_keys(old: Mapping[str, object], new: Mapping[str, object]) -> set[str]:
    """Return the keys that came or went, or whose value is another object."""
    if old is new:
        return set()
    return set(compress(new, map(is_not, new.values(), map(old.get, new), strict=False))) | (
        old.keys() - new.keys()
    )
