"""Encodes patients as a matrix that is centered on the training mean."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bioinfuse.shared.cohort import COLUMN_TYPES, MISSING, Cohort, Mapping, get_value_iri

type FloatArray = NDArray[np.float64]
type Matrix = Any  # a FloatArray, or a SciPy CSR array
type IndexArray = NDArray[np.intp]
type OutcomeArray = NDArray[np.int16]

MISSING_LEVEL = "(missing)"
NUMBER, MISSING_INDICATOR = -1, -2
CLIP_LIMIT = 2.0  # four standard deviations, to limit the influence of an outlier
FACTOR_COUNT = 16
FACTOR_NOISE = 30.0  # in sums of squares: with few rows, imputation shrinks to the mean
MAX_FACTOR_ROWS = 2_000


class EncodedColumn(NamedTuple):
    """One matrix column: a numeric value (`level` is None), or the indicator of a level."""

    column: str
    level: str | None


@dataclass(frozen=True)
class FeatureLayout:
    """The dense matrix columns: each column type's features, then the indicators of missing values."""

    encoded_columns: list[EncodedColumn]
    column_indices: IndexArray  # the mapping column of each encoded column
    levels: IndexArray  # the level of each encoded column, NUMBER or MISSING_INDICATOR
    in_table: NDArray[np.bool_]  # the mask of the plain table: all except the bin indicators

    @classmethod
    def from_mapping(cls, mapping: Mapping) -> Self:
        entries, indicators = [], []
        for index, (name, column) in enumerate(mapping.columns.items()):
            level_indices = {level: position for position, level in enumerate(column.levels)}
            for level in COLUMN_TYPES[column.type].list_features(column):
                is_bin = level is not None and column.type == "number"
                entries.append(
                    (
                        EncodedColumn(name, level),
                        index,
                        NUMBER if level is None else level_indices[level],
                        not is_bin,
                    )
                )
            if column.missing_indicator:
                indicators.append((EncodedColumn(name, MISSING_LEVEL), index, MISSING_INDICATOR, True))
        entries += indicators
        indices, levels, in_table = np.array([entry[1:] for entry in entries], np.intp).reshape(-1, 3).T
        return cls([entry[0] for entry in entries], indices, levels, in_table.astype(bool))

    @property
    def is_number(self) -> NDArray[np.bool_]:
        return np.asarray(self.levels == NUMBER)

    @property
    def is_missing_indicator(self) -> NDArray[np.bool_]:
        return np.asarray(self.levels == MISSING_INDICATOR)

    def list_value_nodes(self) -> list[str | None]:
        """Return the graph node of each encoded column that is a category or a bin, and otherwise None."""
        return [
            get_value_iri(column, level or "") if index >= 0 else None
            for (column, level), index in zip(self.encoded_columns, self.levels, strict=True)
        ]

    def extract_values(self, cohort: Cohort) -> tuple[FloatArray, NDArray[np.bool_]]:
        """Return the values (rows, encoded columns), 0 where missing, and the mask of present values."""
        levels = cohort.levels[:, self.column_indices]
        values = (levels == np.maximum(self.levels, MISSING)).astype(np.float64)
        values[:, self.is_number] = np.nan_to_num(cohort.numbers[:, self.column_indices[self.is_number]])
        return values, (levels != MISSING) | self.is_missing_indicator


@dataclass(frozen=True)
class Encoder:
    """Divides numbers by two standard deviations, the scale of a binary column.

    Missing values are imputed from the patient's other values by probabilistic PCA of the training rows.
    """

    layout: FeatureLayout
    means: FloatArray  # one entry per encoded column, as in the next three
    scales: FloatArray
    minimums: FloatArray
    maximums: FloatArray
    loadings: FloatArray  # (encoded columns, factors), in units of the noise

    @classmethod
    def fit(cls, layout: FeatureLayout, cohort: Cohort) -> Self:
        values, present = layout.extract_values(cohort)
        counts = np.maximum(present.sum(axis=0), 1)
        minimums = values.min(axis=0, where=present, initial=np.inf)
        maximums = values.max(axis=0, where=present, initial=-np.inf)
        means = values.sum(axis=0) / counts
        values -= means
        values *= present
        divisors = np.where(layout.is_number, 2 * np.sqrt(np.einsum("ij,ij->j", values, values) / counts), 1)
        # Columns that are constant or always missing in training get scale 0.
        scales = np.divide(
            1, divisors, out=np.zeros_like(divisors), where=(divisors > 0) & (maximums >= minimums)
        )
        scales[layout.is_number & (maximums == minimums)] = 0
        encoder = cls(layout, means, scales, minimums, maximums, np.empty((len(means), 0)))
        subsample = cohort.select_rows(slice(None, None, 1 + len(cohort) // MAX_FACTOR_ROWS))
        return replace(encoder, loadings=_compute_loadings(encoder.encode(subsample)))

    def encode(self, cohort: Cohort) -> FloatArray:
        values, present = self.layout.extract_values(cohort)
        values -= self.means
        values *= self.scales
        values *= present
        values.clip(-CLIP_LIMIT, CLIP_LIMIT, out=values)
        incomplete_rows = np.flatnonzero(~present.all(axis=1))
        for start in range(0, len(incomplete_rows), 4_096):
            rows = incomplete_rows[start : start + 4_096]
            values[rows] += ~present[rows] * self._impute_values(values[rows], present[rows])
        return values

    def _impute_values(self, values: FloatArray, present: NDArray[np.bool_]) -> FloatArray:
        """Return L(I + LₒᵀLₒ)⁻¹Lₒᵀzₒ for each row z, where L is `loadings` and ₒ selects observed columns."""
        factor_count = self.loadings.shape[1]
        products = np.einsum("si,sj->sij", self.loadings, self.loadings)
        observed_sums = present @ products.reshape(len(self.loadings), factor_count**2)
        precisions = observed_sums.reshape(len(values), factor_count, factor_count) + np.eye(factor_count)
        factors = np.linalg.solve(precisions, (values @ self.loadings)[..., None])[..., 0]
        return np.asarray(factors @ self.loadings.T)


def _compute_loadings(encoded: FloatArray) -> FloatArray:
    is_wide = encoded.shape[1] > len(encoded)
    eigenvalues, eigenvectors = np.linalg.eigh(encoded @ encoded.T if is_wide else encoded.T @ encoded)
    eigenvalues, top = eigenvalues.clip(0), slice(-FACTOR_COUNT, None)
    noise_variance = eigenvalues[:-FACTOR_COUNT].sum() / max(encoded.shape[1] - FACTOR_COUNT, 1)
    directions = (
        encoded.T @ eigenvectors[:, top] / np.sqrt(eigenvalues[top] + 1e-9)
        if is_wide
        else eigenvectors[:, top]
    )
    return np.ascontiguousarray(
        directions * np.sqrt((eigenvalues[top] - noise_variance).clip(0) / (noise_variance + FACTOR_NOISE))
    )
