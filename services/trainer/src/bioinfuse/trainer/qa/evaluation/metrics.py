"""Accuracy with its confidence interval, and the paired comparison of two models."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest, t

from bioinfuse.shared.evaluation.intervals import compute_wilson_interval
from bioinfuse.trainer.qa.evaluation.confidence import compute_confidence_metrics
from bioinfuse.trainer.qa.questions import LETTERS, Question


def compute_accuracy(correct: Sequence[bool] | NDArray[np.bool_]) -> dict[str, Any]:
    """Return the mean of `correct`, with Wilson's 95% interval."""
    estimate = compute_wilson_interval(float(np.mean(correct)), len(correct))
    return {"accuracy": estimate.value, "interval": [estimate.low, estimate.high]}


def compare_paired_accuracy(correct: NDArray[np.bool_], other_correct: NDArray[np.bool_]) -> dict[str, Any]:
    """Return the accuracy difference, with Agresti and Min's 95% interval and McNemar's exact test."""
    wins, losses, count = (
        int(np.sum(correct & ~other_correct)),
        int(np.sum(~correct & other_correct)),
        len(correct),
    )
    centre = (wins - losses) / (count + 2)
    margin = 1.96 * np.sqrt(wins + losses + 1 - (wins - losses) * centre) / (count + 2)
    return {
        "difference": (wins - losses) / count,
        "interval": [float(centre - margin), float(centre + margin)],
        "wins": wins,
        "losses": losses,
        "p": float(binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0,
    }


def estimate_effect(differences: NDArray[np.int_]) -> dict[str, Any]:
    """Return the mean of `differences` (seeds, questions), with a 95% t interval over both.

    Its variance is the sum of the seeds' and the questions', with Satterthwaite's degrees of freedom.
    """
    means = [differences.mean(axis=1), differences.mean(axis=0)]
    variances = np.array([values.var(ddof=1) / len(values) if len(values) > 1 else 0 for values in means])
    variances[1] = max(variances[1], 1 / differences.shape[1] ** 2)  # equal answers do not prove equal models
    degrees = variances.sum() ** 2 / np.sum(variances**2 / np.maximum(np.array(differences.shape) - 1, 1))
    mean, error = float(differences.mean()), float(np.sqrt(variances.sum()))
    margin = float(t.ppf(0.975, degrees)) * error
    return {
        "difference": mean,
        "interval": [max(mean - margin, -1), min(mean + margin, 1)],
        "wins": int(np.sum(differences > 0)),
        "losses": int(np.sum(differences < 0)),
        "p": float(2 * t.sf(abs(mean) / error, degrees)),
    }


def _check_choices(questions: Sequence[Question], choices: list[int]) -> NDArray[np.bool_]:
    """Return whether each labelled question is answered correctly."""
    pairs = zip(questions, choices, strict=True)
    return np.array(
        [question.is_correct(choice) for question, choice in pairs if question.answer is not None]
    )


def compare_across_seeds(
    questions: Sequence[Question], runs_by_seed: Sequence[Sequence[dict[str, Any]]]
) -> tuple[list[dict[str, Any]], dict[str, Any] | None]:
    """Return each seed's accuracies, and the ontology effect if each has runs with and without pre-
    training.
    """
    correct = np.array([[_check_choices(questions, run["choices"]) for run in runs] for runs in runs_by_seed])
    names = ("accuracy", "accuracy_without_pretraining")
    seeds = [
        {"seed": runs[0]["training"]["seed"], **dict(zip(names, accuracies, strict=False))}
        for runs, accuracies in zip(runs_by_seed, correct.mean(-1).tolist(), strict=True)
    ]
    if correct.shape[1] == 1:
        return seeds, None
    if len(seeds) == 1:
        return seeds, compare_paired_accuracy(*correct[0]) | {"seeds": 1}
    return seeds, estimate_effect(correct[:, 0].astype(int) - correct[:, 1]) | {"seeds": len(seeds)}


def compute_metrics(
    questions: Sequence[Question], runs: Sequence[tuple[str, dict[str, Any]]]
) -> dict[str, Any]:
    """`runs[0]` is the job's primary model. Each run's `shuffled_choices` index the original option order."""
    labelled_rows = [row for row, question in enumerate(questions) if question.answer is not None]
    if not labelled_rows:
        return {"questions": len(questions), "scored": 0, "accuracy": None, "majority_accuracy": None}
    labelled = [questions[row] for row in labelled_rows]
    correct_options = [[*filter(question.is_correct, range(len(question.options)))] for question in labelled]
    constant_accuracies = np.bincount(np.concatenate(correct_options)) / len(labelled)  # by option index
    chances = [
        len(indices) / len(question.options)
        for indices, question in zip(correct_options, labelled, strict=True)
    ]
    check_choices = partial(_check_choices, questions)
    primary_correct, retrieval_choices = check_choices(runs[0][1]["choices"]), runs[0][1]["retrieval_choices"]
    results = [
        {
            "model": name,
            **compute_accuracy(check_choices(run["choices"])),
            "shuffled_accuracy": float(check_choices(run["shuffled_choices"]).mean()),
            "first_minus_this": compare_paired_accuracy(primary_correct, check_choices(run["choices"]))
            if index
            else None,
            "training": run["training"],
        }
        for index, (name, run) in enumerate(runs)
    ]
    answers = [runs[0][1]["answers"][row] for row in labelled_rows]
    is_supported = np.array([bool(answer["evidence"]) for answer in answers])
    reader_effects = {
        name: compare_paired_accuracy(check_choices(runs[0][1][key]), check_choices(retrieval_choices))
        if retrieval_choices
        else None
        for name, key in (("reader_effect", "choices"), ("shuffled_reader_effect", "shuffled_choices"))
    }
    by_subject = defaultdict[str, list[bool]](list)
    for row, is_correct in zip(labelled_rows, primary_correct, strict=True):
        if questions[row].subject:
            by_subject[questions[row].subject].append(is_correct)
    return {
        "questions": len(questions),
        "scored": len(labelled_rows),
        **compute_accuracy(primary_correct),
        "shuffled_accuracy": results[0]["shuffled_accuracy"],
        "majority_answer": LETTERS[int(constant_accuracies.argmax())],
        "majority_accuracy": float(constant_accuracies.max()),
        "always_a_accuracy": float(constant_accuracies[0]),
        "chance_accuracy": float(np.mean(chances)),
        "search_alone": compute_accuracy(check_choices(retrieval_choices)) if retrieval_choices else None,
        **reader_effects,
        **compute_confidence_metrics(
            np.array([max(answer["probabilities"]) for answer in answers]), primary_correct
        ),
        "supported": float(is_supported.mean()),
        "supported_accuracy": float(primary_correct[is_supported].mean()) if is_supported.any() else None,
        "results": results,
        "subjects": [
            {"subject": subject, "questions": len(outcomes), **compute_accuracy(outcomes)}
            for subject, outcomes in sorted(by_subject.items(), key=lambda item: (-len(item[1]), item[0]))
        ],
    }
