"""What each of the papers' classes looks and sounds like, with a simulated example."""

from dataclasses import replace

from emilab.core.profile import PAPER_CLASSES, LabelClass, class_id
from emilab.core.recording import Recording

CAUTION = "These descriptions are general, and the examples are simulated. Neither is a diagnosis."

_EMI = {
    "Arcing": "Current that jumps a gap, as at a loose or broken connection. Irregular bursts that swell and fade, "
    "barely tied to the mains phase. It sounds like a sputtering rasp.",
    "Corona": "Discharge into air from a sharp point. Dense, small pulses around the voltage peaks, at the "
    "negative one first. It sounds like a steady buzz or hiss.",
    "Data modulation": "A transmitter or data link. A keyed carrier or packets with flat tops, not tied to the "
    "mains phase. It sounds like beeps or chatter.",
    "PD": "Partial discharge in or on insulation. A few sharp pulses of varied height in each half cycle, while "
    "the voltage grows (0°–90° and 180°–270°). It sounds like crackling or frying.",
    "Process noise": "Drives, converters and other plant. Trains of switching pulses or drifting tones, at rates "
    "of their own. It sounds like a whine.",
    "Random noise": "The background, with no source standing out. A steady, grainy envelope with no pattern over "
    "the mains cycle. It sounds like an even hiss.",
    "Exciter": "The rectifier of a generator's excitation system. Six evenly spaced pulses in each mains cycle. "
    "It sounds like a clean, hard tone.",
    "Minor PD": "The pattern of PD at a lower level and rate. It sounds like faint, scattered ticks.",
    "Micro sparking": "Tiny sparks across a small gap, as at a poor contact. Trains of 15 to 30 pulses of nearly "
    "equal height in each half cycle. It sounds like a harsh buzz.",
}
_LINE = {
    "an0": "No fault on the covered conductor. Radio carriers, corona at the peaks and stray pulses may be there, "
    "and so may two-sided pulses coupled in from another phase.",
    "an1": "A tree or branch joins one conductor to the ground: weak. A few one-sided pulses on the slopes.",
    "an2": "A branch lies across several conductors: weak. A few one-sided pulses on more than one phase.",
    "an3": "A broken conductor.",
    "an4": "The conductor's insulation has degraded.",
    "an5": "A tree or branch joins one conductor to the ground: strong. Many one-sided pulses, positive on the "
    "rising slope and negative on the falling one.",
    "an6": "A branch lies across several conductors: strong. Many one-sided pulses on more than one phase.",
    "fault": "A fault whose type is not known.",
}
_LINE_HINTS = {
    "an0": "no fault",
    "an1": "ground, weak",
    "an2": "phases, weak",
    "an3": "broken",
    "an4": "degraded",
    "an5": "ground, strong",
    "an6": "phases, strong",
}
_DESCRIPTIONS = {class_id("emi", name): text for name, text in _EMI.items()} | {
    class_id("line", name): text for name, text in _LINE.items()
}


def description(item: LabelClass) -> str:
    """Return how it looks and sounds, or "" for a class that a user added."""
    return _DESCRIPTIONS.get(item.id, "")


def hint(item: LabelClass) -> str:
    """Return a word or two for a class that goes by a code."""
    return _LINE_HINTS.get(item.name, "") if item.profile == "line" else ""


def example(item: LabelClass, seed: int) -> Recording | None:
    """Return a simulated example, or None for a class that the simulators do not know."""
    from emilab.simulate.emi import Circumstances, simulate_emi
    from emilab.simulate.line import LINE_CLASSES, simulate_line

    name = next((paper.name for paper in PAPER_CLASSES if paper.id == item.id), None)
    if name and item.profile == "emi":
        return simulate_emi(name, seed, duration_s=3.0, circumstances=Circumstances(textbook=True))
    if name in LINE_CLASSES:
        recording, classes, _ = simulate_line(name, seed)
        return replace(recording, signals=(recording.signals[classes.index(name)],))
    return None
