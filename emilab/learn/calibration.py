"""From a model's scores to probabilities that held-out labels bear out, and "unlike anything labelled"."""

from typing import NamedTuple

import numpy as np

from emilab.core.recording import Floats
from emilab.learn.method import Flags, Ints, Prediction
from emilab.learn.results import UNLIKE_KEEPS

UNTESTED_CEILING = 0.75
"""The most that is claimed where no honest test stands behind it."""
_CONFIDENT = 0.9
_MOST_EXAMPLES = 1500
# Where the scale of score gaps turns from linear to logarithmic, as multiples of the typical margin.
_KNEES = (0.2, 1.0, 5.0)
_NEWTON_STEPS = 12
_LEAST_DISTANCES = 4
_USUAL_SHARE = 0.95
_UNLIKE_MARGIN = 0.15
# A few labels show little of how a class varies. With this many the limit lies e times further out.
_FEW_LABELS, _FEW_LABELS_POWER = 7, 1.7
# Copies, and captures without a pulse, lie at no distance at all. That says nothing of the others.
_NEAREST_SHARE = 0.05
# Members of a class with fewer labels than most lie further from those, and further still where it has one.
_AMPLE_LABELS, _SPARSE_POWER, _UNTESTED_REACH = 25, 0.4, 15
_DOUBTFUL_FROM = 2.5


class Evidence(NamedTuple):
    """Predictions for labelled items, by models that did not see their groups."""

    scores: Floats
    distances: Floats
    """NaN for a method that has none."""
    truth: Ints
    groups: Ints

    def select(self, chosen: Flags | Ints | slice) -> "Evidence":
        return Evidence(self.scores[chosen], self.distances[chosen], self.truth[chosen], self.groups[chosen])

    def usable(self) -> "Evidence":
        """Those whose model knew their class and another."""
        known = np.isfinite(self.scores)
        return self.select(known[np.arange(len(known)), self.truth] & (known.sum(axis=1) > 1))


class Limits(NamedTuple):
    """Distances, for each class that may be the best."""

    doubtful: Floats
    """From here on it may be of a class that has no label yet, so no held-out label speaks for it."""
    unlike: Floats


class Calibration(NamedTuple):
    """p ∝ (1 + gap / knee)^-power, with gap the score's distance from the best, kept below `ceiling`."""

    knee: float
    power: float
    ceiling: float
    limits: Limits | None

    def apply(self, prediction: Prediction, untested: Flags | None = None) -> tuple[Floats, Flags]:
        """Probabilities, and which items are unlike anything labelled. The best class stays the best."""
        known = np.isfinite(prediction.scores)
        even = known / known.sum(axis=1, keepdims=True)
        shares = _shares(_closeness(prediction.scores, self.knee), known, self.power)
        unlike = doubtful = np.zeros(len(shares), bool)
        if prediction.distance is not None and self.limits is not None:
            best = prediction.scores.argmax(axis=1)
            doubtful, unlike = (prediction.distance > limit[best] for limit in self.limits)
        if untested is not None:
            doubtful = doubtful | untested
        ceiling = np.where(doubtful & ~unlike, min(self.ceiling, UNTESTED_CEILING), self.ceiling)
        chance = even.max(axis=1)
        kept = np.clip((ceiling - chance) / np.maximum(1 - chance, 1e-9), 0.05, 1)
        kept[unlike] *= UNLIKE_KEEPS
        return even + kept[:, None] * (shares - even), unlike


def calibrate(evidence: Evidence) -> Calibration:
    """`evidence` is usable and not empty."""
    limits = _limits(evidence)
    # Recordings of one asset say much the same, so n of them count as √n.
    _, members, sizes = np.unique(evidence.groups, return_inverse=True, return_counts=True)
    step = -(-len(members) // _MOST_EXAMPLES)
    weights = (step / np.sqrt(sizes[members]))[::step]
    scores, _, truth, _ = evidence.select(slice(None, None, step))
    present = np.isfinite(scores).any(axis=0)
    scores, truth = scores[:, present], (np.cumsum(present) - 1)[truth]
    known, every = np.isfinite(scores), np.arange(len(truth))
    # As in Platt's scaling, n right answers in a row earn (n + 1) / (n + 2), not certainty.
    doubt = 1 / (weights.sum() + 2)
    rivals = scores.copy()
    rivals[every, truth] = -np.inf
    targets = np.zeros(scores.shape)
    targets[every, truth], targets[every, rivals.argmax(axis=1)] = 1 - doubt, doubt
    margin = float(np.median(np.abs(scores[every, truth] - rivals.max(axis=1)))) or 1.0
    fits = []
    for knee in _KNEES:
        closeness = _closeness(scores, knee * margin)
        power = _best_power(closeness, known, targets, weights)
        shares = _shares(closeness, known, power)
        fits.append(
            (-weights @ (targets * np.log(shares + 1e-300)).sum(axis=1), knee * margin, power, shares)
        )
    _, knee, power, shares = min(fits, key=lambda fit: fit[:2])
    confident = shares.max(axis=1) >= _CONFIDENT
    right = weights[confident & (shares.argmax(axis=1) == truth)].sum()
    borne_out = (right + 1) / (weights[confident].sum() + 2) >= _CONFIDENT
    return Calibration(knee, power, 1 - doubt / 2 if borne_out else _CONFIDENT - 0.01, limits)


def _closeness(scores: Floats, knee: float) -> Floats:
    """0 for the best class and for those never seen, negative for the others."""
    gaps = np.where(np.isfinite(scores), scores.max(axis=1, keepdims=True) - scores, 0)
    closeness: Floats = -np.log1p(gaps / knee)
    return closeness


def _shares(closeness: Floats, known: Flags, power: float) -> Floats:
    odds: Floats = np.exp(power * closeness) * known
    odds /= odds.sum(axis=1, keepdims=True)
    return odds


def _best_power(closeness: Floats, known: Flags, targets: Floats, weights: Floats) -> float:
    """Newton's method on the cross-entropy, which is convex in the power."""
    wanted = weights @ np.einsum("ij,ij->i", targets, closeness)
    power = 2.0
    for _ in range(_NEWTON_STEPS):
        weighted = _shares(closeness, known, power) * closeness
        mean = weighted.sum(axis=1)
        curvature = weights @ (np.einsum("ij,ij->i", weighted, closeness) - mean**2)
        step = (wanted - weights @ mean) / (curvature + 1e-12)
        power, before = float(np.clip(power + step, power / 3, power * 3)), power
        if abs(power - before) < 0.01 * power:
            break
    return max(power, 1e-3)


def _limits(evidence: Evidence) -> Limits | None:
    """Unlike is beyond nearly all held-out distances, and further where they are few.

    Each class moves the limit by its own typical distance: faults vary more than quiet captures do.
    """
    if len(evidence.truth) < _LEAST_DISTANCES or np.isnan(evidence.distances).any():
        return None
    nearest = _NEAREST_SHARE * np.quantile(evidence.distances, 0.9)
    logs = np.log(np.maximum(evidence.distances, max(nearest, 1e-12)))
    typical, counts = np.full(evidence.scores.shape[1], np.median(logs)), np.zeros(evidence.scores.shape[1])
    for index in np.unique(evidence.truth):
        own = evidence.truth == index
        counts[index] = count = np.sqrt(np.unique(evidence.groups[own], return_counts=True)[1]).sum()
        typical[index] += (np.median(logs[own]) - typical[index]) * count / (count + _LEAST_DISTANCES)
    excess = np.quantile(logs - typical[evidence.truth], _USUAL_SHARE)
    margin = _UNLIKE_MARGIN + (_FEW_LABELS / counts.sum()) ** _FEW_LABELS_POWER
    sparse = np.maximum(min(np.median(counts[evidence.truth]), _AMPLE_LABELS) / np.maximum(counts, 1), 1)
    reach = sparse**_SPARSE_POWER * np.where(counts, 1, _UNTESTED_REACH)
    return Limits(_DOUBTFUL_FROM * np.exp(typical), reach * np.exp(typical + excess + margin))
