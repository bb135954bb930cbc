"""The folder `backups/`: the last few sound copies of the store, and restoring one."""

import shutil
import sqlite3
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

from emilab.core.errors import EmilabError, explain_os_error
from emilab.core.files import atomic_write, sweep_drafts
from emilab.project import database, migration, snapshots
from emilab.project.database import STORE_NAME, DamagedProject
from emilab.project.rescue import rescue
from emilab.project.signal_files import SignalFiles

KEPT = 5
_PAGES_PER_STEP = 512


def backups(folder: Path) -> list[Path]:
    """Newest first. Each is named by its revision, since clocks can be wrong."""
    with suppress(OSError):
        return sorted(folder.glob("backups/revision-*.sqlite"), reverse=True)
    return []


def back_up(folder: Path, revision: int) -> None:
    """Copies the store unless this revision has its backup. A damaged store never displaces a sound copy."""
    target = folder / "backups" / f"revision-{revision:010}.sqlite"
    if target.exists() or target.parent.is_symlink():
        return
    with explain_os_error("back up the labels"), database.explained("back up the labels", folder):
        target.parent.mkdir(exist_ok=True)
        with (
            atomic_write(target, disposable=True) as draft,
            closing(database.connect(folder / STORE_NAME)) as store,
            closing(database.connect(draft)) as copy,
        ):
            # In steps, between which a key press can commit.
            store.backup(copy, pages=_PAGES_PER_STEP, sleep=0.01)
            _check(copy, folder)
        for old in backups(folder)[KEPT:]:
            old.unlink(missing_ok=True)
        sweep_drafts(target.parent)


def newest_sound(folder: Path) -> Path | None:
    for path in backups(folder):
        with (
            suppress(sqlite3.DatabaseError, EmilabError, *database.MALFORMED),
            closing(database.connect(path)) as copy,
        ):
            _check(copy, folder)
            with closing(migration.migrated_copy(copy, folder)) as current:
                snapshots.read(current, SignalFiles(folder))
            return path
    return None


def restore(folder: Path, backup: Path) -> Path:
    """Puts the backup in place, with the later edits that can be read. Gives the damaged file's new path."""
    store = folder / STORE_NAME
    aside = folder / f"damaged-{datetime.now():%Y%m%d-%H%M%S-%f}.sqlite"
    with explain_os_error("restore the backup"), atomic_write(store, disposable=True) as draft:
        with (
            closing(database.connect(backup)) as saved,
            closing(database.connect(draft)) as target,
            closing(migration.migrated_copy(saved, folder)) as current,
        ):
            current.backup(target)
        if store.exists():
            rescue(store, backup, draft)
            shutil.copyfile(store, aside)
        # Left in place, the damaged file's journal would be played back into the restored one.
        store.with_name(f"{STORE_NAME}-journal").unlink(missing_ok=True)
    return aside


def _check(connection: sqlite3.Connection, folder: Path) -> None:
    database.format_of(connection, folder)
    if connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
        raise DamagedProject(folder, "some of its pages cannot be read")
