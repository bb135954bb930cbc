"""What the model can add about the selection: its suggestion for a span, and labelled signals like it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from emilab.core.errors import EmilabError
from emilab.core.profile import LabelClass
from emilab.core.progress import Progress
from emilab.core.recording import RecordingInfo, Span
from emilab.core.snapshot import Snapshot
from emilab.learn import ranking
from emilab.learn.dataset import Matrix
from emilab.learn.results import Predictions, SignalRef, Suggestion

SIMILAR_SHOWN = 3
_OUTLINE_COLUMNS = 96
_OUTLINE_SAMPLES = 1_000_000


class SpanSuggestion(NamedTuple):
    place: SignalRef
    suggestion: Suggestion | None

    def is_of(self, recording_id: str, channel: int) -> bool:
        return self.place[:2] == (recording_id, channel)

    def over(self, span: Span) -> Suggestion | None:
        return self.suggestion if span == self.place.span else None


class Lookalike(NamedTuple):
    """A labelled signal or span, or with no place an example from a model file."""

    place: SignalRef | None
    info: RecordingInfo | None
    title: str
    label_class: LabelClass
    outline: Matrix


def span_suggestion(
    snapshot: Snapshot, predictions: Predictions, place: SignalRef, progress: Progress
) -> Suggestion | None:
    """Return the suggestion for a span, judged by itself as a labelled span is."""
    info, model = snapshot.recordings.get(place.recording_id), predictions.model_for(place.recording_id)
    if not (info and model and place.span):
        return None
    if place.span == (0, info.length):
        return predictions.of(*place[:2])
    found = model.judge(snapshot.load(info), progress, place.span)[place.channel]
    return None if isinstance(found, str) else found


def lookalikes(
    snapshot: Snapshot,
    predictions: Predictions,
    place: SignalRef,
    name_of: Callable[[RecordingInfo], list[str]],
) -> list[Lookalike]:
    found = []
    for other, class_id, _ in ranking.most_similar(predictions, *place[:2], SIMILAR_SHOWN):
        item = snapshot.classes.get(class_id)
        if item and not isinstance(other, SignalRef):
            found.append(Lookalike(None, None, "From the model file", item, other.outline))
        elif item and isinstance(other, SignalRef) and (info := snapshot.recordings.get(other.recording_id)):
            # A lost signal file is reported when its own recording is shown.
            with suppress(EmilabError):
                found.append(
                    Lookalike(other, info, " · ".join(name_of(info)), item, outline_of(snapshot, other))
                )
    return found


def outline_of(snapshot: Snapshot, place: SignalRef) -> Matrix:
    """Return the lowest and the highest sample in each column of a small plot, shape (2, columns)."""
    signal = snapshot.load(snapshot.recordings[place.recording_id]).signals[place.channel]
    values = replace(signal, stored=signal.stored[slice(*place.span or (None,))][:_OUTLINE_SAMPLES]).values
    starts = np.linspace(0, len(values), min(_OUTLINE_COLUMNS, len(values)), endpoint=False).astype(int)
    return np.array([np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)], np.float32)
