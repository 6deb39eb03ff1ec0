"""Finds copies of a row, and a test table's patients who are also in training."""

import zlib
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bioinfuse.shared.cohort import Cohort
from bioinfuse.shared.cohort.identifiers import MAX_MEAN_ROWS_PER_PATIENT, measure_agreement
from bioinfuse.shared.cohort.reader import merge_groups, normalize_identifier
from bioinfuse.trainer.cohort.encoding import FloatArray, IndexArray

# Equal rows count as copies unless chance alone would produce this many rows like them. In a table of a few
# coarse columns they are different patients, and keeping them together would keep their pattern out of
# training.
MAX_CHANCE_COUNT = 5.0
MAX_CHANCE_COUNT_WITH_IDS = 0.05  # where the mapping says which rows belong together
MIN_MATCHED_ROWS = 10


def _mix_bits(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The finalizer of SplitMix64."""
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))


def _get_values(cohort: Cohort) -> FloatArray:
    """Return numbers and category indices as (columns, rows), with NaN where missing."""
    levels = np.where(cohort.levels < 0, np.nan, cohort.levels)
    return np.ascontiguousarray(np.where(np.isnan(cohort.numbers), levels, cohort.numbers + 0.0).T)


def hash_rows(cohort: Cohort) -> NDArray[np.uint64]:
    """Return a 64-bit hash of each row's mapped values, which is comparable between tables."""
    hashes = np.zeros(len(cohort), np.uint64)
    for values in _get_values(cohort):
        hashes = _mix_bits(hashes + _mix_bits(values.view(np.uint64)) + np.uint64(1))
    for sets in cohort.code_sets.values():
        keys = [zlib.crc32(code.encode()) << 32 | zlib.adler32(code.encode()) for code in sets.vocabulary]
        sums = np.append(np.uint64(0), _mix_bits(np.array(keys, np.uint64))[sets.matrix.indices].cumsum())
        hashes = _mix_bits(hashes + np.diff(sums[sets.matrix.indptr]))
    return hashes


def mask_distinctive_rows(cohort: Cohort, max_chance_count: float) -> NDArray[np.bool_]:
    """Return which rows independent columns would produce fewer than `max_chance_count` times."""
    log_counts = np.full(len(cohort), np.log(len(cohort)))
    for values in _get_values(cohort):
        _, indices, counts = np.unique(values, return_inverse=True, return_counts=True)
        log_counts += np.log(counts / len(cohort))[indices]
    for sets in cohort.code_sets.values():
        log_counts += sets.matrix @ np.log(np.maximum(sets.matrix.sum(axis=0), 1) / len(cohort))
    return np.asarray(log_counts < np.log(max_chance_count))


def assign_duplicate_ids(cohort: Cohort) -> IndexArray:
    """Return an id per row, which copies of one row share."""
    _, first_rows, indices = np.unique(hash_rows(cohort), return_index=True, return_inverse=True)
    if len(first_rows) == len(cohort):
        return np.arange(len(cohort))
    is_distinctive = mask_distinctive_rows(
        cohort, MAX_CHANCE_COUNT_WITH_IDS if cohort.mapping.group else MAX_CHANCE_COUNT
    )
    return np.where(is_distinctive, first_rows[indices], np.arange(len(cohort)))


def group_duplicate_rows(cohort: Cohort) -> Cohort:
    """Merge the groups that contain copies of one row."""
    return replace(cohort, groups=merge_groups(cohort.groups, assign_duplicate_ids(cohort)))


def get_patient_column(cohort: Cohort) -> str | None:
    """Return the id column, or else the group column if its groups are as small as one patient's rows."""
    mapping = cohort.mapping
    if cohort.ids:
        return mapping.id
    groups = cohort.attributes.get(mapping.group or "")
    return mapping.group if groups and len(cohort) < MAX_MEAN_ROWS_PER_PATIENT * len(groups.names) else None


def match_rows(cohort: Cohort, test: Cohort, column: str | None) -> IndexArray:
    """Return, for each row of `test`, a row of `cohort` with the same value of `column`, or -1."""
    if not column or column not in cohort.attributes or column not in test.attributes:
        return np.full(len(test), -1)
    cells, test_cells = cohort.attributes[column], test.attributes[column]
    rows = {normalize_identifier(cells.names[index]): row for row, index in enumerate(cells.indices.tolist())}
    for marker in ("", *cohort.mapping.missing):
        rows.pop(normalize_identifier(marker), None)
    return np.array([rows.get(normalize_identifier(name), -1) for name in test_cells.names])[
        test_cells.indices
    ]


def are_row_numbers(cohort: Cohort, test: Cohort, column: str, matches: IndexArray) -> bool:
    """Return whether both tables number their patients from 0 or 1, and equal numbers are unlike people."""
    for table in (cohort, test):
        names = [normalize_identifier(name) for name in table.attributes[column].names]
        if not all(name.isdecimal() and len(name) < 10 for name in names) or min(map(int, names)) > 1:
            return False
    rows = np.unique(test.attributes[column].indices, return_index=True)[1]
    rows = rows[matches[rows] >= 0]
    pairs = zip(
        [*_get_values(cohort), cohort.outcomes.astype(np.float64)],
        [*_get_values(test), test.outcomes.astype(np.float64)],
        [*(column.type == "number" for column in cohort.mapping.columns.values()), False],
        strict=True,
    )
    agreements = [
        measure_agreement(first[matches[rows]], second[rows], is_ordered)
        for first, second, is_ordered in pairs
    ]
    return len(rows) >= MIN_MATCHED_ROWS and not any(
        a.z_score > 3 and a.strength > 0.3 for a in agreements if a
    )


def find_training_patients(cohort: Cohort, test: Cohort) -> tuple[NDArray[np.bool_], list[str]]:
    """Return the mask of the rows of `test` whose patient is in `cohort`, and warnings."""
    column, warnings = get_patient_column(cohort), []
    matches = match_rows(cohort, test, column)
    is_known = matches >= 0
    if column and is_known.any():
        if are_row_numbers(cohort, test, column, matches):
            warnings.append(
                f'both tables number their patients in "{column}". Equal numbers have unrelated values, '
                "so they count as different patients."
            )
            is_known[:] = False
        else:
            warnings.append(
                f'{is_known.sum():,} of its {len(test):,} rows have a "{column}" that is in the training '
                "table, and are not scored."
            )
    distinctive_hashes = hash_rows(cohort)[mask_distinctive_rows(cohort, MAX_CHANCE_COUNT_WITH_IDS)]
    if (is_copy := np.isin(hash_rows(test), distinctive_hashes) & ~is_known).any():
        warnings.append(
            f"{is_copy.sum():,} of its {len(test):,} rows equal a training row, and are not scored."
        )
    is_known |= is_copy
    group = cohort.mapping.group
    if group != column and (shared_count := int(((match_rows(cohort, test, group) >= 0) & ~is_known).sum())):
        warnings.append(
            f'{shared_count:,} of its rows share a "{group}" with the training table, so it is not '
            "independent of it."
        )
    return is_known, warnings
