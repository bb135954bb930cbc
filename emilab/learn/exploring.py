"""What to label next while only one class has labels, and so no model can say."""

import time
from collections.abc import Sequence

import numpy as np

from emilab.core.progress import Progress
from emilab.learn.advice import farthest_first
from emilab.learn.items import ItemMaker, in_units_of_spread
from emilab.learn.ledger import IndexedRecording
from emilab.learn.method import Block

_MOST_RECORDINGS = 1000
# The next label may be waiting. Each run carries on where the last one stopped.
_SECONDS_A_RUN = 1.5


def least_familiar(
    maker: ItemMaker, entries: Sequence[IndexedRecording], progress: Progress
) -> tuple[str, ...]:
    """The ids of unlabelled recordings, each as far as can be from the labelled ones and those before it."""
    chosen = sorted(entries, key=lambda entry: (not entry.labels, entry.groups.recording))[:_MOST_RECORDINGS]
    due = time.monotonic() + _SECONDS_A_RUN
    for _ in maker.prepare(chosen, progress, "Analysing recordings"):
        if time.monotonic() > due:
            break
    signals = [
        (entry, item) for entry in chosen if entry in maker.prepared for item in maker.prepared[entry].signals
    ]
    is_open = np.array([not entry.labels for entry, _ in signals], bool)
    if not is_open.any():
        return ()
    means = maker.filled(
        Block([item for _, item in signals]), [entry for entry, _ in signals], progress
    ).means
    points = in_units_of_spread(means)(means)
    order = np.flatnonzero(is_open)[farthest_first(points[is_open], points[~is_open], np.ones(is_open.sum()))]
    return tuple(dict.fromkeys(signals[index][0].info.id for index in order))
