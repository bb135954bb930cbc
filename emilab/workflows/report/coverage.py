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
    """Return the visits of the ranking's day or, without one, those of the last `SURVEY_DAYS` of recordings."""
    statuses = [status for status in ranking.assets if chosen is None or status.asset in chosen]
    first = ranking.day or max((status.visit.day for status in statuses), default="")
    if not ranking.day:
        with suppress(ValueError, OverflowError):
            first = (date.fromisoformat(first) - timedelta(SURVEY_DAYS)).isoformat()
    earlier = [status for status in statuses if "" < status.visit.day < first]
    covered = [status for status in statuses if not "" < status.visit.day < first]
    if not covered:
        if not ranking.visits:
            raise EmilabError("There is nothing to report on: the project has no recordings.")
        if ranking.day:
            days = ", ".join(ranking.days[:12]) or "no known day"
            raise EmilabError(
                f"None of the chosen assets was visited on {ranking.day}. There are visits on {days}."
            )
        raise EmilabError("There is nothing to report on: choose at least one asset.")
    return Coverage(covered, earlier)
