"""What a key would label: one pure function of what is visible, what is selected and what the expert has set."""

from dataclasses import dataclass
from typing import NamedTuple

from emilab.core.label import Certainty, Label
from emilab.workflows.analysis.selection import Selection
from emilab.workflows.review import labelling
from emilab.workflows.review.labelling import Target
from emilab.workflows.review.visible import VisibleState


@dataclass(frozen=True)
class Draft:
    """What the expert has set for the recording before giving it a class."""

    certainty: Certainty = "sure"
    note: str = ""
    """Until a label takes it over, it is saved at the end of the recording's note."""
    mixed: bool = False
    """Class keys add classes, and stay on the selection."""


class KeyPlan(NamedTuple):
    selected: list[Target]
    own: list[Label]
    """The expert's labels on all that is selected."""
    in_view: list[Label]
    """Those on the selected signal, and then those of the same classes on the recording's other signals."""
    targets: list[Target]
    """What a class key labels."""
    accepting: list[Target]
    """What Enter labels."""
    disputed: list[Target]
    settles: bool
    """The targets are disputes, which the key would end."""


def plan_key(
    visible: VisibleState, selection: Selection, draft: Draft, *, one_signal: bool = False
) -> KeyPlan:
    """Return what a key would label, and which of the expert's labels stand there.

    A dispute in view comes first, with the same dispute on other signals. Otherwise a class key fills the signals
    that the expert has not labelled apart, and Enter leaves those that have another class than the one in view.
    """
    snapshot, selected = visible.snapshot, _selected(visible, selection, one_signal)
    own = [label for target in selected for label in labelling.own_labels(snapshot, target, visible.expert)]
    if selection.several:
        return KeyPlan(selected, own, [], selected, selected, [], settles=False)

    classes_in_view = {label.class_id for label in own if label.channel == selection.channel}
    alike = (label for label in own if label.class_id in classes_in_view)
    in_view = sorted(alike, key=lambda label: label.channel != selection.channel)

    # A dispute is settled only by someone who sees it, is sure, and names one class.
    may_settle = not (visible.blind or draft.mixed or draft.certainty == "unsure")
    disputed = [part for target in selected if may_settle for part in labelling.disputes(snapshot, target)]
    if settled := [
        target
        for target in disputed
        if labelling.contested(snapshot, target.info, target.channel)
        == labelling.contested(snapshot, target.info, selection.channel)
    ]:
        return KeyPlan(selected, own, in_view, settled, settled, disputed, settles=True)

    undisputed = _without(selected, {target.channel for target in disputed})
    unlabelled = [] if draft.mixed else _without(undisputed, {label.channel for label in own})
    accepting = _without(undisputed, {label.channel for label in own if label not in in_view})
    return KeyPlan(selected, own, in_view, unlabelled or undisputed, accepting, disputed, settles=False)


def _selected(visible: VisibleState, selection: Selection, one_signal: bool) -> list[Target]:
    infos = visible.selected(selection)
    channel, source = selection.channel, selection.source
    if infos and not selection.several and (source or selection.box or selection.span or one_signal):
        # A box stands for the pulses in it, and never for the whole signal.
        if channel not in infos[0].channels or (selection.box and not source):
            return []
        return [
            Target(infos[0], channel, None, source.id)
            if source
            else Target(infos[0], channel, selection.span)
        ]
    return [Target(info, channel) for info in infos for channel in info.channels]


def _without(targets: list[Target], channels: set[int]) -> list[Target]:
    return [target for target in targets if target.channel not in channels]
