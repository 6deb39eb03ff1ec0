"""Cross-validate one kernel with the job's folds, with other groupings, and at other class ratios."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bioinfuse.shared.contracts.literature import TrainingSettings
from bioinfuse.shared.evaluation.metrics import ConfusionMatrix, compute_auc, compute_roc_curve
from bioinfuse.text_miner.corpus.samples import Samples
from bioinfuse.text_miner.extractors.kernel.svm_models import build_problem
from bioinfuse.text_miner.extractors.kernel.training import (
    OutOfFoldPredictions,
    SvmTrainer,
    compute_bag_maxima,
)
from bioinfuse.text_miner.kernels.cues import count_signals

PAPER_RATIO = 3
MIN_RULE_SIGNALS = 2
RATIOS = (3, 10, 100)
# Limits that keep the secondary comparisons cheaper than the job's own cross-validation.
SECONDARY_SAMPLES = 12_000
SECONDARY_FOLDS = 5
SECONDARY_EXACT_NH_LIMIT = 8000
FALSE_POSITIVE_RATES = np.linspace(0, 1, 101)


def select_training_samples(corpus: Samples, settings: TrainingSettings, seed: int) -> Samples:
    ratio = settings.negatives_per_positive or (PAPER_RATIO if corpus.has_basis("knowledge") else "all")
    samples = corpus.select_rows(corpus.sample_rows(None if ratio == "all" else int(ratio), seed))
    samples.check_trainable(settings.group_by)
    return samples


def compute_scores(
    samples: Samples, out_of_fold: OutOfFoldPredictions, missed_count: int = 0
) -> dict[str, Any]:
    """Return the metrics. AUC is the mean over folds; the others pool all out-of-fold predictions.

    With gold relations, `article_pairs` counts each pair once per article, as positive if any sentence is.
    The `missed_count` gold pairs that share no sentence are false negatives.
    """
    labels, (margins, predicted, folds) = samples.labels, out_of_fold
    fold_aucs = [compute_auc(labels[folds == fold], margins[folds == fold]) for fold in np.unique(folds)]
    fold_aucs = [auc for auc in fold_aucs if not np.isnan(auc)] or [compute_auc(labels, margins)]
    confusion = ConfusionMatrix.from_predictions(labels, predicted)
    metrics = {
        "accuracy": confusion.accuracy,
        **_score_positive_class(confusion),
        "weighted_f1": confusion.weighted_f1,
    }
    metrics["auc"] = float(np.mean(fold_aucs))
    if not samples.has_basis("relations"):
        return metrics
    bags = ConfusionMatrix.from_predictions(
        *(compute_bag_maxima(values.astype("f"), samples.bags)[0] for values in (labels, predicted))
    )
    return metrics | {
        "article_pairs": _score_positive_class(
            ConfusionMatrix(bags.tp, bags.fp, bags.fn + missed_count, bags.tn)
        )
    }


def score_all_negative_baseline(samples: Samples) -> dict[str, float]:
    """Return the metrics of predicting every pair negative."""
    confusion = ConfusionMatrix.from_predictions(samples.labels, np.zeros(len(samples)))
    return {
        "accuracy": confusion.accuracy,
        **_score_positive_class(confusion),
        "weighted_f1": confusion.weighted_f1,
        "auc": 0.5,
    }


def score_signal_rule(samples: Samples, missed_count: int = 0) -> dict[str, Any]:
    """Return the metrics of calling a pair positive if it has MIN_RULE_SIGNALS signals, with no learning."""
    counts = np.array([count_signals(graph) for graph in samples.graphs], np.float32)
    predictions = OutOfFoldPredictions(counts, counts >= MIN_RULE_SIGNALS, np.zeros(len(samples), np.int64))
    return compute_scores(samples, predictions, missed_count)


def _score_positive_class(confusion: ConfusionMatrix) -> dict[str, float]:
    return {"precision": confusion.precision, "recall": confusion.recall, "f1": confusion.compute_f_score()}


def count_missed_pairs(corpus: Samples, gold_pairs: int) -> int:
    reachable_pairs = {
        (pair.document, pair.key) for pair in corpus.pairs if pair.label and pair.basis == "relations"
    }
    return max(0, gold_pairs - len(reachable_pairs))


def evaluate_kernel(
    kernel: str,
    corpus: Samples,
    settings: TrainingSettings,
    seed: int = 0,
    gold_pairs: int = 0,
    progress: Callable[[float], None] = lambda fraction: None,
) -> tuple[dict[str, Any], OutOfFoldPredictions]:
    """Return the kernel's row of `results`, and its out-of-fold predictions on the training samples."""
    samples = select_training_samples(corpus, settings, seed)
    missed_count = count_missed_pairs(corpus, gold_pairs)
    by_pair = samples.has_basis("relations")
    trainer = SvmTrainer(
        build_problem(kernel, samples.graphs, settings.mark_genes),
        samples,
        samples.assign_groups(settings.group_by),
        seed,
        by_pair,
    )
    out_of_fold = trainer.cross_validate(settings.folds, progress=lambda fraction: progress(0.6 * fraction))
    result = {"kernel": kernel, **compute_scores(samples, out_of_fold, missed_count)}

    # Cross-validate with the other groupings, on a subsample if the corpus is large.
    subsample = samples.select_rows(samples.sample_rows(None, seed, limit=4 * SECONDARY_SAMPLES))
    problem = (
        trainer.problem
        if subsample is samples
        else build_problem(kernel, subsample.graphs, settings.mark_genes, SECONDARY_EXACT_NH_LIMIT)
    )
    result["folds_by"] = {settings.group_by: {name: result[name] for name in ("f1", "auc")}}
    for group_by in sorted({"article", "pair"} - {settings.group_by}):
        if len(set(subsample.assign_groups(group_by)[subsample.labels])) > 1:
            regrouped = SvmTrainer(
                problem, subsample, subsample.assign_groups(group_by), seed, by_pair
            ).cross_validate(SECONDARY_FOLDS, costs=[0.3])
            result["folds_by"][group_by] = {
                name: compute_scores(subsample, regrouped)[name] for name in ("f1", "auc")
            }
    paper_predictions = SvmTrainer(problem, subsample, subsample.assign_groups("none"), seed).cross_validate(
        settings.folds, costs=()
    )
    result["paper_protocol"] = {
        name: value
        for name, value in compute_scores(subsample, paper_predictions).items()
        if name != "article_pairs"
    }
    del trainer, problem
    progress(0.8)
    result["ratios"] = (
        [] if kernel.startswith("grakel:") else _compute_ratio_curves(kernel, corpus, settings, seed)
    )
    return result, out_of_fold


def _compute_ratio_curves(
    kernel: str, corpus: Samples, settings: TrainingSettings, seed: int
) -> list[dict[str, Any]]:
    """Return one ROC curve per ratio in RATIOS, up to the first ratio that includes all negatives."""
    corpus_ratio = np.count_nonzero(~corpus.labels) / np.count_nonzero(corpus.labels)
    rows_by_ratio = {
        min(ratio, corpus_ratio): corpus.sample_rows(ratio, seed, SECONDARY_SAMPLES) for ratio in RATIOS
    }
    rows = np.unique(np.concatenate(list(rows_by_ratio.values())))
    union = corpus.select_rows(rows)
    problem = build_problem(kernel, union.graphs, settings.mark_genes, SECONDARY_EXACT_NH_LIMIT)
    trainer, curves = SvmTrainer(problem, union, union.assign_groups(settings.group_by), seed), []
    for ratio, sampled_rows in rows_by_ratio.items():
        indices = np.searchsorted(rows, sampled_rows)
        labels = union.labels[indices]
        if labels.any() and not labels.all():
            margins = trainer.predict_out_of_fold(indices, SECONDARY_FOLDS, cost=0.3)
            true_positive_rates = np.interp(FALSE_POSITIVE_RATES, *compute_roc_curve(labels, margins))
            curves.append(
                {
                    "ratio": round(ratio, 1),
                    "samples": len(sampled_rows),
                    "auc": compute_auc(labels, margins),
                    "roc": true_positive_rates.round(3).tolist(),
                }
            )
    return curves
