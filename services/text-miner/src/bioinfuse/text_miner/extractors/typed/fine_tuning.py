"""Train a typed extractor on a user's labels, from another typed extractor or from a pretrained encoder."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from bioinfuse.text_miner.candidates import find_pairs
from bioinfuse.text_miner.corpus.distant_supervision import find_reliable_labels
from bioinfuse.text_miner.corpus.pairs import Pair
from bioinfuse.text_miner.corpus.samples import assign_folds, encode_keys
from bioinfuse.text_miner.extractors.base import ParserVersion
from bioinfuse.text_miner.extractors.kernel.evaluation import MIN_RULE_SIGNALS
from bioinfuse.text_miner.extractors.typed.bags import Bags, Floats, format_blinded_sentence
from bioinfuse.text_miner.extractors.typed.combiner import MIN_CLASS_COUNT
from bioinfuse.text_miner.extractors.typed.cross_validation import (
    decide_out_of_fold,
    fit_rule,
    predict_out_of_fold,
    score_decisions,
)
from bioinfuse.text_miner.extractors.typed.decisions import Decision
from bioinfuse.text_miner.extractors.typed.example_sentences import generate_documents
from bioinfuse.text_miner.extractors.typed.kernel_heads import KernelHeads, KernelHeadsTrainer
from bioinfuse.text_miner.extractors.typed.model import TypedExtractor
from bioinfuse.text_miner.extractors.typed.training_set import EXAMPLE_WEIGHTS, Source, TrainingSet
from bioinfuse.text_miner.kernels.cues import count_signals
from bioinfuse.text_miner.knowledge import KnowledgeBase
from bioinfuse.text_miner.normalization.genes import GeneTable
from bioinfuse.text_miner.parsing import load_parser
lazy from bioinfuse.shared.neural.training import TrainingConfig
lazy from bioinfuse.text_miner.extractors.transformer.encoder import RelationEncoder
lazy from bioinfuse.text_miner.extractors.transformer.training import fine_tune_encoder

MAX_FOLDS = 3  # each fine-tunes the encoder again
BATCH_SIZE = 16
MAX_EXAMPLE_DOCUMENTS = 500
BASE_LABEL_COUNT = 1000  # the base kernel weighs as much as one trained on this many labels


@dataclass(frozen=True)
class FineTuningSettings:
    epochs: float
    learning_rate: float
    folds: int = MAX_FOLDS
    clean_labels: bool = True
    seed: int = 0


def train_typed_extractor(
    pairs: Sequence[Pair],
    base: TypedExtractor | RelationEncoder,
    parser: ParserVersion,
    settings: FineTuningSettings,
    missed_count: int = 0,
    on_progress: Callable[[float], None] = lambda fraction: None,
) -> tuple[TypedExtractor, dict[str, Any]]:
    """Return the extractor, without gene names or known pairs, and its cross-validated metrics."""
    previous = base if isinstance(base, TypedExtractor) else None
    encoder = base.encoder if isinstance(base, TypedExtractor) else base if settings.epochs else None
    data = _build_training_set(pairs, parser, settings)
    trainer, fold_count = KernelHeadsTrainer(data), int(data.folds.max()) + 1
    label_counts = np.count_nonzero(data.weights[: len(data.main)], axis=0)

    def fit_heads(fold: int | None) -> KernelHeads:
        heads = trainer.fit_heads(fold)
        return (
            previous.heads.blend(heads, label_counts / (label_counts + BASE_LABEL_COUNT))
            if previous
            else heads
        )

    def fit_encoder(fold: int | None) -> RelationEncoder:
        assert encoder
        on_progress((fold_count if fold is None else fold) / (fold_count + 1))
        if not settings.epochs:
            return encoder
        bags = [
            bag
            for bag, bag_fold in zip(data.build_encoder_bags(), data.folds, strict=True)
            if bag_fold != fold and any(bag.weights)
        ]
        config = TrainingConfig(settings.epochs, BATCH_SIZE, settings.learning_rate, seed=settings.seed)
        fine_tune_encoder(copy := deepcopy(encoder), bags, config)
        return copy

    def encode_fold(fold: int, bags: Bags) -> Floats:
        return fit_encoder(fold).compute_logits([format_blinded_sentence(pair.graph) for pair in bags.pairs])

    members = [predict_out_of_fold(data, lambda fold, bags: fit_heads(fold).compute_margins(bags))]
    members += [predict_out_of_fold(data, encode_fold)] if encoder else []
    default = previous.rule if previous else None
    decisions = {"base model": previous.decide_bags(data.main)[0]} if previous else {}
    for count, name in enumerate(["path kernel", "path kernel and encoder"][: len(members)], 1):
        decisions[name] = decide_out_of_fold(data, members[:count], default)
    seen = previous.articles if previous else frozenset()
    metrics = _score_models(data.main, decisions, seen, missed_count)
    if metrics["selected"]["model"] == "path kernel":
        members, encoder = members[:1], None
    extractor = TypedExtractor(
        parser,
        fit_heads(None),
        fit_encoder(None) if encoder else None,
        fit_rule(data, members, default),
        seen | {pair.article for pair in pairs},
        GeneTable(),
        KnowledgeBase(),
    )
    return extractor, metrics | {"folds": fold_count}


def _build_training_set(
    pairs: Sequence[Pair], parser: ParserVersion, settings: FineTuningSettings
) -> TrainingSet:
    """The example sentences teach the heads that the labels lack, such as the sign for a list of pairs."""
    labels = np.array([pair.label for pair in pairs], bool)
    folds = assign_folds(
        encode_keys(pair.article for pair in pairs), labels, min(settings.folds, MAX_FOLDS), settings.seed
    )
    documents = generate_documents(min(MAX_EXAMPLE_DOCUMENTS, len(pairs)), settings.seed)
    sources = [Source(pairs), Source(list(find_pairs(documents, load_parser(parser.name))), EXAMPLE_WEIGHTS)]
    data = TrainingSet(
        sources, {pair.article: fold for pair, fold in zip(pairs, folds.tolist(), strict=True)}
    )
    if settings.clean_labels and pairs[0].basis == "knowledge":
        is_reliable = np.bincount(data.main.indices, find_reliable_labels(pairs)) > 0
        if (
            np.bincount(data.targets[: len(data.main), 0][is_reliable].astype(int), minlength=2).min()
            >= MIN_CLASS_COUNT
        ):
            data.weights[: len(data.main)] *= is_reliable[:, None]
    return data


def _score_models(
    bags: Bags, decisions: dict[str, list[Decision]], seen: frozenset[str], missed_count: int
) -> dict[str, Any]:
    """Score the articles that the base model was not trained on, and select the trained model by F1."""
    indices = [index for index, pair in enumerate(bags.first_pairs) if pair.article not in seen]
    unseen = Bags([pair for pair in bags.pairs if pair.article not in seen])
    missed_count = round(missed_count * len(indices) / len(bags))
    signals = [max(count_signals(unseen.pairs[row].graph) for row in rows) for rows in unseen.rows]
    rule = [Decision(count, count >= MIN_RULE_SIGNALS, "associated", "") for count in signals]
    results: list[dict[str, Any]] = [
        {"model": name, **score_decisions(unseen, [values[index] for index in indices], missed_count)}
        for name, values in decisions.items()
    ]
    seen_count = len({pair.article for pair in bags.pairs} & seen)
    return {
        "results": results,
        "selected": max(reversed(results["base model" in decisions :]), key=lambda result: result["f1"]),
        "no_learning": {"model": "two signals, no learning", **score_decisions(unseen, rule, missed_count)},
        "notes": [f"{seen_count:,} articles are not scored, because the base model was trained on them."]
        if seen_count
        else [],
    }
