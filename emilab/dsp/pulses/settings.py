"""What a user can set of pulse detection and of the false-hit rules."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any, Literal, Self, get_args

from emilab.core.errors import EmilabError

Detector = Literal["adaptive", "wavelet"]
Rule = Literal[
    "clipped", "symmetric", "too_high", "regular", "outside_areas", "after_false_hit", "other_phase", "echo"
]
Verdict = Rule | Literal["by_hand"]
Areas = tuple[tuple[float, float], tuple[float, float]]

DETECTORS: tuple[Detector, ...] = get_args(Detector)
RULES: tuple[Rule, ...] = get_args(Rule)
"""A pulse that breaks several is rejected by the first."""
PAPER_RULES: tuple[Rule, ...] = ("symmetric", "too_high", "regular", "outside_areas", "after_false_hit")
RULE_TEXTS: Mapping[Verdict, str] = {
    "clipped": "Caused by clipping",
    "symmetric": "Swings both ways",
    "too_high": "Higher than the sine",
    "regular": "Regularly spaced",
    "outside_areas": "Outside the areas",
    "after_false_hit": "Just after a false hit",
    "other_phase": "Stronger on another phase",
    "echo": "Echo of a higher pulse",
    "by_hand": "Rejected by hand",
}

BY_ENERGY = "by energy"
WAVELETS = ("haar", "db2", "db4", "db6", "db8", "sym4", "sym8", "coif1", "coif3")
LIMITS: Mapping[str, tuple[float, float]] = {
    "threshold": (3.0, 1000.0),
    "cutoff_hz": (10.0, 1e6),
    "max_distance_s": (0.05e-6, 5e-6),
    "max_ratio": (0.0, 1.0),
    "max_height": (0.01, 100.0),
    "spacing_tolerance": (0.0, 0.2),
    "dead_time_s": (0.0, 0.1),
    "stated_level": (0.0, 1e9),
}
"""The lowest and highest value of each number."""

# From this rate on a signal can resolve a discharge's own shape, and the paper's times apply.
FAST_RATE_HZ = 4.99e6
_PAPER_RATE_HZ = 20e6


@dataclass(frozen=True)
class PulseSettings:
    """Each rule is a field of its own name. None means on for line captures with a sine, otherwise off."""

    detector: Detector = "adaptive"
    threshold: float = 8.0
    """In multiples of the noise level."""
    wavelet: str = "db4"
    """One of `WAVELETS`, or `BY_ENERGY`. This and `cutoff_hz` serve the wavelet detector."""
    cutoff_hz: float = 10e3
    max_distance_s: float = 0.5e-6
    """How far from its peak a pulse's AMP1 and AMP2 are read."""

    clipped: bool = True
    symmetric: bool | None = None
    max_ratio: float = 0.25
    """Of the smaller excursion to the larger."""
    too_high: bool | None = None
    max_height: float = 1.0
    """As a share of the sine's amplitude."""
    regular: bool | None = None
    spacing_tolerance: float = 0.01
    """As a share of the spacing."""
    outside_areas: bool | None = None
    areas_deg: Areas = ((0.0, 75.0), (180.0, 255.0))
    """Each from its first phase to its second, through 0° if that is the smaller."""
    after_false_hit: bool | None = None
    dead_time_s: float = 25e-6
    other_phase: bool = True
    echo: bool = True

    stated_level: float = 0.0
    """The pulse rate is also given above this height: in µV, or a relative signal's unit. 0 chooses a round one."""

    def __post_init__(self) -> None:
        _require("detector", self.detector in DETECTORS, " or ".join(DETECTORS))
        wavelets = (*WAVELETS, BY_ENERGY)
        _require("wavelet", self.wavelet in wavelets, "one of " + ", ".join(wavelets))
        for name, (low, high) in LIMITS.items():
            _require(name, _is_within(getattr(self, name), low, high), f"a number from {low:g} to {high:g}")
        for rule in RULES:
            switch = getattr(self, rule)
            _require(rule, isinstance(switch, bool) or (switch is None and rule in PAPER_RULES), "on or off")
        _require("areas_deg", _are_areas(self.areas_deg), "two ranges of phase between 0° and 360°")
        object.__setattr__(self, "areas_deg", tuple((float(a), float(b)) for a, b in self.areas_deg))

    @classmethod
    def from_json(cls, stored: object) -> Self:
        """Return stored settings: what is absent takes its default, and what is unknown is passed over."""
        if stored is None:
            return cls()
        if not isinstance(stored, Mapping):
            raise EmilabError("The detector's settings cannot be read. Reset them.")
        # The paper's detector knew no echoes in settings that are older than that rule.
        known: dict[str, Any] = {"echo": stored.get("detector") != "wavelet", **stored}
        return cls(**{field.name: known[field.name] for field in fields(cls) if field.name in known})

    @classmethod
    def of_detector(cls, name: str) -> Self:
        """Return the defaults, with the threshold that suits this detector."""
        return cls.from_json(
            {"detector": name} | ({"threshold": PAPER.threshold} if name == "wavelet" else {})
        )

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"areas_deg": [list(area) for area in self.areas_deg]}

    def rules_on(self, *, line_with_sine: bool) -> tuple[Rule, ...]:
        switches = ((rule, getattr(self, rule)) for rule in RULES)
        return tuple(rule for rule, switch in switches if switch or (switch is None and line_with_sine))

    @cached_property
    def for_detecting(self) -> tuple[object, ...]:
        """Settings that agree in these find the same pulses, and differ only in their verdicts."""
        return self.detector, float(self.threshold), self.wavelet, float(self.cutoff_hz), self.max_distance_s

    def reach(self, rate_hz: float) -> int:
        """Return `max_distance_s` in samples. Slow signals, where it would be none, take its count at 20 MS/s."""
        return math.ceil(
            self.max_distance_s * (rate_hz if rate_hz >= FAST_RATE_HZ else _PAPER_RATE_HZ) - 0.01
        )


def _require(name: str, holds: bool, wanted: str) -> None:
    if not holds:
        raise EmilabError(f"The detector setting “{name}” must be {wanted}.")


def _is_within(value: object, low: float, high: float) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and low <= value <= high


def _is_pair(value: object) -> bool:
    return isinstance(value, list | tuple) and len(value) == 2


def _are_areas(areas: Any) -> bool:
    return _is_pair(areas) and all(
        _is_pair(area) and all(_is_within(edge, 0, 360) for edge in area) and area[0] != area[1]
        for area in areas
    )


DEFAULT = PulseSettings()
PAPER = PulseSettings(
    detector="wavelet",
    threshold=5.2,
    clipped=False,
    symmetric=True,
    too_high=True,
    regular=True,
    outside_areas=True,
    after_false_hit=True,
    other_phase=False,
    echo=False,
)
"""The line paper's chain, which its methods use whatever the project's settings."""
