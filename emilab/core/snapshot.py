"""A project at one revision, and the cache that features are kept in."""

from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import dataclass
from itertools import compress
from operator import is_not
from typing import Any, Protocol

from numpy.typing import NDArray

from emilab.core.label import Label, Stretch, resolve
from emilab.core.profile import LabelClass, Profile
from emilab.core.recording import Recording, RecordingInfo


class FeatureCache(Protocol):
    """Arrays by key. It may forget any of them and never raises. Safe across threads, and picklable."""

    def get(self, key: str) -> NDArray[Any] | None: ...

    def put(self, key: str, array: NDArray[Any]) -> None: ...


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
    load: Callable[[RecordingInfo], Recording]
    """Memory-maps the samples, with the recording's rate, details and scale applied. Picklable."""
    last_step: tuple[int, frozenset[str]] | None = None
    """The revision that it was made from and `changed_since` that, where known."""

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

    def changed_since(self, old: "Snapshot") -> Set[str]:
        """The ids of the recordings that came or went, or whose labels or details changed."""
        if self.last_step and self.last_step[0] == old.revision:
            return self.last_step[1]
        return _differing(old.labels, self.labels) | _differing(old.recordings, self.recordings)


def _differing(old: Mapping[str, object], new: Mapping[str, object]) -> set[str]:
    if old is new:
        return set()
    return set(compress(new, map(is_not, new.values(), map(old.get, new)))) | (old.keys() - new.keys())
