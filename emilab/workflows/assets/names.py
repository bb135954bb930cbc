"""Names of sites and assets that differ only in spelling, such as "t1" and "T 1"."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from emilab.core.asset import Asset
from emilab.core.snapshot import Snapshot
from emilab.project import edits
from emilab.workflows.analysis.detection import asset_settings
from emilab.workflows.assets.assessments import carried_records


class NearDuplicate(NamedTuple):
    """A spelling, and the usual one that it resembles. Two sites are given as assets without a name."""

    odd: Asset
    usual: Asset

    @property
    def question(self) -> str:
        if not self.odd.name:
            return f"Are “{self.odd.site}” and “{self.usual.site}” the same site?"
        where = f" at {self.usual.site}" if self.usual.site else ""
        return f"Are “{self.odd.name}” and “{self.usual.name}”{where} the same asset?"

    def respell(self, asset: Asset) -> Asset:
        """Return the asset as it is called once the two are joined."""
        if self.odd.name:
            return self.usual if asset == self.odd else asset
        return asset._replace(site=self.usual.site) if asset.site == self.odd.site else asset


def near_duplicates(snapshot: Snapshot, new: Iterable[Asset]) -> list[NearDuplicate]:
    """Return the pairs to ask about that `new` names would make, sites first.

    The usual spelling is the one that the project uses most. Ask again after each answer, since joining two
    sites can bring two assets together.
    """
    known = Counter(Asset.of(info.details) for info in snapshot.recordings.values())
    known.update(Asset.of(scan.details) for scan in snapshot.scans.values() if not scan.removed)
    old = {*known, *(Asset(asset.site, "") for asset in known)}
    added = {asset: 0 for asset, _ in Counter(new).most_common() if asset not in known}
    return [pair for pair in pairs_among(snapshot, {**known, **added}) if pair.odd not in old]


def pairs_among(snapshot: Snapshot, uses: Mapping[Asset, int]) -> list[NearDuplicate]:
    """Return the near-duplicates among assets, given how often each is used."""
    sites: Counter[Asset] = Counter()
    for asset, count in uses.items():
        sites[Asset(asset.site, "")] += count
    alike: dict[tuple[str | None, str], list[Asset]] = defaultdict(list)
    for site, _ in sites.most_common():
        alike[None, spelling(site.site)].append(site)
    for asset in sorted(uses, key=lambda asset: -uses[asset]):
        if asset.name:
            alike[asset.site, spelling(asset.name)].append(asset)
    return [pair for (_, key), group in alike.items() if key for pair in _unsettled(snapshot, group)]


def keep_apart(snapshot: Snapshot, pair: NearDuplicate) -> list[edits.Edit]:
    """Return the edits that note that the two are different, so that nobody is asked again."""
    settings = asset_settings(snapshot, pair.odd)
    others = (*settings.distinct_from, pair.usual.name or pair.usual.site)
    return edits.put_record(settings._replace(distinct_from=others))


def join(snapshot: Snapshot, pair: NearDuplicate) -> list[edits.Edit]:
    """Return the edits that give the usual spelling to everything that has the odd one."""
    changes = []
    for info in (*snapshot.recordings.values(), *snapshot.removed.values()):
        old = Asset.of(info.details)
        if (new := pair.respell(old)) != old:
            field, name = ("asset", new.name) if pair.odd.name else ("site", new.site)
            changes.append(edits.set_detail(info.id, field, name))
    return [
        *changes,
        *carried_records(snapshot, lambda visit: visit._replace(asset=pair.respell(visit.asset))),
    ]


@lru_cache(maxsize=4096)
def spelling(name: str) -> str:
    """Return the name without case, accents, punctuation or leading zeros. "T1-1" and "T11" stay apart."""
    words = re.findall(r"\d+|[^\W_]", unicodedata.normalize("NFKD", name).casefold())
    return " ".join(str(int(word)) if word.isdecimal() else word for word in words)


def _unsettled(snapshot: Snapshot, alike: list[Asset]) -> Iterator[NearDuplicate]:
    def apart(one: Asset, other: Asset) -> bool:
        return (other.name or other.site) in asset_settings(snapshot, one).distinct_from

    for index, odd in enumerate(alike):
        open_ = (usual for usual in alike[:index] if not (apart(odd, usual) or apart(usual, odd)))
        if (usual := next(open_, None)) is not None:
            yield NearDuplicate(odd, usual)
