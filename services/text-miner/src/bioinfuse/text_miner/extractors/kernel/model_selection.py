"""Select the best kernel, and train the final model."""

from typing import Any

import numpy as np

from bioinfuse.shared.contracts.literature import TrainingSettings
from bioinfuse.text_miner.corpus.distant_supervision import find_reliable_labels
from bioinfuse.text_miner.corpus.samples import Samples
from bioinfuse.text_miner.corpus.storage import CorpusMetadata
from bioinfuse.text_miner.extractors.kernel.model import ModelSettings, fit_calibration
from bioinfuse.text_miner.extractors.kernel.svm_models import SvmModel, build_problem
from bioinfuse.text_miner.extractors.kernel.training import OutOfFoldPredictions, SvmTrainer

MIN_CLEAN_AUC = 0.9
MIN_RELIABLE_LABELS = 20  # per class; with fewer, no label is excluded


def select_kernel(results: list[dict[str, Any]]) -> int:
    """Return the index of the built-in kernel with the best AUC, which has less variance than F1."""
    builtin_rows = [row for row, result in enumerate(results) if not result["kernel"].startswith("grakel:")]
    return max(
        builtin_rows,
        key=lambda row: (results[row]["auc"], results[row]["f1"], results[row]["kernel"] == "path"),
    )


def has_noisy_labels(result: dict[str, Any]) -> bool:
    """Return whether the AUC by article is below MIN_CLEAN_AUC. Above it, cleaning gains nothing."""
    return bool(result["folds_by"].get("article", result)["auc"] < MIN_CLEAN_AUC)


def train_final_model(
    kernel: str,
    samples: Samples,
    out_of_fold: OutOfFoldPredictions,
    prevalence: float,
    metadata: CorpusMetadata,
    settings: TrainingSettings,
    seed: int,
) -> tuple[ModelSettings, SvmModel, OutOfFoldPredictions, int]:
    """Train on all samples. Return the settings, SVM, out-of-fold predictions and noisy label count."""
    reliable = (
        find_reliable_labels(samples.pairs)
        if settings.clean_labels and samples.has_basis("knowledge")
        else None
    )
    if (
        reliable is not None
        and np.bincount(samples.labels[reliable], minlength=2).min() < MIN_RELIABLE_LABELS
    ):
        reliable = None
    by_pair = samples.has_basis("relations") or reliable is not None
    problem = build_problem(kernel, samples.graphs, settings.mark_genes)
    trainer = SvmTrainer(problem, samples, samples.assign_groups(settings.group_by), seed, by_pair, reliable)
    if reliable is not None:
        out_of_fold = trainer.cross_validate(settings.folds)
    cost, threshold = trainer.tune_hyperparameters(np.arange(len(samples)))
    slope, intercept = fit_calibration(samples.labels, out_of_fold.margins, prevalence)
    model_settings = ModelSettings(
        kernel,
        settings.mark_genes,
        by_pair,
        metadata.parser,
        metadata.parser_version,
        cost,
        threshold,
        slope,
        intercept,
        reads_statements=True,
    )
    return (
        model_settings,
        trainer.fit_model(cost),
        out_of_fold,
        0 if reliable is None else int(np.count_nonzero(~reliable)),
    )
