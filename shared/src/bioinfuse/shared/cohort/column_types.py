"""The column types. Each parses its cells, and lists its graph nodes and its dense features."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
lazy from scipy import sparse

from bioinfuse.shared.cohort.categories import normalize_category
from bioinfuse.shared.cohort.cells import (
    PLAIN_NUMBER_PATTERN,
    Categorical,
    convert_list_to_text,
    normalize_missing_markers,
    normalize_unit,
    select_part,
    split_measurement,
)
from bioinfuse.shared.cohort.codes import CodeSets, normalize_code, parse_code_sets
from bioinfuse.shared.cohort.schema import MAX_VALUES, Column, ColumnTypeName, Mapping, Value
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.cells import convert_to_numbers, parse_number
from bioinfuse.shared.io.tables import Table

MISSING = -1
QUANTILE_BINS = 4
MAX_CODES = 200_000
TICKED_VALUES = {"1.0", "yes", "y", "x", "checked", "present", "observed", "✓", "✔"}
UNTICKED_VALUES = {"0.0", "no", "n", "unchecked", "absent"}


class ParsedColumn(NamedTuple):
    column: Column  # with its levels inferred, if the mapping lists none
    levels: NDArray[np.int16]  # indices into `Column.levels`, or MISSING; 0 where a code column has a value
    numbers: NDArray[np.float64] | None = None
    code_sets: CodeSets | None = None


@dataclass(frozen=True)
class CellReader:
    """Parses a table's columns under a mapping's settings. Each distinct cell text is parsed once."""

    table: Table
    mapping: Mapping
    decimal: str = "."

    def build_error(self, row: int, index: int, problem: str) -> InputError:
        cell = convert_list_to_text(self.table.columns[index][row : row + 1])[0].as_py()
        return InputError(
            f"{self.table.locate(row, index)}: {json.dumps(cell[:60], ensure_ascii=False)} {problem}"
        )

    def get_missing_keys(self, markers: Sequence[str]) -> set[str]:
        return normalize_missing_markers(*self.mapping.missing, *markers)

    def read_numbers(self, index: int, column: Column) -> NDArray[np.float64]:
        """Return NaN where missing. A censored value such as `<5` or `>200` is read as its limit."""
        missing, cells = self.get_missing_keys(column.missing), self.table.columns[index]
        is_other = np.zeros(len(cells), bool)
        numbers = convert_to_numbers(
            cells.cast(pa.string()).cast(pa.float64()) if cells.type == pa.float32() else cells
        )
        if numbers is None:
            cells = self.table.get_text(index)
            is_plain = pc.match_substring_regex(
                cells, PLAIN_NUMBER_PATTERN.replace(r"\.", f"[{self.decimal}]")
            )
            plain = pc.if_else(is_plain, cells, None)
            numbers = (plain if self.decimal == "." else pc.replace_substring(plain, ",", ".")).cast(
                pa.float64()
            )
            is_other = ~is_plain.to_numpy(zero_copy_only=False)
        values = np.array(numbers.to_numpy(zero_copy_only=False), np.float64)
        if column.part and (~np.isnan(values)).any():
            raise self.build_error(int((~np.isnan(values)).argmax()), index, "is not a pair such as 120/80.")
        if is_other.any():
            others = Categorical.from_array(cells.filter(is_other))
            parsed = [self._parse_measurement(cell, column, missing) for cell in others.names]
            for cell, value in zip(others.names, parsed, strict=True):
                if isinstance(value, str):
                    raise self.build_error(
                        np.flatnonzero(is_other)[others.find_first_row(cell)], index, value
                    )
            values[is_other] = np.array(parsed, np.float64)[others.indices]
        values[np.isin(values, [n for n in map(parse_number, missing) if n is not None])] = np.nan
        low, high = column.range or (-np.finfo(float).max, np.finfo(float).max)
        if (is_outside := (values < low) | (values > high)).any():
            allowed = f"{low:g} to {high:g} {column.unit}".strip()
            problem = f'is outside {allowed}. Check its unit, or the mapping\'s "range".'
            raise self.build_error(
                int(is_outside.argmax()), index, problem if column.range else "is not finite."
            )
        return values

    def _parse_measurement(self, cell: str, column: Column, missing: set[str]) -> float | str:
        """Return the value of `cell`, or the description of its problem."""
        if (value := parse_number(cell, self.decimal)) is not None:
            return value
        if normalize_category(cell) in missing:
            return np.nan
        measurement = split_measurement(select_part(cell, column.part))
        if not measurement or (value := parse_number(measurement.number, self.decimal)) is None:
            return 'is not a number. Correct it, or list it under "missing" in the mapping.'
        if measurement.unit and normalize_unit(measurement.unit) != normalize_unit(column.unit):
            expected = (
                f'the mapping\'s unit is "{column.unit}"' if column.unit else 'the mapping has no "unit"'
            )
            return f'has the unit "{measurement.unit}", and {expected}. Convert it, or correct the mapping.'
        return float(np.nextafter(value, -np.inf)) if measurement.is_upper_bound else value

    def read_levels(
        self, index: int, levels: list[list[str]], missing: Sequence[str], blank: int = MISSING
    ) -> NDArray[np.int16]:
        """Return each row's index into `levels`, which lists each level's spellings."""
        cells = Categorical.from_array(self.table.columns[index])
        level_by_key = dict.fromkeys(self.get_missing_keys(missing), MISSING) | {"": blank}
        level_by_key |= {normalize_category(t): level for level, texts in enumerate(levels) for t in texts}
        if unknown := [cell for cell in cells.names if normalize_category(cell) not in level_by_key]:
            allowed = ", ".join(f"{w[0]} ({w[1]})" if len(w) > 1 else w[0] for w in levels[:12] if w)
            remedy = self.mapping.hint or "Correct it, or add it to the mapping."
            raise self.build_error(
                cells.find_first_row(unknown[0]), index, f"is not one of {allowed}. {remedy}"
            )
        return np.array([level_by_key[normalize_category(cell)] for cell in cells.names], np.int16)[
            cells.indices
        ]

    def list_categories(self, index: int, missing: Sequence[str], limit: int = MAX_VALUES) -> list[str]:
        """Return the most frequent spelling of each category in the column."""
        cells, names = Categorical.from_array(self.table.columns[index]), dict[str, str]()
        for position in np.argsort(-cells.count_rows(), kind="stable")[: 10 * limit]:
            names.setdefault(normalize_category(cells.names[position]), cells.names[position])
        missing_keys = self.get_missing_keys(missing)
        categories = [name for key, name in sorted(names.items()) if key not in missing_keys]
        if len(categories) > limit:
            raise InputError(
                f'{self.table.source}, column "{self.table.header[index]}": {len(cells.names):,} categories '
                f"exceed the limit of {limit:,}. Leave the column out, or change its type."
            )
        return categories


class ColumnType(Protocol):
    has_codes: bool  # its features are sparse, and come from `Cohort.code_sets`

    def parse(self, reader: CellReader, indices: list[int], column: Column) -> ParsedColumn:
        """Parse the table columns at `indices`."""

    def list_features(self, column: Column) -> list[str | None]:
        """Return the dense features: None for the numeric value, and a level's name for its indicator."""

    def list_nodes(self, column: Column, code_sets: CodeSets | None) -> list[str]:
        """Return the names of the value nodes in the graph."""


class NumberType:
    has_codes = False

    def parse(self, reader: CellReader, indices: list[int], column: Column) -> ParsedColumn:
        values = reader.read_numbers(indices[0], column)
        if not column.bins:
            column = column.model_copy(update={"bins": compute_quantile_bins(values)})
        levels = np.where(np.isnan(values), MISSING, np.digitize(values, column.edges))
        return ParsedColumn(column, levels.astype(np.int16), values)

    def list_features(self, column: Column) -> list[str | None]:
        return [None, *column.bins]

    def list_nodes(self, column: Column, code_sets: CodeSets | None) -> list[str]:
        return list(column.bins)


class CategoryType:
    has_codes = False

    def parse(self, reader: CellReader, indices: list[int], column: Column) -> ParsedColumn:
        if not column.values:
            names = reader.list_categories(indices[0], column.missing)
            if column.blank and normalize_category(column.blank) not in map(normalize_category, names):
                names.append(column.blank)
            column = column.model_copy(update={"values": dict.fromkeys(names or ["any"], Value())})
        keys = list(map(normalize_category, column.values))
        blank = keys.index(normalize_category(column.blank)) if column.blank else MISSING
        spellings = [[name, *value.spellings] for name, value in column.values.items()]
        return ParsedColumn(column, reader.read_levels(indices[0], spellings, column.missing, blank))

    def list_features(self, column: Column) -> list[str | None]:
        return list(column.values)

    def list_nodes(self, column: Column, code_sets: CodeSets | None) -> list[str]:
        return list(column.values)


@dataclass
class CodeType:
    is_list: bool
    has_codes: bool = True

    def parse(self, reader: CellReader, indices: list[int], column: Column) -> ParsedColumn:
        table = reader.table
        if column.header_prefix and table.header[indices[0]][-1].isdigit():
            code_sets = _read_indicator_columns(reader, indices, column)
        else:
            texts = [convert_list_to_text(table.columns[index]) for index in indices]
            cells = pc.binary_join_element_wise(*texts, column.separator or ";")
            code_sets = parse_code_sets(
                cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells,
                column.separator if self.is_list else None,
                column.system,
                reader.get_missing_keys(column.missing),
            )
        if len(code_sets.vocabulary) > MAX_CODES:
            raise InputError(
                f'{table.source}, column "{table.header[indices[0]]}": {len(code_sets.vocabulary):,} '
                "different "
                f"codes exceed the limit of {MAX_CODES:,}. Check that the column holds codes."
            )
        is_missing = (np.diff(code_sets.matrix.indptr) == 0) & (not self.is_list)
        return ParsedColumn(column, np.where(is_missing, MISSING, 0).astype(np.int16), code_sets=code_sets)

    def list_features(self, column: Column) -> list[str | None]:
        return []

    def list_nodes(self, column: Column, code_sets: CodeSets | None) -> list[str]:
        return code_sets.vocabulary if code_sets else []


COLUMN_TYPES: dict[ColumnTypeName, ColumnType] = {
    "number": NumberType(),
    "category": CategoryType(),
    "code": CodeType(is_list=False),
    "code_list": CodeType(is_list=True),
}


def _read_indicator_columns(reader: CellReader, indices: list[int], column: Column) -> CodeSets:
    """Read a table that has one yes/no column for each code."""
    levels = [sorted(UNTICKED_VALUES), sorted(TICKED_VALUES)]
    rows = [np.flatnonzero(reader.read_levels(index, levels, column.missing) == 1) for index in indices]
    vocabulary, code_indices = np.unique(
        [normalize_code(reader.table.header[index], column.system) for index in indices], return_inverse=True
    )
    coordinates = np.concatenate(rows), np.repeat(code_indices, list(map(len, rows)))
    matrix = sparse.csr_array(
        (np.ones(len(coordinates[0]), np.float32), coordinates), shape=(len(reader.table), len(vocabulary))
    )
    return CodeSets(vocabulary.tolist(), matrix.sign())


def find_column_indices(table: Table, name: str, column: Column) -> list[int]:
    """Return the indices of the table columns that the mapping's column `name` reads."""
    if prefix := column.header_prefix.upper().rstrip(":"):
        indices = [
            i for i, header in enumerate(table.header) if normalize_code(header).startswith(f"{prefix}:")
        ]
        if not indices and table.find(name) is not None:  # as one column of lists
            return [find_column_index(table, name)]
        if not indices:
            raise InputError(
                f'{table.source}: found no column whose name is a code that starts with "{prefix}:".'
            )
        return indices
    if column.sources and table.find(name) is None:
        return [find_column_index(table, source) for source in column.sources]
    if column.sources and not column.part:
        return [
            index
            for source in dict.fromkeys([name, *column.sources])
            if (index := table.find(source)) is not None
        ]
    return [find_column_index(table, name, column.aliases)]


def find_column_index(table: Table, name: str, aliases: Sequence[str] = ()) -> int:
    column_index = table.find(name, *aliases)
    if column_index is None:
        close_matches = get_close_matches(name, table.header, 1)
        suggestion = (
            f'the nearest is "{close_matches[0]}"' if close_matches else f"it has {len(table.header)} others"
        )
        raise InputError(
            f'{table.source}: found no column "{name}"; {suggestion}. '
            "Add the column (its cells may be empty), or "
            'give its name under "aliases" in the mapping. For another table, see `bioinfuse mapping`.'
        )
    return column_index


def compute_quantile_bins(values: NDArray[np.float64]) -> dict[str, Value]:
    """Return up to `QUANTILE_BINS` non-empty bins of about equal size."""
    present_values = values[~np.isnan(values)]
    edges = np.unique(present_values)[1:]
    if len(edges) >= QUANTILE_BINS:
        cuts = np.quantile(present_values, np.arange(1, QUANTILE_BINS) / QUANTILE_BINS, method="higher")
        edges = np.unique(np.maximum(cuts, edges[0]))
    edges_by_label = {f"{edge:.12g}": float(edge) for edge in edges}
    if not edges_by_label:
        return {"any": Value()}
    labels = list(edges_by_label)
    names = [f"under {labels[0]}", *(f"{a} to {b}" for a, b in pairwise(labels))]
    bins = {name: Value(below=edge) for name, edge in zip(names, edges_by_label.values(), strict=True)}
    return bins | {f"{labels[-1]} or more": Value()}
