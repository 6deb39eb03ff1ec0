"""Support vector machines with a squared hinge loss, by dual coordinate descent (Hsieh et al., 2008).

They solve what scikit-learn's `LinearSVC` does, but train on chosen rows of a float32 matrix, or of
a 16-bit Gram matrix, without a copy: cross-validation fits dozens of models to one matrix of gigabytes.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from bioinfuse.text_miner.corpus.samples import Indices

TOLERANCE = 0.1  # on the largest gradient, as in LIBLINEAR
MAX_EPOCHS = 30
GRAM_SCALE = 2**16 - 1

type Floats = NDArray[np.float32]


@njit(cache=True, nogil=True, fastmath=True)
def fit_linear(
    offsets: Indices,
    columns: NDArray[np.uint32],
    values: Floats,
    column_count: int,
    rows: Indices,
    targets: Floats,
    costs: Floats,
) -> Floats:
    """Return `column_count` weights and the bias, fitted to `rows` of a CSR matrix with ±1 `targets`."""
    np.random.seed(0)
    weights, bias = np.zeros(column_count + 1, np.float32), 0.0
    alphas, squared_norms = np.zeros(len(rows)), np.empty(len(rows))
    for i, row in enumerate(rows):
        squared_norms[i] = 1 + np.sum(values[offsets[row] : offsets[row + 1]] ** 2)
    for _ in range(MAX_EPOCHS):
        max_gradient = 0.0
        for i in np.random.permutation(len(rows)):
            row_columns = columns[offsets[rows[i]] : offsets[rows[i] + 1]]
            row_values = values[offsets[rows[i]] : offsets[rows[i] + 1]]
            margin = np.float32(0)
            for k in range(len(row_columns)):
                margin += weights[row_columns[k]] * row_values[k]
            gradient = targets[i] * (margin + bias) - 1 + alphas[i] / (2 * costs[i])
            delta = max(-alphas[i], -gradient / (squared_norms[i] + 1 / (2 * costs[i])))
            if delta:
                max_gradient = max(max_gradient, abs(gradient))
                alphas[i] += delta
                step = np.float32(delta * targets[i])
                bias += float(step)
                for k in range(len(row_columns)):
                    weights[row_columns[k]] += step * row_values[k]
        if max_gradient < TOLERANCE:
            break
    weights[column_count] = bias
    return weights


@njit(cache=True, nogil=True, fastmath=True)
def fit_gram(
    gram: NDArray[np.uint16], rows: Indices, targets: Floats, costs: Floats
) -> tuple[Floats, Floats]:
    """Return each row's weight (the bias is their sum) and margin. `gram` is scaled by GRAM_SCALE."""
    np.random.seed(0)
    weights, margins, bias = np.zeros(len(gram), np.float32), np.zeros(len(gram), np.float32), 0.0
    for _ in range(MAX_EPOCHS):
        max_gradient = 0.0
        for i in np.random.permutation(len(rows)):
            row = rows[i]
            alpha = weights[row] * targets[i]
            gradient = targets[i] * (margins[row] + bias) - 1 + alpha / (2 * costs[i])
            delta = max(-alpha, -gradient / (gram[row, row] / GRAM_SCALE + 1 + 1 / (2 * costs[i])))
            if delta and abs(gradient) > TOLERANCE / 4:  # an update reads a whole row: skip small ones
                max_gradient = max(max_gradient, abs(gradient))
                weights[row] += delta * targets[i]
                bias += delta * targets[i]
                step, gram_row = np.float32(delta * targets[i] / GRAM_SCALE), gram[row]
                for k in range(len(margins)):
                    margins[k] += step * np.float32(gram_row[k])
        if max_gradient < TOLERANCE:
            break
    return weights, margins + np.float32(bias)


@njit(cache=True, nogil=True, fastmath=True)
def compute_linear_margins(
    offsets: Indices, columns: NDArray[np.uint32], values: Floats, weights: Floats, rows: Indices
) -> Floats:
    margins = np.full(len(rows), weights[-1])
    for i, row in enumerate(rows):
        for entry in range(offsets[row], offsets[row + 1]):
            margins[i] += weights[columns[entry]] * values[entry]
    return margins
