"""Drafts the mapping entry of a numeric or categorical column."""

import re
from collections import Counter

import numpy as np

from bioinfuse.kg_builder.drafting.matching import TermMatcher
from bioinfuse.kg_builder.drafting.values import (
    NEGATIVE_VALUES,
    POSITIVE_VALUES,
    SENTINELS,
    get_distinct_values,
)
from bioinfuse.shared.cohort import Column, Value
from bioinfuse.shared.cohort.cells import normalize_unit, select_part, split_measurement
from bioinfuse.shared.cohort.column_types import TICKED_VALUES
from bioinfuse.shared.io.cells import is_number, parse_number
from bioinfuse.shared.io.names import normalize_name

_ABBREVIATED_VALUES = {"y": "yes", "n": "no", "m": "male", "f": "female"}
_ROLES = {"age": "age", "ageyears": "age", "ageinyears": "age", "sex": "sex", "gender": "sex"}


def is_pair_column(cells: Counter[str]) -> bool:
    """Return whether the cells are pairs of numbers, such as blood pressures like 120/80."""
    pair_count = sum(count for cell, count in cells.items() if select_part(cell, 1) != cell)
    return len(cells) > 5 and pair_count >= 0.9 * cells.total() and not any(map(is_number, cells))


def draft_pair_columns(name: str, cells: Counter[str], decimal: str) -> dict[str, Column]:
    pairs = [
        [parse_number(re.sub(r"[^\d.,].*", "", select_part(c, part)), decimal) or 0 for part in (1, 2)]
        for c in cells
    ]
    first, second = np.median(pairs, axis=0)
    suffixes = ("systolic", "diastolic") if 80 < first < 200 and 40 < second < first else ("1", "2")
    columns = {}
    for part, suffix in enumerate(suffixes, 1):
        parts = Counter[str]()
        for cell, count in cells.items():
            parts[select_part(cell, part)] += count
        column = draft_number_column(name, parts, decimal, [])
        columns[f"{name} {suffix}"] = column.model_copy(update={"sources": [name], "part": part})
    return columns


def list_units(cells: Counter[str]) -> list[str]:
    """Return the different units in `cells`, the most frequent first."""
    units: dict[str, str] = {}
    for cell, _ in cells.most_common():
        may_have_unit = not cell[-1].isdigit() or "/" in cell or "^" in cell
        if may_have_unit and (measurement := split_measurement(cell)) and measurement.unit:
            units.setdefault(normalize_unit(measurement.unit), measurement.unit)
    return list(units.values())


def draft_number_column(name: str, cells: Counter[str], decimal: str, notices: list[str]) -> Column:
    """Return the column without bins."""
    values: dict[str, float] = {}
    censored = []
    for cell in cells:
        if (value := parse_number(cell, decimal)) is not None:
            values[cell] = value
        elif (measurement := split_measurement(cell)) and (
            value := parse_number(measurement.number, decimal)
        ) is not None:
            values[cell] = value
            censored += [cell] if measurement.operator else []
    regular_values = [value for value in values.values() if value not in SENTINELS] or [0]
    low, high = min(regular_values), max(regular_values)
    missing_markers = [
        cell
        for cell in cells
        if cell not in values
        or (
            values[cell] in SENTINELS
            and is_number(cell)
            and (values[cell] < 0 <= low or values[cell] > 3 * high - 2 * low)
        )
    ]
    if missing_markers:
        notices.append(
            f'"{name}": {", ".join(missing_markers[:10])} will count as missing. '
            "Correct the table if that is wrong."
        )
    if censored:
        notices.append(f'"{name}": censored values ({", ".join(censored[:10])}) are read as their limits.')
    return Column(type="number", missing=missing_markers, unit=next(iter(list_units(cells)), ""))


def is_tick_box(cells: Counter[str], blank_count: int) -> bool:
    """Return whether the column has one value that means yes, and is otherwise empty."""
    return (
        blank_count > 0 and 0 < len(cells) < 6 and get_distinct_values(cells).keys() <= TICKED_VALUES | {"+"}
    )


def draft_category_column(name: str, cells: Counter[str], blank_count: int, matcher: TermMatcher) -> Column:
    names, blank = get_distinct_values(cells), ""
    spellings = {
        full_form: [names.pop(key)]
        for key, full_form in _ABBREVIATED_VALUES.items()
        if key in names and full_form in names
    }
    for key in [key for key in names if key.endswith(".") and key[:-1] in names]:  # "male." is "male"
        spellings.setdefault(key[:-1], []).append(names.pop(key))
    if is_tick_box(cells, blank_count):
        blank, (key, *other_keys) = "no", names
        spellings = {"no": ["0"], key: [*spellings.get(key, []), *(names[other] for other in other_keys)]}
        names = {"no": "no", key: names[key]}
    positive_values = POSITIVE_VALUES | TICKED_VALUES
    is_boolean = (
        len(names) == 2 and len(names.keys() & positive_values) == len(names.keys() & NEGATIVE_VALUES) == 1
    )
    values = {}
    for key, text in names.items():
        term = None
        if not is_number(text):
            term = matcher.match_exact(f"{text} {name}", f"{name} {text}")
            term = term or (None if key in positive_values | NEGATIVE_VALUES else matcher.match_exact(text))
        # In a boolean column, the positive value is linked to the column's own term.
        if is_boolean and key in positive_values and not get_role(name):
            term = term or matcher.match_name(name)
        values[text] = Value(spellings=spellings.get(key, []), terms=[term] if term else [])
    return Column(type="category", values=values, blank=blank)


def get_role(name: str) -> str | None:
    return _ROLES.get(re.sub(r"\W", "", normalize_name(name)))


def add_metadata(column: Column, name: str, label: str, matcher: TermMatcher) -> Column:
    """Add the role, the term and the label. `label` is the file's own description of the column."""
    term = matcher.match_name(name) or (matcher.match_name(label) if label else None)
    label = label if normalize_name(label) != normalize_name(name) else ""
    return column.model_copy(
        update={
            "role": get_role(name) or get_role(label),
            "terms": [term] if term else [],
            "label": label or (matcher.get_label(term) if term else ""),
        }
    )
