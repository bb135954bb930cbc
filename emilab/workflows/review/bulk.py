"""Acting on many suggestions at once: listing the harmful ones, and accepting the probable ones."""

from emilab.core.snapshot import Snapshot
from emilab.core.units import counted
from emilab.learn.ranking import BulkPreview, triage
from emilab.learn.results import Predictions, SignalRef
from emilab.project.edits import Edit
from emilab.project.project import Project
from emilab.workflows.review.labelling import Opinion, Target, assign


def flagged_places(predictions: Predictions, threshold: float) -> list[SignalRef]:
    return triage(predictions, threshold).flagged


def accept_in_bulk(project: Project, preview: BulkPreview) -> str:
    """Accept what was previewed, except where a label has arrived or a class has gone since. Return what to tell."""

    def plan(snapshot: Snapshot) -> tuple[str, list[Edit]]:
        accepted = []
        for (recording_id, channel, _), class_ids in zip(preview.places, preview.class_ids, strict=True):
            if (info := snapshot.recordings.get(recording_id)) and not snapshot.labels_of(info, channel):
                items = map(snapshot.classes.get, class_ids)
                if all(item and item.active and item.profile == info.profile for item in items):
                    opinion = Opinion(project.expert, class_ids, origin="bulk")
                    accepted.append(assign(snapshot, Target(info, channel), opinion))
        return f"Accept {counted(len(accepted), 'suggestion')} in bulk", [
            edit for each in accepted for edit in each
        ]

    return project.commit_planned(plan)
