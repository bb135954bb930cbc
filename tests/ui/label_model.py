"""What a project must hold after each thing that is done in the window."""

from collections import Counter


def is_source(place):
    return isinstance(place[2], str)


class LabelModel:
    """`labels` maps (recording, channel, span or source) to classes. Undo is a stack of copies of it.

    Stored sources and assessments must come back with each undo, and no undo may take a scan.
    """

    def __init__(self, user):
        self.user = user
        self.labels, self.records = self.stored_labels(user.project), self.stored_records(user.project)
        self.scans = 0
        self.undone, self.done = [], []
        self.tally = Counter()

    @staticmethod
    def stored_labels(project):
        snapshot, by_place = project.snapshot, {}
        for label in (label for labels in snapshot.labels.values() for label in labels):
            info = snapshot.recordings.get(label.recording_id) or snapshot.removed[label.recording_id]
            assert not label.source_id or label.source_id in snapshot.sources, "a label has lost its source"
            place = (
                info.id,
                label.channel,
                label.source_id or (None if label.span == (0, info.length) else label.span),
            )
            assert label.class_id not in by_place.setdefault(place, set()), "one class twice on one place"
            by_place[place].add(label.class_id)
        return by_place

    @staticmethod
    def stored_records(project):
        return dict(project.snapshot.sources), dict(project.snapshot.assessments)

    def check(self, after):
        project = self.user.project
        assert self.stored_labels(project) == self.labels, f"labels after {after}"
        assert self.stored_records(project) == self.records, f"records after {after}"
        assert len(project.snapshot.scans) == self.scans, f"scans after {after}"

    def step(self, action, changes=()):
        """Does one thing. If the project's log grew, that was an undo step."""
        before, revision = (dict(self.labels), self.records), self.user.project.snapshot.revision
        action()
        self.labels = {place: names for place, names in (self.labels | dict(changes)).items() if names}
        if self.user.project.snapshot.revision != revision:
            self.done.append(before)
            self.undone.clear()

    def source_step(self, action, given=None):
        """Only the signal's sources may change, and its own label only to the classes that they have."""
        project, (recording_id, channel, _, source, *_) = self.user.project, self.user.review.selection
        whole, others = (recording_id, channel, None), self.user.review.sources
        self.step(action)
        stored = self.stored_labels(project)
        of_sources = {
            place: names for place, names in stored.items() if place[:2] == whole[:2] and is_source(place)
        }
        assert given is None or of_sources[recording_id, channel, source.id] == given
        if stored.get(whole) not in (None, self.labels.get(whole)):
            assert stored[whole] == set().union(*of_sources.values())
        if whole in stored and whole not in self.labels:
            covered = {sample for *_, key in of_sources for sample in project.snapshot.sources[key].samples}
            assert all((*whole[:2], each.id) in stored or covered >= set(each.samples) for each in others)
            self.tally["completed by sources"] += 1
        assert whole in stored or self.labels.get(whole, set()) <= self.classes_of_sources(whole)

        def is_free(place):
            return place[:2] == whole[:2] and (place == whole or is_source(place))

        self.labels = {place: names for place, names in self.labels.items() if not is_free(place)}
        self.labels |= {place: names for place, names in stored.items() if is_free(place)}
        self.records = dict(project.snapshot.sources), self.records[1]

    def classes_of_sources(self, whole):
        return {
            name
            for place, names in self.labels.items()
            if place[:2] == whole[:2] and is_source(place)
            for name in names
        }
