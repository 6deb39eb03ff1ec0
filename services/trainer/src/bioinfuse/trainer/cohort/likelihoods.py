"""The log likelihoods that linear models maximize, as functions of the scores (rows, width)."""

from typing import Protocol

import numpy as np
from scipy.special import expit

from bioinfuse.trainer.cohort.encoding import FloatArray, IndexArray, OutcomeArray


class Likelihood(Protocol):
    width: int

    def evaluate(self, scores: FloatArray) -> tuple[float, FloatArray]:
        """Return the log likelihood and its gradient."""

    def select_rows(self, rows: IndexArray) -> Likelihood: ...


class BinaryLikelihood:
    """The score is the log odds."""

    width = 1

    def __init__(self, outcomes: OutcomeArray) -> None:
        self.outcomes = outcomes

    def evaluate(self, scores: FloatArray) -> tuple[float, FloatArray]:
        logits = scores[:, 0]
        return float(self.outcomes @ logits - np.logaddexp(0, logits).sum()), (self.outcomes - expit(logits))[
            :, None
        ]

    def select_rows(self, rows: IndexArray) -> BinaryLikelihood:
        return BinaryLikelihood(self.outcomes[rows])


class SoftmaxLikelihood:
    """The scores are the classes' log probabilities, up to a constant for each row."""

    def __init__(self, outcomes: OutcomeArray, width: int, weights: FloatArray | None = None) -> None:
        self.outcomes, self.width = outcomes, width
        self.weights = np.ones(len(outcomes)) if weights is None else weights

    def evaluate(self, scores: FloatArray) -> tuple[float, FloatArray]:
        rows, shifted = np.arange(len(scores)), scores - scores.max(axis=1, keepdims=True)
        own_scores = shifted[rows, self.outcomes]
        gradient = np.exp(shifted, out=shifted)
        totals = gradient.sum(axis=1)
        gradient *= (-self.weights / totals).astype(gradient.dtype)[:, None]
        gradient[rows, self.outcomes] += self.weights
        return float(self.weights @ (own_scores - np.log(totals))), gradient

    def select_rows(self, rows: IndexArray) -> SoftmaxLikelihood:
        return SoftmaxLikelihood(self.outcomes[rows], self.width, self.weights[rows])


class CoxLikelihood:
    """Cox's partial likelihood with Breslow's handling of ties. The score is the log hazard ratio."""

    width = 1

    def __init__(self, outcomes: OutcomeArray, times: FloatArray) -> None:
        self.outcomes, self.times = outcomes, times
        self.event_times, self._event_counts = np.unique(times[outcomes == 1], return_counts=True)
        self._order = np.argsort(-times, kind="stable")
        # The risk set of event time k is the first `_risk_set_sizes[k]` rows of `_order`.
        self._risk_set_sizes = np.searchsorted(-times[self._order], -self.event_times, "right")
        self._passed_counts = np.searchsorted(self.event_times, times, "right")

    def _compute_risk_sums(self, hazards: FloatArray) -> FloatArray:
        return np.maximum(np.cumsum(hazards[self._order])[self._risk_set_sizes - 1], 1e-300)

    def compute_baseline_hazard(self, scores: FloatArray, times: FloatArray) -> FloatArray:
        """Return Breslow's cumulative hazard at `times`, for a score of 0."""
        increments = self._event_counts / self._compute_risk_sums(np.exp(scores[:, 0]))
        return np.asarray(
            np.append(0, increments.cumsum())[np.searchsorted(self.event_times, times, "right")]
        )

    def _compute_terms(self, scores: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return the rows' hazards, the risk sets' sums of them, and the rows' expected event counts."""
        hazards = np.exp(scores[:, 0].astype(np.float64) - scores.max())
        sums = self._compute_risk_sums(hazards)
        return (
            hazards,
            sums,
            hazards * np.append(0, (self._event_counts / sums).cumsum())[self._passed_counts],
        )

    def evaluate(self, scores: FloatArray) -> tuple[float, FloatArray]:
        _, sums, expected = self._compute_terms(scores)
        value = self.outcomes @ (scores[:, 0] - scores.max()) - self._event_counts @ np.log(sums)
        return float(value), (self.outcomes - expected)[:, None]

    def compute_information(self, scores: FloatArray, design: FloatArray) -> FloatArray:
        """Return the negative Hessian with respect to the coefficients of `design`."""
        hazards, sums, expected = self._compute_terms(scores)
        totals = np.cumsum((design * hazards[:, None])[self._order], axis=0)[self._risk_set_sizes - 1]
        means, weighted = (
            totals * (np.sqrt(self._event_counts) / sums)[:, None],
            design * np.sqrt(expected)[:, None],
        )
        return np.asarray(weighted.T @ weighted - means.T @ means)

    def select_rows(self, rows: IndexArray) -> CoxLikelihood:
        return CoxLikelihood(self.outcomes[rows], self.times[rows])
