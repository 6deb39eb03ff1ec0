"""The scores and the speed of `builtin:ggi` on BioREDirect's test file, counting gene pairs once per
article.
"""

from dataclasses import replace

from benchmarks.harness import Table, get_data_directory, measure
from bioinfuse.text_miner.builtin_model.sources import GENE_FILE, TEST_FILE
from bioinfuse.text_miner.documents import Document, collect
from bioinfuse.text_miner.extractors.base import RelationExtractor
from bioinfuse.text_miner.extractors.evaluation import PairLabels, collect_gold_labels, score_relations
from bioinfuse.text_miner.extractors.registry import load_extractor
from bioinfuse.text_miner.normalization.evaluation import (
    is_human_article,
    list_comparable_ids,
    score_gene_ids,
)
from bioinfuse.text_miner.normalization.gene_files import read_genes
from bioinfuse.text_miner.normalization.normalizers import normalize_document


def predict_labels(extractor: RelationExtractor, documents: list[Document]) -> PairLabels:
    return {
        (relation.evidence[0].document, *sorted((relation.subject, relation.object))): (
            relation.type,
            relation.subject * relation.is_directed,
        )
        for relation in extractor.extract_relations(documents)
    }


def score_raw_text(
    extractor: RelationExtractor, documents: list[Document], predicted: PairLabels
) -> dict[str, float]:
    """Merge orthologs in the gold labels, and leave out families on both sides."""
    gold = {}
    for document in documents:
        tagged = normalize_document(replace(document, mentions=None), extractor.genes)
        ids, orthologs = (
            list_comparable_ids(document, tagged)[0],
            dict(normalize_document(document, extractor.genes).orthologs),
        )
        for (id, *genes), (kind, subject) in collect_gold_labels([document]).items():
            if ids.issuperset(genes):
                gold[id, *sorted(orthologs.get(gene, gene) for gene in genes)] = (
                    kind,
                    orthologs.get(subject, subject),
                )
    articles = {document.id for document in documents}
    comparable = {
        key: label
        for key, label in predicted.items()
        if key[0] in articles and all(map(str.isdecimal, key[1:]))
    }
    return score_relations(comparable, gold)


if __name__ == "__main__":
    table, directory, extractor = Table("builtin:ggi"), get_data_directory() / "literature", load_extractor()
    documents, human_genes = list(collect([directory / TEST_FILE])), read_genes(directory / GENE_FILE)
    gold = collect_gold_labels(documents)
    table.note(
        "genes given", gold_pairs=len(gold), **score_relations(predict_labels(extractor, documents), gold)
    )
    raw = [replace(document, mentions=None) for document in documents]
    timing = measure(lambda: predict_labels(extractor, raw), repeats=2)
    human = [document for document in documents if is_human_article(document, human_genes)]
    tagged = [normalize_document(replace(document, mentions=None), extractor.genes) for document in human]
    table.note(
        "gene ids, human articles", articles=len(human), **score_gene_ids(zip(human, tagged, strict=True))
    )
    table.note("raw text", **score_raw_text(extractor, documents, timing.result))
    table.note("raw text, human articles", **score_raw_text(extractor, human, timing.result))
    table.note("raw text, ids as annotated", **score_relations(timing.result, gold))
    table.note("speed, one core", abstracts_per_cpu_second=len(raw) / timing.cpu)
    table.show()
