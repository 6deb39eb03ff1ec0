"""The time to an event, with right censoring."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np

from bioinfuse.shared.cohort import Cohort
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.evaluation import survival
from bioinfuse.shared.evaluation.calibration import compute_mean_calibration, find_calibration_shift
from bioinfuse.trainer.cohort.encoding import FloatArray
from bioinfuse.trainer.cohort.likelihoods import CoxLikelihood
from bioinfuse.trainer.cohort.tasks.base import PredictionTask, Records

GRID_SIZE = 12
MAX_LOG_HAZARD = 50


class SurvivalTask(PredictionTask, frozen=True):
    name = "survival"
    score_unit = "log hazard ratio"
    metric_labels: ClassVar[dict[str, str]] = {
        "c_index": "Harrell's C",
        "uno_c_index": "Uno's C",
        "integrated_brier": "Integrated Brier score",
        "brier": "Brier score at the horizon",
    }
    headline_metrics = ("c_index", "uno_c_index", "integrated_brier", "brier")
    grid_metrics = subgroup_metrics = ("c_index", "uno_c_index", "integrated_brier")
    curve_metrics = ("c_index",)
    classifiers = ("cox", "xgboost")

    horizon: float
    grid: list[float]  # the times over which the Brier score is integrated
    baseline_hazards: tuple[float, ...] = ()  # cumulative, at the horizon and then at each time of the grid

    @classmethod
    def from_cohort(cls, cohort: Cohort, horizon: float | None = None) -> Self:
        """The grid spans the 10th to the 90th percentile of follow-up. The default horizon is its median."""
        times, event_times = cohort.times, cohort.times[cohort.outcomes == 1]
        if horizon is None:
            horizon = min(max(float(f"{np.median(times):.2g}"), float(event_times.min())), float(times.max()))
        elif not event_times.min() <= horizon <= times.max():
            raise InputError(
                f"`horizon` is {horizon:g}, and must lie between the first event ({event_times.min():g}) "
                "and the "
                f'end of follow-up ({times.max():g}). Give it in the unit of "{cohort.mapping.outcome.time}".'
            )
        # At the last time everyone who remains is censored, so no patient could be weighted as event-free.
        inner_times = times[times < times.max()] if np.ptp(times) else times
        start, end = np.quantile(inner_times, [0.1, 0.9]).tolist()
        grid = np.linspace(start, end, GRID_SIZE)
        return cls(horizon=horizon, grid=sorted({float(f"{time:.5g}") for time in grid}))

    def get_max_fold_count(self, cohort: Cohort) -> int:
        return min(len(np.unique(cohort.groups[cohort.outcomes == 1])), len(np.unique(cohort.groups)) // 2)

    def create_likelihood(self, cohort: Cohort) -> CoxLikelihood:
        return CoxLikelihood(cohort.outcomes, cohort.times)

    def fit_link(self, cohort: Cohort, predict_scores: Callable[[], FloatArray]) -> Self:
        scores = predict_scores().clip(-MAX_LOG_HAZARD, MAX_LOG_HAZARD)
        hazards = self.create_likelihood(cohort).compute_baseline_hazard(
            scores, np.array([self.horizon, *self.grid])
        )
        return self.model_copy(update={"baseline_hazards": tuple(hazards.tolist())})

    def _compute_probabilities(self, scores: FloatArray) -> FloatArray:
        ratios = np.exp(scores.clip(-MAX_LOG_HAZARD, MAX_LOG_HAZARD))
        return np.asarray(-np.expm1(-ratios * np.array(self.baseline_hazards)))

    def estimate_observed_risk(self, times: FloatArray, outcomes: FloatArray) -> float:
        """Return the Kaplan–Meier risk by the horizon, or NaN if follow-up ends before it."""
        curve = survival.fit_kaplan_meier(times, outcomes == 1)
        is_known = times.max() >= self.horizon or curve.probabilities[-1] == 0
        return 1 - float(curve.evaluate(self.horizon)) if is_known else np.nan

    def fit_offsets(self, cohort: Cohort, scores: FloatArray) -> list[float]:
        observed = self.estimate_observed_risk(cohort.times, cohort.outcomes.astype(np.float64))
        return [find_calibration_shift(self._compute_probabilities(scores)[:, 0], observed, log_hazard=True)]

    def _list_grid_names(self) -> list[str]:
        return [f"probability_by_{time:.10g}" for time in self.grid]

    def build_records(self, cohort: Cohort, scores: FloatArray) -> Records:
        records = {"outcome": cohort.outcomes.astype(np.float64), "time": cohort.times, "risk": scores[:, 0]}
        return records | dict(
            zip(["probability", *self._list_grid_names()], self._compute_probabilities(scores).T, strict=True)
        )

    def format_predictions(self, scores: FloatArray) -> dict[str, list[Any]]:
        return {
            "risk": scores[:, 0].round(6).tolist(),
            "probability": self._compute_probabilities(scores)[:, 0].round(6).tolist(),
            "horizon": [f"{self.horizon:.10g}"] * len(scores),
        }

    def format_outcomes(self, cohort: Cohort) -> dict[str, list[Any]]:
        times = ["" if np.isnan(time) else f"{time:.10g}" for time in cohort.times.tolist()]
        return super().format_outcomes(cohort) | {"time": times}

    def _compute_brier_losses(self, records: Records) -> FloatArray:
        """Return the losses at the horizon, and then at each time of the grid."""
        probabilities = np.column_stack([records[name] for name in ("probability", *self._list_grid_names())])
        times = records["time"]
        # Patients who are censored at the horizon itself were event-free until it.
        times = np.where(
            (times == self.horizon) & (records["outcome"] == 0), np.nextafter(times, np.inf), times
        )
        return survival.compute_brier_losses(
            times, records["outcome"] == 1, probabilities, np.array([self.horizon, *self.grid])
        )

    def compute_losses(self, records: Records) -> FloatArray:
        return survival.integrate_over_time(self._compute_brier_losses(records)[:, 1:], np.array(self.grid))

    def compute_metrics(self, records: Records) -> dict[str, float]:
        concordance = survival.compute_concordance(
            records["time"], records["outcome"] == 1, records["risk"], self.grid[-1]
        )
        losses = self._compute_brier_losses(records).mean(axis=0, keepdims=True)
        # Past the last time, no row represents the patients censored then, so the score would be too low.
        end = records["time"].max()
        if (records["outcome"][records["time"] == end] == 0).any():
            losses[:, np.array([self.horizon, *self.grid]) > end] = np.nan
        return {
            "c_index": concordance.harrell,
            "uno_c_index": concordance.uno,
            "integrated_brier": float(survival.integrate_over_time(losses[:, 1:], np.array(self.grid))[0]),
            "brier": float(losses[0, 0]),
        }

    def compute_calibration(self, records: Records) -> dict[str, float]:
        observed = self.estimate_observed_risk(records["time"], records["outcome"])
        return compute_mean_calibration(records["probability"], observed, log_hazard=True)

    def count_cases(self, cohort: Cohort) -> dict[str, int]:
        return dict.fromkeys(("c_index", "uno_c_index"), 2 * len(cohort))
