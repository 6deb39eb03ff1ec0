"""Opens a file of questions as a table, and finds the role of each column."""

import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from statistics import fmean

import pyarrow as pa

from bioinfuse.shared.contracts.language import QuestionColumns
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.formats import detect_format, read_head
from bioinfuse.shared.io.names import normalize_name
from bioinfuse.shared.io.tables import Role, Row, Table, read_table
from bioinfuse.trainer.qa.question_cells import LETTER, clean_cell
from bioinfuse.trainer.qa.questions import LETTERS

# Each role's normalized names, in order of precedence.
ALIASES = {
    "id": ("id", "questionid", "qid", "pubid"),
    "question": ("question", "questiontext", "questionstem", "qtext", "sent1", "stem", "prompt", "input"),
    "context": ("context", "contexts", "vignette", "passage", "scenario"),
    "options": ("options", "choices", "answerchoices", "answers"),
    "answer": (
        *("answeridx", "answerindex", "cop", "answerkey", "correctoption", "answer", "correctanswer"),
        *("rightanswer", "correct", "ra", "answers", "key", "gold", "label", "target", "finaldecision"),
    ),
    "explanation": ("exp", "explanation", "rationale"),
    "subject": ("subjectname", "subject"),
}
# The names that identify a header. Words such as "Stem" and "A" are also options in a file without one.
_HEADER_NAMES = (
    *("id", "question", "questiontext", "questionstem", "options", "choices", "answer", "correctanswer"),
    *("answeridx", "answerkey", "cop", "opa", "opb", "optiona", "optionb", "option1", "option2"),
)
_OPTION_PREFIXES = ("op", "opt", "option", "choice", "answer", "ans", "ending")
_OPTION_SUFFIXES = (LETTERS.lower(), range(len(LETTERS) + 1), range(1, len(LETTERS) + 2))
_DISTRACTOR = re.compile(r"(distractor|incorrectanswer|wronganswer)\d+")
_IDENTIFIER = re.compile(r"[\w.:#-]*\d[\w.-]*")
_QUIZ_FORMATS = {
    "Aiken": rb"(?m)^A[.)] .*\n\s*B[.)] .*\n(?:\s*[C-Z][.)] .*\n)*\s*(?i:answer): *[A-Z]\s*$",
    "GIFT": rb"(?<!\\)\{\s*(?:=[^{}~]*+~|~[^{}=]*+=)[^{}]*+\}\s*(?:\n\s*\n|\n//|\n::|\Z)",
    "Moodle XML": rb"\A(?:<\?xml[^>]*>)?\s*<quiz>",
}
_VERDICTS = (("yes", "no", "maybe"), ("true", "false"))
_PUBMEDQA_NAMES = {
    *(
        "pubid",
        "pmid",
        "key",
        "labels",
        "meshes",
        "year",
        "longanswer",
        "reasoningrequiredpred",
        "reasoningfreepred",
    ),
}
_HEADER_ADVICE = "a header such as: question, A, B, C, D, answer"


def read_question_table(path: Path, columns: QuestionColumns, max_rows: int | None) -> Table:
    """Return the table with its roles. The columns of single options have the roles "option A" and so on."""
    if detect_format(path) in ("text", "XML") and not re.search(r"\.[ct]sv\b", path.name, re.I):
        head = read_head(path)
        for name, signature in _QUIZ_FORMATS.items():
            if re.search(signature, head):
                raise InputError(
                    f"{path.name}: this is a quiz in the {name} format, and is not read. "
                    f"Save it as CSV with {_HEADER_ADVICE}."
                )
    settings = columns.model_dump(exclude_none=True)
    option_names = settings.pop("options") if isinstance(columns.options, list) else []
    table = read_table(
        path,
        known=[*_HEADER_NAMES, *option_names, *filter(None, settings.values())],
        headerless=lambda rows: None if columns.question else _name_positional_columns(rows),
        allow_short_rows=True,
        as_displayed=True,
        max_rows=max_rows,
    )
    if not table.has_header:
        _convert_positional_columns(table)
    elif "separated" in table.format and table.columns[-1].null_count:
        row = table.columns[-1].to_pylist().index(None)
        raise InputError(
            f"{table.locate(row)}: has fewer cells than the header's {len(table.header)}. Complete it."
        )
    _flatten_records(table)
    if not columns.options:
        option_names = _find_option_columns(table)
    roles = {
        role: Role(aliases, role == "question", f"columns.{role}", settings.get(role))
        for role, aliases in ALIASES.items()
        if settings.get(role) is not False and not (role == "options" and option_names)
    }
    table.assign_roles(roles | _build_option_roles(option_names))
    if not option_names and "options" not in table.roles:
        if verdicts := _find_verdict_options(table):
            table.roles["options"] = len(table.header)
            table.header.append("(yes or no)")
            table.columns.append(pa.array([verdicts] * len(table)))
            return table
        distractors = [name for name in table.header if _DISTRACTOR.fullmatch(normalize_name(name))]
        if not distractors or "answer" not in table.roles:
            raise InputError(
                f"{path.name}: found no options among {table.format_header()}. Give them as a list under "
                '"options", or under A, B, C ..., or name their columns in `columns.options`.'
            )
        table.roles |= {name: table.header.index(name) for name in distractors}
        table.roles["correct option"] = table.roles.pop("answer")
    return table


def _find_verdict_options(table: Table) -> tuple[str, ...]:
    """Return the implicit options of yes/no/maybe or true/false questions, or () for other questions."""
    names = [normalize_name(name) for name in table.header]
    if any(map(_DISTRACTOR.fullmatch, names)):
        return ()
    answers = {clean_cell(cell).casefold() for cell in table.get_column("answer").to_pylist()} - {""}
    if answers:
        return next((options for options in _VERDICTS if answers <= set(options)), ())
    # Without answers, any other column might hold options under a name that is no alias.
    others = {name for index, name in enumerate(names) if index not in table.roles.values()}
    return _VERDICTS[0] if "context" in table.roles and others <= _PUBMEDQA_NAMES else ()


def _build_option_roles(names: Sequence[str]) -> dict[str, Role]:
    return {
        f"option {letter}": Role((), job_field="columns.options", column=name)
        for letter, name in zip(LETTERS, names, strict=False)
    }


def _find_option_columns(table: Table) -> list[str]:
    names = {normalize_name(name, punctuation=".()"): name for name in table.header}
    series = [
        [names[key] for key in takewhile(names.__contains__, (f"{prefix}{suffix}" for suffix in suffixes))]
        for prefix in ("", *_OPTION_PREFIXES)
        for suffixes in (_OPTION_SUFFIXES if prefix else _OPTION_SUFFIXES[:1])
    ]
    longest = max(series, key=len)
    if len(longest) < 2:
        return []
    if len(longest) > len(LETTERS) or any(len(other) > 1 and other[-1] not in longest for other in series):
        raise InputError(
            f"{table.source}: cannot tell which of {table.format_header()} are the options. "
            f"Name at most {len(LETTERS)} in `columns.options`."
        )
    return longest


def _flatten_records(table: Table) -> None:
    """Replace an object that holds the question, as ARC's `question` does, by its members."""
    for index in reversed(range(len(table.header))):
        column = table.columns[index]
        if pa.types.is_struct(column.type):
            names = [field.name for field in column.type]
            if any(normalize_name(name) in ALIASES["question"] for name in names):
                table.header[index : index + 1], table.columns[index : index + 1] = names, column.flatten()


def _name_positional_columns(rows: list[Row]) -> list[str] | None:
    """MMLU has no header: a row holds the question, its options and the answer's letter."""
    has_letter = [bool(LETTER.fullmatch(next(filter(None, reversed(row.cells))))) for row in rows]
    is_header = normalize_name(rows[0].cells[0]) in (*ALIASES["id"], *ALIASES["question"])
    if is_header or not has_letter[0] or 3 * sum(has_letter) <= 2 * len(rows):
        return None
    return [f"column {index + 1}" for index in range(max(len(row.cells) for row in rows))]


def _convert_positional_columns(table: Table) -> None:
    """Replace the columns by `question`, `options` and `answer`, and `id` if the first holds identifiers."""
    rows = [list(cells) for cells in zip(*map(table.get_strings, range(len(table.header))), strict=True)]
    named = {}
    if all(_IDENTIFIER.fullmatch(cells[0]) for cells in rows):
        named["id"] = [cells.pop(0) for cells in rows]
    for row, cells in enumerate(rows):
        while cells and not cells[-1]:
            cells.pop()
        if len(cells) < 4 or not LETTER.fullmatch(cells[-1]):
            raise InputError(
                f"{table.locate(row)}: without a header, a row must have a question, its options "
                f"and the answer's letter. Or add {_HEADER_ADVICE}."
            )
    if _has_extra_column([cells[:-1] for cells in rows]):
        raise InputError(
            f"{table.source}: has no header, and its {len(table.header)} columns seem to hold more than "
            "an id, "
            f"a question, its options and the answer's letter. Add {_HEADER_ADVICE}."
        )
    table.header = [*named, "question", "options", "answer"]
    parts = (0, slice(1, -1), -1)
    table.columns = [
        *map(pa.array, named.values()),
        *(pa.array([cells[part] for cells in rows]) for part in parts),
    ]


def _has_extra_column(rows: list[list[str]]) -> bool:
    """Return whether a supposed option column is unlike the others, as a question or an explanation is."""
    questions, *options = zip(*rows, strict=False)
    *_, second_length, longest_length = sorted(fmean(map(len, column)) for column in options)
    return (
        (len(rows) > 2 and longest_length > max(25, 2.5 * second_length))
        or (
            len(rows) > 2
            and all(re.fullmatch(r"\w+", text) for text in questions)
            and len(set(questions)) < len(rows)
        )
        or sum(all(text.endswith("?") for text in column) for column in options) == 1
    )
