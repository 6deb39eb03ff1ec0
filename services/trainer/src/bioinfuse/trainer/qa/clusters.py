"""Clusters of near-duplicate questions, which ask for the same fact in other words."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numba
import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfVectorizer

from bioinfuse.trainer.qa.deduplication import compute_exclusion_keys
from bioinfuse.trainer.qa.questions import Question
from bioinfuse.trainer.qa.stemming import extract_stems

MIN_COSINE = 0.6  # between TF-IDF vectors of the question with its answer, or with all its options
MAX_CLUSTER_SIZE = 30  # without a limit, chains of similar questions join most of a question bank
MAX_NEIGHBORS = 200

type Rows = NDArray[np.intp]


@dataclass(frozen=True)
class QuestionClusters:
    labels: Rows  # each question's cluster
    links: csr_array  # symmetric: near-duplicates, and members of one cluster

    def get_related_rows(self, row: int) -> Rows:
        """Return `row`, its cluster and its near-duplicates in other clusters."""
        return np.array(self.links.indices[self.links.indptr[row] : self.links.indptr[row + 1]], np.intp)

    def hold_out(self, size: int, rng: np.random.Generator) -> tuple[Rows, Rows]:
        """Return the rows unrelated to any held-out row, and about `size` rows of whole clusters."""
        counts = np.bincount(self.labels)
        order = rng.permutation(len(counts))
        is_held_out = np.isin(self.labels, order[: np.searchsorted(np.cumsum(counts[order]), size) + 1])
        return np.flatnonzero(self.links @ is_held_out.astype(np.float32) == 0), np.flatnonzero(is_held_out)

    def save(self, path: Path) -> None:
        save_file({"labels": self.labels, "indices": self.links.indices, "indptr": self.links.indptr}, path)

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays = load_file(path)
        ones = np.ones(len(arrays["indices"]), np.float32)
        return cls(arrays["labels"], csr_array((ones, arrays["indices"], arrays["indptr"])))


def cluster_questions(questions: Sequence[Question], min_cosine: float = MIN_COSINE) -> QuestionClusters:
    """Join the most similar pairs first, up to MAX_CLUSTER_SIZE. Exact duplicates are always joined."""
    count, components = len(questions), DisjointSet(range(len(questions)))
    first_rows = dict[int, int]()
    for row, question in enumerate(questions):
        # A placeholder explanation that many questions share does not make them duplicates.
        for key in compute_exclusion_keys(question, min_explanation_words=8):
            components.merge(row, first_rows.setdefault(key, row))
    stems = [extract_stems(question.text) for question in questions]
    options = [[extract_stems(option) for option in question.options] for question in questions]
    with_answer = [stems[row] + options[row][questions[row].answer or 0] for row in range(count)]
    with_options = [sum(options[row], stems[row]) for row in range(count)]
    pairs = _find_similar_pairs(with_answer, min_cosine).maximum(
        _find_similar_pairs(with_options, min_cosine)
    )
    edges = pairs.tocoo()
    order = np.argsort(-edges.data, kind="stable")
    for first, second in zip(edges.row[order].tolist(), edges.col[order].tolist(), strict=True):
        if components.subset_size(first) + components.subset_size(second) <= MAX_CLUSTER_SIZE:
            components.merge(first, second)
    labels = np.unique([components[row] for row in range(count)], return_inverse=True)[1]
    members = csr_array((np.ones(count, np.float32), (np.arange(count), labels)))
    return QuestionClusters(labels, csr_array(members @ members.T + pairs + pairs.T))


def _find_similar_pairs(documents: list[list[str]], min_cosine: float) -> csr_array:
    """Return the cosine of each pair (i, j < i) that reaches `min_cosine`."""
    shape = (len(documents), len(documents))
    if not any(documents):
        return csr_array(shape, dtype=np.float32)
    vectors = TfidfVectorizer(analyzer=list, binary=True, dtype=np.float32).fit_transform(documents)
    by_term = vectors.tocsc()
    arrays = [(matrix.indptr, matrix.indices, matrix.data) for matrix in (vectors, by_term)]
    rows, columns, cosines = _scan_postings(*arrays[0], *arrays[1], min_cosine)
    return csr_array((np.array(cosines, np.float32), (np.array(rows, int), np.array(columns, int))), shape)


@numba.njit(cache=True, nogil=True)
def _scan_postings(
    row_starts: Rows,
    terms: Rows,
    weights: NDArray[np.float32],
    term_starts: Rows,
    postings: Rows,
    posting_weights: NDArray[np.float32],
    min_cosine: float,
) -> tuple[list[int], list[int], list[float]]:
    count = len(row_starts) - 1
    sums, touched = np.zeros(count, np.float32), np.empty(count + 1, np.int32)
    rows, columns, cosines = [], [], []
    for row in range(count):
        touched_count = neighbor_count = 0
        for entry in range(row_starts[row], row_starts[row + 1]):
            for posting in range(term_starts[terms[entry]], term_starts[terms[entry] + 1]):
                other = postings[posting]
                if other >= row:
                    break
                touched[touched_count] = other
                touched_count += sums[other] == 0
                sums[other] += weights[entry] * posting_weights[posting]
        for other in touched[:touched_count]:
            if sums[other] >= min_cosine and neighbor_count < MAX_NEIGHBORS:
                rows.append(row)
                columns.append(other)
                cosines.append(sums[other])
                neighbor_count += 1
            sums[other] = 0
    return rows, columns, cosines
