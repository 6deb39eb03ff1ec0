"""Detects how a table's rows relate to patients: one row each, visits, a long table of codes, or REDCap's."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from bioinfuse.kg_builder.drafting.exclusions import has_dates
from bioinfuse.kg_builder.drafting.values import (
    MISSING_KEYS,
    NO_VALUES,
    YES_VALUES,
    count_values,
    get_distinct_values,
    is_numeric,
)
from bioinfuse.shared.cohort import Column
from bioinfuse.shared.cohort.cells import Categorical
from bioinfuse.shared.cohort.follow_up import split_words
from bioinfuse.shared.cohort.identifiers import find_identifiers, is_identifier_name
from bioinfuse.shared.cohort.merging import EVENT_COLUMNS, REPEAT_COLUMNS, mask_baseline_rows
from bioinfuse.shared.cohort.reader import index_identifiers
from bioinfuse.shared.contracts.graph import DraftOptions
from bioinfuse.shared.io.tables import Table

_EXCLUDED_STATUSES = {"excluded", "absent", "negated", "ruledout", "notobserved"}


@dataclass
class RowLayout:
    id: str | None = None
    group: str | None = None
    merge_rows: bool = False
    excluded_if: dict[str, dict[str, list[str]]] = field(default_factory=dict)  # by code column
    exclusions: dict[str, str] = field(default_factory=dict)  # the reason for each column
    notices: list[str] = field(default_factory=list)


def _is_constant_within(cells: Categorical, groups: NDArray[np.intp]) -> bool:
    """Return whether nearly every group has one value, apart from missing ones."""
    rows = ~cells.mask_rows(MISSING_KEYS)
    pair_count = len(np.unique(groups[rows] * len(cells.names) + cells.indices[rows]))
    return pair_count <= 1.01 * len(np.unique(groups[rows]))


def detect_layout(
    table: Table,
    cells: dict[str, Categorical],
    code_columns: dict[str, Column],
    options: DraftOptions,
    is_multiclass: bool,
) -> RowLayout:
    """`cells` holds every named column."""
    outcome_names = {options.outcome, options.time}
    candidates = [i for i, name in enumerate(table.header) if name not in {*outcome_names, *code_columns}]
    patient, cluster_indices = find_identifiers(table, candidates, table.header.index(options.outcome))
    is_redcap = table.find(*EVENT_COLUMNS, *REPEAT_COLUMNS) is not None
    layout = RowLayout(id=options.id or (table.header[0] if is_redcap else None))
    if not layout.id and patient is not None:
        layout.id = table.header[patient]
    clusters = [table.header[index] for index in cluster_indices]
    patients = index_identifiers(cells[layout.id]) if layout.id else np.arange(len(table))
    has_repeats = patients.max() + 1 < (patients >= 0).sum()
    if is_redcap and has_repeats:
        _describe_redcap(layout, table, cells, patients, outcome_names)
    elif has_repeats and code_columns:
        _detect_long_table(layout, cells, code_columns, patients, outcome_names)
    # The coarsest cluster groups the folds, unless it would keep whole classes out of training.
    outcomes = cells[options.outcome].indices
    usable = [
        name
        for name in clusters
        if not (layout.merge_rows and (name == layout.id or not _is_constant_within(cells[name], patients)))
        and not (is_multiclass and _count_groups_per_class(cells[name].indices, outcomes).mean() < 1.5)
    ]
    default_group = min(usable, key=lambda name: len(cells[name].names), default=None)
    layout.group = (
        options.group or default_group or (layout.id if has_repeats and not layout.merge_rows else None)
    )
    for name in clusters:
        if not is_numeric(count_values(cells[name])) or name == layout.id or is_identifier_name(name):
            layout.exclusions.setdefault(
                name, "rows that share its value resemble each other, as with an identifier."
            )
    if layout.id:
        reason = (
            "its name marks an identifier." if is_identifier_name(layout.id) else "it identifies the patient."
        )
        layout.exclusions[layout.id] = reason
    if layout.group:
        reason = layout.exclusions.get(layout.group, "")
        layout.exclusions[layout.group] = (
            f"{reason} Its values repeat, so it groups the folds." if reason else "it groups the folds."
        )
        if "" in cells[layout.group].names:
            layout.exclusions[layout.group] += " Fill its empty cells before a study."
    return layout


def _count_groups_per_class(groups: NDArray[np.intp], outcomes: NDArray[np.intp]) -> NDArray[np.intp]:
    return np.bincount(np.unique(outcomes * (groups.max() + 1) + groups) // (groups.max() + 1))


def _describe_redcap(
    layout: RowLayout,
    table: Table,
    cells: dict[str, Categorical],
    patients: NDArray[np.intp],
    outcome_names: set[str | None],
) -> None:
    layout.merge_rows, is_baseline = True, mask_baseline_rows(table, patients)
    layout.notices.append(
        f"This is a REDCap export. The {len(table):,} rows are merged into {patients.max() + 1:,} "
        "patients by "
        f'"{layout.id}": each predictor takes its first value at the baseline event, and the outcome is '
        "taken from any event."
    )
    for name, column in cells.items():
        is_filled = ~column.mask_rows(MISSING_KEYS)
        if name not in outcome_names and is_filled.any() and not is_filled[is_baseline].any():
            layout.exclusions[name] = "it is recorded only after the baseline event."


def _detect_long_table(
    layout: RowLayout,
    cells: dict[str, Categorical],
    code_columns: dict[str, Column],
    patients: NDArray[np.intp],
    outcome_names: set[str | None],
) -> None:
    """A table is long if only its codes, and their labels, dates and statuses, vary within a patient."""
    varying = [name for name, column in cells.items() if not _is_constant_within(column, patients)]
    codes = [name for name in varying if name in code_columns and code_columns[name].type == "code"]
    if not codes or outcome_names & set(varying):
        return
    exclusions, excluded_if = {}, {}
    main_code = max(codes, key=lambda name: (cells[name].names[0].count(" ") == 0, len(cells[name].names)))
    for name in varying:
        counts = count_values(cells[name])
        values = get_distinct_values(counts) if len(counts) < 10 else {}
        words = split_words(name)
        if name != main_code and _is_constant_within(cells[name], cells[main_code].indices):
            exclusions[name] = f'it describes the code in "{main_code}".'
        elif name in code_columns:
            continue
        elif statuses := _list_excluded_statuses(words, values):
            exclusions[name], excluded_if[name] = (
                f'it marks the codes of "{main_code}" that are excluded.',
                statuses,
            )
        elif (
            is_numeric(counts)
            and not has_dates(name, counts)
            and not _is_row_counter(name, cells[name], patients)
        ):
            return  # a measurement varies, so the rows are visits
        else:
            exclusions[name] = "it varies between a patient's rows, which are merged."
    layout.merge_rows, layout.exclusions, layout.excluded_if = True, exclusions, {main_code: excluded_if}
    layout.notices.append(
        f"The table has a row for each patient and code. Its {len(patients):,} rows are merged into "
        f'{patients.max() + 1:,} patients by "{layout.id}".'
    )


def _is_row_counter(name: str, cells: Categorical, patients: NDArray[np.intp]) -> bool:
    first_values = np.unique(cells.indices[np.unique(patients, return_index=True)[1]])
    return (
        is_identifier_name(name)
        or len(first_values) == 1
        or (len(cells.names) == len(patients) and cells.names[0].isdigit())
    )


def _list_excluded_statuses(words: str, values: dict[str, str]) -> list[str]:
    keys = _EXCLUDED_STATUSES
    if words.startswith(("exclu", "negat", "absent", "is exclu", "is negat")):
        keys = keys | YES_VALUES
    elif words in ("observed", "present", "is present", "status", "value"):
        keys = keys | NO_VALUES if values.keys() <= YES_VALUES | NO_VALUES | keys | {"observed"} else keys
    return [text for key, text in values.items() if key in keys]
