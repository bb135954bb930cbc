"""Getting what can still be read out of a damaged store."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from emilab.core.errors import EmilabError
from emilab.core.snapshot import Snapshot
from emilab.project import database, edits, log, migration, records, snapshots, tables
from emilab.project.signal_files import SignalFiles

_UNREADABLE_ROWS_TRIED = 5000
# In SQLite's header. With 0 there, it takes the count from the size of the file.
_PAGE_COUNT_OFFSET = 28
_FAILURES = (sqlite3.DatabaseError, EmilabError, *database.MALFORMED)


def rescue(damaged: Path, backup: Path, restored: Path) -> None:
    """Add to `restored`, which is `backup` in today's format, what was saved after it.

    The log and the tables of current state each hold every label, so either may make up for the other.
    """
    files = SignalFiles(damaged.parent)
    later: list[log.LogEntry] = []
    with closing(database.connect(backup)) as saved, closing(database.connect(restored)) as target:
        seen, backed_up = log.revision(target), snapshots.read(target, files)
        catching_up: list[edits.Edit] = []
        with suppress(OSError, *_FAILURES), _opened(damaged, backup) as source:
            later += _readable_entries(source, log.revision(saved))
            catching_up += list(_differences(backed_up, snapshots.read(source, files)))
        for entries, changes in ((later, catching_up), (later, []), ([], catching_up)):
            with suppress(*_FAILURES), database.transaction(target, writing=True):
                log.take_in(target, entries)
                migration.convert_assessments(target)
                log.append(target, changes, "")
                tables.bring_up_to_date(target, seen)
                snapshots.read(target, files)
                return


@contextmanager
def _opened(damaged: Path, sound: Path) -> Iterator[sqlite3.Connection]:
    """Without its first page a store cannot be opened. That page lists the tables, so a backup's will do."""
    with TemporaryDirectory() as scratch:
        try:
            with closing(database.connect(damaged)) as source:
                database.format_of(source, damaged.parent)
        except _FAILURES:
            with closing(database.connect(sound)) as model:
                (page_size,) = model.execute("PRAGMA page_size").fetchone()
            damaged = shutil.copyfile(damaged, Path(scratch) / damaged.name)
            with sound.open("rb") as first_page, damaged.open("r+b") as patched:
                patched.write(first_page.read(page_size))
                patched.seek(_PAGE_COUNT_OFFSET)
                patched.write(bytes(4))
        with closing(database.connect(damaged)) as source:
            yield source


def _readable_entries(source: sqlite3.Connection, seen: int) -> Iterator[log.LogEntry]:
    """Row by row, stepping over those on a broken page."""
    failures = 0
    while failures < _UNREADABLE_ROWS_TRIED:
        seen += 1
        try:
            entry = next(log.entries(source, "seq = ?", seen), None)
        except sqlite3.DatabaseError:
            entry = None
        failures = 0 if entry else failures + 1
        if entry:
            yield entry


def _differences(old: Snapshot, new: Snapshot) -> Iterator[edits.Edit]:
    yield from (edits.put_class(item) for item in new.classes.values() if item != old.classes.get(item.id))
    old_infos = {**old.recordings, **old.removed}
    for info in (*new.recordings.values(), *new.removed.values()):
        if info != old_infos.get(info.id):
            yield edits.put_recording(info)
    for key in old.labels.keys() | new.labels.keys():
        before, after = old.labels.get(key, ()), new.labels.get(key, ())
        kept = {label.id for label in after}
        yield from (edits.drop_label(label) for label in before if label.id not in kept)
        yield from (edits.put_label(label) for label in after if label not in before)
    yield from (
        edits.set_setting(*pair) for pair in new.settings.items() if pair[1] != old.settings.get(pair[0])
    )
    for kind in records.TYPES:
        for key, record in getattr(new, kind).items():
            if record != getattr(old, kind).get(key):
                yield from edits.put_record(record)
