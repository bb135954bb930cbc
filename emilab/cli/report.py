"""emilab report: one visit's findings as an HTML or Word file."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from emilab.cli.console import console, progress_bar
from emilab.project.project import Project
from emilab.workflows.assets.assessments import assets_named
from emilab.workflows.assets.ranking import project_ranking, rank_assets
from emilab.workflows.report.cover import Cover, read_logo, stored_cover
from emilab.workflows.report.coverage import coverage_of
from emilab.workflows.report.document import (
    PLOTTED,
    ReportChoices,
    check_report_target,
    plot_key,
    plottable,
    write_report,
)


def report(
    project: Annotated[Path, typer.Argument(metavar="PROJECT", help="The project's folder.")],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The .html or .docx file to write.")],
    visit: Annotated[
        datetime | None,
        typer.Option(
            metavar="DATE",
            formats=["%Y-%m-%d"],
            help="The visit's last day, YYYY-MM-DD. The latest unless given.",
        ),
    ] = None,
    site: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this site. Repeatable.")
    ] = None,
    asset: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this asset. Repeatable.")
    ] = None,
    title: Annotated[str, typer.Option(metavar="TEXT", help="The report's heading.")] = "",
    client: Annotated[str, typer.Option(metavar="NAME", help="Whom it is for.")] = "",
    logo: Annotated[Path | None, typer.Option(metavar="PICTURE", help="A PNG or JPEG for page one.")] = None,
    summary: Annotated[str, typer.Option(metavar="TEXT", help="The expert's summary, for page one.")] = "",
    all_plots: Annotated[
        bool, typer.Option("--all-plots", help=f"Plot every finding, not only each asset's worst {PLOTTED}.")
    ] = False,
    matrix: Annotated[bool, typer.Option("--matrix", help="Add the model's confusion matrix.")] = False,
    suggestions: Annotated[
        bool, typer.Option(help="Count the model's suggestions for unreviewed signals, marked as such.")
    ] = True,
    replace: Annotated[bool, typer.Option("--replace", help="Replace OUT if it exists.")] = False,
) -> None:
    """Write the report of a visit, as HTML that prints well or as a Word file."""
    check_report_target(out, replace=replace)
    given, day = (
        Cover(title, client, read_logo(logo) if logo else "", summary),
        visit.date().isoformat() if visit else "",
    )
    with Project.open(project) as opened, progress_bar("Reporting") as progress:
        assets = assets_named(opened.snapshot, site or [], asset or []) if site or asset else None
        ranking = (
            project_ranking(opened, progress, day) if suggestions else rank_assets(opened, (), progress, day)
        )
        stored = stored_cover(opened.snapshot, max(coverage_of(ranking, assets).days, default=""))
        cover = Cover(*(new or old for new, old in zip(given, stored, strict=True)))
        every = {plot_key(status, finding) for status in ranking.assets for finding in plottable(status)}
        choices = ReportChoices(cover, assets, every if all_plots else None, matrix)
        saved = write_report(opened, ranking, choices, out, progress, replace=replace)
    console().print("\n".join((saved.summary, *saved.cautions)))
