"""Known interactions, and the genes and species that they cover."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from bioinfuse.shared.errors import InputError
from bioinfuse.text_miner.corpus.pairs import Pair
from bioinfuse.text_miner.knowledge.effects import Effect, collect_effects
from bioinfuse.text_miner.knowledge.interactions import Interactions
from bioinfuse.text_miner.normalization.genes import FAMILY_PREFIX, GeneTable

_NCBI_ID = re.compile(
    r"(?:(?:ncbi_?gene|entrez(?: ?gene)?(?:/locuslink)?|gene:?|geneid"
    r"|(?!mgi|rgd|mim)[a-z]{3}):)?(\d+)(?:\.0)?",
    re.I,
)
_GENE_PREFIX = re.compile(r"^(gene::|uniprot(kb)?:|ensembl:)|(?<=ENSG\d{11})\.\d+$", re.I)


@dataclass
class KnowledgeBase:
    """Genes are NCBI ids or, where `genes` gives none, symbols in upper case."""

    genes: GeneTable = field(default_factory=GeneTable)
    pairs: Mapping[tuple[str, str], tuple[str, ...]] = field(
        default_factory=dict
    )  # sorted pair → its pathways
    members: dict[str, str] = field(default_factory=dict)  # every gene named → its symbol, if known
    taxa: set[str] = field(default_factory=set)
    interactions: list[Interactions] = field(default_factory=list)  # as read from files; a model stores none

    def normalize_gene(self, gene: str) -> str:
        if gene.isdecimal() or gene in self.genes.by_id or gene.startswith(FAMILY_PREFIX):
            return gene
        if not gene.isalnum():
            if match := _NCBI_ID.fullmatch(gene):
                return match[1]
            gene = _GENE_PREFIX.sub("", gene)
        if not self.genes.by_id:
            return gene.upper()
        return self.genes.resolve_symbol(gene) or self.genes.resolve_identifier(gene) or gene.upper()

    def add_gene(self, gene: str, symbol: str = "", taxon: str = "") -> str:
        key = self.normalize_gene(gene)
        if record := self.genes.by_id.get(key):
            symbol, taxon = record.symbol, record.taxon
        self.members[key] = self.members.get(key) or symbol or ("" if key.isdecimal() else gene)
        if taxon:
            self.taxa.add(taxon)
        return key

    def get_symbol(self, key: str) -> str:
        record = self.genes.by_id.get(key)
        if key.startswith(FAMILY_PREFIX):
            return key.removeprefix(FAMILY_PREFIX).replace("_", " ")
        return record.symbol if record else self.members.get(key, "")

    def get_sources(self, a: str, b: str) -> tuple[str, ...]:
        """Return the pathways or files in which the two keys interact."""
        return self.pairs.get((min(a, b), max(a, b)), ())

    @cached_property
    def effects(self) -> dict[tuple[str, str], set[Effect]]:
        """Each sorted pair's types and subjects, where the files give them."""
        return collect_effects(self.interactions)

    def get_effect(self, a: str, b: str) -> Effect:
        """Return the pair's most specific type and its subject. Either is empty if the sources disagree."""
        effects = self.effects.get((min(a, b), max(a, b)), set())
        effects = {effect for effect in effects if effect.type in ("activates", "inhibits")} or effects
        types, subjects = ({effect[index] for effect in effects} for index in range(2))
        return Effect(*(values.pop() if len(values) == 1 else "" for values in (types, subjects)))

    def covers_gene(self, key: str, taxon: str = "") -> bool:
        """Return whether the gene is known to belong to a species that the knowledge base covers."""
        record = self.genes.by_id.get(key)
        is_gene = record or key.isdecimal() or not self.genes
        return key in self.members or bool(is_gene and (record.taxon if record else taxon) in self.taxa)

    def find_unresolved_symbols(self) -> list[str]:
        """Return the symbols that have no id in `genes`."""
        return [
            key for key in self.members if self.genes and not key.isdecimal() and key not in self.genes.by_id
        ]

    def check_identifier_types(self, documents_use_ids: bool) -> None:
        """Raise if one side uses symbols and the other ids, which would make every pair negative."""
        mismatch_count = sum(key.isdecimal() != documents_use_ids for key in self.members)
        if not self.genes and mismatch_count > len(self.members) / 10:
            raise InputError(
                "The knowledge and the documents do not both name genes by NCBI id, or both by symbol. "
                "Set `genes` to an NCBI gene_info file, which links the two."
            )

    def write(self, path: Path) -> None:
        pairs = [[*pair, sources] for pair, sources in self.pairs.items()]
        path.write_text(json.dumps({"pairs": pairs, "members": self.members}), encoding="utf-8")


def read_knowledge_json(path: Path, genes: GeneTable) -> KnowledgeBase:
    """Read the output of `KnowledgeBase.write`."""
    stored = json.loads(path.read_bytes())
    return KnowledgeBase(
        genes, {(a, b): tuple(sources) for a, b, sources in stored["pairs"]}, stored["members"]
    )


def collect_known_pairs(pairs: Iterable[Pair], genes: GeneTable) -> KnowledgeBase:
    """Reconstruct the known pairs from a corpus that a knowledge base labelled."""
    return KnowledgeBase(genes, {pair.key: pair.pathways for pair in pairs if pair.pathways})
