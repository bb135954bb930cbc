"""What the expert may see: the project, the latest suggestions, and in blind mode less of both."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from emilab.core.label import Label, resolve
from emilab.core.profile import LabelClass, Profile
from emilab.core.recording import RecordingInfo
from emilab.core.snapshot import Snapshot
from emilab.learn.results import Suggestion, Suggestions
from emilab.workflows.review.filtering import RecordingState, recording_state, visible_labels


@dataclass(frozen=True, eq=False)
class VisibleState:
    snapshot: Snapshot
    suggestions: Mapping[Profile, Suggestions]
    """Empty in blind mode."""
    only_expert: str | None
    """In blind mode, the one whose labels show."""

    def info(self, recording_id: str) -> RecordingInfo | None:
        return self.snapshot.recordings.get(recording_id) or self.snapshot.removed.get(recording_id)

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

    def suggestion(self, info: RecordingInfo, channel: int) -> Suggestion | None:
        model = self.suggestions.get(info.profile)
        return self.usable(model.of(info.id, channel)) if model else None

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

    def count(self, outlook: VisibleState) -> int:
        old, new = self._counted, outlook.snapshot
        changed: Collection[str]
        if old is None or old.only_expert != outlook.only_expert:
            changed, self._labelled = new.labels, set()
        else:
            changed = new.changed_since(old.snapshot)
            self._labelled -= changed
        infos = filter(None, map(new.recordings.get, changed))
        self._labelled.update(info.id for info in infos if outlook.labels(info))
        self._counted = outlook
        return len(self._labelled)
