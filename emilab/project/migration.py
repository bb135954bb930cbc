"""Bringing a store of an earlier format up to today's."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from pathlib import Path

from emilab.core.asset import SEVERITIES, Assessment, Asset, Visit
from emilab.core.errors import explain_os_error
from emilab.core.files import atomic_write
from emilab.core.label import derived_id
from emilab.project import database, edits, log, tables

# Format 1 kept all sites' assessments of one asset name in the setting of this prefix and that name.
_FINDING = "finding/"


def migrated_copy(store: sqlite3.Connection, folder: Path) -> sqlite3.Connection:
    """Return the store in today's format, in memory. The store itself is only read."""
    copy = database.connect(":memory:")
    try:
        store.backup(copy)
        with database.transaction(copy, writing=True), database.blaming(folder):
            if (found := database.format_of(copy, folder)) < database.FORMAT:
                database.upgrade_tables(copy, found)
                seen = log.revision(copy)
                log.take_in(copy, list(_rivals_as_they_stood(copy)))
                convert_assessments(copy)
                tables.bring_up_to_date(copy, seen)
    except BaseException:
        copy.close()
        raise
    return copy


def migrate(store: sqlite3.Connection, folder: Path) -> None:
    """Back the store up, and replace its content in one transaction with that of a migrated copy."""
    store.execute("BEGIN EXCLUSIVE")
    # The lock outlasts the transaction, so nothing is written between taking the copy and putting it back.
    store.execute("PRAGMA locking_mode = EXCLUSIVE")
    store.execute("COMMIT")
    if (found := database.format_of(store, folder)) < database.FORMAT:
        with closing(migrated_copy(store, folder)) as copy:
            _back_up(store, folder / "backups" / f"format-{found}.sqlite")
            copy.backup(store)
    store.execute("PRAGMA locking_mode = NORMAL")
    log.revision(store)


def convert_assessments(connection: sqlite3.Connection) -> None:
    """Log every version of format 1's assessments as one of its own. Doing so again changes nothing."""
    entries = log.entries(connection, "kind = 'setting' AND subject GLOB ?", f"{_FINDING}*")
    for subject, history in groupby(
        sorted(entries, key=lambda entry: entry.subject), lambda entry: entry.subject
    ):
        for entry, assessment in _versions(connection, subject.removeprefix(_FINDING), list(history)):
            log.take_in(
                connection,
                (
                    # A copy that has seen a later visit logs another value, and so needs another id.
                    log.LogEntry(derived_id(*map(str, edit)), *edit, "", assessment.expert, entry.at)
                    for edit in edits.put_record(assessment)
                    if edit.value is not None
                ),
            )


def _versions(
    connection: sqlite3.Connection, name: str, history: list[log.LogEntry]
) -> Iterator[tuple[log.LogEntry, Assessment]]:
    """Yield each version once. It replaces only its own expert's version, in the entry that its own superseded."""
    held: dict[str, dict[str, Assessment]] = {}
    seen: set[str] = set()
    for entry in history:
        by_site = json.loads(entry.value or "{}")
        before = held.get(entry.supersedes.partition(" ")[0], {})
        held[entry.id] = now = dict(before)
        for site, stored in by_site.items() if isinstance(by_site, dict) else ():
            if not isinstance(stored, dict):
                continue
            severity, text, retest, expert, when = (
                str(stored.get(field) or "")
                for field in ("severity", "recommendation", "retest", "expert", "when")
            )
            key, earlier = f"{site}\0{expert}", before.get(f"{site}\0{expert}")
            version = derived_id("assessment", site, name, severity, text, retest, expert, when)
            now[key] = Assessment(
                version,
                _visit_assessed(connection, site, name, when, set(by_site)),
                expert,
                when,
                severity if severity in SEVERITIES else "",
                text,
                retest,
                (earlier.id,) if earlier else (),
            )
            if version not in seen:
                seen.add(version)
                yield entry, now[key]


def _visit_assessed(
    connection: sqlite3.Connection, site: str, name: str, when: str, assessed: set[str]
) -> Visit:
    """Return the asset's last visit up to the day of the assessment, or else its first."""
    rows = connection.execute(
        "SELECT DISTINCT site, substr(time, 1, 10) FROM recordings WHERE asset = ? AND NOT removed", (name,)
    ).fetchall()
    # One written before the site was filled in held for the only site with that asset.
    if not site and len(sites := {row[0] for row in rows}) == 1 and not sites & assessed:
        (site,) = sites
    days = sorted(day for row_site, day in rows if row_site == site)
    return Visit(
        Asset(site, name), max((day for day in days if day <= when[:10]), default=min(days, default=""))
    )


def _rivals_as_they_stood(connection: sqlite3.Connection) -> Iterator[log.LogEntry]:
    """Yield entries that keep in force what was: after a merge, format 1 held to this copy's value."""
    subjects = connection.execute(
        "SELECT kind, subject FROM edits WHERE kind IN ('class', 'recording') GROUP BY subject, kind, field "
        "HAVING count(*) > 1"
    )
    for kind, subject in dict.fromkeys(subjects.fetchall()):
        order = {entry.id: place for place, entry in enumerate(log.history(connection, kind, subject))}
        for rivals in log.heads(connection, kind, subject).values():
            own = min(rivals, key=lambda entry: (entry.value is None, order[entry.id]))
            if own.value != rivals[0].value:
                ids = [own.id, *sorted(entry.id for entry in rivals if entry is not own)]
                yield own._replace(id=derived_id(*ids), supersedes=" ".join(ids))


def _back_up(store: sqlite3.Connection, target: Path) -> None:
    with explain_os_error("back up the project before upgrading it"):
        if target.parent.is_symlink():
            raise OSError("its folder backups is a link to somewhere else")
        target.parent.mkdir(exist_ok=True)
        with atomic_write(target, disposable=True) as draft, closing(database.connect(draft)) as copy:
            store.backup(copy)
