"""Finds the header in the first rows of a grid."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.cells import MISSING_MARKERS, is_number
from bioinfuse.shared.io.names import normalize_name
from bioinfuse.shared.io.tables.sources import Row

# The column names of a file without a header. A function gets the sampled rows from the first full one, and
# returns the names if that row is data, or None if it is a header. It may raise InputError.
type HeaderlessNames = Sequence[str] | Callable[[list[Row]], Sequence[str] | None]

MAX_LABEL_ROWS = 2
_COMMENT_MARKS = ("#", "%")
_VALUE_START = re.compile(r"[<>≤≥~]?=?\s*[-+−]?[\d.,]*\d(?![\d^*]|/[a-z])", re.I)
_MISSING_TEXT = re.compile(r"\W*(not |unk|no |miss|pend|refus|n/?[ad]\b|error|#)", re.I)
_RESULT_TEXT = re.compile(  # what stands in a column of measurements in place of a number
    r"[-+]?inf(inity)?|neg(ative)?|pos(itive)?|undetect\w+|normal|trace|nil|none|absent"
    r"|(below |[<>] ?)?(lod|ll?oq)|bdl",
    re.I,
)
_TABLE_CAPTION = re.compile(r"(supplementa\w+ )?table s?\d", re.I)


@dataclass(frozen=True)
class Header:
    names: list[str]
    first_data_row: int
    in_file: bool = True
    labels: dict[str, str] = field(default_factory=dict)
    skipped: Counter[str] = field(default_factory=Counter)


def normalize_column_name(name: str) -> str:
    return normalize_name(name, punctuation=".#()")


def count_known_names(row: Row, known: Collection[str]) -> int:
    """Single letters count only beside a longer name, because A, B and C are also values."""
    names = {name for cell in row.cells if len(cell) < 200 and (name := normalize_column_name(cell)) in known}
    return len(names) if any(len(name) > 1 for name in names) else 0


def mask_numbers(cell: str) -> str:
    """Return the same string for cells that differ only in their numbers, such as P7 and P12."""
    return re.sub(r"\d+([.,]\d+)?", "0", cell)


def _find_typical_cells(rows: Sequence[Row]) -> list[str]:
    """Return the cells of the first row that recur in their column, apart from their numbers."""
    body = [row for row in rows[1:] if row.cells != rows[0].cells]
    return [
        cell
        for index, cell in enumerate(rows[0].cells)
        if cell and mask_numbers(cell) in map(mask_numbers, _get_column(body, index))
    ]


def _count_filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _is_comment(row: Row) -> bool:
    return row.cells[0].startswith(_COMMENT_MARKS)


def _get_column(rows: Sequence[Row], index: int) -> list[str]:
    return [row.cells[index] for row in rows if index < len(row.cells)]


def _is_numeric_column(cells: list[str]) -> bool:
    values = [cell for cell in cells if cell not in MISSING_MARKERS]
    return bool(values) and sum(bool(_VALUE_START.match(cell)) for cell in values) >= 0.8 * len(values)


def _is_label(cell: str) -> bool:
    return cell not in MISSING_MARKERS and not (
        _VALUE_START.match(cell) or _MISSING_TEXT.match(cell) or _RESULT_TEXT.fullmatch(cell)
    )


def has_header_shape(rows: Sequence[Row]) -> bool:
    """Return whether the first row has a word above a column of numbers."""
    return any(
        _is_label(cell)
        and (values := [value for value in _get_column(rows[1:], index) if value not in MISSING_MARKERS])
        and all(map(is_number, values))
        for index, cell in enumerate(rows[0].cells)
    )


def find_first_full_row(sample: list[Row]) -> int:
    """Return the index of the first row that is no title or comment."""
    rows = [row for row in sample if not _is_comment(row)] or sample
    usual_count = Counter(map(_count_filled, reversed(rows))).most_common(1)[0][0]
    first = next(row for row in rows if 2 * _count_filled(row) > usual_count)
    # The header of row names and one column is half empty.
    return sample.index(rows[0] if len(rows[0].cells) == 2 and not rows[0].cells[0] else first)


def find_header(
    sample: list[Row], known: Collection[str], headerless: HeaderlessNames, source: str
) -> Header:
    """`known` holds normalized names that the header may have."""
    first_full = find_first_full_row(sample)
    index = _find_known_header(sample, known, first_full)
    if index is None and not callable(headerless):
        index = _find_commented_header(sample, first_full)
    if index is None:
        if names := _get_headerless_names(sample, first_full, headerless, source):
            first_data = next(
                i
                for i in range(first_full + 1)
                if i == first_full
                or _is_numeric_row(sample[i])
                or _is_marked_data_row(sample[i:], len(names))
            )
            skipped = Counter({"title or comment": first_data})
            return Header(list(names), sample[first_data].number, in_file=False, skipped=+skipped)
        index = _find_unknown_header(sample, first_full)
    names, body = _complete_names(sample, index), sample[index + 1 :]
    labels: dict[str, str] = {}
    if index >= 4 and all(
        _is_comment(row) and len(row.cells) == len(names) for row in sample[index - 4 : index]
    ):
        labels = dict(
            zip(names, (cell.removeprefix("#") for cell in sample[index - 4].cells), strict=True)
        )  # cBioPortal
    skipped, last_row = Counter({"title or comment": index}), sample[index]
    while len(body) > 2 and skipped["column labels"] < MAX_LABEL_ROWS and _is_label_row(body, names):
        is_detached = (
            last_row.number + 1 < body[0].number == body[1].number - 1
            and _count_filled(body[0]) >= len(names)
            and count_known_names(last_row, known) < 2
        )
        last_row, *body = body
        if is_detached or _TABLE_CAPTION.match(names[0]):  # the supposed header was a title
            names = last_row.cells
            skipped["title or comment"] += 1
            continue
        has_groups = len(set(names)) < len(names) == len(set(last_row.cells)) and all(names[1:])
        if has_groups or any(
            cell and not name for name, cell in zip(names[1:], last_row.cells[1:], strict=False)
        ):
            names = _join_header_rows(names, last_row.cells)
        else:
            labels = {name: cell for name, cell in zip(names, last_row.cells, strict=False) if cell} | labels
        skipped["column labels"] += 1
    # Below a header of several rows, pandas writes the index's name in a row of its own.
    if (index or skipped["column labels"]) and not names[0] and len(body) > 1:
        index_name, *other_cells = body[0].cells
        if not any(other_cells) and not _find_typical_cells(body) and not _is_comment(body[0]):
            names[0], last_row = index_name, body.pop(0)
            skipped["column labels"] += 1
    width = max(len(row.cells) for row in [Row(0, names), *body] if not any(row.cells[len(names) :]))
    return Header(names + [""] * (width - len(names)), last_row.number + 1, labels=labels, skipped=+skipped)


def _find_known_header(sample: list[Row], known: Collection[str], first_full: int) -> int | None:
    """Return the index of the row with the most known names, unless that row is among the data."""
    counts = [count_known_names(row, known) for row in sample]

    def is_above_data(index: int) -> bool:
        # A block of "Study: ..." lines or a row of column groups can precede a header, but few full rows can.
        filled_count = _count_filled(sample[index])
        full_count = sum(_count_filled(row) >= filled_count for row in sample[first_full:index])
        return index <= first_full + 1 or full_count <= (MAX_LABEL_ROWS if counts[index] > 2 else 0)

    candidates = [
        index
        for index, row in enumerate(sample)
        if counts[index] > 1 and is_above_data(index) and 2 * len(row.cells) > len(sample[first_full].cells)
    ]
    if candidates:
        return max(candidates, key=lambda index: (counts[index], not _is_comment(sample[index])))
    return None


def _find_unknown_header(sample: list[Row], first_full: int) -> int:
    """A title can fill most of a narrow table's cells, but then a complete row of names follows it."""
    index = first_full
    while index + 2 < len(sample) and _count_filled(sample[index + 1]) > _count_filled(sample[index]):
        names = sample[index + 1].cells
        is_complete = len(set(names) - {""}) >= _count_filled(sample[index + 2])
        if not (
            is_complete
            and all(_is_label(name) for name in names if name)
            and has_header_shape(sample[index + 1 :])
        ):
            break
        index += 1
    return index


def _find_commented_header(sample: list[Row], first_full: int) -> int | None:
    """NumPy and many databases write the header as a comment, such as `#age,sex`."""
    if not first_full or not _is_comment(comment := sample[first_full - 1]):
        return None
    cells = sample[first_full].cells
    is_data = (any(map(is_number, cells)) and has_header_shape(sample[first_full - 1 :])) or (
        len(cells) > 1
        and _find_typical_cells(sample[first_full:])
        and not has_header_shape(sample[first_full:])
    )
    return first_full - 1 if is_data and len(comment.cells) == len(cells) else None


def _is_numeric_row(row: Row) -> bool:
    return (
        not _is_comment(row)
        and _count_filled(row) > 1
        and 2 * sum(map(is_number, row.cells)) > _count_filled(row)
    )


def _is_marked_data_row(rows: list[Row], width: int) -> bool:
    """Return whether the first row only starts like a comment, as the question "% of water in bone?" does."""
    cells = rows[0].cells
    return len(cells) == width > 3 and len(cells[0]) > 1 and _ends_with_letter_code(rows)


def _ends_with_letter_code(rows: list[Row]) -> bool:
    """Return whether every row ends with one capital letter, such as an answer's."""
    return all(re.fullmatch("[A-Z]", row.cells[-1]) for row in rows)


def _get_headerless_names(
    sample: list[Row], first_full: int, headerless: HeaderlessNames, source: str
) -> Sequence[str] | None:
    row = sample[first_full]
    if callable(headerless):
        return headerless([row for row in sample[first_full:] if not _is_comment(row)] or [row])
    is_data = (_is_numeric_row(row) and not any(map(_is_label, row.cells))) or (
        len(_find_typical_cells(sample[first_full:])) == _count_filled(row) > 1
    )
    fits = headerless and len(row.cells) >= len(headerless) and not any(row.cells[len(headerless) :])
    if fits and (is_data or not has_header_shape(sample[first_full:])):
        return headerless
    if is_data and row.cells[0]:
        expected = f" Without one, the file must have the {len(headerless)} columns {', '.join(headerless)}."
        raise InputError(
            f"{source}, row {row.number}: found {len(row.cells)} values where a header was expected. "
            f"Add a row that names the columns.{expected if headerless else ''}"
        )
    return None


def _complete_names(sample: list[Row], index: int) -> list[str]:
    names = list(sample[index].cells)
    if len(names[0]) > 1 and names[0][0] == "#":
        names[0] = names[0][1:].strip()
    elif names[0] == "#" and index + 1 < len(sample) and len(sample[index + 1].cells) == len(names) - 1:
        del names[0]  # "# source target" in space-separated text
    body = [row for row in sample[index + 1 :] if not _is_comment(row)]
    # R's write.table gives its column of row names no header cell.
    if (
        body
        and all(len(row.cells) == len(names) + 1 for row in body)
        and any(row.cells[-1] for row in body)
        and len(set(_get_column(body, 0))) == len(body)
    ):
        return ["", *names]
    # In a header of two rows, a cell that spans both has its text in the upper one.
    if index and "" in names and _count_filled(above := sample[index - 1]) > 1 and not _is_comment(above):
        return [name or upper for name, upper in zip_longest(names, above.cells[: len(names)], fillvalue="")]
    return names


def _is_label_row(rows: list[Row], names: list[str]) -> bool:
    """Return whether the first row describes the columns, as labels, units or a second header row do."""
    cells = [cell if cell.strip("-–:=") else "" for cell in rows[0].cells]  # a dash stands for "no unit"
    if not any(cells):
        return True
    if cells[: len(names)] == names or any(map(is_number, cells)) or _ends_with_letter_code(rows):
        return False
    columns = [(cell, _get_column(rows[1:], index)) for index, cell in enumerate(cells) if cell]
    if any(cell in column for cell, column in columns):
        return False
    if any(re.fullmatch(r"[A-Za-z_-]+\d+", cell) for cell in _find_typical_cells(rows)):
        return False  # the row has an identifier like those below it
    above_numbers = [cell for cell, column in columns if _is_numeric_column(column)]
    return (
        (len(above_numbers) > 1 or len(columns) == len(above_numbers) == 1)
        and not any(map(_VALUE_START.match, above_numbers))
        and 2 * sum(map(_is_label, above_numbers)) > len(above_numbers)
    )


def _join_header_rows(upper: list[str], lower: list[str]) -> list[str]:
    """A merged cell above `systolic` and `diastolic` has its text in the first of its columns."""
    names, group = [], ""
    for top, bottom in zip_longest(upper, lower, fillvalue=""):
        group = top or group
        names.append(f"{group} {bottom}".strip() if bottom else top)
    return names
