"""What predictions tell an expert: what to label next, what to doubt, what is alike, and what is at stake."""

from typing import NamedTuple

import numpy as np

from emilab.core.recording import Floats
from emilab.learn.dataset import ABSENT, PRESENT, Bag, Flags, Ints, Matrix, leading_class
from emilab.learn.methods.votes import Scaling
from emilab.learn.model import Specimen
from emilab.learn.results import Answers, Predictions, SignalRef
from emilab.learn.scores import Detection
from emilab.learn.splits import turns

# Bounds that keep the order and the search quick in a project of any size.
_CANDIDATES, _REFERENCES, _SPREAD_OUT = 600, 400, 40
_MOST_COMPARED, _BAGS_AT_ONCE = 10_000, 512


class Similar(NamedTuple):
    place: SignalRef | Specimen
    class_id: str
    distance: float


class Triage(NamedTuple):
    """At one threshold on the probability of anything harmful."""

    held_out: Detection
    flagged: list[SignalRef]
    """The unlabelled signals at or above it, the likeliest first."""


class BulkPreview(NamedTuple):
    """What accepting would do. Each expectation is the worse of what the probabilities and the tests say."""

    places: list[SignalRef]
    class_ids: list[tuple[str, ...]]
    expected_errors: float
    expected_missed_faults: float
    """Harmful signals that would be labelled harmless."""
    tested: int
    """Held-out independent labels whose suggestion reached the threshold."""
    tested_wrong: int


def most_useful_first(predictions: Predictions) -> list[str]:
    """Return the recordings with an unlabelled signal: first the doubtful ones that lie far from all labels."""
    rows = np.flatnonzero(~predictions.labelled)
    if not (len(rows) and predictions.model):
        return []
    doubt = np.maximum(1 - _sureness(predictions.answers), predictions.answers.unlike)
    rows = rows[np.argsort(-doubt[rows], kind="stable")]
    for part in predictions.features:
        here = np.flatnonzero((part.rows.start <= rows) & (rows < part.rows.stop))[:_CANDIDATES]
        if len(here):
            # The classes take turns, so that the references hold the rare ones.
            references = np.argsort(turns(part.classes), kind="stable")[:_REFERENCES].tolist()
            bags = [
                *(part.bags[row - part.rows.start] for row in rows[here].tolist()),
                *(part.labelled_bags[i] for i in references),
            ]
            points = predictions.model.classifiers[part.scope].fitted.embed(bags)
            rows[here] = rows[here][
                farthest_first(points[: len(here)], points[len(here) :], np.sqrt(doubt[rows[here]]))
            ]
    return _recordings(predictions, rows)


def least_familiar(means: Matrix, is_open: Flags) -> Ints:
    """Return the indices of the open rows, each as far as can be from the other rows and those before it."""
    points = Scaling.of(means).apply(means)
    return np.flatnonzero(is_open)[farthest_first(points[is_open], points[~is_open], np.ones(is_open.sum()))]


def farthest_first(points: Matrix, references: Matrix, worth: Floats) -> Ints:
    """Return the points' order by worth times the distance to the nearest reference.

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


def most_harmful_first(predictions: Predictions) -> list[str]:
    """Return all recordings with a suggestion, each by its worst signal."""
    return _recordings(predictions, np.argsort(-predictions.answers.harm, kind="stable"))


def by_suggested_class(predictions: Predictions) -> list[str]:
    """Return all recordings with a suggestion: the unlike ones, then class by class with the harmful first."""
    shares, found, unlike, *_ = predictions.answers
    if not len(shares):
        return []
    best = leading_class(found, predictions.harmful, shares)
    keys = (-shares[np.arange(len(best)), best], best, ~predictions.harmful[best], ~unlike)
    return _recordings(predictions, np.lexsort(keys))


def triage(predictions: Predictions, threshold: float) -> Triage:
    harm = predictions.answers.harm
    rows = np.flatnonzero(~predictions.labelled & (harm >= threshold))
    flagged = [SignalRef(*predictions.signals[row]) for row in rows[np.argsort(-harm[rows], kind="stable")]]
    return Triage(predictions.independent.detection(predictions.harmful, threshold), flagged)


def bulk_preview(predictions: Predictions, threshold: float, among: set[str] | None = None) -> BulkPreview:
    """Return the unlabelled signals that are at least this sure, of all recordings or of those `among` some ids."""
    answers, tests, harmful = predictions.answers, predictions.independent, predictions.harmful
    sure = np.flatnonzero(
        (_sureness(answers) >= threshold) & ~predictions.labelled & ~answers.unlike
    ).tolist()
    rows = np.array([row for row in sure if among is None or predictions.signals[row][0] in among], np.int64)
    reached = tests.select((_sureness(tests.answers) >= threshold) & ~tests.answers.unlike)
    wrong = int((reached.targets == np.where(reached.answers.found, ABSENT, PRESENT)).any(axis=1).sum())
    tested, chosen, ids = reached.detection(harmful), answers.select(rows), predictions.class_ids
    cleared = ~(chosen.found @ harmful)
    return BulkPreview(
        [SignalRef(*predictions.signals[row]) for row in rows.tolist()],
        [tuple(ids[index] for index in np.flatnonzero(found)) for found in chosen.found],
        float(max((1 - _sureness(chosen)).sum(), len(rows) * wrong / max(len(reached.folds), 1))),
        float(
            max(
                chosen.harm[cleared].sum(),
                cleared.sum() * tested.missed / max(tested.missed + tested.cleared, 1),
            )
        ),
        len(reached.folds),
        wrong,
    )


def suspect_labels(predictions: Predictions) -> list[SignalRef]:
    """Return the labels that could be checked, with those first that another class beats most clearly."""
    tests = predictions.held_out.select(predictions.held_out.folds >= 0)
    shares = tests.answers.probabilities
    lead = shares.min(axis=1, where=tests.targets == PRESENT, initial=1)
    lead -= shares.max(axis=1, where=tests.targets == ABSENT, initial=0)
    return list(tests.places[np.argsort(lead, kind="stable")])


def most_similar(predictions: Predictions, recording_id: str, channel: int, count: int = 5) -> list[Similar]:
    """Return the nearest labelled signals or spans, one of each other recording, and a model file's examples.

    The model that judged the signal measures this. One that had seen its label would place it in that class.
    """
    found, model = predictions.features_of(recording_id, channel), predictions.model_for(recording_id)
    if not (found and model):
        return []
    part, bag = found
    fitted, specimens = (
        model.classifiers[part.scope].fitted,
        [one for one in model.specimens if one.scope == part.scope],
    )
    chosen = range(0, len(part.places), len(part.places) // _MOST_COMPARED + 1)
    places: list[SignalRef | Specimen] = [*(part.places[index] for index in chosen), *specimens]
    classes = [*part.classes[chosen], *(one.class_index for one in specimens)]
    batches = [chosen[start : start + _BAGS_AT_ONCE] for start in range(0, len(chosen), _BAGS_AT_ONCE)]
    points = [fitted.embed([part.labelled_bags[index] for index in batch]) for batch in batches]
    own = fitted.embed([*(Bag(one.rows, one.spans) for one in specimens), bag])
    distances = _distances(np.concatenate([*points, own[:-1]]), own[-1:])[:, 0]
    nearest: dict[object, Similar] = {}
    for index in np.argsort(distances, kind="stable").tolist():
        place = places[index]
        if (key := place.recording_id if isinstance(place, SignalRef) else index) != recording_id:
            nearest.setdefault(
                key, Similar(place, predictions.classes[classes[index]].id, float(distances[index]))
            )
        if len(nearest) == count:
            break
    return list(nearest.values())


def _sureness(answers: Answers) -> Floats:
    """Return the probability of the least sure part of each answer: a class found, or one ruled out."""
    shares = np.where(answers.found, answers.probabilities, 1 - answers.probabilities)
    return np.asarray(shares.min(axis=1, initial=1))


def _recordings(predictions: Predictions, rows: Ints) -> list[str]:
    return list(dict.fromkeys(predictions.signals[row][0] for row in rows.tolist()))


def _distances(points: Matrix, others: Matrix) -> Matrix:
    squares = np.vecdot(points, points)[:, None] - 2 * (points @ others.T) + np.vecdot(others, others)
    distances: Matrix = np.sqrt(np.maximum(squares, 0))
    return distances
