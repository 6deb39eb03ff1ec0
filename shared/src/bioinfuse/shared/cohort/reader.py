"""Reads a patient table according to its mapping."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self, TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import coo_array, csgraph

from bioinfuse.shared.cohort.categories import normalize_category
from bioinfuse.shared.cohort.cells import Categorical, normalize_missing_markers, resolve_decimal_mark
from bioinfuse.shared.cohort.codes import CodeSets
from bioinfuse.shared.cohort.column_types import (
    COLUMN_TYPES,
    MISSING,
    CellReader,
    find_column_index,
    find_column_indices,
)
from bioinfuse.shared.cohort.follow_up import check_blank_outcomes, is_follow_up_name
from bioinfuse.shared.cohort.identifiers import find_identifiers, is_patient_name
from bioinfuse.shared.cohort.merging import mark_negated_codes, merge_rows
from bioinfuse.shared.cohort.phenopackets import has_phenopackets, read_phenopackets
from bioinfuse.shared.cohort.schema import MAX_CLASSES, Column, Mapping
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.cells import is_number
from bioinfuse.shared.io.tables import Table, read_table

MAX_SUBGROUP_LEVELS = 50
# Whether a value is missing becomes a feature if at least this many rows lack it, and this many have it.
MIN_MISSING_ROWS = 10


@dataclass(frozen=True)
class Cohort:
    """Patients as arrays of shape (rows, columns), with the columns in the mapping's order."""

    source: str
    mapping: Mapping  # with every column's levels, and the outcome's classes, resolved
    numbers: NDArray[np.float64]  # NaN where missing, and in columns of other types
    levels: NDArray[np.int16]  # indices into `Column.levels`, or MISSING
    outcomes: NDArray[np.int16]  # (rows,) indices into `Outcome.class_names`, or MISSING; 1 is an event
    times: NDArray[np.float64]  # (rows,) follow-up times; NaN unless the outcome is survival
    groups: NDArray[np.int64]  # (rows,) equal for rows that must share a fold
    code_sets: dict[str, CodeSets] = field(default_factory=dict)  # by column name
    attributes: dict[str, Categorical] = field(default_factory=dict)  # the id, group and subgroup columns
    notes: tuple[str, ...] = ()
    source_row_count: int = 0  # before rows were merged

    def __len__(self) -> int:
        return len(self.levels)

    @property
    def ids(self) -> Categorical | None:
        return self.attributes.get(self.mapping.id or "")

    def select_rows(self, rows: NDArray[np.intp] | slice) -> Self:
        return replace(
            self,
            numbers=self.numbers[rows],
            levels=self.levels[rows],
            outcomes=self.outcomes[rows],
            times=self.times[rows],
            groups=self.groups[rows],
            code_sets={name: sets.select_rows(rows) for name, sets in self.code_sets.items()},
            attributes={name: cells.select_rows(rows) for name, cells in self.attributes.items()},
        )


def read_patient_table(
    path: Path, known: Iterable[str], headerless: Sequence[str] = (), max_rows: int | None = None
) -> Table:
    """Read a table in any format, or phenopackets. `known` lists names that the header may have."""
    if has_phenopackets(path):
        return read_phenopackets([path], max_rows)
    return read_table(path, known=known, headerless=headerless, max_rows=max_rows)


class ReadOptions(TypedDict, total=False):
    outcomes: bool
    groups: bool
    subgroups: Sequence[str]
    report: bool


def read_cohort(
    path: Path, mapping: Mapping, max_rows: int | None = None, **options: Unpack[ReadOptions]
) -> Cohort:
    known = [n for key, column in mapping.columns.items() for n in (key, *column.aliases, *column.sources)]
    table = read_patient_table(path, [*known, mapping.outcome.column], mapping.headerless, max_rows)
    return parse_cohort(table, mapping, **options)


def parse_cohort(
    table: Table,
    mapping: Mapping,
    *,
    outcomes: bool = False,
    groups: bool = False,
    subgroups: Sequence[str] = (),
    report: bool = False,
) -> Cohort:
    """Parse the mapped columns and the id, plus the outcome if `outcomes` and the fold groups if `groups`.

    Levels that `mapping` does not list are inferred from the table: its categories, or its quartiles.
    With `report`, the job's summary of what it read gets an entry.
    """
    source_row_count = len(table)
    indices = {name: find_column_indices(table, name, column) for name, column in mapping.columns.items()}
    used_indices = _check_roles(table, mapping, indices)
    mapping, notes = _resolve_identifiers(table, mapping, used_indices, groups)
    table = _merge_patient_rows(table, mapping, indices)
    numeric = [indices[name][0] for name, column in mapping.columns.items() if column.type == "number"]
    numeric += [find_column_index(table, mapping.outcome.time)] if outcomes and mapping.outcome.time else []
    reader = CellReader(table, mapping, resolve_decimal_mark(table, numeric, mapping.decimal))
    cohort = _parse_columns(reader, indices)
    attributes = {
        name: _read_identifiers(table, name)
        for name in (mapping.id, mapping.group)
        if name and (table.find(name) is not None or (groups and name == mapping.group))
    }
    if groups:
        cohort = replace(cohort, groups=_assign_groups(table, mapping, attributes))
    attributes |= {name: _read_subgroups(reader, name) for name in subgroups if name not in mapping.columns}
    cohort = replace(cohort, attributes=attributes, notes=tuple(notes), source_row_count=source_row_count)
    if outcomes:
        cohort = _read_outcomes(reader, cohort, check_censoring=groups)
    if len(table) < source_row_count:
        merged = f'{source_row_count:,} rows were merged into {len(table):,} patients by "{mapping.id}".'
        cohort = replace(cohort, notes=(*cohort.notes, merged))
    if report:
        feature_indices = {index for column_indices in indices.values() for index in column_indices}
        table.report(source_row_count, sorted(used_indices if outcomes else feature_indices), cohort.notes)
    return cohort


def _parse_columns(reader: CellReader, indices: dict[str, list[int]]) -> Cohort:
    mapping, row_count = reader.mapping, len(reader.table)
    numbers = np.full((len(indices), row_count), np.nan)
    levels = np.empty(numbers.shape, np.int16)
    columns, code_sets = {}, {}
    for position, (name, column) in enumerate(mapping.columns.items()):
        if column.part and reader.table.find(name) is not None:  # the table has this part as its own column
            parsed = COLUMN_TYPES["number"].parse(
                reader, indices[name], column.model_copy(update={"part": None})
            )
            parsed = parsed._replace(column=parsed.column.model_copy(update={"part": column.part}))
        else:
            parsed = COLUMN_TYPES[column.type].parse(reader, indices[name], column)
        columns[name], levels[position] = parsed.column, parsed.levels
        if parsed.numbers is not None:
            numbers[position] = parsed.numbers
        if parsed.code_sets:
            code_sets[name] = parsed.code_sets
        if column.missing_indicator is None:
            is_informative = (
                MIN_MISSING_ROWS <= (parsed.levels == MISSING).sum() <= row_count - MIN_MISSING_ROWS
            )
            columns[name] = parsed.column.model_copy(update={"missing_indicator": bool(is_informative)})
    return Cohort(
        reader.table.source,
        mapping.model_copy(update={"columns": columns}),
        np.ascontiguousarray(numbers.T),
        np.ascontiguousarray(levels.T),
        np.full(row_count, MISSING, np.int16),
        np.full(row_count, np.nan),
        np.arange(row_count),
        code_sets,
    )


def _check_roles(table: Table, mapping: Mapping, indices: dict[str, list[int]]) -> set[int]:
    """Return the mapped indices. Raise InputError if one is mapped twice, as to the outcome and a feature."""
    outcome = mapping.outcome
    roles = {table.find(outcome.column, *outcome.aliases): "the outcome"}
    roles |= {table.find(outcome.time): "the follow-up time"} if outcome.time else {}
    for name, column_indices in indices.items():
        column = mapping.columns[name]
        role = f'"{column.sources[0] if column.part else name}"'
        for index in column_indices:
            if roles.setdefault(index, role) != role:
                raise InputError(
                    f'{table.source}, column "{table.header[index]}": the mapping reads it as both '
                    f"{roles[index]} and {role}. Remove one of them from the mapping."
                )
    return {index for index in roles if index is not None}


def _resolve_identifiers(
    table: Table, mapping: Mapping, used_indices: set[int], groups: bool
) -> tuple[Mapping, list[str]]:
    """Find the id among the unmapped columns if `mapping` names none, and the group if it names neither."""
    if mapping.id:
        return mapping, []
    unmapped = [index for index in range(len(table.header)) if index not in used_indices]
    if not groups or mapping.group:
        names = [table.header[index] for index in unmapped if is_patient_name(table.header[index])]
        return mapping.model_copy(update={"id": next(iter(names), None)}), []
    outcome_index = table.find(mapping.outcome.column, *mapping.outcome.aliases)
    patient, clusters = find_identifiers(table, unmapped, outcome_index)
    if patient is None:
        return mapping, []
    notes = [
        f'The mapping names no "id", and "{table.header[patient]}" identifies patients with several rows.'
    ]
    return mapping.model_copy(update={"id": table.header[patient]}), notes if patient in clusters else []


def _read_identifiers(table: Table, name: str) -> Categorical:
    return Categorical.from_array(table.columns[find_column_index(table, name)])


def normalize_identifier(text: str) -> str:
    """`P7` equals `p7`, and `007` equals `7` and `7.0`, which is how a spreadsheet may save it."""
    text = text.casefold().removesuffix(".0")
    return (text.lstrip("0") or "0") if text.isdigit() else text


def index_identifiers(cells: Categorical, missing: Iterable[str] = ()) -> NDArray[np.intp]:
    """Number the identifiers from 0 in order of appearance. A missing one gets MISSING."""
    numbers: dict[str, int] = {}
    missing_keys = {"", *map(str.casefold, missing)}
    keys = map(normalize_identifier, cells.names)
    indices = [MISSING if key in missing_keys else numbers.setdefault(key, len(numbers)) for key in keys]
    return np.array(indices, np.intp)[cells.indices]


def index_patients(table: Table, name: str, missing: Iterable[str], purpose: str) -> NDArray[np.intp]:
    patients = index_identifiers(_read_identifiers(table, name), missing)
    if patients.min() == MISSING:
        raise InputError(
            f"{table.locate(int(patients.argmin()), table.find(name))}: is empty, but it {purpose}. Fill it."
        )
    return patients


def merge_groups(first: NDArray[np.int64], second: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the connected components of the rows that share a value of `first` or of `second`."""
    size = int(max(first.max(), second.max())) + 1
    adjacency = coo_array((np.ones(len(first), bool), (first, size + second)), (2 * size,) * 2)
    return np.asarray(csgraph.connected_components(adjacency, directed=False)[1][first], np.int64)


def _assign_groups(table: Table, mapping: Mapping, attributes: dict[str, Categorical]) -> NDArray[np.int64]:
    groups = np.arange(len(table))
    if mapping.group:
        groups = index_patients(table, mapping.group, mapping.missing, "groups the folds")
    if mapping.id in attributes and mapping.id and mapping.id != mapping.group:
        patients = index_identifiers(attributes[mapping.id], mapping.missing)
        if patients.max() + 1 < (patients != MISSING).sum():
            patients = index_patients(table, mapping.id, mapping.missing, "groups the folds")
            groups = merge_groups(groups, patients) if mapping.group else patients
    return groups


def _merge_patient_rows(table: Table, mapping: Mapping, indices: dict[str, list[int]]) -> Table:
    for name, column in mapping.columns.items():
        for status_name, values in column.excluded_if.items():
            if (index := table.find(status_name)) is not None:
                statuses = Categorical.from_array(table.columns[index])
                table = mark_negated_codes(
                    table, indices[name][0], statuses.mask_rows(set(map(normalize_category, values)))
                )
    if not (mapping.merge_rows and mapping.id):
        return table
    if table.find(mapping.id) is None and len(table) == 1:
        return table
    outcome = mapping.outcome
    outcome_index = table.find(outcome.column, *outcome.aliases)
    is_event = np.zeros(len(table), bool)
    if outcome_index is not None:
        cells = Categorical.from_array(table.columns[outcome_index])
        is_event = cells.mask_rows(set(map(normalize_category, outcome.positive)))
    separators = {
        index: column.separator or ";"
        for name, column in mapping.columns.items()
        if column.type == "code_list" and not column.header_prefix
        for index in indices[name]
    }
    outcome_indices = {outcome_index, table.find(outcome.time) if outcome.time else None}
    return merge_rows(
        table,
        index_patients(table, mapping.id, mapping.missing, "identifies the patient whose rows are merged"),
        normalize_missing_markers(*mapping.missing),
        separators,
        {index for index in outcome_indices if index is not None},
        is_event,
    )


def _read_subgroups(reader: CellReader, name: str) -> Categorical:
    """Return a column's categories, or its quartiles if it has over 10 numbers. A missing value is ""."""
    index = reader.table.find(name)
    if index is None:
        raise InputError(
            f'{reader.table.source}: `subgroups` names "{name}", but the columns are '
            f"{reader.table.format_header()}."
        )
    names = Categorical.from_array(reader.table.columns[index]).names
    is_numeric = len(names) > 10 and 2 * sum(map(is_number, names[:50])) > len(names[:50])
    if not is_numeric:
        reader.list_categories(index, [], MAX_SUBGROUP_LEVELS)
    column = Column(type="number" if is_numeric else "category")
    parsed = COLUMN_TYPES[column.type].parse(reader, [index], column)
    return Categorical(["", *parsed.column.levels], parsed.levels.astype(np.intp) + 1)


def _read_outcomes(reader: CellReader, cohort: Cohort, check_censoring: bool) -> Cohort:
    table, outcome = reader.table, cohort.mapping.outcome
    index = find_column_index(table, outcome.column, outcome.aliases)
    if outcome.type == "multiclass":
        # A class that only a test table has is appended. No model predicts it, so its rows count as errors.
        known = set(map(normalize_category, outcome.classes))
        found = reader.list_categories(index, outcome.missing, MAX_CLASSES)
        classes = outcome.classes + [name for name in found if normalize_category(name) not in known]
        if check_censoring and outcome.classes:
            classes = outcome.classes
        mapping = cohort.mapping.model_copy(
            update={"outcome": outcome.model_copy(update={"classes": classes})}
        )
        return replace(
            cohort,
            mapping=mapping,
            outcomes=reader.read_levels(index, [[c] for c in classes], outcome.missing),
        )
    blank = 0 if outcome.blank == "negative" else MISSING
    outcomes = reader.read_levels(index, [outcome.negative, outcome.positive], outcome.missing, blank)
    if not outcome.time:
        if check_censoring and outcome.blank is None:
            time_columns = {
                name: Categorical.from_array(column)
                for name, column in zip(table.header, table.columns, strict=True)
                if is_follow_up_name(name) and name != table.header[index]
            }
            check_blank_outcomes(table.source, outcome.column, outcomes == MISSING, time_columns)
        return replace(cohort, outcomes=outcomes)
    time_index = find_column_index(table, outcome.time)
    times = reader.read_numbers(time_index, Column(type="number", unit=outcome.unit))
    if (times < 0).any():
        raise reader.build_error(
            int((times < 0).argmax()), time_index, "is a negative follow-up time. Correct it."
        )
    notes = []
    if outcome.blank != "unknown" and (is_censored := (outcomes == MISSING) & ~np.isnan(times)).any():
        outcomes[is_censored] = 0
        notes.append(
            f"{is_censored.sum():,} row(s) have a follow-up time and no outcome, and count as censored."
        )
    outcomes[np.isnan(times)] = MISSING
    return replace(cohort, outcomes=outcomes, times=times, notes=(*cohort.notes, *notes))
