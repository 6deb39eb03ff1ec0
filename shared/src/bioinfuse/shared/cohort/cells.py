"""Parsing of measurements and categories from a patient table's cells."""

import re
import unicodedata
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bioinfuse.shared.cohort.categories import normalize_category
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.cells import (
    convert_to_text,
    detect_decimal_marks,
    is_ambiguous_number,
    is_number,
    is_text,
)
from bioinfuse.shared.io.tables import Table

# cBioPortal's and the GDC's markers, spreadsheet errors and pandas' nulls are missing under every mapping.
RESERVED_MISSING_MARKERS = (
    *("", "[Not Available]", "[Not Applicable]", "[Not Evaluated]", "[Unknown]", "[Discrepancy]"),
    *("[Pending]", "'--", "#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "<NA>"),
)
PLAIN_NUMBER_PATTERN = r"^-?\d{1,30}(\.\d+)?$"
_MEASUREMENT = re.compile(
    r"(?P<operator>[<>]=?|[≤≥~]|(?:less|more|greater) than|below|above|under|over)?\s*"
    r"(?P<number>[-+−]?[\d.,' ]*\d(?:e[-+]?\d+)?)\s*"
    r"(?P<unit>\+|(?:[%‰°/]|[^\W\d_]|[x×*] ?10)[\w%°/^*.·() -]{0,19})?",
    re.I,
)
_UPPER_BOUND_OPERATORS = {"<", "less than", "below", "under"}


class Measurement(NamedTuple):
    """`<5 mg/dl` has the operator `<`, the number `5` and the unit `mg/dl`."""

    operator: str
    number: str
    unit: str

    @property
    def is_upper_bound(self) -> bool:
        return self.operator in _UPPER_BOUND_OPERATORS


def split_measurement(cell: str) -> Measurement | None:
    if is_number(cell):
        return Measurement("", cell, "")
    match = _MEASUREMENT.fullmatch(unicodedata.normalize("NFKC", cell)) if len(cell) < 60 else None
    if not match or not is_number(match["number"].strip()) or re.match(r"/ ?\d+$", match["unit"] or ""):
        return None
    operator, number, unit = (part.strip() for part in match.groups(""))
    return Measurement("≥", number, "") if unit == "+" else Measurement(operator.lower(), number, unit)


def normalize_unit(unit: str) -> str:
    return "".join(unicodedata.normalize("NFKC", unit).casefold().split()).replace("μ", "u").removesuffix("s")


def select_part(cell: str, part: int | None) -> str:
    """Return part 1 or 2 of a pair such as `120/80`, or all of `cell` if `part` is None or it is no pair."""
    parts = re.fullmatch(r"([\d.,]+) ?/ ?([\d.,]+)(.*)", cell) if part else None
    return parts[part] + parts[3] if parts and part else cell


@dataclass(frozen=True)
class Categorical:
    """A column as its distinct texts, and each row's index into them."""

    names: list[str]
    indices: NDArray[np.intp]

    @classmethod
    def from_array(cls, column: pa.Array | pa.ChunkedArray) -> Self:
        column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
            column = convert_list_to_text(column)
        encoded = pc.dictionary_encode(column, null_encoding="encode")
        return cls(
            convert_to_text(encoded.dictionary).to_pylist(), encoded.indices.to_numpy().astype(np.intp)
        )

    def select_rows(self, rows: NDArray[np.intp] | slice) -> Categorical:
        return Categorical(self.names, self.indices[rows])

    def count_rows(self) -> NDArray[np.intp]:
        return np.bincount(self.indices, minlength=len(self.names))

    def find_first_row(self, name: str) -> int:
        return int((self.indices == self.names.index(name)).argmax())

    def mask_rows(self, keys: set[str]) -> NDArray[np.bool_]:
        """Return the mask of the rows whose normalized text is in `keys`."""
        return np.array([len(n) < 40 and normalize_category(n) in keys for n in self.names], bool)[
            self.indices
        ]

    def to_list(self) -> list[str]:
        return list(np.array(self.names, object)[self.indices])


def convert_list_to_text(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Like `convert_to_text`, with a vectorized path for lists of strings."""
    if pa.types.is_list(column.type) and pa.types.is_string(column.type.value_type):
        joined = pc.binary_join(column, "; ")
        if joined.null_count == column.null_count:
            return joined.fill_null("")
    return convert_to_text(column)


def normalize_missing_markers(*markers: str) -> set[str]:
    return set(map(normalize_category, (*RESERVED_MISSING_MARKERS, *markers)))


def resolve_decimal_mark(table: Table, column_indices: list[int], declared_mark: str | None = None) -> str:
    """Return the table's decimal mark, or raise InputError if a number is ambiguous.

    A mapping is reused for test tables and new patients, so `declared_mark` may not apply to this file.
    """
    columns = {index: table.columns[index] for index in column_indices if is_text(table.columns[index])}
    if declared_mark != "," and not any(pc.any(pc.match_substring(c, ",")).as_py() for c in columns.values()):
        return "."
    numbers = {
        (index, cell): measurement.number
        for index, column in columns.items()
        for cell in pc.unique(column.filter(pc.match_substring_regex(column, "[.,]"))).to_pylist()
        if (measurement := split_measurement(select_part(cell, 1)))
    }
    marks = detect_decimal_marks(numbers.values())
    if declared_mark and (not marks or declared_mark in marks):
        return declared_mark
    if declared_mark or len(marks) != 1:
        remedy = 'Set decimal: "," or decimal: "." in the mapping.'
        if declared_mark:
            remedy = (
                f'The mapping says decimal: "{declared_mark}", and other cells do not. '
                "Use it throughout the file."
            )
        for (index, cell), number in numbers.items():
            if (marks or "," in number) and is_ambiguous_number(number):
                raise InputError(
                    f"{table.locate(pc.index(columns[index], cell).as_py(), index)}: "
                    f'"{cell}" may have a decimal mark or a thousands mark. {remedy}'
                )
    return "," if "," in marks else "."
