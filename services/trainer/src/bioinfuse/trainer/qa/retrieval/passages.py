"""Passages, and the result of retrieving them for a question."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from bioinfuse.trainer.qa.questions import Question

PASSAGE_WORDS = 35
_SENTENCE_END = re.compile(r"(?<=[a-z)][.;?])\s*(?=[A-Z])|(?<=[A-Z\d][.?])\s+(?=[A-Z][a-z])|\s*[\n•#*]\s*")


class Passage(NamedTuple):
    text: str
    source: str  # a file with a term, id or line; PubMed ids; or a training question


@dataclass(frozen=True)
class RetrievalResult:
    scores: NDArray[np.float32]  # the ranker's score for each option
    candidates: list[list[str]]  # for each option, the best-matching texts, which the reader encodes
    evidence: list[list[Passage]]  # for each option, the passages that support it


class Example(NamedTuple):
    question: Question
    retrieved: RetrievalResult | None = None

    def get_retrieval_scores(self) -> NDArray[np.float32]:
        return self.retrieved.scores if self.retrieved else np.zeros(len(self.question.options), np.float32)

    def reorder_options(self, order: Sequence[int]) -> Self:
        """Retrieval does not depend on the options' order, so its result is permuted with them."""
        result = self.retrieved and RetrievalResult(
            self.retrieved.scores[list(order)],
            [self.retrieved.candidates[old] for old in order],
            [self.retrieved.evidence[old] for old in order],
        )
        return type(self)(self.question.reorder_options(order), result)


def split_text(text: str) -> Iterator[str]:
    """Split `text` at sentence boundaries into passages of about PASSAGE_WORDS words."""
    buffer: list[str] = []
    for sentence in _SENTENCE_END.split(text):
        words = sentence.split()
        if len(buffer) + len(words) > PASSAGE_WORDS and len(buffer) > PASSAGE_WORDS // 3:
            yield " ".join(buffer)
            buffer = []
        buffer += words
        start = 0
        while len(buffer) - start > 2 * PASSAGE_WORDS:
            yield " ".join(buffer[start : start + PASSAGE_WORDS])
            start += PASSAGE_WORDS
        del buffer[:start]
    if buffer:
        yield " ".join(buffer)


def save_results(results: Sequence[RetrievalResult], path: Path) -> None:
    columns = {
        "scores": [result.scores for result in results],
        "candidates": [result.candidates for result in results],
        "evidence": [result.evidence for result in results],
    }
    pq.write_table(pa.table(columns), path, compression="zstd")


def load_results(path: Path) -> list[RetrievalResult]:
    return [
        RetrievalResult(
            np.array(row["scores"], np.float32),
            row["candidates"],
            [[Passage(*passage) for passage in passages] for passages in row["evidence"]],
        )
        for row in pq.read_table(path).to_pylist()
    ]
