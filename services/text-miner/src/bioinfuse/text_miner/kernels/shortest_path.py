"""The shortest-path kernel (Borgwardt and Kriegel, 2005): counts of (label, label, weighted distance)."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from bioinfuse.text_miner.kernels.features import Features, Keys
from bioinfuse.text_miner.kernels.graphs import GraphBatch, combine_hash, count_features


def extract_features(graphs: GraphBatch) -> Features:
    return count_features(*_hash_paths(*graphs))


@njit(cache=True, nogil=True)
def _hash_paths(
    offsets: NDArray[np.int64], heads: NDArray[np.int64], labels: Keys, weights: NDArray[np.int64]
) -> tuple[NDArray[np.int64], Keys]:
    """Edges point down a tree, so the paths to a vertex are those from its ancestors."""
    starts = np.zeros(len(heads) + 1, np.int64)
    for vertex in range(len(heads)):
        starts[vertex + 1], ancestor = starts[vertex], vertex
        while heads[ancestor] != ancestor:
            ancestor = heads[ancestor]
            starts[vertex + 1] += 1
    keys = np.empty(starts[-1], np.uint64)
    for vertex in range(len(heads)):
        ancestor, distance = vertex, 0
        for path in range(starts[vertex], starts[vertex + 1]):
            distance += weights[ancestor]
            ancestor = heads[ancestor]
            keys[path] = combine_hash(
                combine_hash(combine_hash(labels[vertex], 0), labels[ancestor]), distance
            )
    return starts[offsets], keys
