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


class Calibration(NamedTuple):
    """p ∝ (1 + gap / knee)^-power, with gap the score's distance from the best, kept below `ceiling`."""

    knee: float
    power: float
    ceiling: float
    unlike_from: Floats | None
    """The distance, for each class that may be the best."""

    def apply(self, prediction: Prediction, untested: Flags | None = None) -> tuple[Floats, Flags]:
        """Probabilities, and which items are unlike anything labelled. The best class stays the best."""
        known = np.isfinite(prediction.scores)
        even = known / known.sum(axis=1, keepdims=True)
        shares = _shares(_closeness(prediction.scores, self.knee), known, self.power)
        ceiling = np.full(len(shares), self.ceiling)
        if untested is not None:
            ceiling[untested] = min(self.ceiling, UNTESTED_CEILING)
        chance = even.max(axis=1)
        kept = np.clip((ceiling - chance) / np.maximum(1 - chance, 1e-9), 0.05, 1)
        unlike = np.zeros(len(shares), bool)
        if prediction.distance is not None and self.unlike_from is not None:
            unlike = prediction.distance > self.unlike_from[prediction.scores.argmax(axis=1)]
            kept[unlike] *= UNLIKE_KEEPS
        return even + kept[:, None] * (shares - even), unlike


def calibrate(evidence: Evidence) -> Calibration:
    """`evidence` is usable and not empty."""
    unlike_from = _unlike_from(evidence)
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
    return Calibration(knee, power, 1 - doubt / 2 if borne_out else _CONFIDENT - 0.01, unlike_from)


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


def _unlike_from(evidence: Evidence) -> Floats | None:
    """Beyond nearly all held-out distances, and further where they are few.

    Each class moves the limit by its own typical distance: faults vary more than quiet captures do.
    """
    if len(evidence.truth) < _LEAST_DISTANCES or np.isnan(evidence.distances).any():
        return None
    logs = np.log(np.maximum(evidence.distances, 1e-12))
    typical = np.full(evidence.scores.shape[1], np.median(logs))
    for index in np.unique(evidence.truth):
        own = logs[evidence.truth == index]
        typical[index] += (np.median(own) - typical[index]) * len(own) / (len(own) + _LEAST_DISTANCES)
    excess = np.quantile(logs - typical[evidence.truth], _USUAL_SHARE)
    limits: Floats = np.exp(typical + excess + _UNLIKE_MARGIN + 1 / len(logs))
    return limits
