"""Watching a folder: each new capture is added, judged once, and may raise an alarm."""

import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from emilab.core.errors import Cancelled, EmilabError
from emilab.core.profile import PROFILES, Profile
from emilab.core.progress import Progress
from emilab.core.recording import Recording, RecordingInfo
from emilab.learn.model import Model
from emilab.learn.scopes import Condition
from emilab.project.project import Project
from emilab.workflows.importing.pattern import NamePattern
from emilab.workflows.importing.settings import ImportSettings
from emilab.workflows.training.classifying import described, suggestion_text
from emilab.workflows.training.models import project_run
from emilab.workflows.training.retraining import model_rules
from emilab.workflows.watching.arrivals import SETTLED_AFTER_S, Arrivals
from emilab.workflows.watching.journal import Journal, Verdict
from emilab.workflows.watching.notice import desktop_notice
from emilab.workflows.watching.options import ALARM_AFTER, PHASES, WatchOptions

_LOOK_EVERY_S = 0.3


class WatchListener(NamedTuple):
    """Its functions are called on the watcher's thread."""

    on_verdict: Callable[[Verdict], None]
    on_alarm: Callable[[str], None]
    on_trouble: Callable[[str], None]


class Watcher:
    """Close it after use. One thread at a time may use it."""

    def __init__(self, project: Project, folder: Path, given: WatchOptions, listener: WatchListener) -> None:
        if given.settings.pattern.strip():
            NamePattern(given.settings.pattern)
        self.alarmed = False
        """Whether any verdict so far completed, or continued, a run of harmful captures."""
        self._project, self._listener = project, listener
        self._journal, folder = Journal(project.folder), folder.resolve()
        counts = {"phases": given.phases, "alarm_after": given.alarm_after}
        options = self._journal.options(
            folder, given.settings.to_json() | {name: n for name, n in counts.items() if n}
        )
        phases, self._alarm_after = options.pop("phases", PHASES), options.pop("alarm_after", ALARM_AFTER)
        self.arrivals = Arrivals(
            project, self._journal, folder, ImportSettings.from_json(options), phases, self._tell
        )
        self._models: dict[tuple[Profile, Condition], Model | str] = {}
        self._trained_on: object = None
        self._lasting_trouble, self._declined = "", False

    def close(self) -> None:
        self._journal.close()

    @property
    def has_unjudged(self) -> bool:
        """Whether a capture waits for a model, or a signal so far got a reason in place of a suggestion."""
        return self._declined or bool(self._journal.unjudged())

    def run_once(self, progress: Progress) -> None:
        """Take the files that are there, and that stay unchanged for a moment."""
        self.look(progress)
        if self.arrivals.settling:
            time.sleep(SETTLED_AFTER_S)
            self.look(progress)

    def run(self, progress: Progress) -> None:
        """Go on until `progress` is cancelled. A trouble, such as a share that is down, is told and waited out."""
        while not progress.cancelled:
            try:
                self.look(progress)
                if not self._trained_on and (infos := list(self._project.snapshot.recordings.values())):
                    # Training takes longest the first time, and the first capture should not wait for it.
                    self._trained_on = True
                    self._model(infos[-1], self._project.snapshot.load(infos[-1]), progress)
            except Cancelled:
                return
            except EmilabError as error:
                self._tell_once(str(error))
            time.sleep(_LOOK_EVERY_S)

    def look(self, progress: Progress) -> None:
        self._judge(progress)
        for entries in self.arrivals.ready(progress):
            self.arrivals.take(entries, progress)
            self._judge(progress)

    def _judge(self, progress: Progress) -> None:
        self._pass_on()
        self._project.refresh()
        snapshot = self._project.snapshot
        lacking = set()
        for key in self._journal.unjudged():
            progress.check()
            info = snapshot.recordings.get(key)
            if info and info.profile in lacking:
                continue
            try:
                recording = snapshot.load(info) if info else None
            except EmilabError as error:
                recording = None
                self._tell(str(error))
            if not (info and recording):
                self._journal.note_verdicts(key, ())
            elif isinstance(model := self._model(info, recording, progress), Model):
                self._journal.note_verdicts(key, list(_verdicts(info, model, recording, progress)))
                self._lasting_trouble = ""
                self._pass_on()
            else:
                lacking.add(info.profile)
                self._tell_once(f"New captures are added, and wait to be judged. {model}")

    def _model(self, info: RecordingInfo, recording: Recording, progress: Progress) -> Model | str:
        """Return the project's model for such recordings, or why there is none."""
        snapshot = self._project.snapshot
        labelled = [snapshot.recordings.get(key) for key in snapshot.labels]
        if self._trained_on != (
            basis := (snapshot.labels, labelled, [model_rules(snapshot, one) for one in PROFILES])
        ):
            self._trained_on, self._models = basis, {}
        kind = info.profile, Condition.of(recording)
        if kind not in self._models:
            run = project_run(self._project, info.profile, progress)
            scope = run.scopes.of(kind[1])
            self._models[kind] = run.model([kind[1]]) or (
                scope if isinstance(scope, str) else "There are too few labels."
            )
        return self._models[kind]

    def _pass_on(self) -> None:
        for verdict in self._journal.untold():
            self.alarmed |= verdict.in_a_row >= self._alarm_after
            self._declined |= bool(verdict.fields["reason"])
            if verdict.in_a_row == self._alarm_after:
                text = _alarm_text(verdict)
                self._journal.log(f"ALARM {text}")
                desktop_notice("emilab alarm", text)
                self._listener.on_alarm(text)
            self._listener.on_verdict(verdict)

    def _tell(self, trouble: str) -> None:
        self._listener.on_trouble(trouble)
        self._journal.log(trouble)

    def _tell_once(self, trouble: str) -> None:
        if trouble != self._lasting_trouble:
            self._lasting_trouble = trouble
            self._tell(trouble)


def verdict_line(verdict: Verdict) -> str:
    when = (verdict.fields["time"] or "").replace("T", " ")
    return "  ".join(filter(None, (when, _place_of(verdict), suggestion_text(verdict.fields))))


def _place_of(verdict: Verdict) -> str:
    """Return its site, asset and signal, or failing an asset its file."""
    fields = verdict.fields
    return " · ".join(
        filter(None, (fields["site"], fields["asset"] or fields["file"], fields["point"], fields["signal"]))
    )


def _alarm_text(verdict: Verdict) -> str:
    fields = verdict.fields
    what = "unlike anything labelled" if fields["unlike"] else f"suggested as {fields['label']}"
    captures = (
        "The last capture is"
        if verdict.in_a_row == 1
        else f"{verdict.in_a_row} captures in a row look harmful. The last is"
    )
    return f"{_place_of(verdict)}: {captures} {what}. {(fields['time'] or '').replace('T', ' ')}".strip()


def _verdicts(
    info: RecordingInfo, model: Model, recording: Recording, progress: Progress
) -> Iterator[tuple[str, bool | None, dict[str, Any]]]:
    """Yield for each signal its series, whether it looks harmful, and the fields of its line."""
    details = info.details
    for channel, found in model.judge(recording, progress).items():
        name = info.signals[channel].name
        series = json.dumps([details.site, details.asset, details.point, details.tuned_hz, channel])
        place = {
            "site": details.site,
            "asset": details.asset,
            "point": details.point,
            "time": details.time or None,
        }
        fields = {
            "file": info.source,
            "recording": None if info.part else 0,
            "part": info.part,
            "recording_id": info.id,
            "channel": channel,
            "signal": name,
            **place,
            **described(found, model.classes),
        }
        yield series, None if isinstance(found, str) else not found.is_cleared, fields
