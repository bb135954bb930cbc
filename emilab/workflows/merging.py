"""Bringing in a colleague's copy of a project, or their label table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from emilab.core.asset import Visit
from emilab.core.errors import EmilabError
from emilab.core.progress import Progress
from emilab.core.recording import RecordingInfo
from emilab.core.scan import ScanInfo
from emilab.core.snapshot import Snapshot
from emilab.project.database import STORE_NAME
from emilab.project.edits import Edit, set_detail
from emilab.project.log import LogEntry
from emilab.project.project import Project
from emilab.project.signal_files import SignalFiles
from emilab.workflows.assets.assessments import following_moves
from emilab.workflows.importing.labels import merge_label_table
from emilab.workflows.merge_changes import Change, changes_between, counted_change, rival_values


class MergePreview(NamedTuple):
    """Everything that a merge will change, found by trying it on a copy."""

    other: Path
    changes: list[Change]
    problems: list[str]
    """Rows of a table that are refused."""
    entries: Sequence[LogEntry] = ()
    """The other project's edits that this one lacks. Only these are taken in, whatever it gains meanwhile."""
    mending: Sequence[Edit] = ()
    """The edits that keep in view what one copy added to something that the other removed or renamed."""
    to_copy: Sequence[RecordingInfo | ScanInfo] = ()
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
            return MergePreview(other, changes, outcome.problems, new_classes=new_classes, encoding=encoding)
        with Project.open(other, read_only=True) as source:
            if source.folder == project.folder:
                raise EmilabError("That is this project itself. Choose another copy of it.")
            known = {entry.id for entry in trial.log_entries()}
            entries = [entry for entry in source.log_entries() if entry.id not in known]
            progress.check()
            trial.take_in("", entries, [], source.folder)
            joint, theirs = trial.snapshot, source.snapshot
            mending = [
                *_labelled_meanwhile(before, joint, source),
                *_left_behind(before, theirs, joint),
                *_left_behind(theirs, before, joint),
            ]
            trial.commit("", mending)
            after = trial.snapshot
            to_copy, unreadable = _lacking_samples(project, source, progress)
            mended = [
                info.title for info in to_copy if info.id in before.recordings or info.id in before.scans
            ]
            changes = [
                *changes_between(before, after),
                *rival_values(trial.log_entries(), known, after),
                *counted_change("Brings back the missing samples of {}.", "file", mended),
                *counted_change(
                    "The other copy's samples are missing or damaged for {}.", "file", unreadable
                ),
            ]
        return MergePreview(source.folder, changes, [], entries, mending, to_copy)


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
    for done, info in enumerate(preview.to_copy):
        progress.report(done, len(preview.to_copy), "Copying recordings")
        project.files.copy_from(SignalFiles(preview.other), info)
    if preview.entries:
        project.back_up()
    project.take_in(f"Merge {preview.other.name}", preview.entries, preview.mending, preview.other)


def _is_table(other: Path) -> bool:
    return other.is_file() and other.name != STORE_NAME


def _lacking_samples(
    project: Project, source: Project, progress: Progress
) -> tuple[list[RecordingInfo | ScanInfo], list[str]]:
    """Return what the source has sound samples of and the project none, and the titles of what neither has."""
    theirs, sound, unreadable = source.snapshot, [], []
    infos: list[RecordingInfo | ScanInfo] = [*theirs.recordings.values(), *theirs.removed.values()]
    infos += theirs.scans.values()
    for done, info in enumerate(infos):
        progress.report(done, len(infos), "Checking recordings")
        is_purged = info.removed and info.id in project.snapshot.removed
        if not (is_purged or project.files.size_bytes(info)):
            if source.files.holds(info):
                sound.append(info)
            elif not info.removed:
                unreadable.append(info.title)
    return sound, unreadable


def _left_behind(one: Snapshot, other: Snapshot, joint: Snapshot) -> Iterator[Edit]:
    """Yield edits that carry what only `one` copy recorded of a visit to where the `other` moved its recordings."""
    own: dict[str, Any] = {
        kind: {
            key: record
            for key, record in getattr(joint, kind).items()
            if key in getattr(one, kind) and key not in getattr(other, kind)
        }
        for kind in ("assessments", "scans")
    }
    moved = {key: Visit.of(info.details) for key, info in joint.recordings.items()}
    return following_moves(replace(joint, recordings=one.recordings, **own), moved)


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
