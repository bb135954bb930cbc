"""Pulses as columns, and what else was learned of their signal."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Floats, Frames, Span
from emilab.dsp.arrays import Flags, Singles
from emilab.dsp.mains import Mains
from emilab.dsp.pulses.settings import DEFAULT, RULES, Areas, Rule, Verdict

VERDICTS: tuple[Verdict | None, ...] = (None, *RULES, "by_hand")
"""What each code in `Pulses.verdict` means: 0 is kept, and the others name what rejected the pulse."""
SourceKind = Literal["stripes", "train", ""]
FEWEST_FOR_POLARITY = 10
FITTED_LENGTH, FITTED_PEAK = 48, 12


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
    by_clipping: Flags
    phase_deg: Floats
    verdict: NDArray[np.uint8]
    source: NDArray[np.int32]
    """A number from 0, or -1 for a pulse that belongs to no source."""
    shape_map: Singles
    """Shape (n, 2), without a unit: pulses lie near each other if they look alike."""
    fitted: NDArray[np.float16]
    """The waveform fitted to a pulse on interference, in shares of its height, with its peak at `FITTED_PEAK`.

    Shape (n, FITTED_LENGTH), or (n, 0) if the detector fits none.
    """
    fitted_step: NDArray[np.uint16]
    """How many samples each value of `fitted` stands for, or 0 where the pulse was read from the signal."""

    @classmethod
    def unjudged(
        cls,
        sample: NDArray[Any],
        amp1: NDArray[Any],
        amp2: NDArray[Any],
        width_s: NDArray[Any],
        strength: NDArray[Any],
    ) -> Pulses:
        """Return pulses that are all kept, and have no phase or source yet."""
        count = len(sample)
        amp1, amp2, width_s, strength = (
            np.asarray(column, np.float64) for column in (amp1, amp2, width_s, strength)
        )
        return cls(
            sample.astype(np.int64),
            amp1,
            amp2,
            width_s,
            strength,
            by_clipping=np.zeros(count, np.bool_),
            phase_deg=np.zeros(count),
            verdict=np.zeros(count, np.uint8),
            source=np.full(count, -1, np.int32),
            shape_map=np.zeros((count, 2), np.float32),
            fitted=np.zeros((count, 0), np.float16),
            fitted_step=np.zeros(count, np.uint16),
        )

    @classmethod
    def none(cls) -> Pulses:
        return cls.unjudged(*np.zeros((5, 0)))

    @classmethod
    def joined(cls, parts: Sequence[Pulses]) -> Pulses:
        # Parts from an envelope, or without pulses, have no room for fitted waveforms.
        width = max(part.fitted.shape[1] for part in parts)
        parts = [
            replace(part, fitted=np.pad(part.fitted, ((0, 0), (0, width - part.fitted.shape[1]))))
            for part in parts
        ]
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def __len__(self) -> int:
        return len(self.sample)

    def __getitem__(self, chosen: NDArray[Any] | slice) -> Pulses:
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
    def rejected_by(self) -> list[Verdict | None]:
        return [VERDICTS[code] for code in self.verdict.tolist()]

    def columns(self) -> dict[str, Any]:
        """Return the columns of `emilab.find_pulses` and `emilab pulses`."""
        names = ("sample", "phase_deg", "amp1", "amp2", "ratio", "rejected_by", "height", "width_s", "source")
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
    unit: str | None = None
    is_given: bool = False
    """The instrument found the pulses, as in a pulse set or a monitor's matrix, and no threshold applies."""
    frames: Frames | None = None
    rules_on: tuple[Rule, ...] = ()
    areas_deg: Areas = ((0.0, 180.0), (180.0, 360.0))
    """Those in force: the two half cycles where phase is relative."""
    source_ids: tuple[str, ...] = ()
    """For each source number, the id of the `Source` that an expert stored, or "" for one found by itself."""
    source_kinds: tuple[SourceKind, ...] = ()
    """For each source number, how its pulses were found to keep time, if they do."""

    @property
    def sine_amplitude(self) -> float:
        return self.mains.sine_amplitude

    def time_s(self, samples: NDArray[Any]) -> Floats:
        """Return the time of each sample from the start. NaN in a pulse set whose frames have no times."""
        if self.frames is None:
            return np.asarray(samples / self.rate_hz)
        frame, within = np.divmod(np.minimum(samples, self.length - 1), self.length // len(self.frames))
        return np.asarray(self.frames.time_s[frame] - self.frames.time_s.min() + within / self.rate_hz)

    def duration_s(self, span: Span | None = None) -> float:
        """Return the time that the span or the whole signal covers, the gaps between frames included."""
        first, last = self.time_s(np.array(span or (0, self.length)))
        return float(last - first)

    @property
    def polarity_agreement(self) -> float | None:
        return self.polarity_agreement_of(self.pulses)

    def polarity_agreement_of(self, pulses: Pulses) -> float | None:
        """Return the share of kept pulses that are positive on the rising slope or negative on the falling one.

        None where it has no meaning: on an envelope, with relative phase, or with fewer than ten kept pulses.
        """
        kept = pulses.kept
        if self.is_envelope or self.mains.relative or np.count_nonzero(kept) < FEWEST_FOR_POLARITY:
            return None
        return float(np.mean((pulses.polarity * np.cos(np.radians(pulses.phase_deg)))[kept] > 0))
