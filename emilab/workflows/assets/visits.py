"""One asset's signals, visit by visit, with what is known of each and its level."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime, time
from typing import NamedTuple

from emilab.core.asset import Asset, Conditions, Visit
from emilab.core.recording import RecordingInfo
from emilab.core.snapshot import Snapshot
from emilab.workflows.assets.measuring import AssetLevels, Measurement, part_of
from emilab.workflows.assets.pairing import Setup, counterpart, setups_of
from emilab.workflows.assets.verdicts import SignalVerdict, Suggested, verdict_of

ByDay = Mapping[str, list[RecordingInfo]]


class Reading(NamedTuple):
    """One signal of a recording, and what is known of it."""

    info: RecordingInfo
    channel: int
    verdict: SignalVerdict

    @property
    def key(self) -> tuple[str, int]:
        return self.info.id, self.channel

    @property
    def setup(self) -> Setup:
        return dict(setups_of(self.info))[self.channel]

    @property
    def day(self) -> str:
        return Visit.of(self.info.details).day

    @property
    def moment(self) -> datetime | None:
        return moment_of(self.info)


Groups = dict[Setup, list[Reading]]
"""One visit's signals by their setup, each list in order of time."""


class AssetHistory:
    """An asset's visits up to one day. A visit's signals are judged when they are first asked for."""

    def __init__(
        self, snapshot: Snapshot, suggested: Suggested, levels: AssetLevels, visit: Visit, by_day: ByDay
    ) -> None:
        self.snapshot, self.levels, self.visit = snapshot, levels, visit
        self.earlier = sorted((day for day in by_day if "" < day < visit.day), reverse=True)
        """The days of the visits before, the latest first."""
        self._suggested, self._by_day = suggested, by_day
        self._groups: dict[str, Groups] = {}

    def groups(self, day: str) -> Groups:
        if day not in self._groups:
            groups: Groups = defaultdict(list)
            for info in sorted(self._by_day.get(day, ()), key=lambda info: info.details.time):
                for channel, setup in setups_of(info):
                    verdict = verdict_of(self.snapshot, self._suggested, info, channel)
                    groups[setup].append(Reading(info, channel, verdict))
            self._groups[day] = dict(groups)
        return self._groups[day]

    def paired(self, setup: Setup) -> Iterator[tuple[Setup, list[Reading]]]:
        """Yield the setup's counterpart and its signals at each earlier visit that has one, the latest first."""
        for day in self.earlier if self.visit.asset.name else ():
            if other := counterpart(setup, self.groups(day)):
                yield other, self.groups(day)[other]

    def conditions(self, day: str) -> Conditions:
        return conditions_of(self.snapshot, Visit(self.visit.asset, day))

    def measurement(self, reading: Reading, class_id: str = "") -> Measurement | None:
        """Return that of the class's own part of the signal, or None while it is not measured."""
        return self.levels.get(reading.info, reading.channel, part_of(self.snapshot, *reading, class_id))


def conditions_of(snapshot: Snapshot, visit: Visit) -> Conditions:
    blank = Conditions(visit)
    return snapshot.conditions.get(blank.id, blank) if snapshot.conditions else blank


def visits_by_asset(snapshot: Snapshot) -> dict[Asset, dict[str, list[RecordingInfo]]]:
    """Return each asset's recordings by the day of their visit. A visit of scans alone has an empty list."""
    grouped: dict[tuple[str, str, str], list[RecordingInfo]] = defaultdict(list)
    for info in snapshot.recordings.values():
        at = info.details
        # `Visit.of`, less its two named tuples, which would take most of the time.
        grouped[at.site, at.asset, at.visit or at.time[:10]].append(info)
    assets: dict[Asset, dict[str, list[RecordingInfo]]] = defaultdict(dict)
    for (site, name, day), infos in grouped.items():
        assets[Asset(site, name)][day] = infos
    for visit in (Visit.of(scan.details) for scan in snapshot.scans.values() if not scan.removed):
        assets[visit.asset].setdefault(visit.day, [])
    return dict(assets)


def moment_of(info: RecordingInfo) -> datetime | None:
    """Return its time as the clock on site showed it, or else the start of its visit's day."""
    try:
        return datetime.fromisoformat(info.details.time or info.details.visit).replace(tzinfo=None)
    except ValueError:
        return None


def day_text(day: str) -> str:
    """Return "3 Nov 2026" for "2026-11-03": a month as a word reads the same in every country."""
    try:
        parsed = datetime.fromisoformat(day)
    except ValueError:
        return day or "no date"
    return f"{parsed.day} {parsed:%b %Y}"


def moment_text(moment: datetime | None, *, year: bool = True) -> str:
    """Return such as "3 Nov 2026 14:00". Midnight is left out, as it may stand for the whole day."""
    if moment is None:
        return "no date"
    return (
        f"{moment.day} {moment:%b}"
        + f" {moment:%Y}" * year
        + f" {moment:%H:%M}" * (moment.time() != time.min)
    )
