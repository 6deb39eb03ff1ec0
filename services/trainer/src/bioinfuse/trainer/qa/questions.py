"""A multiple-choice question, and a model's answer to it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from string import ascii_uppercase
from typing import Self

import pyarrow as pa
import pyarrow.parquet as pq

LETTERS = ascii_uppercase


@dataclass(frozen=True, slots=True)
class Question:
    id: str
    text: str
    options: tuple[str, ...]
    answer: int | None = None  # an index into `options`
    explanation: str = ""
    subject: str = ""

    def is_correct(self, choice: int) -> bool:
        """An identical copy of the right option is right too."""
        return self.answer is not None and self.options[choice] == self.options[self.answer]

    def reorder_options(self, order: Sequence[int]) -> Self:
        """Return a copy whose option `i` is the original option `order[i]`."""
        answer = None if self.answer is None else list(order).index(self.answer)
        return replace(self, options=tuple(self.options[old] for old in order), answer=answer)


@dataclass(frozen=True)
class Answer:
    probabilities: list[float]
    evidence: list[tuple[str, str]]  # passages that support the choice, with their sources
    retrieval_choice: int | None  # the retriever's top option, if there is a retriever

    @property
    def choice(self) -> int:
        return self.probabilities.index(max(self.probabilities))


def save_questions(questions: Sequence[Question], path: Path) -> None:
    columns = {
        field.name: [getattr(question, field.name) for question in questions] for field in fields(Question)
    }
    pq.write_table(pa.table(columns), path)


def load_questions(path: Path) -> list[Question]:
    rows = pq.read_table(path).to_pylist()
    return [Question(**row | {"options": tuple(row["options"])}) for row in rows]
