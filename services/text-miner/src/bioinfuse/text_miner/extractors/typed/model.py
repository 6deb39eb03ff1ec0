"""The stored typed extractor."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from scipy.special import expit

from bioinfuse.text_miner.corpus.pairs import Pair
from bioinfuse.text_miner.extractors.base import ParserVersion, RelationExtractor
from bioinfuse.text_miner.extractors.predictions import PairLabel
from bioinfuse.text_miner.extractors.typed.bags import Bags, Floats, format_blinded_sentence
from bioinfuse.text_miner.extractors.typed.combiner import Combiner
from bioinfuse.text_miner.extractors.typed.decisions import Decision, DecisionRule
from bioinfuse.text_miner.extractors.typed.kernel_heads import KernelHeads
from bioinfuse.text_miner.knowledge import KnowledgeBase
from bioinfuse.text_miner.normalization.genes import GeneTable
lazy from bioinfuse.text_miner.extractors.transformer.encoder import RelationEncoder, load_encoder

HEADS_FILE, ARTICLES_FILE, ENCODER_DIRECTORY = "heads.safetensors", "articles.json", "encoder"


@dataclass(frozen=True)
class TypedExtractor(RelationExtractor):
    parser_version: ParserVersion
    heads: KernelHeads
    encoder: RelationEncoder | None
    rule: DecisionRule
    articles: frozenset[str]  # those it was trained on, which fine-tuning does not score
    genes: GeneTable
    knowledge: KnowledgeBase

    @property
    def parser(self) -> ParserVersion:
        return self.parser_version

    @property
    def threshold(self) -> float:
        return self.rule.threshold

    def decide_bags(self, bags: Bags) -> tuple[list[Decision], Floats]:
        """Return each bag's decision, and each sentence's own interaction logit."""

        def encode_rows(rows: list[int]) -> Floats:
            assert self.encoder
            return self.encoder.compute_logits(
                [format_blinded_sentence(bags.pairs[row].graph) for row in rows]
            )

        logits, sentence_logits = self.rule.compute_logits(
            bags, self.heads.compute_margins(bags), encode_rows if self.encoder else None
        )
        return self.rule.decide_bags(bags, logits), sentence_logits

    def label_pairs(self, pairs: Sequence[Pair]) -> list[PairLabel]:
        """A pair's best asserted sentence gets its score in the article. The others get no more than
        their own.
        """
        bags = Bags(pairs)
        decisions, sentence_logits = self.decide_bags(bags)
        best_rows = {
            max(rows, key=lambda row: (bags.is_asserted[row], sentence_logits[row])) for rows in bags.rows
        }
        labels = []
        for row, (index, statement) in enumerate(zip(bags.indices.tolist(), bags.statements, strict=True)):
            score, is_positive, kind, subject = decisions[index]
            score = score if row in best_rows else min(score, float(expit(sentence_logits[row])))
            is_positive &= statement.assertion == "asserted" and score > self.threshold
            labels.append(
                PairLabel(score, is_positive, kind, subject, statement.assertion, statement.has_cue)
            )
        return labels

    def save(self, directory: Path) -> None:
        rule = self.rule
        settings = {
            "extractor": "typed",
            "parser": self.parser.name,
            "parser_version": self.parser.version,
            "threshold": rule.threshold,
        }
        combiners = {
            "kernel_combiner": rule.kernel.weights,
            "combiner": rule.combined and rule.combined.weights,
        }
        self._save_common_files(directory, settings | combiners)
        self.heads.save(directory / HEADS_FILE)
        (directory / ARTICLES_FILE).write_text(json.dumps(sorted(self.articles)), encoding="utf-8")
        if self.encoder:
            self.encoder.save(directory / ENCODER_DIRECTORY)

    @classmethod
    def load(
        cls, directory: Path, settings: dict[str, Any], genes: GeneTable, knowledge: KnowledgeBase
    ) -> Self:
        combined = Combiner(settings["combiner"]) if settings["combiner"] else None
        return cls(
            ParserVersion(settings["parser"], settings["parser_version"]),
            KernelHeads.load(directory / HEADS_FILE),
            load_encoder(directory / ENCODER_DIRECTORY, "The model's encoder") if combined else None,
            DecisionRule(Combiner(settings["kernel_combiner"]), combined, settings["threshold"]),
            frozenset(json.loads((directory / ARTICLES_FILE).read_bytes())),
            genes,
            knowledge,
        )
