"""What an expert has said of a signal's pulses."""

from typing import Literal, NamedTuple

SourceRole = Literal["source", "kept", "rejected"]


class Source(NamedTuple):
    """Pulses that an expert drew, joined, split off or labelled as having one cause, or kept or rejected by hand.

    Pulses are named by the samples of their peaks, in rising order, so that they outlast the detector's settings.
    """

    id: str
    recording_id: str
    channel: int
    samples: tuple[int, ...]
    expert: str
    when: str
    role: SourceRole = "source"
