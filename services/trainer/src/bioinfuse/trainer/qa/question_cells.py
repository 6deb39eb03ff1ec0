"""Parsing of the cells that hold a question's options and its answer."""

import ast
import json
import re
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.cells import MISSING_MARKERS, format_cell
from bioinfuse.trainer.qa.questions import LETTERS

MAX_CHARACTERS = 50_000  # in a question with its options
LETTER = re.compile(r"(?:option )?\(?([A-Z])[.)]?", re.I | re.A)
_NUMBER = re.compile(r"(\d{1,2})(\.0+)?")
_LETTER_AND_TEXT = re.compile(r"\(?([A-Za-z])[.):]\s*(.+)", re.S)
_NO_ANSWER = (*MISSING_MARKERS, "-1", "-1.0")  # MedMCQA's test set uses -1
_ITEM_KEYS = (("key", "value"), ("label", "text"), ("aid", "atext"))
_NUMPY_TOKEN = re.compile(
    r"""('(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+"|[\d.]++)(\s+(?=['"\d-]))?|(array)(?=\()|,\s*dtype=[^)]*"""
)


class Options(NamedTuple):
    texts: list[str]
    labels: Sequence[str] = ()  # in upper case, if the file states them


def clean_cell(value: object) -> str:
    return format_cell(value).encode(errors="replace").decode().replace("\xa0", " ")


def _parse_collection(value: Any) -> Any:
    """Parse a list or a dictionary as JSON, Python or NumPy prints it. Return any other value unchanged."""
    if not isinstance(value, str) or not value.startswith(("[", "{", "(")) or len(value) > MAX_CHARACTERS:
        return value
    with suppress(ValueError, RecursionError):
        return json.loads(value)
    # NumPy prints no commas, and Python would concatenate the adjacent strings.
    literal = _NUMPY_TOKEN.sub(lambda token: (token[1] or "") + "," * bool(token[2]), value)
    with (
        suppress(ValueError, TypeError, SyntaxError, MemoryError, RecursionError),
        warnings.catch_warnings(action="ignore"),
    ):
        return ast.literal_eval(literal)
    return value


def parse_context(value: Any) -> str:
    """Accept a text, a list of paragraphs, or {"contexts": [...]}, as PubMedQA has them."""
    parsed = _parse_collection(value)
    parsed = parsed.get("contexts") if isinstance(parsed, dict) else parsed
    return " ".join(map(clean_cell, parsed)) if isinstance(parsed, list) else clean_cell(value)


def parse_options(value: Any) -> Options:
    """Accept a list, {"A": ...}, {"label": [...], "text": [...]}, or [{"label": ..., "text": ...}]."""
    value = _parse_collection(value)
    labels: Any = []
    for label_key, text_key in _ITEM_KEYS:
        if isinstance(value, list) and all(isinstance(item, dict) and text_key in item for item in value):
            value = {key: [item.get(key) for item in value] for key in (label_key, text_key)}
        if isinstance(value, dict) and isinstance(value.get(text_key), list):
            labels, value = value.get(label_key), value[text_key]
            if not isinstance(labels, list) or len(labels) != len(value) or None in labels:
                labels = []
    if isinstance(value, dict):
        labels = sorted(value, key=lambda key: (len(str(key)), str(key).upper()))
        while labels and value[labels[0]] is None:  # Arrow gives each row the keys of all rows
            del labels[0]
        value = [value[label] for label in labels]
    if not isinstance(value, list | tuple) or any(isinstance(item, dict | list | tuple) for item in value):
        return Options([])
    return Options(list(map(clean_cell, value)), [clean_cell(label).upper() for label in labels])


def parse_answers(
    cells: Sequence[object],
    options: Sequence[Options],
    answers_from: int | None,
    locate: Callable[[int], str],
) -> list[int | None]:
    """Return each row's index into its options. The whole column decides between keys and option texts."""
    answers = {
        row: answer
        for row, cell in enumerate(cells)
        if (answer := _extract_answer(cell, options[row], row, locate))
    }
    by_text = {row: _find_option(answer, options[row].texts) for row, answer in answers.items()}
    letters = {
        row: match[1].upper() for row, answer in answers.items() if (match := LETTER.fullmatch(answer))
    }
    numbers = {row: int(match[1]) for row, answer in answers.items() if (match := _NUMBER.fullmatch(answer))}
    are_keys = 2 * (len(letters) + len(numbers)) > len(answers)
    if are_keys and len(letters) < len(answers) and None not in by_text.values():
        if len(numbers) < len(answers):
            are_keys = False
        elif answers_from is None:
            if all(number <= len(options[row].texts) for row, number in numbers.items()):
                raise InputError(
                    f"{locate(min(answers))}: each answer could be an option's number or an option's text. "
                    "Give the answers as letters, or for numbers set answers_from: 0 or answers_from: 1."
                )
            are_keys = False
    keys = dict(letters)
    if not are_keys:
        numbers = {}
    elif answers_from is None and all(str(number) in options[row].labels for row, number in numbers.items()):
        keys |= {row: str(number) for row, number in numbers.items()}
    elif answers_from is None:
        answers_from = _detect_first_number(numbers, options, locate)

    def find_index(row: int) -> int:
        (texts, labels), first_number = options[row], answers_from or 0
        index, expected = by_text[row], "a letter or the text of one of the options"
        if row in keys and (are_keys or index is None):
            names = labels if keys[row] in labels or "A" in labels else LETTERS[: len(texts)]
            index = names.index(keys[row]) if keys[row] in names else None
            expected = f"one of {', '.join(names[: len(texts)])}"
        elif row in numbers:
            index = numbers[row] - first_number
            expected = f"a number from {first_number} to {len(texts) - 1 + first_number}"
        if index is None or not 0 <= index < len(texts):
            advice = "Correct it, or check answers_from." if row in numbers else "Correct it."
            raise InputError(f'{locate(row)}: the answer "{answers[row][:60]}" is not {expected}. {advice}')
        return index

    return [find_index(row) if row in answers else None for row in range(len(cells))]


def _extract_answer(cell: object, options: Options, row: int, locate: Callable[[int], str]) -> str:
    """Return the answer as text, or "" if it is missing. BigBio wraps it in a list."""
    if cell not in options.texts and isinstance(items := _parse_collection(cell), list):
        if len(items) > 1:
            raise InputError(f"{locate(row)}: found {len(items)} answers, and a question must have one.")
        cell = items[0] if items else None
    answer = clean_cell(cell)
    return "" if answer in _NO_ANSWER and (answer not in options.texts or cell == -1) else answer


def _find_option(answer: str, texts: list[str]) -> int | None:
    """Return the index of the option that `answer` quotes, with or without its letter, as in "B. Aorta"."""
    if answer in texts:
        return texts.index(answer)
    folded = [text.casefold() for text in texts]
    if answer.casefold() in folded:
        return folded.index(answer.casefold())
    if match := _LETTER_AND_TEXT.fullmatch(answer):
        index = LETTERS.index(match[1].upper())
        return index if folded[index : index + 1] == [match[2].casefold()] else None
    return None


def _detect_first_number(
    numbers: dict[int, int], options: Sequence[Options], locate: Callable[[int], str]
) -> int:
    zero_count = sum(number == 0 for number in numbers.values())
    last_option_count = sum(number == len(options[row].texts) for row, number in numbers.items())
    if not zero_count and not last_option_count:
        raise InputError(
            f"{locate(min(numbers))}: cannot tell whether answers count from 0 or from 1, since none "
            "is 0 or the number of options. Set answers_from: 0 or answers_from: 1, or give letters."
        )
    return int(last_option_count > zero_count)  # rows that use the other numbering are then out of range
