"""`emilab merge`: bring in a colleague's work."""

from pathlib import Path
from typing import Annotated

import typer

from emilab.cli.console import console, progress_bar
from emilab.project.project import Project
from emilab.workflows.agreement import agreements
from emilab.workflows.expert import open_as_expert
from emilab.workflows.merging import apply_merge, preview_merge


def merge(
    project: Annotated[Path, typer.Argument(help="The project to merge into.")],
    other: Annotated[Path, typer.Argument(help="Another project or a label table. It is only read.")],
    new_classes: Annotated[
        bool, typer.Option("--new-classes", help="Add the classes that a table names and the project lacks.")
    ] = False,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="The code page of a table that is not Unicode.")
    ] = None,
    preview: Annotated[bool, typer.Option("--preview", help="List every change, and make none.")] = False,
) -> None:
    """Bring in another copy of a project, or a label table."""
    with Project.open(project, read_only=True) if preview else open_as_expert(project) as opened:
        with progress_bar("Merging") as progress:
            merged = preview_merge(opened, other, progress, new_classes=new_classes, encoding=encoding)
            if not preview:
                apply_merge(opened, merged, progress)
        kappas = [] if preview else [pair.text for pair in agreements(opened.snapshot)]
        console().print("\n".join([merged.details if preview else merged.summary, *kappas]))
    for problem in merged.problems:
        console(stderr=True).print(f"emilab: {problem}")
    if merged.problems:
        raise typer.Exit(1)
