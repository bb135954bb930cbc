"""What suggestions tell an expert: what to label next, what to doubt, what is alike, and what is at stake."""

from typing import NamedTuple

import numpy as np

from emilab.core.recording import Floats
from emilab.learn.method import Flags, Ints, Matrix
from emilab.learn.results import Detection, SignalRef, Suggestions, harm_of
from emilab.learn.splits import classes_in_turn

# Bounds that keep the order quick in a project of any size.
_CANDIDATES = 1500
_REFERENCES = 600
_SPREAD_OUT = 40


class Similar(NamedTuple):
    place: SignalRef
    class_id: str
    distance: float


class Suspect(NamedTuple):
    """A label, with what a model that never saw its recording makes of it."""

    place: SignalRef
    class_id: str
    probability: float
    rival_id: str


class Triage(NamedTuple):
    """At one threshold on the probability of anything harmful."""

    held_out: Detection
    flagged: int
    """Unlabelled recordings at or above it."""
    optimistic: bool


class BulkPreview(NamedTuple):
    """What accepting would do. Each expectation is the worse of what the probabilities and the tests say."""

    places: list[SignalRef]
    class_ids: list[str]
    expected_errors: float
    expected_missed_faults: float
    """Harmful signals that would be labelled harmless."""
    tested: int
    """Held-out labels whose suggestion reached the threshold."""
    tested_wrong: int
    optimistic: bool


def most_useful_first(suggestions: Suggestions, among: set[str] | None = None) -> list[str]:
    """The recordings with an unlabelled signal: first the doubtful ones that lie far from all labels."""
    rows = _among(suggestions, ~suggestions.labelled, among)
    if not len(rows):
        return [key for key in suggestions.unfamiliar if among is None or key in among]
    ranked = np.sort(suggestions.probabilities[rows], axis=1)
    doubt = 1 - (ranked[:, -1] - ranked[:, -2])
    order = np.argsort(-doubt, kind="stable")
    candidates, labelled = order[:_CANDIDATES], suggestions.held_out
    in_turn = classes_in_turn(labelled.truth, np.arange(len(labelled.truth)))
    points, references = suggestions.points(rows[candidates], in_turn[:_REFERENCES])
    first = farthest_first(points, references, np.sqrt(doubt[candidates]))
    return _recordings(suggestions, rows[np.concatenate([candidates[first], order[_CANDIDATES:]])])


def farthest_first(points: Matrix, references: Matrix, worth: Floats) -> Ints:
    """By worth times the distance to the nearest reference.

    Each of the first few counts as a reference for the next, so that they are not all of one kind.
    """
    gaps = _distances(points, references if len(references) else points.mean(axis=0)[None]).min(axis=1)
    is_left, picked = np.ones(len(points), bool), []
    for _ in range(min(_SPREAD_OUT, len(points))):
        picked.append(int(np.argmax(np.where(is_left, worth * gaps, -1))))
        gaps = np.minimum(gaps, _distances(points, points[picked[-1:]])[:, 0])
        is_left[picked[-1]] = False
    rest = np.flatnonzero(is_left)
    return np.concatenate([picked, rest[np.argsort(-(worth * gaps)[rest], kind="stable")]])


def most_harmful_first(suggestions: Suggestions) -> list[str]:
    """All recordings with a suggestion, each by its worst signal."""
    return _recordings(suggestions, np.argsort(-_harm(suggestions), kind="stable"))


def triage(suggestions: Suggestions, threshold: float) -> Triage:
    tests = suggestions.held_out
    harm = harm_of(tests.probabilities, suggestions.harmful, tests.unlike)[tests.in_headline]
    detection = Detection.of(suggestions.harmful[tests.truth[tests.in_headline]], harm >= threshold)
    flagged = np.flatnonzero(~suggestions.labelled & (_harm(suggestions) >= threshold))
    return Triage(detection, len(_recordings(suggestions, flagged)), tests.optimistic)


def bulk_preview(suggestions: Suggestions, threshold: float, among: set[str] | None = None) -> BulkPreview:
    """The unlabelled signals at or above a probability, of all recordings or of those `among` some ids."""
    tests, harmful = suggestions.held_out, suggestions.harmful
    sure = suggestions.probabilities.max(axis=1, initial=0) >= threshold
    rows = _among(suggestions, sure & ~suggestions.labelled & ~suggestions.unlike, among).tolist()
    if not rows:
        return BulkPreview([], [], 0.0, 0.0, 0, 0, tests.optimistic)
    shares = suggestions.probabilities[rows]
    answers = shares.argmax(axis=1)
    cleared = ~harmful[answers]
    reached = tests.in_headline & ~tests.unlike & (tests.probabilities.max(axis=1) >= threshold)
    truth, said = tests.truth[reached], tests.probabilities[reached].argmax(axis=1)
    wrong = int((truth != said).sum())
    missed_share = harmful[truth[~harmful[said]]].sum() / max((~harmful[said]).sum(), 1)
    return BulkPreview(
        [SignalRef(*suggestions.signals[row]) for row in rows],
        [suggestions.class_ids[answer] for answer in answers],
        float(max((1 - shares.max(axis=1)).sum(), len(rows) * wrong / max(len(truth), 1))),
        float(max((shares[cleared] @ harmful).sum(), cleared.sum() * missed_share)),
        len(truth),
        wrong,
        tests.optimistic,
    )


def suspect_labels(suggestions: Suggestions) -> list[Suspect]:
    """All labels that could be checked, with the one that its rival class beats most clearly first."""
    tests, names = suggestions.held_out, suggestions.class_ids
    rows = np.flatnonzero(tests.judged)
    if not len(rows):
        return []
    shares, every, truth = tests.probabilities[rows], np.arange(len(rows)), tests.truth[rows]
    own = shares[every, truth]
    shares[every, truth] = -1
    rivals, theirs = shares.argmax(axis=1), shares.max(axis=1)
    return [
        Suspect(tests.places[rows[i]], names[truth[i]], float(own[i]), names[rivals[i]])
        for i in np.argsort(own - theirs, kind="stable").tolist()
    ]


def most_similar(suggestions: Suggestions, recording_id: str, channel: int, count: int = 5) -> list[Similar]:
    """The nearest labelled signals or spans, one of each other recording. Its own label plays no part."""
    row, labelled = suggestions.rows.get((recording_id, channel)), suggestions.held_out
    if row is None:
        return []
    distances = suggestions.distances(row)
    nearest: dict[str, Similar] = {}
    for index in np.argsort(distances, kind="stable"):
        place = labelled.places[index]
        if place.recording_id != recording_id and np.isfinite(distances[index]):
            found = Similar(place, suggestions.class_ids[labelled.truth[index]], float(distances[index]))
            nearest.setdefault(place.recording_id, found)
        if len(nearest) == count:
            break
    return list(nearest.values())


def _among(suggestions: Suggestions, chosen: Flags, among: set[str] | None) -> Ints:
    rows = np.flatnonzero(chosen)
    return rows if among is None else rows[[suggestions.signals[row][0] in among for row in rows.tolist()]]


def _harm(suggestions: Suggestions) -> Floats:
    return harm_of(suggestions.probabilities, suggestions.harmful, suggestions.unlike)


def _recordings(suggestions: Suggestions, rows: Ints) -> list[str]:
    return list(dict.fromkeys(suggestions.signals[row][0] for row in rows.tolist()))


def _distances(points: Matrix, others: Matrix) -> Matrix:
    squares = np.vecdot(points, points)[:, None] - 2 * (points @ others.T) + np.vecdot(others, others)
    distances: Matrix = np.sqrt(np.maximum(squares, 0))
    return distances
