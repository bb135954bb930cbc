"""The labelled sets as snapshots whose labels can be hidden, for the benchmarks of learning."""

from collections.abc import Iterable

import numpy as np

from benchmarks import fingerprint_sets
from emilab.core.profile import class_id
from emilab.core.recording import Details, Recording, Signal
from emilab.learn.catalog import default_method
from emilab.learn.results import Suggestions
from emilab.simulate.survey import simulate_survey
from tests.learn.surveys import new_trainer, relabelled, snapshot_of, train


class Hidden:
    """Recordings, their true classes and assets, and one trainer that keeps their features."""

    def __init__(self, name: str, rows: list[tuple[Recording, str]], profile: str = "emi") -> None:
        self.name, self.profile = name, profile
        self.classes = np.array([true for _, true in rows])
        self.assets = np.array([recording.details.asset or recording.name for recording, _ in rows])
        self.blank = snapshot_of([(one, None) for one, _ in rows], sorted(set(self.classes)), profile=profile)
        self.ids = list(self.blank.recordings)
        self.index = {key: index for index, key in enumerate(self.ids)}
        self.trainer = new_trainer()

    def train(self, labelled: Iterable[int], classes: np.ndarray | None = None) -> tuple:
        given = self.classes if classes is None else classes
        snapshot = relabelled(self.blank, {self.ids[i]: str(given[i]) for i in labelled})
        return train(snapshot, default_method(self.profile), trainer=self.trainer)

    def outcome(self, suggestions: Suggestions, recordings: Iterable[int]) -> np.ndarray:
        """For each of their signals: the probability, whether it is right, and whether it is unlike."""
        return np.array(
            [
                (
                    found.probability,
                    found.class_id == class_id(self.profile, self.classes[index]),
                    found.unlike,
                )
                for index in recordings
                for channel in self.blank.recordings[self.ids[index]].channels
                if (found := suggestions.of(self.ids[index], channel))
            ]
        ).reshape(-1, 3)


def measured(name: str) -> Hidden:
    data = fingerprint_sets.measured(name)
    # Two stations are too few to keep one back.
    has_assets = 2 < len(set(data.assets)) < len(set(data.recordings))
    rows = []
    for number in np.unique(data.recordings):
        members = np.flatnonzero(data.recordings == number)
        signals = tuple(Signal("", data.signals[index]) for index in members)
        details = Details(asset=str(data.assets[members[0]]) if has_assets else "")
        rows.append(
            (Recording(signals, data.rate_hz, str(number), details), f"class {data.classes[members[0]]}")
        )
    return Hidden(name, rows, "line" if name == "antenna" else "emi")


def simulated(count: int, seed: int) -> Hidden:
    survey = simulate_survey("emi", count, seed, duration_s=2)
    return Hidden("simulator", [(recording, name) for recording, (name,) in survey])
