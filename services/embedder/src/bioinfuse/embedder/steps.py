"""The embedder's steps."""

import json

lazy import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.parquet as pq

from bioinfuse.shared.contracts.embedding import EmbedGraph, EvaluateLinks
from bioinfuse.shared.runtime.context import StepContext, implements
lazy from bioinfuse.embedder.embed import compute_embeddings, get_walks_per_node
lazy from bioinfuse.embedder.graph import Edges
lazy from bioinfuse.embedder.link_prediction import evaluate_links
lazy from bioinfuse.embedder.readers import BLANK_NODE_PREFIX, read_edges
lazy from bioinfuse.shared.evaluation.metrics import write_metrics


def _read_graph(step: EmbedGraph, ctx: StepContext) -> Edges:
    return read_edges(
        ctx.path(step.graph),
        step.skip_predicates,
        columns=step.columns.get_choices(),
        has_header=step.header,
        is_user_file=step.is_user_file,
    )


@implements(EvaluateLinks)
def evaluate_held_out_links(step: EvaluateLinks, ctx: StepContext) -> None:
    result = evaluate_links(_read_graph(step, ctx), step, step.holdout, step.seed, ctx.progress)
    write_metrics(ctx.out, json.loads(ctx.path(step.metrics).read_bytes()) | {"link_prediction": result})


@implements(EmbedGraph)
def embed_graph(step: EmbedGraph, ctx: StepContext) -> None:
    edges = _read_graph(step, ctx)
    ctx.log(f"Read {len(edges.nodes):,} nodes and {len(edges.sources):,} edges.")
    vectors = compute_embeddings(edges, step, step.seed, progress=ctx.progress)

    # Build from buffers: `pa.array` imports pandas, which takes longer than embedding a small graph.
    names = [name.encode() for name in edges.nodes if not name.startswith(BLANK_NODE_PREFIX)]
    ends = np.cumsum([0, *map(len, names)], dtype=np.int32)
    nodes = pa.StringArray.from_buffers(len(names), pa.py_buffer(ends), pa.py_buffer(b"".join(names)))
    values = pa.Array.from_buffers(pa.float32(), len(names) * step.dimensions, [None, pa.py_buffer(vectors)])
    table = pa.Table.from_arrays(
        [nodes, pa.FixedSizeListArray.from_arrays(values, step.dimensions)], names=["node", "vector"]
    )
    pq.write_table(table, ctx.out / "embeddings.parquet", use_dictionary=False)
    metrics = {
        "nodes": len(names),
        "edges": len(edges.sources),
        "dimensions": step.dimensions,
        "walks": get_walks_per_node(step, len(edges.nodes)),
    }
    write_metrics(ctx.out, metrics)
