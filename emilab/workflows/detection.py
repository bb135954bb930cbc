"""A recording's pulses under its project's detector settings."""

from emilab.core.profile import Profile
from emilab.core.progress import Progress
from emilab.core.recording import RecordingInfo
from emilab.core.snapshot import Snapshot
from emilab.dsp.pulse_settings import PulseSettings
from emilab.dsp.pulses import SignalPulses, recording_pulses


def settings_key(profile: Profile) -> str:
    """Where `Snapshot.settings` holds `PulseSettings.to_json()`."""
    return f"detector/{profile}"


def detector_settings(snapshot: Snapshot, profile: Profile) -> PulseSettings:
    return PulseSettings.from_json(snapshot.settings.get(settings_key(profile)))


def pulses_of(
    snapshot: Snapshot, info: RecordingInfo, progress: Progress | None = None
) -> dict[int, SignalPulses]:
    """By channel, without the voltage reference."""
    settings = detector_settings(snapshot, info.profile)
    return recording_pulses(snapshot.load(info), settings, info.profile, progress)


class PulseFinder:
    """`pulses_of`, remembering the latest recording for work that goes through its signals one by one."""

    def __init__(self) -> None:
        self._key: tuple[RecordingInfo, PulseSettings] | None = None
        self._found: dict[int, SignalPulses] = {}

    def find(
        self, snapshot: Snapshot, info: RecordingInfo, progress: Progress | None = None
    ) -> dict[int, SignalPulses]:
        key = (info, detector_settings(snapshot, info.profile))
        if key != self._key:
            self._key, self._found = key, pulses_of(snapshot, info, progress)
        return self._found
