"""Predicted pairs merged into a gene network."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from sys import intern
from typing import NamedTuple

from bioinfuse.text_miner.extractors.predictions import Prediction
from bioinfuse.text_miner.knowledge import KnowledgeBase
from bioinfuse.text_miner.knowledge.effects import Effect
from bioinfuse.text_miner.normalization.species import RODENTS, SPECIES

ASSERTIONS = ("asserted", "negated", "speculated")


class Evidence(NamedTuple):
    score: float
    article: str
    sentence: str
    offsets: tuple[int, ...]  # of the two mentions
    assertion: str
    effect: Effect


@dataclass
class Edge:
    """`pathways` are its sources in the knowledge base. Read its properties only once all evidence is
    added.
    """

    genes: tuple[str, str]
    pathways: tuple[str, ...]
    evidence: list[Evidence] = field(default_factory=list)

    @cached_property
    def support(self) -> list[Evidence]:
        """The asserted sentences, best first."""
        return sorted((item for item in self.evidence if item.assertion == "asserted"), reverse=True)

    @property
    def score(self) -> float:
        return self.support[0].score

    @property
    def articles(self) -> list[str]:
        return sorted({item.article for item in self.support})

    def count_articles(self) -> list[int]:
        """Return the counts for, against and speculated. An article counts once, under the first that
        applies.
        """
        by_article = {
            item.article: item.assertion
            for item in sorted(self.evidence, key=lambda item: item.assertion, reverse=True)
        }
        counts = Counter(by_article.values())
        return [counts[assertion] for assertion in ASSERTIONS]

    @cached_property
    def votes(self) -> list[Effect]:
        """The articles' claims by summed score, with specific types before `associated`."""
        totals: defaultdict[Effect, float] = defaultdict(float)
        for (_, effect), score in {
            (item.article, item.effect): item.score for item in reversed(self.support)
        }.items():
            totals[effect] += score
        return sorted(totals, key=lambda effect: (effect.type == "associated", -totals[effect], effect))

    @property
    def effects(self) -> list[Effect]:
        """The leading claim for each subject, so that both arms of a feedback loop are kept."""
        leading = {effect.subject: effect for effect in reversed(self.votes)}
        return [effect for effect in self.votes if leading[effect.subject] == effect]

    @property
    def has_conflict(self) -> bool:
        """Whether one gene is said both to activate and to inhibit the other."""
        return any(
            kind == "activates" and ("inhibits", subject) in self.votes for kind, subject in self.votes
        )


@dataclass
class Network:
    knowledge: KnowledgeBase
    _edges: dict[tuple[str, str], Edge] = field(default_factory=dict)
    mention_names: dict[str, str] = field(default_factory=dict)  # each gene's shortest name in the text
    orthologs: defaultdict[str, set[str]] = field(
        default_factory=lambda: defaultdict(set)
    )  # gene → merged species

    def add_prediction(self, prediction: Prediction) -> None:
        """Add a positive sentence, or one that denies or speculates about an interaction."""
        label = prediction.label
        if not label.is_positive and not (label.has_cue and label.assertion in ASSERTIONS[1:]):
            return
        nodes = [self.knowledge.normalize_gene(node) for node in prediction.nodes]
        if nodes[0] == nodes[1]:
            return
        for node, gene, name, taxon in (
            zip(nodes, prediction.genes, prediction.names, prediction.taxa, strict=True)
            if label.is_positive
            else ()
        ):
            name = gene if gene.endswith(")") else name  # keep the species of a name without an id
            self.mention_names[node] = min(
                self.mention_names.get(node, name), name, key=lambda name: (len(name) < 3, len(name), name)
            )
            record = self.knowledge.genes.by_id.get(node)
            if (
                record
                and record.taxon not in RODENTS
                and (taxon in RODENTS or (gene != node and gene.isdecimal()))
            ):
                self.orthologs[node].add(SPECIES[taxon][0] if taxon in RODENTS else "mouse or rat")
        key = min(nodes), max(nodes)
        if key not in self._edges:
            self._edges[key] = Edge(key, self.knowledge.get_sources(*key))
        subject = nodes[prediction.genes.index(label.subject)] if label.subject else ""
        article, assertion = (
            prediction.document.partition("#")[0],
            "asserted" if label.is_positive else label.assertion,
        )
        self._edges[key].evidence.append(
            Evidence(
                label.score,
                intern(article),
                intern(prediction.sentence),
                prediction.offsets,
                intern(assertion),
                Effect(intern(label.type), subject),
            )
        )

    def rank_edges(self) -> list[Edge]:
        """Return the edges that at least one sentence asserts, best first."""
        return sorted(
            (edge for edge in self._edges.values() if edge.support),
            key=lambda edge: (-edge.score, edge.genes),
        )

    def get_symbol(self, gene: str) -> str:
        return self.knowledge.get_symbol(gene) or self.mention_names.get(gene, gene)
