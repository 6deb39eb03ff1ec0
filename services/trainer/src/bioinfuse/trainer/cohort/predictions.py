"""Predictions with explanations and warnings: the columns of `predictions.csv`."""

from collections import defaultdict
from functools import cache
from typing import Any

import numpy as np

from bioinfuse.shared.cohort import MISSING, Cohort
from bioinfuse.shared.cohort.codes import NEGATION_MARK
from bioinfuse.trainer.cohort.code_features import format_code
from bioinfuse.trainer.cohort.effects import compute_effects
from bioinfuse.trainer.cohort.encoding import IndexArray
from bioinfuse.trainer.cohort.model import Model

MAX_LISTED_FINDINGS = 3
MAX_LISTED_CODES = 10
BATCH_ROWS = 10_000

type Predictions = dict[str, list[Any]]


def predict_patients(model: Model, cohort: Cohort) -> Predictions:
    columns = defaultdict[str, list[Any]](list)
    for start in range(0, len(cohort), BATCH_ROWS):
        batch = cohort.select_rows(slice(start, start + BATCH_ROWS))
        scores = model.predict_scores(batch)
        for name, values in model.task.format_predictions(scores).items():
            columns[name] += values
        columns["findings"] += _describe_findings(model, batch, scores.argmax(axis=1))
        columns["warnings"] += _collect_warnings(model, batch)
    return dict(columns)


def _describe_findings(model: Model, cohort: Cohort, classes: IndexArray) -> list[str]:
    """Return each row's largest effects, such as `Age 41 years: young adult (-0.41)`."""
    columns, findings = list(model.mapping.columns.items()), model.findings

    @cache
    def describe_level(index: int, level_index: int) -> tuple[str, str]:
        name, column = columns[index]
        title = column.label or findings.get_finding(name).label or name
        if level_index == MISSING:
            return title, "missing"
        level = list(column.levels)[level_index]
        return title, findings.get_finding(name, level).label or (level if column.type == "category" else "")

    @cache
    def describe_code(index: int, code_index: int) -> str:
        name, column = columns[index]
        return format_code(cohort.code_sets[name].vocabulary[code_index], column, findings.hierarchy)

    def describe_value(row: int, index: int, code_index: int) -> str:
        if code_index >= 0:
            return describe_code(index, code_index)
        title, term = describe_level(index, int(cohort.levels[row, index]))
        if not np.isnan(number := cohort.numbers[row, index]):
            title = f"{title} {number:g} {columns[index][1].unit}".strip()
        return f"{title}: {term}" if term else title

    effects, code_effects = compute_effects(model, cohort, classes)
    effects *= (cohort.levels != MISSING) | np.array(
        [bool(column.missing_indicator) for _, column in columns]
    )
    top = np.argsort(-np.abs(effects), axis=1, kind="stable")[:, :MAX_LISTED_FINDINGS]
    top_rows = np.repeat(np.arange(len(cohort)), top.shape[1])
    parts = [(top_rows, top.ravel(), np.full(top.size, -1), effects[top_rows, top.ravel()])]
    for name, matrix in code_effects.items():
        entries = matrix.tocoo()
        parts.append(
            (
                entries.row,
                np.full(entries.nnz, list(model.mapping.columns).index(name)),
                entries.col,
                entries.data,
            )
        )
    rows, indices, code_indices, values = map(np.concatenate, zip(*parts, strict=True))
    order = np.lexsort((-np.abs(values), rows))
    ranks = np.arange(len(order)) - np.searchsorted(rows[order], rows[order])
    order = order[(ranks < MAX_LISTED_FINDINGS) & (np.abs(values[order]) >= 0.005)]
    texts: list[list[str]] = [[] for _ in range(len(cohort))]
    for row, index, code_index, value in zip(
        *(a[order].tolist() for a in (rows, indices, code_indices, values)), strict=True
    ):
        texts[row].append(f"{describe_value(row, index, code_index)} ({value:+.2f})")
    return list(map("; ".join, texts))


def _collect_warnings(model: Model, cohort: Cohort) -> list[str]:
    encoder, layout = model.encoder, model.encoder.layout
    values, present = layout.extract_values(cohort)
    unseen = np.where(
        layout.is_number,
        (values < encoder.minimums) | (values > encoder.maximums),
        (values > 0) & (encoder.maximums < 1),
    )
    row_warnings: list[list[str]] = [[] for _ in range(len(cohort))]
    for row, encoded_index in np.argwhere(
        unseen & present & layout.in_table & ~layout.is_missing_indicator
    ).tolist():
        name, level = layout.encoded_columns[encoded_index]
        if encoder.maximums[encoded_index] < encoder.minimums[encoded_index]:
            row_warnings[row].append(f"{name} was always missing in training")
        elif level is None:
            training_range = f"{encoder.minimums[encoded_index]:g} to {encoder.maximums[encoded_index]:g}"
            row_warnings[row].append(
                f"{name} {values[row, encoded_index]:g} is outside the training range {training_range}"
            )
        else:
            row_warnings[row].append(f"{name} {level} was not seen in training")
    for name, code_sets in cohort.code_sets.items():
        for problem, mask in _find_new_codes(model, cohort, name).items():
            new_codes, names = (
                code_sets.matrix[:, np.flatnonzero(mask)],
                np.array(code_sets.vocabulary, object)[mask],
            )
            for row in np.flatnonzero(np.diff(new_codes.indptr)).tolist():
                codes = sorted(names[new_codes.indices[new_codes.indptr[row] : new_codes.indptr[row + 1]]])
                row_warnings[row].append(
                    f"{name} {problem}: "
                    f"{', '.join(codes[:MAX_LISTED_CODES])}{', …' * (len(codes) > MAX_LISTED_CODES)}"
                )
        for row in np.flatnonzero(np.diff(code_sets.matrix.indptr) == 0).tolist():
            column = model.mapping.columns[name]
            row_warnings[row] += (
                [f"{name} has no code"] if column.type == "code_list" and not column.excluded else []
            )
    names = np.array(list(model.mapping.columns), object)
    for row in np.flatnonzero((cohort.levels == MISSING).any(axis=1)).tolist():
        row_warnings[row].append("missing: " + ", ".join(names[cohort.levels[row] == MISSING]))
    return ["; ".join(warnings) for warnings in row_warnings]


def _find_new_codes(model: Model, cohort: Cohort, name: str) -> dict[str, np.ndarray]:
    """Return masks of the column's codes that training lacked, by what happens to them."""
    encoder, vocabulary = model.features.code_encoder, cohort.code_sets[name].vocabulary
    is_seen, has_ancestors = np.zeros((2, len(vocabulary)), bool)
    for block in encoder.blocks:
        if block.column == name:
            (has_ancestors if block.has_ancestors else is_seen)[
                np.diff(encoder.map_codes(block, cohort).indptr) > 0
            ] = True
    hierarchy, system = model.findings.hierarchy, model.mapping.columns[name].system
    is_unknown = ~is_seen & ~has_ancestors & bool(hierarchy.terms)
    for index in np.flatnonzero(is_unknown).tolist():
        is_unknown[index] = not hierarchy.find_term(vocabulary[index].removeprefix(NEGATION_MARK), system)
    return {
        "not seen in training, used through its ancestors": ~is_seen & has_ancestors,
        "not seen in training, ignored": ~is_seen & ~has_ancestors & ~is_unknown,
        "unknown to the ontology, ignored": is_unknown,
    }
