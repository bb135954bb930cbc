"""What stands before and after a report's chapters: the first page, the list of recordings, and the method."""

from collections.abc import Iterator, Sequence
from datetime import date
from itertools import accumulate
from textwrap import wrap

from emilab import __version__
from emilab.core.asset import SEVERITIES
from emilab.core.snapshot import Snapshot
from emilab.core.units import counted, with_prefix
from emilab.workflows import guide
from emilab.workflows.assets.changes import CHANGED_FROM_DB
from emilab.workflows.assets.ranking import ORDER, AssetStatus
from emilab.workflows.assets.visits import Reading, day_text, moment_text
from emilab.workflows.report import wording
from emilab.workflows.report.blocks import (
    Block,
    Heading,
    Line,
    Paragraph,
    Picture,
    Run,
    Signature,
    Table,
    joined,
    text,
)
from emilab.workflows.report.cover import Cover, logo_picture
from emilab.workflows.report.coverage import Coverage

_MOST_LISTED, _FEWEST_ON_PAGE_ONE = 200, 3
# Page one's room for the facts, the summary and the assets, in the widest type that may stand in for Calibri.
_ROOM_MM, _LOGO_MM, _LINE_MM, _PADDING_MM, _LETTERS_ACROSS = 178, 22, 4.7, 1.5, 90
_HEADINGS, _WIDTHS = (
    ("Asset", "Found", "Level", "Change", "Severity", "Retest"),
    (0.22, 0.25, 0.14, 0.13, 0.14, 0.12),
)
_FACT_WIDTHS = (0.18, 0.82)
_METHOD = (
    "A level is the height that ten pulses a second reach, or a tenth of them if that is more, "
    "of the harmful source alone where it is separated. "
    "Without pulses it is the signal's RMS. Where a point has several recordings, the middle one counts.\n"
    "A change compares the same point, sensor and tuning with the visit before. "
    f"Less than {CHANGED_FROM_DB:g} dB is steady.\n"
    "A class is an expert's label unless it is marked. “Possible” means that an expert was unsure, or that experts "
    "differ. “Suggested” is a classifier's answer that no expert has checked. Severities are the experts' own."
)


def first_page(snapshot: Snapshot, coverage: Coverage, cover: Cover) -> Iterator[Block]:
    assets, days = coverage.assets, coverage.days
    if cover.logo:
        png, width = logo_picture(cover)
        yield Picture(png, width=width)
    yield Heading(cover.title, 0)
    readings = [reading for status in assets for reading in _readings(status)]
    infos = {reading.info for reading in readings}
    unreviewed = {each.info for each in readings if each.verdict.rest != "labelled"}
    experts = sorted({label.expert for each in readings for label in wording.experts_labels(snapshot, each)})
    simulated = sum(info.details.simulated for info in infos)
    facts = {
        "Client": cover.client,
        "Sites": ", ".join(sorted({status.asset.site for status in assets} - {""})),
        "Visit": " to ".join(map(day_text, dict.fromkeys(days[:1] + days[-1:]))),
        "Extent": f"{counted(len(infos), 'recording')} of {counted(len(assets), 'asset')}"
        + f", {len(unreviewed):,} not fully reviewed by an expert" * bool(unreviewed),
        "Reviewed by": ", ".join(experts),
        "Simulated": f"{counted(simulated, 'recording')}, which show no real plant" * bool(simulated),
    }
    stated = [[text(name, "muted"), text(value)] for name, value in facts.items() if value]
    yield Table((), _FACT_WIDTHS, stated)
    if cover.summary:
        yield Paragraph(text(cover.summary))
    yield Heading("Assets, worst first", 1)
    # The signature stays on page one, however many assets there are.
    room_mm = _ROOM_MM - _LOGO_MM * bool(cover.logo) - _height_mm([text(cover.summary)], [1])
    room_mm -= sum(_height_mm(row, _FACT_WIDTHS) for row in stated)
    rows = [_summary_row(status) for status in assets]
    fitting = sum(used <= room_mm for used in accumulate(_height_mm(row, _WIDTHS) for row in rows))
    rest = assets[(count := max(fitting, _FEWEST_ON_PAGE_ONE)) :]
    yield Table(_HEADINGS, _WIDTHS, rows[:count])
    if rest:
        graver = [status.severity for status in rest]
        rated = [
            [Run(f"{graver.count(key)} {SEVERITIES[key]}", key)]
            for key in ("critical", "high")
            if key in graver
        ]
        overleaf = text(f"The list goes on overleaf with {len(rest):,} more")
        yield Paragraph([*joined([overleaf, joined(rated, " and ")], ", among them "), Run(".")])
    yield Paragraph(text(ORDER, "muted"))
    legend = joined([text(name, key) for key, name in reversed(SEVERITIES.items())], "\u2003")
    yield Paragraph([Run("Severity, as the expert sees it: ", "muted"), *legend])
    if any(each.basis == "suggested" for status in assets for each in status.findings):
        yield Paragraph(text("Suggested: a classifier's answer that no expert has checked.", "suggested"))
    yield Signature(("Name", "Date", "Signature"))
    if rest:
        yield Heading("Assets, continued", 1, new_page=True)
        yield Table(_HEADINGS, _WIDTHS, rows[count:])


def not_visited(coverage: Coverage) -> Iterator[Block]:
    if coverage.left_out:
        yield Heading("Not visited this time", 1)
        rows = [
            [
                text(each.asset.full_title),
                text(day_text(each.visit.day)),
                wording.found_in(each),
                wording.severities(each.assessments),
            ]
            for each in coverage.left_out
        ]
        yield Table(("Asset", "Last visit", "Found then", "Severity then"), (0.3, 0.15, 0.35, 0.2), rows)


def recordings_list(snapshot: Snapshot, assets: Sequence[AssetStatus]) -> Iterator[Block]:
    rows = []
    for status in assets:
        readings = sorted(
            _readings(status), key=lambda each: (not each.verdict.harmful, each.verdict.complete)
        )
        for info, channel, verdict in readings[:_MOST_LISTED]:
            signal = f", {info.signals[channel].name}" if len(info.channels) > 1 else ""
            place = " · ".join(filter(None, (status.asset.title, info.details.point)))
            reading = Reading(info, channel, verdict)
            rows.append(
                [
                    text(place),
                    text(info.title + signal),
                    text(moment_text(reading.moment)),
                    wording.verdict_text(snapshot, reading),
                ]
            )
        if left_out := len(readings[_MOST_LISTED:]):
            rows.append(
                [text(status.asset.title), text(f"and {counted(left_out, 'more signal')}", "muted"), [], []]
            )
    if rows:
        yield Heading("Recordings", 1, new_page=True)
        yield Table(("Asset and point", "Recording", "Time", "Holds"), (0.26, 0.3, 0.18, 0.26), rows)


def method(assets: Sequence[AssetStatus]) -> Iterator[Block]:
    yield Heading("Method and instrument", 1)
    setups = {setup for status in assets for setup in status.groups}
    used = {
        "Instrument": {status.conditions.instrument for status in assets},
        "Sensors": {setup.sensor for setup in setups},
        "Sample rates": {with_prefix(setup.rate_hz, "Hz") for setup in setups},
        "Software": {f"emilab {__version__}, on {day_text(date.today().isoformat())}"},
    }
    stated = {name: ", ".join(sorted(values - {""})) or "not stated" for name, values in used.items()}
    yield Table((), _FACT_WIDTHS, [[text(name, "muted"), text(value)] for name, value in stated.items()])
    yield from (Paragraph(text(line)) for line in _METHOD.splitlines())
    for item in dict.fromkeys(item for status in assets for item in status.classes):
        if description := guide.description(item):
            yield Paragraph([Run(f"{item.name}. ", "strong"), Run(description)])


def _readings(status: AssetStatus) -> list[Reading]:
    return [reading for readings in status.groups.values() for reading in readings]


def _height_mm(row: Sequence[Line], widths: Sequence[float]) -> float:
    """Return about how high a table's row prints."""
    cells = ("".join(run.text for run in cell).splitlines() for cell in row)
    return _PADDING_MM + _LINE_MM * max(
        sum(len(wrap(line, round(_LETTERS_ACROSS * width))) or 1 for line in lines)
        for lines, width in zip(cells, widths, strict=True)
    )


def _summary_row(status: AssetStatus) -> list[Line]:
    leading = status.leading
    retest = min(filter(None, (each.retest for each in status.assessments)), default="")
    return [
        text(status.asset.full_title),
        joined([wording.found_in(status), *map(text, status.remarks)], "\n"),
        wording.level_of(leading) if leading and leading.change != "not measured" else [],
        wording.change_of(leading) if leading else [],
        wording.severities(status.assessments),
        text(retest and day_text(retest)),
    ]
