"""What the expert may see: the project, the latest suggestions, and in blind mode less of both."""

import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal

from emilab.core.label import Label, Stretch, resolve
from emilab.core.profile import LabelClass, Profile
from emilab.core.recording import RecordingInfo, Span
from emilab.core.snapshot import Snapshot
from emilab.learn.results import Predictions, Suggestion
from emilab.workflows.analysis.selection import Selection
from emilab.workflows.training.insight import SpanSuggestion

RecordingState = Literal["unlabelled", "partly", "labelled", "unsure", "mixed", "disputed"]
_ONE_IN = 5


@dataclass(frozen=True, eq=False)
class VisibleState:
    snapshot: Snapshot
    expert: str = ""
    suggestions: Mapping[Profile, Predictions] = field(default_factory=dict)
    """Empty in blind mode."""
    span_suggestion: SpanSuggestion | None = None
    source_suggestions: Mapping[str, Suggestion] = field(default_factory=dict)
    blind: bool = False
    hides_by_lot: bool = False
    being_labelled: str = ""
    """The recording that is getting several classes, one key after another."""

    def info(self, recording_id: str) -> RecordingInfo | None:
        return self.snapshot.recordings.get(recording_id) or self.snapshot.removed.get(recording_id)

    def selected(self, selection: Selection) -> list[RecordingInfo]:
        return list(filter(None, map(self.info, selection.several or [selection.recording_id])))

    def opening_channel(self, info: RecordingInfo) -> int:
        """Return the worst signal: a disputed one, then one labelled harmful, then one suspected, or else the first."""

        def concern(channel: int) -> tuple[object, ...]:
            stretches, found = self.stretches(info, channel), self.suggestion(info, channel)
            named = (self.snapshot.classes[each] for stretch in stretches for each in stretch.class_ids)
            is_disputed = any(stretch.state == "disputed" for stretch in stretches)
            alarm = found.concern if found and not found.is_cleared else ()
            return is_disputed, any(item.harmful for item in named), alarm

        return max(info.channels, key=concern)

    def as_shown(self, info: RecordingInfo) -> RecordingInfo:
        """Return the recording, in blind mode without its note, which can hold an opinion."""
        return info._replace(details=info.details._replace(note="")) if self.blind else info

    def labels(self, info: RecordingInfo) -> list[Label]:
        """Return the labels that count under the recording's profile and, in blind mode, are one's own."""
        return [
            label
            for label in self.snapshot.labels.get(info.id, ())
            if (label.expert == self.expert or not self.blind)
            and label.channel != info.details.reference_channel
            and self.snapshot.classes[label.class_id].profile == info.profile
        ]

    def stretches(self, info: RecordingInfo, channel: int) -> tuple[Stretch, ...]:
        return resolve([label for label in self.labels(info) if label.channel == channel], info.length)

    def state(self, info: RecordingInfo) -> RecordingState:
        """Return what most needs attention. `partly`: some signal has no label, or only on some of its sources."""
        if not (labels := self.labels(info)):
            return "unlabelled"
        done = {label.channel for label in labels if not label.source_id}
        if len(done) == len(labels):
            states = {"unsure" for label in labels if label.certainty == "unsure"}
        else:
            states = {each.state for channel in info.channels for each in self.stretches(info, channel)}
        for state in ("disputed", "unsure", "mixed"):
            if state in states:
                return state
        return "partly" if self.is_open(info) else "labelled"

    def is_open(self, info: RecordingInfo) -> bool:
        """Return whether some signal of it still wants a label."""
        if info.id not in self.snapshot.labels:
            return True
        return len({label.channel for label in self.labels(info) if not label.source_id}) < len(info.channels)

    def labels_in_force(self, info: RecordingInfo) -> list[Label]:
        """Return the labels, less those that a settlement has overruled wherever they reach."""
        labels = self.labels(info)
        if not any(label.settles for label in labels):
            return labels
        holding = {
            label
            for channel in info.channels
            for stretch in self.stretches(info, channel)
            for label in stretch.labels
        }
        return [label for label in labels if label in holding]

    def classes_of(self, info: RecordingInfo) -> list[LabelClass]:
        """Return the classes of the labels in force, harmful ones first."""
        classes = (self.snapshot.classes[label.class_id] for label in self.labels_in_force(info))
        return sorted(dict.fromkeys(classes), key=lambda item: not item.harmful)

    def hides(self, info: RecordingInfo) -> bool:
        """Return whether the lot keeps this recording's suggestions out of sight, until it is labelled."""
        is_drawn = self.hides_by_lot and info.profile in self.suggestions and drawn_by_lot(info.id)
        model = self.suggestions[info.profile] if is_drawn else None
        has_any = bool(model and any(model.of(info.id, channel) for channel in info.channels))
        return has_any and (self.is_open(info) or info.id == self.being_labelled)

    def shows_suggestion(self, info: RecordingInfo) -> bool:
        return any(self.suggestion(info, channel) for channel in info.channels)

    def suggestion(
        self, info: RecordingInfo, channel: int, span: Span | None = None, source_id: str = ""
    ) -> Suggestion | None:
        """Return what the model says of a signal, span or source, if the expert may see it."""
        model = None if self.hides(info) else self.suggestions.get(info.profile)
        if model and source_id:
            return self.usable(self.source_suggestions.get(source_id))
        whole = self.usable(model.of(info.id, channel)) if model else None
        if span is None or span == (0, info.length) or whole is None:
            return whole
        judged = self.span_suggestion
        return self.usable(judged.over(span)) if judged and judged.is_of(info.id, channel) else None

    def why_no_suggestion(self, info: RecordingInfo, channel: int) -> str:
        model = self.suggestions.get(info.profile)
        return model.why_none(info.id, channel) if model and not model.of(info.id, channel) else ""

    def usable(self, found: Suggestion | None) -> Suggestion | None:
        """Return None where a class of it has been retired or merged since the model was trained."""
        classes = map(self.snapshot.classes.get, found.class_ids if found else ())
        return found if all(item and item.active for item in classes) else None


def drawn_by_lot(recording_id: str) -> bool:
    """Return True for one recording in five, and for the same ones in every copy of a project."""
    return zlib.crc32(recording_id.encode()) % _ONE_IN == 0


class Tally:
    """Counts the recordings with a label on every signal, looking again only at those that changed."""

    def __init__(self) -> None:
        self._labelled: set[str] = set()
        self._counted: VisibleState | None = None

    def count(self, visible: VisibleState) -> int:
        old, new = self._counted, visible.snapshot
        changed: Collection[str]
        if old is None or (old.blind, old.expert) != (visible.blind, visible.expert):
            changed, self._labelled = new.labels, set()
        else:
            changed = new.changed_since(old.snapshot)
            self._labelled -= changed
        infos = filter(None, map(new.recordings.get, changed))
        self._labelled.update(info.id for info in infos if not visible.is_open(info))
        self._counted = visible
        return len(self._labelled)
