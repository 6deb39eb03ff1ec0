"""Steps from documents to a labelled corpus."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from shutil import copyfile

from bioinfuse.shared.contracts.literature import (
    LabelPairs,
    ParseSentences,
    ReadDocuments,
    SelectShard,
    TagGenes,
)
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.runtime.context import StepContext, implements
from bioinfuse.text_miner.steps.inputs import list_files, load_genes, load_knowledge, merge_reads_by_format
lazy from bioinfuse.shared.evaluation.metrics import write_metrics
lazy from bioinfuse.text_miner.candidates import find_pairs
lazy from bioinfuse.text_miner.corpus.distant_supervision import label_pairs
lazy from bioinfuse.text_miner.corpus.pairs import Pair
lazy from bioinfuse.text_miner.corpus.storage import (
    CorpusMetadata,
    merge_shard_metadata,
    read_metadata,
    read_pairs,
    write_corpus,
)
lazy from bioinfuse.text_miner.corpus.summary import format_corpus_summary
lazy from bioinfuse.text_miner.documents.collection import collect, serialize_document
lazy from bioinfuse.text_miner.documents.formats import ReadStatistics
lazy from bioinfuse.text_miner.documents.shards import read_shard, write_shards
lazy from bioinfuse.text_miner.normalization.normalizers import normalize_document
lazy from bioinfuse.text_miner.parsing import load_parser


@implements(ReadDocuments)
def read_documents(step: ReadDocuments, ctx: StepContext) -> None:

    statistics = ReadStatistics()
    if step.missing and (missing := ctx.path(step.missing).read_text().split()):
        statistics.not_fetched = len(missing)
        statistics.add_problem(f"PubTator3 lacks {len(missing):,} of the hits: {', '.join(missing[:200])}")
    with merge_reads_by_format():
        paths, columns = list_files(step.documents, ctx), step.columns.model_dump()
        documents = collect(paths, statistics, can_tag=step.can_tag, columns=columns)
        write_shards(documents, [ctx.out / f"shard-{index}.jsonl" for index in range(step.shards)])
    ctx.log(f"Read {statistics.documents:,} documents; skipped {statistics.bad_records:,} bad records.")
    for problem in statistics.problems:
        ctx.log(problem)
    (ctx.out / "statistics.json").write_text(json.dumps(asdict(statistics)))


@implements(SelectShard)
def select_shard(step: SelectShard, ctx: StepContext) -> None:
    copyfile(ctx.path(step.shard), ctx.out / "documents.jsonl")


@implements(TagGenes)
def tag_genes(step: TagGenes, ctx: StepContext) -> None:
    genes = load_genes(step.genes, ctx)
    with (ctx.out / "documents.jsonl").open("w") as tagged:
        for document in read_shard(ctx.path(step.shard), ctx.progress):
            tagged.write(serialize_document(normalize_document(document, genes)))


@implements(ParseSentences)
def parse_sentences(step: ParseSentences, ctx: StepContext) -> None:

    parser = load_parser(step.parser)
    counts: Counter[str] = Counter()
    pairs = find_pairs(read_shard(ctx.path(step.shard), ctx.progress), parser, counts)
    write_corpus(ctx.out / "pairs.parquet", pairs, CorpusMetadata(step.parser, parser.version, counts))


@implements(LabelPairs)
def label_corpus(step: LabelPairs, ctx: StepContext) -> None:

    shards = [ctx.path(ref) for ref in step.pairs]
    metadata = merge_shard_metadata(list(map(read_metadata, shards)), ctx.path(step.statistics))
    knowledge = load_knowledge(step, load_genes(step.genes, ctx) if step.knowledge else None, ctx)
    counts = metadata.counts
    counts |= {"samples": 0, "positives": 0}
    if step.knowledge:
        counts |= {"known_pairs": len(knowledge.pairs), "gold_pairs": 0}
        if unknown := knowledge.find_unresolved_symbols():
            metadata.problems.append(
                f"{len(unknown):,} names in the knowledge are not in `genes`: {', '.join(unknown[:10])}"
            )
    id_type_counts: Counter[bool] = Counter()

    def iter_pairs() -> Iterator[Pair]:
        for index, shard in enumerate(shards):
            ctx.progress(index / len(shards))
            for pair in read_pairs(shard):
                id_type_counts.update(map(str.isdecimal, pair.genes))
                yield pair

    def iter_labelled_pairs() -> Iterator[Pair]:
        for pair in label_pairs(iter_pairs(), knowledge) if step.knowledge else iter_pairs():
            if pair.label is not None:
                counts["samples"] += 1
                counts["positives"] += pair.label
                yield pair
        counts["unlabelled_pairs"] = id_type_counts.total() // 2 - counts["samples"]

    write_corpus(ctx.out / "corpus.parquet", iter_labelled_pairs(), metadata)
    if not id_type_counts:
        raise InputError(f"No sentence of the {counts['documents']:,} documents names two different genes.")
    if step.knowledge:
        knowledge.check_identifier_types(documents_use_ids=id_type_counts[True] > id_type_counts[False])
    if not counts["samples"]:
        raise InputError(
            "The knowledge covers none of the documents' gene pairs. Are they about the same species? "
            "Setting `genes` lets genes outside the knowledge count as negatives."
            if step.knowledge
            else "The documents contain no gold relations between genes. Set `knowledge` to label them."
        )
    knowledge.write(ctx.out / "known.json")
    write_metrics(ctx.out, {**counts, "problems": metadata.problems})
    (ctx.out / "summary.md").write_text(format_corpus_summary(metadata), encoding="utf-8")
