"""What the labels of a project, and of earlier ones, give to learn from. Only what changed is read again."""

import functools
import hashlib
import json
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.asset import Asset
from emilab.core.label import Label, Stretch
from emilab.core.profile import LabelClass, Profile, find_class, plain_name
from emilab.core.progress import Progress
from emilab.core.recording import Details, RecordingInfo, Span
from emilab.core.snapshot import FeatureCache, SampleStore, Snapshot
from emilab.learn.copies import Marks, families_of, recording_marks
from emilab.learn.dataset import ABSENT, PRESENT, UNKNOWN
from emilab.learn.detectors import Detectors
from emilab.learn.results import SignalRef
from emilab.learn.scopes import Condition
from emilab.learn.splits import MOST_FOLDS, plan_folds

_MAINS_CYCLE_S = 0.016
_NEARLY_ALL = 0.9


class Earlier(NamedTuple):
    """Another project to learn from. It is only read."""

    snapshot: Snapshot
    cache: FeatureCache


class Example(NamedTuple):
    """A labelled signal or span. `targets` has an int8 for each class of the index."""

    place: SignalRef
    targets: bytes
    only_class: bytes
    """Its targets for a method that knows one class an example. Empty where no one class describes it."""
    weight: float
    independent: bool
    lot: int


class Groups(NamedTuple):
    """Codes of what a split may keep together. Each falls back on the next finer one."""

    site: int
    asset: int
    recording: int
    name: str
    """Of the asset, or else the recording's id."""

    @classmethod
    def of(cls, details: Details, recording_id: str = "") -> Groups:
        site, asset = plain_name(details.site), plain_name(details.asset)
        recording = details.parent or recording_id
        name = f"asset {site and site + '/'}{asset}" if asset else recording
        return cls(_code(f"site {site}" if site else name), _code(name), _code(recording), name)

    @property
    def has_asset(self) -> bool:
        return self.asset != self.recording


@dataclass(frozen=True, eq=False, slots=True)
class IndexedRecording:
    """A recording with its labels. It is the same object for as long as neither changes."""

    info: RecordingInfo
    original: RecordingInfo
    """The recording that it was computed from, or else itself."""
    labels: tuple[Label, ...] | None
    files: SampleStore
    cache: FeatureCache
    own: bool
    key: str
    """Names its samples, and all that is said of them that features depend on."""
    detector: Any
    """The settings by which its own project finds its pulses."""
    detector_key: str
    """Names those, and is empty for the defaults."""
    condition: Condition
    groups: Groups
    examples: tuple[Example, ...]
    left_out: tuple[str, ...]
    """What each stretch that is not trained on is."""


class LabelIndex:
    """The recordings of one profile. A class index counts in `classes`."""

    def __init__(self, profile: Profile, cache: FeatureCache) -> None:
        self._profile, self._cache = profile, cache
        self._known: dict[str, IndexedRecording] = {}
        self._matches: list[Mapping[str, int]] = []
        self._marks: dict[tuple[str, float], Marks] = {}
        self.classes: list[LabelClass] = []
        self.detectors = Detectors()
        self.own: list[IndexedRecording] = []
        self.labelled: list[IndexedRecording] = []
        """Those with examples, of all the projects."""

    def update(self, snapshot: Snapshot, earlier: Sequence[Earlier] = ()) -> None:
        classes, self.classes = self.classes, snapshot.active_classes(self._profile)
        self.detectors = Detectors.of(snapshot, self._profile)
        projects = [Earlier(snapshot, self._cache), *earlier]
        matches = [self._matched(project.snapshot, snapshot) for project in projects]
        known = self._known if (classes, matches) == (self.classes, self._matches) else {}
        entries: dict[str, IndexedRecording] = {}
        for project, match in zip(projects, matches, strict=True):
            theirs, own = project.snapshot, project is projects[0]
            detector_at = functools.cache(Detectors.of(theirs, self._profile).at)
            for info in theirs.of_profile(self._profile):
                labels = theirs.labels.get(info.id)
                # A recording that is in this project too would be judged by its own earlier label.
                if own or (labels and info.id not in snapshot.recordings and info.id not in entries):
                    entry, parent = known.get(info.id), info.details.parent
                    original = theirs.recordings.get(parent) or theirs.removed.get(parent) or info
                    detector = detector_at(Asset.of(info.details))
                    same = entry and entry.info is info and entry.labels is labels
                    if not (entry and same and entry.original is original and entry.detector == detector):
                        entry = self._entry(project, info, original, own, match, detector)
                    entries[info.id] = entry
        self._known, self._matches = entries, matches
        self.own = [entry for entry in entries.values() if entry.own]
        self.labelled = [entry for entry in entries.values() if entry.examples]

    def digests(self) -> NDArray[np.uint32]:
        """Return short codes of the labelled recordings and of their assets, from which no name can be read."""
        return np.unique(np.array([one.groups[1:3] for one in self.labelled], np.int64).astype(np.uint32))

    def copies(
        self, entries: Sequence[IndexedRecording], progress: Progress
    ) -> dict[IndexedRecording, Groups]:
        """Return the groups that copies of one capture join. A recording with an asset stays with that."""
        if all(entry.groups.has_asset for entry in entries):
            return {}
        rates = Counter(entry.condition.rate_hz for entry in entries)
        commonest, marks = max(sorted(rates), key=rates.__getitem__), []
        for done, entry in enumerate(entries):
            key = entry.key, min(commonest, entry.info.rate_hz)
            if key not in self._marks:
                progress.report(done, len(entries), "Looking for copies")
                self._marks[key] = recording_marks(entry.info, key[1], entry.files, self._cache)
            marks.append(self._marks[key])
        joined: dict[Groups, Groups] = {}
        for family in families_of(marks):
            members = [entries[index].groups for index in family]
            joined |= dict.fromkeys(members, min(members, key=lambda each: (not each.has_asset, each)))
        moving = (entry for entry in entries if entry.groups in joined) if joined else ()
        return {entry: joined[entry.groups] for entry in moving if not entry.groups.has_asset}

    def folds(self, progress: Progress) -> dict[str, tuple[str, int]]:
        """Return the group's name and fold for each recording that has labels, as the default split has them."""
        entries = [entry for entry in self.own if entry.labels]
        groups = {entry: entry.groups for entry in entries} | self.copies(entries, progress)
        numbers: dict[int, int] = {}
        for kind in sorted({entry.condition.kind for entry in self.labelled}, reverse=True):
            pairs = [
                (groups[one], each)
                for one in self.labelled
                if one.condition.kind == kind
                for each in one.examples
            ]
            present = np.array([np.frombuffer(example.targets, np.int8) == PRESENT for _, example in pairs])
            plan = plan_folds("auto", present, np.array([group[:3] for group, _ in pairs]))
            numbers |= zip(plan.groups.tolist(), plan.numbers.tolist(), strict=True)
        return {
            entry.info.id: (one.name, numbers.get(one.asset, one.asset % MOST_FOLDS))
            for entry, one in groups.items()
        }

    def _matched(self, theirs: Snapshot, ours: Snapshot) -> Mapping[str, int]:
        """Return our class index for each of their class ids."""
        indices = {item.id: index for index, item in enumerate(self.classes)}
        found = {item.id: same_class(ours, item) for item in theirs.active_classes(self._profile)}
        return {key: indices[same.id] for key, same in found.items() if same and same.id in indices}

    def _entry(
        self,
        project: Earlier,
        info: RecordingInfo,
        original: RecordingInfo,
        own: bool,
        match: Mapping[str, int],
        detector: Any,
    ) -> IndexedRecording:
        snapshot, details = project.snapshot, info.details
        calibration = (details.microvolts_per_unit, [signal.unit for signal in info.signals])
        mains = (details.mains_hz, details.reference_channel, details.phase_shift_deg, details.layout)
        key, labels = f"{info.id} {info.rate_hz} {calibration} {mains}", snapshot.labels.get(info.id)
        examples: list[Example] = []
        left_out: list[str] = []
        for channel in info.channels if labels else ():
            parts: list[_Part] = []
            for stretch in snapshot.stretches(info, channel):
                if not stretch.agreed_ids:
                    left_out.append("disputed" if stretch.state == "disputed" else "unsure")
                elif stretch.is_bulk:
                    left_out.append("accepted in bulk")
                elif match.keys().isdisjoint(stretch.agreed_ids):
                    left_out.append("of a retired class" if own else "of a class that this project lacks")
                else:
                    _add_part(parts, stretch, match, len(self.classes))
            examples += self._examples(info, channel, key, parts)
        detector_key = json.dumps(detector, sort_keys=True) if detector else ""
        return IndexedRecording(
            *(info, original, labels, snapshot.files, project.cache, own, key, detector, detector_key),
            *(Condition.of(info), Groups.of(original.details, original.id), tuple(examples), tuple(left_out)),
        )

    def _examples(self, info: RecordingInfo, channel: int, key: str, parts: list[_Part]) -> list[Example]:
        lengths: Counter[bytes] = Counter()
        for part in parts:
            lengths[part.targets] += part.length

        def example(span: Span | None, targets: bytes, main: bytes, weight: float, seen: bool) -> Example:
            is_one = main.count(ABSENT) == len(main) - 1
            lot = zlib.crc32(f"{key} {channel} {span}".encode())
            return Example(
                SignalRef(info.id, channel, span), targets, main if is_one else b"", weight, not seen, lot
            )

        if info.profile == "emi" or all(part.length >= _MAINS_CYCLE_S * info.rate_hz for part in parts):
            return [
                example(
                    None if span == (0, info.length) else span,
                    targets,
                    targets,
                    (span.stop - span.start) / lengths[targets],
                    seen,
                )
                for span, targets, seen in parts
            ]
        # A line method needs a mains cycle, so the signal is one example, with a fault wherever it lies.
        table = np.array([np.frombuffer(targets, np.int8) for targets in lengths])
        shares = np.array(list(lengths.values())) / info.length
        harmful = np.array([item.harmful for item in self.classes])
        present = shares @ (table == PRESENT) > np.where(harmful, 0, 0.5)
        whole = np.select([present, shares @ (table == ABSENT) >= _NEARLY_ALL], [PRESENT, ABSENT], UNKNOWN)
        main = lengths.most_common(1)[0][0] if shares.max() >= _NEARLY_ALL else b""
        seen = any(part.seen for part in parts)
        return [example(None, whole.astype(np.int8).tobytes(), main, 1.0, seen)] if present.any() else []


class _Part(NamedTuple):
    span: Span
    targets: bytes
    seen: bool
    """Some class of it was only given with a suggestion in view."""

    @property
    def length(self) -> int:
        return self.span.stop - self.span.start


def _add_part(parts: list[_Part], stretch: Stretch, match: Mapping[str, int], class_count: int) -> None:
    """Add a stretch, joined to the last one if they touch and say the same."""
    is_partial = all(label.source_id for label in stretch.labels)
    targets = np.full(class_count, UNKNOWN if is_partial else ABSENT, np.int8)
    for class_id in match.keys() & stretch.class_ids:
        targets[match[class_id]] = PRESENT if class_id in stretch.agreed_ids else UNKNOWN
    seen = not {label.class_id for label in stretch.labels if label.independent} >= set(stretch.agreed_ids)
    part = _Part(stretch.span, targets.tobytes(), seen)
    if parts and parts[-1][1:] == part[1:] and parts[-1].span.stop == part.span.start:
        part = part._replace(span=Span(parts.pop().span.start, part.span.stop))
    parts.append(part)


def same_class(snapshot: Snapshot, item: LabelClass) -> LabelClass | None:
    """Return the project's class for one from elsewhere, by id or else by name."""
    same = snapshot.classes.get(item.id) or find_class(snapshot.classes.values(), item.profile, item.name)
    return same and snapshot.classes[same.merged_into or same.id]


def _code(name: str) -> int:
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=7).digest())
