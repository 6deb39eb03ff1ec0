"""Delimited text. pyarrow parses the blocks that follow RFC 4180, and the `csv` module parses the others."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.files import get_uncompressed_name, open_text
from bioinfuse.shared.io.tables.sources import MAX_TABLE_BYTES, SAMPLE_ROWS, Batch, Grid, Row

# In order of preference, because decimal commas also split a semicolon-separated file evenly.
SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "pipe"}
BLOCK_CHARACTERS = 2**22
MAX_ROW_CHARACTERS = 2**24
# Skips whole cells, so that a tab inside a quoted cell is not taken for the start of another.
_TEXT_AFTER_QUOTED_CELL = re.compile(r'(?:(?:"(?:[^"]|"")*+" *|(?!")[^\t]*+)\t)*+"(?:[^"]|"")*+" *[^\t\n ]')

csv.field_size_limit(MAX_ROW_CHARACTERS)


def open_delimited(path: Path, separator: str | None = None) -> Grid:
    with open_text(path, MAX_TABLE_BYTES) as stream:
        lines = list(islice((line for line in _read_lines(stream, path.name) if line.strip()), SAMPLE_ROWS))
    separator = separator or _detect_separator(lines, get_uncompressed_name(path).suffix)
    width = Counter(_count_cells(lines, separator)).most_common(1)[0][0] if lines else 1
    with open_text(path, MAX_TABLE_BYTES) as stream:
        rows = _RowParser(stream, path.name, separator, width).parse_rows()
        sample = list(islice((row for row in rows if any(row.cells)), SAMPLE_ROWS))
    name = f"{SEPARATORS.get(separator, 'space')}-separated text"
    return Grid(name, sample, partial(_read_batches, path, separator, width), has_short_rows=True)


def _read_lines(stream: IO[str], source: str) -> Iterator[str]:
    while line := stream.readline(MAX_ROW_CHARACTERS):
        if len(line) == MAX_ROW_CHARACTERS:
            raise InputError(f"{source}: a line exceeds the limit of {MAX_ROW_CHARACTERS:,} characters.")
        yield line


def _count_cells(lines: list[str], separator: str) -> list[int]:
    if separator == " ":
        lines = [line.strip().replace("\t", " ") + "\n" for line in lines]
    with suppress(csv.Error):
        return [len(row) for row in csv.reader(lines, delimiter=separator, skipinitialspace=True) if row]
    return [1]


def _detect_separator(lines: list[str], suffix: str) -> str:
    """Return the separator that splits the largest fraction of `lines` into the same number of cells."""
    if lines and (declared := re.fullmatch(r'"?sep=([\t !#-~])"?\n', lines[0], re.I)):
        return declared[1]
    lines = [line for line in lines if not line.startswith(("#", "%"))] or lines
    if lines and re.fullmatch(r'"[^"]*"( "[^"]*")+\n?', lines[0]):
        return " "  # R's write.table, whose cells may contain any other separator

    def compute_agreement(separator: str) -> float:
        widths = _count_cells(lines, separator)
        return max(Counter(width for width in widths if width > 1).values(), default=0) / (len(widths) or 1)

    separator = max(SEPARATORS, key=compute_agreement)
    agreement, space_agreement = compute_agreement(separator), compute_agreement(" ")
    # Spaces also occur inside cells, so they need more evidence: a single column of names is a table too.
    if agreement < 0.5 and space_agreement >= 0.6 and space_agreement > agreement:
        phrase_count = sum(bool(re.fullmatch(r"[A-Za-z][a-z' -]+\n?", line)) for line in lines)
        if 2 * phrase_count <= len(lines) or (space_agreement == 1 and suffix not in (".csv", ".tsv")):
            return " "
    return separator if agreement else ","


class _RowParser:
    """Parses lines one row at a time, and detects a stray quotation mark that would merge several rows."""

    def __init__(self, stream: IO[str], source: str, separator: str, width: int) -> None:
        self.pending_lines: deque[str] = deque()
        self.row_number = 0
        self._lines, self._source = _read_lines(stream, source), source
        self._separator, self._width = separator, width

    def parse_rows(self, *, pending_only: bool = False) -> Iterator[Row]:
        while (self.pending_lines or not pending_only) and (line := self._take_line()):
            self.row_number += 1
            yield Row(self.row_number, [cell.strip() for cell in self._split_row(line)])

    def _take_line(self) -> str:
        return self.pending_lines.popleft() if self.pending_lines else next(self._lines, "")

    def _split_row(self, line: str) -> list[str]:
        separator = self._separator
        if separator == " ":
            line = line.strip().replace("\t", " ") + "\n"
        if '"' not in line or (line[0] == "#" and line.count('"') % 2):
            return line.split(None if separator == " " else separator)
        if separator in " \t" and re.fullmatch(r'(?:(?:"(?:\\"|[^"])*+"|[^"\s]++)\s?)++', line):
            line = line.replace('\\"', '""')  # R's write.table escapes with a backslash
        lines = [line]

        def generate_lines() -> Iterator[str]:
            yield line
            while following := self._take_line():
                lines.append(following)
                yield following
            raise csv.Error("it is never closed")

        try:
            cells = next(csv.reader(generate_lines(), delimiter=separator, skipinitialspace=True))
            if len(lines) > 1 and _are_separate_rows(lines, separator, self._width):
                raise csv.Error("it encloses the rows below it")
        except csv.Error as error:
            if separator != "\t":
                raise InputError(
                    f"{self._source}, row {self.row_number}: a quotation mark opens a cell, and {error}. "
                    "Close it, or remove it."
                ) from None
            # Most tab-separated files are written without quoting, so the mark is part of the text.
            self.pending_lines.extendleft(reversed(lines[1:]))
            return line.split(separator)
        if separator == "\t" and len(lines) == 1 and _TEXT_AFTER_QUOTED_CELL.match(line):
            return line.split(separator)  # as in: "Dominant" alleles
        return cells


def _are_separate_rows(lines: Iterable[str], separator: str, width: int) -> bool:
    """Return whether the lines of one quoted row are complete rows by themselves."""
    counts = [line.count(separator) + 1 for line in lines if line.strip()]
    if separator == "\t":
        return width > 1 and set(counts) == {width}
    # Running text contains commas, so two columns or two lines can match by chance.
    return (width > 2 or len(counts) > 4) and width > 1 and len(counts) > 2 and set(counts[1:]) == {width}


def _read_batches(
    path: Path, separator: str, usual_width: int, first_row: int, width: int
) -> Iterator[Batch]:
    with open_text(path, MAX_TABLE_BYTES) as stream:
        parser = _RowParser(stream, path.name, separator, usual_width)
        deque(islice(parser.parse_rows(), first_row - 1), maxlen=0)
        while block := "".join(parser.pending_lines) + _read_block(stream, path.name, width):
            parser.pending_lines.clear()
            if (columns := _parse_regular_block(block, separator, width)) is not None:
                start, parser.row_number = parser.row_number + 1, parser.row_number + len(columns[0])
                yield Batch(columns, np.arange(start, parser.row_number + 1))
            else:
                parser.pending_lines.extend(io.StringIO(block))
                yield build_text_batch(list(parser.parse_rows(pending_only=True)), width, path.name)


def _read_block(stream: IO[str], source: str, width: int) -> str:
    """Read whole lines, and if possible end outside a quoted cell."""
    lines = _read_lines(stream, source)
    parts = [stream.read(BLOCK_CHARACTERS * (1 + width // 800)), next(lines, "")]
    quote_count = sum(part.count('"') for part in parts if '"' in part)
    while quote_count % 2 and len(parts) < 1000 and (line := next(lines, "")):
        parts.append(line)
        quote_count += line.count('"')
    return "".join(parts)


def _parse_regular_block(block: str, separator: str, width: int) -> list[pa.Array] | None:
    """Parse a block with pyarrow. Return None if a row has another width or a quotation mark is irregular."""
    data, is_quoted = block.encode(), '"' in block
    if (is_quoted and not _has_regular_quotes(data, separator)) or (
        separator == " " and re.search(r"\t|  | \n|\n ", block)
    ):
        return None
    names = list(map(str, range(width)))
    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(data),
            arrow_csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
            arrow_csv.ParseOptions(
                delimiter=separator,
                quote_char=is_quoted and '"',
                newlines_in_values=is_quoted,
                ignore_empty_lines=False,
            ),
            arrow_csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    columns = [column.chunk(0) for column in table.columns]
    if is_quoted and block.count("\n") > len(table):
        # A line inside a cell that has as many separators as a row may be one. The row parser decides.
        other = f"[^\\n\\x{ord(separator):02x}]*"
        pattern = (
            "\t"
            if separator == "\t"
            else f"\\n{other}(\\x{ord(separator):02x}{other}){{{min(width - 1, 100)},}}(\\n|$)"
        )
        if any(pc.any(pc.match_substring_regex(column, pattern)).as_py() for column in columns):
            return None
    may_have_padding = " " in block or not block.isascii() or (separator != "\t" and "\t" in block)
    return [pc.utf8_trim_whitespace(column) for column in columns] if may_have_padding else columns


def _has_regular_quotes(data: bytes, separator: str) -> bool:
    """Return whether every quotation mark opens a cell, closes a cell, or is doubled inside one."""
    characters = np.frombuffer(b"\n" + data + b"\n", np.uint8)
    quotes = np.flatnonzero(characters == ord('"'))
    is_boundary = np.zeros(256, bool)
    is_boundary[list(f'\n"{separator}'.encode())] = True
    return len(quotes) % 2 == 0 and bool(
        is_boundary[characters[quotes[0::2] - 1]].all() and is_boundary[characters[quotes[1::2] + 1]].all()
    )


def build_text_batch(rows: list[Row], width: int, source: str) -> Batch:
    """Pad short rows with nulls. A row with a value beyond `width` is an error, unless it is a comment."""
    for number, cells in rows:
        if len(cells) > width and any(cells[width:]) and not cells[0].startswith("#"):
            raise InputError(
                f"{source}, row {number}: found {len(cells)} cells where the table has {width} columns. "
                "Remove notes beside and below the table, and quote cells that contain the separator."
            )
    padding = [None] * width
    columns = zip(
        *((cells + padding)[:width] if len(cells) != width else cells for _, cells in rows), strict=True
    )
    return Batch(
        [pa.array(column, pa.string()) for column in columns],
        np.array([row.number for row in rows], np.int64),
    )
