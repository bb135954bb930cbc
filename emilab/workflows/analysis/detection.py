"""A recording's pulses under its project's detector settings."""

from collections.abc import Callable
from typing import NamedTuple

from emilab.core.profile import Profile
from emilab.core.progress import Progress
from emilab.core.recording import Recording, RecordingInfo
from emilab.core.snapshot import Snapshot
from emilab.dsp.pulses.detector import SignalPulses, recording_pulses
from emilab.dsp.pulses.settings import PulseSettings


def settings_key(profile: Profile) -> str:
    """Where `Snapshot.settings` holds `PulseSettings.to_json()`."""
    return f"detector/{profile}"


def detector_settings(snapshot: Snapshot, profile: Profile) -> PulseSettings:
    return PulseSettings.from_json(snapshot.settings.get(settings_key(profile)))


class PulseSearch(NamedTuple):
    """Small enough to send to another process."""

    load: Callable[[RecordingInfo], Recording]
    info: RecordingInfo
    settings: PulseSettings

    @classmethod
    def of(cls, snapshot: Snapshot, info: RecordingInfo) -> "PulseSearch":
        return cls(snapshot.load, info, detector_settings(snapshot, info.profile))

    def run(self, progress: Progress | None = None) -> dict[int, SignalPulses]:
        """By channel, without the voltage reference."""
        return recording_pulses(self.load(self.info), self.settings, self.info.profile, progress)


class PulseFinder:
    """Remembers the latest recording's pulses, for work that goes through its signals one by one."""

    def __init__(self) -> None:
        self._latest: PulseSearch | None = None
        self._found: dict[int, SignalPulses] = {}

    def find(
        self, snapshot: Snapshot, info: RecordingInfo, progress: Progress | None = None
    ) -> dict[int, SignalPulses]:
        search = PulseSearch.of(snapshot, info)
        if search != self._latest:
            self._latest, self._found = search, search.run(progress)
        return self._found
