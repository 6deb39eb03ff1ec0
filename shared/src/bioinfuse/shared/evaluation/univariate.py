"""How well one categorical column predicts an outcome by itself."""

import numpy as np
from numpy.typing import NDArray

from bioinfuse.shared.evaluation.metrics import compute_auc

LEAKAGE_SCORE = 0.95


def score_levels(levels: NDArray[np.integer], outcomes: NDArray[np.integer]) -> float:
    """Return the two-fold cross-validated score of predicting each level's outcome rate or usual class.

    The score is the AUC for two classes, and otherwise the accuracy, or 0 where the largest class gives
    half as few errors. A level of -1 (missing) counts as a level.
    """
    levels, outcomes = levels.astype(np.int64) + 1, np.unique(outcomes, return_inverse=True)[1]
    class_count, size, scores = int(outcomes.max()) + 1, int(levels.max()) + 1, []
    half = np.argsort(np.argsort(outcomes, kind="stable")) % 2 == 0
    for train in (half, ~half):
        if class_count <= 2:
            counts, positives = (
                np.bincount(levels[train], w, minlength=size) for w in (None, outcomes[train])
            )
            scores.append(
                compute_auc(outcomes[~train], ((positives + outcomes.mean()) / (counts + 1))[levels[~train]])
            )
        else:
            pairs, pair_counts = np.unique(levels[train] * class_count + outcomes[train], return_counts=True)
            usual_classes = np.full(size, -1)
            pair_levels, pair_classes = np.divmod(pairs[np.argsort(pair_counts, kind="stable")], class_count)
            usual_classes[pair_levels] = (
                pair_classes  # the last assignment, which is the most frequent, stays
            )
            scores.append(float((usual_classes[levels[~train]] == outcomes[~train]).mean()))
    score = float(np.nan_to_num(np.mean(scores), nan=0.5))
    return (
        score
        if class_count <= 2 or 1 - score < (1 - np.bincount(outcomes).max() / len(outcomes)) / 2
        else 0.0
    )
