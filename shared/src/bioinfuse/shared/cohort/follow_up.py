"""Recognizes follow-up times by name, and outcomes that are blank because of censoring."""

import re

import numpy as np
from numpy.typing import NDArray

from bioinfuse.shared.cohort.cells import Categorical
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.cells import is_number

MIN_CENSORED_FRACTION = 0.02
_UNIT = "(time|days?|weeks?|months?|mos?|years?|yrs?|duration|dur|length|len|period)"
_ENDPOINT = "(os|pfs|dfs|dss|rfs|efs|dmfs|pfi|dfi|fup?|surv|survival|obs|observation|censor|cens|event|death)"
_FOLLOW_UP = re.compile(
    rf"\b(follow ?up|lenfol|tte|ttp|aval|at risk|last (contact|seen|visit|known)|person {_UNIT}|pyears)"
    rf"|\b{_ENDPOINT} ?(in )?{_UNIT}\b|\b{_UNIT} ?(of |to |until )?{_ENDPOINT}\b"
    rf"|\b{_UNIT} (to|until) (?!birth|diagnosis|peak|treatment|surgery)"
    r"|\b(overall|free|specific) survival\b(?! status)|\bdays? (alive|survived|observed|followed)"
    r"|^([dsrt]?time|time ?\d|t?stop|exit|days|months|weeks|fup?|survival)$"
)


def split_words(name: str) -> str:
    """Return `OS_MONTHS` or `osMonths` as `os months`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def is_follow_up_name(name: str) -> bool:
    return bool(_FOLLOW_UP.search(split_words(name)))


def check_blank_outcomes(
    source: str, outcome: str, is_blank: NDArray[np.bool_], time_columns: dict[str, Categorical]
) -> None:
    """Raise InputError if the rows without an outcome have a follow-up time, as censored patients do."""
    if is_blank.sum() < max(3, MIN_CENSORED_FRACTION * len(is_blank)):
        return
    for time, cells in time_columns.items():
        has_time = np.array([is_number(name) for name in cells.names])[cells.indices]
        if len(cells.names) > 5 and has_time[is_blank].mean() > 0.5:
            raise InputError(
                f'{source}, column "{outcome}": {is_blank.sum():,} rows have no outcome '
                f'but have a follow-up time in "{time}", as censored patients do. Leaving them out '
                "would bias "
                f'every risk. For a survival study, draft the mapping with --time "{time}". If their outcome '
                'is unknown for another reason, use --type binary, or "blank: unknown" under "outcome".'
            )
