"""The neighbourhood hash kernel (Hido and Kashima, 2009).

In each round a vertex's bits are rotated by one and XORed with its dependents'. Two graphs with n and m
vertices, c of which match, score c / (n + m − c), averaged over the rounds. That is not a dot product.
It is the probability that two MinHash values agree, which gives the features for large corpora.
"""

from collections.abc import Iterator

import numpy as np
from numba import njit, uint64
from numpy.typing import NDArray

from bioinfuse.text_miner.kernels.features import Features, Keys, build_matrix
from bioinfuse.text_miner.kernels.graphs import GraphBatch, combine_hash
from bioinfuse.text_miner.kernels.products import Block, iter_product_blocks

ROUNDS, BITS = 3, 16
MINHASH_COUNT = 64  # per round; the approximation's standard error is at most 0.5 / √(3 × 64) = 0.036


def compute_hashes(graphs: GraphBatch) -> Keys:
    """Return shape (rounds, vertices). Repeated hashes in a graph are made unique by occurrence number."""
    return _hash_vertices(graphs.offsets, graphs.heads, graphs.labels)


def iter_similarity_blocks(
    offsets: NDArray[np.int64], keys: Keys, rows: slice = slice(None), columns: slice = slice(None)
) -> Iterator[Block]:
    """Yield row blocks of the exact kernel between graphs `rows` and `columns`, whose hashes are `keys`."""
    sizes, ones = np.diff(offsets).astype(np.float32), np.ones(keys.shape[1], np.float32)
    matrices = (build_matrix([Features(offsets, round_keys, ones)])[0] for round_keys in keys)
    for blocks in zip(
        *(iter_product_blocks(matrix[rows], matrix[columns]) for matrix in matrices), strict=True
    ):
        row_slice, total = blocks[0][0], np.zeros_like(blocks[0][1])
        for _, matches in blocks:
            _add_jaccard(total, matches, sizes[rows][row_slice], sizes[columns])
        yield row_slice, total


def extract_features(graphs: GraphBatch) -> Features:
    """Return features whose dot product is an unbiased estimate of the kernel."""
    keys = _compute_minhashes(graphs.offsets, compute_hashes(graphs)).ravel()
    offsets = np.arange(len(graphs.offsets)) * (ROUNDS * MINHASH_COUNT)
    return Features(offsets, keys, np.full(len(keys), (ROUNDS * MINHASH_COUNT) ** -0.5, np.float32))


@njit(cache=True, nogil=True)
def _hash_vertices(offsets: NDArray[np.int64], heads: NDArray[np.int64], labels: Keys) -> Keys:
    keys, counts = np.empty((ROUNDS, len(heads)), np.uint64), np.zeros(2**BITS, np.int32)
    bits = labels.astype(np.int64) % 2**BITS
    for round_index in range(ROUNDS):
        previous, bits = bits, (bits << 1 | bits >> (BITS - 1)) % 2**BITS
        for vertex in range(len(heads)):
            if heads[vertex] != vertex:
                bits[heads[vertex]] ^= previous[vertex]
        for graph in range(len(offsets) - 1):
            for vertex in range(offsets[graph], offsets[graph + 1]):
                keys[round_index, vertex] = combine_hash(
                    combine_hash(uint64(round_index), bits[vertex]), counts[bits[vertex]]
                )
                counts[bits[vertex]] += 1
            for vertex in range(offsets[graph], offsets[graph + 1]):
                counts[bits[vertex]] = 0
    return keys


@njit(cache=True, nogil=True, error_model="numpy")
def _add_jaccard(
    total: NDArray[np.float32],
    matches: NDArray[np.float32],
    row_sizes: NDArray[np.float32],
    column_sizes: NDArray[np.float32],
) -> None:
    for row in range(len(row_sizes)):
        for column in range(len(column_sizes)):
            union_size = row_sizes[row] + column_sizes[column] - matches[row, column]
            total[row, column] += matches[row, column] / (np.float32(ROUNDS) * union_size)


@njit(cache=True, nogil=True)
def _compute_minhashes(offsets: NDArray[np.int64], keys: Keys) -> Keys:
    minima = np.full((len(offsets) - 1, ROUNDS, MINHASH_COUNT), ~uint64(0))
    for graph in range(len(offsets) - 1):
        for round_index in range(ROUNDS):
            for vertex in range(offsets[graph], offsets[graph + 1]):
                for hash_index in range(MINHASH_COUNT):
                    minima[graph, round_index, hash_index] = min(
                        minima[graph, round_index, hash_index],
                        combine_hash(keys[round_index, vertex], hash_index),
                    )
    return minima
