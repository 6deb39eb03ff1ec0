"""Gene symbols that a spreadsheet converted to dates, such as SEPT2 to 2-Sep."""

import re

# Each inner tuple is one gene family: the symbol that Excel converts, then its successor.
_FAMILIES: dict[int, list[tuple[str, ...]]] = {
    2: [("FEB",)],
    3: [("MARCH", "MARCHF"), ("MARC", "MTARC")],
    4: [("APR",)],
    9: [("SEPT", "SEPTIN"), ("SEP",)],
    10: [("OCT",)],
    11: [("NOV",)],
    12: [("DEC",)],
}
_MONTHS = {
    "feb": 2,
    "mar": 3,
    "mär": 3,
    "mrz": 3,
    "apr": 4,
    "sep": 9,
    "oct": 10,
    "okt": 10,
    "nov": 11,
    "dec": 12,
    "dez": 12,
}
_MONTH = rf"({'|'.join(_MONTHS)})(?:t|ch)?\.?"
_DATE = re.compile(
    rf"(?:(\d\d?)[-./ ]+{_MONTH}(?:[-./ ]+\d{{2,4}})?|{_MONTH}[-/ ](\d\d?)"
    r"|(\d{4})[-/](\d\d?)[-/](\d\d?)|(\d\d?)[-./](\d\d?)[-./](?:\d\d){1,2})(?:[ T][\d:.]+)?",
    re.I,
)


def list_original_symbols(cell: str) -> list[tuple[str, ...]] | None:
    """Return the symbols of each gene that `cell` may have been, or None if `cell` is no date."""
    if not (match := _DATE.fullmatch(cell)):
        return None
    if match[1] or match[3]:
        dates = {(_MONTHS[(match[2] or match[3]).lower()], int(match[1] or match[4]))}
    elif match[5]:
        year, month, day = int(match[5]), int(match[6]), int(match[7])
        dates = {(month, year - 2000 if day == 1 and 2000 < year < 2016 else day)}  # some locales read a year
    else:
        dates = {(int(match[8]), int(match[9])), (int(match[9]), int(match[8]))}
    return [
        tuple(f"{prefix}{number}" for prefix in family)
        for month, number in sorted(dates)
        for family in _FAMILIES.get(month, ())
        if (family[0] != "MARC" or number < 3) and (month != 9 or (family[0] == "SEP") == (number == 15))
    ]
