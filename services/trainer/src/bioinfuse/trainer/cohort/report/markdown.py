"""`summary.md`, which the command line prints."""

import math
from collections.abc import Sequence

from bioinfuse.shared.cohort import Cohort
from bioinfuse.shared.evaluation.intervals import Estimate
from bioinfuse.shared.io.markdown_output import escape_markdown, format_bullets
from bioinfuse.trainer.cohort import results
from bioinfuse.trainer.cohort.model import ModelConfig
from bioinfuse.trainer.cohort.results import Estimates, Subgroup
from bioinfuse.trainer.cohort.study import StudyResults
from bioinfuse.trainer.cohort.tasks.binary import BinaryTask
from bioinfuse.trainer.cohort.tasks.survival import SurvivalTask

SIMULATED_NOTICE = "The patients are simulated. These figures say nothing about real patients."


def describe_cohort(cohort: Cohort) -> str:
    """Return a phrase such as `303 rows, 139 positive`."""
    patient_count, outcome = results.count_patients(cohort), cohort.mapping.outcome
    size = f"{len(cohort):,} rows" + f" of {patient_count:,} patients" * (patient_count < len(cohort))
    if outcome.type == "multiclass":
        return f"{size}, {len(outcome.classes):,} classes"
    return f"{size}, {cohort.outcomes.sum():,} {'events' if outcome.time else 'positive'}"


def render_summary(study: StudyResults, lineage: Sequence[tuple[str, str, str]]) -> str:
    cohort, config, task, settings = (
        study.cohort,
        study.model.config,
        study.model.task,
        study.cross_validation,
    )
    labels = ", ".join(task.metric_labels[name] for name in task.grid_metrics)
    introduction = f"{labels} over {settings.repeats} × {settings.folds} folds."
    if isinstance(task, BinaryTask):
        baseline = results.score_all_positive_baseline(cohort)
        introduction += (
            f" The all-positive baseline scores accuracy {baseline['accuracy']:.2f} and F2 "
            f"{baseline['f2']:.2f}."
        )
    lines = [f"# {escape_markdown(cohort.source)}: {describe_cohort(cohort)}"]
    lines += [f"**{SIMULATED_NOTICE}**"] * cohort.mapping.simulated
    lines += [
        escape_markdown("Inputs: " + "; ".join(f"{role} {name}" for role, name, _ in lineage) + "."),
        introduction,
    ]
    for ontology in study.grid.resources_by_ontology:
        lines += [f"## Ontology: {escape_markdown(ontology)}", _format_table(study, ontology)]
    external = [
        f"On {test.name}: "
        f"{_format_scores(test.scores, {n: task.metric_labels[n] for n in task.headline_metrics[:2]})}, "
        f"observed/expected {_format_estimate(test.scores['observed_expected_ratio'])}."
        for test in study.external
    ]
    lines += [
        f"## Selected model: {config.classifier} on {config.features}, by nested cross-validation",
        format_bullets(_describe_selected(study) + external),
        "## Did the knowledge help?",
        format_bullets(study.verdicts.values()),
    ]
    for title, items in (("Warnings", study.warnings), ("Notes", study.notes)):
        lines += [f"## {title}", format_bullets(items)] if items else []
    return "\n\n".join(lines) + "\n"


def _describe_selected(study: StudyResults) -> list[str]:
    task, selected = study.model.task, study.selected
    if isinstance(task, BinaryTask):
        labels = {
            "accuracy": "accuracy",
            "f2": "F2",
            "sensitivity": "sensitivity",
            "specificity": "specificity",
        }
        return [
            f"At 0.5: {_format_scores(selected, labels | {'auc': 'AUC'})}.",
            f"For screening, at {task.threshold:g}: "
            f"{_format_scores(selected, {f'screening_{n}': text for n, text in labels.items()})}.",
        ]
    facts = [f"{_format_scores(selected, {name: task.metric_labels[name] for name in task.grid_metrics})}."]
    if isinstance(task, SurvivalTask):
        rates = {"expected": "mean predicted risk", "observed": "Kaplan–Meier risk"}
        facts.append(f"By the horizon {task.horizon:g}: {_format_scores(study.calibration, rates)}.")
    return facts


def render_recalibration(source: str, groups: dict[str, Subgroup]) -> str:
    labels = {
        "expected": "mean prediction",
        "observed": "observed",
        "observed_expected_ratio": "observed/expected",
    }
    facts = [
        f"{name.capitalize()}: {_format_scores(group.scores, labels)}." for name, group in groups.items()
    ]
    facts.append("The intercept was fitted to these rows, so confirm the calibration on other patients.")
    return (
        f"# Recalibrated on {escape_markdown(source)}: {groups['after'].rows:,} "
        f"rows\n\n{format_bullets(facts)}\n"
    )


def _format_table(study: StudyResults, ontology: str) -> str:
    classifiers = study.grid.classifiers
    rows = [["features", *classifiers], ["---"] * (len(classifiers) + 1)]
    for features in study.grid.features:
        estimates = [study.config_estimates[ModelConfig(ontology, features, name)] for name in classifiers]
        scores = [
            " ".join(f"{e[name].value:.2f}".removeprefix("0") for name in study.grid.task.grid_metrics)
            for e in estimates
        ]
        rows.append([features, *scores])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _format_scores(scores: Estimates, labels: dict[str, str]) -> str:
    return ", ".join(f"{label} {_format_estimate(scores[name])}" for name, label in labels.items())


def _format_estimate(estimate: Estimate) -> str:
    if math.isnan(estimate.value):
        return "undefined"
    return f"{estimate.value:.3f} ({estimate.low:.2f} to {estimate.high:.2f})"
