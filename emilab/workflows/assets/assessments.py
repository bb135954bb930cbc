"""A project's assets, and the experts' assessments of their visits."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

from emilab.core.asset import SEVERITIES, Assessment, Asset, Conditions, Visit
from emilab.core.errors import EmilabError
from emilab.core.label import new_id, now
from emilab.core.names import natural_key
from emilab.core.snapshot import Snapshot
from emilab.project import edits
from emilab.project.project import Project


def assets_named(snapshot: Snapshot, sites: Collection[str], names: Collection[str]) -> list[Asset]:
    """Return the assets at any of the sites that have any of the names. Giving none allows all."""
    details = [info.details for info in snapshot.recordings.values()]
    details += [scan.details for scan in snapshot.scans.values() if not scan.removed]
    assets = sorted(set(map(Asset.of, details)), key=lambda asset: tuple(map(natural_key, asset)))
    for field, noun, wanted in (("site", "site", sites), ("name", "asset", names)):
        known = dict.fromkeys(getattr(asset, field) for asset in assets)
        if unknown := [name for name in wanted if name not in known]:
            others = ", ".join(list(filter(None, known))[:30]) or "none"
            raise EmilabError(f"There is no {noun} called “{unknown[0]}”. To choose from: {others}.")
        assets = [asset for asset in assets if not wanted or getattr(asset, field) in wanted]
    return assets


def assessment_history(snapshot: Snapshot, asset: Asset) -> list[Assessment]:
    """Return every version of every expert's assessments of the asset, the newest first."""
    versions = [each for each in snapshot.assessments.values() if each.visit.asset == asset]
    return sorted(versions, key=lambda each: each.when)[::-1]


def current_assessments(snapshot: Snapshot) -> dict[Visit, list[Assessment]]:
    """Return for each assessed visit the versions that nothing replaces, the newest first."""
    replaced = {earlier for each in snapshot.assessments.values() for earlier in each.replaces}
    by_visit: dict[Visit, list[Assessment]] = defaultdict(list)
    for each in sorted(snapshot.assessments.values(), key=lambda each: (each.when, each.id), reverse=True):
        if each.id not in replaced and any(verdict(each)):
            by_visit[each.visit].append(each)
    return dict(by_visit)


def gravest(assessments: Iterable[Assessment]) -> Assessment:
    """Return the one of the highest severity, and of those the first."""
    return max(assessments, key=lambda each: ["", *SEVERITIES].index(each.severity))


def verdict(assessment: Assessment) -> tuple[str, str, str]:
    """Return its severity, recommendation and retest date."""
    return assessment.severity, assessment.recommendation, assessment.retest


def disagree(assessments: Collection[Assessment]) -> bool:
    return len({verdict(each) for each in assessments}) > 1


def assess(
    project: Project, visit: Visit, severity: str, recommendation: str, retest: str, *, amending: str = ""
) -> str:
    """Save the expert's own assessment, and return its id. Other experts' stay as they are.

    It is a new version and an undo step, unless it is `amending` the current one, as while typing goes on.
    """
    project.refresh()
    own = own_assessments(project.snapshot, visit, project.expert)
    if {verdict(each) for each in own} == {(severity, recommendation, retest)}:
        return amending
    earlier = next((each for each in own if each.id == amending), None)
    if not (own or severity or recommendation or retest):
        return ""
    key, replaced = (amending, earlier.replaces) if earlier else (new_id(), tuple(each.id for each in own))
    version = Assessment(key, visit, project.expert, now(), severity, recommendation, retest, replaced)
    project.commit(f"Assess {visit.asset.title}", edits.put_record(version), undoable=not earlier)
    return key


def own_assessments(snapshot: Snapshot, visit: Visit, expert: str) -> list[Assessment]:
    """Return the expert's current ones, the newest first. Only a merge makes them several."""
    return [each for each in current_assessments(snapshot).get(visit, ()) if each.expert == expert]


def following_moves(snapshot: Snapshot, moved: Mapping[str, Visit]) -> Iterator[edits.Edit]:
    """Yield the edits that carry a visit's or an asset's records along when all its recordings go one way.

    `moved` has the new visit of each changed recording, by id.
    """
    visits: dict[Visit, set[Visit]] = defaultdict(set)
    assets: dict[Asset, set[Asset]] = defaultdict(set)
    for info in snapshot.recordings.values():
        old = Visit.of(info.details)
        visits[old].add(moved.get(info.id, old))
        assets[old.asset].add(moved.get(info.id, old).asset)

    def target(visit: Visit) -> Visit:
        if len(visits[visit]) == 1:
            return min(visits[visit])
        return visit._replace(asset=min(assets[visit.asset])) if len(assets[visit.asset]) == 1 else visit

    return carried_records(snapshot, target)


def carried_records(snapshot: Snapshot, target: Callable[[Visit], Visit]) -> Iterator[edits.Edit]:
    """Yield the edits that move scans, assessments, conditions and settings to their visits' targets.

    Conditions and settings that the target already has stay as they are.
    """
    for scan in snapshot.scans.values():
        if (new := target(old := Visit.of(scan.details))) != old:
            day = scan.details.visit if new.day == old.day else new.day
            details = scan.details._replace(site=new.asset.site, asset=new.asset.name, visit=day)
            yield from edits.put_record(scan._replace(details=details))
    of_visits: tuple[Assessment | Conditions, ...] = (
        *snapshot.assessments.values(),
        *snapshot.conditions.values(),
    )
    for record in of_visits:
        moved = record._replace(visit=target(record.visit))
        if moved != record and moved.id not in snapshot.conditions:
            yield from edits.put_record(moved)
    for settings in snapshot.assets.values():
        # As no visit has this day, settings move only with the whole asset.
        carried = settings._replace(asset=target(Visit(settings.asset, "any")).asset)
        if carried.id not in snapshot.assets:
            yield from edits.put_record(carried)
