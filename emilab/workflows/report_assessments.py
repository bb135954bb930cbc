"""A project's assets, and the expert's severity, recommendation and retest date for each."""

import re
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from datetime import date
from typing import Any, NamedTuple

from emilab.core.errors import EmilabError
from emilab.core.label import now
from emilab.core.recording import RecordingInfo
from emilab.core.snapshot import Snapshot
from emilab.project import edits
from emilab.project.project import Project

SEVERITIES = {"none": "No concern", "low": "Low", "medium": "Medium", "high": "High", "critical": "Critical"}
"""From the mildest to the worst."""


class Asset(NamedTuple):
    """Two sites may each have a "T1". The recordings of a site that name no asset form one without a name."""

    site: str
    name: str

    @property
    def title(self) -> str:
        return self.name or "No asset named"


class Assessment(NamedTuple):
    """`severity` is a key of `SEVERITIES`, or empty until an expert chooses. `expert` last changed it."""

    severity: str = ""
    recommendation: str = ""
    retest: date | None = None
    expert: str = ""
    when: str = ""


def recordings_by_asset(snapshot: Snapshot) -> dict[Asset, list[RecordingInfo]]:
    """In the order of site and name, with T2 before T10."""
    found: dict[Asset, list[RecordingInfo]] = defaultdict(list)
    for info in snapshot.recordings.values():
        found[Asset(info.details.site, info.details.asset)].append(info)
    order = sorted(found, key=lambda asset: (_natural(asset.site), not asset.name, _natural(asset.name)))
    return {asset: found[asset] for asset in order}


def assets_named(snapshot: Snapshot, sites: Collection[str], names: Collection[str]) -> list[Asset]:
    """Those at any of the sites that have any of the names. Giving none allows all."""
    assets = list(recordings_by_asset(snapshot))
    for field, noun, wanted in (("site", "site", sites), ("name", "asset", names)):
        known = dict.fromkeys(getattr(asset, field) for asset in assets)
        if unknown := [name for name in wanted if name not in known]:
            others = ", ".join(list(filter(None, known))[:30]) or "none"
            raise EmilabError(f"There is no {noun} called “{unknown[0]}”. To choose from: {others}.")
        assets = [asset for asset in assets if not wanted or getattr(asset, field) in wanted]
    return assets


def assessment_of(snapshot: Snapshot, asset: Asset) -> Assessment:
    by_site = _by_site(snapshot, asset)
    # One written before the site was filled in still holds, unless it could be meant for another site.
    before_site = asset.site not in by_site and "" in by_site and _sites(snapshot, asset.name) == {asset.site}
    stored = by_site.get("" if before_site else asset.site)
    if not isinstance(stored, dict):
        return Assessment()
    severity, recommendation, retest_text, expert, when = (
        str(stored.get(field) or "") for field in Assessment._fields
    )
    retest = None
    with suppress(ValueError):
        retest = date.fromisoformat(retest_text)
    return Assessment(severity if severity in SEVERITIES else "", recommendation, retest, expert, when)


def assess(project: Project, asset: Asset, severity: str, recommendation: str, retest: date | None) -> None:
    """On disk on return. It is no undo step: undoing a label must never take back a text unseen."""
    if assessment_of(project.snapshot, asset)[:3] == (severity, recommendation, retest):
        return
    stored = Assessment(severity, recommendation, None, project.expert, now())._asdict()
    stored["retest"] = retest and retest.isoformat()
    project.refresh()
    value = _by_site(project.snapshot, asset) | {asset.site: stored}
    project.commit(f"Assess {asset.title}", [edits.set_setting(_key(asset), value)], undoable=False)


def _key(asset: Asset) -> str:
    return f"finding/{asset.name}"


def _by_site(snapshot: Snapshot, asset: Asset) -> dict[str, Any]:
    value = snapshot.settings.get(_key(asset))
    return value if isinstance(value, dict) else {}


def _sites(snapshot: Snapshot, name: str) -> set[str]:
    return {info.details.site for info in snapshot.recordings.values() if info.details.asset == name}


def _natural(text: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(12), text.casefold())
