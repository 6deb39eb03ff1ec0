"""The values and figures of each prediction task's section. Its template is named after the task."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bioinfuse.shared.cohort.schema import OutcomeType
from bioinfuse.shared.report.figures import render_svg
from bioinfuse.trainer.cohort import results
from bioinfuse.trainer.cohort.report import plots, survival_plots
from bioinfuse.trainer.cohort.study import StudyResults
from bioinfuse.trainer.cohort.tasks.multiclass import count_class_results

MAX_PLOTTED_CLASSES = 15


def _build_binary_section(study: StudyResults) -> dict[str, Any]:
    records, thresholds = (
        study.held_out.records,
        [float(fold.records["threshold"][0]) for fold in study.folds],
    )
    calibration = partial(
        plots.plot_calibration, records["probability"], records["outcome"], len(study.cohort)
    )
    section = {
        "baseline": results.score_all_positive_baseline(study.cohort),
        "thresholds": (min(thresholds), max(thresholds)),
        "projection_method": plots.get_projection_method(study),
        "roc": render_svg(partial(plots.plot_roc_curves, study), "ROC curves"),
        "calibration": render_svg(calibration, "Calibration"),
        "decision": render_svg(partial(plots.plot_decision_curve, study), "Decision curve"),
        "patients": None,
    }
    if not study.cohort.code_sets:
        section["patients"] = render_svg(
            partial(plots.plot_patient_projection, study), "The patients in two dimensions"
        )
    return section


def _build_multiclass_section(study: StudyResults) -> dict[str, Any]:
    records, names, repeats = (
        study.held_out.records,
        study.cohort.mapping.outcome.classes,
        study.cross_validation.repeats,
    )
    rows, predicted, correct = count_class_results(records)
    classes = []
    for index in np.argsort(-rows, kind="stable")[: np.count_nonzero(rows)].tolist():
        mistakes = records["prediction"][
            (records["outcome"] == index) & (records["outcome_rank"] > 1)
        ].astype(int)
        classes.append(
            {
                "name": names[index],
                "rows": rows[index] // repeats,
                "sensitivity": correct[index] / rows[index],
                "specificity": 1 - (predicted[index] - correct[index]) / (rows.sum() - rows[index]),
                "precision": correct[index] / predicted[index] if predicted[index] else None,
                "confused_with": names[np.bincount(mistakes).argmax()] if len(mistakes) else "",
            }
        )
    is_correct = (records["outcome_rank"] == 1).astype(np.float64)
    calibration = partial(
        plots.plot_calibration,
        records["probability"],
        is_correct,
        len(study.cohort),
        outcome="Proportion correct",
    )
    return {
        "classes": classes,
        "majority_accuracy": rows.max() / rows.sum(),
        "calibration": render_svg(calibration, "Calibration"),
        "ranks": render_svg(
            partial(plots.plot_rank_curve, study), "Accuracy by the number of classes listed"
        ),
        "confusion": len(names) <= MAX_PLOTTED_CLASSES
        and render_svg(partial(plots.plot_confusion, study), "Confusion matrix"),
    }


def _build_survival_section(study: StudyResults) -> dict[str, Any]:
    groups = survival_plots.split_risk_groups(study)
    at_risk_times = np.linspace(0, np.quantile(study.cohort.times, 0.95), 5)
    return {
        "at_risk_times": [f"{time:.3g}" if time < 1000 else f"{time:,.0f}" for time in at_risk_times],
        "risk_groups": [
            {
                "name": name,
                "events": int(records["outcome"].sum()),
                "at_risk": [int((records["time"] >= time).sum()) for time in at_risk_times],
                **study.model.task.compute_calibration(records),
            }
            for name, records in groups.items()
        ],
        "kaplan_meier": render_svg(
            partial(survival_plots.plot_kaplan_meier, study, groups), "Kaplan–Meier curves by risk group"
        ),
        "calibration": render_svg(
            partial(survival_plots.plot_calibration, study), "Calibration at the horizon"
        ),
    }


SECTIONS: dict[OutcomeType, Callable[[StudyResults], dict[str, Any]]] = {
    "binary": _build_binary_section,
    "multiclass": _build_multiclass_section,
    "survival": _build_survival_section,
}
