"""What an expert does to pulses: make a source of them, split or dissolve one, keep or reject them."""

import numpy as np

from emilab.core.label import new_id, now
from emilab.core.source import Source, SourceRole
from emilab.core.units import counted
from emilab.dsp.pulses.sources import rows_of, split_in_two
from emilab.dsp.pulses.table import Pulses, SignalPulses
from emilab.project.edits import drop_record
from emilab.workflows.analysis.selection import Rows
from emilab.workflows.review.changes import NothingToDo
from emilab.workflows.review.labelling import displaced_labels, revise, source_labels, storing
from emilab.workflows.review.state import Review


def record_of(review: Review, found: SignalPulses, rows: Rows, role: SourceRole = "source") -> Source:
    """Return a new record, not yet stored, of these pulses of the selected signal."""
    selection, samples = review.selection, tuple(found.pulses.sample[rows].tolist())
    return Source(
        new_id(), selection.recording_id, selection.channel, samples, review.project.expert, now(), role
    )


def make_source(review: Review) -> str:
    """Store the pulses in the box, or those of several selected sources, as one. A shared label carries over."""
    snapshot, source = review.project.snapshot, review.selection.source
    if source is None or source in review.sources:
        raise NothingToDo("First drag a box around some pulses, or select several sources with Ctrl.")
    labels = displaced_labels(snapshot, source)
    if len({label.class_id for label in labels}) > 1:
        raise NothingToDo("These sources have different labels. Press a class key to join them under one.")
    text = f"Make one source of {counted(len(source.samples), 'pulse')}"
    moved = [label._replace(id=new_id(), source_id=source.id) for label in labels[:1]]
    review.narrow(box=None)
    return review.commit(text, storing(snapshot, source) + revise(snapshot, labels, moved))


def split_source(review: Review, found: SignalPulses) -> str:
    """Part the selected source by shape. The larger part keeps its number and label, and the other is selected."""
    source = review.selection.source
    rows = rows_of(found, source.samples if source else ())
    rows = rows[found.pulses.kept[rows]]
    if len(rows) < 2:
        raise NothingToDo("First select a source of two pulses or more.")
    part = record_of(review, found, split_in_two(found, rows)[1])
    text = f"Split {counted(len(part.samples), 'pulse')} off a source"
    said = review.commit(text, storing(review.project.snapshot, part))
    review.narrow(source=part, box=None, sample=None)
    return said


def dissolve_source(review: Review) -> str:
    """Give a stored source's pulses back to the automatic grouping."""
    snapshot, source = review.project.snapshot, review.selection.source
    if source is None or source.id not in snapshot.sources:
        raise NothingToDo("First select a source that was drawn, joined, split off or labelled.")
    labels = source_labels(snapshot, source)
    if any(label.expert != review.project.expert for label in labels):
        raise NothingToDo("Another expert has labelled this source, so it stays.")
    text = "Dissolve a source" + ", and delete its label" * bool(labels)
    said = review.commit(text, [drop_record(source), *revise(snapshot, labels, [])])
    review.narrow(source=None, box=None)
    return said


def mostly_kept(pulses: Pulses, rows: Rows) -> bool:
    return bool(2 * np.count_nonzero(pulses.verdict[rows]) <= len(rows))


def keep_or_reject(review: Review, found: SignalPulses, rows: Rows) -> str:
    """Reject these pulses if most are kept, and otherwise keep them all, whatever the rules say."""
    if not len(rows):
        raise NothingToDo("First select a pulse or a source, or drag a box around some pulses.")
    rejects = mostly_kept(found.pulses, rows)
    record = record_of(review, found, rows, "rejected" if rejects else "kept")
    text = f"{'Reject' if rejects else 'Keep'} {counted(len(rows), 'pulse')}"
    return review.commit(text, storing(review.project.snapshot, record))
