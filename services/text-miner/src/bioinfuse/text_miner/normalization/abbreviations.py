"""Abbreviations that a text defines, by the algorithm of Schwartz and Hearst (2003)."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_BRACKET = re.compile(r"(?<=\w) ?[(\[]((?=[^()\s]*[A-Za-z])[^()\[\]\s=<>%,;]{2,12}(?: \w{1,5})?)[)\],;]")
_CLAUSE_END = re.compile(r".*(?:[.;:,] |[\n()])", re.S)


class Definition(NamedTuple):
    short_form: str
    long_form: str
    start: int  # of the long form
    short_start: int


def iter_definitions(text: str) -> Iterator[Definition]:
    for bracket in _BRACKET.finditer(text):
        short_form, end = bracket[1], bracket.start()
        start = max(0, end - 120)
        if clause := _CLAUSE_END.match(text, start, end):
            start = clause.end()
        words = text[start:end].split(" ")[-min(len(short_form) + 5, 2 * len(short_form)) :]
        window = " ".join(words)
        if not short_form.islower() or not short_form.isalpha():
            offset = _align_short_form(short_form, window)
            if offset is not None and len(window) - offset > len(short_form):
                yield Definition(short_form, window[offset:], end - len(window) + offset, bracket.start(1))


def _align_short_form(short_form: str, window: str) -> int | None:
    """Return the offset of the last word from which `window` has the letters of `short_form` in order."""
    letters, position = (
        [letter.lower() for letter in short_form if letter.isalpha() and letter.isascii()],
        len(window),
    )
    for index in reversed(range(len(letters))):
        position -= 1
        while position >= 0 and (
            window[position].lower() != letters[index]
            or (index == 0 and window[position - 1 : position].isalnum())
        ):
            position -= 1
        if position < 0:
            return None
    return position
