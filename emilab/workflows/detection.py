"""A recording's pulses under its project's detector settings."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable

from emilab.core.profile import Profile
from emilab.core.progress import Progress
from emilab.core.recording import RecordingInfo
from emilab.core.snapshot import Snapshot
from emilab.dsp.pulse_settings import PulseSettings
from emilab.dsp.pulses import Detected, SignalPulses, detect, judge, recording_pulses, synchronise

_REMEMBERED_PULSES = 2_000_000
_REMEMBERED_RECORDINGS = 16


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
    """`pulses_of` with a short memory, so that a changed rule or phase previews at once. For any thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._detected: OrderedDict[Hashable, dict[int, Detected]] = OrderedDict()

    def find(
        self,
        snapshot: Snapshot,
        info: RecordingInfo,
        settings: PulseSettings | None = None,
        progress: Progress | None = None,
    ) -> dict[int, SignalPulses]:
        """With `settings`, a preview of them in place of the project's."""
        chosen = settings or detector_settings(snapshot, info.profile)
        recording = snapshot.load(info)
        key = (info.id, info.rate_hz, info.channels, info.details.microvolts_per_unit, chosen.for_detecting())
        detected = self._remembered(key, lambda: detect(recording, chosen, progress))
        return judge(synchronise(recording, detected), chosen, info.profile)

    def _remembered(self, key: Hashable, work: Callable[[], dict[int, Detected]]) -> dict[int, Detected]:
        with self._lock:
            detected = self._detected.get(key)
        if detected is None:
            detected = work()
        with self._lock:
            self._detected[key] = detected
            self._detected.move_to_end(key)
            while len(self._detected) > 1 and self._holds_too_much():
                self._detected.popitem(last=False)
        return detected

    def _holds_too_much(self) -> bool:
        count = sum(len(found.pulses) for detected in self._detected.values() for found in detected.values())
        return count > _REMEMBERED_PULSES or len(self._detected) > _REMEMBERED_RECORDINGS
