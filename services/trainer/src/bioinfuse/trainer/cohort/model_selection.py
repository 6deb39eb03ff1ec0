"""Selects the final model and its screening threshold from training rows alone."""

from dataclasses import replace

import numpy as np

from bioinfuse.shared.cohort import Cohort
from bioinfuse.shared.contracts.cohort import CrossValidationSettings
from bioinfuse.trainer.cohort.encoding import FloatArray
from bioinfuse.trainer.cohort.features import FEATURE_SETS
from bioinfuse.trainer.cohort.folds import generate_splits, sample_rows
from bioinfuse.trainer.cohort.grid import Grid
from bioinfuse.trainer.cohort.model import Model, ModelConfig
from bioinfuse.trainer.cohort.tasks.base import Records, concatenate_records

INNER_FOLDS = 3
MIN_SELECTION_ROWS = 100  # with fewer, differences between candidates are mostly noise
MAX_SELECTION_ROWS = 15_000


def list_candidates(grid: Grid, cohort: Cohort) -> list[ModelConfig]:
    """Return the default configuration first, then other classifiers, feature sets and ontologies."""
    features = [name for name in FEATURE_SETS if name in grid.features]
    preferred = dict.fromkeys([*grid.task.list_default_classifiers(cohort), *grid.task.classifiers])
    classifier, *others = (name for name in preferred if name in grid.classifiers)
    ontologies = sorted(
        grid.resources_by_ontology,
        key=lambda name: grid.resources_by_ontology[name].knowledge.count_statements(cohort),
        reverse=True,
    )
    default, *configs = (
        ModelConfig(ontology, feature_set, classifier)
        for feature_set in features
        for ontology in ontologies[: 1 if feature_set == "table" else None]
    )
    return [
        default,
        *(default._replace(classifier=n) for n in others if n in ("logistic", "centroid", "xgboost")),
        *configs,
    ]


def train_model(grid: Grid, cohort: Cohort, seed: int) -> Model:
    """Select a configuration and a threshold, then fit it. Nested cross-validation measures all of this."""
    config, held_out = _select_config(
        grid, sample_rows(cohort, MAX_SELECTION_ROWS, np.random.default_rng(seed)), seed
    )
    model = grid.fit_config(config, cohort, seed)
    return replace(model, task=model.task.tune_threshold(held_out)) if held_out else model


def _select_config(grid: Grid, cohort: Cohort, seed: int) -> tuple[ModelConfig, Records | None]:
    configs = list_candidates(grid, cohort)
    if grid.task.get_max_fold_count(cohort) < 2:
        return configs[0], None
    # Where most classes have one group, the held-out classes are absent from training and no model can win.
    group_count = len(np.unique(cohort.groups))
    if (
        group_count < MIN_SELECTION_ROWS and len(cohort) < 10 * MIN_SELECTION_ROWS
    ) or group_count < 2 * grid.task.width:
        configs = configs[:1]
    splits = generate_splits(
        grid.task, cohort, CrossValidationSettings(folds=INNER_FOLDS, repeats=1, seed=seed)
    )
    results = [
        dict(
            grid.predict_configs(
                configs, cohort.select_rows(split.train), cohort.select_rows(split.test), seed
            )
        )
        for split in splits
    ]
    held_out = [concatenate_records([result[config] for result in results]) for config in configs]
    groups = np.concatenate([cohort.groups[split.test] for split in splits])
    best_index = _find_best_candidate(np.array(list(map(grid.task.compute_losses, held_out))), groups)
    return configs[best_index], held_out[best_index]


def _find_best_candidate(losses: FloatArray, groups: np.ndarray) -> int:
    """Return the best candidate's index, or 0 for the default. `losses` is (candidates, rows).

    A candidate must lower the default's Brier score by two standard errors and by 1%.
    """
    group_indices = np.unique(groups, return_inverse=True)[1]
    gains = np.array([np.bincount(group_indices, losses[0] - row) for row in losses])
    margins = 2 * gains.std(axis=1, ddof=1) / np.sqrt(gains.shape[1])
    margins = np.maximum(margins, 0.01 * losses[0].sum() / gains.shape[1])
    return int(np.where(gains.mean(axis=1) > margins, gains.mean(axis=1), 0).argmax())
