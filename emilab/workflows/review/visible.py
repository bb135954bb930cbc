"""What the expert may see: the project, the latest suggestions, and in blind mode less of both."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from emilab.core.label import Label, resolve
from emilab.core.profile import LabelClass, Profile
from emilab.core.recording import RecordingInfo, Span
from emilab.core.snapshot import Snapshot
from emilab.learn.results import Suggestion, Suggestions
from emilab.workflows.analysis.selection import Selection
from emilab.workflows.review.filtering import RecordingState, recording_state, visible_labels
from emilab.workflows.review.labelling import disputes
from emilab.workflows.training.insight import SignalStrip


@dataclass(frozen=True, eq=False)
class VisibleState:
    snapshot: Snapshot
    expert: str
    suggestions: Mapping[Profile, Suggestions]
    """Empty in blind mode."""
    strip: SignalStrip | None = None
    blind: bool = False

    @property
    def only_expert(self) -> str | None:
        """In blind mode, the one whose labels show."""
        return self.expert if self.blind else None

    def info(self, recording_id: str) -> RecordingInfo | None:
        return self.snapshot.recordings.get(recording_id) or self.snapshot.removed.get(recording_id)

    def selected(self, selection: Selection) -> list[RecordingInfo]:
        return list(filter(None, map(self.info, selection.several or [selection.recording_id])))

    def opening_channel(self, info: RecordingInfo) -> int:
        """Return the first signal, or in a dispute the first that is disputed."""
        disputed = (c for c in info.channels if not self.blind and disputes(self.snapshot, info, c, None))
        return next(disputed, info.channels[0])

    def as_shown(self, info: RecordingInfo) -> RecordingInfo:
        """A recording's note can hold an opinion, so blind mode hides it."""
        return info._replace(details=info.details._replace(note="")) if self.only_expert else info

    def labels(self, info: RecordingInfo) -> list[Label]:
        return visible_labels(self.snapshot, info, self.only_expert)

    def state(self, info: RecordingInfo) -> RecordingState:
        return recording_state(info, self.labels(info))

    def is_open(self, info: RecordingInfo) -> bool:
        """Some signal of it still wants a label."""
        return info.id not in self.snapshot.labels or self.state(info) in ("unlabelled", "partly")

    def labels_in_force(self, info: RecordingInfo) -> list[Label]:
        """Less those that a settlement has overruled wherever they reach."""
        labels = self.labels(info)
        if not any(label.settles for label in labels):
            return labels
        signals = ([label for label in labels if label.channel == channel] for channel in info.channels)
        holding = {
            label for each in signals for stretch in resolve(each, info.length) for label in stretch.labels
        }
        return [label for label in labels if label in holding]

    def classes_of(self, info: RecordingInfo) -> list[LabelClass]:
        """Harmful ones first."""
        classes = (self.snapshot.classes[label.class_id] for label in self.labels_in_force(info))
        return sorted(dict.fromkeys(classes), key=lambda item: not item.harmful)

    def suggestion(self, info: RecordingInfo, channel: int, span: Span | None = None) -> Suggestion | None:
        model = self.suggestions.get(info.profile)
        whole = self.usable(model.of(info.id, channel)) if model else None
        if span is None or whole is None:
            return whole
        return (
            self.usable(self.strip.over(span)) if self.strip and self.strip.is_of(info.id, channel) else None
        )

    def strip_runs(self, info: RecordingInfo, channel: int) -> list[tuple[Span, LabelClass | None, float]]:
        """Return the suggested class and its probability along a signal, once they have been fetched."""
        shows = self.strip and self.strip.is_of(info.id, channel) and self.suggestion(info, channel)
        return self.strip.runs(self.snapshot) if self.strip and shows else []

    def why_no_suggestion(self, info: RecordingInfo, channel: int) -> str:
        model = self.suggestions.get(info.profile)
        return model.why_none(info.id, channel) if model and not model.of(info.id, channel) else ""

    def usable(self, found: Suggestion | None) -> Suggestion | None:
        """None where its class has been retired or merged since the model was trained."""
        item = self.snapshot.classes.get(found.class_id) if found else None
        return found if item and item.active else None

    def leading_suggestion(self, info: RecordingInfo) -> Suggestion | None:
        """The one to show for a whole recording: an unknown or harmful signal speaks before a harmless one."""
        classes = self.snapshot.classes
        return max(
            filter(None, (self.suggestion(info, channel) for channel in info.channels)),
            key=lambda found: (found.unlike, classes[found.class_id].harmful, found.probability),
            default=None,
        )


class Tally:
    """Counts the labelled recordings, looking again only at those that changed."""

    def __init__(self) -> None:
        self._labelled: set[str] = set()
        self._counted: VisibleState | None = None

    def count(self, visible: VisibleState) -> int:
        old, new = self._counted, visible.snapshot
        changed: Collection[str]
        if old is None or old.only_expert != visible.only_expert:
            changed, self._labelled = new.labels, set()
        else:
            changed = new.changed_since(old.snapshot)
            self._labelled -= changed
        infos = filter(None, map(new.recordings.get, changed))
        self._labelled.update(info.id for info in infos if visible.labels(info))
        self._counted = visible
        return len(self._labelled)
