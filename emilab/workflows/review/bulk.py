"""Acting on many suggestions at once: listing the harmful ones, and accepting the probable ones."""

import numpy as np

from emilab.core.units import counted
from emilab.learn.advice import BulkPreview
from emilab.learn.results import SignalRef, Suggestions
from emilab.project.edits import Edit
from emilab.project.project import Project
from emilab.workflows.review.labelling import Opinion, Target, assign


def flagged_places(suggestions: Suggestions, threshold: float) -> list[SignalRef]:
    """The unlabelled signals that triage flags, the most likely first."""
    harm = suggestions.probabilities @ suggestions.harmful
    rows = np.flatnonzero(~suggestions.labelled & (harm >= threshold))
    return [SignalRef(*suggestions.signals[row]) for row in rows[np.argsort(-harm[rows])].tolist()]


def accept_in_bulk(project: Project, preview: BulkPreview) -> str:
    """Accepts what was previewed, except where a label has arrived or the class has gone since."""
    snapshot = project.snapshot
    changes: list[Edit] = []
    for (recording_id, channel, _), class_id in zip(preview.places, preview.class_ids, strict=True):
        info, item = snapshot.recordings.get(recording_id), snapshot.classes.get(class_id)
        if (
            info
            and item
            and item.active
            and item.profile == info.profile
            and not snapshot.labels_of(info, channel)
        ):
            changes += assign(
                snapshot, Target(info, channel), Opinion(project.expert, (class_id,), origin="bulk")
            )
    text = f"Accept {counted(len(changes), 'suggestion')} in bulk"
    project.commit(text, changes)
    return text
