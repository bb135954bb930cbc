"""Kernel ridge regression from features to one 0/1 column for each class, in a learned metric."""

from typing import NamedTuple

import numpy as np

from emilab.core.recording import Floats
from emilab.learn.dataset import PRESENT, UNKNOWN, Flags, Ints, Matrix, Targets

_KEPT_FEATURES, _LANDMARKS = 256, 352
_RIDGE, _KERNEL_WIDTH = 0.06, 1.4
# Features are in nepers or like units. Each is taken to vary this much until many groups show that it does not.
_PRIOR_SCATTER, _LEAST_SCATTER = 0.6, 0.03
_RELEVANCE_POWER = 0.2
_SHRINKAGE = 6.0
_BETWEEN_CLASSES = 2.0


class Rows(NamedTuple):
    """What is fitted. `features` is (n, features), `targets` (n, columns), and the rest (n,)."""

    features: Matrix
    targets: Targets
    weights: Floats
    synthetic: Flags
    groups: Ints

    def select(self, chosen: Flags) -> Rows:
        return Rows(*(column[chosen] for column in self))  # type: ignore[arg-type]


class KernelRidge(NamedTuple):
    """Features in the columns `kept` are placed by `centre` and `projection`, where `landmarks` lie too."""

    kept: Ints
    centre: Matrix
    projection: Matrix
    landmarks: Matrix
    coefficients: Matrix
    intercepts: Matrix

    def place(self, features: Matrix) -> Matrix:
        """Return points in units of the kernel's width, shape (n, kept)."""
        offsets = features.take(self.kept, axis=1)
        offsets -= self.centre
        return np.asarray(offsets @ self.projection)

    def predict(self, features: Matrix, ignored: Flags | None = None) -> tuple[Matrix, Matrix]:
        """Return scores of about 0 to 1, shape (n, columns), and the distance to the nearest landmark.

        `ignored`, shape (n, landmarks), marks those that do not count as nearest.
        """
        kernel = _kernel(self.place(features), self.landmarks)
        nearest = (kernel if ignored is None else kernel * ~ignored).max(axis=1)
        return kernel @ self.coefficients + self.intercepts, np.sqrt(np.abs(1 / (nearest + 1e-9) - 1))


def fit_kernel_ridge(rows: Rows) -> KernelRidge:
    """Return the fit in Nyström's form, with the first rows as landmarks. Unknown targets play no part."""
    from scipy.linalg import cho_factor, cho_solve

    kept, centre, projection = _metric(rows.select(~rows.synthetic))
    places = (rows.features.take(kept, axis=1) - centre) @ projection
    width = np.float32(_KERNEL_WIDTH * np.sqrt(np.vecdot(places, places).mean()) + 1e-3)
    places /= width
    landmarks = places[:_LANDMARKS].copy()
    kernel = _kernel(places, landmarks)
    normal = _RIDGE * kernel[: len(landmarks)].astype(np.float64)
    weights, known, present = (
        rows.weights.astype(np.float32),
        rows.targets != UNKNOWN,
        rows.targets == PRESENT,
    )
    shares, means = weights @ present / (weights @ known + 1e-9), weights @ kernel / weights.sum()
    roots = np.sqrt(weights)[:, None]
    kernel -= means
    kernel *= roots
    normal += kernel.T @ kernel
    # What single precision may have lost of the smallest eigenvalues.
    normal[np.diag_indices_from(normal)] += 3e-7 * normal.trace() + 1e-5
    moments = kernel.T @ ((present - shares) * known * roots)
    coefficients = cho_solve(cho_factor(normal, check_finite=False), moments, check_finite=False)
    for column in np.flatnonzero(~known.all(axis=0) & present.any(axis=0)):
        unknown = kernel[~known[:, column]]
        factor = cho_factor(normal - unknown.T @ unknown, check_finite=False)
        coefficients[:, column] = cho_solve(factor, moments[:, column], check_finite=False)
    coefficients = coefficients.astype(np.float32)
    return KernelRidge(
        kept, centre, projection / width, landmarks, coefficients, shares - means @ coefficients
    )


def _metric(rows: Rows) -> tuple[Ints, Matrix, Matrix]:
    """Return the kept columns, their centre and a projection, as in shrunk linear discriminant analysis.

    What varies within classes, such as the gain of different assets, counts for little after it, and the directions
    in which the classes differ are stretched.
    """
    from scipy.linalg import lapack

    shares = (rows.weights / rows.weights.sum()).astype(np.float32)
    classes = (rows.targets == PRESENT).astype(np.float32)
    classes -= shares @ classes
    centre = shares @ rows.features
    residuals = rows.features - centre
    weighted = classes.T * shares
    moments = weighted @ residuals
    effects = np.linalg.solve(
        weighted @ classes + np.float32(1e-5) * np.eye(len(weighted), dtype=np.float32), moments
    )
    residuals -= classes @ effects
    within, between = shares @ residuals**2, np.sum(effects * moments, axis=0)
    prior = _PRIOR_SCATTER**2 / len(np.unique(rows.groups)) + _LEAST_SCATTER**2
    scatter = within + prior
    scale = ((between + 1e-4) / scatter) ** _RELEVANCE_POWER / np.sqrt(scatter)
    kept = np.sort(np.argsort(-(scale**2) * (within + between))[:_KEPT_FEATURES])
    scale = scale[kept]
    residuals = residuals.take(kept, axis=1) * scale * np.sqrt(shares)[:, None]
    covariance = residuals.T @ residuals
    usual = np.mean(covariance.diagonal() + 0.1 * prior * scale**2)
    covariance[np.diag_indices_from(covariance)] += _SHRINKAGE * usual
    whitening = lapack.strtri(np.linalg.cholesky(covariance).T)[0] * scale[:, None]
    _, sizes, directions = np.linalg.svd(effects[:, kept] @ whitening, full_matrices=False)
    apart = directions[sizes > 1e-2 * sizes[0]]
    return kept, centre[kept], whitening + (whitening @ apart.T) @ (_BETWEEN_CLASSES * apart)


def _kernel(places: Matrix, landmarks: Matrix) -> Matrix:
    """Return the Cauchy kernel 1 / (1 + distance²), shape (places, landmarks)."""
    kernel = places @ (-2 * landmarks.T)
    kernel += np.vecdot(places, places)[:, None]
    kernel += np.vecdot(landmarks, landmarks) + 1
    return np.asarray(np.reciprocal(kernel, out=kernel))
