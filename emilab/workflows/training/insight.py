"""What the model can add about the selected signal: its suggestions along it, and labelled signals like it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from emilab.core.errors import EmilabError
from emilab.core.profile import LabelClass
from emilab.core.recording import Floats, RecordingInfo, Span
from emilab.core.snapshot import Snapshot
from emilab.dsp.pyramid import Pyramid
from emilab.learn import advice
from emilab.learn.results import SignalRef, Strip, Suggestion, Suggestions, suggestion_from

SIMILAR_SHOWN = 3
_SKETCH_COLUMNS = 96
_SKETCH_SAMPLES = 1_000_000


@dataclass(frozen=True, eq=False)
class SignalStrip:
    suggestions: Suggestions
    recording_id: str
    channel: int
    strip: Strip
    stretches: Sequence[tuple[Span, Suggestion]] = ()

    def is_of(self, recording_id: str, channel: int) -> bool:
        return (self.recording_id, self.channel) == (recording_id, channel)

    def over(self, span: Span) -> Suggestion | None:
        """The segments' probabilities, each weighed by how much of it lies in the span.

        A span of all segments is the signal itself, and gets the suggestion that stands beside the keys.
        """
        starts, stops = self.strip.spans.T
        weights = np.maximum(np.minimum(stops, span.stop) - np.maximum(starts, span.start), 0)
        whole = self.suggestions.of(self.recording_id, self.channel)
        if whole is None or not weights.any():
            return None
        if (weights == stops - starts).all():
            return whole
        shares = np.average(self.strip.probabilities, axis=0, weights=weights)
        unlike = bool(np.average(self.strip.unlike, weights=weights) >= 0.5)
        return suggestion_from(shares, self.suggestions.class_ids, self.suggestions.harmful, unlike)

    def runs(self, snapshot: Snapshot) -> list[tuple[Span, LabelClass | None, float]]:
        """No class stands for a stretch unlike any label."""
        return [
            (span, None if found.unlike else snapshot.classes.get(found.class_id), found.probability)
            for span, found in self.stretches
        ]


class Lookalike(NamedTuple):
    """A labelled signal or span. `low` and `high` sketch its waveform."""

    place: SignalRef
    info: RecordingInfo
    label_class: LabelClass
    low: Floats
    high: Floats


def strip_of(suggestions: Suggestions, place: SignalRef) -> SignalStrip | None:
    strip = suggestions.strip(place.recording_id, place.channel)
    if strip is None or not len(strip.spans):
        return None
    signal = SignalStrip(suggestions, place.recording_id, place.channel, strip)
    return replace(
        signal, stretches=[(span, found) for span in _joined(strip) if (found := signal.over(span))]
    )


def _joined(strip: Strip) -> list[Span]:
    """Neighbouring segments of one class become one span."""
    starts, stops = strip.spans.T
    best = np.where(strip.unlike, -1, strip.probabilities.argmax(axis=1))
    changes = (np.diff(best) != 0) | (starts[1:] > stops[:-1])
    return list(map(Span, starts[np.r_[True, changes]].tolist(), stops[np.r_[changes, True]].tolist()))


def lookalikes(snapshot: Snapshot, suggestions: Suggestions, place: SignalRef) -> list[Lookalike]:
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
