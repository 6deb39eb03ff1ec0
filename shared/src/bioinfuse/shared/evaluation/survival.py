"""Metrics for right-censored times. Ties are treated as in scikit-survival: events precede censoring."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

type FloatArray = NDArray[np.float64]
type BoolArray = NDArray[np.bool_]


class SurvivalCurve(NamedTuple):
    """A right-continuous step function that starts at 1."""

    times: FloatArray
    probabilities: FloatArray
    log_variances: FloatArray  # Greenwood's variance of the log probability

    def evaluate(self, times: ArrayLike) -> FloatArray:
        return np.asarray(np.append(1.0, self.probabilities)[np.searchsorted(self.times, times, "right")])


def fit_kaplan_meier(times: FloatArray, events: BoolArray, *, of_censoring: bool = False) -> SurvivalCurve:
    """Estimate the probability of being event-free, or with `of_censoring` of being uncensored."""
    unique_times, indices, counts = np.unique(times, return_inverse=True, return_counts=True)
    failures = np.bincount(indices, events, len(unique_times))
    at_risk = counts[::-1].cumsum()[::-1].astype(np.float64)
    if of_censoring:
        at_risk, failures = at_risk - failures, counts - failures
    hazards = failures / np.maximum(at_risk, 1)
    return SurvivalCurve(
        unique_times, np.cumprod(1 - hazards), np.cumsum(hazards / np.maximum(at_risk - failures, 1))
    )


def _count_in_suffixes(
    ranks: NDArray[np.intp], starts: NDArray[np.intp], queries: NDArray[np.intp]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Count the values of `ranks[start:]` that are below, and equal to, each query.

    All queries descend a wavelet matrix together, in O(n log n).
    """
    low, high, below = starts, np.full(len(starts), len(ranks)), np.zeros(len(starts), np.intp)
    for bit in reversed(range(int(ranks.max()).bit_length())):
        is_zero, is_query_set = (ranks >> bit) & 1 == 0, (queries >> bit) & 1 == 1
        zero_counts = np.append(0, is_zero.cumsum())
        low_zeros, high_zeros = zero_counts[low], zero_counts[high]
        below += is_query_set * (high_zeros - low_zeros)
        low = np.where(is_query_set, zero_counts[-1] + low - low_zeros, low_zeros)
        high = np.where(is_query_set, zero_counts[-1] + high - high_zeros, high_zeros)
        ranks = np.append(ranks[is_zero], ranks[~is_zero])
    return below, high - low


class Concordance(NamedTuple):
    harrell: float
    uno: float


def compute_concordance(
    times: FloatArray, events: BoolArray, risks: FloatArray, tau: float = math.inf
) -> Concordance:
    """Return the share of comparable pairs in which the earlier event has the higher risk, or NaN.

    Uno's C weights a pair by 1/G(t)², with G the censoring curve, and counts only events before `tau`.
    """
    keys = 2 * np.unique(times, return_inverse=True)[1] + ~events
    order = np.argsort(keys, kind="stable")
    keys, events, ranks = keys[order], events[order], np.unique(risks, return_inverse=True)[1][order]
    starts = np.searchsorted(keys, keys[events], "right")
    below, equal = _count_in_suffixes(ranks, starts, ranks[events])
    event_times = times[order][events]
    weights = _invert(fit_kaplan_meier(times[order], events, of_censoring=True).evaluate(event_times)) ** 2

    def compute_share(weights: FloatArray) -> float:
        total = weights @ (len(ranks) - starts)
        return float(weights @ (below + equal / 2) / total) if total else math.nan

    return Concordance(compute_share(np.ones(len(starts))), compute_share(weights * (event_times < tau)))


def _invert(probabilities: FloatArray) -> FloatArray:
    return np.divide(1, probabilities, out=np.zeros_like(probabilities), where=probabilities > 0)


def compute_brier_losses(
    times: FloatArray, events: BoolArray, probabilities: FloatArray, grid: FloatArray
) -> FloatArray:
    """Return the squared errors of `probabilities` (rows, grid) of an event by each time of `grid`.

    They are weighted by the inverse probability of being uncensored, so their mean is the Brier score.
    """
    censoring = fit_kaplan_meier(times, events, of_censoring=True)
    case_weights = (events * _invert(censoring.evaluate(times)))[:, None]
    return np.where(
        times[:, None] <= grid,
        case_weights * (1 - probabilities) ** 2,
        _invert(censoring.evaluate(grid)) * probabilities**2,
    )


def integrate_over_time(values: FloatArray, grid: FloatArray) -> FloatArray:
    """Return the mean over time of each row of `values` (rows, grid), by the trapezoidal rule."""
    return np.asarray(np.trapezoid(values, grid) / np.ptp(grid) if len(grid) > 1 else values[:, 0])
