"""Bringing tables of labels and details, and Audacity tracks, into a project as one undo step."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from emilab.core.errors import EmilabError
from emilab.core.label import Label, now
from emilab.core.progress import Progress
from emilab.core.recording import Details, RecordingInfo
from emilab.core.snapshot import Snapshot
from emilab.core.source import Source
from emilab.core.units import counted
from emilab.formats.labels.audacity import is_track, read_track
from emilab.formats.labels.table import LabelRow, LabelTable, read_label_table
from emilab.project import edits
from emilab.project.project import Project
from emilab.workflows.importing.classes import MOST_NEW_CLASSES, ClassFinder, UnknownClasses, class_names
from emilab.workflows.importing.matching import (
    Match,
    as_listed,
    channels_meant,
    span_meant,
)
from emilab.workflows.importing.placing import LabelOutcome, Placed, placed_rows
from emilab.workflows.importing.reconciling import Incoming, Reconciliation, derived_id
from emilab.workflows.review.classes import label_counts
from emilab.workflows.review.details import value_of


def read_labels(path: Path, encoding: str | None = None) -> list[LabelTable]:
    """Return the rows of a table, of an Audacity track, or of each track in a folder."""
    if not path.is_dir():
        return [(read_track if is_track(path) else read_label_table)(path, encoding)]
    tracks = [read_track(file, encoding) for file in sorted(path.rglob("[!.]*")) if is_track(file)]
    if not tracks:
        raise EmilabError(f"The folder {path} holds no Audacity label track. For a table, give its file.")
    return tracks


def merge_label_table(
    project: Project,
    path: Path,
    *,
    new_classes: bool = False,
    encoding: str | None = None,
    progress: Progress | None = None,
) -> LabelOutcome:
    """Return the outcome of importing someone else's table. Rows without an expert go under its name."""
    tables = read_labels(path, encoding)
    return import_tables(project, tables, new_classes=new_classes, stranger=path.stem, progress=progress)


def import_tables(
    project: Project,
    tables: Sequence[LabelTable],
    *,
    new_classes: bool = False,
    stranger: str = "",
    failed: Collection[Path] = (),
    progress: Progress | None = None,
) -> LabelOutcome:
    """Return the outcome. Raises `UnknownClasses`, with nothing changed, unless `new_classes` allows them.

    Rows that name no expert are the `stranger`'s, or else those of whoever imports them.
    """
    project.refresh()
    before, outcome, progress = project.snapshot, LabelOutcome(), progress or Progress()
    placed = list(placed_rows(before, tables, failed, outcome, progress))
    stated = _stated_details(placed, outcome)
    classes = ClassFinder(before.classes.values())
    incoming: list[Incoming] = []
    sources, known = _sources(before, placed, project.expert), list(before.classes.values())
    for done, (where, row, match) in enumerate(placed):
        progress.report(done, len(placed), "Placing labels")
        try:
            if row.label and not match.info.signals:
                outcome.notes.append(f"{where}: {match.info.title} is a scan, which takes no label.")
            elif row.label:
                source = before.sources.get(row.source_id) or sources.get(row.source_id)
                if row.source_id and not (
                    source
                    and (source.recording_id, str(source.channel))
                    == (match.info.id, row.channel.removesuffix(".0"))
                ):
                    raise EmilabError(
                        "it labels a source that its signal lacks. Keep the column source_samples"
                    )
                for name in class_names(known, row):
                    incoming += _incoming(
                        row._replace(label=name),
                        match,
                        stated[match.info.id],
                        classes,
                        project.expert,
                        stranger,
                    )
        except EmilabError as error:
            outcome.problems.append(f"{where}: {str(error).rstrip('.')}.")
    if len(classes.new) > MOST_NEW_CLASSES:
        raise EmilabError(
            f"The labels name over {MOST_NEW_CLASSES} new classes. Is “label” the right column?"
        )
    labels = Reconciliation(project, _mixed(incoming, before))
    given = [*labels.added, *(new for _, new in labels.corrected)]
    used = {label.class_id for label in given}
    outcome.new_classes = [item for item in classes.new if item.id in used]
    if outcome.new_classes and not new_classes:
        raise UnknownClasses([item.name for item in outcome.new_classes], before.classes.values())
    first_labelled = {label.recording_id for label in labels.added} - before.labels.keys()
    cautious = {match.info.id for _, row, match in placed if row.label_id or stranger} - first_labelled
    changes = [
        *map(edits.put_class, outcome.new_classes),
        *_harm_edits(before, incoming, outcome),
        *_detail_edits(before, stated, cautious, outcome),
        *(
            edit
            for key in dict.fromkeys(label.source_id for label in given)
            if key in sources
            for edit in edits.put_record(sources[key])
        ),
        *labels.edits(),
    ]
    progress.check()
    project.commit(f"Import {counted(len(given), 'label') if given else 'details'}", changes)
    _tell(outcome, labels, given, before, project.snapshot)
    return outcome


def _sources(snapshot: Snapshot, placed: Sequence[Placed], importer: str) -> dict[str, Source]:
    """Return the sources that the rows describe and the project lacks, by id."""
    sources: dict[str, Source] = {}
    for _, row, match in placed:
        channel = row.channel.removesuffix(".0")
        if row.source_samples and row.source_id not in snapshot.sources and channel.isdecimal():
            new = Source(
                row.source_id, match.info.id, int(channel), (), row.expert or importer, row.when or now()
            )
            source = sources.get(row.source_id, new)
            sources[row.source_id] = source._replace(
                samples=tuple(sorted({*source.samples, *row.source_samples}))
            )
    return sources


def _mixed(incoming: Sequence[Incoming], snapshot: Snapshot) -> list[Incoming]:
    """Return the labels, as spans of full length where one expert names several classes for a whole signal."""

    def opinion(item: Incoming) -> tuple[str, int, str] | None:
        label = item.label
        return (
            None
            if item.row.label_id or label.span or label.source_id
            else (label.recording_id, label.channel, label.expert)
        )

    counts = Counter(key for key, _ in {(opinion(item), item.label.class_id) for item in incoming} if key)
    return [
        item._replace(
            label=item.label._replace(start=0, stop=snapshot.recordings[item.label.recording_id].length)
        )
        if (key := opinion(item)) and counts[key] > 1
        else item
        for item in incoming
    ]


def _stated_details(placed: Sequence[Placed], outcome: LabelOutcome) -> dict[str, dict[str, Any]]:
    """Return the details that the rows state, by recording id and then by field."""
    stated: dict[str, dict[str, Any]] = {}
    for where, row, match in placed:
        values = stated.setdefault(match.info.id, {})
        own = {
            "rate_hz": row.rate_hz,
            "profile": row.profile,
            "note": None if row.label else row.note or None,
        }
        for name, value in (own | dict(row.details)).items():
            if value is not None and values.setdefault(name, value) != value:
                outcome.notes.append(
                    f"{where}: an earlier row's {name}, “{values[name]}”, stands for “{value}”."
                )
    return stated


def _incoming(
    row: LabelRow, match: Match, stated: dict[str, Any], classes: ClassFinder, importer: str, stranger: str
) -> list[Incoming]:
    info = match.info
    channels = channels_meant(row, match, stated.get("reference_channel", info.details.reference_channel))
    start, stop = span_meant(row, info.length, stated.get("rate_hz", info.rate_hz)) or (None, None)
    item = classes.find(row.class_profile or row.profile or stated.get("profile", info.profile), row)
    if len(channels) > 1:
        row = row._replace(label_id="")
    # Anyone can edit an exported table, and the name in its rows stays.
    may_correct = (
        not stranger and row.expert in ("", importer) if row.label_id else bool(row.expert or not stranger)
    )
    incoming = []
    for channel in channels:
        label = Label("", info.id, channel, item.id, start, stop, row.expert or stranger, row.when or now())
        label = label._replace(source_id=row.source_id, suggestion_seen=row.suggestion_seen)
        label = label._replace(
            id=row.label_id or derived_id(label),
            class_id=item.merged_into or item.id,
            expert=label.expert or importer,
            certainty=row.certainty or "sure",
            origin=row.origin or "imported",
            note=row.note,
            settles=row.settles,
        )
        incoming.append(Incoming(label, row, may_correct))
    return incoming


def _harm_edits(
    snapshot: Snapshot, incoming: Sequence[Incoming], outcome: LabelOutcome
) -> Iterator[edits.Edit]:
    """Yield edits that make classes as harmful as the table says, while the project has no label of them."""
    stated = {
        item.label.class_id: item.row.harmful
        for item in incoming
        if item.row.label_id and item.row.class_id == item.label.class_id
    }
    counts = label_counts(snapshot)
    for class_id, harmful in stated.items():
        item = snapshot.classes.get(class_id)
        if item and harmful is not None and harmful != item.harmful:
            if counts[class_id]:
                outcome.notes.append(f"{item.name} stays {'harmful' if item.harmful else 'harmless'} here.")
            else:
                yield edits.set_class_field(class_id, "harmful", harmful)


def _detail_edits(
    snapshot: Snapshot, stated: dict[str, dict[str, Any]], cautious: set[str], outcome: LabelOutcome
) -> Iterator[edits.Edit]:
    """Yield the edits of details. On `cautious` recordings only blanks are filled: the table may be older."""
    for recording_id, values in stated.items():
        scan = snapshot.scans.get(recording_id)
        info = as_listed(scan) if scan else snapshot.recordings[recording_id]
        changed = {}
        for name, value in values.items():
            old = value_of(info, name)
            if old == value or (scan and name not in Details._fields):
                continue
            is_blank = name in Details._fields and old == Details._field_defaults[name]
            if is_blank or recording_id not in cautious:
                changed[name] = value
                if not is_blank:
                    outcome.notes.append(f"{info.title}: its {name} was “{old}” and is now “{value}”.")
            elif value != Details._field_defaults.get(name):
                outcome.notes.append(f"{info.title} keeps its {name} “{old}”. The table has “{value}”.")
        outcome.detailed += bool(changed)
        if scan and changed:
            yield from edits.put_record(scan._replace(details=scan.details._replace(**changed)))
        else:
            yield from (edits.set_detail(recording_id, name, value) for name, value in changed.items())


def _tell(
    outcome: LabelOutcome, labels: Reconciliation, given: Sequence[Label], before: Snapshot, after: Snapshot
) -> None:
    outcome.added, outcome.corrected = len(labels.added), len(labels.corrected)
    outcome.unchanged, outcome.outdated = labels.unchanged, labels.outdated
    lines = [
        f"{after.recordings[new.recording_id].title}: {old.expert}'s label {_told(old, after)} "
        f"is now {_told(new, after)}."
        for old, new in labels.corrected
    ]
    for recording_id, channel in dict.fromkeys((label.recording_id, label.channel) for label in given):
        info = after.recordings[recording_id]
        settled = _disputing(before, before.recordings[recording_id], channel)
        if fresh := [label for label in _disputing(after, info, channel) if label not in settled]:
            outcome.disputed += not settled
            everyone = dict.fromkeys((*settled, *fresh))
            opinions = "; ".join(f"{label.expert} says {_told(label, after)}" for label in everyone)
            lines.append(f"{info.title} is in disagreement: {opinions}.")
    outcome.notes += dict.fromkeys(lines)


def _disputing(snapshot: Snapshot, info: RecordingInfo, channel: int) -> list[Label]:
    labels = snapshot.labels_of(info, channel)
    # Resolving is slow for many spans, and one expert's spans are never in dispute.
    if len({label.expert for label in labels}) < 2 and sum(label.start is None for label in labels) < 2:
        return []
    stretches = snapshot.stretches(info, channel)
    return [label for stretch in stretches if stretch.state == "disputed" for label in stretch.labels]


def _told(label: Label, snapshot: Snapshot) -> str:
    span = f" on samples {label.start:,} to {label.stop:,}" if label.span else ""
    certainty = "" if label.certainty == "sure" else f", {label.certainty}"
    note = f" (“{label.note}”)" if label.note else ""
    return f"{snapshot.classes[label.class_id].name}{span}{certainty}{note}"
