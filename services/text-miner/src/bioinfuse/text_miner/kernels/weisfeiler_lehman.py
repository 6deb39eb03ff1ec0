"""The Weisfeiler–Lehman subtree kernel (Shervashidze et al., 2011): counts of labels, refined in rounds."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from bioinfuse.text_miner.kernels.features import Features, Keys
from bioinfuse.text_miner.kernels.graphs import GraphBatch, combine_hash, count_features

ROUNDS = 5


def extract_features(graphs: GraphBatch) -> Features:
    return count_features(graphs.offsets * (ROUNDS + 1), _refine_labels(graphs.heads, graphs.labels).ravel())


@njit(cache=True, nogil=True)
def _refine_labels(heads: NDArray[np.int64], labels: Keys) -> Keys:
    """A vertex's next label hashes its own with the multiset of its dependents', which is their sum."""
    refined = np.empty((len(heads), ROUNDS + 1), np.uint64)
    for vertex in range(len(heads)):
        refined[vertex, 0] = combine_hash(labels[vertex], 0)
    for round_index in range(ROUNDS):
        child_sums = np.zeros(len(heads), np.uint64)
        for vertex in range(len(heads)):
            if heads[vertex] != vertex:
                child_sums[heads[vertex]] += refined[vertex, round_index]
        for vertex in range(len(heads)):
            refined[vertex, round_index + 1] = combine_hash(refined[vertex, round_index], child_sums[vertex])
    return refined
