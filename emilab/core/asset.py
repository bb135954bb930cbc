"""Assets, their visits, and what experts record of either."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from emilab.core.label import derived_id
from emilab.core.recording import Details
from emilab.core.units import with_prefix

SEVERITIES = {"none": "No concern", "low": "Low", "medium": "Medium", "high": "High", "critical": "Critical"}
"""From the mildest to the worst."""


class Asset(NamedTuple):
    """Two sites may each have a "T1". The recordings of a site that name no asset form one without a name."""

    site: str
    name: str

    @classmethod
    def of(cls, details: Details) -> Asset:
        return cls(details.site, details.asset)

    @property
    def title(self) -> str:
        return self.name or "No asset named"

    @property
    def full_title(self) -> str:
        return " · ".join(filter(None, (self.site, self.title)))


class Visit(NamedTuple):
    """An asset's recordings and scans that were taken together. `day` is YYYY-MM-DD, or empty if unknown."""

    asset: Asset
    day: str

    @classmethod
    def of(cls, details: Details) -> Visit:
        return cls(Asset.of(details), details.visit or details.time[:10])


class AssetSettings(NamedTuple):
    """What holds for an asset at every visit."""

    asset: Asset
    detector: Mapping[str, Any] | None = None
    """By profile, the detector's settings that take the place of the project's."""
    distinct_from: tuple[str, ...] = ()
    """The names at its site that look like its own, and that an expert says are other assets."""

    @property
    def id(self) -> str:
        return derived_id("asset", *self.asset)


class Conditions(NamedTuple):
    """How things stood during a visit. Load and voltage are text, since plants state them in many units."""

    visit: Visit
    load: str = ""
    voltage: str = ""
    temperature_c: float | None = None
    instrument: str = ""
    bandwidth_hz: float | None = None
    attenuation_db: float | None = None

    @property
    def id(self) -> str:
        return derived_id("conditions", *self.visit.asset, self.visit.day)

    @property
    def texts(self) -> dict[str, str]:
        """Each by its name, with its unit, in the order of the fields. Empty where it is not known."""
        return {
            "load": self.load,
            "voltage": self.voltage,
            "temperature": "" if self.temperature_c is None else f"{self.temperature_c:g} °C",
            "instrument": self.instrument,
            "bandwidth": with_prefix(self.bandwidth_hz, "Hz", 9) if self.bandwidth_hz else "",
            "attenuation": "" if self.attenuation_db is None else f"{self.attenuation_db:g} dB",
        }

    def __str__(self) -> str:
        return " ".join(f"{name.capitalize()} {text}." for name, text in self.texts.items() if text)


class Assessment(NamedTuple):
    """One version of an expert's verdict on a visit. It is current until another `replaces` it.

    `severity` is a key of `SEVERITIES` or empty, `retest` is YYYY-MM-DD or empty, and `when` is ISO 8601.
    """

    id: str
    visit: Visit
    expert: str
    when: str
    severity: str = ""
    recommendation: str = ""
    retest: str = ""
    replaces: tuple[str, ...] = ()
