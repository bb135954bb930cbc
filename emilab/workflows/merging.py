"""Bringing in a colleague's copy of a project, or their label table."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from emilab.core.errors import EmilabError
from emilab.core.progress import Progress
from emilab.core.snapshot import Snapshot
from emilab.core.units import counted
from emilab.project.database import STORE_NAME
from emilab.project.edits import set_detail
from emilab.project.project import Project
from emilab.workflows.assets.assessments import current_assessments, disagree
from emilab.workflows.importing.labels import merge_label_table
from emilab.workflows.review.classes import standing
from emilab.workflows.review.filtering import Filter, matching


class Merged(NamedTuple):
    summary: str
    problems: list[str]
    """Rows of a table that were refused."""


def merge(project: Project, other: Path, progress: Progress, *, new_classes: bool = False) -> Merged:
    """Merging again changes nothing, and no label is overwritten: experts who differ are in disagreement."""
    if not other.exists():
        raise EmilabError(f"There is no project or label table at {other}.")
    if other.is_file() and other.name != STORE_NAME:
        outcome = merge_label_table(project, other, new_classes=new_classes, progress=progress)
        return Merged("\n".join([outcome.summary, *outcome.notes]), outcome.problems)
    project.refresh()
    before = project.snapshot
    with Project.open(other, read_only=True) as source:
        if source.folder == project.folder:
            raise EmilabError("That is this project itself. Choose another copy of it.")
        project.take_in(source, progress)
        _keep_what_was_labelled_meanwhile(project, source, before)
        return Merged(_summary(before, project.snapshot, source.snapshot), [])


def _keep_what_was_labelled_meanwhile(project: Project, source: Project, before: Snapshot) -> None:
    """A removal in either copy does not take away labels that its author never saw."""

    def label_ids(snapshot: Snapshot, key: str) -> set[str]:
        return {label.id for label in snapshot.labels.get(key, ())}

    def has_unseen_labels(key: str) -> bool:
        if key in before.recordings:
            return bool(label_ids(before, key) - source.label_ids_ever(key))
        return key in source.snapshot.recordings and bool(
            label_ids(project.snapshot, key) - label_ids(before, key)
        )

    kept = [set_detail(key, "removed", False) for key in project.snapshot.removed if has_unseen_labels(key)]
    project.commit("Keep labelled recordings", kept, undoable=False)


def _class_changes(before: Snapshot, after: Snapshot) -> Iterator[str]:
    for old in before.classes.values():
        new = after.classes.get(old.id, old)
        if new.name != old.name:
            yield f"{old.name} is now called {new.name}"
        if new.harmful != old.harmful:
            yield f"{new.name} is now {'harmful' if new.harmful else 'harmless'}"
        if standing(after, new) != standing(before, old):
            yield f"{new.name} is now {standing(after, new)}"


def _summary(before: Snapshot, after: Snapshot, theirs: Snapshot) -> str:
    if after.revision == before.revision:
        return "Nothing was new."
    old, new = (
        {label.id: label for labels in each.labels.values() for label in labels} for each in (before, after)
    )
    added = [label for label in new.values() if label.id not in old]
    experts = ", ".join(sorted({label.expert for label in added}))
    withdrawn = len(old.keys() - new.keys())
    recordings = len(after.recordings.keys() - before.recordings.keys())
    removed = len(before.recordings.keys() - after.recordings.keys())
    classes = ", ".join(item.name for item in after.classes.values() if item.id not in before.classes)
    edited = sum(after.recordings.get(key, info) != info for key, info in before.recordings.items())
    differing = sum(
        after.recordings.get(key, info).details != info.details for key, info in theirs.recordings.items()
    )
    assessed = ", ".join(
        visit.asset.title for visit, each in current_assessments(after).items() if disagree(each)
    )
    reworded = sum(
        old.get(key, label)._replace(class_id=label.class_id) != label for key, label in new.items()
    )
    moved = sum(
        after.recordings.get(key, info).profile != info.profile for key, info in before.recordings.items()
    )
    class_changes = "; ".join(_class_changes(before, after))
    disputed = len(matching(after, Filter(state="disputed")))
    sentences = (
        (added, f"Added {counted(len(added), 'label')} by {experts}."),
        (withdrawn, f"Their own authors had replaced or deleted {counted(withdrawn, 'label')}."),
        (recordings, f"Added {counted(recordings, 'recording')}."),
        (removed, f"The other copy had removed {counted(removed, 'recording')}: see the filter Removed."),
        (classes, f"New classes: {classes}."),
        (class_changes, f"As in the other copy, {class_changes}. Edit ▸ Classes can change that back."),
        (reworded, f"Their own authors had edited {counted(reworded, 'label')}."),
        (moved, f"The profile of {counted(moved, 'recording')} changed, so the old profile's labels rest."),
        (edited, f"Took over the details of {counted(edited, 'recording')}."),
        (
            differing,
            f"Kept this project's details for {counted(differing, 'recording')} where the copies differ.",
        ),
        (assessed, f"Experts' assessments of {assessed} differ. All of them stay."),
        (disputed, f"Experts disagree on {counted(disputed, 'recording')}: see the filter Disagreements."),
    )
    return " ".join(sentence for applies, sentence in sentences if applies) or "Merged. No label changed."
