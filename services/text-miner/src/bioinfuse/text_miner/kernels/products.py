"""All the dot products between the rows of two sparse matrices."""

from collections.abc import Iterator

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.sparse import csr_array

# A column that is nonzero in more than this fraction of row pairs is faster in a dense product.
DENSE_THRESHOLD = 0.03
BLOCK_CELLS = 2**18

type Block = tuple[slice, NDArray[np.float32]]


def iter_product_blocks(left: csr_array, right: csr_array, cells: int = BLOCK_CELLS) -> Iterator[Block]:
    """Yield (row slice, block) of `left @ right.T`, with about `cells` values per block."""
    left_density, right_density = (
        np.bincount(side.indices, minlength=side.shape[1]) / side.shape[0] for side in (left, right)
    )
    dense = left_density * right_density > DENSE_THRESHOLD
    left_dense = left[:, dense].toarray()
    right_dense = (
        left_dense if right is left else right[:, dense].toarray()
    ).T  # BLAS halves a symmetric product
    index, step = right.tocsc(), max(64, cells // right.shape[0])
    for start in range(0, left.shape[0], step):
        block = left_dense[start : start + step] @ right_dense
        offsets = left.indptr[start : start + step + 1]
        _add_sparse_products(
            block, offsets, left.indices, left.data, dense, index.indptr, index.indices, index.data
        )
        yield slice(start, start + len(block)), block


@njit(cache=True, nogil=True)
def _add_sparse_products(
    block: NDArray[np.float32],
    offsets: NDArray[np.int32],
    columns: NDArray[np.int32],
    values: NDArray[np.float32],
    is_dense: NDArray[np.bool_],
    right_offsets: NDArray[np.int32],
    right_rows: NDArray[np.int32],
    right_values: NDArray[np.float32],
) -> None:
    for row in range(len(block)):
        for entry in range(offsets[row], offsets[row + 1]):
            column, value = columns[entry], values[entry]
            if not is_dense[column]:
                for other in range(np.uint64(right_offsets[column]), np.uint64(right_offsets[column + 1])):
                    block[row, np.uint32(right_rows[other])] += value * right_values[other]
