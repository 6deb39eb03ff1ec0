"""Removes the rows that are not data: empty rows, comments, repeated headers, totals and footnotes."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.cells import convert_to_text, is_number, is_text
from bioinfuse.shared.io.names import normalize_name
from bioinfuse.shared.io.tables.header import Header
from bioinfuse.shared.io.tables.sources import Batch

MAX_FOOTER_ROWS = 20
MAX_FOOTER_BYTES = 2**20
_AMBIGUOUS_TITLES = {"mean", "average", "median", "sd"}  # also a rating, a nerve, a state and a response
_TOTAL_TITLES = {"total", "totals", "grandtotal", "sum", *_AMBIGUOUS_TITLES}


def _convert_mask(mask: pa.Array) -> NDArray[np.bool_]:
    return np.asarray((mask.fill_null(False) if mask.null_count else mask).to_numpy(zero_copy_only=False))


def _drop_rows(batch: Batch, mask: NDArray[np.bool_], reason: str, skipped: Counter[str]) -> Batch:
    if not (count := int(np.count_nonzero(mask))):
        return batch
    skipped[reason] += count
    return Batch([column.filter(~mask) for column in batch.columns], batch.row_numbers[~mask])


def _match_rows(batch: Batch, cells: list[str]) -> NDArray[np.bool_]:
    """Return which rows equal `cells`, where "" also matches null. Usually the first column settles it."""
    mask = np.ones(len(batch.row_numbers), bool)
    for column, cell in zip(batch.columns, cells, strict=True):
        if not mask.any():
            break
        is_equal = _convert_mask(pc.equal(column, cell)) if is_text(column) else np.zeros_like(mask)
        mask &= is_equal if cell or not column.null_count else is_equal | _convert_mask(column.is_null())
    return mask


def drop_empty_rows(batch: Batch, skipped: Counter[str]) -> Batch:
    return _drop_rows(batch, _match_rows(batch, [""] * len(batch.columns)), "empty", skipped)


def clean_grid(
    batches: Iterator[Batch], header: Header, skipped: Counter[str], *, comments: bool
) -> Iterator[Batch]:
    def clean(batch: Batch) -> Batch:
        batch = drop_empty_rows(batch, skipped)
        if comments and is_text(batch.columns[0]):
            batch = _drop_rows(
                batch, _convert_mask(pc.starts_with(batch.columns[0], "#")), "title or comment", skipped
            )
        return (
            _drop_rows(batch, _match_rows(batch, header.names), "repeated header", skipped)
            if header.in_file
            else batch
        )

    nonempty = (batch for batch in map(clean, batches) if len(batch.row_numbers))
    if (batch := next(nonempty, None)) is None:
        return
    for following in nonempty:
        # The size test keeps batches of a few very long rows from being joined without bound.
        if (
            len(following.row_numbers) > MAX_FOOTER_ROWS
            or sum(column.nbytes for column in following.columns) > MAX_FOOTER_BYTES
        ):
            yield batch
            batch = following
        else:  # the footer may start in the previous batch
            columns = list(map(pa.concat_arrays, zip(batch.columns, following.columns, strict=True)))
            batch = Batch(columns, np.append(batch.row_numbers, following.row_numbers))
    yield _drop_footer(batch, skipped)


def _drop_footer(batch: Batch, skipped: Counter[str]) -> Batch:
    """The first row always stays: a table has no totals without rows, so a lone row is one to predict."""
    row_count = len(batch.row_numbers)
    tail = [
        convert_to_text(column[max(1, row_count - MAX_FOOTER_ROWS) :]).to_pylist() for column in batch.columns
    ]
    for cells in reversed(list(zip(*tail, strict=True))):
        index, title = next(((index, cell) for index, cell in enumerate(cells) if cell), (0, ""))
        values, above = [cell for cell in cells[index + 1 :] if cell], batch.columns[index][: row_count - 1]
        if normalize_name(title, ":") in _TOTAL_TITLES and all(map(is_number, values)):
            # "Average" is a category, not a title, if a row above has it.
            if pc.any(pc.equal(pc.utf8_lower(convert_to_text(above)), title.lower())).as_py():
                break
            if title.lower() in _AMBIGUOUS_TITLES and _matches_rows_above(cells, batch, row_count - 1):
                break
            skipped["total"] += 1
        elif len(cells) > 1 and not values and _is_note(title, above):
            skipped["note below the table"] += 1
        else:
            break
        row_count -= 1
    return Batch([column[:row_count] for column in batch.columns], batch.row_numbers[:row_count])


def _matches_rows_above(cells: tuple[str, ...], batch: Batch, row_count: int) -> bool:
    """Return whether each cell is of a kind (empty, word, integer, ...) that its column already has."""

    def get_kind(cell: str) -> tuple[bool, ...]:
        return bool(cell), any(map(str.isdigit, cell)), is_number(cell), cell.isdecimal()

    return all(
        get_kind(cell) in map(get_kind, convert_to_text(column[: min(row_count, 1000)]).to_pylist())
        for cell, column in zip(cells, batch.columns, strict=True)
    )


def _is_note(text: str, column: pa.Array) -> bool:
    """Return whether `text` is a phrase, at the end of a column whose cells are not."""
    cells = convert_to_text(column[:100]).to_pylist()
    if re.fullmatch("[a-z ]+", text) and all(re.fullmatch("[a-z ]+", cell) for cell in cells):
        return False
    phrase_count = sum(" " in cell for cell in cells)
    return bool(re.search(r"^[#*(`]|\w\W? +\w", text)) and phrase_count <= len(cells) // 5


def reject_short_rows(batches: Iterator[Batch], names: list[str], source: str) -> Iterator[Batch]:
    """A row that lacks cells is an error, because any one of them may be the missing one."""
    width = max((index for index, name in enumerate(names) if name), default=0) + 1
    for batch in batches:
        if batch.columns[width - 1].null_count:
            row = int(_convert_mask(batch.columns[width - 1].is_null()).argmax())
            cell_count = sum(column[row].is_valid for column in batch.columns)
            raise InputError(
                f"{source}, row {batch.row_numbers[row]}: found {cell_count} cell(s) where the table has "
                f"{width} columns. Use one separator throughout, and remove notes between the rows."
            )
        yield batch
