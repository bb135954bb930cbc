"""The table of orders that the queue can have."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from emilab.core.names import natural_key
from emilab.core.recording import RecordingInfo
from emilab.learn import ranking
from emilab.learn.results import Predictions, SignalRef
from emilab.workflows.review.visible import VisibleState

_BLANK_LAST = "\U0010ffff"


class Order(NamedTuple):
    """By a `key` of each recording, or by a model's `ranking`, or else as imported."""

    text: str
    key: Callable[[VisibleState, RecordingInfo], str] | None = None
    ranking: Callable[[Predictions], Sequence[str]] | None = None

    @property
    def by_model(self) -> bool:
        return self.ranking is not None


def _label(visible: VisibleState, info: RecordingInfo) -> str:
    classes = visible.classes_of(info) if info.id in visible.snapshot.labels else ()
    return classes[0].name.casefold() if classes else _BLANK_LAST


def _suspects(suggestions: Predictions) -> list[str]:
    return [suspect.recording_id for suspect in ranking.suspect_labels(suggestions)]


ORDERS = {
    "import": Order("Order: as added"),
    "useful": Order("Most useful to label first", ranking=lambda found: found.most_useful),
    "harmful": Order("Most likely harmful first", ranking=ranking.most_harmful_first),
    "suspect": Order("Suspect labels first", ranking=_suspects),
    "suggestion": Order("By suggestion", ranking=ranking.by_suggested_class),
    "name": Order("By name", key=lambda _, info: natural_key(info.title)),
    "asset": Order("By asset", key=lambda _, info: natural_key(info.details.asset) or _BLANK_LAST),
    "time": Order("By time", key=lambda _, info: info.details.time or _BLANK_LAST),
    "label": Order("By label", key=_label),
}


def ordered(visible: VisibleState, ids: list[str], name: str) -> list[str]:
    """Return the ids in that order. A model ranks each profile apart, and unranked recordings come last."""
    order = ORDERS[name]
    if key := order.key:
        infos = filter(None, map(visible.info, ids))
        return [info.id for info in sorted(infos, key=lambda info: key(visible, info))]
    if order.ranking is None:
        return ids
    ranks: dict[str, int] = {}
    for suggestions in visible.suggestions.values():
        for recording_id in order.ranking(suggestions):
            ranks.setdefault(recording_id, len(ranks))
    return sorted(filter(ranks.__contains__, ids), key=ranks.__getitem__) + [
        each for each in ids if each not in ranks
    ]


def places_of_interest(visible: VisibleState, name: str) -> list[SignalRef]:
    """Return the signals or spans that the order is about, where it is about less than whole recordings."""
    if name != "suspect":
        return []
    return [suspect for each in visible.suggestions.values() for suspect in ranking.suspect_labels(each)]
