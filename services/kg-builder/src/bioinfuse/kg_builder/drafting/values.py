"""Counts and classifies the values of a column."""

from collections import Counter

from bioinfuse.shared.cohort.categories import normalize_category
from bioinfuse.shared.cohort.cells import Categorical, normalize_missing_markers, split_measurement
from bioinfuse.shared.cohort.schema import MISSING_MARKERS
from bioinfuse.shared.io.names import normalize_name


def _split_words(text: str) -> frozenset[str]:
    return frozenset(text.split())


YES_VALUES = _split_words("1.0 yes y t + pos positive present checked")
NO_VALUES = _split_words("0.0 no n f neg negative absent unchecked")
DEATH_VALUES = _split_words("dead died deceased death expired")
POSITIVE_VALUES = (YES_VALUES | DEATH_VALUES) | _split_words(
    "case ill sick disease diseased malignant abnormal event relapse relapsed recurrence recurred progressed"
)
NEGATIVE_VALUES = NO_VALUES | _split_words(
    "control healthy normal benign none well alive living survived survivor censored censor diseasefree "
    "noevent losttofollowup"
)
UNKNOWN_MARKERS = _split_words("- -- – missing unknown na nd notdone notavailable notreported notrecorded")
SENTINELS = {-9.0, -99.0, -999.0, -9999.0, 999.0, 9999.0}
MISSING_KEYS = normalize_missing_markers(*MISSING_MARKERS)


def count_values(cells: Categorical) -> Counter[str]:
    """Count the rows of each cell text that is not missing."""
    counts = Counter[str]()
    for cell, count in zip(cells.names, cells.count_rows().tolist(), strict=True):
        if count and (cell[-1:].isdigit() or len(cell) > 30 or normalize_category(cell) not in MISSING_KEYS):
            counts[cell] += count
    return counts


def get_distinct_values(cells: Counter[str]) -> dict[str, str]:
    """Map each normalized value to its most frequent spelling."""
    return dict(sorted({normalize_category(cell): cell for cell, _ in reversed(cells.most_common())}.items()))


def is_numeric(cells: Counter[str]) -> bool:
    """Return whether `cells` has over two distinct numbers, and too little text to be categorical.

    Numbers may be censored (`<5`), and may have a unit.
    """
    sample = cells if len(cells) <= 5_000 else Counter(dict(list(cells.items())[:: len(cells) // 2_500]))
    measurements = {cell: measurement for cell in sample if (measurement := split_measurement(cell))}
    text_count = sum(
        count
        for cell, count in sample.items()
        if cell not in measurements and normalize_name(cell) not in UNKNOWN_MARKERS | {"none"}
    )
    numbers = {normalize_category(measurement.number) for measurement in measurements.values()}
    if len(numbers) <= 5 and any(m.operator or m.unit for m in measurements.values()):
        # Stages such as 1a and 2b, and ranges such as <5 and >10, are categories.
        units = {measurement.unit for measurement in measurements.values()}
        if len(units) > 1 or (units == {""} and len(numbers) <= 3):
            return False
    return len(numbers) > 2 and text_count <= (max(1, 0.1 * sample.total()) if len(numbers) > 10 else 1)
