"""Train one kernel's SVM. Its cost and its threshold are tuned on folds of the training rows alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bioinfuse.shared.evaluation.metrics import compute_auc
from bioinfuse.text_miner.corpus.samples import Indices, Samples, assign_folds
from bioinfuse.text_miner.extractors.kernel.svm import Floats
from bioinfuse.text_miner.extractors.kernel.svm_models import SvmModel, SvmProblem

COSTS = (0.1, 0.3, 1.0)
INNER_FOLDS = 3
MAX_TUNING_ROWS = 10_000  # larger training sets are subsampled by group
RANKING_COST, SECONDARY_SENTENCE_WEIGHT = 0.1, 0.1


class Hyperparameters(NamedTuple):
    cost: float = 1.0
    threshold: float = 0.0


class OutOfFoldPredictions(NamedTuple):
    """Each sample's margin and prediction, from the model trained without its fold."""

    margins: Floats
    predicted: NDArray[np.bool_]
    folds: Indices


def pool_margins(margins: Floats, bags: Indices) -> Floats:
    """Average each margin with the mean margin of its bag."""
    bag_indices = np.unique(bags, return_inverse=True)[1]
    return np.asarray(
        (margins + (np.bincount(bag_indices, margins) / np.bincount(bag_indices))[bag_indices]) / 2,
        np.float32,
    )


def compute_bag_maxima(values: Floats, bags: Indices) -> tuple[Floats, Indices]:
    """Return the maximum of `values` in each bag, and each row's bag index."""
    distinct, bag_indices = np.unique(bags, return_inverse=True)
    best = np.full(len(distinct), -np.inf, np.float32)
    np.maximum.at(best, bag_indices, values)
    return best, bag_indices


def select_threshold(labels: NDArray[np.bool_], margins: Floats, balanced: bool = False) -> float:
    """Return the median of the thresholds within 2% of the best F1 or balanced accuracy.

    The median has less variance than the single best threshold.
    """
    order = np.argsort(-margins, kind="stable")
    ranked = margins[order]
    true_positives = labels[order].cumsum()
    false_positives = (~labels[order]).cumsum()
    objective = (
        true_positives / true_positives[-1] + 1 - false_positives / false_positives[-1]
        if balanced
        else true_positives / (true_positives + false_positives + true_positives[-1])
    )
    thresholds = (ranked + np.append(ranked[1:], ranked[-1] - 1e-3)) / 2
    is_valid = thresholds < ranked  # no threshold separates equal margins
    return float(np.median(thresholds[is_valid & (objective >= 0.98 * objective[is_valid].max())]))


@dataclass(frozen=True)
class SvmTrainer:
    """Tunes, cross-validates and fits the SVM of one problem.

    `by_pair` enables multiple-instance learning, for labels that apply to a pair in an article: all but the
    best sentence of a positive pair (ranked by an initial SVM) are down-weighted, margins are pooled per
    pair, and tuning scores pairs. If `reliable_labels` is set, only those rows are trained on.
    """

    problem: SvmProblem
    samples: Samples
    groups: Indices
    seed: int = 0
    by_pair: bool = False
    reliable_labels: NDArray[np.bool_] | None = None

    def compute_margins(self, rows: Indices, cost: float, target_rows: Indices) -> Floats:
        margins = self.problem.compute_margins(*self._build_training_set(rows, cost), target_rows)
        return pool_margins(margins, self.samples.bags[target_rows]) if self.by_pair else margins

    def fit_model(self, cost: float) -> SvmModel:
        return self.problem.fit_model(*self._build_training_set(np.arange(len(self.samples)), cost))

    def _build_training_set(self, rows: Indices, cost: float) -> tuple[Indices, NDArray[np.bool_], Floats]:
        rows = rows if self.reliable_labels is None else rows[self.reliable_labels[rows]]
        labels, weights = self.samples.labels[rows], np.ones(len(rows), np.float32)
        if self.by_pair and len(rows):
            initial_margins = self.problem.compute_margins(
                rows, labels, weights * np.float32(RANKING_COST), rows
            )
            best, bag_indices = compute_bag_maxima(initial_margins, self.samples.bags[rows])
            weights[labels & (initial_margins < best[bag_indices])] = SECONDARY_SENTENCE_WEIGHT
        return rows, labels, weights * np.float32(cost)

    def predict_out_of_fold(self, rows: Indices, folds: int, cost: float) -> Floats:
        fold_ids = assign_folds(self.groups[rows], self.samples.labels[rows], folds, self.seed)
        margins = np.empty(len(rows), np.float32)
        for fold in np.unique(fold_ids):
            margins[fold_ids == fold] = self.compute_margins(
                rows[fold_ids != fold], cost, rows[fold_ids == fold]
            )
        return margins

    def tune_hyperparameters(self, rows: Indices, costs: Sequence[float] = COSTS) -> Hyperparameters:
        """Return the cost with the best AUC in inner folds, and its threshold.

        The threshold maximizes F1, or balanced accuracy after label cleaning, which distorts the class ratio.
        """
        rows = rows if self.reliable_labels is None else rows[self.reliable_labels[rows]]
        fraction = MAX_TUNING_ROWS / max(MAX_TUNING_ROWS, len(rows))
        if fraction < 1:
            sort_keys = np.random.default_rng(self.seed).random(self.groups.max() + 1)[self.groups[rows]]
            rows = np.sort(rows[np.argsort(sort_keys, kind="stable")[:MAX_TUNING_ROWS]])
        labels = self.samples.labels[rows]
        if min(len(set(self.groups[rows[labels == label]])) for label in (True, False)) < INNER_FOLDS:
            return Hyperparameters()
        candidates = []
        for cost in costs:
            margins, targets = self.predict_out_of_fold(rows, INNER_FOLDS, cost), labels
            if self.by_pair and self.reliable_labels is None:
                margins = compute_bag_maxima(margins, self.samples.bags[rows])[0]
                targets = compute_bag_maxima(labels.astype("f"), self.samples.bags[rows])[0] > 0
            threshold = select_threshold(targets, margins, balanced=self.reliable_labels is not None)
            candidates.append(
                (compute_auc(targets, margins), Hyperparameters(cost * fraction**0.5, threshold))
            )
        return max(candidates)[1]

    def cross_validate(
        self,
        folds: int,
        costs: Sequence[float] = COSTS,
        progress: Callable[[float], None] = lambda fraction: None,
    ) -> OutOfFoldPredictions:
        """Return out-of-fold predictions. Empty `costs` disables tuning."""
        fold_ids = assign_folds(self.groups, self.samples.labels, folds, self.seed)
        out_of_fold = OutOfFoldPredictions(
            np.empty(len(fold_ids), np.float32), np.empty(len(fold_ids), bool), fold_ids
        )
        for fold in range(fold_ids.max() + 1):
            train, test = np.flatnonzero(fold_ids != fold), np.flatnonzero(fold_ids == fold)
            hyperparameters = self.tune_hyperparameters(train, costs) if costs else Hyperparameters()
            out_of_fold.margins[test] = self.compute_margins(train, hyperparameters.cost, test)
            out_of_fold.predicted[test] = out_of_fold.margins[test] > hyperparameters.threshold
            progress((fold + 1) / (fold_ids.max() + 1))
        return out_of_fold
