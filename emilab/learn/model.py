"""A trained model, which judges any recording."""

from typing import Any

from emilab.core.identity import recording_id
from emilab.core.profile import LabelClass, Profile
from emilab.core.progress import Progress
from emilab.core.recording import Recording
from emilab.learn.extraction import extract
from emilab.learn.items import Outside
from emilab.learn.results import Suggestion
from emilab.learn.scopes import Condition


class Model:
    def __init__(self, run: Any) -> None:
        self._run = run
        self.classes: tuple[LabelClass, ...] = tuple(run.ledger.classes)
        self.profile: Profile = self.classes[0].profile

    def judge(self, recording: Recording, progress: Progress | None = None) -> dict[int, Suggestion | str]:
        """Return, for each of `recording.channels`, its suggestion or the reason why it has none."""
        units = [recording.signals[channel].unit for channel in recording.channels]
        scope = self._run.scopes.of(Condition.of(recording.details.simulated, recording.rate_hz, units))
        if isinstance(scope, str):
            return dict.fromkeys(recording.channels, scope)
        found: dict[int, Suggestion | str] = {}
        rows = extract(recording, scope.applied_to(self._run.recipe), None, progress or Progress())
        for channel, (values, _, reason) in zip(recording.channels, rows, strict=True):
            signal = Outside(recording_id(recording), recording.rate_hz, channel, values, lambda: recording)
            found[channel] = reason or next(
                iter(self._run.suggest_outside(scope, [signal])), "Too few labels."
            )
        return found
