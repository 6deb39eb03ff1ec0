"""How much each of a patient's values and codes moves a model's score.

For a multiclass model, the score is that of the predicted class minus the mean over the classes.
"""

import numpy as np
lazy from scipy import sparse

from bioinfuse.shared.cohort import Cohort
from bioinfuse.trainer.cohort.classifiers import LinearClassifier
from bioinfuse.trainer.cohort.encoding import FloatArray, IndexArray
from bioinfuse.trainer.cohort.model import Model

BATCH_VALUES = 4_000_000
MAX_SCORE = 13.8  # a probability within 1e-6 of 0 or 1


def _center_classes(values: FloatArray) -> FloatArray:
    return values - values.mean(axis=1, keepdims=True) if values.shape[1] > 1 else values


def compute_linear_coefficients(model: Model) -> tuple[FloatArray, FloatArray] | None:
    """Return the coefficients of the encoded columns and of the code features, or None if not linear."""
    features = model.features
    if not isinstance(model.classifier, LinearClassifier) or len(features.centroids):
        return None
    boundaries = np.cumsum([len(features.passthrough_indices), features.projection.shape[1]])
    passthrough, projected, codes = np.split(model.classifier.weights[:-1], boundaries)
    coefficients = features.projection @ projected
    coefficients[features.passthrough_indices] += passthrough
    code_coefficients = np.zeros((features.code_encoder.width, model.task.width))
    code_coefficients[features.code_indices] = codes
    if features.code_projection.size:
        code_coefficients += features.code_projection @ projected
    return coefficients, code_coefficients


def compute_effects(
    model: Model, cohort: Cohort, classes: IndexArray
) -> tuple[FloatArray, dict[str, sparse.csr_array]]:
    """Return the effects on the scores of `classes`, as (rows, columns) and as (rows, codes) by column.

    A value's effect is relative to the training mean, and a code's to its absence.
    """
    encoded, codes = model.encoder.encode(cohort), model.features.code_encoder.encode(cohort)
    if linear := compute_linear_coefficients(model):
        coefficients, code_coefficients = map(_center_classes, linear)
        effects = np.zeros((len(model.mapping.columns), len(cohort)))
        np.add.at(effects, model.encoder.layout.column_indices, encoded.T * coefficients[:, classes])
        effects = effects.T
        if codes is not None:
            codes.data *= code_coefficients[codes.indices, np.repeat(classes, np.diff(codes.indptr))]
    else:
        effects, codes = compute_occlusion_effects(model, encoded, codes, classes)
    return effects, {} if codes is None else _attribute_to_codes(model, cohort, codes)


def compute_occlusion_effects(
    model: Model, encoded: FloatArray, codes: sparse.csr_array | None, classes: IndexArray
) -> tuple[FloatArray, sparse.csr_array | None]:
    """Return the change in score when each column is set to its mean, and each code feature to 0."""

    def compute_scores(
        rows: IndexArray, values: FloatArray, row_codes: sparse.csr_array | None
    ) -> FloatArray:
        scores = model.classifier.predict_scores(model.features.transform(values, row_codes))
        return np.asarray(
            _center_classes(scores.clip(-MAX_SCORE, MAX_SCORE))[np.arange(len(rows)), classes[rows]]
        )

    masks = np.arange(-1, len(model.mapping.columns))[:, None] != model.encoder.layout.column_indices
    batch_size, parts = (
        max(1, BATCH_VALUES // (len(masks) * (masks.shape[1] + len(model.features.code_indices) + 1))),
        [],
    )
    for start in range(0, len(encoded), batch_size):
        rows = np.arange(start, min(start + batch_size, len(encoded))).repeat(len(masks))
        variants = encoded[rows] * np.tile(masks, (len(rows) // len(masks), 1))
        parts.append(
            compute_scores(rows, variants, None if codes is None else codes[rows]).reshape(-1, len(masks))
        )
    scores = np.vstack(parts)
    if codes is not None:
        is_used = np.isin(codes.indices, model.features.code_indices) | bool(
            model.features.code_projection.size
        )
        code_rows, changes = (
            np.repeat(np.arange(len(encoded)), np.diff(codes.indptr)),
            np.zeros_like(codes.data),
        )
        for positions in np.array_split(np.flatnonzero(is_used), 1 + int(is_used.sum()) // 10_000):
            if len(rows := code_rows[positions]):
                variants_of_codes = codes[rows]
                variants_of_codes.data[variants_of_codes.indptr[:-1] + positions - codes.indptr[rows]] = 0
                changes[positions] = scores[rows, 0] - compute_scores(rows, encoded[rows], variants_of_codes)
        codes = sparse.csr_array((changes, codes.indices, codes.indptr), codes.shape)
    return scores[:, :1] - scores[:, 1:], codes


def _attribute_to_codes(
    model: Model, cohort: Cohort, feature_effects: sparse.csr_array
) -> dict[str, sparse.csr_array]:
    """Share each term's effect equally among the patient's codes that it is an ancestor of."""
    encoder, start = model.features.code_encoder, 0
    effects = {name: sets.matrix * 0 for name, sets in cohort.code_sets.items()}
    for block in encoder.blocks:
        matrix, terms_by_code = cohort.code_sets[block.column].matrix, encoder.map_codes(block, cohort)
        counts = matrix @ terms_by_code
        counts.data = 1 / counts.data
        shares = sparse.csr_array(feature_effects[:, start : start + len(block.terms)].multiply(counts))
        start += len(block.terms)
        pairs = terms_by_code[matrix.indices].tocoo()  # (a row's code, term)
        if pairs.nnz:
            rows = np.repeat(np.arange(len(cohort)), np.diff(matrix.indptr))[pairs.row]
            shares.sum_duplicates()  # sorted indices let the lookup bisect
            effects[block.column].data += np.bincount(pairs.row, shares[rows, pairs.col], matrix.nnz)
    return effects
