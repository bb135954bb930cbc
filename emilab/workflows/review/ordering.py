"""The table of orders that the queue can have."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from emilab.core.names import natural_key
from emilab.core.recording import RecordingInfo
from emilab.learn import advice
from emilab.learn.results import SignalRef, Suggestions
from emilab.workflows.review.visible import VisibleState

_BLANK_LAST = "\U0010ffff"


class Order(NamedTuple):
    """By a `key` of each recording, or by a model's `ranking`, or else as imported."""

    text: str
    key: Callable[[VisibleState, RecordingInfo], str] | None = None
    ranking: Callable[[Suggestions], list[str]] | None = None

    @property
    def by_model(self) -> bool:
        return self.ranking is not None


def _label(outlook: VisibleState, info: RecordingInfo) -> str:
    classes = outlook.classes_of(info) if info.id in outlook.snapshot.labels else ()
    return classes[0].name.casefold() if classes else _BLANK_LAST


def _by_suggested_class(suggestions: Suggestions) -> list[str]:
    shares = suggestions.probabilities
    if not shares.size:
        return []
    best = shares.argmax(axis=1)
    rows = np.lexsort((-shares.max(axis=1), best, ~suggestions.harmful[best], ~suggestions.unlike))
    return [suggestions.signals[row][0] for row in rows.tolist()]


def _suspects(suggestions: Suggestions) -> list[str]:
    return [suspect.place.recording_id for suspect in advice.suspect_labels(suggestions)]


ORDERS = {
    "import": Order("Order: as added"),
    "useful": Order("Most useful to label first", ranking=advice.most_useful_first),
    "harmful": Order("Most likely harmful first", ranking=advice.most_harmful_first),
    "suspect": Order("Suspect labels first", ranking=_suspects),
    "suggestion": Order("By suggestion", ranking=_by_suggested_class),
    "name": Order("By name", key=lambda _, info: natural_key(info.title)),
    "asset": Order("By asset", key=lambda _, info: natural_key(info.details.asset) or _BLANK_LAST),
    "time": Order("By time", key=lambda _, info: info.details.time or _BLANK_LAST),
    "label": Order("By label", key=_label),
}


def ordered(outlook: VisibleState, ids: list[str], name: str) -> list[str]:
    """Recordings that the model does not rank come last. The profiles stay apart, since their keys differ."""
    order = ORDERS[name]
    if key := order.key:
        infos = filter(None, map(outlook.info, ids))
        return [info.id for info in sorted(infos, key=lambda info: key(outlook, info))]
    if order.ranking is None:
        return ids
    ranks: dict[str, int] = {}
    for suggestions in outlook.suggestions.values():
        for recording_id in order.ranking(suggestions):
            ranks.setdefault(recording_id, len(ranks))
    return sorted(filter(ranks.__contains__, ids), key=ranks.__getitem__) + [
        each for each in ids if each not in ranks
    ]


def places_of_interest(outlook: VisibleState, name: str) -> list[SignalRef]:
    """The signals or spans that the order is about, where it is about less than whole recordings."""
    if name != "suspect":
        return []
    return [suspect.place for each in outlook.suggestions.values() for suspect in advice.suspect_labels(each)]
