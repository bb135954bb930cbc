"""Which recordings one model may compare: by sample rate, kind of level, phases, and simulated or measured."""

from collections import Counter
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from emilab.core.units import microvolts_per, with_prefix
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
# A method that takes each recording at its own rate is trusted down to this share of its slowest.
_UNRESAMPLED_REACH = 0.45
_SEVERAL_UNITS = "several"


class Condition(NamedTuple):
    """How a recording was made. `unit` is µV for any voltage, and empty for a relative level."""

    simulated: bool
    rate_hz: float
    unit: str
    several_signals: bool

    @classmethod
    def of(cls, simulated: bool, rate_hz: float, units: Sequence[str | None]) -> "Condition":
        kinds = {"µV" if microvolts_per(unit) else unit or "" for unit in units}
        unit = kinds.pop() if len(kinds) == 1 else _SEVERAL_UNITS
        # Rates that were fitted to printed times differ in their last digits.
        return cls(simulated, float(f"{rate_hz:.5g}"), unit, len(units) > 1)


class Scope(NamedTuple):
    """One model. It learns from every labelled recording that holds its band, and has its `unit` if any."""

    simulated: bool
    rate_hz: float | None
    uses_level: bool
    unit: str | None = None
    apart: bool = False
    """Single signals meet recordings of several phases, so no signal is compared with its neighbours."""

    def applied_to(self, recipe: ExtractionPlan) -> ExtractionPlan:
        return recipe._replace(rate_hz=self.rate_hz, apart=self.apart)

    def learns_from(self, condition: Condition) -> bool:
        in_band = condition.rate_hz >= _SAME_BAND * (self.rate_hz or 0)
        return in_band and condition.simulated == self.simulated and self.unit in (None, condition.unit)


class Scopes:
    """Picks the model for any recording, from the conditions and classes of the labelled ones. Picklable."""

    def __init__(
        self,
        recordings: Counter[Condition],
        classes: dict[Condition, set[int]],
        resampled: bool,
        has_level: bool,
        compares_phases: bool,
    ) -> None:
        self._recordings, self._classes = recordings, classes
        self._resampled, self._has_level, self._compares_phases = resampled, has_level, compares_phases
        kinds = {condition.simulated for condition in recordings}
        self.working_rates_hz = {simulated: self._working_rate_hz(simulated) for simulated in kinds}
        """By whether the recordings are simulated."""

    def classes(self, simulated: bool) -> set[int]:
        return self.classes_in(Scope(simulated, None, True))

    def _working_rate_hz(self, simulated: bool) -> float:
        """The commonest rate of the labelled recordings, and the slower of equally common ones."""
        rates: Counter[float] = Counter()
        for condition, recordings in self._recordings.items():
            if condition.simulated == simulated:
                rates[condition.rate_hz] += recordings
        commonest = max(sorted(rates), key=rates.__getitem__)
        working = commonest
        for rate in sorted(rates, reverse=True) if self._resampled else ():
            known = self.classes_in(Scope(simulated, working, True))
            slower = Scope(simulated, rate, True)
            gained = sum(
                self._recordings[other]
                for other, found in self._classes.items()
                if slower.learns_from(other) and found - known
            )
            drop = _DROP_FOR_A_SHARE if gained >= _FAIR_SHARE * rates.total() else _DROP_FOR_A_CLASS
            if gained and (rate >= drop * commonest or len(known) < 2):
                working = rate
        return working

    def of(self, condition: Condition) -> Scope | str:
        """The scope that judges such a recording, or the reason why none does."""
        can_simulate = len(self.classes(True)) > 1
        condition = condition._replace(simulated=condition.simulated and can_simulate)
        if len(self.classes(condition.simulated)) < 2:
            if can_simulate:
                return "Simulated recordings never teach a model for measured ones. Label some measured ones."
            return "Suggestions start once two classes have a label."
        scope = Scope(condition.simulated, self._rate_for(condition), True)
        teachers = [other for other in self._recordings if scope.learns_from(other)]
        slowest = min(other.rate_hz for other in teachers)
        if not self._resampled and condition.rate_hz < _UNRESAMPLED_REACH * slowest:
            return (
                f"It was sampled at {with_prefix(condition.rate_hz, 'Hz')}, and no labelled recording below "
                f"{with_prefix(slowest, 'Hz')}. Label some that are as slow."
            )
        if self._compares_phases and any(
            other.several_signals != condition.several_signals for other in teachers
        ):
            scope = scope._replace(apart=True)
        if not self._has_level or {other.unit for other in teachers} == {condition.unit} != {_SEVERAL_UNITS}:
            return scope
        alike = scope._replace(unit=condition.unit)
        share = sum(self._recordings[other] for other in teachers if alike.learns_from(other)) / sum(
            self._recordings[other] for other in teachers
        )
        is_enough = share >= _MOST_LABELS and self.classes_in(alike) == self.classes_in(scope)
        return alike if is_enough and condition.unit != _SEVERAL_UNITS else scope._replace(uses_level=False)

    def of_only_class(self, simulated: bool) -> Scope | None:
        """Where exactly one class has labels: the scope that a second will most likely call for."""
        if len(self.classes(simulated)) != 1:
            return None
        return Scope(simulated, self.working_rates_hz[simulated] if self._resampled else None, True)

    def _rate_for(self, condition: Condition) -> float | None:
        if not self._resampled:
            return None
        working = self.working_rates_hz[condition.simulated]
        ladder = (working * rung / (1 << octave) for octave in count() for rung in _RUNGS)
        return next(rate for rate in ladder if condition.rate_hz >= _SAME_BAND * rate)

    def classes_in(self, scope: Scope) -> set[int]:
        return {
            index for other, found in self._classes.items() if scope.learns_from(other) for index in found
        }
