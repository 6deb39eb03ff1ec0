"""The `GeneNormalizer` interface and its registry."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Protocol

from bioinfuse.text_miner.documents.document import Document, Mention
from bioinfuse.text_miner.normalization.genes import GeneTable
from bioinfuse.text_miner.normalization.species import MERGED_TAXA, RODENTS, ArticleSpecies
from bioinfuse.text_miner.normalization.tagger import get_tagger


class GeneNormalizer(Protocol):
    def normalize(self, document: Document) -> Document:
        """Return `document` with its gene mentions, each with its ids and its taxon if that is known."""


class AnnotationNormalizer:
    """Keeps the input's mentions and ids. Adds their taxa, and the human orthologs of mouse and rat genes.

    An ortholog is the human gene of the same name, in an article or an annotation that names the rodent.
    """

    def __init__(self, genes: GeneTable) -> None:
        self.genes = genes

    def normalize(self, document: Document) -> Document:
        by_id, orthologs = self.genes.by_id, {}
        mentions = [
            mention._replace(taxon=by_id[mention.genes[0]].taxon)
            if mention.genes[0] in by_id and not mention.taxon
            else mention
            for mention in document.mentions or ()
        ]
        others = [
            m for m in mentions if len(m.genes) == 1 and m.genes[0].isdecimal() and m.taxon in ("", *RODENTS)
        ]
        if others and self.genes.has_species:
            species = ArticleSpecies(document.text)
            is_rodent_article = species.taxon in MERGED_TAXA and any(
                mention.taxon in RODENTS for mention in species.mentions
            )
            for mention in others:
                if (mention.taxon or is_rodent_article) and (
                    human := self._find_human_gene(document, mention)
                ):
                    orthologs[mention.genes[0]] = human
        return replace(document, mentions=tuple(mentions), orthologs=tuple(sorted(orthologs.items())))

    def _find_human_gene(self, document: Document, mention: Mention) -> str | None:
        own = self.genes.by_id.get(mention.genes[0])
        names = [own.symbol] if own else []
        for name in (*names, document.text[mention.start : mention.end]):
            if id := get_tagger(self.genes).find_human_gene(name):
                return id
        return None


NORMALIZERS: dict[str, Callable[[GeneTable], GeneNormalizer]] = {
    "annotations": lru_cache(maxsize=2)(AnnotationNormalizer),
    "dictionary": get_tagger,
}


def normalize_document(document: Document, genes: GeneTable) -> Document:
    """Apply the document's own annotations, or the dictionary if it has none."""
    return NORMALIZERS["dictionary" if document.mentions is None else "annotations"](genes).normalize(
        document
    )
