"""`emilab add`: import recordings and labels."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Table

from emilab.cli.console import console, progress_bar
from emilab.cli.read_options import with_import_options
from emilab.core.errors import EmilabError
from emilab.core.profile import PAPER_CLASSES
from emilab.core.units import counted
from emilab.formats.labels.table import LabelRow
from emilab.project.project import is_project
from emilab.workflows.expert import open_as_expert
from emilab.workflows.importing.batch import Import, ImportOutcome
from emilab.workflows.importing.classes import UnknownClasses, refuse_unknown
from emilab.workflows.importing.labels import read_labels
from emilab.workflows.importing.plan import (
    Batch,
    PlannedRecording,
    free_bytes,
    look_through,
    plan_entries,
    preview_table,
    size_text,
)
from emilab.workflows.importing.settings import ImportSettings

_NOTES_SHOWN = 30


@with_import_options
def add(
    project: Annotated[Path, typer.Argument(help="The project's folder. It is created if need be.")],
    settings: ImportSettings,
    paths: Annotated[list[Path] | None, typer.Argument(help="Signal files, folders or label tables.")] = None,
    preview: Annotated[
        bool, typer.Option("--preview", help="Show what the names give, and change nothing.")
    ] = False,
) -> None:
    """Add recordings and labels to a project."""
    with progress_bar("Looking at the files") as progress:
        batch = look_through(paths or [], progress, settings.tables)
    if not (batch.files or batch.tables):
        raise EmilabError(f"There is no signal file to add. {' '.join(_passed_over(batch))}".strip())
    if batch.files and not any(file.path.exists() for file in batch.files):
        raise EmilabError(f"There is no file or folder named {batch.files[0].path}.")
    settings = batch.completed(settings)
    entries = plan_entries(batch, settings)
    if preview:
        _show_preview(batch, entries)
        return
    tables = [table for path in batch.tables for table in read_labels(path, settings.read.encoding)]
    with ExitStack() as stack:
        # A new project is made only once nothing stands in the way.
        opened = stack.enter_context(open_as_expert(project)) if is_project(project) or not entries else None
        snapshot = opened.snapshot if opened else None
        if entries and not settings.new_classes:
            rows = [
                *(LabelRow("", label=entry.label) for entry in entries),
                *(r for t in tables for r in t.rows),
            ]
            refuse_unknown(
                list(snapshot.classes.values() if snapshot else PAPER_CLASSES), rows, settings.profile
            )
        free = free_bytes(batch, project, snapshot)
        if batch.is_large:
            console().print(f"Adding {batch.description}. The disk has {size_text(free)} free.")
        work = Import(opened or stack.enter_context(open_as_expert(project, create=True)), entries, settings)
        try:
            with progress_bar("Adding") as progress:
                work.copy(progress)
                work.label(tables, progress, new_classes=settings.new_classes)
        except UnknownClasses:
            if entries:
                _show_outcome(batch, work.outcome)
            raise
        remarks = [
            f"{pair.question} If so, spell them alike, or join them on the window's Assets page."
            for pair in work.near_duplicates()
        ]
        if pattern := work.tree_pattern(batch):
            remarks.append(
                f'The folders look like sites and assets. To use them, add again with --pattern "{pattern}".'
            )
        work.outcome.remarks[:0] = remarks
    if _show_outcome(batch, work.outcome):
        raise typer.Exit(1)


def _passed_over(batch: Batch) -> list[str]:
    lines = batch.passed_over
    if batch.offered:
        others = f" and {counted(len(batch.offered) - 1, 'more file')}" if batch.offered[1:] else ""
        lines.append(f"The labels in {batch.offered[0]}{others} were not imported. --labels imports them.")
    return lines


def _show_preview(batch: Batch, entries: list[PlannedRecording]) -> None:
    captions, rows = preview_table(entries)
    table = Table(box=None)
    for caption in captions:
        table.add_column(caption, overflow="fold")
    for row in rows:
        table.add_row(*row)
    console().print(table, soft_wrap=False)
    console().print(f"{batch.description}. Nothing was changed.")


def _show_outcome(batch: Batch, outcome: ImportOutcome) -> bool:
    """Return whether anything was refused."""
    notes = outcome.notes
    more = [f"… and {len(notes) - _NOTES_SHOWN:,} more notes."] if notes[_NOTES_SHOWN:] else []
    console().print("\n".join([outcome.summary, *notes[:_NOTES_SHOWN], *more, *_passed_over(batch)]))
    problems = outcome.problems(naming_flags=True)
    for problem in problems:
        console(stderr=True).print(f"emilab: {problem}")
    return bool(problems)
