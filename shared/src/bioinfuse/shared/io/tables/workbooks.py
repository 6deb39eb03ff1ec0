"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
lazy import openpyxl
lazy from python_calamine import CalamineError, CalamineWorkbook

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.cells import build_array, format_cell
from bioinfuse.shared.io.files import open_bytes
from bioinfuse.shared.io.tables.sources import MAX_LOADED_BYTES, SAMPLE_ROWS, Batch, Grid, Row

# The library allocates a sheet's whole bounding box, at 32 bytes a cell.
MAX_EMPTY_CELLS = 5_000_000

type Sheet = Sequence[Sequence[object]]


def open_sheets(path: Path, *, as_displayed: bool = False) -> dict[str, Grid]:
    """Return the non-empty sheets by name. With `as_displayed`, numbers are text in their cell's format."""
    with open_bytes(path, MAX_LOADED_BYTES) as stream:
        data = io.BytesIO(stream.read())
    try:
        is_xlsx = zipfile.is_zipfile(data) and _check_archive(data, path.name)
        data.seek(0)
        workbook = CalamineWorkbook.from_filelike(data)
        sheets = {
            name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False, empty_as_none=True
            )
            for name in workbook.sheet_names
        }
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{path.name}: not a readable workbook ({error}). Save it again.") from None
    if as_displayed and is_xlsx:
        for worksheet in openpyxl.load_workbook(data, read_only=True, data_only=True).worksheets:
            worksheet.reset_dimensions()
            for values, cells in zip(sheets[worksheet.title], worksheet.iter_rows(), strict=False):
                for index, cell in enumerate(cells[: len(values)]):
                    if type(cell.value) in (int, float):
                        values[index] = _format_as_displayed(cell.value, cell.number_format)
    grids = {name: _build_grid(name, rows) for name, rows in sheets.items()}
    return {name: grid for name, grid in grids.items() if grid.sample}


def _check_archive(data: io.BytesIO, source: str) -> bool:
    """Reject a workbook that would exhaust memory, and return whether it is an .xlsx file."""
    with zipfile.ZipFile(data) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_LOADED_BYTES:
            raise InputError(f"{source}: unpacks to more than 2 GiB. Save it as CSV or Parquet.")
        sheet_names = [name for name in archive.namelist() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name)]
        for name in sheet_names:
            # Self-closing cells hold only a style, and do not extend the bounding box.
            cells = re.findall(
                rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,7})"[^>]*(?<!/)>', archive.read(name)
            )
            if not cells:
                continue
            letters = max({column for column, _ in cells}, key=lambda column: (len(column), column))
            width = sum((letter - ord("@")) * 26**power for power, letter in enumerate(reversed(letters)))
            height = max(int(row) for _, row in cells)
            if width * height > MAX_EMPTY_CELLS + 4 * len(cells):
                raise InputError(
                    f"{source}: a sheet has {len(cells):,} values but extends to cell "
                    f"{letters.decode()}{height}, "
                    f"past the limit of {MAX_EMPTY_CELLS:,} empty cells. Delete the stray cell, or save "
                    "as CSV."
                )
    return bool(sheet_names)


def _format_as_displayed(value: float, number_format: str) -> str:
    pattern = re.fullmatch(r"([#,]*)0(?:\.(0+))?\s?(%?)", number_format.partition(";")[0])
    if not pattern:
        return format_cell(float(f"{value:.15g}"))
    grouping, decimals, percent = pattern.groups("")
    return format(value, f"{',' * (',' in grouping)}.{len(decimals)}{percent or 'f'}")


def _build_grid(name: str, rows: Sheet) -> Grid:
    text_rows = (Row(number, list(map(format_cell, row))) for number, row in enumerate(rows, 1))
    sample = list(islice((row for row in text_rows if any(row.cells)), SAMPLE_ROWS))
    return Grid(f'workbook, sheet "{name}"', sample, partial(_read_batches, rows))


def _read_batches(rows: Sheet, first_row: int, width: int) -> Iterator[Batch]:
    columns = [
        build_array([(value.strip() or None) if isinstance(value, str) else value for value in column])
        for column in zip(*rows[first_row - 1 :], strict=True)
    ]
    if columns:
        yield Batch(columns[:width], np.arange(first_row, len(rows) + 1))
