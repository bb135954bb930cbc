"""The training signals nearest to a signal by Lempel-Ziv similarity."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from emilab.core.progress import Progress
from emilab.core.recording import Floats
from emilab.learn.dataset import Bag, Dataset, Flags, Ints, Matrix
from emilab.learn.methods.papers.lz.library import AREAS, Library

NEIGHBOURS = 6

_ITEMS_AT_ONCE = 256
_LANDMARKS = 32
_OWN_RECORDING = -1.0


class Nearest(NamedTuple):
    """Each is (matrices, items, 6), the nearest first. A missing neighbour has no vote."""

    votes: Floats
    """With one more axis, for the classes: 1 at the neighbour's class."""
    similarity: Floats

    def class_shares(self) -> Floats:
        """Return the share of each class, shape (matrices, items, classes)."""
        counts = self.votes.sum(axis=2)
        shares: Floats = counts / np.maximum(counts.sum(axis=2, keepdims=True), 1)
        return shares

    def faulty_shares(self, harmful: Flags) -> Floats:
        """Return the share of harmful neighbours, shape (items, matrices)."""
        return np.asarray(self.class_shares() @ harmful).T


class Neighbours:
    """Knows only the training items. A signal's neighbours never include its own recording."""

    def __init__(self, library: Library, data: Dataset) -> None:
        training = list(data.bags)
        self._library, self._training, self._classes = library, training, data.classes
        self._one_hot = np.eye(len(data.harmful))
        self._recordings = {item.recording_id: number for number, item in enumerate(training)}
        self._recording_numbers = self._numbers(training)
        self.seen: Flags = np.isin(np.arange(len(data.harmful)), self._classes)

    def in_each_area(self, items: Sequence[Bag]) -> Nearest:
        return self._nearest(items, pooled=False)

    def over_both_areas(self, items: Sequence[Bag]) -> Nearest:
        """Return the neighbours by the mean of the two similarities."""
        return self._nearest(items, pooled=True)

    def landmarks(self, items: Sequence[Bag]) -> Matrix:
        """Return each item's mean similarity to a few training items of every class."""
        by_class = np.argsort(self._classes, kind="stable")
        chosen = [self._training[index] for index in by_class[:: -(-len(by_class) // _LANDMARKS)]]
        similarity = self._similarity(items, chosen).mean(axis=0)
        # A landmark's 1 with itself would set it far from everything else.
        points: Matrix = np.minimum(
            similarity, similarity.max(axis=1, where=similarity < 1, initial=0, keepdims=True)
        )
        return points

    def _similarity(self, items: Sequence[Bag], training: Sequence[Bag]) -> Matrix:
        with self._library.lock:
            self._library.add(training, items, Progress())
            return self._library.similarity(items, self._library.among(training))

    def _numbers(self, items: Sequence[Bag]) -> Ints:
        return np.array([self._recordings.get(item.recording_id, -1) for item in items])

    def _nearest(self, items: Sequence[Bag], *, pooled: bool) -> Nearest:
        shape = (1 if pooled else AREAS, len(items), NEIGHBOURS)
        classes, closeness = np.zeros(shape, np.int64), np.empty(shape)
        for start in range(0, len(items), _ITEMS_AT_ONCE):
            part = slice(start, start + _ITEMS_AT_ONCE)
            similarity = self._similarity(items[part], self._training)
            if pooled:
                similarity = similarity.mean(axis=0, keepdims=True)
            rows, own = np.nonzero(self._numbers(items[part])[:, np.newaxis] == self._recording_numbers)
            similarity[:, rows, own] = _OWN_RECORDING
            for rank in range(NEIGHBOURS):
                nearest = similarity.argmax(axis=2, keepdims=True)
                classes[:, part, rank] = self._classes[nearest[..., 0]]
                closeness[:, part, rank] = np.take_along_axis(similarity, nearest, axis=2)[..., 0]
                np.put_along_axis(similarity, nearest, _OWN_RECORDING, axis=2)
        return Nearest(self._one_hot[classes] * (closeness >= 0)[..., np.newaxis], closeness)
