"""Tables in JSON: records, JSON Lines, pandas' layouts, and records wrapped in an object."""

import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.cells import build_array
from bioinfuse.shared.io.files import read_text
from bioinfuse.shared.io.names import normalize_name
from bioinfuse.shared.io.tables.header import mask_numbers
from bioinfuse.shared.io.tables.sources import MAX_CELLS, MAX_LOADED_BYTES, Batch, NamedColumns

_NON_SPACE = re.compile(r"\S")


def open_json(path: Path, known: Collection[str]) -> NamedColumns:
    """`known` holds normalized column names, which tell an object of columns from an object of records."""
    values = list(_parse_values(read_text(path, MAX_LOADED_BYTES), path.name))
    if len(values) == 1:
        records = _unwrap_records(values[0][1], known)
        row_numbers = list(range(1, len(records) + 1))
    else:
        lines = [
            (line, item) for line, value in values for item in (value if isinstance(value, list) else [value])
        ]
        row_numbers, records = [line for line, _ in lines], [item for _, item in lines]
    if not all(isinstance(record, dict) for record in records):
        raise InputError(f'{path.name}: expected one object for each row, such as [{{"age": 63}}].')
    names = list({name: None for record in records for name in record})
    if len(names) * len(records) > MAX_CELLS:
        raise InputError(f"{path.name}: holds more than the limit of {MAX_CELLS:,} cells. Split the file.")
    columns = [build_array([record.get(name) for record in records]) for name in names]
    batches = [Batch(columns, np.array(row_numbers, np.int64))] if columns else []
    return NamedColumns("JSON" if len(values) == 1 else "JSON Lines", names, iter(batches))


def _parse_values(text: str, source: str) -> Iterator[tuple[int, Any]]:
    """Yield each top-level value with the line on which it starts."""
    decoder, line, previous_start, end = json.JSONDecoder(), 1, 0, 0
    while start := _NON_SPACE.search(text, end):
        line += text.count("\n", previous_start, previous_start := start.start())
        try:
            value, end = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            location = f"{source}, line {getattr(error, 'lineno', line)}"
            raise InputError(
                f"{location}: not valid JSON ({getattr(error, 'msg', error)}). Correct it."
            ) from None
        yield line, value


def _count_known(names: Collection[str], known: Collection[str]) -> int:
    return sum(normalize_name(name) in known for name in names)


def _unwrap_records(value: Any, known: Collection[str]) -> list[Any]:
    match value:
        case list():
            return value
        case {"columns": [*names], "data": [list(), *_] as rows} if all(  # pandas' orient="split"
            isinstance(row, list) and len(row) == len(names) for row in rows
        ):
            return [dict(zip(map(str, names), row, strict=True)) for row in rows]
        case {"schema": dict(), "data": list(records)}:  # pandas' orient="table"
            return records
        case {"rows": [{"row": dict()}, *_] as rows}:  # the Hugging Face dataset viewer's API
            return [row.get("row") if isinstance(row, dict) else row for row in rows]
        case dict() if value:
            return _unwrap_object(value, known)
    return [value]


def _unwrap_object(value: dict[str, Any], known: Collection[str]) -> list[Any]:
    members, known_count = list(value.values()), _count_known(value, known)
    record_lists = [
        member for member in members if isinstance(member, list) and member and isinstance(member[0], dict)
    ]
    # A single record can have a list of objects too, such as its options, but it has the known names itself.
    if len(record_lists) == 1 and (not known_count or _count_known(record_lists[0][0], known) > known_count):
        return record_lists[0]
    if all(isinstance(member, list) and len(member) == len(members[0]) for member in members):
        return [dict(zip(value, row, strict=True)) for row in zip(*members, strict=True)]
    if not all(isinstance(member, dict) for member in members):
        return [value]
    inner_keys = {key: None for member in members for key in member}
    # pandas' orient="columns" has the row identifiers, such as P1 and P2, as the inner keys.
    has_inner_ids = (
        len(set(map(mask_numbers, inner_keys)))
        == 1
        < min(len(inner_keys), len(set(map(mask_numbers, value))))
    )
    known_difference = known_count - _count_known(inner_keys, known)
    if (
        known_difference > 0
        or all(map(str.isdecimal, inner_keys))
        or (has_inner_ids and not known_difference)
    ):
        return [{name: column.get(key) for name, column in value.items()} for key in inner_keys]
    return [{"id": key} | record for key, record in value.items()]
