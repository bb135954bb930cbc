"""`emilab merge`: bring in a colleague's work."""

from pathlib import Path
from typing import Annotated

import typer

from emilab.cli.console import console, progress_bar
from emilab.project.project import Project
from emilab.workflows import merging
from emilab.workflows.agreement import agreements


def merge(
    project: Annotated[Path, typer.Argument(help="The project to merge into.")],
    other: Annotated[Path, typer.Argument(help="Another project or a label table. It is only read.")],
    new_classes: Annotated[
        bool, typer.Option("--new-classes", help="Add the classes that a table names and the project lacks.")
    ] = False,
) -> None:
    """Bring in another copy of a project, or a label table."""
    with Project.open(project) as opened:
        with progress_bar("Merging") as progress:
            merged = merging.merge(opened, other, progress, new_classes=new_classes)
        console().print("\n".join([merged.summary, *(pair.text for pair in agreements(opened.snapshot))]))
    for problem in merged.problems:
        console(stderr=True).print(f"emilab: {problem}")
    if merged.problems:
        raise typer.Exit(1)
