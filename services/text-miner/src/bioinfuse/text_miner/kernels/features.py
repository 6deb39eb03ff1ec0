"""Sparse feature vectors, whose dot products are a kernel's values."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array

type Keys = NDArray[np.uint64]


class Features(NamedTuple):
    """Graph `i` has the entries `offsets[i]:offsets[i + 1]`. Keys are feature hashes, stable across runs."""

    offsets: NDArray[np.int64]
    keys: Keys
    values: NDArray[np.float32]


def encode_keys(keys: Keys) -> tuple[Keys, NDArray[np.int32]]:
    """Return the distinct keys in order of appearance, and each key's index among them."""
    encoded = pa.Array.from_buffers(pa.uint64(), len(keys), [None, pa.py_buffer(keys)]).dictionary_encode()
    distinct, indices = np.from_dlpack(encoded.dictionary), np.from_dlpack(encoded.indices)
    return distinct.view(np.uint64), indices.view(np.int32)


def build_matrix(parts: Iterable[Features]) -> tuple[csr_array, Keys]:
    """Stack the parts into one CSR matrix. Also return the key of each column."""
    sizes, distinct, part_columns, values = [], [], [], []
    for part in parts:
        keys, columns = encode_keys(part.keys)
        sizes.append(np.diff(part.offsets))
        distinct.append(keys)
        part_columns.append(columns)
        values.append(part.values)
    keys, global_columns = encode_keys(np.concatenate(distinct))
    offsets = np.concatenate([[0], np.concatenate(sizes).cumsum()])
    columns, entries = np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.float32)
    row = column = 0
    while part_columns:  # release each part once copied, to bound peak memory
        local_columns, value, count = part_columns.pop(0), values.pop(0), len(distinct.pop(0))
        columns[row : row + len(local_columns)] = global_columns[column:][local_columns]
        entries[row : row + len(local_columns)] = value
        row, column = row + len(local_columns), column + count
    index = np.int32 if offsets[-1] < 2**31 else np.int64
    return csr_array((entries, columns, offsets.astype(index)), shape=(len(offsets) - 1, len(keys))), keys
