"""One asset's part of a report: its scan, assessment, findings with their changes, and plots."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from emilab.core.progress import Progress
from emilab.core.snapshot import Snapshot
from emilab.core.units import with_prefix
from emilab.project.signal_files import DamagedSamples
from emilab.workflows.analysis.detection import PulseSearch
from emilab.workflows.assets.assessments import current_assessments, disagree
from emilab.workflows.assets.changes import CHANGED_FROM_DB, Finding
from emilab.workflows.assets.pairing import Setup
from emilab.workflows.assets.ranking import AssetStatus, Ranking
from emilab.workflows.assets.trends import PointTrend
from emilab.workflows.assets.visits import Reading, day_text, moment_text
from emilab.workflows.report import wording
from emilab.workflows.report.blocks import Block, Heading, Line, Paragraph, Run, Table, joined, text
from emilab.workflows.report.figures import (
    PlottedSignal,
    ReportFigure,
    ScanFigure,
    SignalFigure,
    TrendFigure,
    TrendLine,
)
from emilab.workflows.scans.catalog import tuned_recordings, visit_traces
from emilab.workflows.scans.comparing import BandChange, changes_by_band, how_measured, mismatch

_MOST_NOTES = 12


class PendingPicture(NamedTuple):
    figure: ReportFigure
    caption: Line


def chapter(
    ranking: Ranking,
    status: AssetStatus,
    plotted: Sequence[Finding],
    trends: Sequence[PointTrend],
    progress: Progress,
) -> Iterator[Block | PendingPicture]:
    before = f" The visit before was on {day_text(status.earlier[0])}." if status.earlier else ""
    visit = (
        f"Visited on {day_text(status.visit.day)}." if status.visit.day else "Its recordings have no date."
    )
    yield Paragraph(text(" ".join(filter(None, (visit + before, str(status.conditions)))), "muted"))
    yield from _scan_pictures(ranking, status, progress)
    if disagree(status.assessments):
        yield Paragraph(text("The assessments of this visit differ.", "strong"))
    yield from (Paragraph(wording.assessment_text(each)) for each in status.assessments)
    if status.findings:
        rows = [_row(ranking.snapshot, status, finding) for finding in status.findings]
        yield Table(("Point", "Found", "Level", "Change", "Against"), (0.26, 0.27, 0.18, 0.14, 0.15), rows)
    else:
        yield Paragraph([*wording.found_in(status), Run(".")])
    yield from (Paragraph(text(f"{remark}.", "strong")) for remark in status.remarks)
    notes = [*map(str, status.notes), *status.problems.values()]
    more = [f"{len(notes) - _MOST_NOTES} more notes are left out."] if notes[_MOST_NOTES:] else []
    if notes:
        yield Paragraph(text("\n".join([*notes[:_MOST_NOTES], *more]), "muted"))
    for finding in plotted:
        if finding.reading.info.id not in status.problems:
            yield _signal_picture(ranking, status, finding)
    yield from filter(None, (_trend_picture(trend) for trend in trends))
    if history := list(_earlier_assessments(ranking, status)):
        yield Heading("Earlier assessments", 2)
        yield from history


def trend_setups(status: AssetStatus, plotted: Sequence[Finding]) -> list[Setup]:
    """Return one setup for each point and tuning of the plotted findings, as a trend shows all phases."""
    by_point = {each.setup._replace(phase=""): each.setup for each in reversed(plotted)}
    return list(reversed(by_point.values())) if status.earlier or status.interval else []


def _row(snapshot: Snapshot, status: AssetStatus, finding: Finding) -> list[Line]:
    share = (
        f" in {finding.signals} of {finding.of_signals}" if finding.present and finding.of_signals > 1 else ""
    )
    found = [*wording.finding_name(finding), *text(share, "muted")]
    return [
        text(finding.setup.title or "–"),
        wording.and_possibly(snapshot, found, wording.doubted(snapshot, finding.reading) * finding.present),
        wording.level_of(finding),
        text("gone") if finding.change == "gone" else wording.change_of(finding),
        text(day_text(finding.before.day) if finding.before and status.earlier else ""),
    ]


def _scan_pictures(
    ranking: Ranking, status: AssetStatus, progress: Progress
) -> Iterator[Paragraph | PendingPicture]:
    try:
        scans = visit_traces(ranking.snapshot, status.visit, progress)
    except DamagedSamples as error:
        yield Paragraph(text(str(error), "muted"))
        return
    readings = [reading for group in status.groups.values() for reading in group]
    harmful = {reading.info for reading in readings if reading.verdict.harmful}
    for (scan, trace), *before in scans:
        tuned = tuned_recordings({reading.info for reading in readings}, scan.info.details)
        figure = ScanFigure(
            [
                (day_text(each.visit.day), its.frequency_hz, its.level)
                for each, its in ((scan, trace), *before)
            ],
            [(info.details.tuned_hz, info in harmful) for info in tuned if info.details.tuned_hz],
            trace.unit or "dB",
        )
        sentences = [
            f"{how_measured(trace)}.",
            "Simulated." * scan.info.details.simulated,
            "Dots are recordings, in red where harmful." * bool(tuned),
        ]
        for earlier, old in before:
            sentences += [_scan_change(changes_by_band(trace, old), earlier.visit.day), mismatch(trace, old)]
        title = " · ".join(filter(None, ("Scan", scan.info.details.point)))
        yield PendingPicture(figure, [Run(title, "strong"), Run(f" · {' '.join(filter(None, sentences))}")])


def _scan_change(bands: Sequence[BandChange], day: str) -> str:
    """Return the bands that rose. A fault may lift only a part of one, so its highest rise counts."""
    risen = ", ".join(
        f"up to {each.most_db:.0f} dB higher "
        f"from {with_prefix(each.low_hz, 'Hz', 3)} to {with_prefix(each.high_hz, 'Hz', 3)}"
        for each in bands
        if each.most_db >= CHANGED_FROM_DB
    )
    steady = f"no band has risen by {CHANGED_FROM_DB:g} dB"
    return f"Against {day_text(day)}: {risen or steady}." if bands else ""


def _signal_picture(ranking: Ranking, status: AssetStatus, finding: Finding) -> PendingPicture:
    snapshot, (info, _, _) = ranking.snapshot, finding.reading
    class_id = finding.label_class.id if finding.label_class else ""
    labels = [each for each in wording.experts_labels(snapshot, finding.reading) if each.class_id == class_id]

    def plotted(reading: Reading) -> PlottedSignal:
        search = PulseSearch.of(snapshot, reading.info, ranking.store.cache)
        return PlottedSignal(search, reading.channel, day_text(reading.day) if reading.day else "")

    marked = [label.span for label in labels if label.span and label.span != (0, info.length)]
    before = finding.before if finding.before and finding.before.info.id not in status.problems else None
    figure = SignalFigure(plotted(finding.reading)._replace(marked=marked), before and plotted(before))
    facts = (finding.setup.title, finding.level_text, moment_text(finding.reading.moment), info.title)
    experts = ", ".join(dict.fromkeys(label.expert for label in labels))
    sentences = (
        "· " + " · ".join(filter(None, facts)) + ".",
        "Simulated." * info.details.simulated,
        experts and f"Labelled by {experts}.",
        "Confirmed by inspection." * any(label.certainty == "confirmed" for label in labels),
        "The shaded stretch holds it." * bool(marked),
        *dict.fromkeys(f"“{label.note}”" for label in labels if label.note),
    )
    return PendingPicture(figure, joined([wording.finding_name(finding), *map(text, sentences)], " "))


def _trend_picture(trend: PointTrend) -> PendingPicture | None:
    phases = {}
    for phase, points in trend.phases.items():
        rows = [
            (
                each.moment,
                each.level.decibels,
                bool(each.reading.verdict.harmful),
                each.measurement.clipped,
                bool(each.gap),
            )
            for each in points
            if each.level and each.measurement
        ]
        if rows:
            phases[phase] = TrendLine(*zip(*rows, strict=True))
    if len({moment for line in phases.values() for moment in line.moments}) < 2:
        return None
    key = "Filled marks are harmful, and triangles clipped. A break means not measured or not comparable."
    title = " · ".join(filter(None, ("Over time", trend.setup._replace(phase="").title)))
    figure = TrendFigure(phases, "dBµV" if trend.setup.unit == "µV" else "dB, relative")
    return PendingPicture(figure, [Run(title, "strong"), Run(f". {key}")])


def _earlier_assessments(ranking: Ranking, status: AssetStatus) -> Iterator[Paragraph]:
    current = current_assessments(ranking.snapshot)
    for day in (*status.earlier, "") if status.visit.day else ():
        for each in current.get(status.visit._replace(day=day), ()):
            yield Paragraph(
                [Run(f"Visit of {day_text(day)}: " if day else ""), *wording.assessment_text(each)]
            )
