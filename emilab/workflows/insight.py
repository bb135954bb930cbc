"""What the model can add about the selected signal: its suggestions along it, and labelled signals like it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from emilab.core.errors import EmilabError
from emilab.core.profile import LabelClass
from emilab.core.recording import Floats, RecordingInfo, Span
from emilab.core.snapshot import Snapshot
from emilab.dsp.pyramid import Pyramid
from emilab.learn import advice
from emilab.learn.results import Place, Strip, Suggestion, Suggestions, suggestion_from

SIMILAR_SHOWN = 3
_SKETCH_COLUMNS = 96
_SKETCH_SAMPLES = 1_000_000


@dataclass(frozen=True, eq=False)
class SignalStrip:
    suggestions: Suggestions
    recording_id: str
    channel: int
    strip: Strip

    def is_of(self, recording_id: str, channel: int) -> bool:
        return (self.recording_id, self.channel) == (recording_id, channel)

    def over(self, span: Span) -> Suggestion | None:
        """The segments' probabilities, each weighed by how much of it lies in the span."""
        starts, stops = self.strip.spans.T
        weights = np.maximum(np.minimum(stops, span.stop) - np.maximum(starts, span.start), 0)
        whole = self.suggestions.of(self.recording_id, self.channel)
        if whole is None or not weights.any():
            return None
        shares = np.average(self.strip.probabilities, axis=0, weights=weights)
        return suggestion_from(shares, self.suggestions.class_ids, self.suggestions.harmful, whole.unlike)

    def runs(self, snapshot: Snapshot) -> list[tuple[Span, LabelClass | None, float]]:
        """Neighbouring segments of one class, joined. No class stands for a signal unlike any label."""
        spans, shares = self.strip
        best = shares.argmax(axis=1)
        whole = self.suggestions.of(self.recording_id, self.channel)
        after_gap = np.cumsum(np.r_[False, spans[1:, 0] > spans[:-1, 1]])
        runs = []
        for (index, _), group in groupby(range(len(best)), lambda row: (best[row], after_gap[row])):
            rows = list(group)
            item = None if whole and whole.unlike else snapshot.classes.get(self.suggestions.class_ids[index])
            runs.append(
                (
                    Span(int(spans[rows[0], 0]), int(spans[rows[-1], 1])),
                    item,
                    float(shares[rows, index].mean()),
                )
            )
        return runs


class Lookalike(NamedTuple):
    """A labelled signal or span. `low` and `high` sketch its waveform."""

    place: Place
    info: RecordingInfo
    label_class: LabelClass
    low: Floats
    high: Floats


def strip_of(suggestions: Suggestions, place: Place) -> SignalStrip | None:
    strip = suggestions.strip(place.recording_id, place.channel)
    return (
        SignalStrip(suggestions, place.recording_id, place.channel, strip)
        if strip and len(strip.spans)
        else None
    )


def lookalikes(snapshot: Snapshot, suggestions: Suggestions, place: Place) -> list[Lookalike]:
    found = []
    for other, class_id, _ in advice.most_similar(
        suggestions, place.recording_id, place.channel, SIMILAR_SHOWN
    ):
        info, item = snapshot.recordings.get(other.recording_id), snapshot.classes.get(class_id)
        if info and item:
            # A lost signal file is reported when its own recording is shown.
            with suppress(EmilabError):
                signal = snapshot.load(info).signals[other.channel]
                part = signal.stored[slice(*other.span or (None,))][:_SKETCH_SAMPLES]
                pyramid = Pyramid(replace(signal, stored=part))
                found.append(
                    Lookalike(
                        other, info, item, *pyramid.columns(0, len(part), min(_SKETCH_COLUMNS, len(part)))
                    )
                )
    return found
