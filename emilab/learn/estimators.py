"""emilab's features and its forest as scikit-learn estimators. Only the Python API imports this."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from emilab.core.progress import Progress
from emilab.core.recording import Floats, Recording, Signal
from emilab.dsp.features.fingerprint.segment import SHORTEST_SEGMENT
from emilab.dsp.features.textures import Kind, gaf_features
from emilab.learn.extraction import ExtractionPlan, extract
from emilab.learn.methods.base import Options
from emilab.learn.methods.papers.forest import ForestSettings, fit_forest


class _SignalFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Takes signals of shape (n, samples), and learns nothing. A constant signal gives zeros."""

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        validate_data(self, X)
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """Return the features, shape (n, features). A signal too short for them is repeated."""
        check_is_fitted(self)
        signals = validate_data(self, X, reset=False, dtype=np.float64)
        features = np.zeros((len(signals), len(self.get_feature_names_out())))
        for row in np.flatnonzero(np.ptp(signals, axis=1)):
            features[row] = self._features(np.resize(signals[row], max(signals.shape[1], SHORTEST_SEGMENT)))
        return features

    def get_feature_names_out(self, input_features: object = None) -> NDArray[Any]:
        width = len(self._features(np.sin(np.arange(SHORTEST_SEGMENT) ** 2.0)))
        return np.array(self._plan().extractor.feature_names(width), object)

    def _plan(self) -> ExtractionPlan:
        raise NotImplementedError

    def _features(self, values: Floats) -> NDArray[Any]:
        raise NotImplementedError


class Fingerprint(_SignalFeatures):
    """The default features of EMI signals that were sampled at `rate_hz`. Give voltages in µV."""

    def __init__(self, rate_hz: float) -> None:
        self.rate_hz = rate_hz

    def _plan(self) -> ExtractionPlan:
        return ExtractionPlan("fingerprint", Options(), self.rate_hz, None)

    def _features(self, values: Floats) -> NDArray[Any]:
        (bag,) = extract(Recording((Signal("", values),), self.rate_hz), self._plan(), None, Progress())
        if bag.reason:
            raise ValueError(bag.reason)
        return bag.mean


class GramianTextures(_SignalFeatures):
    """The EMI paper's texture histograms of a segment's two Gramian fields. `kind` is "lbp" or "lpq"."""

    def __init__(self, kind: Kind = "lbp") -> None:
        self.kind = kind

    def _plan(self) -> ExtractionPlan:
        return ExtractionPlan(f"gaf-{self.kind}", Options(), None, None)

    def _features(self, values: Floats) -> NDArray[Any]:
        return gaf_features(values, self.kind).ravel()


class ForestClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The papers' random forest, by information gain. The defaults are the EMI paper's."""

    def __init__(
        self,
        n_estimators: int = 500,
        max_depth: int | None = 5,
        all_features: bool = False,
        random_state: int = 0,
    ) -> None:
        self.n_estimators, self.max_depth = n_estimators, max_depth
        self.all_features, self.random_state = all_features, random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, names = validate_data(self, X, y, dtype=np.float32)
        check_classification_targets(names)
        self.classes_, classes = np.unique(names, return_inverse=True)
        settings = ForestSettings(self.n_estimators, self.max_depth or np.inf, self.all_features, np.inf)
        self.forest_ = fit_forest(rows, classes, np.ones(len(rows)), settings, Progress(), self.random_state)
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return self.forest_.predict_proba(validate_data(self, X, reset=False, dtype=np.float32))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])
