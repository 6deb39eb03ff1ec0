"""Ridge-penalized linear models for sparse, wide or multiclass designs, fitted by L-BFGS.

The marginal likelihood of `laplace` would need a Hessian of (features × classes)² entries, so the
penalty is chosen by grouped cross-validation of the training rows.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
lazy from scipy.optimize import minimize

from bioinfuse.trainer.cohort.encoding import FloatArray, Matrix
from bioinfuse.trainer.cohort.features import DesignMatrix
from bioinfuse.trainer.cohort.laplace import INTERCEPT_SD
from bioinfuse.trainer.cohort.likelihoods import Likelihood

SCALES = (0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0)
DEFAULT_SCALE = 1.0
CODE_SCALE = 2.0  # a row of code features has unit norm, so its coefficients are larger than a column's
MAX_COLUMN_SD_WITH_CODES = 1.5
TUNING_FOLDS = 3
MIN_TUNING_GROUPS = 60
MAX_TUNING_ROWS = 6_000


def maximize_posterior(
    objective: Callable[[FloatArray], tuple[float, FloatArray]],
    start: FloatArray,
    tolerance: float,
    max_iterations: int,
) -> FloatArray:
    """Maximize `objective(u)` − |u|²/2, until an iteration improves it by less than the share `tolerance`."""

    def compute_loss(u: FloatArray) -> tuple[float, FloatArray]:
        value, gradient = objective(u.reshape(start.shape))
        return float(u @ u) / 2 - value, u - gradient.ravel()

    options = {"maxiter": max_iterations, "ftol": tolerance, "maxcor": 10 if start.size < 100_000 else 4}
    result = minimize(compute_loss, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    return np.asarray(result.x.reshape(start.shape))


def _compute_scores(x: Matrix, weights: FloatArray) -> FloatArray:
    return np.asarray(x @ weights[:-1].astype(x.dtype) + weights[-1].astype(x.dtype))


def fit_ridge(
    x: Matrix,
    likelihood: Likelihood,
    mean: FloatArray,
    prior_sd: FloatArray,
    start: FloatArray,
    tolerance: float,
) -> FloatArray:
    """Return the coefficients (features + 1, width) at the posterior mode, with the intercept last."""
    mean, prior_sd = mean[:, None], prior_sd[:, None]

    def evaluate(u: FloatArray) -> tuple[float, FloatArray]:
        value, gradient = likelihood.evaluate(_compute_scores(x, mean + prior_sd * u).astype(np.float64))
        return value, prior_sd * np.vstack([x.T @ gradient.astype(x.dtype), gradient.sum(axis=0)])

    u = np.divide(start - mean, prior_sd, out=np.zeros_like(start), where=prior_sd > 0)
    return mean + prior_sd * maximize_posterior(evaluate, u, tolerance, 300 if u.size < 100_000 else 30)


def assign_tuning_folds(groups: NDArray[np.int64], fold_count: int, seed: int) -> NDArray[np.intp]:
    """Return each row's fold, or -1 for the rows of the groups past about `MAX_TUNING_ROWS` rows."""
    indices = np.unique(groups, return_inverse=True)[1]
    ranks = np.random.default_rng(seed).permutation(indices.max() + 1)[indices]
    is_used = np.cumsum(np.bincount(ranks)) <= MAX_TUNING_ROWS
    is_used[: 2 * fold_count] = True
    return np.where(is_used[ranks], ranks % fold_count, -1)


def fit_penalized(design: DesignMatrix, seed: int) -> FloatArray:
    prior = max(design.priors, key=lambda prior: prior.weight)
    mean = np.concatenate([prior.mean, np.zeros(len(design.code_shape) + 1)])

    def get_prior_sd(scale: float) -> FloatArray:
        column_scale = min(scale, MAX_COLUMN_SD_WITH_CODES) if len(design.code_shape) else scale
        column_sd = np.maximum(column_scale * prior.shape, prior.floor)
        return np.concatenate([column_sd, CODE_SCALE * scale * design.code_shape, [INTERCEPT_SD]])

    start, best_scale = np.repeat(mean[:, None], design.likelihood.width, axis=1), DEFAULT_SCALE
    if len(np.unique(design.groups)) >= MIN_TUNING_GROUPS:
        folds = assign_tuning_folds(design.groups, TUNING_FOLDS, seed)
        splits = [
            [
                (design.x[rows], design.likelihood.select_rows(rows))
                for rows in map(np.flatnonzero, ((folds != fold) & (folds >= 0), folds == fold))
            ]
            for fold in range(TUNING_FOLDS)
        ]
        fits, best_value = [start] * TUNING_FOLDS, -np.inf
        for scale in SCALES:
            fits = [
                fit_ridge(*train, mean, get_prior_sd(scale), fit, 1e-5)
                for (train, _), fit in zip(splits, fits, strict=True)
            ]
            value = sum(
                likelihood.evaluate(_compute_scores(x, fit))[0]
                for (_, (x, likelihood)), fit in zip(splits, fits, strict=True)
            )
            if value < best_value:
                break
            best_value, best_scale, start = value, scale, np.mean(fits, axis=0)
    return fit_ridge(design.x, design.likelihood, mean, get_prior_sd(best_scale), start, 1e-6)
