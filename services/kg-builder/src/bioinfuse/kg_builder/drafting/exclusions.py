"""Detects columns that cannot be features: identifiers, sites, dates, free text and REDCap's own fields."""

import re
from collections import Counter
from itertools import islice

import numpy as np

from bioinfuse.kg_builder.drafting.values import get_distinct_values
from bioinfuse.shared.cohort.identifiers import is_identifier_name
from bioinfuse.shared.cohort.merging import EVENT_COLUMNS, REPEAT_COLUMNS
from bioinfuse.shared.io.names import normalize_name

MAX_CATEGORIES = 50
_SITE = re.compile(
    r"(site|cent(er|re)|hospital|clinic|dataset|cohort|batch|(redcap)?dataaccessgroup)(id|name|code)?"
)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(rf"\d+[./-]\d\d?[./-]\d+|\d\d?[ .-]+{_MONTH}[ ,-]+\d\d|{_MONTH} \d\d?,? \d\d", re.I)
_DATE_NAME = re.compile(r"(^|[\W_])(date|dob|timestamp)($|[\W_])", re.I)
_FORM_STATUSES = {"0.0", "1.0", "2.0", "incomplete", "unverified", "complete"}


def is_form_status(name: str, cells: Counter[str]) -> bool:
    """Return whether the column is REDCap's status of a form."""
    is_named = name.lower().endswith("_complete") or name.startswith("Complete?")
    return is_named and len(cells) < 7 and get_distinct_values(cells).keys() <= _FORM_STATUSES


def has_dates(name: str, cells: Counter[str]) -> bool:
    return all(map(_DATE.match, islice(cells, 1_000))) or (bool(_DATE_NAME.search(name)) and len(cells) > 2)


def get_exclusion_reason(name: str, cells: Counter[str], row_count: int, numeric: bool) -> str | None:
    """Return why the column must not be a feature, unless the user keeps it."""
    if is_identifier_name(name) and len(cells) > 2:
        return "its name marks an identifier."
    if _SITE.fullmatch(normalize_name(name)):
        return f'it names a site. To test on sites that the model has not seen, use --group "{name}".'
    if name in (*EVENT_COLUMNS, *REPEAT_COLUMNS) or is_form_status(name, cells):
        return "it is one of REDCap's own fields."
    if cells and has_dates(name, cells):
        return "it holds dates. Turn them into an age or a duration to use them."
    distinct_count = (
        len(cells) if numeric or len(cells) > 10 * MAX_CATEGORIES else len(get_distinct_values(cells))
    )
    if not numeric and (distinct_count > MAX_CATEGORIES or distinct_count > max(10, 0.5 * cells.total())):
        return "its text has too many different values, as an identifier or a free note has."
    if (
        numeric
        and distinct_count == row_count >= 20
        and all(cell.isascii() and cell.isdigit() for cell in cells)
    ):
        values = np.array(list(cells), np.float64)
        if np.median(values) >= 1e6 and values.max() < 100 * np.median(values):
            return "each row has its own long number, as with an identifier."
        if np.ptp(values) < 1.1 * len(values) or (np.diff(values) > 0).all():
            return "it numbers the rows, as an identifier does."
    return None
