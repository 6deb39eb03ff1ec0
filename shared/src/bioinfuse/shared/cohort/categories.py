"""Comparison of category names."""

import re
import unicodedata

from bioinfuse.shared.io.cells import parse_number
from bioinfuse.shared.io.names import normalize_name

_BOOLEAN_SYNONYMS = {"true": "yes", "false": "no"}


def normalize_category(cell: str) -> str:
    """Return a category's comparison key: `1.0` equals `1`, `Non-anginal pain` equals `NonAnginalPain`."""
    value = parse_number(cell)
    if value is None:
        value = parse_number(cell, ",")
    if value is not None:
        return repr(value + 0.0)
    # A hyphen next to a digit is a sign or a range: `1-2` is not `12`.
    parts = re.split(r"(?<=\d)-|-(?=\d)", unicodedata.normalize("NFKC", cell))
    text = "-".join(normalize_name(part, punctuation="") for part in parts)
    return _BOOLEAN_SYNONYMS.get(text, text)
