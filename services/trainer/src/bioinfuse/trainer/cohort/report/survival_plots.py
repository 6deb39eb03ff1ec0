"""The figures of a survival study. They use the first repeat, in which each patient appears once."""

from typing import cast

import numpy as np
from matplotlib.axes import Axes

from bioinfuse.shared.evaluation.survival import SurvivalCurve, fit_kaplan_meier
from bioinfuse.shared.report.figures import BLUE, GREEN, GREY, ORANGE
from bioinfuse.trainer.cohort.encoding import FloatArray
from bioinfuse.trainer.cohort.study import StudyResults
from bioinfuse.trainer.cohort.tasks.base import Records, concatenate_records, select_records
from bioinfuse.trainer.cohort.tasks.survival import SurvivalTask

MAX_PLOTTED_STEPS = 300


def _split_by_risk(study: StudyResults, count: int) -> list[Records]:
    records = concatenate_records([fold.records for fold in study.folds if fold.repeat == 0])
    return [
        select_records(records, rows)
        for rows in np.array_split(np.lexsort((records["risk"], records["probability"])), count)
    ]


def split_risk_groups(study: StudyResults) -> dict[str, Records]:
    return dict(zip(("Low risk", "Middle risk", "High risk"), _split_by_risk(study, 3), strict=True))


def _compute_limits(curve: SurvivalCurve, times: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return Greenwood's 95% limits on the log(−log) scale."""
    variances = np.append(0, curve.log_variances)[np.searchsorted(curve.times, times, "right")]
    probabilities = curve.evaluate(times).clip(1e-9, 1 - 1e-9)
    factors = np.exp(np.minimum(1.96 * np.sqrt(variances) / -np.log(probabilities), 50))
    return probabilities**factors, probabilities ** (1 / factors)


def plot_kaplan_meier(study: StudyResults, groups: dict[str, Records], axes: Axes) -> None:
    for (name, records), color in zip(groups.items(), (GREEN, BLUE, ORANGE), strict=True):
        curve = fit_kaplan_meier(records["time"], records["outcome"] == 1)
        times = np.concatenate(
            [[0], curve.times[:: 1 + len(curve.times) // MAX_PLOTTED_STEPS], curve.times[-1:]]
        )
        axes.step(times, curve.evaluate(times), where="post", color=color, label=name)
        axes.fill_between(
            times, *_compute_limits(curve, times), step="post", color=color, alpha=0.12, linewidth=0
        )
    axes.axvline(
        cast(SurvivalTask, study.model.task).horizon, color=GREY, linestyle=":", linewidth=1, label="Horizon"
    )
    axes.set(xlabel=study.cohort.mapping.outcome.time, ylabel="Proportion without the event", ylim=(0, 1.02))
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4)


def plot_calibration(study: StudyResults, axes: Axes) -> None:
    task, predicted, observed = cast(SurvivalTask, study.model.task), [], []
    for records in _split_by_risk(study, int(np.clip(len(study.cohort) // 50, 2, 10))):
        predicted.append(records["probability"].mean())
        observed.append(task.estimate_observed_risk(records["time"], records["outcome"]))
        if not np.isnan(observed[-1]):
            low, high = _compute_limits(
                fit_kaplan_meier(records["time"], records["outcome"] == 1), np.array([task.horizon])
            )
            axes.vlines(predicted[-1], 1 - high, 1 - low, color=BLUE, alpha=0.35)
    axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1)
    axes.plot(predicted, observed, "o-", color=BLUE, markersize=5)
    axes.set(xlabel=f"Predicted probability by {task.horizon:g}", ylabel="Kaplan–Meier estimate")
