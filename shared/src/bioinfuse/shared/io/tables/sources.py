"""The two shapes in which a format delivers a table: a grid of cells, or columns that are already named."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

MAX_TABLE_BYTES = 16 * 2**30  # streamed formats
MAX_LOADED_BYTES = 2 * 2**30  # formats that are parsed whole
MAX_CELLS = 200_000_000
SAMPLE_ROWS = 200


class Row(NamedTuple):
    number: int  # from 1, as a spreadsheet shows it
    cells: list[str]


class Batch(NamedTuple):
    """Consecutive rows. In delimited text, a null is a cell that a short row lacks."""

    columns: list[pa.Array]
    row_numbers: NDArray[np.int64]


@dataclass(frozen=True)
class Grid:
    """Rows among which the header has yet to be found.

    `sample` holds the first non-empty rows. `read_batches(row_number, width)` yields the rows from that
    number on, with `width` columns.
    """

    format: str
    sample: list[Row]
    read_batches: Callable[[int, int], Iterator[Batch]]
    has_short_rows: bool = False  # whether a row can lack cells, as opposed to having empty ones


@dataclass(frozen=True)
class NamedColumns:
    format: str
    names: Sequence[str]
    batches: Iterator[Batch]
    labels: dict[str, str] = field(default_factory=dict)
