"""The outcome column: its type, and its positive class or event."""

import re
from collections import Counter

import numpy as np

from bioinfuse.kg_builder.drafting.columns import is_tick_box, list_units
from bioinfuse.kg_builder.drafting.matching import TermMatcher
from bioinfuse.kg_builder.drafting.values import (
    DEATH_VALUES,
    NEGATIVE_VALUES,
    NO_VALUES,
    POSITIVE_VALUES,
    SENTINELS,
    UNKNOWN_MARKERS,
    YES_VALUES,
    count_values,
    get_distinct_values,
    is_numeric,
)
from bioinfuse.shared.cohort import Outcome
from bioinfuse.shared.cohort.categories import normalize_category
from bioinfuse.shared.cohort.cells import Categorical
from bioinfuse.shared.cohort.follow_up import split_words
from bioinfuse.shared.cohort.schema import MAX_CLASSES
from bioinfuse.shared.contracts.graph import DraftOptions
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.cells import is_number, parse_number
from bioinfuse.shared.io.names import normalize_name
from bioinfuse.shared.io.tables import Table

MAX_NUMERIC_CLASSES = 20
_CLASS_NAME = re.compile(r"\b(diagnos|disease|class|label|type|dx|icd|omim|code)")
_EVENT_FREE_NAME = re.compile(r"(is )?(censored|cnsr|alive|survived|living)")


def draft_outcome(table: Table, options: DraftOptions, matcher: TermMatcher) -> tuple[Outcome, str]:
    """Return the outcome and its notice. The columns that `options` names must be spelled as in `table`."""
    name, column = options.outcome, Categorical.from_array(table.columns[table.header.index(options.outcome)])
    cells = count_values(column)
    names, location = get_distinct_values(cells), f'{table.source}, column "{name}"'
    unknown_keys = [
        key
        for key, text in names.items()
        if normalize_name(text) in UNKNOWN_MARKERS or parse_number(text) in SENTINELS
    ]
    unknown = [names.pop(key) for key in unknown_keys] if len(names) - len(unknown_keys) >= 2 else []
    row_counts = Counter[str]()
    for cell, count in cells.items():
        if normalize_category(cell) in names:
            row_counts[normalize_category(cell)] += count
    fields: dict[str, object] = {"column": name, "missing": unknown, "label": table.labels.get(name, "")}
    unknown_notice = f" Rows with {', '.join(unknown)} have no outcome." if unknown else ""
    has_blank_negatives = "" in column.names and (
        is_tick_box(cells, 1) or (len(names) == 1 and names.keys() <= POSITIVE_VALUES)
    )
    if len(names) < 2 and not has_blank_negatives:
        raise InputError(f"{location}: found {len(names):,} different value(s), and expected two or more.")
    preview = ", ".join(list(names.values())[:10])
    for value in options.positive:
        if _find_value(value, names) is None:
            raise InputError(
                f'{location}: no row has the positive value "{value}". The values are {preview}.'
            )
    is_yes_no = names.keys() <= YES_VALUES | NO_VALUES
    if options.type == "multiclass" or not (
        options.positive or options.time or options.type or len(names) <= 2 or is_yes_no
    ):
        _check_classes(names, row_counts, options, location)
        return Outcome.model_validate(fields | {"type": "multiclass", "classes": list(names.values())}), (
            f'"{name}" has {len(names):,} classes ({preview}{", …" * (len(names) > 10)}), so the study is '
            f"multiclass. For one class against the others, use --positive.{unknown_notice}"
        )
    if options.positive:
        positive_keys, reason = [_find_value(value, names) for value in options.positive], "as asked"
    elif has_blank_negatives:
        positive_keys, reason = list(names), "the only value"
    else:
        positive_keys, reason = _infer_positive_class(table, column, row_counts, options, location)
    positives = [text for key, text in names.items() if key in positive_keys]
    negatives = [text for key, text in names.items() if key not in positive_keys]
    if not negatives and not has_blank_negatives:
        raise InputError(f"{location}: --positive names every value, so no row is negative.")
    term = matcher.match_name(name) or (
        None if positive_keys[0] in POSITIVE_VALUES else matcher.match_name(positives[0])
    )
    fields |= {"positive": positives, "negative": negatives, "terms": [term] if term else []}
    fields["label"] = fields["label"] or (matcher.get_label(term) if term else "")
    fields["blank"] = "negative" if has_blank_negatives else "unknown" if options.type == "binary" else None
    if options.time:
        times = count_values(Categorical.from_array(table.columns[table.header.index(options.time)]))
        if not is_numeric(times):
            raise InputError(
                f'{table.source}, column "{options.time}": expected follow-up times as numbers. '
                "Turn dates into the days from each patient's baseline."
            )
        fields |= {"type": "survival", "time": options.time, "unit": next(iter(list_units(times)), "")}
    count = sum(row_counts[key] for key in row_counts if key in positive_keys)
    return Outcome.model_validate(fields), (
        f'The {"event" if options.time else "positive class"} of "{name}" is {", ".join(positives)} '
        f"({count:,} rows), "
        f"{reason}; {', '.join(negatives[:10]) or 'an empty cell'} is "
        f"{'censored' if options.time else 'negative'}."
        + ("" if options.positive else " Use --positive to change that.")
        + unknown_notice
    )


def _find_value(value: str, names: dict[str, str]) -> str | None:
    """Return the key of `value`. `1` and `DECEASED` both find cBioPortal's `1:DECEASED`."""
    key = normalize_category(value)
    matches = [other for other, text in names.items() if key in map(normalize_category, text.split(":", 1))]
    return key if key in names else matches[0] if len(matches) == 1 else None


def _check_classes(
    names: dict[str, str], row_counts: Counter[str], options: DraftOptions, location: str
) -> None:
    is_named = options.type or _CLASS_NAME.search(split_words(options.outcome))
    is_measurement = len(names) > MAX_NUMERIC_CLASSES and all(map(is_number, names))
    is_scattered = len(names) > max(10, row_counts.total() / 2)
    if len(names) > MAX_CLASSES or ((is_measurement or is_scattered) and not is_named):
        raise InputError(
            f"{location}: found {len(names):,} different values, as a measurement or an identifier "
            "has. Give a "
            f"column of classes. With --type multiclass, up to {MAX_CLASSES:,} values are read as classes."
        )


def _infer_positive_class(
    table: Table, column: Categorical, row_counts: Counter[str], options: DraftOptions, location: str
) -> tuple[list[str | None], str]:
    """Return the normalized positive values, and the reason for the choice."""
    keys = sorted(row_counts)
    negatives = {
        key for key in keys for other in keys if re.fullmatch(rf"(no|not|non|un){re.escape(other)}", key)
    }
    negatives = negatives or {key for key in keys if key in NEGATIVE_VALUES or key.startswith("0:")}
    if keys == ["f", "m"]:
        negatives = set()
    positives = [key for key in keys if key not in negatives]
    if (
        len(positives) > 1
        and len(keys) > 2
        and not (set(positives) <= DEATH_VALUES or set(positives) <= YES_VALUES)
    ):
        consequence = "the others count as censored" if options.time else "the others are negative"
        values = ", ".join(list(get_distinct_values(count_values(column)).values())[:10])
        raise InputError(
            f"{location}: has the values {values}. Name the event with --positive; {consequence}."
        )
    words = split_words(options.outcome)
    if options.time and negatives and set(keys) <= YES_VALUES | NO_VALUES:
        # "cens" is 1 for an event in some tables, and for censoring in others. The longest times are
        # censored.
        is_ambiguous = words.startswith("cens")
        if _EVENT_FREE_NAME.fullmatch(words) or (
            is_ambiguous and _is_usual_at_end(table, options.time, column, set(positives))
        ):
            return list(negatives), "since the column marks the patients without an event"
    if negatives and positives:
        return list(positives), "since the other values denote absence"
    if all(map(is_number, keys)):
        return [max(keys, key=float)], "the higher number"
    if (matches := POSITIVE_VALUES & set(keys)) and len(matches) < len(keys):
        return list(matches), "since it denotes presence"
    return [min(keys, key=row_counts.__getitem__)], "the rarest value"


def _is_usual_at_end(table: Table, time: str, column: Categorical, keys: set[str]) -> bool:
    """Return whether `keys` are more frequent among the longest times than among the shortest."""
    times = Categorical.from_array(table.columns[table.header.index(time)])
    values = np.array([parse_number(text.replace(",", ".")) for text in times.names], np.float64)[
        times.indices
    ]
    has_key = column.mask_rows(keys)[np.argsort(values)[: int((~np.isnan(values)).sum())]]
    size = max(len(has_key) // 4, 1)
    return bool(has_key[-size:].sum() > has_key[:size].sum())
