"""Finds the columns that identify patients, or clusters of them, by their names and by their values."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bioinfuse.shared.cohort.cells import Categorical, select_part, split_measurement
from bioinfuse.shared.io.cells import is_number, parse_number
from bioinfuse.shared.io.names import normalize_name
from bioinfuse.shared.io.tables import Table

MAX_MEAN_ROWS_PER_PATIENT = 20
MIN_CLUSTER_COUNT = 10
MAX_COMPARED_COLUMNS = 40
MAX_COMPARED_PAIRS = 20_000
MIN_Z_SCORE = 4.5
_ID_SUFFIX = "id|no|nr|nbr|num|number|code|key"
_IDENTIFIER = re.compile(
    r"(^|[\W_])([per]?id|eid|identifier|uuid|guid|mrn|ssn|seqn|barcode|pseudonym)$|^id[\W_]|^unnamed"
    r"|^(|#|no|nr|row|index|name)$"
    r"|^(patient|subject|participant|person|donor|sample|case|record|first|last|sur|full)"
    rf"[\W_]?({_ID_SUFFIX}|name)?$|^(pt|pat|u?subj|study|rand|fam|ind|nhs)[\W_]?({_ID_SUFFIX})$",
    re.I,
)
_PATIENT = re.compile(
    r"(?!(?<=in)patient$|(?<=out)patient$)"  # `number_inpatient` counts visits
    rf"(patient|subj|subject|participant|person|donor|mrn)[\W_]?(\w*(id|identifier|hash|name|barcode)|{_ID_SUFFIX})?\.?$"
    rf"|^(p|pt|pat|record|rand)[\W_]?({_ID_SUFFIX})$|^id$",
    re.I,
)
_DATE = re.compile(r"\d+[./-]\d\d?[./-]\d+")


def is_identifier_name(name: str) -> bool:
    return bool(_IDENTIFIER.search(re.sub(r"(?<=[a-z])(?=I[dD]$)", " ", name.rstrip("."))))


def is_patient_name(name: str) -> bool:
    return bool(_PATIENT.search(name))


@dataclass(frozen=True)
class ComparableColumn:
    """A column whose agreement within pairs of rows can be measured."""

    values: NDArray[np.float64]  # ranks, or category indices; NaN where missing
    is_ordered: bool

    @classmethod
    def from_cells(cls, cells: Categorical) -> Self:
        is_ordered = len(cells.names) > 5 and 2 * sum(map(is_number, cells.names[:50])) > len(
            cells.names[:50]
        )
        keys = np.array(
            [
                parse_number(name.replace(",", ".")) if is_ordered else i if name else None
                for i, name in enumerate(cells.names)
            ],
            np.float64,
        )
        return cls(np.where(np.isnan(keys), np.nan, keys.argsort().argsort())[cells.indices], is_ordered)


class Agreement(NamedTuple):
    strength: float  # a correlation, or Cohen's kappa
    z_score: float


def measure_agreement(
    first: NDArray[np.float64], second: NDArray[np.float64], is_ordered: bool
) -> Agreement | None:
    """Compare paired values. Return None if they are too few or constant."""
    present = ~np.isnan(first + second)
    first, second = first[present], second[present]
    if len(first) < 5 or not np.ptp(first) or not np.ptp(second):
        return None
    if is_ordered:
        strength = float(np.corrcoef(first, second)[0, 1])
        return Agreement(strength, strength * len(first) ** 0.5)
    frequencies = np.unique(np.append(first, second), return_counts=True)[1] / (2 * len(first))
    chance = float(frequencies @ frequencies)
    excess = float((first == second).mean()) - chance
    variance = chance + chance**2 - 2 * float((frequencies**3).sum())  # Fleiss, under independence
    return Agreement(excess / (1 - chance), excess * (len(first) / variance) ** 0.5)


def _pair_rows(cells: Categorical) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return pairs of consecutive rows among those that share a non-empty value."""
    order = np.argsort(cells.indices, kind="stable")
    is_pair = (np.diff(cells.indices[order]) == 0) & np.array(list(map(bool, cells.names)))[
        cells.indices[order[1:]]
    ]
    step = 1 + int(is_pair.sum()) // MAX_COMPARED_PAIRS
    return order[:-1][is_pair][::step], order[1:][is_pair][::step]


def measure_clustering(
    cells: Categorical,
    outcome: ComparableColumn | None,
    others: Sequence[ComparableColumn],
    is_measurement: bool,
) -> float:
    """Return how alike the rows that share a value of `cells` are, from 0 (not significantly) to 2."""
    first, second = _pair_rows(cells)
    outcome_agreement, *agreements = (
        column and measure_agreement(column.values[first], column.values[second], column.is_ordered)
        for column in (outcome, *others)
    )
    # Rows with an equal measurement resemble each other too, but less than one patient's rows do.
    outcome_limit, limit = (0.9, 0.85) if is_measurement else (0.25, 0.4)
    strengths = [a.strength * (a.z_score > MIN_Z_SCORE and a.strength > limit) for a in agreements if a]
    alike_fraction = np.count_nonzero(strengths) / max(len(strengths), 1)
    outcome_strength = 0.0
    if (
        outcome_agreement
        and outcome_agreement.z_score > MIN_Z_SCORE
        and outcome_agreement.strength > outcome_limit
    ):
        outcome_strength = outcome_agreement.strength
    if is_measurement:
        is_clustered = (outcome_strength and alike_fraction) or (alike_fraction > 0.5 and len(strengths) > 1)
    else:
        is_clustered = outcome_strength or alike_fraction >= 0.25
    return outcome_strength + sum(strengths) / max(len(strengths), 1) if is_clustered else 0.0


class Identifiers(NamedTuple):
    """Column indices. `clusters` are the columns whose repeated values mark related rows."""

    patient: int | None
    clusters: list[int]


def has_identifier_values(cells: Categorical) -> bool:
    """Return whether the values are text, or integers that are long or that number their rows in order."""
    names = [name for name in cells.names[:5_000] if name]
    if 2 * sum(bool(split_measurement(select_part(name, 1))) for name in names[:200]) < len(names[:200]):
        return True
    if not all(name.isascii() and name.isdigit() and len(name) < 300 for name in names):
        return False
    values = np.array(names, np.float64)
    is_sequence = np.ptp(values) < 1.1 * len(values) and (values.min() <= 1 or values.min() > 100)
    return bool(
        np.median(values) >= 1e6 or (is_sequence and (np.diff(values) > 0).all() and len(values) > 20)
    )


def find_identifiers(table: Table, candidates: Collection[int], outcome_index: int | None) -> Identifiers:
    """Search the columns at `candidates`. A cluster may be a patient, a family or a publication."""
    cells = {index: Categorical.from_array(table.columns[index]) for index in candidates}
    distinct_counts = {index: sum(map(bool, column.names)) for index, column in cells.items()}
    names = {index: table.header[index] for index in candidates if table.header[index]}
    comparable: dict[int, ComparableColumn] = {}
    strengths: dict[int, float] = {}
    unique: list[int] = []
    for index, name in names.items():
        column, distinct_count = cells[index], distinct_counts[index]
        filled_count = len(table) - (column.count_rows()[column.names.index("")] if "" in column.names else 0)
        is_named = is_identifier_name(name) or is_patient_name(name)
        if distinct_count == filled_count > 0.9 * len(table):
            unique += [index] if is_named or _has_unique_identifiers(column) else []
        elif is_named and distinct_count > (
            2 if is_patient_name(name) else max(MIN_CLUSTER_COUNT, filled_count / MAX_MEAN_ROWS_PER_PATIENT)
        ):
            strengths[index] = 3 + is_patient_name(name)
        elif _may_be_cluster(name, column, distinct_count, filled_count):
            others = [i for i in range(len(table.header)) if i not in (index, outcome_index)][
                :MAX_COMPARED_COLUMNS
            ]
            for other in {*others, outcome_index} - {None} - comparable.keys():
                assert other is not None
                comparable[other] = ComparableColumn.from_cells(
                    cells.get(other) or Categorical.from_array(table.columns[other])
                )
            outcome = None if outcome_index is None else comparable[outcome_index]
            is_measurement = not is_named and not has_identifier_values(column)
            if strength := measure_clustering(
                column, outcome, [comparable[i] for i in others], is_measurement
            ):
                strengths[index] = strength - 2 * is_measurement
    clusters = sorted(strengths, key=lambda index: -strengths[index])
    # One measurement can stand in for an absent identifier. The others are constant within its values.
    substitutes = [
        index for index in clusters if "" not in cells[index].names and distinct_counts[index] > 50
    ]
    clusters = [index for index in clusters if strengths[index] > 0] or substitutes[: 0 if unique else 1]
    patients = [index for index in (*clusters, *unique) if is_patient_name(names[index])]
    patients += [index for index in unique if not clusters] + clusters[:1]
    return Identifiers(next(iter(patients), None), clusters)


def _has_unique_identifiers(cells: Categorical) -> bool:
    sample = cells.names[:50]
    is_token = all(len(name) < 60 and name.count(" ") < 2 and not _DATE.match(name) for name in sample)
    return len(cells.names) >= 20 and is_token and has_identifier_values(cells)


def _may_be_cluster(name: str, cells: Categorical, distinct_count: int, filled_count: int) -> bool:
    sample = [cell for cell in cells.names[:50] if cell]
    return (
        MIN_CLUSTER_COUNT < distinct_count <= filled_count - MIN_CLUSTER_COUNT
        and filled_count > 0.8 * len(cells.indices)
        and (distinct_count > 50 or filled_count < MAX_MEAN_ROWS_PER_PATIENT / 2 * distinct_count)
        and not normalize_name(name).startswith("age")
        and all(len(cell) < 130 and not _DATE.match(cell) for cell in sample)
    )
