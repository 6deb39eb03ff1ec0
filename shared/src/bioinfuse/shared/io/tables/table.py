"""A table's columns, the roles that a caller assigns to them, and the summary of what was read."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bioinfuse.shared.contracts.read_summary import ReadSummary, report_read
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.cells import (
    MISSING_MARKERS,
    Column,
    convert_to_numbers,
    convert_to_text,
    detect_decimal_marks,
    is_ambiguous_number,
    parse_number,
)
from bioinfuse.shared.io.tables.header import normalize_column_name

MAX_LISTED_COLUMNS = 30


@dataclass(frozen=True)
class Role:
    """What a caller needs a column for. `aliases` are its usual names, in order of preference."""

    aliases: Sequence[str]
    required: bool = False
    job_field: str = ""  # the job field that names the column, for error messages
    column: str | None = None  # that field's value, which overrides the aliases


@dataclass(kw_only=True)
class TableInfo:
    source: str
    format: str
    header: list[str]  # an unnamed column, such as row names, has ""
    has_header: bool = True
    labels: dict[str, str] = field(default_factory=dict)  # descriptions of columns, where the file has them
    roles: dict[str, int] = field(default_factory=dict)  # the column index of each role that is present
    skipped: Counter[str] = field(default_factory=Counter)  # rows by reason; callers add their own

    def find(self, *names: str) -> int | None:
        """Return the index of the first of `names` in the header, ignoring case, spaces and punctuation."""
        if names and self.header.count(names[0]) == 1:
            return self.header.index(names[0])
        normalized = [normalize_column_name(name) for name in self.header]
        for name in names:
            count = normalized.count(key := normalize_column_name(name))
            if count > 1:
                raise InputError(f'{self.source}: two columns are named "{name}". Rename or remove one.')
            if count:
                return normalized.index(key)
        return None

    def format_header(self) -> str:
        names = ", ".join(f'"{name[:60]}"' for name in self.header[:MAX_LISTED_COLUMNS])
        return names + (
            f" and {extra:,} more" if (extra := len(self.header) - MAX_LISTED_COLUMNS) > 0 else ""
        )

    def assign_roles(self, roles: Mapping[str, Role]) -> None:
        """Give each role its column. Explicit settings go first, and no column gets two roles."""
        for name, role in sorted(roles.items(), key=lambda item: item[1].column is None):
            indices = (self.find(alias) for alias in ([role.column] if role.column else role.aliases))
            index = next((i for i in indices if i is not None and i not in self.roles.values()), None)
            if index is not None:
                self.roles[name] = index
            elif role.column:
                matches = get_close_matches(role.column, self.header, 1)
                raise InputError(
                    f'{self.source}: `{role.job_field}` names "{role.column}", which is no free column. '
                    + (f'Did you mean "{matches[0]}"? ' if matches else "")
                    + f"The columns are {self.format_header()}."
                )
            elif role.required:
                setting = f", or name it in `{role.job_field}`" if role.job_field else ""
                raise InputError(
                    f"{self.source}: found no {name} column among {self.format_header()}. "
                    f'Call it "{role.aliases[0]}"{setting}.'
                )

    def report(self, row_count: int, columns: Iterable[int] | None = None, notes: Iterable[str] = ()) -> None:
        """Report this read to the job. `columns` defaults to those that have a role."""
        role_names = {index: name for name, index in self.roles.items()}
        names = [
            name
            if normalize_column_name(role := role_names.get(index, name)) == normalize_column_name(name)
            else f"{name} ({role})"
            for index in (sorted(role_names) if columns is None else columns)
            for name in [self.header[index] or f"column {index + 1}"]
        ]
        report_read(
            ReadSummary(
                file=self.source,
                format=self.format + ("" if self.has_header else " without a header"),
                rows=row_count,
                columns=names[:MAX_LISTED_COLUMNS]
                + [f"{len(names) - MAX_LISTED_COLUMNS:,} more"] * (len(names) > MAX_LISTED_COLUMNS),
                skipped=dict(+self.skipped),
                notes=list(notes),
            )
        )


@dataclass(kw_only=True)
class Table(TableInfo):
    """A whole table, or one batch of a stream. A column is addressed by its index or its role."""

    columns: list[Column]
    row_numbers: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.row_numbers)

    def get_column(self, column: int | str) -> Column:
        """Return the typed column. An optional role that is absent gives empty strings."""
        index = self.roles.get(column) if isinstance(column, str) else column
        return pa.repeat("", len(self)) if index is None else self.columns[index]

    def get_text(self, column: int | str) -> Column:
        """Return the column as stripped strings, with "" for null."""
        return convert_to_text(self.get_column(column))

    def get_strings(self, column: int | str) -> list[str]:
        text = self.get_text(column)
        encoded = pc.dictionary_encode(text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text)
        # Equal cells share one string object, which saves most of a wide table's memory.
        return list(np.array(encoded.dictionary.to_pylist(), object)[encoded.indices.to_numpy()])

    def get_numbers(self, column: int | str) -> NDArray[np.float64]:
        """Return the column as numbers, with NaN where a value is missing. Either decimal mark is read."""
        numbers = convert_to_numbers(self.get_column(column))
        if numbers is not None:
            return np.asarray(numbers.to_numpy(zero_copy_only=False), np.float64)
        text = self.get_text(column)
        try:
            if pc.min(pc.binary_length(text)).as_py() == 0:
                text = pc.if_else(pc.equal(text, ""), None, text)
            return np.asarray(text.cast(pa.float64()).to_numpy(zero_copy_only=False), np.float64)
        except pa.ArrowInvalid:
            cells = self.get_strings(column)
        distinct = dict.fromkeys(cells)
        marks = detect_decimal_marks(distinct)
        values: dict[str, float | None] = dict.fromkeys(MISSING_MARKERS, np.nan)
        for cell in distinct:
            if cell not in values:
                values[cell] = parse_number(cell, "," if marks == {","} else ".")
                is_ambiguous = "," in cell and not marks and is_ambiguous_number(cell)
                if values[cell] is None or is_ambiguous:
                    problem = "may have a decimal or a thousands mark" if is_ambiguous else "is not a number"
                    location = self.locate(cells.index(cell), column)
                    raise InputError(f'{location}: "{cell[:60]}" {problem}. Write it like 1234.5.')
        return np.fromiter(map(values.__getitem__, cells), np.float64, len(cells))

    def drop_rows(self, mask: Column, reason: str) -> Table:
        """Return the table without the rows that the boolean `mask` selects, counting them in `skipped`."""
        if not (count := pc.sum(mask).as_py()):
            return self
        self.skipped[reason] += count
        retained = pc.invert(mask)
        row_numbers = self.row_numbers[retained.to_numpy(zero_copy_only=False)]
        return replace(
            self, columns=[column.filter(retained) for column in self.columns], row_numbers=row_numbers
        )

    def locate(self, row: int, column: int | str | None = None) -> str:
        """Return the location of a row or a cell, for the start of an error message."""
        location = f"{self.source}, row {self.row_numbers[row]}"
        index = self.roles.get(column) if isinstance(column, str) else column
        return location if index is None else f'{location}, column "{self.header[index]}"'


@dataclass(kw_only=True)
class TableStream(TableInfo):
    """Iterating yields each batch once, as a `Table` that shares this stream's `roles` and `skipped`."""

    batches: Iterator[tuple[list[pa.Array], NDArray[np.int64]]]

    def __iter__(self) -> Iterator[Table]:
        return (self.build_table(columns, row_numbers) for columns, row_numbers in self.batches)

    def build_table(self, columns: list[Column], row_numbers: NDArray[np.int64]) -> Table:
        shared = {name: value for name, value in vars(self).items() if name != "batches"}
        return Table(**shared, columns=columns, row_numbers=row_numbers)
