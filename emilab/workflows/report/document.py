"""The report for a plant's owner: one visit, with the earlier ones as history."""

from collections.abc import Collection, Iterator
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from emilab.core.asset import Asset
from emilab.core.errors import Cancelled, EmilabError
from emilab.core.profile import PROFILES
from emilab.core.progress import Progress
from emilab.core.units import counted
from emilab.learn.parallel import Cores
from emilab.project.project import Project
from emilab.workflows.assets.changes import Finding
from emilab.workflows.assets.ranking import AssetStatus, Ranking
from emilab.workflows.assets.trends import measured_trends
from emilab.workflows.export.target import Saved, check_target, new_file
from emilab.workflows.report import frame
from emilab.workflows.report.blocks import Block, Heading, Paragraph, Picture, Table, text
from emilab.workflows.report.cover import Cover
from emilab.workflows.report.coverage import Coverage, coverage_of

if TYPE_CHECKING:
    from emilab.workflows.report.figures import ReportFigure

_WRITERS = {".html": "html_file", ".htm": "html_file", ".docx": "word_file"}
SUFFIXES = tuple(_WRITERS)
PLOTTED = 2
"""How many of an asset's findings are plotted, unless the expert picks."""
USUAL_TITLE = "Survey report"
PlotKey = tuple[Asset, object, object]


class ReportChoices(NamedTuple):
    """With `assets` None it covers all. `plots` holds `plot_key`s, or with None each asset's worst are plotted."""

    cover: Cover = Cover()
    assets: Collection[Asset] | None = None
    plots: Collection[PlotKey] | None = None
    matrix: bool = False


def plottable(status: AssetStatus) -> list[Finding]:
    """Return the findings of the visit that have a signal to show, worst first."""
    return [each for each in status.findings if each.present or each.basis == "unlike"]


def plot_key(status: AssetStatus, finding: Finding) -> PlotKey:
    return status.asset, finding.setup, finding.label_class


def check_report_target(out: Path, *, replace: bool) -> None:
    if out.suffix.lower() not in SUFFIXES:
        raise EmilabError(
            f"A report's name must end in .html or .docx, and “{out.name}” does not. "
            "For a PDF, print the HTML report from a browser."
        )
    check_target(out, folder=False, replace=replace)


def write_report(
    project: Project,
    ranking: Ranking,
    choices: ReportChoices,
    out: Path,
    progress: Progress,
    *,
    replace: bool = False,
) -> Saved:
    """Write the measured `ranking` as HTML or Word, by the suffix of `out`."""
    check_report_target(out, replace=replace)
    coverage = coverage_of(ranking, choices.assets)
    cover = choices.cover._replace(title=choices.cover.title.strip() or USUAL_TITLE)
    blocks = [
        *frame.first_page(ranking.snapshot, coverage, cover),
        *_chapters(ranking, coverage, choices.plots, progress),
        *frame.not_visited(coverage),
        *frame.recordings_list(ranking.snapshot, coverage.assets),
        *frame.method(coverage.assets),
        *(_model_part(project, progress) if choices.matrix else ()),
    ]
    progress.check()
    with new_file(out, replace=replace) as draft:
        import_module(f"{__package__}.{_WRITERS[out.suffix.lower()]}").write(blocks, cover.title, draft)
    summary = (
        f"Saved {out.name}: {counted(len(coverage.assets), 'asset')}, {out.stat().st_size / 1e6:.2f} MB."
    )
    return Saved(out, summary, tuple(_open_ends(coverage)))


def _chapters(
    ranking: Ranking, coverage: Coverage, plots: Collection[PlotKey] | None, progress: Progress
) -> Iterator[Block]:
    from emilab.workflows.report.chapter import PendingPicture, chapter, trend_setups

    def plotted(status: AssetStatus) -> list[Finding]:
        findings = plottable(status)
        return (
            findings[:PLOTTED]
            if plots is None
            else [each for each in findings if plot_key(status, each) in plots]
        )

    wanted = [
        (status, setup) for status in coverage.assets for setup in trend_setups(status, plotted(status))
    ]
    trends = list(zip(wanted, measured_trends(ranking, wanted, progress), strict=True))
    parts: list[Block | PendingPicture] = []
    for status in coverage.assets:
        parts.append(Heading(status.asset.full_title, 1, new_page=not parts))
        parts += chapter(
            ranking, status, plotted(status), [trend for (its, _), trend in trends if its is status], progress
        )
    figures = [part.figure for part in parts if isinstance(part, PendingPicture)]
    drawn = enumerate(Cores.available(beside_window=False).map(_draw, figures, progress), 1)
    for part in parts:
        if isinstance(part, PendingPicture):
            done, png = next(drawn)
            progress.report(done, len(figures), "Drawing the plots")
            yield Paragraph(text(png, "muted")) if isinstance(png, str) else Picture(png, part.caption)
        else:
            yield part


def _draw(figure: ReportFigure, progress: Progress) -> bytes | str:
    """Return the picture, or why its samples cannot be read."""
    try:
        return figure.png(progress)
    except Cancelled:
        raise
    except EmilabError as error:
        return str(error)


def _model_part(project: Project, progress: Progress) -> Iterator[Block]:
    from emilab.learn.results import NotEnoughLabels
    from emilab.workflows.training.models import project_scores
    from emilab.workflows.training.score_table import matrix_rows, score_lines, score_notes

    snapshot = project.snapshot
    results = [project_scores(project, each, progress) for each in PROFILES if any(snapshot.of_profile(each))]
    if not (tested := [each for each in results if not isinstance(each, NotEnoughLabels)]):
        needs = " ".join(each.text for each in results if isinstance(each, NotEnoughLabels))
        raise EmilabError(f"There is no confusion matrix to add yet. {needs}".strip())
    for scores in tested:
        yield Heading("How well the classifier does", 2)
        yield Paragraph(text("\n".join(score_lines(scores))))
        headings, *rows = matrix_rows(scores)
        # The counts and the figures do not fit side by side.
        counts = len(scores.classes)
        for columns in (slice(1, 1 + counts), slice(1 + counts, None)):
            names = headings[columns]
            widths = (0.26, *[0.74 / len(names)] * len(names))
            cells = [list(map(text, (row[0], *row[columns]))) for row in rows]
            yield Table((headings[0] if columns.stop else "Class", *names), widths, cells)
        yield from (Paragraph(text(note, "muted")) for note in score_notes(scores))


def _open_ends(coverage: Coverage) -> Iterator[str]:
    if unassessed := sum(bool(status.classes) and not status.severity for status in coverage.assets):
        yield f"No severity is given yet for {counted(unassessed, 'asset')} with findings."
    if coverage.left_out:
        yield f"Listed as not visited this time: {counted(len(coverage.left_out), 'asset')}."
    yield from [problem for status in coverage.assets for problem in status.problems.values()][:3]
