"""A project's assets, worst first: the one result that the Assets page, `emilab assets` and the report show."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from heapq import nlargest
from itertools import pairwise
from typing import Any, NamedTuple

from emilab.core.asset import SEVERITIES, Assessment, Asset, Conditions, Visit
from emilab.core.names import natural_key
from emilab.core.profile import LabelClass
from emilab.core.progress import Progress
from emilab.core.snapshot import FeatureCache, Snapshot, differing_keys
from emilab.learn.parallel import Cores
from emilab.learn.results import Predictions
from emilab.project.project import Project
from emilab.workflows.assets.assessments import current_assessments, disagree, gravest
from emilab.workflows.assets.changes import Finding, PairingNote, visit_findings
from emilab.workflows.assets.measuring import AssetLevels, LevelStore, Wanted, detectors, source_stamps
from emilab.workflows.assets.names import NearDuplicate, pairs_among
from emilab.workflows.assets.pairing import Setup
from emilab.workflows.assets.verdicts import BASES, Suggested, suggested_verdicts, verdict_of
from emilab.workflows.assets.visits import (
    AssetHistory,
    ByDay,
    Groups,
    moment_of,
    moment_text,
    visits_by_asset,
)
from emilab.workflows.watching.journal import time_without_arrivals

ORDER = (
    "Rising and new faults come first, then other faults, each by level plus rise; "
    "then what is not judged, and last what is gone or harmless."
)
MISSED_CAPTURES = 3
"""A station is silent, and a trend has a gap, after this many of its usual intervals."""
_RECENT_CAPTURES = 48
_MONITORED_FROM = timedelta(hours=3)


class AssetStatus(NamedTuple):
    """An asset at one visit. `findings` come worst first, and `assessments` are the current ones of that visit."""

    visit: Visit
    earlier: Sequence[str]
    """The days of the visits before, the latest first."""
    groups: Groups
    findings: Sequence[Finding]
    notes: Sequence[PairingNote]
    problems: Mapping[str, str]
    """Why a recording could not be measured, by its id."""
    unmeasured: Wanted
    conditions: Conditions
    last_capture: datetime | None
    interval: timedelta | None
    """The usual time between captures, for a line's station that captures round the clock."""
    silent: bool = False
    assessments: Sequence[Assessment] = ()

    @property
    def asset(self) -> Asset:
        return self.visit.asset

    @property
    def leading(self) -> Finding | None:
        return self.findings[0] if self.findings else None

    @property
    def classes(self) -> list[LabelClass]:
        """The harmful classes that are labelled or suggested at this visit, worst first."""
        return list({each.label_class: 0 for each in self.findings if each.present and each.label_class})

    @property
    def found(self) -> list[Finding]:
        """Each class that is not gone once, worst first, by the firmest that is known of it."""
        findings = [each for each in self.findings if each.change != "gone"]
        firmest = sorted(findings, key=lambda each: BASES.index(each.basis), reverse=True)
        return list({each.label_class or each.basis: each for each in (*findings, *firmest)}.values())

    @property
    def severity(self) -> str:
        """The gravest that an expert gave this visit, as a key of `SEVERITIES`, or nothing."""
        return gravest(self.assessments).severity if self.assessments else ""

    @property
    def severity_text(self) -> str:
        differs = ("differs",) * disagree(self.assessments)
        return ", ".join(filter(None, (SEVERITIES.get(self.severity), *differs)))

    @property
    def points(self) -> dict[Setup, list[Finding]]:
        """Each point, phase and tuning with its findings, worst first. Harmless ones come last, with none."""
        points: dict[Setup, list[Finding]] = {}
        for finding in self.findings:
            points.setdefault(finding.setup, []).append(finding)
        return points | {each: [] for each in sorted(self.groups, key=_by_title) if each not in points}

    def harmless_text(self, setup: Setup | None = None) -> str:
        """Return what to say of the asset, or of one of its setups, where it has no findings."""
        groups = [self.groups[setup]] if setup else self.groups.values()
        bases = {reading.verdict.rest for readings in groups for reading in readings}
        return "Nothing harmful" + " (suggested)" * ("suggested" in bases) if bases else "Scans only"

    @property
    def remarks(self) -> list[str]:
        """For a line: since when the station is silent, and since when each phase is harmful."""
        silence = [f"Silent since {moment_text(self.last_capture, year=False)}"] * self.silent
        return [*silence, *dict.fromkeys(each.since_text for each in self.findings if each.since)]

    @property
    def rank(self) -> tuple[int, bool, float]:
        """The worst sorts first. A silent station, or a visit of scans alone, counts as not judged."""
        otherwise = (2 if self.silent or not self.groups else 4, True, math.inf)
        return min([otherwise, *(each.rank for each in self.findings)])


@dataclass(frozen=True, eq=False)
class Ranking:
    """Every asset at its last visit up to `day`, or at its latest if that is empty, worst first."""

    snapshot: Snapshot
    day: str
    assets: Sequence[AssetStatus]
    days: Sequence[str]
    """Of all the project's visits, the latest first."""
    near_duplicates: Sequence[NearDuplicate]
    store: LevelStore = field(repr=False)
    visits: Mapping[Asset, ByDay] = field(repr=False)
    suggested: Suggested = field(repr=False)
    stamps: Mapping[str, str] = field(repr=False)

    @property
    def sites(self) -> dict[str, list[AssetStatus]]:
        """The assets of each site. A site ranks as its worst asset."""
        sites: dict[str, list[AssetStatus]] = {}
        for status in self.assets:
            sites.setdefault(status.asset.site, []).append(status)
        return sites

    @property
    def unmeasured(self) -> Wanted:
        return {key: each for status in self.assets for key, each in status.unmeasured.items()}

    def history(self, visit: Visit) -> AssetHistory:
        """Return the visit with those before it, for trends and comparisons."""
        levels = AssetLevels(self.store, self.snapshot, visit.asset, self.stamps)
        return AssetHistory(self.snapshot, self.suggested, levels, visit, self.visits[visit.asset])


class Ranker:
    """Keeps a ranking up to date by working only on the assets that changed. For one thread at a time."""

    def __init__(self, cache: FeatureCache) -> None:
        self.store = LevelStore(cache)
        self._last: Ranking | None = None
        self._predictions: Sequence[Predictions] = ()

    def rank(
        self,
        snapshot: Snapshot,
        predictions: Sequence[Predictions] = (),
        day: str = "",
        waited: timedelta = timedelta(0),
    ) -> Ranking:
        """Return the ranking from the levels that are known. `store.measure` fills in its `unmeasured`.

        `waited` is how long a watched folder has brought nothing, which counts towards every station's silence.
        """
        last = self._last

        def same(*names: str) -> bool:
            return last is not None and all(getattr(last.snapshot, n) is getattr(snapshot, n) for n in names)

        visits = last.visits if last and same("recordings", "scans") else visits_by_asset(snapshot)
        stamps = last.stamps if last and same("sources") else source_stamps(snapshot)
        is_known = same("classes") and tuple(predictions) == self._predictions
        suggested = last.suggested if last and is_known else suggested_verdicts(predictions, snapshot.classes)
        uses = {asset: sum(map(len, by_day.values())) for asset, by_day in visits.items()}
        days = sorted({each for by_day in visits.values() for each in by_day if each}, reverse=True)
        statuses: list[AssetStatus] = []
        ranking = Ranking(
            snapshot, day, statuses, days, pairs_among(snapshot, uses), self.store, visits, suggested, stamps
        )
        kept = {}
        # Only labels, details and suggestions change often enough to be followed asset by asset.
        alike = same("classes", "conditions", "assets", "scans")
        if last and alike and last.day == day and detectors(last.snapshot) == detectors(snapshot):
            changed = _changed_assets(last, ranking)
            kept = {
                each.asset: each
                for each in last.assets
                if not (each.asset in changed or each.unmeasured or each.problems)
            }
        found = [kept.get(asset) or _status(ranking, asset) for asset in visits]
        statuses += _ranked([each for each in found if each], snapshot, timedelta(0) if day else waited)
        self._last, self._predictions = ranking, tuple(predictions)
        return ranking


def rank_assets(
    project: Project, predictions: Sequence[Predictions], progress: Progress, day: str = ""
) -> Ranking:
    """Return the ranking with all the levels that it needs, measured on every core."""
    ranker, snapshot, waited = Ranker(project.cache), project.snapshot, time_without_arrivals(project.folder)
    while wanted := (ranking := ranker.rank(snapshot, predictions, day, waited)).unmeasured:
        ranker.store.measure(snapshot, wanted, progress, Cores.available(beside_window=False))
    return ranking


def project_ranking(project: Project, progress: Progress, day: str = "") -> Ranking:
    """Return the measured ranking with the suggestions of the project's own models, as the window has them."""
    from emilab.workflows.training.models import project_predictions

    snapshot = project.snapshot
    # A model has nothing to add where every signal is labelled in full.
    infos = snapshot.recordings.values()
    open_ = {
        each.profile
        for each in infos
        for c in each.channels
        if verdict_of(snapshot, {}, each, c).rest != "labelled"
    }
    predictions = [project_predictions(project, profile, progress) for profile in sorted(open_)]
    return rank_assets(project, predictions, progress, day)


def _status(ranking: Ranking, asset: Asset) -> AssetStatus | None:
    """Return None for an asset that was first visited after the ranking's day."""
    by_day = ranking.visits[asset]
    days = sorted((each for each in by_day if not ranking.day or "" < each <= ranking.day), reverse=True)
    if not days:
        return None
    history = ranking.history(Visit(asset, days[0]))
    findings, notes = visit_findings(history, with_undated=days[0] == max(by_day))
    return AssetStatus(
        history.visit,
        history.earlier,
        history.groups(days[0]),
        findings,
        notes,
        history.levels.problems,
        history.levels.wanted,
        history.conditions(days[0]),
        *_cadence(by_day, days),
    )


def _cadence(by_day: ByDay, days: Sequence[str]) -> tuple[datetime | None, timedelta | None]:
    """Return the time of a station's last capture, and the interval that nine in ten of its recent ones keep."""
    moments: set[datetime] = set()
    for day in days:
        moments.update(filter(None, (moment_of(info) for info in by_day[day] if info.profile == "line")))
        if not moments or len(moments) >= _RECENT_CAPTURES:
            break
    recent = nlargest(_RECENT_CAPTURES, moments)
    if len(recent) <= MISSED_CAPTURES or recent[0] - recent[-1] < _MONITORED_FROM:
        return max(recent, default=None), None
    # An outage would stretch a mean, and bursts of captures would shrink a median.
    intervals = sorted(later - earlier for later, earlier in pairwise(recent))
    return recent[0], intervals[(len(intervals) - 1) * 9 // 10]


def _ranked(statuses: list[AssetStatus], snapshot: Snapshot, waited: timedelta) -> list[AssetStatus]:
    """Silence is told on the stations' own clocks, which need not agree with this computer's."""
    now = max((each.last_capture for each in statuses if each.last_capture), default=datetime.min) + waited
    assessed = current_assessments(snapshot)

    def is_silent(status: AssetStatus) -> bool:
        last, interval = status.last_capture, status.interval
        return bool(last and interval and now - last > MISSED_CAPTURES * interval)

    completed = (
        each._replace(silent=is_silent(each), assessments=assessed.get(each.visit, ())) for each in statuses
    )
    return sorted(completed, key=lambda each: (each.rank, *map(natural_key, each.asset)))


def _changed_assets(old: Ranking, new: Ranking) -> set[Asset]:
    before, after = old.snapshot, new.snapshot
    ids = {*after.changed_since(before), *(key for key, _ in old.stamps.items() ^ new.stamps.items())}
    suggested: tuple[Mapping[Any, object], ...] = old.suggested, new.suggested
    ids.update(signal[0] for signal in differing_keys(*suggested))
    return {
        Asset.of(each.recordings[key].details)
        for each in (before, after)
        for key in ids
        if key in each.recordings
    }


def _by_title(setup: Setup) -> tuple[str, float, str]:
    return natural_key(setup.point), setup.tuned_hz or 0.0, setup.phase
