"""SVM training problems over a kernel's features or Gram matrix, and the fitted model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from bioinfuse.text_miner.corpus.pairs import PairGraph
from bioinfuse.text_miner.corpus.samples import Indices
from bioinfuse.text_miner.extractors.kernel.svm import (
    GRAM_SCALE,
    Floats,
    compute_linear_margins,
    fit_gram,
    fit_linear,
)
from bioinfuse.text_miner.kernels import iter_feature_chunks, neighbourhood_hash
from bioinfuse.text_miner.kernels.features import Keys, build_matrix
from bioinfuse.text_miner.kernels.grakel_adapter import compute_grakel_gram
from bioinfuse.text_miner.kernels.graphs import pack_graphs

EXACT_NH_LIMIT = 45_000  # samples; their Gram matrix takes 4 GB
type Labels = NDArray[np.bool_]


@dataclass(frozen=True)
class SvmModel:
    """One weight per sorted feature key (or per support graph for exact `nh`), followed by the bias.

    The field names are the tensor names in stored models.
    """

    weights: Floats
    keys: Keys
    offsets: NDArray[np.int64] | None = None  # of the support graphs, whose hashes are `keys`

    def compute_margins(self, kernel: str, pairs: Sequence[PairGraph], mark_genes: bool) -> Floats:
        parts: list[NDArray[Any]] = [np.empty(0)]
        if self.offsets is None:
            for offsets, keys, values in iter_feature_chunks(kernel, pairs, mark_genes):
                indices = np.searchsorted(self.keys, keys)
                is_known = self.keys.take(indices, mode="clip") == keys if len(self.keys) else False
                rows = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
                parts.append(np.bincount(rows, self.weights[indices] * values * is_known, len(offsets) - 1))
        elif pairs:
            graphs, support_count = pack_graphs(pairs, mark_genes), len(self.offsets) - 1
            offsets = np.concatenate([self.offsets, graphs.offsets[1:] + self.offsets[-1]])
            keys = np.hstack([self.keys, neighbourhood_hash.compute_hashes(graphs)])
            blocks = neighbourhood_hash.iter_similarity_blocks(
                offsets, keys, slice(support_count, None), slice(support_count)
            )
            parts += [block @ self.weights[:-1] for _, block in blocks]
        return np.asarray(np.concatenate(parts) + self.weights[-1], np.float32)

    def save(self, path: Path) -> None:
        save_file(
            {name: np.ascontiguousarray(array) for name, array in vars(self).items() if array is not None},
            path,
        )

    @classmethod
    def load(cls, path: Path) -> SvmModel:
        model = cls(**load_file(path))
        offsets, rows = model.offsets, model.keys.shape[-1]
        if offsets is not None and (offsets[0] != 0 or offsets[-1] != rows or (np.diff(offsets) < 1).any()):
            raise ValueError("its support graphs overlap")
        if len(model.weights) != (rows + 1 if offsets is None else len(offsets)):
            raise ValueError("its weights do not match its features")
        return model


class SvmProblem(Protocol):
    def compute_margins(self, rows: Indices, labels: Labels, costs: Floats, target_rows: Indices) -> Floats:
        """Train on `rows`, with per-row `labels` and `costs`, and return the margins of `target_rows`."""

    def fit_model(self, rows: Indices, labels: Labels, costs: Floats) -> SvmModel: ...


def build_problem(
    kernel: str, pairs: Sequence[PairGraph], mark_genes: bool = True, exact_nh_limit: int = EXACT_NH_LIMIT
) -> SvmProblem:
    if kernel.startswith("grakel:") or (kernel == "nh" and len(pairs) <= exact_nh_limit):
        return _GramProblem(kernel, pairs, mark_genes)
    return _LinearProblem(kernel, pairs, mark_genes)


def _encode_labels(labels: Labels) -> Floats:
    return np.where(labels, 1, -1).astype(np.float32)


class _LinearProblem:
    def __init__(self, kernel: str, pairs: Sequence[PairGraph], mark_genes: bool) -> None:
        matrix, self.keys = build_matrix(iter_feature_chunks(kernel, pairs, mark_genes))
        columns = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
        self.matrix = matrix.indptr.astype(np.int64), columns, matrix.data

    def compute_margins(self, rows: Indices, labels: Labels, costs: Floats, target_rows: Indices) -> Floats:
        weights = fit_linear(*self.matrix, len(self.keys), rows, _encode_labels(labels), costs)
        return compute_linear_margins(*self.matrix, weights, target_rows)

    def fit_model(self, rows: Indices, labels: Labels, costs: Floats) -> SvmModel:
        weights = fit_linear(*self.matrix, len(self.keys), rows, _encode_labels(labels), costs)
        nonzero = np.flatnonzero(weights[:-1])
        nonzero = nonzero[np.argsort(self.keys[nonzero])]
        return SvmModel(np.append(weights[nonzero], weights[-1]), self.keys[nonzero])


class _GramProblem:
    def __init__(self, kernel: str, pairs: Sequence[PairGraph], mark_genes: bool) -> None:
        self.kernel, self.pairs, self.mark_genes = kernel, pairs, mark_genes
        if kernel == "nh":
            self.gram = np.empty((len(pairs), len(pairs)), np.uint16)
            graphs = pack_graphs(pairs, mark_genes)
            for row_slice, block in neighbourhood_hash.iter_similarity_blocks(
                graphs.offsets, neighbourhood_hash.compute_hashes(graphs)
            ):
                block *= GRAM_SCALE
                np.add(block, 0.5, out=self.gram[row_slice], casting="unsafe")
        else:
            values = compute_grakel_gram(kernel.removeprefix("grakel:"), pairs, mark_genes)
            self.gram = np.round(values * GRAM_SCALE).astype(np.uint16, order="C")

    def compute_margins(self, rows: Indices, labels: Labels, costs: Floats, target_rows: Indices) -> Floats:
        return fit_gram(self.gram, rows, _encode_labels(labels), costs)[1][target_rows]

    def fit_model(self, rows: Indices, labels: Labels, costs: Floats) -> SvmModel:
        assert self.kernel == "nh", "GraKeL's kernels are for comparison only"
        weights = fit_gram(self.gram, rows, _encode_labels(labels), costs)[0]
        support_vectors = np.flatnonzero(weights)
        graphs = pack_graphs([self.pairs[row] for row in support_vectors.tolist()], self.mark_genes)
        return SvmModel(
            np.append(weights[support_vectors], weights.sum()),
            neighbourhood_hash.compute_hashes(graphs),
            graphs.offsets,
        )
