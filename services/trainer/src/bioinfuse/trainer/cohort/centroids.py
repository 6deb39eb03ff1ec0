"""Nearest centroids of code features, for many classes with few patients each.

A class's score is a temperature times the cosine between the patient's codes and the class's centroid,
plus a linear model of the other columns. The temperature and that model are fitted to cosines with
centroids that left the patient's group out.
"""

import numpy as np
lazy from scipy import sparse

from bioinfuse.trainer.cohort.encoding import FloatArray, Matrix, OutcomeArray
from bioinfuse.trainer.cohort.features import DesignMatrix
from bioinfuse.trainer.cohort.likelihoods import SoftmaxLikelihood
from bioinfuse.trainer.cohort.penalized import assign_tuning_folds, maximize_posterior

DAMPING_POWER = 0.7  # keeps a class's less frequent findings from vanishing beside its usual ones
TEMPERATURE_MEAN, TEMPERATURE_SD = 15.0, 5.0
COLUMN_SD, INTERCEPT_SD = 0.5, 0.5
FOLDS = 5


def compute_centroids(
    codes: Matrix, outcomes: OutcomeArray, weights: FloatArray, class_count: int
) -> FloatArray:
    """Return unit vectors as (features, classes). A class without rows gets zeros."""
    members = sparse.csr_array(
        (weights.astype(np.float32), (outcomes, np.arange(len(outcomes)))), (class_count, len(outcomes))
    )
    sums = sparse.csr_array(members @ codes).power(DAMPING_POWER)
    norms = np.maximum(np.sqrt(sums.multiply(sums).sum(axis=1)), 1e-9)
    return np.ascontiguousarray((sparse.diags_array(1 / norms) @ sums).T.toarray())


def fit_centroids(design: DesignMatrix, seed: int) -> FloatArray:
    """Return the coefficients (features + 1, classes) of the equivalent linear model."""
    class_count, outcomes, width = design.likelihood.width, design.y, len(design.directions)
    x = sparse.csr_array(design.x)
    codes = x[:, width:] / np.float32(max(len(design.features.code_encoder.blocks), 1) ** 0.5)
    # One publication's or family's patients are described alike, so a large group must not define a class.
    _, group_indices, group_sizes = np.unique(design.groups, return_inverse=True, return_counts=True)
    weights, folds = (
        np.asarray(group_sizes[group_indices] ** -0.5, np.float64),
        assign_tuning_folds(design.groups, FOLDS, seed),
    )
    row_parts, cosine_parts = [], []
    for fold in range(FOLDS):
        train = np.flatnonzero(folds != fold)
        test = np.flatnonzero((folds == fold) & np.isin(outcomes, outcomes[train]))
        row_parts.append(test)
        cosine_parts.append(
            codes[test] @ compute_centroids(codes[train], outcomes[train], weights[train], class_count)
        )
    rows, cosines = np.concatenate(row_parts), np.vstack(cosine_parts)
    columns = np.column_stack(
        [COLUMN_SD * x[rows][:, :width].toarray(), np.full(len(rows), INTERCEPT_SD)]
    ).astype(np.float32)
    likelihood = SoftmaxLikelihood(outcomes[rows], class_count, weights[rows])

    def split_parameters(u: FloatArray) -> tuple[float, FloatArray]:
        return float(TEMPERATURE_MEAN + TEMPERATURE_SD * u[0]), u[1:].reshape(width + 1, class_count)

    def evaluate(u: FloatArray) -> tuple[float, FloatArray]:
        temperature, coefficients = split_parameters(u)
        value, gradient = likelihood.evaluate(
            temperature * cosines + columns @ coefficients.astype(np.float32)
        )
        return value, np.append(TEMPERATURE_SD * np.vdot(gradient, cosines), columns.T @ gradient)

    start = np.zeros(1 + (width + 1) * class_count)
    temperature, coefficients = split_parameters(
        maximize_posterior(evaluate, start, 1e-4, 40) if len(rows) else start
    )
    centroids = compute_centroids(codes, outcomes, weights, class_count)
    is_absent = np.bincount(outcomes, minlength=class_count) == 0
    return np.vstack(
        [
            COLUMN_SD * coefficients[:-1],
            temperature * centroids / max(len(design.features.code_encoder.blocks), 1) ** 0.5,
            INTERCEPT_SD * coefficients[-1] - TEMPERATURE_MEAN * is_absent,
        ]
    )
