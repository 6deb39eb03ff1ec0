"""A BM25 index, stored as a sparse matrix of passages by terms."""

import json
from array import array
from collections import defaultdict
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

type FloatArray = NDArray[np.float32]

K1, B = 0.9, 0.5
_ARRAY_NAMES = ("data", "indices", "indptr")


class Bm25Index:
    """`scores[passage, term]` is Lucene's BM25. The files have the layout of the bm25s library."""

    def __init__(self, scores: csc_array, columns: dict[str, int]) -> None:
        self.columns = columns
        self.size: int = scores.shape[0]
        self.arrays = (
            scores.data.astype(np.float32, copy=False),
            scores.indices.astype(np.int32, copy=False),
            scores.indptr.astype(np.int64, copy=False),
        )

    def count_passages(self, term: str) -> int:
        column, starts = self.columns.get(term), self.arrays[2]
        return 0 if column is None else int(starts[column + 1] - starts[column])

    def save(self, directory: Path) -> None:
        directory.mkdir(parents=True)
        for name, values in zip(_ARRAY_NAMES, self.arrays, strict=True):
            np.save(directory / f"{name}.csc.index.npy", values)
        (directory / "vocab.index.json").write_text(json.dumps(self.columns), encoding="utf-8")
        (directory / "params.index.json").write_text(json.dumps({"num_docs": self.size}), encoding="utf-8")

    @classmethod
    def load(cls, directory: Path) -> Self:
        """Raises ValueError if an index is out of range, because the search kernel checks no bounds."""
        arrays = tuple(np.load(directory / f"{name}.csc.index.npy") for name in _ARRAY_NAMES)
        size = json.loads((directory / "params.index.json").read_bytes())["num_docs"]
        scores = csc_array(arrays, shape=(size, len(arrays[2]) - 1))
        scores.check_format(full_check=True)
        columns = json.loads((directory / "vocab.index.json").read_bytes())
        return cls(
            scores, {term: column for term, column in columns.items() if 0 <= column < scores.shape[1]}
        )


class Bm25Builder:
    """Accumulates passages at four bytes per term."""

    def __init__(self) -> None:
        self._columns = defaultdict[str, int]()
        self._columns.default_factory = self._columns.__len__
        self._terms, self._starts = array("i"), array("q", [0])

    def add_passage(self, terms: list[str]) -> None:
        self._terms.extend(map(self._columns.__getitem__, terms or ["."]))
        self._starts.append(len(self._terms))

    def build_index(self) -> Bm25Index:
        lengths = np.diff(self._starts)
        counts = csr_array((np.ones(len(self._terms), np.float32), self._terms, self._starts)).tocsc()
        counts.sum_duplicates()
        frequencies = np.diff(counts.indptr)
        idf = np.log1p((len(lengths) - frequencies + 0.5) / (frequencies + 0.5)).astype(np.float32)
        saturation = (K1 * (1 - B + B * lengths / lengths.mean())).astype(np.float32)
        counts.data *= np.repeat(idf, frequencies) / (counts.data + saturation[counts.indices])
        return Bm25Index(counts, dict(self._columns))
