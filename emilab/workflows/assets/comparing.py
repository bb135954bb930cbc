"""Two to six signals side by side: their patterns on one scale, and how their levels differ."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.asset import Visit
from emilab.core.errors import EmilabError
from emilab.core.progress import Progress
from emilab.core.recording import Floats
from emilab.core.units import microvolts_per
from emilab.dsp.levels import Level
from emilab.learn.parallel import Cores
from emilab.workflows.analysis.detection import PulseSearch
from emilab.workflows.assets.changes import like_for_like
from emilab.workflows.assets.measuring import counted_pulses
from emilab.workflows.assets.pairing import mismatch, obstacles
from emilab.workflows.assets.ranking import Ranking
from emilab.workflows.assets.trends import colouring_class
from emilab.workflows.assets.verdicts import verdict_of
from emilab.workflows.assets.visits import AssetHistory, Reading

MOST_COMPARED = 6
SignalKey = tuple[str, int]
"""A recording's id and a channel."""


class ComparedSignal(NamedTuple):
    """`height` is in the setup's unit. `rise_db` is against the first signal, and None where `obstacle` says why."""

    reading: Reading
    class_id: str
    level: Level | None
    clipped: bool
    rise_db: float | None
    obstacle: str
    phase_deg: Floats
    height: Floats
    source: NDArray[np.int32] | None = None
    phase_bins: int = 0
    relative_phase: bool = True
    problem: str = ""


def compare(
    ranking: Ranking, keys: Sequence[SignalKey], class_ids: Sequence[str], progress: Progress
) -> list[ComparedSignal]:
    """Return the signals that still exist, measuring what is missing. Levels follow the first class found."""
    located = list(filter(None, (_located(ranking, key) for key in keys)))
    while True:
        compared = [_without_pulses(each, located[0], class_ids) for each in located]
        wanted = {key: each for history, _ in located for key, each in history.levels.wanted.items()}
        if not wanted:
            return [_with_pulses(ranking, each, progress) for each in compared]
        ranking.store.measure(ranking.snapshot, wanted, progress, Cores())
        for history, _ in located:
            history.levels.wanted.clear()


def with_previous_visit(ranking: Ranking, keys: Sequence[SignalKey]) -> list[SignalKey]:
    """Return the signals with the first one's counterpart at the visit before it in front, if it has one."""
    if located := _located(ranking, keys[0]):
        for _, readings in islice(located[0].paired(located[1].setup), 1):
            previous = readings[len(readings) // 2]
            rest = keys if len(keys) < MOST_COMPARED else (*keys[:-2], keys[-1])
            return list(dict.fromkeys([previous.key, *rest]))
    return list(keys)


def other_phases(ranking: Ranking, key: SignalKey) -> list[SignalKey]:
    """Return the signal with its recording's others or, if it is alone there, the visit's other phases or points."""
    if (located := _located(ranking, key)) is None:
        return []
    history, reading = located
    if len(reading.info.channels) > 1:
        return [(reading.info.id, channel) for channel in reading.info.channels][:MOST_COMPARED]
    own, groups = reading.setup, history.groups(history.visit.day)
    alike = [each for each in groups if each != own and not mismatch(own, each._replace(phase=own.phase))]
    phases = [each for each in alike if each.point == own.point] or alike
    return [key, *(groups[each][-1].key for each in phases)][:MOST_COMPARED]


def _located(ranking: Ranking, key: SignalKey) -> tuple[AssetHistory, Reading] | None:
    info, channel = ranking.snapshot.recordings.get(key[0]), key[1]
    if info is None or channel not in info.channels:
        return None
    verdict = verdict_of(ranking.snapshot, ranking.suggested, info, channel)
    return ranking.history(Visit.of(info.details)), Reading(info, channel, verdict)


def _without_pulses(
    own: tuple[AssetHistory, Reading], first: tuple[AssetHistory, Reading], class_ids: Sequence[str]
) -> ComparedSignal:
    (history, reading), setup = own, own[1].setup
    class_id = colouring_class(reading, class_ids)
    measured, pair = history.measurement(reading, class_id), like_for_like(own, first, class_id)
    conditions = (each.conditions(each.visit.day) for each in (history, first[0]))
    reasons = [mismatch(setup, first[1].setup._replace(phase=setup.phase)), *obstacles(setup, *conditions)]
    obstacle = "; ".join(filter(None, reasons))
    rise = pair[0].rise_from(pair[1]) if pair and own is not first and not obstacle else None
    level, clipped = (measured.level(setup.unit == "µV"), measured.clipped) if measured else (None, False)
    return ComparedSignal(reading, class_id, level, clipped, rise, obstacle, np.zeros(0), np.zeros(0))


def _with_pulses(ranking: Ranking, signal: ComparedSignal, progress: Progress) -> ComparedSignal:
    info, channel, _ = signal.reading
    try:
        found = PulseSearch.of(ranking.snapshot, info, ranking.store.cache).run(progress)[channel]
    except EmilabError as error:
        progress.check()
        return signal._replace(problem=str(error))
    kept = found.pulses[counted_pulses(found) & np.isfinite(found.pulses.phase_deg)]
    height = kept.height * (microvolts_per(info.unit(channel)) or 1.0)
    bins = round(info.rate_hz / found.mains.hz) * (info.details.layout == "prps")
    return signal._replace(
        phase_bins=bins,
        phase_deg=kept.phase_deg,
        height=height,
        source=kept.source,
        relative_phase=found.mains.relative,
    )
