"""Which assets, at which visits, a report covers."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from emilab.core.asset import Asset
from emilab.core.errors import EmilabError
from emilab.workflows.assets.ranking import AssetStatus, Ranking

SURVEY_DAYS = 30


class Coverage(NamedTuple):
    """Both lists are worst first. `left_out` are the chosen assets that were last visited before this survey."""

    assets: Sequence[AssetStatus]
    left_out: Sequence[AssetStatus]

    @property
    def days(self) -> list[str]:
        return sorted({status.visit.day for status in self.assets} - {""})


def coverage_of(ranking: Ranking, chosen: Collection[Asset] | None) -> Coverage:
    """Return the visits of the `SURVEY_DAYS` up to the ranking's day or, without one, up to the newest."""
    statuses = [status for status in ranking.assets if chosen is None or status.asset in chosen]
    first = newest = max((status.visit.day for status in statuses), default="")
    if not ranking.visits:
        raise EmilabError("There is nothing to report on: the project has no recordings.")
    with suppress(ValueError, OverflowError):
        first = (date.fromisoformat(ranking.day or newest) - timedelta(SURVEY_DAYS)).isoformat()
    if ranking.day and (ranking.day not in ranking.days or newest < first):
        days = ", ".join(ranking.days[:12]) or "no known day"
        raise EmilabError(
            f"None of the chosen assets was visited on {ranking.day}. There are visits on {days}."
        )
    if not statuses:
        raise EmilabError("There is nothing to report on: choose at least one asset.")
    earlier = [status for status in statuses if "" < status.visit.day < first]
    return Coverage([status for status in statuses if not "" < status.visit.day < first], earlier)
