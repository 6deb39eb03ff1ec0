"""The `RelationExtractor` interface: documents in, typed relations with their evidence out."""

import json
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple, Self

from bioinfuse.shared.contracts.literature import FAMILY, MODEL_GENES, MODEL_KNOWLEDGE, MODEL_SETTINGS
from bioinfuse.shared.contracts.model_marker import ModelMarker, write_marker
from bioinfuse.shared.errors import InputError
from bioinfuse.text_miner.candidates import BATCH_SIZE, find_pairs, resolve_pronouns
from bioinfuse.text_miner.corpus.pairs import Pair
from bioinfuse.text_miner.documents import Document
from bioinfuse.text_miner.extractors.predictions import PairLabel, Prediction, build_prediction
from bioinfuse.text_miner.knowledge import KnowledgeBase
from bioinfuse.text_miner.normalization.genes import GeneTable
from bioinfuse.text_miner.normalization.normalizers import normalize_document
from bioinfuse.text_miner.parsing import load_parser

# Weights are stored under the keys of features. A change to any kernel's features, to the statement rules, or
# to
# how sentences are masked and parsed, needs a new format, and the old features kept for the old models.
FORMAT = 2


class ParserVersion(NamedTuple):
    name: str
    version: str


class Relation(NamedTuple):
    """An interaction that one article asserts. Without `is_directed`, the order of the genes means
    nothing.
    """

    subject: str
    type: str
    object: str
    evidence: tuple[Prediction, ...]  # best first
    is_directed: bool


class RelationExtractor(ABC):
    genes: GeneTable
    knowledge: KnowledgeBase

    @property
    @abstractmethod
    def parser(self) -> ParserVersion: ...

    @property
    @abstractmethod
    def threshold(self) -> float:
        """The score above which an asserted pair is positive."""

    @property
    def resolves_pronouns(self) -> bool:
        return True

    @abstractmethod
    def label_pairs(self, pairs: Sequence[Pair]) -> list[PairLabel]:
        """Return one label per pair. `pairs` must contain whole documents."""

    @abstractmethod
    def save(self, directory: Path) -> None: ...

    @classmethod
    @abstractmethod
    def load(
        cls, directory: Path, settings: dict[str, Any], genes: GeneTable, knowledge: KnowledgeBase
    ) -> Self: ...

    def predict_documents(
        self,
        documents: Iterable[Document],
        genes: GeneTable | None = None,
        counts: Counter[str] | None = None,
    ) -> Iterator[tuple[Document, list[Prediction]]]:
        """Yield each normalized document with a prediction for each gene pair in each of its sentences.

        `genes` replaces the model's names, and `counts` is passed to `find_pairs`. Document ids must be
        unique.
        """
        parser = load_parser(self.parser.name)
        if parser.version != self.parser.version:
            raise InputError(
                f"The model was trained with {self.parser.name} {self.parser.version}, "
                f"and workers have {parser.version}, whose parses differ. Install that version, or retrain."
            )
        for batch in batched(documents, BATCH_SIZE, strict=False):
            normalized = {
                document.id: normalize_document(document, genes or self.genes) for document in batch
            }
            pairs = list(
                find_pairs(
                    map(resolve_pronouns, normalized.values())
                    if self.resolves_pronouns
                    else normalized.values(),
                    parser,
                    counts,
                )
            )
            predictions = defaultdict(list)
            for pair, label in zip(pairs, self.label_pairs(pairs) if pairs else (), strict=True):
                predictions[pair.document].append(
                    build_prediction(pair, label, dict(normalized[pair.document].orthologs))
                )
            yield from ((document, predictions[id]) for id, document in normalized.items())

    def extract_relations(self, documents: Iterable[Document]) -> Iterator[Relation]:
        """Yield one relation per article and interacting pair."""
        for _, predictions in self.predict_documents(documents):
            by_pair = defaultdict(list)
            for prediction in sorted(predictions, key=lambda prediction: -prediction.label.score):
                if prediction.label.is_positive:
                    by_pair[frozenset(prediction.genes)].append(prediction)
            for evidence in by_pair.values():
                (a, b), label = evidence[0].genes, evidence[0].label
                subject, target = (b, a) if label.subject == b else (a, b)
                yield Relation(subject, label.type, target, tuple(evidence), bool(label.subject))

    def _save_common_files(self, directory: Path, settings: dict[str, Any]) -> None:
        directory.mkdir(exist_ok=True)
        write_marker(directory, ModelMarker(family=FAMILY, format=FORMAT))
        (directory / MODEL_SETTINGS).write_text(json.dumps(settings, indent=2), encoding="utf-8")
        self.genes.write(directory / MODEL_GENES)
        self.knowledge.write(directory / MODEL_KNOWLEDGE)
