"""Calibration: one weight for the retriever's scores and one for the encoder's, fitted on held-out
clusters.
"""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from bioinfuse.trainer.qa.clusters import QuestionClusters
from bioinfuse.trainer.qa.retrieval.bm25 import FloatArray
from bioinfuse.trainer.qa.retrieval.passages import Example

CALIBRATION_FRACTION = 0.1
MIN_CALIBRATION_SIZE, MAX_CALIBRATION_SIZE = 40, 2_000


def split_calibration_examples(
    examples: list[Example], clusters: QuestionClusters
) -> tuple[list[Example], list[Example]]:
    """Return the examples to train on and those to calibrate on. Too few examples are all for training."""
    size = min(round(CALIBRATION_FRACTION * len(examples)), MAX_CALIBRATION_SIZE)
    train_rows, calibration_rows = clusters.hold_out(size, np.random.default_rng(0))
    if size < MIN_CALIBRATION_SIZE or 2 * len(train_rows) < len(examples):
        return examples, []
    return [examples[row] for row in train_rows], [examples[row] for row in calibration_rows]


def fit_score_weights(scores: Sequence[FloatArray], answers: Sequence[int]) -> tuple[float, float]:
    """Maximize the likelihood of `answers`. Each of `scores` has shape (options, 2). The prior is N(1, 1)."""
    padded = np.zeros((len(scores), max(map(len, scores)), 2))
    padding = np.full(padded.shape[:2], -np.inf)
    for row, values in enumerate(scores):
        padded[row, : len(values)], padding[row, : len(values)] = values, 0

    def compute_loss(weights: FloatArray) -> float:
        likelihoods = log_softmax(padded @ weights + padding, axis=1)[np.arange(len(answers)), answers]
        return float(np.sum((weights - 1) ** 2) / 2 - likelihoods.sum())

    retrieval_weight, encoder_weight = minimize(compute_loss, np.ones(2), bounds=[(0.05, 10), (0, 10)]).x
    return float(retrieval_weight), float(encoder_weight)
