"""Score normalized mentions against gold ones, counting each gene id once per article."""

from collections.abc import Iterable

from bioinfuse.shared.evaluation.metrics import ConfusionMatrix
from bioinfuse.text_miner.documents import Document
from bioinfuse.text_miner.normalization.genes import FAMILY_PREFIX, GeneTable


def is_human_article(document: Document, genes: GeneTable) -> bool:
    ids = [id for mention in document.mentions or () for id in mention.genes if id.isdecimal()]
    return all(id in genes.by_id for id in ids)


def list_comparable_ids(gold: Document, predicted: Document) -> tuple[set[str], set[str]]:
    """Return the gold and the predicted ids, without families, to which the corpora give a member's id."""
    families = [mention for mention in predicted.mentions or () if mention.genes[0].startswith(FAMILY_PREFIX)]
    gold_ids, predicted_ids = (
        {
            id
            for mention in document.mentions or ()
            if not any(family.start < mention.end and mention.start < family.end for family in families)
            for id in mention.genes
            if id.isdecimal()
        }
        for document in (gold, predicted)
    )
    return gold_ids, predicted_ids


def score_gene_ids(documents: Iterable[tuple[Document, Document]]) -> dict[str, float]:
    """`documents` are pairs of a gold document and its normalized copy."""
    sets = [list_comparable_ids(gold, predicted) for gold, predicted in documents]
    counts = ConfusionMatrix(
        *(sum(map(len, ids)) for ids in zip(*((g & p, p - g, g - p) for g, p in sets), strict=True)), tn=0
    )  # type: ignore[misc]
    return {"precision": counts.precision, "recall": counts.recall, "f1": counts.compute_f_score()}
