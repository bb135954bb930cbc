"""Pulses as columns, and what else was learned of their signal."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Floats
from emilab.dsp.mains import Mains
from emilab.dsp.pulses.settings import DEFAULT, RULES, Areas, Rule

VERDICTS: tuple[Rule | None, ...] = (None, *RULES)
"""What each code in `Pulses.verdict` means: 0 is kept, and the others name the rule that rejected it."""


class Fitted(NamedTuple):
    """The waveform that a pulse's AMP1 and AMP2 were read from, in shares of its height."""

    shares: NDArray[np.float32]
    step_s: float


@dataclass(frozen=True, eq=False)
class Pulses:
    """One entry for each pulse, in order of time. Heights are in the signal's unit."""

    sample: NDArray[np.int64]
    """Of the peak."""
    amp1: Floats
    """The positive excursion."""
    amp2: Floats
    """The negative excursion, as a magnitude."""
    width_s: Floats
    """From the first to the last sample at half the height or more."""
    strength: Floats
    """In multiples of the noise level, as the threshold is."""
    by_clipping: NDArray[np.bool_]
    phase_deg: Floats
    verdict: NDArray[np.uint8]
    fitted: NDArray[np.object_]
    """A `Fitted`, or None where they were read from the signal itself."""

    @classmethod
    def unjudged(
        cls,
        sample: NDArray[Any],
        amp1: NDArray[Any],
        amp2: NDArray[Any],
        width_s: NDArray[Any],
        strength: NDArray[Any],
    ) -> "Pulses":
        """All kept, and without a phase yet."""
        count = len(sample)
        amp1, amp2, width_s, strength = (
            np.asarray(column, np.float64) for column in (amp1, amp2, width_s, strength)
        )
        blank = np.zeros(count, np.bool_), np.zeros(count), np.zeros(count, np.uint8)
        return cls(sample.astype(np.int64), amp1, amp2, width_s, strength, *blank, np.full(count, None))

    @classmethod
    def none(cls) -> "Pulses":
        return cls.unjudged(*np.zeros((5, 0)))

    @classmethod
    def joined(cls, parts: Sequence["Pulses"]) -> "Pulses":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def __len__(self) -> int:
        return len(self.sample)

    def __getitem__(self, chosen: NDArray[Any] | slice) -> "Pulses":
        return Pulses(*(getattr(self, field.name)[chosen] for field in fields(self)))

    @property
    def height(self) -> Floats:
        """The larger excursion."""
        return np.maximum(self.amp1, self.amp2)

    @property
    def polarity(self) -> Floats:
        return np.where(self.amp1 >= self.amp2, 1.0, -1.0)

    @property
    def ratio(self) -> Floats:
        """AMP1/AMP2, which is infinite where AMP2 is 0."""
        ratio = np.full(len(self), np.inf)
        np.divide(self.amp1, self.amp2, out=ratio, where=self.amp2 > 0)
        return ratio

    def swings_both_ways(self, max_ratio: float = DEFAULT.max_ratio) -> NDArray[np.bool_]:
        return np.asarray(np.minimum(self.amp1, self.amp2) > max_ratio * self.height)

    @property
    def kept(self) -> NDArray[np.bool_]:
        return np.asarray(self.verdict == 0)

    @property
    def rejected_by(self) -> list[Rule | None]:
        return [VERDICTS[code] for code in self.verdict.tolist()]

    def columns(self) -> dict[str, Any]:
        """The columns of `emilab.find_pulses` and `emilab pulses`."""
        names = ("sample", "phase_deg", "amp1", "amp2", "ratio", "rejected_by", "height", "width_s")
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True, eq=False)
class SignalPulses:
    """The pulses of one signal, with what is needed to judge and show them."""

    pulses: Pulses
    mains: Mains
    rate_hz: float
    length: int
    is_envelope: bool
    """Then heights are measured from the baseline, and carry no polarity."""
    clipped_samples: int
    sine_amplitude: float
    """Of the mains sine in the signal itself, or 0 without one."""
    rules_on: tuple[Rule, ...] = ()
    areas_deg: Areas = ((0.0, 180.0), (180.0, 360.0))
    """Those in force: the two half cycles where phase is relative."""

    @property
    def polarity_agreement(self) -> float | None:
        """The share of kept pulses that are positive on the rising slope or negative on the falling one.

        None where it has no meaning: on an envelope, with relative phase, or without kept pulses.
        """
        kept = self.pulses[self.pulses.kept]
        if self.is_envelope or self.mains.relative or not len(kept):
            return None
        return float(np.mean(kept.polarity * np.cos(np.radians(kept.phase_deg)) > 0))
