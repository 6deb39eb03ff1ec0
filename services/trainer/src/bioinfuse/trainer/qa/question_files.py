"""The reader of question files: MedMCQA, MedQA, MMLU, ARC, BigBio and tables like them."""

from dataclasses import replace
from hashlib import blake2b
from pathlib import Path

from bioinfuse.shared.contracts.language import QuestionColumns
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.tables import Table
from bioinfuse.trainer.qa.question_cells import (
    MAX_CHARACTERS,
    Options,
    clean_cell,
    parse_answers,
    parse_context,
    parse_options,
)
from bioinfuse.trainer.qa.question_tables import ALIASES, read_question_table
from bioinfuse.trainer.qa.questions import LETTERS, Question


def read_questions(
    path: Path,
    *,
    answers: bool = True,
    answers_from: int | None = None,
    columns: QuestionColumns | None = None,
    max_rows: int | None = None,
) -> list[Question]:
    """`answers_from` (0 or 1) is the number of the first option. By default it is inferred."""
    columns = columns or QuestionColumns()
    table = read_question_table(path, columns, max_rows)
    options = _read_options(table)
    questions = _build_questions(table, options)
    notes = ["The context precedes each question."] if "context" in table.roles else []
    if answers:
        indices = _read_answers(table, options, answers_from, is_explicit=bool(columns.answer))
        questions = [
            replace(question, answer=index) for question, index in zip(questions, indices, strict=True)
        ]
        if missing_count := indices.count(None):
            notes.append(f"Questions without an answer: {missing_count:,}.")
    if repeated_count := sum(len(set(question.options)) < len(question.options) for question in questions):
        notes.append(f"Questions that repeat an option: {repeated_count:,}.")
    table.report(len(questions), notes=notes)
    return questions


def _read_cells(table: Table, role: str) -> list[str]:
    return list(map(clean_cell, table.get_column(role).to_pylist()))


def _read_options(table: Table) -> list[Options]:
    if "options" in table.roles:
        options = list(map(parse_options, table.get_column("options").to_pylist()))
    else:
        rows = zip(*(_read_cells(table, role) for role in table.roles if role not in ALIASES), strict=True)
        options = [Options(list(cells)) for cells in rows]
    for row, (texts, _) in enumerate(options):
        if "correct option" in table.roles:  # it has its own column, whose position would give it away
            seed = "\n".join(sorted(texts))
            texts.sort(key=lambda text: (not text, blake2b(f"{seed}\n{text}".encode()).digest()))
        while texts and not texts[-1]:
            texts.pop()
        if not 2 <= len(texts) <= len(LETTERS):
            raise InputError(
                f"{table.locate(row)}: found {len(texts)} option(s), and a question needs 2 to "
                f"{len(LETTERS)}. "
                'Give them as a list under "options", or under A, B, C ... or opa, opb, opc ...'
            )
    return options


def _build_questions(table: Table, options: list[Options]) -> list[Question]:
    questions = []
    rows = zip(
        map(parse_context, table.get_column("context").to_pylist()),
        *(_read_cells(table, role) for role in ("id", "question", "explanation", "subject")),
        strict=True,
    )
    for row, (context, identifier, text, explanation, subject) in enumerate(rows):
        if not text:
            raise InputError(f'{table.locate(row)}: found no "question". Give each question its text.')
        if context not in text and context != "NA":
            text = f"{context} {text}"
        if len(text) + sum(map(len, options[row].texts)) > MAX_CHARACTERS:
            raise InputError(
                f"{table.locate(row)}: longer than the limit of {MAX_CHARACTERS:,} characters. Shorten it."
            )
        metadata = explanation[:MAX_CHARACTERS], subject[:MAX_CHARACTERS]
        questions.append(
            Question(identifier or str(row + 1), text, tuple(options[row].texts), None, *metadata)
        )
    return questions


def _read_answers(
    table: Table, options: list[Options], answers_from: int | None, *, is_explicit: bool
) -> list[int | None]:
    """Unless the column `is_explicit`, any other column that holds valid answers must agree with it."""
    if "correct option" in table.roles:
        cells = _read_cells(table, "correct option")
        return [texts.index(cell) if cell else None for cell, (texts, _) in zip(cells, options, strict=True)]
    indices = parse_answers(table.get_column("answer").to_pylist(), options, answers_from, table.locate)
    for column in () if is_explicit else map(table.find, ALIASES["answer"]):
        if column is None or column in table.roles.values():
            continue
        try:
            others = parse_answers(table.get_column(column).to_pylist(), options, answers_from, table.locate)
        except InputError:
            continue
        for row, (index, other, (texts, _)) in enumerate(zip(indices, others, options, strict=True)):
            if index is not None and other is not None and texts[index] != texts[other]:
                raise InputError(
                    f'{table.locate(row, "answer")}: the column "{table.header[column]}" gives another '
                    "answer. "
                    f"Name the right one in `columns.answer`. The columns are {table.format_header()}."
                )
    return indices
