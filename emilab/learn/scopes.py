"""Which recordings one classifier may compare: by kind, sample rate, unit of level and number of phases."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import NamedTuple

from emilab.core.profile import Profile, guess_profile
from emilab.core.recording import Layout, Recording, RecordingInfo
from emilab.core.units import microvolts_per, with_prefix
from emilab.learn.detectors import Detectors
from emilab.learn.extraction import ExtractionPlan

# A recording that is this little slower than a model's rate is resampled up to it.
_SAME_BAND = 0.98
# Slower recordings share a few models an octave, however many rates they have.
_RUNGS = (1, 0.9, 0.8, 0.75, 2 / 3, 0.6)
# The working rate drops to take in a class that was only recorded more slowly: this far for any, and
# further where such recordings are a fair share of the labels, and no stray file.
_DROP_FOR_A_CLASS, _DROP_FOR_A_SHARE, _FAIR_SHARE = 0.75, 1 / 8, 0.1
# While this share of the labels have one unit, those with another do not cost them their levels.
_MOST_LABELS = 0.75
# No classifier is trusted below this share of the working rate, or of its slowest if it does not resample.
_RESAMPLED_REACH, _UNRESAMPLED_REACH = 1 / 32, 0.45
_SEVERAL_UNITS = "several"


class RecordingKind(NamedTuple):
    """Recordings of two kinds never share a classifier."""

    simulated: bool
    layout: Layout


class Condition(NamedTuple):
    """How a recording was made. `unit` is µV for any voltage, and empty for a relative level."""

    kind: RecordingKind
    rate_hz: float
    unit: str
    several_signals: bool
    looks: Profile
    """The profile that its rate and length suggest."""

    @classmethod
    def of(cls, recording: Recording | RecordingInfo) -> Condition:
        details, channels = recording.details, recording.channels
        units: Sequence[str | None] = [
            recording.unit(one) if isinstance(recording, RecordingInfo) else recording.signals[one].unit
            for one in channels
        ]
        kinds = {"µV" if microvolts_per(unit) else unit or "" for unit in units}
        return cls(
            RecordingKind(details.simulated, details.layout),
            # Rates that were fitted to printed times differ in their last digits.
            float(f"{recording.rate_hz:.5g}"),
            kinds.pop() if len(kinds) == 1 else _SEVERAL_UNITS,
            len(channels) > 1,
            guess_profile(recording.rate_hz, recording.length),
        )


class Scope(NamedTuple):
    """What one classifier learns from: each labelled recording that holds its band, and has its `unit` if any."""

    kind: RecordingKind
    rate_hz: float | None
    uses_level: bool = True
    unit: str | None = None
    apart: bool = False
    """Single signals meet recordings of several phases, so no signal is compared with its neighbours."""

    def applied_to(self, plan: ExtractionPlan) -> ExtractionPlan:
        return plan._replace(rate_hz=self.rate_hz, apart=self.apart)

    def learns_from(self, condition: Condition) -> bool:
        in_band = condition.rate_hz >= _SAME_BAND * (self.rate_hz or 0)
        return in_band and condition.kind == self.kind and self.unit in (None, condition.unit)


@dataclass(frozen=True)
class Scopes:
    """Picks the scope for any recording, from the conditions and classes of the labelled ones."""

    plan: ExtractionPlan
    recordings: Mapping[Condition, int]
    classes: Mapping[Condition, frozenset[int]]
    detectors: Detectors

    @cached_property
    def working_rates_hz(self) -> dict[RecordingKind, float]:
        return {kind: self._working_rate_hz(kind) for kind in {each.kind for each in self.recordings}}

    def classes_in(self, scope: Scope) -> set[int]:
        return {index for other, found in self.classes.items() if scope.learns_from(other) for index in found}

    def can_learn(self, kind: RecordingKind) -> bool:
        return len(self.classes_in(Scope(kind, None))) > 1

    def working(self, kind: RecordingKind) -> Scope:
        """Return the scope of a labelled kind's usual recordings."""
        return Scope(kind, self.working_rates_hz[kind] if self._resamples(kind) else None)

    def of(self, condition: Condition) -> Scope | str:
        """Return the scope that judges such a recording, or the reason why none does."""
        simulated = condition.kind._replace(simulated=True)
        kind = condition.kind._replace(simulated=condition.kind.simulated and self.can_learn(simulated))
        if not self.can_learn(kind):
            if self.can_learn(simulated):
                return "Simulated recordings never teach a model for measured ones. Label some measured ones."
            if any(map(self.can_learn, self.working_rates_hz)):
                return "Waveforms, phase-resolved sequences and pulse sets each need labels of their own."
            return "Suggestions start once two classes have a label."
        scope = self.working(kind)
        usual = scope.rate_hz or min(other.rate_hz for other in self.recordings if other.kind == kind)
        if condition.rate_hz < usual * (_RESAMPLED_REACH if scope.rate_hz else _UNRESAMPLED_REACH):
            return (
                f"It was sampled at {with_prefix(condition.rate_hz, 'Hz')}, and the labelled recordings at "
                f"{with_prefix(usual, 'Hz')}. Check its rate, or label some that are as slow."
            )
        if scope.rate_hz:
            ladder = (usual * rung / (1 << octave) for octave in count() for rung in _RUNGS)
            scope = Scope(kind, next(rate for rate in ladder if condition.rate_hz >= _SAME_BAND * rate))
        method, teachers = (
            self.plan.extractor,
            [other for other in self.recordings if scope.learns_from(other)],
        )
        if method.compares_phases and any(
            one.several_signals != condition.several_signals for one in teachers
        ):
            scope = scope._replace(apart=True)
        if not method.level_columns or {one.unit for one in teachers} == {condition.unit} != {_SEVERAL_UNITS}:
            return scope
        alike = scope._replace(unit=condition.unit)
        is_enough = (
            self._count(alike) >= _MOST_LABELS * self._count(scope) and condition.unit != _SEVERAL_UNITS
        )
        if is_enough and self.classes_in(alike) == self.classes_in(scope):
            return alike
        return scope._replace(uses_level=False)

    def _count(self, scope: Scope) -> int:
        return sum(number for other, number in self.recordings.items() if scope.learns_from(other))

    def _resamples(self, kind: RecordingKind) -> bool:
        return self.plan.extractor.resampled and kind.layout == "continuous"

    def _working_rate_hz(self, kind: RecordingKind) -> float:
        """Return the commonest rate of the labelled recordings, lowered where a class would be lost."""
        rates: Counter[float] = Counter()
        for condition, recordings in self.recordings.items():
            if condition.kind == kind:
                rates[condition.rate_hz] += recordings
        working = commonest = max(sorted(rates), key=rates.__getitem__)
        for rate in sorted(rates, reverse=True) if self._resamples(kind) else ():
            known = self.classes_in(Scope(kind, working))
            gained = sum(
                self.recordings[other]
                for other, found in self.classes.items()
                if Scope(kind, rate).learns_from(other) and found - known
            )
            drop = _DROP_FOR_A_SHARE if gained >= _FAIR_SHARE * rates.total() else _DROP_FOR_A_CLASS
            if gained and (rate >= drop * commonest or len(known) < 2):
                working = rate
        return working
