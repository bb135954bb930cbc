"""What is known of each signal: experts' labels and, kept apart from them, a model's suggestions."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import compress
from typing import Literal, NamedTuple, get_args

import numpy as np

from emilab.core.label import Label, resolve
from emilab.core.profile import LabelClass
from emilab.core.recording import RecordingInfo
from emilab.core.snapshot import Snapshot
from emilab.learn.results import Predictions

Basis = Literal["labelled", "possible", "suggested", "unlike", "partial", "unjudged"]
"""What a statement rests on, the firmest first. `possible` is unsure or disputed, `unlike` is unlike anything
labelled, and `partial` is labelled only for a short span or some of the sources."""
BASES: tuple[Basis, ...] = get_args(Basis)
Suggested = Mapping[tuple[str, int], "SignalVerdict"]

# A span that is dragged over all of a signal may stop a few pixels short.
_WHOLE_FROM = 0.95


class SignalVerdict(NamedTuple):
    """The classes in one signal, by id, and what the absence of all others rests on."""

    harmful: Mapping[str, Basis]
    harmless: tuple[str, ...]
    rest: Basis

    @property
    def complete(self) -> bool:
        """Whether all of the signal was judged, so that a class not named is absent."""
        return self.rest in ("labelled", "suggested")


UNJUDGED = SignalVerdict({}, (), "unjudged")


def suggested_verdicts(predictions: Iterable[Predictions], classes: Mapping[str, LabelClass]) -> Suggested:
    """Return the models' verdicts by recording id and channel. Equal verdicts are one object.

    A model that knows no harmful class clears nothing.
    """
    verdicts: dict[tuple[str, int], SignalVerdict] = {}
    for each in predictions:
        if not (each.signals and each.harmful.any()):
            continue
        flags = np.column_stack([each.answers.found, each.answers.unlike])
        packed = np.packbits(flags, axis=1)
        _, firsts, kinds = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), True, True)
        items = [classes.get(class_id) for class_id in each.class_ids]
        distinct = [_suggested(tuple(compress(items, row)), bool(row[-1])) for row in flags[firsts]]
        verdicts.update(zip(each.signals, map(distinct.__getitem__, kinds.tolist()), strict=True))
    return verdicts


def verdict_of(snapshot: Snapshot, suggested: Suggested, info: RecordingInfo, channel: int) -> SignalVerdict:
    """Return what labels say of the signal, and what the model suggests for whatever they leave open."""
    labels = snapshot.labels_of(info, channel) if info.id in snapshot.labels else ()
    if len(labels) == 1 and _is_plain(labels[0]):
        return _plainly(snapshot.classes[labels[0].class_id])
    model = suggested.get((info.id, channel), UNJUDGED)
    return _combined(snapshot.classes, labels, info.length, model) if labels else model


@cache
def _suggested(found: tuple[LabelClass | None, ...], unlike: bool) -> SignalVerdict:
    """A class may have been retired or merged since the model was trained."""
    active = [item for item in found if item and item.active]
    if unlike or len(active) < len(found):
        return SignalVerdict({}, (), "unlike") if unlike else UNJUDGED
    harmless = tuple(item.id for item in active if not item.harmful)
    return SignalVerdict({item.id: "suggested" for item in active if item.harmful}, harmless, "suggested")


def _is_plain(label: Label) -> bool:
    return (
        label.start is None and not label.source_id and label.certainty != "unsure" and label.origin != "bulk"
    )


@cache
def _plainly(item: LabelClass) -> SignalVerdict:
    if item.harmful:
        return SignalVerdict({item.id: "labelled"}, (), "labelled")
    return SignalVerdict({}, (item.id,), "labelled")


def _combined(
    classes: Mapping[str, LabelClass], labels: Sequence[Label], length: int, model: SignalVerdict
) -> SignalVerdict:
    """A label accepted in bulk is a model's opinion, so it counts as a suggestion."""
    stretches = resolve([label for label in labels if label.origin != "bulk"], length)
    named: dict[str, Basis] = {each: "possible" for stretch in stretches for each in stretch.class_ids}
    named |= {each: "labelled" for stretch in stretches for each in stretch.agreed_ids}
    judged = (stretch.span for stretch in stretches if stretch.state not in ("partial", "unsure"))
    rest: Basis = "labelled"
    if sum(stop - start for start, stop in judged) < _WHOLE_FROM * length:
        rest = "unlike" if model.rest == "unlike" else "partial" if stretches else "suggested"
        bulk = (label.class_id for label in labels if label.origin == "bulk")
        for each in (*bulk, *model.harmful, *model.harmless):
            named.setdefault(each, "suggested")
    harmful = {each: basis for each, basis in named.items() if classes[each].harmful}
    return SignalVerdict(harmful, tuple(each for each in named if each not in harmful), rest)
