"""Random walks: Node2Vec's second-order walks, and RDF2Vec's, which include predicate tokens."""

import numpy as np
from numba import njit, uint64
from numpy.typing import NDArray

from bioinfuse.embedder.graph import Graph
from bioinfuse.embedder.sampling import GOLDEN_GAMMA, mix_bits, to_bounded_int, to_unit_float

END_TOKEN = -1
INTERLEAVED_WALKS = 32  # walks advanced together, so that their cache misses overlap


def generate_walks(
    graph: Graph, starts: NDArray[np.int32], length: int, *, p: float = 1, q: float = 1, key: int = 0
) -> NDArray[np.int32]:
    """Return a walk of `length` nodes per start, as rows of tokens; END_TOKEN pads after a sink.

    Coming from t, the edge to x is taken in proportion to its weight times 1/p if x is t, 1 if t has an edge
    to x, and 1/q otherwise. Row i depends only on its start and on `key + i`.
    """
    stride = 2 if len(graph.labels) else 1
    walks = np.full((len(starts), (length - 1) * stride + 1), END_TOKEN, np.int32)
    walks[:, 0] = starts
    _fill_walks(
        graph.offsets,
        graph.targets,
        graph.labels,
        graph.cumulative_weights,
        1 / p,
        1 / q,
        np.uint64(key),
        walks,
    )
    return walks


@njit(nogil=True, cache=True, error_model="numpy")
def _fill_walks(
    offsets: NDArray[np.int64],
    targets: NDArray[np.int32],
    labels: NDArray[np.int32],
    cumulative_weights: NDArray[np.float64],
    return_weight: float,
    outward_weight: float,
    key: np.uint64,
    walks: NDArray[np.int32],
) -> None:
    stride = 2 if len(labels) else 1
    max_weight, min_weight = max(return_weight, 1.0, outward_weight), min(1.0, outward_weight)
    biased = return_weight != 1 or outward_weight != 1
    for first in range(0, len(walks), INTERLEAVED_WALKS):
        for step in range(stride, walks.shape[1], stride):
            for row in range(first, min(first + INTERLEAVED_WALKS, len(walks))):
                node = walks[row, step - stride]
                if node == END_TOKEN or offsets[node] == offsets[node + 1]:
                    continue
                low, high = offsets[node], offsets[node + 1]
                bits = mix_bits(key + uint64(row)) + uint64(step) * GOLDEN_GAMMA
                while True:  # rejection sampling: propose by weight, accept by p and q
                    bits = mix_bits(bits + GOLDEN_GAMMA)
                    if len(cumulative_weights):
                        mass = cumulative_weights[low] + to_bounded_int(bits, 2**31) / 2**31
                        edge = _search_sorted_range(cumulative_weights, low, high, mass)
                    else:
                        edge = low + to_bounded_int(bits, high - low)
                    if not biased or step == stride or high - low == 1:
                        break
                    previous, target = walks[row, step - 2 * stride], targets[edge]
                    acceptance_draw = to_unit_float(bits) * max_weight
                    if target == previous:
                        if acceptance_draw < return_weight:
                            break
                    elif acceptance_draw < min_weight:
                        break
                    elif acceptance_draw < max(1.0, outward_weight):
                        nearest = _search_sorted_range(
                            targets, offsets[previous], offsets[previous + 1], target
                        )
                        if acceptance_draw < (1.0 if targets[nearest] == target else outward_weight):
                            break
                walks[row, step] = targets[edge]
                if stride == 2:
                    walks[row, step - 1] = labels[edge]


@njit(inline="always")
def _search_sorted_range(values: NDArray[np.float64 | np.int32], low: int, high: int, value: float) -> int:
    """Return the last index in [low, high) whose sorted value is at most `value`, or else `low`."""
    count = high - low
    while count > 1:
        half = count >> 1
        low += half * (values[low + half] <= value)
        count -= half
    return low
