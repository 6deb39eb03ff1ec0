"""Graph kernels, and their registry by name."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from bioinfuse.text_miner.corpus.pairs import PairGraph
from bioinfuse.text_miner.kernels import neighbourhood_hash, path, shortest_path, weisfeiler_lehman
from bioinfuse.text_miner.kernels.features import Features, build_matrix
from bioinfuse.text_miner.kernels.graphs import pack_graphs
from bioinfuse.text_miner.kernels.products import iter_product_blocks

CHUNK_SIZE = 4096

# Each takes the pairs and whether to mark their genes. Those of `nh` are an approximation.
FEATURE_EXTRACTORS: dict[str, Callable[[Sequence[PairGraph], bool], Features]] = {
    "sp": lambda pairs, mark_genes: shortest_path.extract_features(pack_graphs(pairs, mark_genes)),
    "wl": lambda pairs, mark_genes: weisfeiler_lehman.extract_features(pack_graphs(pairs, mark_genes)),
    "nh": lambda pairs, mark_genes: neighbourhood_hash.extract_features(pack_graphs(pairs, mark_genes)),
    "path": lambda pairs, mark_genes: path.extract_features(pairs),
}


def iter_feature_chunks(
    kernel: str, pairs: Sequence[PairGraph], mark_genes: bool = True
) -> Iterator[Features]:
    return (
        FEATURE_EXTRACTORS[kernel](pairs[start : start + CHUNK_SIZE], mark_genes)
        for start in range(0, len(pairs), CHUNK_SIZE)
    )


def compute_gram(
    kernel: str,
    pairs: Sequence[PairGraph],
    others: Sequence[PairGraph] | None = None,
    mark_genes: bool = True,
) -> NDArray[np.float32]:
    """Return the exact kernel matrix between `pairs` and `others`, or among `pairs`."""
    all_pairs = [*pairs, *(others or ())]
    rows, columns = slice(len(pairs)), slice(0 if others is None else len(pairs), None)
    if kernel == "nh":
        graphs = pack_graphs(all_pairs, mark_genes)
        values = np.empty((len(pairs), len(all_pairs[columns])), np.float32)
        for row_slice, block in neighbourhood_hash.iter_similarity_blocks(
            graphs.offsets, neighbourhood_hash.compute_hashes(graphs), rows, columns
        ):
            values[row_slice] = block
        return values
    matrix, _ = build_matrix(iter_feature_chunks(kernel, all_pairs, mark_genes))
    left, right = (matrix, matrix) if others is None else (matrix[rows], matrix[columns])
    return next(iter_product_blocks(left, right, cells=len(all_pairs) ** 2))[1]
