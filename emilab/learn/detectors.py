"""Which detector settings hold for a recording: the window and the models both ask here."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from emilab.core.asset import Asset, AssetSettings
from emilab.core.profile import Profile
from emilab.core.snapshot import Snapshot


def settings_key(profile: Profile) -> str:
    """Return where `Snapshot.settings` holds the project's `PulseSettings.to_json()`."""
    return f"detector/{profile}"


class Detectors(NamedTuple):
    """A project's settings as JSON, or None for the defaults."""

    project: Any = None
    by_asset: Mapping[str, Any] = {}
    """Of the assets that have their own, by `AssetSettings.id`, which shows no name."""

    @classmethod
    def of(cls, snapshot: Snapshot, profile: Profile) -> Detectors:
        own = {key: (record.detector or {}).get(profile) for key, record in snapshot.assets.items()}
        return cls(
            snapshot.settings.get(settings_key(profile)), {key: one for key, one in own.items() if one}
        )

    def at(self, asset: Asset | None) -> Any:
        """Return the asset's own settings if it has any, and otherwise the project's."""
        return (
            self.by_asset.get(AssetSettings(asset).id, self.project)
            if asset and self.by_asset
            else self.project
        )
