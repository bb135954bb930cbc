"""A project's assets, and the expert's severity, recommendation and retest date for each."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import date
from typing import Any, NamedTuple

from emilab.core.errors import EmilabError
from emilab.core.label import now
from emilab.core.names import natural_key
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
    order = sorted(
        found, key=lambda asset: (natural_key(asset.site), not asset.name, natural_key(asset.name))
    )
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


def following_renames(snapshot: Snapshot, renamed: Mapping[str, Asset]) -> list[edits.Edit]:
    """Edits that carry an assessment along when all recordings of its asset get the same new site or name."""
    by_key: dict[str, dict[str, Any]] = {}
    for asset, infos in recordings_by_asset(snapshot).items():
        new_name, *others = {renamed.get(info.id, asset) for info in infos}
        stored = _by_site(snapshot, asset).get(asset.site)
        if stored and not others and new_name.site not in _by_site(snapshot, new_name):
            by_key.setdefault(_key(new_name), dict(_by_site(snapshot, new_name)))[new_name.site] = stored
    return [edits.set_setting(key, value) for key, value in by_key.items()]


def differing_assessments(ours: Snapshot, theirs: Snapshot) -> list[str]:
    """The titles of the assets that the other copy has assessed otherwise."""
    return [
        asset.title
        for asset in recordings_by_asset(theirs)
        if (their_own := assessment_of(theirs, asset)).expert
        and their_own[:3] != assessment_of(ours, asset)[:3]
    ]


def _key(asset: Asset) -> str:
    return f"finding/{asset.name}"


def _by_site(snapshot: Snapshot, asset: Asset) -> dict[str, Any]:
    value = snapshot.settings.get(_key(asset))
    return value if isinstance(value, dict) else {}


def _sites(snapshot: Snapshot, name: str) -> set[str]:
    return {info.details.site for info in snapshot.recordings.values() if info.details.asset == name}
