"""Predictions for gene pairs in sentences, and the files `predictions.csv` and `mentions.csv`."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from bioinfuse.shared.io.csv_output import write_csv
from bioinfuse.text_miner.corpus.pairs import Pair
from bioinfuse.text_miner.documents import Document
from bioinfuse.text_miner.knowledge import KnowledgeBase

COLUMNS = (
    "document",
    "gene_a",
    "gene_b",
    "score",
    "prediction",
    "sentence",
    "symbol_a",
    "symbol_b",
    "known",
    "type",
    "subject",
    "assertion",
)
MENTION_COLUMNS = ("document", "start", "end", "text", "gene", "taxon")


class PairLabel(NamedTuple):
    score: float
    is_positive: bool
    type: str
    subject: str  # one of the pair's genes, or empty
    assertion: str
    has_cue: bool  # whether the sentence is about an interaction, so that its negation counts against one


class Prediction(NamedTuple):
    """Each pair of values is in reading order."""

    document: str
    sentence: str
    genes: tuple[str, ...]
    nodes: tuple[str, ...]  # `genes`, with mouse and rat genes replaced by their human orthologs
    taxa: tuple[str, ...]
    names: tuple[str, ...]
    offsets: tuple[int, ...]  # the start and the end of both mentions in `sentence`
    label: PairLabel


def build_prediction(pair: Pair, label: PairLabel, orthologs: Mapping[str, str]) -> Prediction:
    graph, sentence = pair.graph, pair.graph.sentence
    offsets = tuple(
        bounds[token] for token in (graph.first, graph.second) for bounds in (sentence.starts, sentence.ends)
    )
    nodes = tuple(orthologs.get(gene, gene) for gene in pair.genes)
    return Prediction(pair.document, sentence.text, pair.genes, nodes, pair.taxa, graph.names, offsets, label)


def deserialize_prediction(line: str) -> Prediction:
    document, sentence, *pairs, label = json.loads(line)
    return Prediction._make([document, sentence, *map(tuple, pairs), PairLabel._make(label)])


def iter_mention_rows(document: Document) -> Iterator[tuple[str, int, int, str, str, str]]:
    """Yield one row of `mentions.csv` per mention and gene. Offsets count the title and one separator."""
    for mention in document.mentions or ():
        for gene in mention.genes:
            yield (
                document.id,
                mention.start,
                mention.end,
                document.text[mention.start : mention.end],
                gene,
                mention.taxon,
            )


def write_predictions(path: Path, predictions: Iterable[Prediction], knowledge: KnowledgeBase) -> None:
    """Write `predictions.csv`. The `known` column is empty if `knowledge` has no pairs."""
    has_pairs = bool(knowledge.pairs)

    def format_row(prediction: Prediction) -> tuple[object, ...]:
        keys, label = [knowledge.normalize_gene(gene) for gene in prediction.nodes], prediction.label
        known = int(bool(knowledge.get_sources(*keys))) if has_pairs else ""
        symbols = [
            knowledge.get_symbol(key) or name for key, name in zip(keys, prediction.names, strict=True)
        ]
        scores = f"{label.score:.6f}", int(label.is_positive)
        return (
            prediction.document,
            *prediction.genes,
            *scores,
            prediction.sentence,
            *symbols,
            known,
            label.type,
            label.subject,
            label.assertion,
        )

    write_csv(path, COLUMNS, map(format_row, predictions))
