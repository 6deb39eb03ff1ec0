"""Conversions of cell values to text and to numbers."""

import json
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

type Column = pa.Array | pa.ChunkedArray

# What statistics packages and spreadsheets write for a missing value.
MISSING_MARKERS = (
    "",
    "NA",
    "N/A",
    "n/a",
    "NaN",
    "nan",
    "null",
    "NULL",
    "None",
    "<NA>",
    "#N/A",
    "?",
    "-",
    ".",
)

_PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_GROUPED_NUMBER = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([,' ]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([.' ]\d{3})+(,\d*)?"),
}


def format_cell(value: object) -> str:
    """Return a value as text. Null and NaN are empty, 63.0 is `63`, and a duration is a number of days."""
    match value:
        case str():
            return value.strip()
        case None:
            return ""
        case float():
            return "" if math.isnan(value) else str(int(value) if value.is_integer() else value)
        case timedelta():
            return format_cell(value / timedelta(days=1))
        case list() if not any(isinstance(item, list | dict | tuple) for item in value):
            return "; ".join(map(format_cell, value))
        case list() | dict():
            return json.dumps(value, ensure_ascii=False, default=str)
        case bytes():
            return value.decode(errors="backslashreplace").strip()
    return str(value).removesuffix(" 00:00:00")


def build_array(values: Sequence[object]) -> pa.Array:
    """Return a typed array if all values have one type, and otherwise text, with nested values as JSON."""
    if len({type(value) for value in values} - {int, type(None)}) <= 1:
        try:
            array = pa.array(values, from_pandas=True)
            if not pa.types.is_null(array.type):
                return array
        except pa.ArrowException, OverflowError, TypeError, UnicodeError:
            pass
    texts = (
        json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, list) else format_cell(value)
        for value in values
    )
    return pa.array([text.encode(errors="replace") for text in texts], pa.string())


def is_text(column: Column) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def convert_to_text(column: Column) -> Column:
    """Apply `format_cell` to a column, except that text is not stripped again."""
    if column.type == pa.string() and not column.null_count:
        return column
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if is_text(column) or pa.types.is_integer(column.type):
        return column.cast(pa.string()).fill_null("")
    if column.type == pa.float32():  # through text, so that 0.1 does not become 0.10000000149
        column = column.cast(pa.string()).cast(pa.float64())
    if pa.types.is_duration(column.type):
        column = convert_to_numbers(column)
    return pa.array(map(format_cell, column.to_pylist()), pa.string())


def find_missing(text: Column) -> pa.Array:
    """Return which cells of a string column are in `MISSING_MARKERS`."""
    text = text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    # Hashing every cell takes a third as long as parsing the file, so only the short ones are looked up.
    candidates = np.flatnonzero(pc.binary_length(text).to_numpy() <= max(map(len, MISSING_MARKERS)))
    mask = np.zeros(len(text), bool)
    if len(candidates):
        is_marker = pc.is_in(text.take(candidates), pa.array(MISSING_MARKERS))
        mask[candidates] = is_marker.to_numpy(zero_copy_only=False)
    return pa.array(mask)


def convert_to_numbers(column: Column) -> Column | None:
    """Return a numeric, boolean or duration (in days) column as float64, and None for any other type."""
    kind = column.type
    if pa.types.is_duration(kind):
        per_day = 86_400 * {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[kind.unit]
        return pc.divide(column.cast(pa.int64()).cast(pa.float64(), safe=False), float(per_day))
    predicates = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
    return column.cast(pa.float64(), safe=False) if any(is_type(kind) for is_type in predicates) else None


def parse_number(cell: str, decimal: str = ".") -> float | None:
    """Parse `cell` as a finite number with the decimal mark `decimal`, or return None."""
    if decimal == "." and len(cell) < 30 and cell.removeprefix("-").replace(".", "", 1).isdecimal():
        return float(cell)  # fast path without a regular expression
    cell = unicodedata.normalize("NFKC", cell).replace("−", "-").replace("’", "'")
    if _GROUPED_NUMBER[decimal].fullmatch(cell):
        cell = re.sub(rf"[^-+\d{decimal}]", "", cell)
    cell = cell.replace(decimal, ".")
    return float(cell) if _PLAIN_NUMBER.fullmatch(cell) and math.isfinite(float(cell)) else None


def is_number(cell: str) -> bool:
    """Return whether `cell` is a number with either decimal mark."""
    return len(cell) < 50 and (parse_number(cell) is not None or parse_number(cell, ",") is not None)


def is_ambiguous_number(cell: str) -> bool:
    """Return whether the value of `cell` depends on the decimal mark, as that of `1,234` does."""
    return len({parse_number(cell, "."), parse_number(cell, ",")} - {None}) == 2


def detect_decimal_marks(cells: Iterable[str]) -> set[str]:
    """Return the decimal marks that the unambiguous numbers in `cells` use."""
    marks = set()
    for cell in cells:
        if "," in cell and parse_number(cell, ".") is None and parse_number(cell, ",") is not None:
            marks.add(",")
        elif (
            "." not in marks
            and "." in cell
            and parse_number(cell) is not None
            and not is_ambiguous_number(cell)
        ):
            marks.add(".")
    return marks
