"""A point's levels over time, phase by phase, and the captures of a line's stations."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from emilab.core.progress import Progress
from emilab.dsp.levels import Level
from emilab.learn.parallel import Cores
from emilab.workflows.assets.measuring import Measurement, Wanted
from emilab.workflows.assets.pairing import Setup, counterpart, obstacles
from emilab.workflows.assets.ranking import MISSED_CAPTURES, AssetStatus, Ranking
from emilab.workflows.assets.visits import Reading

GRID_DAYS = 7


class TrendPoint(NamedTuple):
    """One signal. `class_id` is the class that colours it, harmful if it has any, and empty if not judged."""

    reading: Reading
    moment: datetime
    class_id: str
    measurement: Measurement | None
    level: Level | None
    gap: str
    """Why no line should join it to the point before, or nothing."""


class PointTrend(NamedTuple):
    """The signals at one point and tuning, by phase and in order of time, up to the visit."""

    setup: Setup
    phases: dict[str, list[TrendPoint]]
    unmeasured: Wanted


def trend_of(ranking: Ranking, status: AssetStatus, setup: Setup) -> PointTrend:
    """Return the trend from the levels that are known. It follows the setup's worst class where that is found."""
    history = ranking.history(status.visit)
    days = [*reversed(history.earlier if status.asset.name else ()), status.visit.day]
    followed = [each.label_class.id for each in status.findings if each.label_class and each.setup == setup]
    phases: dict[str, list[TrendPoint]] = {}
    for phase in sorted({each.phase for day in days for each in history.groups(day)}):
        points: list[TrendPoint] = []
        gap, last_day = "", None
        for day in days:
            groups = history.groups(day)
            if (own := counterpart(setup._replace(phase=phase), groups)) is None:
                gap = "Not measured at the visit before"
                continue
            if last_day and (found := obstacles(own, history.conditions(day), history.conditions(last_day))):
                gap = f"Not comparable: {'; '.join(found)}"
            last_day = day
            for reading in groups[own]:
                if moment := reading.moment:
                    if (
                        points
                        and status.interval
                        and moment - points[-1].moment > MISSED_CAPTURES * status.interval
                    ):
                        gap = "No captures"
                    class_id = colouring_class(reading, followed)
                    measured = history.measurement(reading, class_id)
                    level = measured.level(own.unit == "µV") if measured else None
                    points.append(
                        TrendPoint(reading, moment, class_id, measured, level, gap if points else "")
                    )
                    gap = ""
        if points:
            phases[phase] = points
    return PointTrend(setup, phases, history.levels.wanted)


def measured_trends(
    ranking: Ranking, wanted: Sequence[tuple[AssetStatus, Setup]], progress: Progress
) -> list[PointTrend]:
    """Return the trends with all their levels, measured on every core."""
    missing = {key: each for pair in wanted for key, each in trend_of(ranking, *pair).unmeasured.items()}
    ranking.store.measure(ranking.snapshot, missing, progress, Cores.available(beside_window=False))
    return [trend_of(ranking, *pair) for pair in wanted]


def colouring_class(reading: Reading, preferred: Sequence[str] = ()) -> str:
    """Return the id of the class that stands for the signal. A harmless one does only if all of it is judged."""
    verdict = reading.verdict
    harmful = [each for each in preferred if each in verdict.harmful] or list(verdict.harmful)
    return next(iter(harmful or (verdict.harmless if verdict.complete else ())), "")


def recent_captures(ranking: Ranking, status: AssetStatus) -> dict[str, list[Reading]]:
    """Return by phase a station's signals of the `GRID_DAYS` up to the newest capture of any, in order of time."""
    until = max(filter(None, (each.last_capture for each in ranking.assets)))
    history, first = ranking.history(status.visit), (until - timedelta(GRID_DAYS - 1)).date().isoformat()
    phases: dict[str, list[Reading]] = {}
    for day in (*reversed(history.earlier), status.visit.day):
        for setup, readings in history.groups(day).items() if day >= first else ():
            if setup.kind[0] == "line":
                phases.setdefault(setup.phase, []).extend(readings)
    return dict(sorted(phases.items()))
