"""Finding the recording of each row of a table, and what an import of tables has to report."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from pathlib import Path

from emilab.core.errors import EmilabError
from emilab.core.profile import LabelClass
from emilab.core.progress import Progress
from emilab.core.recording import RecordingInfo
from emilab.core.snapshot import Snapshot
from emilab.core.units import counted
from emilab.formats.labels.headings import channel_heading
from emilab.formats.labels.spans import SPAN_ADVICE
from emilab.formats.labels.table import LabelRow, LabelTable
from emilab.formats.options import ReadOptions
from emilab.workflows.importing.matching import (
    FileFailed,
    Match,
    Matcher,
    channels_meant,
)
from emilab.workflows.importing.plan import some_of

_KEYS = ("site", "asset", "point", "sensor", "time")
Placed = tuple[str, LabelRow, Match]
"""Where a row stands, the row, and what it names."""


@dataclass
class LabelOutcome:
    """`problems` are the rows that were refused. `notes` tell what else deserves a look."""

    added: int = 0
    corrected: int = 0
    unchanged: int = 0
    outdated: int = 0
    disputed: int = 0
    detailed: int = 0
    of_failed_files: int = 0
    new_classes: list[LabelClass] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        names = ", ".join(item.name + ("" if item.harmful else " (harmless)") for item in self.new_classes)
        sentences = (
            (self.added, f"Added {counted(self.added, 'label')}."),
            (names, f"New {'class' if len(self.new_classes) == 1 else 'classes'}: {names}."),
            (self.corrected, f"Corrected {counted(self.corrected, 'earlier label')} of the same expert."),
            (self.unchanged, f"The project already had {counted(self.unchanged, 'label')}."),
            (self.outdated, f"Left out {counted(self.outdated, 'label')} since changed or deleted here."),
            (self.disputed, f"Labels now disagree on {counted(self.disputed, 'more signal')}."),
            (self.detailed, f"Set the details of {counted(self.detailed, 'recording')}."),
            (
                self.of_failed_files,
                f"Left out {counted(self.of_failed_files, 'row')} for files that were not added.",
            ),
            (self.problems, f"Could not use {counted(len(self.problems), 'row')}."),
        )
        return " ".join(sentence for applies, sentence in sentences if applies) or "Nothing was new."


def placed_rows(
    snapshot: Snapshot,
    tables: Sequence[LabelTable],
    failed: Collection[Path],
    outcome: LabelOutcome,
    progress: Progress,
) -> Iterator[Placed]:
    matcher = Matcher(snapshot, failed, (row.file for table in tables for row in table.rows))
    for table in tables:
        name = table.path.name
        outcome.problems += [f"{name}, {problem}" for problem in table.problems]
        if table.ignored_columns:
            outcome.notes.append(f"{name}: these columns were not used: {', '.join(table.ignored_columns)}.")
        channel_column = channel_heading(table.ignored_columns)
        if table.has_label_column and (
            blank := [row.place for row in table.rows if not (row.label or row.source_id)]
        ):
            outcome.notes.append(f"{name}: there is no label in {some_of(blank)}.")
        from_one = _counts_from_one(table, matcher)
        for row in table.rows:
            progress.check()
            where = f"{name}, {row.place}" if name else row.place
            try:
                match = matcher.find(row, table.path)
                _check_details(row, match.info)
                _check_no_span(table, match.info)
                if not (row.file or row.recording_id):
                    row = row._replace(
                        details={name: value for name, value in row.details.items() if name not in _KEYS}
                    )
                if from_one not in ("", row.place) and row.channel.removesuffix(".0").isdecimal():
                    raise EmilabError(
                        f"the table seems to count channels from 1, as {from_one} shows. Count them from 0"
                    )
                spreads = (
                    row.label and not (row.channel or row.phase) and len(channels_meant(row, match, None)) > 1
                )
                if channel_column and spreads:
                    raise EmilabError(
                        f"its label would go to every signal. If “{channel_column}” says which is meant, "
                        "name that column “channel”, and else delete it"
                    )
                yield where, row, match
            except FileFailed:
                outcome.of_failed_files += 1
            except EmilabError as error:
                outcome.problems.append(f"{where}: {str(error).rstrip('.')}.")
    if found := list(dict.fromkeys(matcher.found_by_name)):
        outcome.notes.append(f"The table gives other folders for {some_of(found)}. It was matched by name.")


def _counts_from_one(table: LabelTable, matcher: Matcher) -> str:
    """Return the place of a row whose channel is one past the last, if no row has channel 0."""
    numbered = [(row, row.channel.removesuffix(".0")) for row in table.rows if row.channel]
    if any(number == "0" for _, number in numbered):
        return ""
    for row, number in numbered:
        with suppress(EmilabError):
            match = matcher.find(row, table.path)
            if number == str(len(match.known_as.channels or match.info.signals)):
                return row.place
    return ""


def _check_no_span(table: LabelTable, info: RecordingInfo) -> None:
    for (left, right), most in table.possible_spans.items():
        # Numbers as large as samples are too common in other columns, unless the two are named alike.
        are_akin = 0.6 <= SequenceMatcher(None, left.lower(), right.lower()).ratio() < 1
        in_samples = are_akin and not re.search(r"(?i)hz|db|freq", left)
        if most <= (info.length if in_samples else info.duration_s):
            columns = f"column “{left}” seems" if left == right else f"columns “{left}” and “{right}” seem"
            raise EmilabError(f"its {columns} to mark a span. {SPAN_ADVICE}")


def _check_details(row: LabelRow, info: RecordingInfo) -> None:
    ReadOptions(rate_hz=row.rate_hz)
    reference = row.details.get("reference_channel")
    if reference is not None and not reference < len(info.signals) > 1:
        raise EmilabError(
            f"channel {reference} cannot be the reference of {counted(len(info.signals), 'signal')}"
        )
