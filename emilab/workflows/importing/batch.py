"""Importing a batch of files: the recordings as they come, then their labels as one undo step."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from emilab.core.asset import Asset
from emilab.core.errors import Cancelled, EmilabError
from emilab.core.progress import Progress
from emilab.core.recording import Details, RecordingInfo
from emilab.core.scan import ScanInfo
from emilab.core.units import counted, with_prefix
from emilab.formats.labels.table import LabelRow, LabelTable
from emilab.formats.reading import NeedsOption, UnreadableFile
from emilab.project import edits
from emilab.project.project import Project
from emilab.workflows.assets.names import NearDuplicate, near_duplicates
from emilab.workflows.importing.copying import Copied, Ended, Event, copy_all
from emilab.workflows.importing.labels import import_tables
from emilab.workflows.importing.matching import KnownAs, listed, remember_names
from emilab.workflows.importing.phases import replacing
from emilab.workflows.importing.placing import LabelOutcome
from emilab.workflows.importing.plan import Batch, PlannedRecording, incomplete_phases, some_of
from emilab.workflows.importing.settings import ImportSettings
from emilab.workflows.importing.tree import tree_pattern

_COMMIT_INTERVAL_S = 0.25
_COMMIT_AT_MOST = 100


@dataclass
class ImportOutcome:
    """`duplicates` pairs what was given with the recording that has its samples."""

    added: list[RecordingInfo] = field(default_factory=list)
    scans: list[ScanInfo] = field(default_factory=list)
    mended: list[str] = field(default_factory=list)
    duplicates: list[tuple[RecordingInfo, RecordingInfo]] = field(default_factory=list)
    failures: list[tuple[PlannedRecording, EmilabError]] = field(default_factory=list)
    misfits: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    labels: LabelOutcome | None = None
    cancelled: bool = False
    merged: str = ""

    @property
    def summary(self) -> str:
        had_scans = sum(not given.signals for given, _ in self.duplicates)
        added, had = (
            _both(len(self.added), len(self.scans)),
            _both(len(self.duplicates) - had_scans, had_scans),
        )
        sentences = (
            (self.cancelled, "Stopped."),
            (self.merged, f"Merged {self.merged}. Edit ▸ Undo takes it back."),
            (added, f"Added {added}."),
            (had, f"The project already had {had}."),
            (self.mended, f"Mended the damaged copy of {some_of(self.mended)}."),
            (self.failures, f"Could not add {counted(len(self.failures), 'file')}."),
            (self.misfits, f"The pattern did not fit {counted(len(self.misfits), 'file')}."),
            (self.labels, self.labels.summary if self.labels else ""),
        )
        return " ".join(sentence for applies, sentence in sentences if applies) or "Nothing was added."

    def problems(self, *, naming_flags: bool) -> list[str]:
        """Return a line for each thing that was refused. Files that leave the same question open share one."""
        names_by_cause: dict[tuple[str, str], list[str]] = {}
        for entry, error in self.failures:
            cause, name = str(error), entry.name
            if isinstance(error, UnreadableFile):
                name = next((file.name for file in entry.files if file.path == error.path), name)
                cause = cause.removeprefix(f"{error.path.name}: " if error.path else "")
                cause = cause if naming_flags else error.cause
            names_by_cause.setdefault((cause, "" if isinstance(error, NeedsOption) else name), []).append(
                name
            )
        lines = [f"{some_of(names)}: {cause}" for (cause, _), names in names_by_cause.items()]
        return [*self.refusals, *lines, *self.misfits, *(self.labels.problems if self.labels else ())]

    @property
    def notes(self) -> list[str]:
        copies = (
            f"{given.title} has the same samples as {kept.title}."
            for given, kept in self.duplicates
            if given.title != kept.title
        )
        names_by_note: dict[str, list[str]] = {}
        for info in self.added:
            if info.details.note:
                names_by_note.setdefault(info.details.note, []).append(info.title)
        from_reading = (f"{some_of(names)}: {note}" for note, names in names_by_note.items())
        return [*self.remarks, *from_reading, *copies, *(self.labels.notes if self.labels else ())]


class Import:
    """Call `copy` until it has no question left, then `label`. One thread at a time may use it."""

    def __init__(
        self, project: Project, entries: Sequence[PlannedRecording], settings: ImportSettings
    ) -> None:
        self.outcome = ImportOutcome(remarks=list(incomplete_phases(entries)))
        self.waiting = list(entries)
        self._project = project
        self.settings = settings
        self._asked: set[tuple[str, ...]] = set()
        self._taken: set[tuple[str, str, str]] = set()
        self._rows: list[LabelRow] = []
        self._before = project.snapshot

    def copy(
        self, progress: Progress, on_commit: Callable[[], None] = lambda: None, *, asking: bool = False
    ) -> NeedsOption | None:
        """Copy the `waiting` files. With `asking`, return a new open question, whose files stay `waiting`.

        Cancelling keeps what has arrived, and does not raise.
        """
        entries, self.waiting = self.waiting, []
        questions: list[NeedsOption] = []
        meter = _Meter(entries, progress)
        fresh: list[tuple[PlannedRecording, Copied]] = []
        committed_at = -math.inf

        def unasked() -> Iterator[PlannedRecording]:
            # Files of a kind that has a question open would be read only to raise it again.
            for entry in entries:
                if any(
                    question.path and question.path.suffix == entry.source.suffix for question in questions
                ):
                    self.waiting.append(entry)
                else:
                    yield entry

        with closing(copy_all(self._project, unasked(), self.settings, progress)) as events:
            for entry, event in events:
                if isinstance(event, Copied):
                    fresh.append((entry, event))
                elif isinstance(event, Ended):
                    error = event.error
                    if asking and isinstance(error, NeedsOption) and _topic(error) not in self._asked:
                        questions.append(error)
                        self.waiting.append(entry)
                    elif error:
                        self.outcome.failures.append((entry, error))
                is_due = time.monotonic() - committed_at > _COMMIT_INTERVAL_S or len(fresh) >= _COMMIT_AT_MOST
                if fresh and is_due:
                    self._commit(fresh, on_commit)
                    fresh, committed_at = [], time.monotonic()
                meter.note(entry, event)
        self._commit(fresh, on_commit)
        order = {entry.source: index for index, entry in enumerate(entries)}
        self.waiting.sort(key=lambda entry: order[entry.source])
        self.outcome.cancelled = progress.cancelled
        if progress.cancelled or not questions:
            return None
        self._asked.add(_topic(questions[0]))
        return questions[0]

    def answer(self, question: NeedsOption, answer: str) -> None:
        """For all the files still waiting. Unanswered, the question makes its files fail."""
        self.settings = replace(self.settings, read=self.settings.read.answered(question.option, answer))

    def label(self, tables: Sequence[LabelTable], progress: Progress, *, new_classes: bool) -> None:
        """The labels that folders and files state, and the tables'. May raise `UnknownClasses`."""
        tables = () if self.outcome.cancelled else tables
        # An exported table has what has become of the labels that a file itself states.
        exported = {row.recording_id for table in tables for row in table.rows if row.label_id}
        own = [row for row in self._rows if not (row.channel and row.recording_id in exported)]
        tables = [LabelTable(Path(), own), *tables]
        if expert := self.settings.expert:
            tables = [
                table._replace(rows=[row._replace(expert=row.expert or expert) for row in table.rows])
                for table in tables
            ]
        if self._rows or tables[1:]:
            failed = [file.path for entry, _ in self.outcome.failures for file in entry.files]
            self.outcome.labels = import_tables(
                self._project, tables, new_classes=new_classes, failed=failed, progress=progress
            )

    def tree_pattern(self, batch: Batch) -> str:
        """Return the pattern to offer, if the folders look like places and nothing has named the assets."""
        ids = [info.id for info in self.outcome.added] + [scan.id for scan in self.outcome.scans]
        arrived = (listed(self._project.snapshot, key) for key in ids)
        lacks_assets = any(item and not item.details.asset for item in arrived)
        return tree_pattern(batch.files) if lacks_assets and not self.settings.pattern else ""

    def near_duplicates(self) -> list[NearDuplicate]:
        """Return the new names of sites and assets that resemble others. Ask again after each answer."""
        now, before = self._project.snapshot, self._before
        items = (listed(now, key) for key in (*now.changed_since(before), *now.scans))
        fresh = {
            item.id: Asset.of(item.details)
            for item in items
            if item
            and not ((old := listed(before, item.id)) and Asset.of(old.details) == Asset.of(item.details))
        }
        if not any(map(any, fresh.values())):
            return []
        recordings = {key: info for key, info in now.recordings.items() if key not in fresh}
        scans = {key: scan for key, scan in now.scans.items() if key not in fresh}
        return near_duplicates(replace(now, recordings=recordings, scans=scans), sorted(fresh.values()))

    def _commit(self, fresh: list[tuple[PlannedRecording, Copied]], on_commit: Callable[[], None]) -> None:
        if not fresh:
            return
        staged = {copied.info.id: copied.info for _, copied in fresh}
        # First, since a recording that a kill left without its phases' names would be joined to them again.
        phases = {copied.info.id: copied.phase_files for _, copied in fresh if copied.phase_files}
        if changes := list(remember_names(self._project.snapshot, phases, staged)):
            self._project.commit("", changes, undoable=False)
        new = {id(copied.info) for _, copied in fresh if self._takes_over(copied)}
        new |= {id(info) for info in self._project.add(copied.info for _, copied in fresh if not copied.scan)}
        new |= {id(copied.info) for _, copied in fresh if copied.scan and self._adds_scan(copied.scan)}
        snapshot = self._project.snapshot
        names: dict[str, list[KnownAs]] = {}
        for entry, (info, phase_files, classes, _, scan) in fresh:
            # A file with several recordings is read again from its start once a question is answered.
            if (info.source, info.part, info.id) in self._taken:
                continue
            self._taken.add((info.source, info.part, info.id))
            names.setdefault(info.id, []).extend([KnownAs(info.source, info.name, info.part), *phase_files])
            row = LabelRow(info.title, info.name, "" if scan else entry.label, recording_id=info.id)
            if id(info) not in new:
                row = row._replace(
                    details=self._note_duplicate(entry, info, listed(snapshot, info.id) or info)
                )
            elif not scan:
                self.outcome.added.append(info)
            if row.label or row.details:
                self._rows.append(row)
            self._rows += [
                row._replace(label=name, channel=str(channel))
                for channel, name in enumerate(classes)
                if name and channel in info.channels
            ]
            if (
                entry.misfit
                and (misfit := f"{entry.name} got no details: {entry.misfit}.")
                not in self.outcome.misfits[-1:]
            ):
                self.outcome.misfits.append(misfit)
        if changes := list(remember_names(snapshot, names, staged)):
            self._project.commit("", changes, undoable=False)
        on_commit()

    def _adds_scan(self, scan: ScanInfo) -> bool:
        """Add the scan, or bring back a removed one. Return whether the project lacked it."""
        known = self._project.snapshot.scans.get(scan.id)
        if known and not known.removed:
            return False
        self._project.commit("", edits.put_record((known or scan)._replace(removed=False)), undoable=False)
        self.outcome.scans.append(scan)
        return True

    def _takes_over(self, copied: Copied) -> bool:
        """Replace the recordings that hold only some of its phases, in one step. Return whether it is new."""
        snapshot, info = self._project.snapshot, copied.info
        olds = [
            snapshot.recordings[old]
            for old in copied.replaced
            if old != info.id and old in snapshot.recordings
        ]
        if not olds:
            return False
        is_known = info.id in snapshot.recordings or info.id in snapshot.removed
        changes = [
            edits.set_detail(info.id, "removed", False)
            if is_known
            else edits.put_recording(info._replace(profile=olds[0].profile))
        ]
        for old in olds:
            changes += replacing(snapshot, old.id, info.id, copied.replaced[old.id])
            self.outcome.remarks.append(f"{info.title} takes the place of {old.title}, and has its labels.")
        self._project.commit("", changes, undoable=False)
        return info.id not in snapshot.recordings

    def _note_duplicate(
        self, entry: PlannedRecording, given: RecordingInfo, kept: RecordingInfo
    ) -> dict[str, object]:
        """Return the details to set: all those said of the same file, and from a copy those still blank."""
        self.outcome.duplicates.append((given, kept))
        if kept.id in self._project.mended:
            self._project.mended.discard(kept.id)
            self.outcome.mended.append(kept.title)
        if not math.isclose(given.rate_hz, kept.rate_hz, rel_tol=1e-6):
            rates = with_prefix(kept.rate_hz, "Hz"), with_prefix(given.rate_hz, "Hz")
            self.outcome.remarks.append(
                f"{kept.title} keeps its rate of {rates[0]}, not {rates[1]}. Its details can change that."
            )
        if kept.signals and self.settings.profile not in (None, kept.profile):
            self.outcome.remarks.append(f"{kept.title} keeps its profile, {kept.profile}.")
        said = [*entry.details, *(["reference_channel"] if self.settings.reference else [])]
        return {
            name: getattr(given.details, name)
            for name in said
            if given.source == kept.source or getattr(kept.details, name) == Details._field_defaults[name]
        }


class _Meter:
    """Counts files, or percent of the bytes where one file could take long."""

    def __init__(self, entries: Sequence[PlannedRecording], progress: Progress) -> None:
        self._progress = progress
        self._files = len(entries)
        self._bytes = sum(entry.size_bytes for entry in entries)
        self._by_size = any(entry.is_large for entry in entries)
        self._ended_files = self._ended_bytes = self._bytes_under_way = 0

    def note(self, entry: PlannedRecording, event: Event) -> None:
        if isinstance(event, Copied):
            self._bytes_under_way += event.info.length * len(event.info.signals)
        elif isinstance(event, Ended):
            self._ended_files += 1
            self._ended_bytes += entry.size_bytes
            self._bytes_under_way = 0
        done_bytes = self._ended_bytes + min(self._bytes_under_way, entry.size_bytes)
        counts = (100 * done_bytes // self._bytes, 100) if self._by_size else (self._ended_files, self._files)
        with suppress(Cancelled):
            self._progress.report(*counts)


def _both(recordings: int, scans: int) -> str:
    return " and ".join(
        counted(count, noun) for count, noun in ((recordings, "recording"), (scans, "scan")) if count
    )


def _topic(question: NeedsOption) -> tuple[str, ...]:
    return question.option, *(choice.value for choice in question.choices)
