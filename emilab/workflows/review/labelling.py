"""The edits that giving a label comes to. An expert only ever replaces their own labels."""

from collections.abc import Sequence
from dataclasses import dataclass

from emilab.core.label import Certainty, Label, Origin, new_id, now
from emilab.core.recording import RecordingInfo, Span
from emilab.core.snapshot import Snapshot
from emilab.project.edits import Edit, drop_label, put_label


@dataclass(frozen=True)
class Opinion:
    """What an expert says, before it is placed on any signal."""

    expert: str
    class_id: str
    certainty: Certainty = "sure"
    origin: Origin = "typed"
    note: str = ""


def own_labels(
    snapshot: Snapshot, info: RecordingInfo, channel: int, span: Span | None, expert: str
) -> list[Label]:
    """The expert's labels on exactly this span, or on the whole signal. A settlement hides the rest."""
    extent = span or Span(0, info.length)
    own = [
        label
        for label in snapshot.labels_of(info, channel)
        if label.expert == expert and label.extent(info.length) == extent
    ]
    return [label for label in own if label.settles] or own


def assign(
    snapshot: Snapshot,
    info: RecordingInfo,
    channel: int,
    span: Span | None,
    opinion: Opinion,
    *,
    settling: bool = False,
) -> list[Edit]:
    """Replaces the expert's label there, keeping its note.

    A settlement replaces only an earlier settlement, so every first opinion stays on record.
    """
    replaced = own_labels(snapshot, info, channel, span, opinion.expert)
    settled_before = {overruled for old in replaced for overruled in old.settles}
    if settling and not settled_before:
        replaced = []
    label = _placed(info, channel, span, opinion, replaced)
    overruled = (
        other.id
        for other in snapshot.labels_of(info, channel)
        if other.class_id != opinion.class_id
        and other not in replaced
        and (other.id in settled_before or (settling and _overrules(label, other)))
    )
    label = label._replace(settles=tuple(overruled))
    if len(replaced) == 1 and (replaced[0].class_id, replaced[0].settles) == (label.class_id, label.settles):
        return _repeated(replaced[0], label)
    return [*map(drop_label, replaced), put_label(label)]


def add_source(
    snapshot: Snapshot, info: RecordingInfo, channel: int, span: Span | None, opinion: Opinion
) -> list[Edit]:
    """Adds a class beside those the expert has given there. Mixed sources are overlapping spans."""
    there = own_labels(snapshot, info, channel, span, opinion.expert)
    beneath = there or own_labels(snapshot, info, channel, None, opinion.expert)
    if not beneath:
        return assign(snapshot, info, channel, span, opinion)
    if any(label.class_id == opinion.class_id for label in there):
        return []
    start, stop = extent = span or Span(0, info.length)
    kept = [
        label._replace(id=label.id if there else new_id(), start=start, stop=stop)
        for label in beneath
        if label.span is None and label.class_id != opinion.class_id
    ]
    return [put_label(label) for label in (*kept, _placed(info, channel, extent, opinion, ()))]


def disputes(snapshot: Snapshot, info: RecordingInfo, channel: int, within: Span | None) -> list[Span | None]:
    """The disputed places of a signal, None standing for the whole of it, or `within` if it touches one."""
    disputed = [stretch for stretch in snapshot.stretches(info, channel) if stretch.state == "disputed"]
    if within:
        return [within] if any(stretch.span.overlap(within) for stretch in disputed) else []
    places = (stretch.span if any(label.span for label in stretch.labels) else None for stretch in disputed)
    return list(dict.fromkeys(places))


def contested(snapshot: Snapshot, info: RecordingInfo, channel: int) -> set[tuple[str, ...]]:
    """The classes between which each dispute of a signal lies."""
    return {stretch.class_ids for stretch in snapshot.stretches(info, channel) if stretch.state == "disputed"}


def _placed(
    info: RecordingInfo, channel: int, span: Span | None, opinion: Opinion, replaced: Sequence[Label]
) -> Label:
    start, stop = (int(span.start), int(span.stop)) if span else (None, None)
    notes = dict.fromkeys(note for note in (*(old.note for old in replaced), opinion.note) if note)
    return Label(
        new_id(),
        info.id,
        channel,
        opinion.class_id,
        start,
        stop,
        opinion.expert,
        now(),
        opinion.certainty,
        opinion.origin,
        "; ".join(notes),
    )


def _repeated(old: Label, new: Label) -> list[Edit]:
    """The same class again keeps the label's id, and never takes back a confirmation by inspection."""
    certainty = "confirmed" if (old.certainty, new.certainty) == ("confirmed", "sure") else new.certainty
    origin = new.origin if old.origin == "bulk" else old.origin
    kept = old._replace(certainty=certainty, origin=origin, note=new.note)
    return [] if kept == old else [put_label(kept._replace(when=new.when))]


def _overrules(label: Label, other: Label) -> bool:
    """A whole-signal label leaves spans standing: they say more than it does."""
    if label.span is None:
        return other.span is None
    return other.span is None or label.span.overlap(other.span) > 0
