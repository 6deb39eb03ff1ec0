"""Logistic and Cox regression under Gaussian priors, averaged by how well each explains the rows.

For a prior w ~ N(m, diag(s²)), write w = m + s·u. Newton's method finds the best u, and Laplace's
approximation gives the log evidence: log likelihood − |u|²/2 − log det(I + UᵀWU)/2, with U = X·s.
The evidence tunes the strength of the penalty without an inner cross-validation, which is too noisy on
20 rows, and it downweights a prior that the data contradict.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.special import expit

from bioinfuse.trainer.cohort.encoding import FloatArray
from bioinfuse.trainer.cohort.likelihoods import BinaryLikelihood, CoxLikelihood

SCALES = (0.0625, 0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0)
INTERCEPT_SD = 3.0
EVIDENCE_DROP_LIMIT = 2.0  # a decrease in log evidence that ends the search over scales


@dataclass(frozen=True)
class Prior:
    """Coefficient j is normal around `mean[j]`, with deviation max(scale · shape[j], floor[j])."""

    mean: FloatArray
    shape: FloatArray
    floor: FloatArray
    weight: float = 1.0

    @classmethod
    def create_ridge(cls, width: int) -> Prior:
        return cls(np.zeros(width), np.ones(width), np.zeros(width))


def fit_by_evidence(
    x: FloatArray, likelihood: BinaryLikelihood | CoxLikelihood, priors: Sequence[Prior]
) -> FloatArray:
    """Return the model-averaged coefficients, with the intercept last."""
    fits = [*_fit_across_scales(x, likelihood, prior) for prior in priors]
    evidence = np.array([evidence for evidence, _ in fits])
    posterior_weights = np.exp(evidence - evidence.max())
    return np.asarray(
        posterior_weights @ np.array([weights for _, weights in fits]) / posterior_weights.sum()
    )


def _fit_across_scales(
    x: FloatArray, likelihood: BinaryLikelihood | CoxLikelihood, prior: Prior
) -> Iterator[tuple[float, FloatArray]]:
    active = np.flatnonzero((prior.shape > 0) | (prior.floor > 0))
    design = np.column_stack([x[:, active], np.ones(len(x))])
    mean = np.append(prior.mean[active], 0)
    weights, best_evidence = mean, -np.inf
    for scale in SCALES:
        prior_sd = np.append(np.maximum(scale * prior.shape, prior.floor)[active], INTERCEPT_SD)
        evidence, weights = find_posterior_mode(design, likelihood, mean, prior_sd, start=weights)
        coefficients = np.zeros(x.shape[1] + 1)
        coefficients[np.append(active, -1)] = weights
        yield evidence + np.log(prior.weight), coefficients
        if evidence < best_evidence - EVIDENCE_DROP_LIMIT:
            return
        best_evidence = max(best_evidence, evidence)


def find_posterior_mode(
    x: FloatArray,
    likelihood: BinaryLikelihood | CoxLikelihood,
    mean: FloatArray,
    prior_sd: FloatArray,
    start: FloatArray,
) -> tuple[float, FloatArray]:
    """Return the log evidence and the maximum a posteriori coefficients."""
    design, offset = x * prior_sd, x @ mean
    # With more columns than rows, Woodbury's identity solves in the rows' space.
    kernel = design @ design.T if x.shape[1] > len(x) and isinstance(likelihood, BinaryLikelihood) else None

    def compute_log_posterior(u: FloatArray) -> tuple[float, FloatArray, FloatArray]:
        scores = (offset + design @ u)[:, None]
        value, residuals = likelihood.evaluate(scores)
        return value - float(u @ u) / 2, scores, residuals[:, 0]

    u = (start - mean) / prior_sd
    value, scores, residuals = compute_log_posterior(u)
    for _ in range(50):
        gradient = residuals @ design - u
        if isinstance(likelihood, CoxLikelihood):
            hessian = likelihood.compute_information(scores, design)
        else:
            probabilities = expit(scores)
            sqrt_weights = np.sqrt(probabilities * (1 - probabilities))
            weighted = design * sqrt_weights
            hessian = weighted.T @ weighted if kernel is None else sqrt_weights * kernel * sqrt_weights.T
        hessian.flat[:: len(hessian) + 1] += 1
        factor, step, _ = lapack.dposv(hessian, gradient if kernel is None else weighted @ gradient)
        if kernel is not None:
            step = gradient - step @ weighted
        newton_decrement = gradient @ step
        while (candidate := compute_log_posterior(u + step))[0] < value - 1e-9:
            step /= 2
        u, (value, scores, residuals) = u + step, candidate
        if newton_decrement < 0.01:  # convergence is quadratic, so the remaining error is far smaller
            break
    return value - float(np.log(factor.diagonal()).sum()), mean + prior_sd * u
