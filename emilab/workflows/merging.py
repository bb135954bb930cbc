"""Bringing in a colleague's copy of a project, or their label table."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from emilab.core.errors import EmilabError
from emilab.core.progress import Progress
from emilab.core.recording import RecordingInfo
from emilab.core.scan import ScanInfo
from emilab.core.snapshot import Snapshot
from emilab.project.database import STORE_NAME
from emilab.project.edits import Edit, set_detail
from emilab.project.log import LogEntry
from emilab.project.project import Project
from emilab.workflows.importing.labels import merge_label_table
from emilab.workflows.merge_changes import Change, changes_between, rival_values


class MergePreview(NamedTuple):
    """Everything that a merge will change, found by trying it on a copy."""

    other: Path
    changes: list[Change]
    problems: list[str]
    """Rows of a table that are refused."""
    entries: list[LogEntry]
    """The other project's edits that this one lacks. Only these are taken in, whatever it gains meanwhile."""
    restorations: list[Edit]
    new_classes: bool = False
    encoding: str | None = None

    @property
    def summary(self) -> str:
        return " ".join(change.text for change in self.changes) or "Nothing is new."

    @property
    def details(self) -> str:
        """Return each change, with a line beneath it for each thing that it concerns."""
        return (
            "\n".join("\n    ".join([change.text, *change.lines]) for change in self.changes) or self.summary
        )


def preview_merge(
    project: Project,
    other: Path,
    progress: Progress,
    *,
    new_classes: bool = False,
    encoding: str | None = None,
) -> MergePreview:
    """Return what `apply_merge` would do. Neither project is changed."""
    if not other.exists():
        raise EmilabError(f"There is no project or label table at {other}.")
    with project.trial_copy() as trial:
        before = trial.snapshot
        if _is_table(other):
            outcome = merge_label_table(
                trial, other, new_classes=new_classes, encoding=encoding, progress=progress
            )
            changes = [
                *changes_between(before, trial.snapshot),
                *(Change(note, []) for note in outcome.notes),
            ]
            return MergePreview(other, changes, outcome.problems, [], [], new_classes, encoding)
        with Project.open(other, read_only=True) as source:
            if source.folder == project.folder:
                raise EmilabError("That is this project itself. Choose another copy of it.")
            known = {entry.id for entry in trial.log_entries()}
            entries = [entry for entry in source.log_entries() if entry.id not in known]
            progress.check()
            trial.take_in("", entries, [], source.folder)
            restorations = list(_labelled_meanwhile(before, trial.snapshot, source))
            trial.commit("", restorations)
            rivals = rival_values(trial.log_entries(), known, trial.snapshot)
        return MergePreview(
            source.folder, [*changes_between(before, trial.snapshot), *rivals], [], entries, restorations
        )


def apply_merge(project: Project, preview: MergePreview, progress: Progress) -> None:
    """Merge as one undo step. No label is overwritten: experts who differ are in disagreement."""
    if _is_table(preview.other):
        merge_label_table(
            project,
            preview.other,
            new_classes=preview.new_classes,
            encoding=preview.encoding,
            progress=progress,
        )
        return
    with Project.open(preview.other, read_only=True) as source:
        theirs = source.snapshot
        infos: list[RecordingInfo | ScanInfo] = [*theirs.recordings.values(), *theirs.removed.values()]
        infos += theirs.scans.values()
        for done, info in enumerate(infos):
            progress.report(done, len(infos), "Copying recordings")
            purged_here = info.id in project.snapshot.removed and info.removed
            if not purged_here and not project.files.holds(info) and source.files.holds(info):
                project.files.copy_from(source.files, info)
    if preview.entries:
        project.back_up()
    project.take_in(f"Merge {preview.other.name}", preview.entries, preview.restorations, preview.other)


def _is_table(other: Path) -> bool:
    return other.is_file() and other.name != STORE_NAME


def _labelled_meanwhile(before: Snapshot, after: Snapshot, source: Project) -> Iterator[Edit]:
    """Yield edits that restore the recordings with labels that their remover, in either copy, never saw."""

    def label_ids(snapshot: Snapshot, key: str) -> set[str]:
        return {label.id for label in snapshot.labels.get(key, ())}

    for key in after.removed:
        if key in before.recordings:
            unseen = label_ids(before, key) - source.label_ids_ever(key)
        else:
            unseen = (
                label_ids(after, key) - label_ids(before, key) if key in source.snapshot.recordings else set()
            )
        if unseen:
            yield set_detail(key, "removed", False)
