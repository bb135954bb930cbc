"""emilab assets: which asset got worse, by how much, and what is in it."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.table import Table
from rich.text import Text

from emilab.cli.console import console, print_json, progress_bar
from emilab.project.project import Project
from emilab.workflows.assets.assessments import disagree
from emilab.workflows.assets.changes import Finding
from emilab.workflows.assets.ranking import ORDER, AssetStatus, Ranking, project_ranking
from emilab.workflows.assets.visits import day_text

_UNWRAPPED = 1000


def assets(
    project: Annotated[Path, typer.Argument(metavar="PROJECT", help="The project's folder.")],
    visit: Annotated[
        datetime | None,
        typer.Option(metavar="DATE", formats=["%Y-%m-%d"], help="As things stood on this day, YYYY-MM-DD."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the assets worst first, with what is harmful in each and how it changed since the visit before."""
    with Project.open(project) as opened, progress_bar("Ranking the assets") as progress:
        ranking = project_ranking(opened, progress, visit.date().isoformat() if visit else "")
    if as_json:
        print_json([_as_json(status) for status in ranking.assets])
    else:
        _print(ranking)
    for pair in ranking.near_duplicates:
        console(stderr=True).print(f"{pair.question} Join them or keep them apart on the Assets page.")
    for problem in (each for status in ranking.assets for each in status.problems.values()):
        console(stderr=True).print(f"Not measured: {problem}")


def _as_json(status: AssetStatus) -> dict[str, Any]:
    findings = [_finding_json(each) for each in status.findings]
    leading = findings[0] if findings else {}
    labelled = {each.label_class for each in status.findings if each.present and each.basis != "suggested"}
    return {
        "site": status.asset.site,
        "asset": status.asset.name,
        "visit": status.visit.day or None,
        "classes": [item.name for item in status.classes],
        "level_db": None if leading.get("change") == "not measured" else leading.get("level_db"),
        "change_db": leading.get("change_db"),
        "severity": status.severity or None,
        "summary": status.leading.name() if status.leading else status.harmless_text(),
        "change": leading.get("change"),
        "suggested": [item.name for item in status.classes if item not in labelled],
        "disagreement": disagree(status.assessments),
        "silent_since": status.last_capture.isoformat() if status.silent and status.last_capture else None,
        "findings": findings,
        "notes": [str(note) for note in status.notes],
    }


def _finding_json(finding: Finding) -> dict[str, Any]:
    return {
        "point": finding.setup.point,
        "phase": finding.setup.phase,
        "tuned_hz": finding.setup.tuned_hz,
        "class": finding.label_class.name if finding.label_class else None,
        "basis": finding.basis,
        "change": finding.change,
        "level_db": round(finding.level.decibels, 2) if finding.level else None,
        "absolute": finding.setup.unit == "µV",
        "clipped": finding.clipped,
        "change_db": None if finding.change_db is None else round(finding.change_db, 2),
        "since": finding.since.isoformat() if finding.since else None,
        "file": finding.reading.info.title,
    }


def _print(ranking: Ranking) -> None:
    if not ranking.assets:
        console().print(
            f"There is no visit up to {day_text(ranking.day)}." if ranking.day else "There are no assets."
        )
        return
    table = Table("Site", "Asset", "Visit", "Point", "Found", "Level", "Change", "Severity", box=None)
    for status in ranking.assets:
        head = (status.asset.site, status.asset.title, day_text(status.visit.day))
        rows = [
            (each.setup.title, each.name(), each.level_text, each.change_text) for each in status.findings
        ]
        for number, row in enumerate(rows or [("", status.harmless_text(), "", "silent" * status.silent)]):
            table.add_row(*map(Text, ("", "", "", *row) if number else (*head, *row, status.severity_text)))
    for column in table.columns:
        column.overflow = "fold"
    out = console()
    if not out.is_terminal:
        out.width = _UNWRAPPED
    out.print(table, soft_wrap=False)
    out.print(ORDER)
    for status in ranking.assets:
        for remark in (*status.remarks, *status.notes):
            console().print(f"{status.asset.full_title}: {remark}")
