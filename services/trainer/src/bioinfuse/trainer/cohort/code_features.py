"""Sparse features of code columns: the codes, and the codes with their ancestors.

Each is a block of its own, weighted by information content (−log of a term's frequency in the training
rows) and scaled to unit length. No code is dropped for being rare.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import BaseModel
lazy from scipy import sparse

from bioinfuse.shared.cohort import Cohort, Column
from bioinfuse.shared.cohort.codes import NEGATION_MARK, CodeSets, binarize_matrix, build_binary_matrix
from bioinfuse.shared.cohort.hierarchy import TermHierarchy

MAX_CACHED_EXPANSIONS = 16
# Rare terms tell diagnoses apart, but a yes/no outcome often follows broad terms, which enough rows reveal.
# For such an outcome the information content is raised to a power that is one half at this many rows.
HALF_WEIGHT_ROWS = 100


class CodeExpander:
    """Maps codes to terms. Without a `hierarchy`, a code is only itself.

    With a `shuffle_seed`, each code gets another code's ancestors: the control for an ontology.
    """

    def __init__(self, hierarchy: TermHierarchy | None = None, shuffle_seed: int | None = None) -> None:
        self.hierarchy, self._shuffle_seed = hierarchy, shuffle_seed
        self._cache: dict[tuple[int, bool], tuple[list[str], CodeSets]] = {}

    def has_ancestors(self, column: Column) -> bool:
        return self.hierarchy is not None and bool(self.hierarchy.terms or column.system)

    def expand(self, vocabulary: list[str], column: Column, with_ancestors: bool) -> CodeSets:
        """Return the terms of each code of `vocabulary`, as one row per code."""
        key = id(vocabulary), with_ancestors
        if key not in self._cache:
            if len(self._cache) >= MAX_CACHED_EXPANSIONS:
                self._cache.clear()
            indices: dict[str, int] = {}
            rows = [
                [indices.setdefault(t, len(indices)) for t in terms]
                for terms in self._list_terms(vocabulary, column, with_ancestors)
            ]
            # The entry holds `vocabulary`, so that its id is not reused.
            self._cache[key] = vocabulary, CodeSets(list(indices), build_binary_matrix(rows, len(indices)))
        return self._cache[key][1]

    def _list_terms(self, vocabulary: list[str], column: Column, with_ancestors: bool) -> Iterator[list[str]]:
        hierarchy, sources = self.hierarchy or TermHierarchy(), vocabulary
        if with_ancestors and self._shuffle_seed is not None:
            sources = [
                vocabulary[i] for i in np.random.default_rng(self._shuffle_seed).permutation(len(vocabulary))
            ]
        for original, source in zip(vocabulary, sources, strict=True):
            code, mark = (
                source.removeprefix(NEGATION_MARK),
                NEGATION_MARK * original.startswith(NEGATION_MARK),
            )
            if with_ancestors:
                yield [mark + term for term in sorted(hierarchy.list_ancestors(code, column.system))]
            else:  # ICD codes that refer to one term stay distinct
                yield [mark + (code if column.system else hierarchy.find_term(code) or code)]


class CodeBlock(BaseModel, frozen=True):
    column: str
    has_ancestors: bool
    terms: list[str]  # those of the training rows
    weights: list[float]

    @cached_property
    def term_indices(self) -> dict[str, int]:
        return {term: index for index, term in enumerate(self.terms)}


@dataclass(frozen=True)
class CodeEncoder:
    expander: CodeExpander = field(default_factory=CodeExpander)
    blocks: list[CodeBlock] = field(default_factory=list)

    @property
    def width(self) -> int:
        return sum(len(block.terms) for block in self.blocks)

    @classmethod
    def fit(cls, cohort: Cohort, expander: CodeExpander) -> Self:
        blocks, is_multiclass = [], cohort.mapping.outcome.type == "multiclass"
        power = 1 if is_multiclass else HALF_WEIGHT_ROWS / (HALF_WEIGHT_ROWS + len(cohort))
        for name, code_sets in cohort.code_sets.items():
            column = cohort.mapping.columns[name]
            for has_ancestors in (False, True) if expander.has_ancestors(column) else (False,):
                terms = expander.expand(code_sets.vocabulary, column, has_ancestors)
                counts = np.bincount(
                    (code_sets.matrix @ terms.matrix).indices, minlength=len(terms.vocabulary)
                )
                is_negated = np.array([term.startswith(NEGATION_MARK) for term in terms.vocabulary], bool)
                for mask in (~is_negated, is_negated):
                    # Sorted, so that a model does not depend on the codes outside its training rows.
                    if indices := sorted(
                        np.flatnonzero(mask & (counts > 0)).tolist(), key=terms.vocabulary.__getitem__
                    ):
                        weights = (np.log((len(cohort) + 1) / (counts[indices] + 0.5)) ** power).tolist()
                        names = [terms.vocabulary[index] for index in indices]
                        blocks.append(
                            CodeBlock.model_construct(
                                column=name, has_ancestors=has_ancestors, terms=names, weights=weights
                            )
                        )
        return cls(expander, blocks)

    def map_codes(self, block: CodeBlock, cohort: Cohort) -> sparse.csr_array:
        """Return the binary matrix of the cohort's vocabulary by the block's terms."""
        vocabulary, column = cohort.code_sets[block.column].vocabulary, cohort.mapping.columns[block.column]
        terms = self.expander.expand(vocabulary, column, block.has_ancestors)
        targets = [[block.term_indices[t]] if t in block.term_indices else [] for t in terms.vocabulary]
        return terms.matrix @ build_binary_matrix(targets, len(block.terms))

    def encode(self, cohort: Cohort) -> sparse.csr_array | None:
        """Return the features as (rows, width), or None if there is no block."""
        parts = []
        for block in self.blocks:
            matrix = binarize_matrix(cohort.code_sets[block.column].matrix @ self.map_codes(block, cohort))
            matrix.data *= np.array(block.weights, np.float32)[matrix.indices]
            norms = np.sqrt(matrix.power(2) @ np.ones(len(block.terms), np.float32))
            matrix.data /= np.repeat(norms, np.diff(matrix.indptr))
            parts.append(matrix)
        return sparse.hstack(parts, format="csr") if parts else None

    def get_block_values(self, values: list[float]) -> np.ndarray:
        """Repeat one value per block for each of its features."""
        return np.repeat(np.array(values, np.float64), [len(block.terms) for block in self.blocks])


def format_code(code: str, column: Column, hierarchy: TermHierarchy) -> str:
    """Return a code with its label, such as `Seizure (HP:0001250)`, and `no …` if it is excluded."""
    name = code.removeprefix(NEGATION_MARK)
    label = hierarchy.get_label(name, column.system)
    prefix = "no " if code.startswith(NEGATION_MARK) != column.excluded else ""
    return prefix + (f"{label} ({name})" if label and label.casefold() != name else label or name)
