"""The report's figures. Each draws on the axes that it is given."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from bioinfuse.shared.contracts.cohort import NO_ONTOLOGY, Method
from bioinfuse.shared.evaluation.intervals import compute_wilson_interval
from bioinfuse.shared.evaluation.metrics import compute_auc, compute_roc_curve
from bioinfuse.shared.report.figures import BLUE, GOLD, GREEN, GREY, ORANGE
from bioinfuse.trainer.cohort.encoding import FloatArray
from bioinfuse.trainer.cohort.folds import sample_rows
from bioinfuse.trainer.cohort.learning_curve import CurvePoint, Variant
from bioinfuse.trainer.cohort.study import StudyResults
from bioinfuse.trainer.cohort.tasks import PredictionTask

MAX_PLOTTED_RANK = 10
MAX_PLOTTED_PATIENTS = 1_000
VARIANT_STYLES: dict[Variant, tuple[str, str, str]] = {
    "knowledge": ("With the ontology", BLUE, "-"),
    "table": ("Plain table", ORANGE, "-"),
    "no_ontology": ("Control: no ontology", GREEN, "--"),
    "shuffled": ("Control: shuffled ontology", GOLD, ":"),
}


def _list_plotted_models(study: StudyResults) -> list[tuple[str, str, FloatArray]]:
    baseline = np.concatenate([fold.baseline_records["probability"] for fold in study.folds])
    return [
        ("Selected model", BLUE, study.held_out.records["probability"]),
        ("Plain table, logistic", ORANGE, baseline),
    ]


def plot_roc_curves(study: StudyResults, axes: Axes) -> None:
    records = study.held_out.records
    outcomes, screening_positive = records["outcome"], records["probability"] >= records["threshold"]
    for name, color, probabilities in _list_plotted_models(study):
        axes.plot(
            *compute_roc_curve(outcomes, probabilities),
            color=color,
            label=f"{name} (AUC {compute_auc(outcomes, probabilities):.3f})",
        )
    point = screening_positive[outcomes == 0].mean(), screening_positive[outcomes == 1].mean()
    axes.plot(*point, "o", color=BLUE, markersize=7, markeredgecolor="white", label="Screening threshold")
    axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1)
    axes.set(xlabel="1 − specificity", ylabel="Sensitivity")
    axes.legend(loc="lower right")


def plot_calibration(
    probabilities: FloatArray,
    outcomes: FloatArray,
    row_count: int,
    axes: Axes,
    outcome: str = "Observed proportion with the outcome",
) -> None:
    bins = np.array_split(np.argsort(probabilities), int(np.clip(row_count // 20, 2, 10)))
    predicted, observed = (
        [float(values[rows].mean()) for rows in bins] for values in (probabilities, outcomes)
    )
    # Each of the `row_count` rows counts once, however often the folds were repeated.
    intervals = [compute_wilson_interval(proportion, row_count / len(bins)) for proportion in observed]
    axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1)
    axes.vlines(predicted, [i.low for i in intervals], [i.high for i in intervals], color=BLUE, alpha=0.35)
    axes.plot(predicted, observed, "o-", color=BLUE, markersize=5)
    axes.set(xlabel="Predicted probability", ylabel=outcome)


def plot_decision_curve(study: StudyResults, axes: Axes) -> None:
    """Net benefit at threshold t is (true positives − false positives · t/(1 − t)) / patients."""
    outcomes, thresholds = study.held_out.records["outcome"], np.linspace(0.01, 0.9, 90)

    def compute_net_benefit(probabilities: FloatArray) -> list[float]:
        return [
            np.where(outcomes, 1, -t / (1 - t))[probabilities >= t].sum() / len(outcomes) for t in thresholds
        ]

    for name, color, probabilities in _list_plotted_models(study):
        axes.plot(thresholds, compute_net_benefit(probabilities), color=color, label=name)
    axes.plot(
        thresholds, compute_net_benefit(np.ones(len(outcomes))), "--", color=GREY, label="Refer everyone"
    )
    axes.axhline(0, color="black", linewidth=1, label="Refer no one")
    axes.set(
        xlabel="Threshold probability", ylabel="Net benefit", ylim=np.array([-0.1, 1.35]) * outcomes.mean()
    )
    axes.legend(loc="upper center", ncols=2)


def plot_rank_curve(study: StudyResults, axes: Axes) -> None:
    counts = np.arange(1, min(study.model.task.width, MAX_PLOTTED_RANK) + 1)
    for name, color, field in (
        ("Selected model", BLUE, "records"),
        ("Plain table", ORANGE, "baseline_records"),
    ):
        ranks = np.concatenate([getattr(fold, field)["outcome_rank"] for fold in study.folds])
        axes.plot(
            counts, [(ranks <= count).mean() for count in counts], "o-", markersize=4, color=color, label=name
        )
    axes.set(xlabel="Classes listed", ylabel="Proportion with the true class listed", xticks=counts)
    axes.legend(loc="lower right")


def plot_confusion(study: StudyResults, axes: Axes) -> None:
    names, records = [name[:24] for name in study.cohort.mapping.outcome.classes], study.held_out.records
    counts = np.zeros((len(names), len(names)))
    np.add.at(counts, (records["outcome"].astype(int), records["prediction"].astype(int)), 1)
    shares, positions = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1), np.arange(len(names))
    axes.grid(False)
    axes.pcolormesh(positions, positions, shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(shares >= 0.005).tolist():
        color = "white" if shares[row, column] > 0.6 else "black"
        axes.text(
            column, row, f"{shares[row, column]:.0%}", ha="center", va="center", color=color, fontsize=7.5
        )
    axes.set_xticks(positions, names, rotation=30, ha="right")
    axes.set_yticks(positions, names)
    axes.set(xlabel="Predicted class", ylabel="True class", ylim=(len(names) - 0.5, -0.5))


def plot_learning_curve(task: PredictionTask, curve_points: Sequence[CurvePoint], axes: Axes) -> None:
    rows = [point.rows for point in curve_points]
    for variant, (name, color, line) in VARIANT_STYLES.items():
        if variant == "knowledge" and curve_points[0].ontology == NO_ONTOLOGY:
            name = "Knowledge feature set"
        axes.plot(
            rows,
            [point.scores[task.primary_metric][variant].value for point in curve_points],
            line,
            marker="o",
            markersize=4,
            color=color,
            label=name,
        )
    axes.set(
        xscale="log",
        xlabel="Training rows",
        ylabel=f"{task.metric_labels[task.primary_metric]} on held-out patients",
    )
    axes.set_xticks(rows, [f"{size:,}" for size in rows])
    axes.minorticks_off()
    axes.legend()


def get_projection_method(study: StudyResults) -> Method | None:
    return next(iter(study.grid.resources_by_ontology[study.model.config.ontology].vectors), None)


def plot_patient_projection(study: StudyResults, axes: Axes) -> None:
    """Plot two principal components of the patients' vectors, or of the table if there are no vectors."""
    cohort = sample_rows(study.cohort, MAX_PLOTTED_PATIENTS, np.random.default_rng(0))
    encoded, method = study.model.encoder.encode(cohort), get_projection_method(study)
    vectors = study.grid.resources_by_ontology[study.model.config.ontology].vectors
    points = (
        encoded @ vectors[method].get_vectors(study.grid.layout.list_value_nodes())
        if method
        else encoded[:, study.grid.layout.in_table]
    )
    left, singular_values, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    x, y = np.pad(left * singular_values, ((0, 0), (0, 1))).T[:2]
    for outcome, name, color, marker in ((0, "Negative", BLUE, "o"), (1, "Positive", ORANGE, "^")):
        rows = cohort.outcomes == outcome
        axes.plot(
            x[rows], y[rows], marker, color=color, alpha=0.6, markersize=4.5, markeredgewidth=0, label=name
        )
    axes.set(xlabel="First principal component", ylabel="Second principal component", xticks=[], yticks=[])
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
