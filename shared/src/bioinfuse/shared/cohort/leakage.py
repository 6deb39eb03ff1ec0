"""Finds the columns that leak the outcome: follow-up times, other outcomes, and its consequences."""

import json
import re

import numpy as np
from numpy.typing import NDArray

from bioinfuse.shared.cohort import MISSING, Cohort
from bioinfuse.shared.cohort.follow_up import is_follow_up_name, split_words
from bioinfuse.shared.cohort.identifiers import MIN_CLUSTER_COUNT, is_identifier_name
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.evaluation.metrics import compute_auc
from bioinfuse.shared.evaluation.univariate import LEAKAGE_SCORE, score_levels
from bioinfuse.shared.io.names import normalize_name

NUMERIC_LEAKAGE_AUC = 0.98  # a laboratory value can honestly reach 0.95
STRONG_MARKER_AUC = 0.9
MAX_CHANCE_PROBABILITY = 1e-7
MIN_CLASS_SIZE = 5
MAX_LISTED_REASONS = 10
_OUTCOME_NAME = re.compile(
    r"\b(death|dead|died|deceased|dod|mortality|expire[ds]?|autopsy|surviv(al|ed|or)|alive|vital stat"
    r"|relapse[ds]?\b"
    r"|recurre(d|nce)|progress(ed|ion)|readmi|rehosp|outcome|endpoint|cens(or(ed|ing)?)?\b|cnsr"
    r"|discharge (disp|dest|status|loc)"
    r"|length of stay|los\b|incident|(os|pfs|dfs|dss|rfs|efs|pfi|dfi)( status| event)?$|event$)"
)
_BASELINE_NAME = re.compile(
    r"\b(prev|prior|past|history|hist|hx|family|fam|fh|father|mother|parent|sibling|maternal|paternal|baseline"
    r"|admission|entry|since|from|predicted|expected|score|risk|age(?! at (death|last|event|censor)))"
)
_TIME_UNIT = re.compile(r"\b(time|days?|weeks?|months?|years?|yrs|duration)\b")
_TIME_AFFIX = r"(time|t|tt|days|months|years|date)(to)?"

type FloatArray = NDArray[np.float64]


def check_leaks(cohort: Cohort) -> None:
    """Raise InputError if a mapped column appears to leak the outcome and is not in the mapping's `keep`."""
    mapping = cohort.mapping
    # The label of a column with `terms` may be the ontology's, which does not say when a value was recorded.
    labels = {name: "" if column.terms else column.label for name, column in mapping.columns.items()}
    reasons = find_leaks_by_value(cohort, []) | find_leaks_by_name(
        list(labels), labels, mapping.outcome.column
    )
    reasons |= dict.fromkeys(_find_mapped_identifiers(cohort), "its name marks an identifier.")
    kept = set(map(normalize_name, mapping.keep))
    leaks = [
        name
        for name, column in mapping.columns.items()
        if name in reasons and kept.isdisjoint(map(normalize_name, [name, *column.sources]))
    ]
    if leaks:
        details = " ".join(f'Column "{name}": {reasons[name]}' for name in leaks[:MAX_LISTED_REASONS])
        raise InputError(
            f"{cohort.source}: {len(leaks):,} mapped column(s) appear to leak the outcome, which would "
            f'inflate every score. {details} Remove them from "columns" in the mapping. If they are known '
            "when a prediction is made, add this line to it instead: "
            f"keep: {json.dumps([*mapping.keep, *leaks], ensure_ascii=False)}"
        )


def _find_mapped_identifiers(cohort: Cohort) -> list[str]:
    """Return the columns with an identifier's name and over `MIN_CLUSTER_COUNT` categories or integers."""
    names = []
    for index, (name, column) in enumerate(cohort.mapping.columns.items()):
        if is_identifier_name(name):
            values = np.unique((cohort.numbers if column.type == "number" else cohort.levels)[:, index])
            values = values[~np.isnan(values)]
            if len(values) > MIN_CLUSTER_COUNT and not (values % 1).any():
                names.append(name)
    return names


def find_leaks_by_name(names: list[str], labels: dict[str, str], outcome: str) -> dict[str, str]:
    """Return the reason for each column whose name or label marks it as known only during follow-up."""
    keys = {split_words(name).replace(" ", ""): name for name in [*names, outcome]}
    reasons = {}
    for name in names:
        for text in filter(None, (name, labels.get(name))):
            words = split_words(text)
            if is_follow_up_name(text) and not re.search(r"\b(since|prior|prev|before)", words):
                reasons[name] = "it is a follow-up time, which is known only when follow-up ends."
            elif _OUTCOME_NAME.search(words) and not _BASELINE_NAME.search(words):
                reasons.setdefault(name, "its name marks another outcome, or a consequence of one.")
    # An event and its time, as Framingham's STROKE and TIMESTRK or cBioPortal's DFS_STATUS and DFS_MONTHS.
    for key, name in keys.items():
        match = re.fullmatch(rf"(?:time|tt|days|months|years)(?:to)?(.{{2,}})|(.{{2,}}?){_TIME_AFFIX}", key)
        stem = match and (match[1] or match[2])
        event = stem and next((keys[k] for k in (stem, f"{stem}status", f"{stem}event") if k in keys), None)
        if event and name != outcome and (event == outcome or (match and match[1])):
            reasons[name] = f'it is the time of the event "{event}".'
            reasons |= (
                {event: f'it is another outcome, with its time in "{name}".'} if event != outcome else {}
            )
    return reasons


def _is_lower_with_event(numbers: FloatArray, outcomes: NDArray[np.int16], min_auc: float) -> bool:
    positives, negatives = int(outcomes.sum()), int((1 - outcomes).sum())
    standard_error = ((len(outcomes) + 1) / (12 * max(positives * negatives, 1))) ** 0.5
    return compute_auc(outcomes, -numbers) >= max(min_auc, 0.5 + 3.5 * standard_error)


def _is_follow_up_time(
    name: str, numbers: FloatArray, outcomes: NDArray[np.int16], is_adjacent: bool
) -> bool:
    """An event ends follow-up, so event times are shorter, and spread from about zero."""
    present = ~np.isnan(numbers)
    numbers, outcomes, words = numbers[present], outcomes[present], split_words(name)
    if len(np.unique(numbers)) < 10 or numbers.min() < 0 or len(np.unique(outcomes)) < 2:
        return False
    is_at_limit = numbers == numbers.max()  # administrative censoring
    if is_at_limit[outcomes == 0].mean() > 0.3 and is_at_limit[outcomes == 1].mean() < 0.02:
        return bool(np.quantile(numbers[outcomes == 1], 0.05) < 0.4 * numbers.max())
    if _BASELINE_NAME.search(words):
        return False
    if _TIME_UNIT.search(words):
        return _is_lower_with_event(numbers, outcomes, 0.62)
    starts_at_zero = np.quantile(numbers[outcomes == 1], 0.05) < 0.15 * np.median(numbers)
    is_spread = (
        len(np.unique(numbers[outcomes == 1])) > min(30, outcomes.sum() / 3) and (numbers == 0).mean() < 0.05
    )
    return bool(starts_at_zero and is_spread) and _is_lower_with_event(
        numbers, outcomes, 0.68 if is_adjacent else 0.78
    )


def _find_pure_level(levels: NDArray[np.int16], outcomes: NDArray[np.int16]) -> int | None:
    """Return a level whose rows all have one outcome, if chance cannot explain that."""
    counts, positives = np.bincount(levels + 1), np.bincount(levels + 1, outcomes)
    rate = outcomes.mean()
    chances = np.where(positives == counts, rate**counts, np.where(positives == 0, (1 - rate) ** counts, 1))
    return int(chances.argmin()) - 1 if chances.min() < MAX_CHANCE_PROBABILITY else None


def _get_code_levels(cohort: Cohort, name: str) -> NDArray[np.int32]:
    matrix = cohort.code_sets[name].matrix
    return np.where(np.diff(matrix.indptr), np.append(matrix.indices, 0)[matrix.indptr[:-1]], MISSING)


def find_leaks_by_value(cohort: Cohort, header: list[str]) -> dict[str, str]:
    """Return the reason for each column of `cohort` whose values show that it leaks the outcome."""
    cohort = cohort.select_rows(np.flatnonzero(cohort.outcomes != MISSING))
    if cohort.ids:  # a patient's rows are not independent evidence, so keep one of each outcome
        keys = cohort.ids.indices * (int(cohort.outcomes.max(initial=0)) + 1) + cohort.outcomes
        cohort = cohort.select_rows(np.sort(np.unique(keys, return_index=True)[1]))
    outcome, outcomes, reasons = cohort.mapping.outcome, cohort.outcomes, {}
    if len(np.unique(outcomes)) < 2 or np.sort(np.bincount(outcomes))[-2] < MIN_CLASS_SIZE:
        return {}
    is_binary = outcome.type != "multiclass"
    aucs = [
        compute_auc(outcomes[~np.isnan(x)], x[~np.isnan(x)]) if is_binary else 0.5 for x in cohort.numbers.T
    ]
    strengths = (
        np.nan_to_num(np.abs(np.array(aucs) - 0.5)) * (np.isnan(cohort.numbers).mean(axis=0) < 0.5) + 0.5
    )
    pure_level_reasons = {}
    patients = np.unique(cohort.groups, return_index=True)[1]
    for index, (name, column) in enumerate(cohort.mapping.columns.items()):
        levels, numbers = cohort.levels[:, index], cohort.numbers[:, index]
        is_present = (levels != MISSING).astype(np.int16)
        is_adjacent = name in header and abs(header.index(name) - header.index(outcome.column)) == 1
        if column.type == "code":
            codes = _get_code_levels(cohort, name)
            if min(score_levels(codes, outcomes), score_levels(outcomes, codes + 1)) >= LEAKAGE_SCORE:
                reasons[name] = "its codes and the outcome's values correspond one to one."
        elif column.type == "code_list" or column.role:
            continue
        elif (
            column.type == "number"
            and outcome.type == "binary"
            and _is_follow_up_time(name, numbers, outcomes, is_adjacent)
        ):
            reasons[name] = "its values behave like a follow-up time, which an event ends early."
        elif column.type == "number" and outcome.time and _is_time_copy(numbers, cohort.times):
            reasons[name] = f'it gives the follow-up time "{outcome.time}" away.'
        elif is_binary and (
            score_levels(is_present, outcomes) >= LEAKAGE_SCORE
            or _find_pure_level(is_present[patients], outcomes[patients]) == 1
        ):
            reasons[name] = "whether it has a value gives the outcome away."
        elif (score := _score_column(cohort, index, strengths[index])) >= (
            NUMERIC_LEAKAGE_AUC if column.type == "number" else LEAKAGE_SCORE
        ):
            reasons[name] = (
                f"it alone gives the outcome away ({'AUC' if is_binary else 'accuracy'} {score:.3f})."
            )
        elif is_binary and column.type == "category":
            level = _find_pure_level(levels[patients], outcomes[patients])
            if level is not None and level != MISSING:
                value = list(column.values)[level]
                pure_level_reasons[name] = (
                    f'its value "{value}" settles the outcome without exception, as part of its '
                    "definition would."
                )
    # Where a measurement nearly separates the classes, as in a case-control study, so do valid findings.
    # A column that itself leaks is no such measurement.
    has_strong_marker = any(
        STRONG_MARKER_AUC <= strength < NUMERIC_LEAKAGE_AUC and name not in reasons
        for name, strength in zip(cohort.mapping.columns, strengths, strict=True)
    )
    return reasons if has_strong_marker else reasons | pure_level_reasons


def _is_time_copy(numbers: FloatArray, times: FloatArray) -> bool:
    present = ~np.isnan(numbers)
    if present.sum() < 20 or not np.ptp(numbers[present]) or not np.ptp(times[present]):
        return False
    ranks = [np.searchsorted(np.sort(values), values) for values in (numbers[present], times[present])]
    return bool(abs(np.corrcoef(ranks[0], ranks[1])[0, 1]) > 0.9)


def _score_column(cohort: Cohort, index: int, numeric_auc: float) -> float:
    numbers, levels = cohort.numbers[:, index], cohort.levels[:, index]
    if np.isnan(numbers).all():
        return score_levels(levels, cohort.outcomes)
    # A few distinct numbers may be codes of the classes, in any order.
    values, indices = np.unique(numbers, return_inverse=True)
    is_discrete = len(values) <= 10 + 2 * int(cohort.outcomes.max())
    return max(numeric_auc, score_levels(indices, cohort.outcomes) if is_discrete else 0)


def find_outcome_block(header: list[str], flags: set[str], outcomes: set[str]) -> list[str]:
    """Return the yes/no columns in a run that starts with an outcome and ends the table.

    Tables list their endpoints together, after the predictors. `outcomes` holds the known ones.
    """
    start = len(header)
    while start and header[start - 1] in flags | outcomes:
        start -= 1
    run = header[start:]
    first = next((index for index, name in enumerate(run) if name in outcomes), len(run))
    block = run[first:]
    return [name for name in block if name not in outcomes] if 2 * len(block) <= len(header) + 2 else []
