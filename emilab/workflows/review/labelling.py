"""The edits that give a label, or store a source. An expert only ever replaces their own labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from emilab.core.label import CERTAINTIES, Certainty, Label, Origin, derived_id, new_id, now
from emilab.core.recording import RecordingInfo, Span
from emilab.core.snapshot import Snapshot
from emilab.core.source import Source
from emilab.project.edits import Edit, drop_label, drop_record, put_label, put_record


class Target(NamedTuple):
    """A signal, or a span or source of it."""

    info: RecordingInfo
    channel: int
    span: Span | None = None
    source_id: str = ""


@dataclass(frozen=True)
class Opinion:
    """What an expert says, before it is placed on any signal."""

    expert: str
    class_ids: tuple[str, ...]
    certainty: Certainty = "sure"
    origin: Origin = "typed"
    note: str = ""
    suggestion_seen: bool = False


def own_labels(snapshot: Snapshot, target: Target, expert: str) -> list[Label]:
    """Return the expert's labels on exactly this signal, span or source. A settlement hides the rest."""
    info = target.info
    place = target.span or Span(0, info.length), target.source_id
    own = [
        label
        for label in snapshot.labels_of(info, target.channel)
        if label.expert == expert and (label.extent(info.length), label.source_id) == place
    ]
    return [label for label in own if label.settles] or own


def assign(
    snapshot: Snapshot,
    target: Target,
    opinion: Opinion,
    *,
    settling: bool = False,
    last_source: bool = False,
    displaced: Sequence[Label] = (),
) -> list[Edit]:
    """Return the edits that replace the expert's labels there, keeping their notes.

    Several classes become overlapping spans. A settlement replaces only an earlier settlement, so every first
    opinion stays on record. `last_source` says that the signal's other sources all have labels, and
    `displaced` are the labels of sources that this one swallows.
    """
    replaced = own_labels(snapshot, target, opinion.expert)
    settled_before = {overruled for old in replaced for overruled in old.settles}
    if settling and not settled_before:
        replaced = []
    others = [other for other in snapshot.labels_of(target.info, target.channel) if other not in replaced]
    differing = [other for other in others if _differs(other, opinion)]
    overruled = [
        other for other in differing if other.id in settled_before or (settling and _overrules(target, other))
    ]
    settles = tuple(other.id for other in overruled)
    if target.source_id:
        experts = {other.expert for other in overruled} - {opinion.expert}
        summaries = (other.id for other in _summaries(others) if other.expert in experts)
        settles = tuple(dict.fromkeys((*settles, *summaries)))
    span = target.span or (Span(0, target.info.length) if len(opinion.class_ids) > 1 else None)
    is_repeat = sorted((old.class_id, old.settles) for old in replaced) == sorted(
        (class_id, settles) for class_id in opinion.class_ids
    )
    labels = []
    for class_id in opinion.class_ids:
        label = _placed(target._replace(span=span), opinion, class_id, replaced)._replace(settles=settles)
        old = next((old for old in replaced if old.class_id == class_id), None)
        if old and (old.certainty, label.certainty) == ("confirmed", "sure"):
            label = label._replace(certainty="confirmed")
        labels.append(_repeated(old, label) if old and is_repeat else label)
    return revise(snapshot, [*replaced, *displaced], labels, last_source=last_source)


def add_class(snapshot: Snapshot, target: Target, opinion: Opinion) -> list[Edit]:
    """Return the edits that add one class beside those the expert has given there, as overlapping spans."""
    (class_id,) = opinion.class_ids
    there = own_labels(snapshot, target, opinion.expert)
    beneath = there or own_labels(snapshot, target._replace(span=None), opinion.expert)
    if not beneath:
        return assign(snapshot, target, opinion)
    if any(label.class_id == class_id for label in there):
        return []
    start, stop = extent = target.span or Span(0, target.info.length)
    kept = [
        label._replace(id=label.id if there else new_id(), start=start, stop=stop)
        for label in beneath
        if label.span is None and label.class_id != class_id
    ]
    return [*map(put_label, (*kept, _placed(target._replace(span=extent), opinion, class_id, ())))]


def revise(
    snapshot: Snapshot, old: Sequence[Label], new: Sequence[Label], *, last_source: bool = False
) -> list[Edit]:
    """Return the edits that put `new` in place of `old`. Labels of sources must be one expert's, on one signal.

    Once every source has a label, the signal has their classes too, and follows later changes to them.
    """
    if of_source := next((label for label in (*old, *new) if label.source_id), None):
        info = snapshot.recordings.get(of_source.recording_id) or snapshot.removed[of_source.recording_id]
        own = [
            each for each in snapshot.labels_of(info, of_source.channel) if each.expert == of_source.expert
        ]
        summaries = _summaries(own)
        after = [label for label in (*(each for each in own if each not in old), *new) if label.source_id]
        none_lost = {label.source_id for label in after} >= {
            label.source_id for label in old if label.source_id
        }
        wholes = (each for each in own if not each.source_id and each.extent(info.length) == (0, info.length))
        if (last_source or (summaries and none_lost)) and set(wholes) <= set(summaries):
            new = [*new, *_summarised(after, info.length)]
        old = [*old, *summaries]
    kept_ids, unchanged = {label.id for label in new}, set(old)
    dropped = (drop_label(label) for label in old if label.id not in kept_ids)
    return [*dropped, *(put_label(label) for label in new if label not in unchanged)]


def disputes(snapshot: Snapshot, target: Target) -> list[Target]:
    """Return the disputed parts of a signal, or the target itself if it is a span or source in dispute."""
    stretches = snapshot.stretches(target.info, target.channel)
    disputed = [stretch for stretch in stretches if stretch.state == "disputed"]
    if target.source_id:
        labels = (label for stretch in disputed for label in stretch.labels)
        named = {label.class_id for label in labels if label.source_id == target.source_id}
        return [target] if len(named) > 1 else []
    if span := target.span:
        return [target] if any(stretch.span.overlap(span) for stretch in disputed) else []
    spans = (stretch.span if any(label.span for label in stretch.labels) else None for stretch in disputed)
    return [target._replace(span=span) for span in dict.fromkeys(spans)]


def contested(snapshot: Snapshot, info: RecordingInfo, channel: int) -> set[tuple[str, ...]]:
    """Return the classes between which each dispute of a signal lies."""
    return {stretch.class_ids for stretch in snapshot.stretches(info, channel) if stretch.state == "disputed"}


def common_ground(snapshot: Snapshot, target: Target) -> list[str]:
    """Return the classes that the experts agree on, all along the disputes that a signal or span touches."""
    extent = target.span or Span(0, target.info.length)
    agreed = [
        set(stretch.agreed_ids)
        for stretch in snapshot.stretches(target.info, target.channel)
        if stretch.state == "disputed" and stretch.span.overlap(extent) and not target.source_id
    ]
    return sorted(set.intersection(*agreed)) if agreed else []


def source_labels(snapshot: Snapshot, source: Source) -> list[Label]:
    return [label for label in snapshot.labels.get(source.recording_id, ()) if label.source_id == source.id]


def without_repeats(labels: Sequence[Label]) -> list[Label]:
    """Return the labels, less those of sources whose class the same expert has given to the signal."""
    given = {(label.channel, label.expert, label.class_id) for label in labels if not label.source_id}
    return [
        label
        for label in labels
        if not label.source_id or (label.channel, label.expert, label.class_id) not in given
    ]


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


def _summary_id(label: Label) -> str:
    return derived_id("all sources", label.id)


def _summaries(labels: Sequence[Label]) -> list[Label]:
    """Return the whole-signal labels that only sum up the labels of sources."""
    ids = {_summary_id(label) for label in labels if label.source_id}
    return [label for label in labels if label.id in ids]


def _summarised(of_sources: Sequence[Label], length: int) -> list[Label]:
    overruled = {settled for label in of_sources for settled in label.settles}
    holding = (label for label in of_sources if label.id not in overruled)
    surest = {
        each.class_id: each for each in sorted(holding, key=lambda each: CERTAINTIES.index(each.certainty))
    }
    start, stop = (0, length) if len(surest) > 1 else (None, None)
    return [
        label._replace(id=_summary_id(label), start=start, stop=stop, source_id="", note="", settles=())
        for label in surest.values()
    ]


def _placed(target: Target, opinion: Opinion, class_id: str, replaced: Sequence[Label]) -> Label:
    start, stop = map(int, target.span) if target.span else (None, None)
    notes = dict.fromkeys(note for note in (*(old.note for old in replaced), opinion.note) if note)
    return Label(
        new_id(),
        target.info.id,
        target.channel,
        class_id,
        start,
        stop,
        opinion.expert,
        now(),
        opinion.certainty,
        opinion.origin,
        "; ".join(notes),
        source_id=target.source_id,
        suggestion_seen=opinion.suggestion_seen,
    )


def _repeated(old: Label, new: Label) -> Label:
    """Return the old label brought up to date: saying the same again leaves it as independent as it was."""
    origin = new.origin if old.origin == "bulk" else old.origin
    seen = old.suggestion_seen or old.origin == "bulk" or (old.certainty == "unsure" and new.suggestion_seen)
    kept = old._replace(certainty=new.certainty, origin=origin, note=new.note, suggestion_seen=seen)
    return old if kept == old else kept._replace(when=new.when)


def _differs(other: Label, opinion: Opinion) -> bool:
    """Return whether a label contradicts the opinion. Naming only one of its several classes does."""
    return other.class_id not in opinion.class_ids or (len(opinion.class_ids) > 1 and not other.source_id)


def _overrules(target: Target, other: Label) -> bool:
    """Return whether a settlement there overrules the label. One of the whole signal leaves spans standing."""
    if target.source_id:
        return other.source_id == target.source_id
    if target.span is None:
        return other.span is None
    return other.span is None or target.span.overlap(other.span) > 0
