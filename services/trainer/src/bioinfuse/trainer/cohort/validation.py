"""Evaluates one outer fold: every grid configuration, and the full model selection procedure."""

from dataclasses import dataclass

import numpy as np

from bioinfuse.shared.cohort import Cohort
from bioinfuse.trainer.cohort.encoding import IndexArray
from bioinfuse.trainer.cohort.folds import Split, sample_rows
from bioinfuse.trainer.cohort.grid import Grid
from bioinfuse.trainer.cohort.model import ModelConfig
from bioinfuse.trainer.cohort.model_selection import train_model
from bioinfuse.trainer.cohort.predictions import Predictions, predict_patients
from bioinfuse.trainer.cohort.tasks import Records

MAX_GRID_ROWS = 2_000  # the training and the test row limit per configuration and fold


@dataclass(frozen=True)
class FoldResult:
    repeat: int
    fold: int
    config_scores: list[tuple[ModelConfig, dict[str, float]]]
    selected: ModelConfig
    rows: IndexArray
    records: Records
    baseline_records: Records  # of the default linear model on the plain table, trained on the same rows
    predictions: Predictions  # in the first repeat only


def get_grid_row_limit(cohort: Cohort) -> int:
    return max(MAX_GRID_ROWS, 30 * len(cohort.mapping.outcome.class_names))


def score_fold(grid: Grid, cohort: Cohort, split: Split, seed: int) -> FoldResult:
    train, test = cohort.select_rows(split.train), cohort.select_rows(split.test)
    rng, row_limit = np.random.default_rng([seed, split.repeat, split.fold]), get_grid_row_limit(cohort)
    train_sample, test_sample = sample_rows(train, row_limit, rng), sample_rows(test, row_limit, rng)
    results = dict(grid.predict_configs(grid.list_configs(), train_sample, test_sample, seed))
    baseline = grid.get_baseline_config(cohort)
    if baseline in results and train_sample is train and test_sample is test:
        baseline_records = results[baseline]
    else:
        baseline_records = grid.fit_config(baseline, train, seed).predict_records(test)
    model = train_model(grid, train, seed)
    metrics = {config: grid.task.compute_metrics(records) for config, records in results.items()}
    return FoldResult(
        split.repeat,
        split.fold,
        [
            (config, {name: values[name] for name in grid.task.grid_metrics})
            for config, values in metrics.items()
        ],
        model.config,
        split.test,
        model.predict_records(test),
        baseline_records,
        predict_patients(model, test) if split.repeat == 0 else {},
    )
