"""Inputs that several steps share."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from bioinfuse.shared.contracts.base import Ref
from bioinfuse.shared.contracts.literature import (
    MODEL_GENES,
    KnowledgeInput,
    TrainExtractor,
    TrainTypedExtractor,
)
from bioinfuse.shared.contracts.read_summary import ReadSummary, collect_reads, report_read
from bioinfuse.shared.runtime.context import StepContext
from bioinfuse.text_miner.normalization.genes import GeneTable, read_stored_genes
lazy from bioinfuse.text_miner.corpus.gene_names import collect_gene_names
lazy from bioinfuse.text_miner.corpus.pairs import Pair
lazy from bioinfuse.text_miner.knowledge import KnowledgeBase, read_knowledge
lazy from bioinfuse.text_miner.knowledge.knowledge_base import collect_known_pairs, read_knowledge_json
lazy from bioinfuse.text_miner.normalization.gene_files import read_genes

MAX_LISTED_FILES = 20


def list_files(refs: Iterable[Ref], ctx: StepContext) -> list[Path]:
    paths = map(ctx.path, refs)
    return [
        file
        for path in paths
        for file in (sorted(path.rglob("*")) if path.is_dir() else [path])
        if file.is_file()
    ]


@contextmanager
def merge_reads_by_format() -> Iterator[None]:
    """Report one summary per format that has many files, as a directory of pathways does."""
    with collect_reads() as summaries:
        yield
    for file_format in dict.fromkeys(summary.format for summary in summaries):
        group = [summary for summary in summaries if summary.format == file_format]
        if len(group) > MAX_LISTED_FILES:
            merged = ReadSummary(
                file=f"{group[0].file} and {len(group) - 1:,} more files",
                format=file_format,
                rows=sum(summary.rows for summary in group),
                columns=list(dict.fromkeys(name for summary in group for name in summary.columns)),
                skipped=sum((Counter(summary.skipped) for summary in group), Counter()),
                notes=[f"{summary.file}: {note}" for summary in group for note in summary.notes][
                    :MAX_LISTED_FILES
                ],
            )
            group = [merged]
        for summary in group:
            report_read(summary)


def load_knowledge(step: KnowledgeInput, genes: GeneTable | None, ctx: StepContext) -> KnowledgeBase:
    with merge_reads_by_format():
        return read_knowledge(list_files(step.knowledge, ctx), genes, step.knowledge_columns.model_dump())


def load_genes(ref: Ref | None, ctx: StepContext) -> GeneTable:
    if not ref:
        return GeneTable()
    genes, summaries = ctx.load(ref, _read_genes)
    for summary in summaries:  # cached with the table, which later jobs reuse
        report_read(summary)
    return genes


def load_model_tables(
    step: TrainExtractor | TrainTypedExtractor, pairs: Sequence[Pair], ctx: StepContext
) -> tuple[GeneTable, KnowledgeBase]:
    """Return the gene names and the known pairs that a trained model stores."""
    genes = load_genes(step.genes, ctx) or collect_gene_names(pairs)
    return genes, read_knowledge_json(ctx.path(step.known), genes) if step.known else collect_known_pairs(
        pairs, genes
    )


def _read_genes(path: Path) -> tuple[GeneTable, list[ReadSummary]]:
    with collect_reads() as summaries:
        return read_stored_genes(path / MODEL_GENES) if path.is_dir() else read_genes(path), summaries
