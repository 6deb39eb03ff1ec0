"""One BM25 index per passage source, with the passages' texts and the training questions that own them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bioinfuse.trainer.qa.deduplication import compute_exclusion_keys
from bioinfuse.trainer.qa.negation import is_negated
from bioinfuse.trainer.qa.questions import Question
from bioinfuse.trainer.qa.retrieval.bm25 import Bm25Builder, Bm25Index
from bioinfuse.trainer.qa.retrieval.passages import Passage, split_text
from bioinfuse.trainer.qa.retrieval.search import IntArray
from bioinfuse.trainer.qa.retrieval.support import ANSWER_SEPARATOR
from bioinfuse.trainer.qa.stemming import extract_stems, join_bigrams

# Ontology sentences; explanations, split and whole; each training question with its true options and with
# its false options; the user's texts; and the bigrams of whole explanations. These are also file names.
INDEX_NAMES = ("sentences", "passages", "explanations", "affirmed", "denied", "documents", "bigrams")
CITABLE_INDEXES = ("documents", "sentences", "passages", "affirmed")
NO_OWNER = -1

type Entry = tuple[str, Passage, int, list[str]]  # index name, passage, owner, terms


def _extract_training_entries(train: Sequence[Question]) -> Iterator[Entry]:
    for row, question in enumerate(train):
        source, distractors = f"training question {question.id}", list(question.options)
        answer = distractors.pop(question.answer or 0)
        answer_passage = Passage(question.text + ANSWER_SEPARATOR + answer, source)
        question_stems = extract_stems(question.text)
        true_stems, false_stems = extract_stems(answer), extract_stems(", or ".join(distractors))
        if is_negated(question.text):
            true_stems, false_stems = false_stems, true_stems
        yield "affirmed", answer_passage, row, question_stems + true_stems
        yield "denied", answer_passage, row, question_stems + false_stems
        if question.explanation:
            explanation_stems = question_stems + true_stems
            for text in split_text(question.explanation):
                yield "passages", Passage(text, source), row, (stems := extract_stems(text))
                explanation_stems += stems
            yield "explanations", answer_passage, row, explanation_stems
            yield "bigrams", answer_passage, row, join_bigrams(explanation_stems)


@dataclass
class PassageIndexes:
    indexes: dict[str, Bm25Index]
    tables: dict[str, pa.Table]  # `owner` (ascending), and `text` and `source` if the index is citable
    keys: pa.Table  # `key` (ascending) and `owner`: the exclusion keys of the training questions

    def __post_init__(self) -> None:
        self.owners = {name: table["owner"].to_numpy() for name, table in self.tables.items()}
        self._keys, self._key_owners = self.keys["key"].to_numpy(), self.keys["owner"].to_numpy()
        self._citable = [self.indexes[name] for name in CITABLE_INDEXES if name in self.indexes]
        if any(len(self.owners[name]) != index.size for name, index in self.indexes.items()):
            raise ValueError("An index and its table differ in length.")

    @classmethod
    def build(
        cls, train: Sequence[Question], sentences: Iterable[Passage] = (), documents: Iterable[Passage] = ()
    ) -> Self:
        builders = defaultdict[str, Bm25Builder](Bm25Builder)
        columns = defaultdict[str, dict[str, list[object]]](lambda: defaultdict(list))
        text_entries = (
            (name, passage, NO_OWNER, extract_stems(passage.text))
            for name, passages in (("sentences", sentences), ("documents", documents))
            for passage in passages
        )
        for name, passage, owner, terms in chain(text_entries, _extract_training_entries(train)):
            builders[name].add_passage(terms)
            columns[name]["owner"].append(owner)
            if name in CITABLE_INDEXES:
                columns[name]["text"].append(passage.text)
                columns[name]["source"].append(passage.source)
        tables = {name: pa.table(columns.pop(name)) for name in builders}
        indexes = {name: builders.pop(name).build_index() for name in tables}
        pairs = sorted(
            (key, row) for row, question in enumerate(train) for key in compute_exclusion_keys(question)
        )
        return cls(
            indexes, tables, pa.table(dict(zip(("key", "owner"), zip(*pairs, strict=True), strict=True)))
        )

    def find_duplicate_owners(self, question: Question) -> IntArray:
        """Return the training questions with the words or the explanation of `question`."""
        return self._key_owners[_find_positions(self._keys, np.array(compute_exclusion_keys(question)))]  # type: ignore[no-any-return]

    def find_owned_rows(self, name: str, owners: IntArray) -> IntArray:
        return _find_positions(self.owners[name], owners)

    def get_passage(self, name: str, row: int) -> Passage:
        return Passage(self.tables[name]["text"][row].as_py(), self.tables[name]["source"][row].as_py())

    def compute_idf(self, term: str) -> float:
        """Return the IDF of `term` over the citable indexes, or 0 if none contains it."""
        frequency = sum(index.count_passages(term) for index in self._citable)
        return math.log1p(sum(index.size for index in self._citable) / frequency) if frequency else 0

    def save(self, directory: Path) -> None:
        for name, index in self.indexes.items():
            index.save(directory / name)
            pq.write_table(self.tables[name], directory / f"{name}.parquet", compression="zstd")
        pq.write_table(self.keys, directory / "keys.parquet")

    @classmethod
    def load(cls, directory: Path) -> Self:
        indexes = {
            name: Bm25Index.load(directory / name) for name in INDEX_NAMES if (directory / name).is_dir()
        }
        tables = {name: pq.read_table(directory / f"{name}.parquet") for name in indexes}
        return cls(indexes, tables, pq.read_table(directory / "keys.parquet"))


def _find_positions(sorted_values: IntArray, values: IntArray) -> IntArray:
    """Return every index of `sorted_values` whose element is in `values`."""
    starts = sorted_values.searchsorted(values)
    counts = sorted_values.searchsorted(values, "right") - starts
    ends = counts.cumsum()
    positions: IntArray = (starts - ends + counts).repeat(counts) + np.arange(ends[-1] if len(ends) else 0)
    return positions
