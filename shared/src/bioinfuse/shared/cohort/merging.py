"""Merges a patient's rows into one: long tables of codes, and REDCap's events and repeating instruments."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bioinfuse.shared.cohort.cells import Categorical, convert_list_to_text
from bioinfuse.shared.cohort.codes import NEGATION_MARK
from bioinfuse.shared.io.tables import Table

EVENT_COLUMNS = ("redcap_event_name", "Event Name")
REPEAT_COLUMNS = (
    "redcap_repeat_instrument",
    "Repeat Instrument",
    "redcap_repeat_instance",
    "Repeat Instance",
)
_BASELINE_EVENT = re.compile(r"screen|baseline|enrol|consent|intake|regist", re.I)


def mask_baseline_rows(table: Table, patients: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Return the mask of the rows of REDCap's first event, and of events named like a baseline.

    In a table without events, that is every row.
    """
    if (index := table.find(*EVENT_COLUMNS)) is None:
        return np.ones(len(table), bool)
    events = Categorical.from_array(table.columns[index])
    names = np.array([re.sub(r"(?i)[_ (]+arm[_ ]\d.*", "", name) for name in events.names])
    first_events = names[events.indices[np.unique(patients, return_index=True)[1]]]
    candidates, counts = np.unique(first_events, return_counts=True)
    is_baseline = [
        name == candidates[counts.argmax()] or bool(_BASELINE_EVENT.search(name)) for name in names
    ]
    return np.array(is_baseline)[events.indices]


def select_first_rows(patients: NDArray[np.intp], priorities: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return each patient's first row among those with their highest priority."""
    order = np.lexsort((-priorities, patients))
    return order[np.flatnonzero(np.diff(patients[order], prepend=-1))]


def mark_negated_codes(table: Table, index: int, is_negated: NDArray[np.bool_]) -> Table:
    cells = convert_list_to_text(table.columns[index])
    marked = pc.if_else(is_negated, pc.binary_join_element_wise(NEGATION_MARK, cells, ""), cells)
    return replace(table, columns=[*table.columns[:index], marked, *table.columns[index + 1 :]])


def merge_rows(
    table: Table,
    patients: NDArray[np.intp],
    missing: set[str],
    code_separators: dict[int, str],
    outcome_indices: Collection[int],
    is_event: NDArray[np.bool_],
) -> Table:
    """Return one row per patient. `patients` numbers them from 0 in order of appearance.

    Code columns are joined with their separator. Other predictors take their first value, and only from
    baseline rows: a later value shows that the patient was still followed. Outcome columns take the value
    of the first row in `is_event`, or else their last value.
    """
    is_baseline, row_count, columns = mask_baseline_rows(table, patients), len(table), []
    for index, column in enumerate(table.columns):
        cells = Categorical.from_array(column)
        is_usable = ~cells.mask_rows(missing)
        if index in outcome_indices:
            priorities = is_usable.astype(np.intp) * np.where(
                is_event, row_count + 1, np.arange(1, row_count + 1)
            )
        else:
            priorities = (is_usable := is_usable & is_baseline).astype(np.intp)
        if index in code_separators:
            rows = np.flatnonzero(is_usable)[np.argsort(patients[is_usable], kind="stable")]
            offsets = np.searchsorted(patients[rows], np.arange(patients.max() + 2))
            texts = pa.array(cells.names, pa.string()).take(cells.indices[rows])
            lists = pa.ListArray.from_arrays(offsets.astype(np.int32), texts)
            columns.append(pc.binary_join(lists, code_separators[index]))
        else:
            rows = select_first_rows(patients, priorities)
            columns.append(column.take(pa.array(rows, mask=~is_usable[rows] & ~is_baseline[rows])))
    first_rows = np.unique(patients, return_index=True)[1]
    return replace(table, columns=columns, row_numbers=table.row_numbers[first_rows])
