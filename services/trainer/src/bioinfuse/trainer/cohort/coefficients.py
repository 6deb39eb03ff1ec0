"""A linear model's coefficients in the table's own units: the rows of `coefficients.csv`."""

from typing import NamedTuple

import numpy as np

from bioinfuse.trainer.cohort.classifiers import LinearClassifier
from bioinfuse.trainer.cohort.code_features import format_code
from bioinfuse.trainer.cohort.effects import compute_linear_coefficients
from bioinfuse.trainer.cohort.encoding import CLIP_LIMIT
from bioinfuse.trainer.cohort.model import Model

MAX_CODE_ROWS = 50_000  # shared among the classes; the model's own files hold them all


class Coefficient(NamedTuple):
    """The score is the intercept plus the sum of `coefficient` × (value − `center`)."""

    outcome: str
    column: str
    feature: str  # "" for the number itself; a category, a bin, "(missing)" or a term
    coefficient: float
    center: float = 0
    limit: float | str = ""  # the largest distance from `center` that a number counts with
    information_content: float | str = ""  # a code's value, before its block is scaled to unit length


def list_coefficients(model: Model) -> list[Coefficient]:
    """Return no rows for a model that is not linear."""
    if not (linear := compute_linear_coefficients(model)) or not isinstance(
        model.classifier, LinearClassifier
    ):
        return []
    encoder, code_encoder, outcome = model.encoder, model.features.code_encoder, model.mapping.outcome
    intercepts = model.task.add_offsets(model.classifier.weights[-1])
    terms = [(block, index) for block in code_encoder.blocks for index in range(len(block.terms))]
    rows = []
    for position, name in enumerate(outcome.class_names[-model.task.width :]):
        rows += [Coefficient(name, "(intercept)", "", float(intercepts[position]))] * (
            outcome.type != "survival"
        )
        for index, (column, level) in enumerate(encoder.layout.encoded_columns):
            if value := float(linear[0][index, position] * encoder.scales[index]):
                limit = float(CLIP_LIMIT / encoder.scales[index]) if level is None else ""
                rows.append(Coefficient(name, column, level or "", value, float(encoder.means[index]), limit))
        values = linear[1][:, position]
        for index in np.argsort(-np.abs(values), kind="stable")[: MAX_CODE_ROWS // model.task.width].tolist():
            block, term_index = terms[index]
            if values[index]:
                term = format_code(
                    block.terms[term_index], model.mapping.columns[block.column], model.findings.hierarchy
                )
                feature = f"{term}, or a descendant" if block.has_ancestors else term
                rows.append(
                    Coefficient(
                        name,
                        block.column,
                        feature,
                        float(values[index]),
                        information_content=block.weights[term_index],
                    )
                )
    return rows
