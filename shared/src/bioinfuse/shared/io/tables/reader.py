"""Opens a table in any supported format."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypedDict, Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.cells import is_text
from bioinfuse.shared.io.formats import detect_format
from bioinfuse.shared.io.tables import typed_formats
from bioinfuse.shared.io.tables.cleaning import clean_grid, drop_empty_rows, reject_short_rows
from bioinfuse.shared.io.tables.delimited import open_delimited
from bioinfuse.shared.io.tables.header import (
    HeaderlessNames,
    count_known_names,
    find_first_full_row,
    find_header,
    normalize_column_name,
)
from bioinfuse.shared.io.tables.json_tables import open_json
from bioinfuse.shared.io.tables.sources import MAX_CELLS, Batch, Grid, NamedColumns
from bioinfuse.shared.io.tables.table import Role, Table, TableStream
from bioinfuse.shared.io.tables.workbooks import open_sheets


class TableOptions(TypedDict, total=False):
    known: Iterable[str]  # names that the header may have besides the roles' aliases; they help to find it
    headerless: HeaderlessNames
    comments: bool  # skip the rows whose first cell starts with "#"
    allow_short_rows: bool  # their missing cells are null
    separator: str  # of delimited text; detected by default
    sheet: str | None  # by default, the only sheet with a table, or the one with the most known names
    as_displayed: bool  # read a workbook's numbers as text in their cell's format, such as 55.0%
    max_rows: int | None  # stop after this many rows


def open_table(
    path: Path, roles: Mapping[str, Role] | None = None, **options: Unpack[TableOptions]
) -> TableStream:
    """Read the header and assign `roles`. Iterating over a table without rows raises `InputError`."""
    known = set(map(normalize_column_name, _add_aliases(options, roles)["known"])) - {""}
    source = _open_source(path, known, options)
    skipped: Counter[str] = Counter()
    if isinstance(source, NamedColumns):
        names, labels, has_header = list(source.names), source.labels, True
        batches: Iterator[Batch] = (drop_empty_rows(batch, skipped) for batch in source.batches)
    else:
        if not source.sample:
            raise InputError(f"{path.name}: the file is empty.")
        header = find_header(source.sample, known, options.get("headerless", ()), path.name)
        names, labels, has_header, skipped = header.names, header.labels, header.in_file, header.skipped
        batches = source.read_batches(header.first_data_row, len(names))
        batches = clean_grid(batches, header, skipped, comments=options.get("comments", False))
        if source.has_short_rows and not options.get("allow_short_rows"):
            batches = reject_short_rows(batches, names, path.name)
    stream = TableStream(
        source=path.name,
        format=source.format,
        header=names,
        has_header=has_header,
        labels=labels,
        skipped=skipped,
        batches=_limit_rows(batches, options.get("max_rows"), path.name),
    )
    stream.assign_roles(roles or {})
    return stream


def read_table(path: Path, roles: Mapping[str, Role] | None = None, **options: Unpack[TableOptions]) -> Table:
    """Read the whole table into memory, without the columns that have neither a name nor a value."""
    stream, batches, cell_count = open_table(path, None, **_add_aliases(options, roles)), [], 0
    for batch in stream:
        batches.append(batch)
        if (cell_count := cell_count + len(batch) * len(batch.header)) > MAX_CELLS:
            raise InputError(
                f"{path.name}: holds more than the limit of {MAX_CELLS:,} cells. Split the file."
            )
    columns = [pa.chunked_array(chunks) for chunks in zip(*(batch.columns for batch in batches), strict=True)]
    indices = [index for index, name in enumerate(stream.header) if name or _has_values(columns[index])]
    stream.header = [stream.header[index] for index in indices]
    stream.assign_roles(roles or {})
    return stream.build_table(
        [columns[index] for index in indices], np.concatenate([batch.row_numbers for batch in batches])
    )


def _add_aliases(options: TableOptions, roles: Mapping[str, Role] | None) -> TableOptions:
    aliases = [name for role in (roles or {}).values() for name in (*role.aliases, role.column) if name]
    return options | {"known": [*aliases, *options.get("known", ())]}


def _has_values(column: pa.ChunkedArray) -> bool:
    return bool(
        pc.max(pc.binary_length(column)).as_py() if is_text(column) else column.null_count < len(column)
    )


def _open_source(path: Path, known: Collection[str], options: TableOptions) -> Grid | NamedColumns:
    match file_format := detect_format(path):
        case "text":
            return open_delimited(path, options.get("separator"))
        case "workbook":
            sheets = open_sheets(path, as_displayed=options.get("as_displayed", False))
            return _select_sheet(sheets, known, options.get("sheet"), path.name)
        case "Parquet" | "Arrow":
            return typed_formats.open_columnar(path, file_format)
        case "JSON":
            return open_json(path, known)
        case "ARFF":
            return typed_formats.open_arff(path)
        case "XML":
            raise InputError(f"{path.name}: this is XML, and not a table. Export the table as CSV.")
    return typed_formats.open_statistics_file(path, file_format)


def _select_sheet(sheets: dict[str, Grid], known: Collection[str], name: str | None, source: str) -> Grid:
    if name is not None:
        if name not in sheets:
            raise InputError(
                f'{source}: has no sheet "{name}" with data. It has {", ".join(sheets) or "none"}.'
            )
        return sheets[name]
    if not sheets:
        raise InputError(f"{source}: the file is empty.")

    def compute_rank(grid: Grid) -> tuple[int, bool]:
        # A codebook has the known names too, but one per row and below its own header.
        counts = [count_known_names(row, known) for row in grid.sample]
        count = max(counts) if max(counts) > 1 else counts[find_first_full_row(grid.sample)]
        return count * (len(grid.sample) > 1), len(grid.sample) > 1 and len(grid.sample[0].cells) > 1

    ranks = {name: compute_rank(grid) for name, grid in sheets.items()}
    best = [name for name, rank in ranks.items() if rank == max(ranks.values())]
    if len(best) > 1:
        names = ", ".join(f'"{name}"' for name in best)
        raise InputError(
            f"{source}: the sheets {names} all hold tables. Save the one to read as its own file."
        )
    return sheets[best[0]]


def _limit_rows(batches: Iterator[Batch], max_rows: int | None, source: str) -> Iterator[Batch]:
    row_count = 0
    for columns, row_numbers in batches:
        end = None if max_rows is None else max_rows - row_count
        if len(row_numbers):
            yield Batch([column[:end] for column in columns], row_numbers[:end])
        if (row_count := row_count + len(row_numbers)) >= (max_rows or np.inf):
            return
    if not row_count:
        raise InputError(f"{source}: found a header and no rows.")
