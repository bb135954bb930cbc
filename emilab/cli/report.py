"""emilab report: the findings as one HTML file."""

from pathlib import Path
from typing import Annotated

import typer

from emilab.cli.console import console, progress_bar
from emilab.learn.results import Scores, Suggestions
from emilab.project.project import Project
from emilab.workflows.assets.assessments import assets_named
from emilab.workflows.report.document import EXAMPLES, check_report_target, write_report
from emilab.workflows.report.model import model_results


def report(
    project: Annotated[Path, typer.Argument(metavar="PROJECT", help="The project's folder.")],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The HTML file to write.")],
    site: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this site. Repeatable.")
    ] = None,
    asset: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this asset. Repeatable.")
    ] = None,
    title: Annotated[str, typer.Option(metavar="TEXT", help="The report's heading.")] = "",
    every_figure: Annotated[
        bool, typer.Option("--all-plots", help=f"Plot every finding, not only {EXAMPLES} examples of each.")
    ] = False,
    matrix: Annotated[bool, typer.Option("--matrix", help="Add the model's confusion matrix.")] = False,
    suggestions: Annotated[
        bool, typer.Option("--suggestions", help="Add the model's suggestions for unreviewed recordings.")
    ] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Replace OUT if it exists.")] = False,
) -> None:
    """Write a report of the findings on each asset, as one HTML file that prints well."""
    check_report_target(out, replace=replace)
    kinds = [kind for kind, wanted in ((Scores, matrix), (Suggestions, suggestions)) if wanted]
    with Project.open(project, read_only=True) as opened, progress_bar("Reporting") as progress:
        snapshot = opened.snapshot
        assets = assets_named(snapshot, site or [], asset or [])
        saved = write_report(
            snapshot,
            out,
            progress,
            assets=assets,
            title=title,
            every_figure=every_figure,
            results=model_results(snapshot, opened.cache, kinds, progress),
            replace=replace,
        )
    console().print("\n".join((saved.summary, *saved.cautions)))
