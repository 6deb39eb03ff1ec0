"""Formats that declare their columns: Parquet, Arrow, ARFF, SPSS, Stata and SAS."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import pyarrow.parquet as pq
lazy import pyreadstat

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.cells import build_array, is_text
from bioinfuse.shared.io.files import open_bytes, open_text
from bioinfuse.shared.io.formats import Format
from bioinfuse.shared.io.tables.delimited import build_text_batch
from bioinfuse.shared.io.tables.sources import MAX_LOADED_BYTES, MAX_TABLE_BYTES, Batch, NamedColumns, Row

STATISTICS_READERS = {
    "SPSS": "read_sav",
    "Stata": "read_dta",
    "SAS": "read_sas7bdat",
    "SAS transport": "read_xport",
}
_MISSING_LABEL = re.compile(
    r"missing|unknown|refused|don.?t know|not (known|available|applicable|recorded)|n/?a$", re.I
)


def _load_bytes(path: Path) -> bytes:
    with open_bytes(path, MAX_LOADED_BYTES) as stream:
        return stream.read()


def open_columnar(path: Path, file_format: Format) -> NamedColumns:
    with open_bytes(path) as stream:
        is_compressed = not stream.seekable()
    source = pa.BufferReader(_load_bytes(path)) if is_compressed else pa.memory_map(str(path))

    def describe(error: Exception) -> InputError:
        return InputError(f"{path.name}: not a readable {file_format} file ({error}). Save it again.")

    try:
        if file_format == "Parquet":
            file = pq.ParquetFile(source)
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            if sum(group.total_byte_size for group in groups) > MAX_TABLE_BYTES:
                raise InputError(
                    f"{path.name}: unpacks to more than {MAX_TABLE_BYTES:,} bytes. Split the file."
                )
            schema, batches = file.schema_arrow, file.iter_batches(2**18)
        elif source.read_at(6, 0) == b"ARROW1":
            file = pa.ipc.open_file(source)
            schema, batches = file.schema, map(file.get_batch, range(file.num_record_batches))
        else:
            batches = pa.ipc.open_stream(source)
            schema = batches.schema
    except (pa.ArrowException, OSError) as error:
        raise describe(error) from None
    indices = [index for index, name in enumerate(schema.names) if not name.startswith("__index_level_")]

    def generate_batches() -> Iterator[Batch]:
        try:
            yield from _number_rows([batch.column(index) for index in indices] for batch in batches)
        except (pa.ArrowException, OSError) as error:
            raise describe(error) from None

    return NamedColumns(file_format, [schema.names[index] for index in indices], generate_batches())


def _number_rows(batches: Iterable[list[pa.Array]]) -> Iterator[Batch]:
    end = 1
    for columns in filter(None, batches):
        start, end = end, end + len(columns[0])
        decoded = (
            column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
            for column in columns
        )
        trimmed = [pc.utf8_trim_whitespace(column) if is_text(column) else column for column in decoded]
        yield Batch(trimmed, np.arange(start, end))


def open_statistics_file(path: Path, file_format: Format) -> NamedColumns:
    read = getattr(pyreadstat, STATISTICS_READERS[file_format])
    try:
        columns, metadata = read(io.BytesIO(_load_bytes(path)), output_format="dict")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(
            f"{path.name}: not a readable {file_format} file ({error}). Save it again."
        ) from None
    arrays = [
        build_array(_apply_value_labels(list(values), metadata.variable_value_labels.get(name, {})))
        for name, values in columns.items()
    ]
    labels = {name: label for name, label in metadata.column_names_to_labels.items() if label}
    return NamedColumns(file_format, list(columns), _number_rows([arrays]), labels)


def _apply_value_labels(values: list[Any], labels: dict[Any, str]) -> list[Any]:
    """Replace codes by their labels if all have one. In any other column, only missing-value codes apply."""
    if not labels:
        return values
    if labels.keys() >= {value for value in values if value is not None and value == value}:
        return [labels.get(value) for value in values]
    missing_codes = {code for code, label in labels.items() if _MISSING_LABEL.match(label)}
    return [None if value in missing_codes else value for value in values]


def open_arff(path: Path) -> NamedColumns:
    """SciPy's reader rejects string attributes and the stray tabs of published ARFF files."""
    names: list[str] = []
    rows: list[Row] = []
    with open_text(path, MAX_LOADED_BYTES) as stream:
        stripped = enumerate(map(str.strip, stream), 1)
        lines = ((number, line) for number, line in stripped if line and not line.startswith("%"))
        for _, line in lines:
            if match := re.match(r"""@attribute\s+(?:'([^']*)'|"([^"]*)"|([^\s{]+))""", line, re.I):
                names.append(match[1] or match[2] or match[3] or "")
            elif line.lower().startswith("@data"):
                break
        else:
            raise InputError(f"{path.name}: the ARFF file has no @data line.")
        for number, line in lines:
            if line.startswith("{"):
                raise InputError(f"{path.name}, row {number}: sparse ARFF is not read. Save it dense.")
            quote = '"' if re.search(r'(^|,)\s*"', line) else "'"
            cells = next(csv.reader([line], quotechar=quote, escapechar="\\", skipinitialspace=True))
            if len(cells) < len(names):
                raise InputError(
                    f"{path.name}, row {number}: found {len(cells)} cells for {len(names)} attributes."
                )
            rows.append(Row(number, ["" if cell.strip() == "?" else cell.strip() for cell in cells]))
    return NamedColumns("ARFF", names, iter([build_text_batch(rows, len(names), path.name)] if rows else []))
