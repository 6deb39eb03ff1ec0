"""Reads the column of texts to link."""

from pathlib import Path

from bioinfuse.shared.io.formats import detect_format, read_head
from bioinfuse.shared.io.names import normalize_name
from bioinfuse.shared.io.tables import Role, read_table


def read_texts(path: Path, column: str) -> list[str]:
    """Return one text for each row. An empty row between others is kept, so that the rows stay aligned."""
    roles = {"text": Role([], required=True, job_field="column", column=column)}
    first_line = read_head(path).decode(errors="replace").partition("\n")[0].strip().strip('"')
    # In a file of one column, spaces and commas are part of the texts.
    is_list = detect_format(path) == "text" and normalize_name(first_line) == normalize_name(column)
    table = read_table(path, roles, separator="\x1f") if is_list else read_table(path, roles)
    texts = table.get_strings("text")
    if len(table.header) == 1 and table.skipped.keys() <= {"empty"}:
        by_row = dict(zip(table.row_numbers.tolist(), texts, strict=True))
        texts = [by_row.get(row, "") for row in range(2 if is_list else min(by_row), max(by_row) + 1)]
        table.skipped["empty"] -= len(texts) - len(table)
    table.report(len(texts))
    return texts
