"""What the Enter key would do, in words."""

from typing import NamedTuple

from emilab.workflows.review.rows import HIDDEN_BY_LOT, chance, signals_named
from emilab.workflows.review.state import Review


class Offer(NamedTuple):
    text: str
    tip: str = ""
    alarming: bool = False
    """A signal that the key would label may be harmful, or is unlike anything labelled."""
    possible: bool = False


def offer_of(review: Review, given: set[str]) -> Offer:
    """Return the offer for the selection, on which the expert has `given` these classes."""
    visible, info, selection = review.visible, review.info, review.selection
    if review.blind:
        return Offer("Blind mode: no suggestions")
    if info is None:
        return Offer("No suggestion")
    if selection.several:
        return Offer("Enter: accept their suggestions", possible=True)
    if visible.hides(info):
        return Offer("Suggestion hidden by lot", HIDDEN_BY_LOT)
    targets, offered, found = review.plan().accepting, review.offered(), review.suggestion()
    suggested = {target.channel: each for target in targets if (each := visible.suggestion(*target))}
    alarming = not all(each.is_cleared for each in suggested.values())
    if found and len(offered) == 1:
        verb = "accept" if not given else "keep" if given == set(found.class_ids) else "change to"
        return Offer(f"Enter: {verb} {offered[0]} ({chance(found.probability)})", "", alarming, True)
    if offered:
        channels: dict[str, list[int]] = {}
        for target, names in zip(targets, offered, strict=False):
            channels.setdefault(names, []).append(target.channel)
        parts = (signals_named(info, some) + names for names, some in channels.items())
        return Offer(f"Enter: accept {'; '.join(parts)}", "", alarming, True)
    if unlike := [channel for channel, each in suggested.items() if each.unlike]:
        part = "This source: " if selection.source else "This span: " if selection.span else ""
        where = part or signals_named(info, unlike)
        text = f"{where}unlike anything labelled" if where else "Unlike anything labelled"
        return Offer(text, "It may be a fault of a new kind. Label it by its key.", True)
    if found and selection.source:
        tip = "A source takes one class. You can also split it."
        return Offer("Several classes fit: press a class key", tip, alarming)
    if found:
        return Offer("Another signal has no suggestion", "", alarming)
    return Offer("No suggestion", visible.why_no_suggestion(info, selection.channel), alarming)
