"""Recordings with their samples, and what a project knows of one without loading them."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.profile import Profile

Floats = NDArray[np.float64]
Layout = Literal["continuous", "prps", "pulse set"]
"""`prps`: whole mains cycles from 0°, each sample the highest pulse of its phase bin. `pulse set`: `Frames`."""


class Span(NamedTuple):
    """Stored samples, counted from 0, `stop` excluded."""

    start: int
    stop: int

    def overlap(self, other: Span) -> int:
        """How many samples are in both."""
        return max(min(self.stop, other.stop) - max(self.start, other.start), 0)


class Details(NamedTuple):
    """What an expert says of a recording. `time` is ISO 8601."""

    site: str = ""
    asset: str = ""
    point: str = ""
    sensor: str = ""
    time: str = ""
    tuned_hz: float | None = None
    mains_hz: float | None = None
    note: str = ""
    simulated: bool = False
    microvolts_per_unit: float | None = None
    reference_channel: int | None = None
    phase_shift_deg: float = 0.0
    visit: str = ""
    """The day of the visit that it belongs to, as YYYY-MM-DD, where that is not the day of `time`."""
    parent: str = ""
    """The id of the recording that it was computed from, whose fold it shares."""
    layout: Layout = "continuous"


@dataclass(frozen=True, eq=False)
class Frames:
    """A pulse set's triggered frames of equal length, which lie end to end in its signals.

    Both arrays have the shape (frames,), and are NaN where the file does not say.
    """

    time_s: Floats
    phase_deg: Floats

    def __len__(self) -> int:
        return len(self.time_s)


@dataclass(frozen=True, eq=False)
class Signal:
    """One channel or phase. `stored` keeps the file's number type."""

    name: str
    stored: NDArray[Any]
    unit: str | None = None
    scale: float = 1.0
    offset: float = 0.0
    clipped: bool = False
    """The file itself marked samples as over range."""

    def __len__(self) -> int:
        return len(self.stored)

    @property
    def values(self) -> Floats:
        """All samples in `unit`, converted anew on each use."""
        return self.between(0, len(self))

    def between(self, start: int, stop: int) -> Floats:
        part = np.asarray(self.stored[start:stop])
        values: Floats = np.multiply(part, self.scale, dtype=np.float64)
        if self.offset:
            values += self.offset
        return values


@dataclass(frozen=True, eq=False)
class Recording:
    """One capture. Its signals are finite and of one length."""

    signals: tuple[Signal, ...]
    rate_hz: float
    name: str = ""
    details: Details = Details()  # noqa: RUF009 (immutable)
    part: str = ""
    """Tells apart the recordings of a file that holds several."""
    frames: Frames | None = None

    @property
    def length(self) -> int:
        return len(self.signals[0])

    @property
    def channels(self) -> tuple[int, ...]:
        """The signals that are measurements: all but the voltage reference."""
        return _measurements(len(self.signals), self.details)


class SignalInfo(NamedTuple):
    """A signal less its samples, as its file had it: `Details.microvolts_per_unit` is not applied."""

    name: str
    unit: str | None
    scale: float
    offset: float
    clipped: bool


class RecordingInfo(NamedTuple):
    """A recording in a project.

    `name` is its path below the folder that was imported. `source` is the whole path that the file had
    then, with forward slashes: text for matching label tables, never opened.
    """

    id: str
    name: str
    part: str
    source: str
    rate_hz: float
    length: int
    profile: Profile
    removed: bool
    signals: tuple[SignalInfo, ...]
    details: Details

    @property
    def title(self) -> str:
        return f"{self.name} [{self.part}]" if self.part else self.name

    @property
    def duration_s(self) -> float:
        return self.length / self.rate_hz

    @property
    def channels(self) -> tuple[int, ...]:
        """The signals that are measurements: all but the voltage reference."""
        return _measurements(len(self.signals), self.details)

    def unit(self, channel: int) -> str | None:
        """The unit that the loaded signal has."""
        return "µV" if self.details.microvolts_per_unit else self.signals[channel].unit


def _measurements(count: int, details: Details) -> tuple[int, ...]:
    return tuple(channel for channel in range(count) if channel != details.reference_channel)
