"""Sets of pulses as `Source` records, and the edits that store them."""

from collections.abc import Iterator

from emilab.core.label import Label
from emilab.core.snapshot import Snapshot
from emilab.core.source import Source
from emilab.project.edits import Edit, drop_label, drop_record, put_record


def source_labels(snapshot: Snapshot, source: Source) -> list[Label]:
    return [label for label in snapshot.labels.get(source.recording_id, ()) if label.source_id == source.id]


def storing(snapshot: Snapshot, source: Source) -> list[Edit]:
    """Return the edits that store a record, or none if it is stored already.

    Its pulses leave the records that held them. One that is left empty goes, with its labels.
    """
    if source.id in snapshot.sources:
        return []
    edits = put_record(source)
    for other, left in _giving_way(snapshot, source):
        gone = [drop_record(other), *map(drop_label, source_labels(snapshot, other))]
        edits += put_record(other._replace(samples=left)) if left else gone
    return edits


def displaced_labels(snapshot: Snapshot, source: Source) -> list[Label]:
    """Return the labels that `storing` would drop."""
    emptied = (other for other, left in _giving_way(snapshot, source) if not left)
    return [label for other in emptied for label in source_labels(snapshot, other)]


def _giving_way(snapshot: Snapshot, new: Source) -> Iterator[tuple[Source, tuple[int, ...]]]:
    """Yield each record that loses pulses to a new one, with the samples that it keeps.

    A source that another expert has labelled stays as they saw it.
    """
    taken = set(new.samples)
    for other in snapshot.sources.values():
        if (
            (other.recording_id, other.channel) == (new.recording_id, new.channel)
            and (other.role == "source") == (new.role == "source")
            and not taken.isdisjoint(other.samples)
            and all(label.expert == new.expert for label in source_labels(snapshot, other))
        ):
            yield other, tuple(sample for sample in other.samples if sample not in taken)
