"""Labels, and the one rule that turns several experts' labels into what a signal holds."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from itertools import pairwise
from typing import Literal, NamedTuple, get_args

from emilab.core.recording import Span

Certainty = Literal["unsure", "sure", "confirmed"]
Origin = Literal["typed", "accepted", "bulk", "imported"]
State = Literal["agreed", "unsure", "mixed", "disputed"]
CERTAINTIES: tuple[Certainty, ...] = get_args(Certainty)
ORIGINS: tuple[Origin, ...] = get_args(Origin)


class Label(NamedTuple):
    """An expert's class for a whole signal (`start` and `stop` are None) or a span of it.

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

    @property
    def span(self) -> Span | None:
        return None if self.start is None or self.stop is None else Span(self.start, self.stop)

    def extent(self, length: int) -> Span:
        return self.span or Span(0, length)


class Stretch(NamedTuple):
    """A run of samples over which the same labels hold. Only an `agreed` one is trained on."""

    span: Span
    state: State
    class_ids: tuple[str, ...]
    labels: tuple[Label, ...]

    @property
    def is_bulk(self) -> bool:
        """Nobody looked at it, so it enters no fold."""
        return all(label.origin == "bulk" for label in self.labels)


def new_id() -> str:
    return str(uuid.uuid4())


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def resolve(labels: Sequence[Label], length: int) -> tuple[Stretch, ...]:
    """The labelled stretches of one signal, in order.

    Within one expert's labels a span overrides the whole-signal label beneath it, and overlapping spans of
    two classes are mixed sources. Experts who differ are in dispute until a label settles it. So are two
    whole-signal labels of one expert, which copies of a project can bring: clocks never decide.
    """
    if len(labels) == 1:
        (only,) = labels
        state: State = "unsure" if only.certainty == "unsure" else "agreed"
        return (Stretch(only.extent(length), state, (only.class_id,), (only,)),)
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
        stretches.append(Stretch(Span(start, stop), _state(holding), _class_ids(holding), holding))
    return tuple(stretches)


def _class_ids(labels: Iterable[Label]) -> tuple[str, ...]:
    return tuple(sorted({label.class_id for label in labels}))


def _holding(covering: list[Label]) -> tuple[Label, ...]:
    with_span = {label.expert for label in covering if label.span}
    on_top = [label for label in covering if label.span or label.expert not in with_span]
    overruled = {settled for label in on_top for settled in label.settles}
    return tuple(label for label in on_top if label.id not in overruled) or tuple(on_top)


def _state(holding: tuple[Label, ...]) -> State:
    classes = _class_ids(holding)
    if len(classes) == 1:
        return "unsure" if all(label.certainty == "unsure" for label in holding) else "agreed"
    experts = {label.expert for label in holding}
    all_hear_the_same = all(
        _class_ids(label for label in holding if label.expert == expert) == classes for expert in experts
    )
    return "mixed" if all_hear_the_same and all(label.span for label in holding) else "disputed"
