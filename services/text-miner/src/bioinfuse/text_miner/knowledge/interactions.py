"""Interactions as arrays, and their index by gene pair."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from bioinfuse.shared.io.cells import Column


@dataclass(frozen=True)
class Interactions:
    """One entry per row of a file, in the row's direction.

    `attributes` has the file's own text for the roles "relation", "sign", "inhibition", "direction" and
    "mechanism", where it has those columns.
    """

    genes: list[str]  # keys of the knowledge base
    sources: NDArray[np.int32]  # indices into `genes`
    targets: NDArray[np.int32]
    pathways: pa.DictionaryArray  # the pathway or file of each entry
    attributes: dict[str, Column] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.sources)

    def select(self, mask: NDArray[np.bool_]) -> Interactions:
        selection = pa.array(mask)
        attributes = {role: column.filter(selection) for role, column in self.attributes.items()}
        return Interactions(
            self.genes, self.sources[mask], self.targets[mask], self.pathways.filter(selection), attributes
        )


class PairIndex(Mapping[tuple[str, str], tuple[str, ...]]):
    """Maps each sorted pair of genes to its pathways, in 12 bytes an entry. It is built on first use."""

    def __init__(self, parts: Sequence[Interactions]) -> None:
        self._parts = parts
        self._genes = sorted({gene for part in parts for gene in part.genes})
        self._gene_indices = {gene: index for index, gene in enumerate(self._genes)}
        self._pathways = list(
            dict.fromkeys(name for part in parts for name in part.pathways.dictionary.to_pylist())
        )

    @cached_property
    def _entries(self) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
        """The sorted pair codes, each repeated once per pathway, and the indices of those pathways."""
        pathway_indices = {name: index for index, name in enumerate(self._pathways)}
        code_parts, pathway_parts = [np.empty(0, np.int64)], [np.empty(0, np.int32)]
        for part in self._parts:
            indices = np.array([self._gene_indices[gene] for gene in part.genes], np.int64)
            a, b = indices[part.sources], indices[part.targets]
            code_parts.append(np.minimum(a, b) * len(self._genes) + np.maximum(a, b))
            names = part.pathways.dictionary.to_pylist()
            pathway_parts.append(
                np.array([pathway_indices[name] for name in names], np.int32)[
                    part.pathways.indices.to_numpy()
                ]
            )
        codes, pathways = np.concatenate(code_parts), np.concatenate(pathway_parts)
        order = np.lexsort((pathways, codes)) if len(self._pathways) > 1 else np.argsort(codes)
        codes, pathways = codes[order], pathways[order]
        is_first = (np.diff(codes, prepend=-1) != 0) | (np.diff(pathways, prepend=-1) != 0)
        return codes[is_first], pathways[is_first]

    @cached_property
    def _distinct_codes(self) -> NDArray[np.int64]:
        codes = self._entries[0]
        is_first = np.diff(codes, prepend=-1) != 0
        return codes if is_first.all() else codes[is_first]

    def __getitem__(self, pair: tuple[str, str]) -> tuple[str, ...]:
        codes, pathways = self._entries
        code = self._gene_indices[pair[0]] * len(self._genes) + self._gene_indices[pair[1]]
        start, end = codes.searchsorted((code, code + 1)).tolist()
        if start == end:
            raise KeyError(pair)
        return tuple(self._pathways[index] for index in pathways[start:end].tolist())

    def __iter__(self) -> Iterator[tuple[str, str]]:
        for code in map(int, self._distinct_codes):
            a, b = divmod(code, len(self._genes))
            yield self._genes[a], self._genes[b]

    def __len__(self) -> int:
        return len(self._distinct_codes)

    def __repr__(self) -> str:
        return repr(dict(self))
