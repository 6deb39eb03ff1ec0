"""The `knowledge` feature set: an ontology's statements as features, priors and monotone constraints.

The features are the plain table, the mapping's bins, a sum for each concept that several findings share,
a risk score that adds up the stated risks, and each code with its ancestors.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Self

import numpy as np

from bioinfuse.shared.cohort import Cohort
from bioinfuse.shared.cohort.findings import ColumnFindings, Findings
from bioinfuse.trainer.cohort.code_features import CodeExpander
from bioinfuse.trainer.cohort.encoding import FeatureLayout, FloatArray
from bioinfuse.trainer.cohort.laplace import Prior

LOG_ODDS_PER_GRADE = 0.4  # weak, moderate and strong are odds ratios of about 1.5, 2.2 and 3.3
RISK_SCORE_SD = 0.375  # of the risk score's coefficient, around 1
UNSTATED_COLUMN_SD = 0.7  # lets a column without a stated risk have as large an effect as one with
STATED_RISK_PROBABILITY = 0.9  # the prior probability that the stated risks hold in this cohort
MAX_CONCEPTS = 2_000
# Relative prior standard deviations of (table, bins, concepts) → the prior's weight.
PRIOR_SHAPE_WEIGHTS = {(1.0, 0.0, 0.0): 6, (0.7, 0.7, 0.0): 1, (0.7, 0.0, 0.7): 1, (0.2, 0.0, 1.0): 1}


@dataclass(frozen=True)
class EncodedKnowledge:
    """Findings aligned with the columns of a `FeatureLayout`."""

    layout: FeatureLayout
    findings: Findings
    risks: FloatArray  # (encoded columns,)
    concepts: FloatArray  # (table columns, concepts); each column has unit norm
    expander: CodeExpander

    @classmethod
    def from_findings(
        cls, layout: FeatureLayout, findings: Findings, expander: CodeExpander | None = None
    ) -> Self:
        encoded_findings = [findings.get_finding(*column) for column in layout.encoded_columns]
        table = np.flatnonzero(layout.in_table)
        members = defaultdict(list)
        for position, encoded_index in enumerate(table):
            for concept in encoded_findings[encoded_index].concepts:
                members[concept].append(position)
        # A sum over all of a column's categories is constant, so whole columns are left out of each sum.
        column_indices, widths = (
            layout.column_indices[table],
            np.bincount(layout.column_indices[table], ~layout.is_missing_indicator[table]),
        )
        shared_groups = set()
        for positions in members.values():
            counts = np.bincount(column_indices[positions], minlength=len(widths))
            shared_groups.add(
                tuple(p for p in positions if not 1 < widths[column_indices[p]] == counts[column_indices[p]])
            )
        groups = sorted((g for g in shared_groups if len(g) > 1), key=lambda g: (-len(g), g))[:MAX_CONCEPTS]
        concepts = np.zeros((len(table), len(groups)))
        for index, group in enumerate(groups):
            concepts[group, index] = len(group) ** -0.5
        risks = np.array([finding.risk for finding in encoded_findings], np.float64)
        return cls(layout, findings, risks, concepts, expander or CodeExpander(findings.hierarchy))

    def count_statements(self, cohort: Cohort) -> tuple[int, int, int]:
        """Return the numbers of the cohort's codes that it has a term for, of risks and of concepts."""
        code_count = sum(
            self.findings.hierarchy.find_term(code, cohort.mapping.columns[name].system) is not None
            for name, code_sets in cohort.code_sets.items()
            for code in code_sets.vocabulary
        )
        return code_count, int(np.count_nonzero(self.risks)), self.concepts.shape[1]

    def compute_risk_weights(self, encoded: FloatArray) -> FloatArray:
        """Return the stated log odds of each encoded column.

        Bins with monotonic risks become one slope on the numeric column. The slope is fitted to the
        training values `encoded`, never to the outcomes.
        """
        weights = np.zeros_like(self.risks)
        for column_index in np.unique(self.layout.column_indices[self.risks != 0]):
            indices = np.flatnonzero(
                (self.layout.column_indices == column_index) & ~self.layout.is_missing_indicator
            )
            if self.layout.levels[indices[0]] >= 0:
                weights[indices] = self.risks[indices] - self.risks[indices].mean()
                continue
            value_index, bins = indices[0], indices[1:]
            changes = np.diff(self.risks[bins])
            if not changes.any():
                weights[value_index] = self.risks[value_index]
            elif changes.min() < 0 < changes.max():
                weights[bins] = self.risks[bins]
            elif encoded[:, value_index].any():
                values = encoded[:, value_index]
                weights[value_index] = values @ encoded[:, bins] @ self.risks[bins] / (values @ values)
        return LOG_ODDS_PER_GRADE * weights

    def build_priors(self, weights: FloatArray) -> list[Prior]:
        """Return the candidate priors over the features [table, bins, concepts, risk score]."""
        in_table, column_indices = self.layout.in_table, self.layout.column_indices
        widths = [int(in_table.sum()), int((~in_table).sum()), self.concepts.shape[1], 1]
        shapes = [
            (np.repeat([*shape, 0], widths), weight)
            for shape, weight in PRIOR_SHAPE_WEIGHTS.items()
            if all(width or not fraction for fraction, width in zip(shape, widths, strict=False))
        ]
        zeros = np.zeros(sum(widths))
        shapes = shapes or [(zeros, 1)]  # a table of only codes
        zero_mean_priors = [
            Prior(zeros, shape, zeros, weight * (1 - STATED_RISK_PROBABILITY)) for shape, weight in shapes
        ]
        if not weights.any():
            return zero_mean_priors
        mean, floor = zeros.copy(), zeros.copy()
        mean[-1], floor[-1] = 1, RISK_SCORE_SD
        has_stated_risk = np.isin(column_indices[in_table], column_indices[weights != 0])
        has_stated_risk &= ~self.layout.is_missing_indicator[in_table]
        floor[: widths[0]] = UNSTATED_COLUMN_SD * ~has_stated_risk
        # Cap the unstated columns' total variance at that of 10, or their noise would dominate.
        floor[: widths[0]] *= min(1, np.sqrt(10 / max(int(np.count_nonzero(floor[:-1])), 1)))
        return zero_mean_priors + [
            Prior(mean, shape, floor, weight * STATED_RISK_PROBABILITY) for shape, weight in shapes
        ]

    def compute_directions(self, weights: FloatArray, x: FloatArray, residuals: FloatArray) -> FloatArray:
        """Return monotone constraints for `x`, except those that the null model's `residuals` contradict."""
        stated = np.zeros(x.shape[1])
        stated[: self.layout.in_table.sum()] = np.sign(weights[self.layout.in_table])
        stated[-1] = weights.any()
        contradicted = stated * (residuals @ x) < -np.linalg.norm(x, axis=0) * residuals.std()
        return np.where(contradicted, 0, stated)


def shuffle_findings(findings: Findings, rng: np.random.Generator) -> Findings:
    """Return the control: `findings` randomly permuted among the columns and among the levels."""
    columns = [column_findings.column for column_findings in findings.columns.values()]
    levels = [*column_findings.levels.values() for column_findings in findings.columns.values()]
    shuffled_columns, shuffled_levels = (
        iter([items[i] for i in rng.permutation(len(items))]) for items in (columns, levels)
    )
    return Findings(
        columns={
            name: ColumnFindings(
                column=next(shuffled_columns),
                levels={key: next(shuffled_levels) for key in column_findings.levels},
            )
            for name, column_findings in findings.columns.items()
        }
    )
