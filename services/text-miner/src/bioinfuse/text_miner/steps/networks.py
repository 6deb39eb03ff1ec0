"""Steps that build a network from mined shards, or from a knowledge base."""

import json
from collections.abc import Iterator
from pathlib import Path

from bioinfuse.shared.contracts.literature import MODEL_KNOWLEDGE, BuildGeneNetwork, MergeNetwork
from bioinfuse.shared.runtime.context import StepContext, implements
from bioinfuse.text_miner.steps.inputs import load_genes, load_knowledge
lazy from bioinfuse.shared.evaluation.metrics import write_metrics
lazy from bioinfuse.shared.io.csv_output import write_csv
lazy from bioinfuse.text_miner.corpus.storage import CorpusMetadata, merge_shard_metadata
lazy from bioinfuse.text_miner.extractors.predictions import (
    MENTION_COLUMNS,
    Prediction,
    deserialize_prediction,
    write_predictions,
)
lazy from bioinfuse.text_miner.knowledge.knowledge_base import read_knowledge_json
lazy from bioinfuse.text_miner.network.export import write_explorer_data, write_graphml, write_turtle
lazy from bioinfuse.text_miner.network.graph import Edge, Network


def _iter_lines(shards: list[Path], name: str) -> Iterator[str]:
    for shard in shards:
        with (shard / name).open() as lines:
            yield from lines


@implements(MergeNetwork)
def merge_network(step: MergeNetwork, ctx: StepContext) -> None:
    shards = [ctx.path(ref) for ref in step.mined]
    headers = list(map(json.loads, _iter_lines(shards, "metadata.json")))
    metadata = merge_shard_metadata(
        [CorpusMetadata(**header["metadata"]) for header in headers], ctx.path(step.statistics)
    )
    genes = load_genes(step.genes or step.model, ctx)
    if step.knowledge:
        # Names gathered from a corpus are too few to link a knowledge base's symbols to ids.
        knowledge = load_knowledge(step, genes if step.genes or genes.has_species else None, ctx)
    else:
        knowledge = read_knowledge_json(ctx.path(step.model) / MODEL_KNOWLEDGE, genes)
    network, counts = Network(knowledge), {"pairs": 0, "predicted": 0}

    def iter_predictions() -> Iterator[Prediction]:
        for prediction in map(deserialize_prediction, _iter_lines(shards, "predictions.jsonl")):
            counts["pairs"] += 1
            counts["predicted"] += prediction.label.is_positive
            network.add_prediction(prediction)
            yield prediction

    write_predictions(ctx.out / "predictions.csv", iter_predictions(), knowledge)
    mentions = (row for line in _iter_lines(shards, "mentions.jsonl") for row in json.loads(line))
    write_csv(ctx.out / "mentions.csv", MENTION_COLUMNS, mentions)
    edges, names = network.rank_edges(), network.mention_names
    if step.knowledge and edges:
        knowledge.check_identifier_types(documents_use_ids=2 * sum(map(str.isdecimal, names)) > len(names))
    write_graphml(ctx.out / "network.graphml", network)
    write_turtle(
        ctx.out / "graph.ttl",
        ((edge, edge.effects) for edge in edges),
        {gene: network.get_symbol(gene) for gene in names},
        genes,
    )
    write_explorer_data(ctx.out / "network.json", network)
    counts |= {
        "genes": len(names),
        "edges": len(edges),
        "known_edges": sum(bool(edge.pathways) for edge in edges),
    }
    counts |= {
        "conflicting_edges": sum(edge.has_conflict for edge in edges),
        "merged_orthologs": len(network.orthologs),
    }
    metadata.counts.pop("gold_pairs", None)
    model = {
        "threshold": headers[0]["threshold"],
        "parser": metadata.parser,
        "parser_version": metadata.parser_version,
    }
    write_metrics(ctx.out, {**metadata.counts, **counts, **model, "problems": metadata.problems})


@implements(BuildGeneNetwork)
def build_gene_network(step: BuildGeneNetwork, ctx: StepContext) -> None:
    knowledge = load_knowledge(step, load_genes(step.genes, ctx), ctx)
    symbols = {gene: symbol or gene for gene, symbol in knowledge.members.items()}
    edges = (
        (Edge(pair, sources), sorted(knowledge.effects.get(pair, ())))
        for pair, sources in sorted(knowledge.pairs.items())
    )
    write_turtle(ctx.out / "graph.ttl", edges, symbols, knowledge.genes)
    unnamed_count = sum(not symbol for symbol in knowledge.members.values())
    if unnamed_count:
        ctx.log(
            f"{unnamed_count:,} genes are labelled by their ids. "
            "Set `genes` to a gene_info file for their symbols."
        )
    counts = {"genes": len(symbols), "edges": len(knowledge.pairs), "typed_edges": len(knowledge.effects)}
    write_metrics(ctx.out, counts | {"genes_without_symbol": unnamed_count})
