"""Retrieval over the user's texts, ontology sentences and the training questions."""

import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from safetensors.torch import load_file, save_file

from bioinfuse.shared.neural.loading import load_pretrained
from bioinfuse.trainer.qa import negation, stemming
from bioinfuse.trainer.qa.clusters import QuestionClusters
from bioinfuse.trainer.qa.questions import Question
from bioinfuse.trainer.qa.retrieval import format1
from bioinfuse.trainer.qa.retrieval.bm25 import FloatArray
from bioinfuse.trainer.qa.retrieval.dense import DenseEncoder, compute_relevance
from bioinfuse.trainer.qa.retrieval.indexes import CITABLE_INDEXES, INDEX_NAMES, PassageIndexes
from bioinfuse.trainer.qa.retrieval.passages import Passage, RetrievalResult
from bioinfuse.trainer.qa.retrieval.ranker import Ranker, compute_lexical_features, fit_ranker
from bioinfuse.trainer.qa.retrieval.search import FEATURES_PER_VIEW, IntArray, search_index
from bioinfuse.trainer.qa.retrieval.support import SupportTest
from bioinfuse.trainer.qa.stemming import join_bigrams

type Progress = Callable[[float], None]

MAX_CANDIDATES = 4  # texts for the reader, per option
MAX_EVIDENCE = 3  # cited passages, per option
_CHUNK_SIZE = 32  # questions per task of the thread pool
_DENSE_INDEXES = ("affirmed", "explanations", "documents")
_SETTINGS_FILE, _RANKER_FILE, _DENSE_DIRECTORY = "retriever.json", "ranker.safetensors", "dense"


class SearchResult(NamedTuple):
    features: FloatArray  # (options, features)
    candidates: list[list[str]]
    evidence: list[list[Passage]]


class Retriever:
    """A view is an index with one way to score the question: BM25, or with `encoder` also dense vectors."""

    def __init__(
        self, indexes: PassageIndexes, encoder: DenseEncoder | None = None, *, is_format_1: bool = False
    ) -> None:
        self._indexes, self._encoder, self._is_format_1 = indexes, encoder, is_format_1
        self._views = [(name, False) for name in (INDEX_NAMES[:5] if is_format_1 else INDEX_NAMES)]
        self._views += [(name, True) for name in _DENSE_INDEXES if encoder]
        self._vectors: dict[str, FloatArray] = {}  # of the training "questions" and of the "documents"
        self._view_width = format1.FEATURES_PER_VIEW if is_format_1 else FEATURES_PER_VIEW
        self.ranker = Ranker(len(self._views), is_format_1=is_format_1)

    def fit(
        self,
        train: Sequence[Question],
        clusters: QuestionClusters,
        seed: int,
        progress: Progress = lambda _: None,
    ) -> list[RetrievalResult]:
        """Train the ranker, and return the results for `train`, the questions that the indexes were built
        from.

        Each is searched without the passages of its cluster, so that it is as hard as a new question.
        """
        start = 0.6 if self._encoder else 0
        if self._encoder:
            texts = [question.text for question in train]
            self._vectors["questions"] = self._encoder.embed_texts(texts, lambda done: progress(start * done))
            if table := self._indexes.tables.get("documents"):
                self._vectors["documents"] = self._encoder.embed_texts(table["text"].to_pylist())
        searches = self._search_questions(
            train, self._vectors.get("questions"), clusters, lambda done: progress(start + (1 - start) * done)
        )
        answers = [question.answer or 0 for question in train]
        self.ranker = fit_ranker([search.features for search in searches], answers, len(self._views), seed)
        return self._rank_options(searches)

    def retrieve(
        self, questions: Sequence[Question], progress: Progress = lambda _: None
    ) -> list[RetrievalResult]:
        queries = (
            self._encoder.embed_texts([question.text for question in questions]) if self._encoder else None
        )
        return self._rank_options(self._search_questions(questions, queries, None, progress))

    def _rank_options(self, searches: list[SearchResult]) -> list[RetrievalResult]:
        scores = self.ranker.score_options([search.features for search in searches])
        return [RetrievalResult(row, *search[1:]) for row, search in zip(scores, searches, strict=True)]

    def _search_questions(
        self,
        questions: Sequence[Question],
        queries: FloatArray | None,
        clusters: QuestionClusters | None,
        progress: Progress,
    ) -> list[SearchResult]:
        def search_chunk(start: int) -> list[SearchResult]:
            rows, chunk = range(start, min(start + _CHUNK_SIZE, len(questions))), []
            relevance = {
                name: compute_relevance(queries[start : rows.stop], keys)
                for name, keys in self._vectors.items()
                if queries is not None
            }
            for row in rows:
                owners = self._indexes.find_duplicate_owners(questions[row])
                owners = np.union1d(owners, clusters.get_related_rows(row) if clusters else owners)
                dense = {name: values[row - start] for name, values in relevance.items()}
                chunk.append(self._search_question(questions[row], owners, dense, with_evidence=not clusters))
            return chunk

        searches = list[SearchResult]()
        with ThreadPoolExecutor(min(4, torch.get_num_threads())) as pool:
            for chunk in pool.map(search_chunk, range(0, len(questions), _CHUNK_SIZE)):
                searches += chunk
                progress(len(searches) / len(questions))
        return searches

    def _search_question(
        self,
        question: Question,
        excluded_owners: IntArray,
        dense: dict[str, FloatArray],
        *,
        with_evidence: bool,
    ) -> SearchResult:
        extract_stems = stemming.extract_prefixes if self._is_format_1 else stemming.extract_stems
        is_negated = format1.is_negated if self._is_format_1 else negation.is_negated
        stems = [extract_stems(text) for text in (question.text, *question.options)]
        blocks = [compute_lexical_features(question, stems, is_negated(question.text))]
        matches: list[dict[tuple[str, int], float]] = [{} for _ in question.options]
        for name, is_dense in self._views:
            if name not in self._indexes.indexes:
                blocks.append(np.zeros((len(matches), self._view_width), np.float32))
                continue
            terms, relevance = list(map(join_bigrams, stems)) if name == "bigrams" else stems, None
            if is_dense:
                relevance = dense[name] if name in dense else dense["questions"][self._indexes.owners[name]]
            excluded_rows = self._indexes.find_owned_rows(name, excluded_owners)
            features, rows, scores = search_index(
                self._indexes.indexes[name], terms[0], terms[1:], excluded_rows, relevance
            )
            blocks.append(features[:, : self._view_width])
            if name in CITABLE_INDEXES:
                for option_matches, option_rows, option_scores in zip(
                    matches, rows.tolist(), (scores / (1 + is_dense)).tolist(), strict=True
                ):
                    for row, score in zip(option_rows, option_scores, strict=True):
                        if row >= 0:
                            option_matches.setdefault((name, row), score)
        ranked = [sorted(scores, key=scores.__getitem__, reverse=True) for scores in matches]
        evidence, document_support = self._select_evidence(
            question, ranked, CITABLE_INDEXES if with_evidence else ("documents",)
        )
        if not self._is_format_1:
            blocks.append(document_support[:, None])
        candidates = [
            [self._indexes.tables[name]["text"][row].as_py() for name, row in keys[:MAX_CANDIDATES]]
            for keys in ranked
        ]
        return SearchResult(np.hstack(blocks), [list(dict.fromkeys(texts)) for texts in candidates], evidence)

    def _select_evidence(
        self, question: Question, ranked: list[list[tuple[str, int]]], names: Sequence[str]
    ) -> tuple[list[list[Passage]], FloatArray]:
        """Return each option's supporting passages in the indexes `names`, and its best document's
        support.
        """
        evidence: list[list[Passage]] = [[] for _ in ranked]
        document_support = np.zeros(len(ranked), np.float32)
        if self._indexes.indexes.keys().isdisjoint(names):
            return evidence, document_support
        test = SupportTest(question, self._indexes.compute_idf)
        for option, keys in enumerate(ranked):
            for name, row in sorted(
                (key for key in keys if key[0] in names), key=lambda key: key[0] != "documents"
            ):
                passage = self._indexes.get_passage(name, row)
                support = test.score_passage(option, passage.text, is_answered_question=name == "affirmed")
                if support and len(evidence[option]) < MAX_EVIDENCE and passage not in evidence[option]:
                    evidence[option].append(passage)
                if name == "documents":
                    document_support[option] = max(document_support[option], support)
        return evidence, document_support

    def save(self, directory: Path) -> None:
        self._indexes.save(directory)
        save_file(self.ranker.state_dict(), directory / _RANKER_FILE)
        (directory / _SETTINGS_FILE).write_text(
            json.dumps({"vectors": list(self._vectors)}), encoding="utf-8"
        )
        if self._encoder:
            self._encoder.pretrained.save(directory / _DENSE_DIRECTORY)
        for name, vectors in self._vectors.items():
            np.save(directory / f"{name}.npy", vectors.astype(np.float16))

    @classmethod
    def load(cls, directory: Path) -> Self:
        is_format_1 = not (directory / _SETTINGS_FILE).exists()
        names = [] if is_format_1 else json.loads((directory / _SETTINGS_FILE).read_bytes())["vectors"]
        encoder = None
        if names:
            encoder = DenseEncoder(
                load_pretrained(directory / _DENSE_DIRECTORY, "the dense encoder", with_mlm_head=False)
            )
        retriever = cls(PassageIndexes.load(directory), encoder, is_format_1=is_format_1)
        retriever.ranker.load_state_dict(load_file(directory / _RANKER_FILE))
        for name in ("questions", "documents"):
            if name in names:
                retriever._vectors[name] = np.load(directory / f"{name}.npy").astype(np.float32)
        return retriever
