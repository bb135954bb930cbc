"""What the experts found on an asset and, strictly apart from that, what a model suggests."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from emilab.core.label import State, Stretch, resolve
from emilab.core.profile import LabelClass
from emilab.core.recording import RecordingInfo
from emilab.core.snapshot import Snapshot
from emilab.learn.results import Suggestions
from emilab.workflows.export.dataset import label_text

_STATE_ORDER: tuple[State, ...] = ("agreed", "mixed", "unsure", "disputed")


class Sighting(NamedTuple):
    """A stretch of a signal that an expert has looked at."""

    info: RecordingInfo
    channel: int
    stretch: Stretch


class Finding(NamedTuple):
    """All sightings of the same classes, in the same state, on one asset."""

    name: str
    state: State
    classes: tuple[LabelClass, ...]
    sightings: tuple[Sighting, ...]

    @property
    def harmful(self) -> bool:
        return any(item.harmful for item in self.classes)

    @property
    def recording_ids(self) -> set[str]:
        return {sighting.info.id for sighting in self.sightings}

    @property
    def last_seen(self) -> datetime | None:
        return max(filter(None, (moment_of(sighting.info) for sighting in self.sightings)), default=None)

    @property
    def confirmed(self) -> bool:
        labels = (label for sighting in self.sightings for label in sighting.stretch.labels)
        return self.state != "disputed" and any(label.certainty == "confirmed" for label in labels)


class Suggested(NamedTuple):
    """A model's word on a signal that no expert has looked at."""

    name: str
    harmful: bool
    probability: float | None = None
    in_bulk: bool = False


@dataclass(frozen=True)
class Reviewed:
    """One recording. `unreviewed` holds its signals that have no expert's label."""

    info: RecordingInfo
    findings: tuple[Finding, ...]
    unreviewed: tuple[int, ...]
    suggested: tuple[Suggested, ...]


@dataclass(frozen=True)
class AssetFindings:
    """One asset. The harmful findings come first, and so do the recordings that have one."""

    findings: tuple[Finding, ...]
    recordings: tuple[Reviewed, ...]

    @property
    def unreviewed(self) -> int:
        """Recordings with a signal that no expert has labelled."""
        return sum(bool(recording.unreviewed) for recording in self.recordings)

    @property
    def harmful(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.harmful]

    @property
    def harmless(self) -> list[Finding]:
        return [finding for finding in self.findings if not finding.harmful]

    @property
    def suggested(self) -> list[tuple[str, int]]:
        """The harmful classes suggested, each with its number of recordings."""
        names = ({item.name for item in row.suggested if item.harmful} for row in self.recordings)
        return Counter(name for found in names for name in sorted(found)).most_common()

    @property
    def experts(self) -> set[str]:
        sightings = (sighting for finding in self.findings for sighting in finding.sightings)
        return {label.expert for sighting in sightings for label in sighting.stretch.labels}


def harmful_class_names(snapshot: Snapshot, infos: Sequence[RecordingInfo]) -> list[str]:
    """What experts have found, in brief."""
    labelled = (info for info in infos if info.id in snapshot.labels)
    ids = {
        each for info in labelled for seen in _sightings(snapshot, info) for each in seen.stretch.class_ids
    }
    return [item.name for item in snapshot.classes.values() if item.id in ids and item.harmful]


def review(
    snapshot: Snapshot, infos: Sequence[RecordingInfo], suggestions: Sequence[Suggestions] = ()
) -> AssetFindings:
    alike: dict[tuple[State, tuple[str, ...]], list[Sighting]] = defaultdict(list)
    for info in infos:
        for sighting in _sightings(snapshot, info):
            alike[sighting.stretch.state, sighting.stretch.class_ids].append(sighting)
    findings = [
        Finding(
            label_text(snapshot, found[0].stretch),
            state,
            tuple(snapshot.classes[class_id] for class_id in class_ids),
            tuple(found),
        )
        for (state, class_ids), found in alike.items()
    ]
    findings.sort(key=lambda item: item.name)
    findings.sort(key=lambda item: (not item.harmful, _STATE_ORDER.index(item.state), -len(item.sightings)))
    findings_of = defaultdict(list)
    for finding in findings:
        for recording_id in finding.recording_ids:
            findings_of[recording_id].append(finding)
    seen = {(sighting.info.id, sighting.channel) for finding in findings for sighting in finding.sightings}
    rows = []
    for info in infos:
        unreviewed = tuple(channel for channel in info.channels if (info.id, channel) not in seen)
        suggested = _suggested(snapshot, info, unreviewed, suggestions)
        rows.append(Reviewed(info, tuple(findings_of[info.id]), unreviewed, suggested))
    return AssetFindings(tuple(findings), tuple(sorted(rows, key=_attention)))


def moment_of(info: RecordingInfo) -> datetime | None:
    """As the clock on site showed it."""
    try:
        return datetime.fromisoformat(info.details.time).replace(tzinfo=None)
    except ValueError:
        return None


def _sightings(snapshot: Snapshot, info: RecordingInfo) -> Iterator[Sighting]:
    """A label accepted in bulk is a model's opinion, so it makes neither a finding nor a dispute."""
    for channel in info.channels:
        labels = [label for label in snapshot.labels_of(info, channel) if label.origin != "bulk"]
        yield from (Sighting(info, channel, stretch) for stretch in resolve(labels, info.length))


def _suggested(
    snapshot: Snapshot, info: RecordingInfo, channels: Sequence[int], suggestions: Sequence[Suggestions]
) -> tuple[Suggested, ...]:
    """Each class once, however many signals it is suggested for."""
    found = []
    for channel in channels:
        accepted = [snapshot.classes[label.class_id] for label in snapshot.labels_of(info, channel)]
        found += [Suggested(item.name, item.harmful, in_bulk=True) for item in accepted]
        for result in () if accepted else suggestions:
            if result.profile == info.profile and (suggestion := result.of(info.id, channel)):
                item = snapshot.classes[suggestion.class_id]
                known = Suggested(item.name, item.harmful, suggestion.probability)
                found.append(Suggested("Unlike anything labelled", False) if suggestion.unlike else known)
    return tuple({item.name: item for item in sorted(found, key=lambda item: item.probability or 0)}.values())


def _attention(row: Reviewed) -> tuple[bool, bool, bool, str, str]:
    return (
        not any(finding.harmful for finding in row.findings),
        bool(row.unreviewed),
        not any(item.harmful for item in row.suggested),
        row.info.details.point,
        row.info.details.time,
    )
