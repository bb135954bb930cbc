"""Labels, and the one rule that turns several experts' labels into what a signal holds."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple, get_args

from emilab.core.recording import Span

Certainty = Literal["unsure", "sure", "confirmed"]
Origin = Literal["typed", "accepted", "bulk", "imported"]
State = Literal["agreed", "unsure", "mixed", "disputed", "partial"]
CERTAINTIES: tuple[Certainty, ...] = get_args(Certainty)
ORIGINS: tuple[Origin, ...] = get_args(Origin)
_MANY_LABELS = 50
_NAMESPACE = uuid.UUID("0b6f3f0e-52d1-4c0b-a6f4-7c1e2d9a8b35")


class Label(NamedTuple):
    """An expert's class for a whole signal (`start` and `stop` are None), a span of it or a source in it.

    The origin `bulk` marks suggestions accepted unseen. `settles` holds the ids of the labels that this one
    overrules to end a disagreement; those stay in the project.
    """

    id: str
    recording_id: str
    channel: int
    class_id: str
    start: int | None
    stop: int | None
    expert: str
    when: str
    certainty: Certainty = "sure"
    origin: Origin = "typed"
    note: str = ""
    settles: tuple[str, ...] = ()
    source_id: str = ""
    suggestion_seen: bool = False

    @property
    def independent(self) -> bool:
        """Whether it was given with no suggestion in view."""
        return not self.suggestion_seen and self.origin not in ("accepted", "bulk")

    @property
    def span(self) -> Span | None:
        return None if self.start is None or self.stop is None else Span(self.start, self.stop)

    def extent(self, length: int) -> Span:
        return self.span or Span(0, length)


class Stretch(NamedTuple):
    """A run of samples over which the same labels hold.

    `class_ids` are all that anyone named, and `agreed_ids` those that every expert found, one of them surely.
    The other classes are absent, unless it is `partial`: then only some of its sources have labels.
    """

    span: Span
    state: State
    class_ids: tuple[str, ...]
    labels: tuple[Label, ...]
    agreed_ids: tuple[str, ...]

    @property
    def is_bulk(self) -> bool:
        """Nobody looked at it, so it enters no fold."""
        return all(label.origin == "bulk" for label in self.labels)


def new_id() -> str:
    return str(uuid.uuid4())


def derived_id(*parts: str) -> str:
    """Return an id that follows from the parts, and so is the same in every copy of a project."""
    return str(uuid.uuid5(_NAMESPACE, ascii(parts)))


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def resolve(labels: Sequence[Label], length: int) -> tuple[Stretch, ...]:
    """Return the labelled stretches of one signal, in order.

    Within one expert's labels a span overrides the whole-signal label beneath it, and overlapping spans of
    two classes are mixed sources. A source's label adds its class. Experts agree class by class, and are in
    dispute over the rest until a label settles it. So are two whole-signal labels of one expert, which copies
    of a project can bring: clocks never decide.
    """
    if len(labels) == 1 and not labels[0].source_id:
        (only,) = labels
        found = (only.class_id,)
        if only.certainty == "unsure":
            return (Stretch(only.extent(length), "unsure", found, (only,), ()),)
        return (Stretch(only.extent(length), "agreed", found, (only,), found),)
    # Every view asks for the shown signal's stretches, and thousands of spans take a tenth of a second.
    return (_remembered if len(labels) > _MANY_LABELS else _stretches)(tuple(labels), length)


def _stretches(labels: tuple[Label, ...], length: int) -> tuple[Stretch, ...]:
    turning: dict[int, set[int]] = defaultdict(set)
    for index, label in enumerate(labels):
        for edge in label.extent(length):
            turning[edge].add(index)
    covering: set[int] = set()
    stretches: list[Stretch] = []
    for start, stop in pairwise(sorted(turning)):
        covering ^= turning[start]
        holding = _holding([labels[index] for index in sorted(covering)])
        if not holding:
            continue
        if stretches and stretches[-1].labels == holding and stretches[-1].span.stop == start:
            start = stretches.pop().span.start
        stretches.append(_stretch(Span(start, stop), holding))
    return tuple(stretches)


_remembered = lru_cache(maxsize=8)(_stretches)


def _class_ids(labels: Iterable[Label]) -> tuple[str, ...]:
    return tuple(sorted({label.class_id for label in labels}))


def _holding(covering: list[Label]) -> tuple[Label, ...]:
    with_span = {label.expert for label in covering if label.span}
    on_top = [label for label in covering if label.span or label.source_id or label.expert not in with_span]
    overruled = {settled for label in on_top for settled in label.settles}
    return tuple(label for label in on_top if label.id not in overruled) or tuple(on_top)


def _stretch(span: Span, holding: tuple[Label, ...]) -> Stretch:
    named = _class_ids(holding)
    opinions: list[set[str]] = []
    for expert in {label.expert for label in holding}:
        own = [label for label in holding if label.expert == expert]
        added = {label.class_id for label in own if label.span or label.source_id}
        wholes = [label for label in own if not (label.span or label.source_id)]
        if wholes or any(label.span for label in own):
            opinions += [added | {label.class_id} for label in wholes] or [added]
    by_source: dict[str, set[str]] = defaultdict(set)
    for label in holding:
        if label.source_id:
            by_source[label.source_id].add(label.class_id)
    contested = {name for names in by_source.values() if len(names) > 1 for name in names}
    shared = (set(named) - contested).intersection(*opinions)
    agreed = _class_ids(
        label for label in holding if label.class_id in shared and label.certainty != "unsure"
    )
    state: State
    if len(shared) < len(named):
        state = "disputed"
    elif not opinions:
        state = "partial"
    else:
        state = "mixed" if len(named) > 1 else "agreed" if agreed else "unsure"
    return Stretch(span, state, named, holding, agreed)
