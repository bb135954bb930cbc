"""Which files of a watched folder are whole, and adding them to the project."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from emilab.core.errors import EmilabError
from emilab.core.progress import Progress
from emilab.core.recording import RecordingInfo
from emilab.project import edits
from emilab.project.project import Project
from emilab.workflows.importing.batch import Import
from emilab.workflows.importing.labels import read_labels
from emilab.workflows.importing.plan import Batch, PlannedRecording, look_through, plan_entries
from emilab.workflows.importing.settings import ImportSettings
from emilab.workflows.watching.journal import BEGUN, Journal

SETTLED_AFTER_S = 1.0
"""A file is whole once it has not changed for this long."""
_PHASES_OVERDUE_S = 600.0
_CAPTURES_AT_ONCE = 20


class Arrivals:
    """`tell` hears of each trouble once."""

    def __init__(
        self,
        project: Project,
        journal: Journal,
        folder: Path,
        settings: ImportSettings,
        phases: int,
        tell: Callable[[str], None],
    ) -> None:
        self.settling = False
        """Whether the last look left files that may be whole in a moment."""
        self.incomplete: list[PlannedRecording] = []
        """The captures that still lack a phase."""
        self._project, self._journal, self._folder = project, journal, folder
        self._settings, self._phases, self._tell = settings, phases, tell
        self._seen: dict[Path, tuple[str, float]] = {}
        self._overdue: set[str] = set()

    def ready(self, progress: Progress) -> list[list[PlannedRecording]]:
        """Return the whole captures that have not been taken, in small batches."""
        if not self._folder.is_dir():
            raise EmilabError(f"The watched folder {self._folder} cannot be reached.")
        batch = look_through([self._folder], progress, known=self._is_known)
        others = [*batch.offered, *(skipped.path for skipped in batch.skipped if skipped.path.is_file())]
        if others:
            self._journal.note_files((path, "", _version(path)) for path in others)
        now, before = time.monotonic(), self._seen
        versions = {file.path: _version(file.path) for file in batch.files}
        self._seen = {
            path: before[path] if before.get(path, ("",))[0] == version else (version, now)
            for path, version in versions.items()
            if version
        }
        entries = self._planned(batch)
        changed = [
            each
            for each in entries
            if any(self._seen.get(file.path) != before.get(file.path) for file in each.files)
        ]
        forgotten = [
            self._journal.forget_files(_capture(each)) for each in changed if not each.is_whole(self._phases)
        ]
        if any(forgotten):
            return self.ready(progress)
        ready, self.incomplete, self.settling = [], [], False
        for entry in entries:
            unchanged_s = min(now - self._seen.get(file.path, ("", now))[1] for file in entry.files)
            if unchanged_s < SETTLED_AFTER_S:
                self.settling = True
            if not entry.is_whole(self._phases):
                self._wait_for_phases(entry, unchanged_s)
            elif unchanged_s >= SETTLED_AFTER_S:
                ready.append(entry)
        ready.sort(key=lambda entry: entry.details.get("time", ""))
        return [ready[start : start + _CAPTURES_AT_ONCE] for start in range(0, len(ready), _CAPTURES_AT_ONCE)]

    def take(self, entries: Sequence[PlannedRecording], progress: Progress) -> None:
        """Add the captures, and note them to be judged. What the project had before is not."""
        journal = self._journal
        resumed = {_capture(entry) for entry in entries if journal.version(entry.files[0].path) == BEGUN}
        files = [
            (file.path, _capture(entry), self._seen[file.path][0])
            for entry in entries
            for file in entry.files
        ]
        journal.note_files((path, capture, BEGUN) for path, capture, _ in files)
        work = Import(self._project, entries, self._settings)
        work.copy(progress)
        progress.check()
        outcome = work.outcome
        captures = {entry.source.as_posix(): _capture(entry) for entry in entries}
        again = [kept for given, kept in outcome.duplicates if kept.source == given.source]
        added = [(info, captures.get(info.source, "")) for info in outcome.added]
        added += [(info, capture) for info in again if (capture := captures.get(info.source, "")) in resumed]
        for info, capture in added:
            self._remove_beginnings(info, capture)
        try:
            tables = [
                table
                for path in self._settings.tables
                for table in read_labels(path, self._settings.read.encoding)
            ]
            work.label(tables, progress, new_classes=self._settings.new_classes)
        except EmilabError as error:
            self._tell(f"Labels were not imported: {error}")
        journal.note_files(files, ((info.id, capture) for info, capture in added))
        # A table's rows for captures that have yet to come are no trouble.
        for problem in replace(outcome, labels=None).problems(naming_flags=True):
            self._tell(problem)

    def _is_known(self, entry: os.DirEntry[str]) -> bool:
        return (version := self._journal.version(entry.path)) is not None and version == _version(entry)

    def _planned(self, batch: Batch) -> list[PlannedRecording]:
        """Return the batch's captures. If the pattern fits none of their names, they come without details."""
        try:
            return plan_entries(batch, self._settings)
        except EmilabError as error:
            return [
                entry._replace(misfit=str(error).rstrip("."))
                for entry in plan_entries(batch, replace(self._settings, pattern=""))
            ]

    def _wait_for_phases(self, entry: PlannedRecording, unchanged_s: float) -> None:
        self.incomplete.append(entry)
        if unchanged_s > _PHASES_OVERDUE_S and entry.name not in self._overdue:
            self._overdue.add(entry.name)
            self._tell(
                f"{entry.name} is not judged: only {len(entry.phases)} of its {self._phases} phases have arrived."
            )

    def _remove_beginnings(self, info: RecordingInfo, capture: str) -> None:
        """Remove an unlabelled recording that was read from these files while their writer paused."""
        snapshot = self._project.snapshot
        for key in self._journal.recordings_of(capture):
            old = snapshot.recordings.get(key)
            if old and old.part == info.part and old.length < info.length and key not in snapshot.labels:
                # The last sample may have been cut in the middle of its digits.
                first, second = (
                    snapshot.load(each).signals[0].between(0, old.length - 1) for each in (old, info)
                )
                if np.array_equal(first, second):
                    self._project.commit("", [edits.set_detail(key, "removed", True)], undoable=False)
                    self._journal.withdraw(key)
                    self._tell(f"{info.title} went on growing, and takes the place of its beginning.")


def _capture(entry: PlannedRecording) -> str:
    """Return a name that stays the same as the capture's phases arrive."""
    return "*".join(entry.around_phase) if entry.phases else str(entry.source)


def _version(file: Path | os.DirEntry[str]) -> str:
    """Return the file's size and time of change, or nothing if it has gone."""
    with suppress(OSError):
        status = file.stat()
        return f"{status.st_size} {status.st_mtime_ns}"
    return ""
