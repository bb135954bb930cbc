"""An open project: the door to its store, signal files and cache."""

import getpass
import os
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Self

from emilab.core.asset import Assessment
from emilab.core.errors import EmilabError, explain_os_error
from emilab.core.identity import compacted, recording_id, scan_id
from emilab.core.profile import PAPER_CLASSES, Profile, guess_profile
from emilab.core.recording import Recording, RecordingInfo, SignalInfo
from emilab.core.scan import Scan, ScanInfo, TraceInfo
from emilab.core.snapshot import Snapshot
from emilab.core.source import Source
from emilab.project import backups, database, edits, history, log, migration, snapshots, tables
from emilab.project.cache import DiskCache
from emilab.project.database import STORE_NAME, DamagedProject
from emilab.project.edits import Edit
from emilab.project.history import UndoStep
from emilab.project.signal_files import SignalFiles


def is_project(folder: Path) -> bool:
    return os.path.isfile(folder / STORE_NAME) or bool(backups.backups(folder))  # noqa: PTH113 (never raises)


def login_name() -> str:
    try:
        return getpass.getuser()
    except OSError, KeyError:
        return "expert"


class Project:
    """Any thread may use it, and other programs may have the same folder open.

    Every write is one short transaction that first takes in what others have written, so there is no lock
    file to go stale. `snapshot` changes only after a write is on disk.
    """

    def __init__(
        self,
        folder: Path,
        connection: sqlite3.Connection,
        expert: str,
        read_only: bool = False,
        trial: bool = False,
    ) -> None:
        self.folder = folder
        self.expert = expert
        self.cache = DiskCache(folder / "cache", read_only=read_only or trial)
        self.mended: set[str] = set()
        """The ids of the recordings and scans whose lost or damaged copy staging has replaced."""
        self._trial = trial
        self.files = SignalFiles(folder)
        self._connection = connection
        self._lock = threading.RLock()
        self._wrote = False
        is_new = database.is_blank(connection)
        if is_new:
            self._set_up()
        if database.format_of(connection, folder) < database.FORMAT:
            if read_only:
                with closing(connection):
                    self._connection = migration.migrated_copy(connection, folder)
            else:
                migration.migrate(connection, folder)
        with self._transaction("open the project", writing=False), database.blaming(folder):
            self.snapshot = snapshots.read(self._connection, self.files)
        self._connection.execute(f"PRAGMA query_only = {read_only}")
        self.cache.prepare(expected=not is_new)

    @classmethod
    def open(
        cls, folder: Path | str, *, create: bool = False, read_only: bool = False, expert: str | None = None
    ) -> Self:
        """`read_only` leaves the whole folder as it is: even the cache is not written."""
        folder = Path(folder).resolve()
        if folder.name == STORE_NAME:
            folder = folder.parent
        if not is_project(folder):
            if not create:
                raise EmilabError(f"{folder} is not an emilab project: it holds no {STORE_NAME}.")
            with explain_os_error(f"create the project {folder}"):
                folder.mkdir(parents=True, exist_ok=True)
        if (folder / STORE_NAME).is_symlink():
            raise EmilabError(
                f"The {STORE_NAME} of {folder} is a link to a file elsewhere, so it was not opened."
            )
        with database.explained("open the project", folder):
            connection = database.connect(folder / STORE_NAME)
            try:
                return cls(folder, connection, expert or login_name(), read_only)
            except BaseException:
                connection.close()
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            self._connection.close()
        if self._wrote and not self._trial:
            self._wrote = False
            # The work itself is saved, and the next opening tries again and reports.
            with suppress(EmilabError):
                self.back_up()

    def back_up(self) -> None:
        backups.back_up(self.folder, self.snapshot.revision)

    def refresh(self) -> None:
        """Takes in what other programs have written."""
        with self._transaction("read the project", writing=False):
            self.snapshot = snapshots.caught_up(self._connection, self.snapshot)

    def stage(
        self, recording: Recording, source: Path | str, profile: Profile | None = None
    ) -> RecordingInfo:
        """Copies the samples in, or mends a lost copy. The recording is in the project only after `add`."""
        compact = compacted(recording)
        info = RecordingInfo(
            id=recording_id(compact),
            name=edits.storable(recording.name or Path(source).name),
            part=recording.part,
            source=edits.storable(Path(source).absolute().as_posix()),
            rate_hz=float(recording.rate_hz),
            length=recording.length,
            profile=profile or guess_profile(recording.rate_hz, recording.length),
            removed=False,
            signals=tuple(
                SignalInfo(signal.name, signal.unit, signal.scale, signal.offset, bool(signal.clipped))
                for signal in compact.signals
            ),
            details=recording.details._replace(layout="pulse set") if recording.frames else recording.details,
        )
        if not self.files.holds(info):
            self.files.write(info, compact)
            self.mended.update([info.id] if info.id in self.snapshot.recordings else [])
        return info

    def add(self, staged: Iterable[RecordingInfo]) -> list[RecordingInfo]:
        """Gives those that were new. A removed one comes back with its labels. Not an undo step."""
        with self._writing("add the recordings"):
            added: dict[str, RecordingInfo] = {}
            for info in staged:
                if info.id not in self.snapshot.recordings:
                    added.setdefault(info.id, info)
            changes = [
                edits.set_detail(info.id, "removed", False)
                if info.id in self.snapshot.removed
                else edits.put_recording(info)
                for info in added.values()
            ]
            log.append(self._connection, changes, self.expert)
        return list(added.values())

    def stage_scan(self, scan: Scan, source: Path | str) -> ScanInfo:
        """Copy the scan's numbers in, and return the record that adds it once it is committed."""
        info = ScanInfo(
            id=scan_id(scan),
            name=edits.storable(scan.name or Path(source).name),
            source=edits.storable(Path(source).absolute().as_posix()),
            traces=tuple(
                TraceInfo(trace.name, trace.detector, trace.unit, trace.bandwidth_hz, len(trace.level))
                for trace in scan.traces
            ),
            details=scan.details,
        )
        if not self.files.holds(info):
            self.files.write_scan(info, scan)
            self.mended.update([info.id] if info.id in self.snapshot.scans else [])
        return info

    def commit(
        self, text: str, changes: Iterable[Edit], *, place: object = None, undoable: bool = True
    ) -> None:
        """All of the changes or none, on disk on return. `text` names the step in the Undo menu."""
        with self._writing("save"):
            self._log(text if undoable else None, changes, place)

    def commit_planned(
        self, plan: Callable[[Snapshot], tuple[str, Iterable[Edit]]], *, place: object = None
    ) -> str:
        """Commit the text and edits that `plan` makes of the latest snapshot, with no write in between.

        Return the text.
        """
        with self._writing("save"):
            text, changes = plan(self.snapshot)
            self._log(text, changes, place)
        return text

    def next_action(self, *, redo: bool = False) -> UndoStep | None:
        with self._transaction("read the project", writing=False):
            return history.next_action(self._connection, self.expert, redo=redo)

    def undo(self) -> UndoStep | None:
        with self._writing("undo"):
            return history.step(self._connection, self.expert, redo=False)

    def redo(self) -> UndoStep | None:
        with self._writing("redo"):
            return history.step(self._connection, self.expert, redo=True)

    def label_ids_ever(self, recording_id: str) -> set[str]:
        """The ids of a recording's labels, those since replaced, deleted or undone included."""
        with self._transaction("read the project", writing=False):
            return set(log.heads(self._connection, "label", recording_id))

    def purge(self) -> None:
        """Deletes the samples of the removed recordings for good. Their labels stay in the store."""
        with self._writing("purge"):
            purged = list(self.snapshot.removed.values())
            history.forget_removals(self._connection, (info.id for info in purged))
        for info in purged:
            self.files.delete(info)

    def log_entries(self) -> list[log.LogEntry]:
        """The log, up to the revision of `snapshot`."""
        with self._transaction("read the project", writing=False):
            return list(log.entries(self._connection, "seq <= ?", self.snapshot.revision))

    def trial_copy(self) -> Project:
        """Return a copy whose store is in memory, on which to try a change. Close it after use."""
        with self._lock, database.explained("read the project", self.folder):
            return Project(
                self.folder, migration.migrated_copy(self._connection, self.folder), self.expert, trial=True
            )

    def take_in(
        self, text: str, entries: Iterable[log.LogEntry], changes: Iterable[Edit], origin: Path
    ) -> None:
        """Add entries from the log of the project at `origin`, and make the changes, as one undo step."""
        with (
            self._writing("merge", blame=origin),
            history.recording(self._connection, self.expert, edits.storable(text), is_merge=True) as action,
        ):
            log.take_in(self._connection, entries, action)
            log.append(self._connection, changes, self.expert, action)

    def take_over(self, former_name: str) -> None:
        """Put the expert's name on what they did under a former one. It is no undo step."""
        with self._writing("save"):
            snapshot = self.snapshot
            labels = (
                label for each in snapshot.labels.values() for label in each if label.expert == former_name
            )
            changes = [edits.put_label(label._replace(expert=self.expert)) for label in labels]
            signed: tuple[Assessment | Source, ...] = (
                *snapshot.assessments.values(),
                *snapshot.sources.values(),
            )
            for record in signed:
                if record.expert == former_name:
                    changes += edits.put_record(record._replace(expert=self.expert))
            self._log(None, changes)
            history.hand_over(self._connection, former_name, self.expert)

    def _log(self, text: str | None, changes: Iterable[Edit], place: object = None) -> None:
        """With a text, the changes are an undo step."""
        changes = tables.under_stored_classes(self._connection, self.snapshot.classes, changes)
        if text is None:
            log.append(self._connection, changes, self.expert)
            return
        with history.recording(self._connection, self.expert, edits.storable(text), place) as action:
            log.append(self._connection, changes, self.expert, action)

    def _set_up(self) -> None:
        if self.files.any_stored() or backups.backups(self.folder):
            raise DamagedProject(self.folder, "it is empty or missing")
        with self._transaction("create the project", writing=True):
            if database.is_blank(self._connection):
                database.upgrade_tables(self._connection, 0)
                # The same entries in every project, so that a merge finds them there already.
                starting = (
                    log.LogEntry(item.id, *edits.put_class(item), "", "", "") for item in PAPER_CLASSES
                )
                log.take_in(self._connection, starting)
                tables.bring_up_to_date(self._connection, 0)

    @contextmanager
    def _transaction(self, attempt: str, *, writing: bool) -> Iterator[None]:
        with (
            self._lock,
            database.explained(attempt, self.folder),
            database.transaction(self._connection, writing=writing),
        ):
            yield

    @contextmanager
    def _writing(self, attempt: str, blame: Path | None = None) -> Iterator[None]:
        with self._lock:
            with self._transaction(attempt, writing=True):
                before = self.snapshot = snapshots.caught_up(self._connection, self.snapshot)
                yield
                with database.blaming(blame or self.folder):
                    tables.bring_up_to_date(self._connection, before.revision)
                    after = snapshots.caught_up(self._connection, before)
            self.snapshot = after
            self._wrote |= after is not before
