"""The one route from a recording in a project to its pulses and their sources."""

import io
import json
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.asset import Asset, AssetSettings
from emilab.core.profile import Profile
from emilab.core.progress import Progress
from emilab.core.recording import Recording, RecordingInfo
from emilab.core.snapshot import FeatureCache, Snapshot
from emilab.core.source import Source
from emilab.dsp.mains import Mains
from emilab.dsp.pulses.detector import unjudged_pulses
from emilab.dsp.pulses.rules import judge
from emilab.dsp.pulses.settings import DEFAULT, PulseSettings
from emilab.dsp.pulses.sources import with_stored
from emilab.dsp.pulses.table import Pulses, SignalPulses
from emilab.learn.detectors import Detectors, settings_key
from emilab.project.edits import Edit, put_record, set_setting

VERSION = 4
"""Of what `unjudged_pulses` returns. A new one leaves the cached pulses unused."""


def asset_settings(snapshot: Snapshot, asset: Asset) -> AssetSettings:
    blank = AssetSettings(asset)
    return snapshot.assets.get(blank.id, blank) if snapshot.assets else blank


def detector_settings(snapshot: Snapshot, profile: Profile, asset: Asset | None = None) -> PulseSettings:
    """Return the asset's own settings if it has any, and otherwise the project's."""
    return PulseSettings.from_json(Detectors.of(snapshot, profile).at(asset))


def saving_settings(
    snapshot: Snapshot, profile: Profile, asset: Asset, settings: PulseSettings, *, for_asset: bool
) -> list[Edit]:
    """Return the edits that store settings for the asset alone, or for the project, which the asset then follows."""
    record = asset_settings(snapshot, asset)
    own = {name: value for name, value in (record.detector or {}).items() if name != profile}
    if for_asset:
        return list(put_record(record._replace(detector=own | {profile: settings.to_json()})))
    edits = [set_setting(settings_key(profile), None if settings == DEFAULT else settings.to_json())]
    if profile in (record.detector or {}):
        edits += put_record(record._replace(detector=own or None))
    return edits


class PulseSearch(NamedTuple):
    """All that a recording's pulses depend on. It can be compared, and sent to another process."""

    load: Callable[[RecordingInfo], Recording]
    info: RecordingInfo
    settings: PulseSettings
    stored: tuple[Source, ...] = ()
    cache: FeatureCache | None = None

    @classmethod
    def of(cls, snapshot: Snapshot, info: RecordingInfo, cache: FeatureCache | None = None) -> PulseSearch:
        settings = detector_settings(snapshot, info.profile, Asset.of(info.details))
        stored = tuple(source for source in snapshot.sources.values() if source.recording_id == info.id)
        return cls(snapshot.load, info, settings, stored, cache)

    @property
    def key(self) -> str:
        """Searches with the same key have the same `unjudged` pulses."""
        info, details = self.info, self.info.details
        timing = details.mains_hz, details.reference_channel, details.phase_shift_deg, details.layout
        signals = info.rate_hz, info.signals, details.microvolts_per_unit
        return repr(("pulses", VERSION, info.id, signals, timing, self.settings.for_detecting))

    def run(self, progress: Progress | None = None) -> dict[int, SignalPulses]:
        """Return the pulses by channel, without the voltage reference."""
        return self.judged(self.unjudged(progress))

    def unjudged(self, progress: Progress | None = None) -> dict[int, SignalPulses]:
        """The slow half of `run`, which is cached on disk."""
        if self.cache and (packed := self.cache.get(self.key)) is not None:
            frames = self.load(self.info).frames if self.info.details.layout == "pulse set" else None
            return {channel: replace(found, frames=frames) for channel, found in _unpacked(packed).items()}
        found = unjudged_pulses(self.load(self.info), self.settings, progress)
        if self.cache:
            self.cache.put(self.key, _packed(found))
        return found

    def judged(self, unjudged: dict[int, SignalPulses]) -> dict[int, SignalPulses]:
        """The quick half of `run`: the rules, and then what experts stored."""
        return {
            channel: with_stored(found, (source for source in self.stored if source.channel == channel))
            for channel, found in judge(unjudged, self.settings, self.info.profile).items()
        }


def _packed(found: dict[int, SignalPulses]) -> NDArray[np.uint8]:
    """Return the bytes of a JSON description and then of each array, as the cache takes only arrays."""
    facts, arrays = [], []
    for channel, each in found.items():
        mains = each.mains.source, each.mains.hz, each.mains.sine_amplitude
        rest = each.rate_hz, each.length, each.is_envelope, each.clipped_samples, each.unit, each.is_given
        facts.append((channel, mains, rest, each.source_kinds))
        arrays += [
            each.mains.knots,
            each.mains.turns,
            *(getattr(each.pulses, field.name) for field in fields(Pulses)),
        ]
    file = io.BytesIO()
    np.savez(file, np.array(json.dumps(facts)), *arrays, allow_pickle=False)
    return np.frombuffer(file.getbuffer(), np.uint8)


def _unpacked(packed: NDArray[Any]) -> dict[int, SignalPulses]:
    with np.load(io.BytesIO(packed.data)) as file:
        arrays = iter(list(file.values()))
    found = {}
    for channel, (origin, hz, amplitude), rest, kinds in json.loads(next(arrays).item()):
        mains = Mains(origin, hz, next(arrays), next(arrays), amplitude)
        pulses = Pulses(*(next(arrays) for _ in fields(Pulses)))
        found[channel] = replace(
            SignalPulses(pulses, mains, *rest), source_ids=("",) * len(kinds), source_kinds=tuple(kinds)
        )
    return found
