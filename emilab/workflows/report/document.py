"""The report for a plant's owner: one HTML file that needs nothing else, and prints well."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import date, datetime
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from emilab import __version__
from emilab.core.asset import SEVERITIES, Assessment, Asset
from emilab.core.errors import EmilabError
from emilab.core.progress import Progress
from emilab.core.recording import RecordingInfo
from emilab.core.snapshot import Snapshot
from emilab.core.units import counted, with_prefix
from emilab.dsp.levels import Level
from emilab.learn.results import Result, Scores, Suggestions
from emilab.workflows import guide
from emilab.workflows.assets.assessments import leading_assessment, recordings_by_asset
from emilab.workflows.export.target import Saved, check_target, new_file
from emilab.workflows.report import drawing
from emilab.workflows.report.figures import Figure, Measurer, Trend
from emilab.workflows.report.findings import AssetFindings, Finding, Reviewed, moment_of, review

SUFFIXES = (".html", ".htm")
EXAMPLES = 2
"""Figures for each finding of an asset, unless all are asked for."""
_MOST_LISTED = 200
# An asset that nobody has assessed comes before those known to be fine.
_URGENCY = ("critical", "high", "medium", "low", "", "none")


class Chapter(NamedTuple):
    asset: Asset
    assessment: Assessment
    review: AssetFindings
    figures: list[tuple[Finding, list[Figure]]]
    trends: list[Trend]
    listed: list[tuple[Reviewed, Level | None]]


def check_report_target(out: Path, *, replace: bool) -> None:
    if out.suffix.lower() not in SUFFIXES:
        raise EmilabError(
            f"A report's name must end in .html, and “{out.name}” does not. "
            "For a PDF, open the report in a browser and print it."
        )
    check_target(out, folder=False, replace=replace)


def write_report(
    snapshot: Snapshot,
    out: Path,
    progress: Progress,
    *,
    assets: Collection[Asset] | None = None,
    title: str = "",
    every_figure: bool = False,
    results: Sequence[Result] = (),
    replace: bool = False,
) -> Saved:
    """`results` adds a model's finished `Scores` and its `Suggestions`, whichever are given."""
    check_report_target(out, replace=replace)
    wanted = None if assets is None else set(assets)
    chosen = {
        asset: infos
        for asset, infos in recordings_by_asset(snapshot).items()
        if wanted is None or asset in wanted
    }
    if not chosen:
        raise EmilabError("There is nothing to report on: " + _why_empty(snapshot))
    suggestions = [result for result in results if isinstance(result, Suggestions)]
    measurer = Measurer(snapshot, progress)
    chapters = []
    for done, (asset, infos) in enumerate(chosen.items()):
        progress.report(done, len(chosen), f"Drawing {asset.title}")
        found = review(snapshot, infos, suggestions)
        figures = [
            (item, measurer.figures(item, None if every_figure else EXAMPLES)) for item in found.harmful
        ]
        listed = [(row, _highest_level(measurer, row.info)) for row in found.recordings[:_MOST_LISTED]]
        assessment = leading_assessment(snapshot, asset)
        chapters.append(Chapter(asset, assessment, found, figures, measurer.trends(infos), listed))
    chapters.sort(key=lambda item: (_URGENCY.index(item.assessment.severity), _ease(item.review)))
    facts = _facts(snapshot, chapters)
    page = _render(
        title=title.strip() or "Survey report",
        all_scores=[result for result in results if isinstance(result, Scores) and result.finished],
        unreadable=len(measurer.problems),
        **facts,
    )
    progress.check()
    with new_file(out, replace=replace) as draft:
        size = draft.write_bytes(page.encode(errors="replace"))
    summary = f"Saved {out.name}: {counted(facts['recordings'], 'recording')}, {size / 1e6:.2f} MB."
    return Saved(out, summary, (*_open_ends(chapters), *list(measurer.problems.values())[:3]))


def _why_empty(snapshot: Snapshot) -> str:
    return "choose at least one asset." if snapshot.recordings else "the project has no recordings."


def _highest_level(measurer: Measurer, info: RecordingInfo) -> Level | None:
    found = filter(None, (measurer.level(info, channel) for channel in info.channels))
    return max(found, key=lambda level: (level.absolute, level.decibels), default=None)


def _open_ends(chapters: Sequence[Chapter]) -> list[str]:
    count = sum(bool(item.review.harmful) and not item.assessment.severity for item in chapters)
    return [f"No severity is given yet for {counted(count, 'asset')} with findings."] if count else []


def _facts(snapshot: Snapshot, chapters: Sequence[Chapter]) -> dict[str, Any]:
    rows = [row for chapter in chapters for row in chapter.review.recordings]
    found = {
        item.id for chapter in chapters for finding in chapter.review.harmful for item in finding.classes
    }
    described = (
        (item.name, guide.description(item)) for item in snapshot.classes.values() if item.id in found
    )
    return {
        "chapters": chapters,
        "classes": snapshot.classes,
        "sites": sorted({chapter.asset.site for chapter in chapters} - {""}),
        "days": sorted({moment.date() for row in rows if (moment := moment_of(row.info))}),
        "experts": sorted({expert for chapter in chapters for expert in chapter.review.experts}),
        "recordings": len(rows),
        "harmful_recordings": sum(any(finding.harmful for finding in row.findings) for row in rows),
        "unreviewed": sum(chapter.review.unreviewed for chapter in chapters),
        "simulated": sum(row.info.details.simulated for row in rows),
        "any_point": any(row.info.details.point for row in rows),
        "descriptions": [(name, text) for name, text in described if text],
    }


def _render(**values: object) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (files("emilab.resources") / name).read_text("utf-8")),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        severities=SEVERITIES,
        plot_area=(drawing.WIDTH, drawing.HEIGHT),
        version=__version__,
        today=date.today(),
    )
    environment.filters.update(
        counted=counted,
        day=_day,
        recorded=_recorded,
        hertz=lambda value: with_prefix(value, "Hz"),
        thousands="{:,}".format,
        rounded=lambda value: f"{value:,.0f}" if value >= 10 else f"{value:.2g}",
        percent=lambda share: "–" if share is None else f"{_short_of_all(share):.0%}",
    )
    return environment.get_template("report.html").render(values).lstrip()


def _short_of_all(share: float) -> float:
    """99.6% is not shown as 100%."""
    return share if share == 1 else min(share, 0.99)


def _day(when: date | str | None) -> str:
    """With the month as a word, which reads the same in every country."""
    if isinstance(when, str):
        with suppress(ValueError):
            when = datetime.fromisoformat(when)
    return f"{when.day} {when:%b %Y}" if isinstance(when, date) else when or ""


def _recorded(info: RecordingInfo) -> str:
    moment = moment_of(info)
    if moment is None or moment.time() == datetime.min.time():
        return _day(info.details.time)
    return f"{_day(moment)} {moment:%H:%M}"


def _ease(found: AssetFindings) -> int:
    """Findings come before what nobody has looked at, and that before what is known to be fine."""
    return 0 if found.harmful else 1 if found.unreviewed else 2
