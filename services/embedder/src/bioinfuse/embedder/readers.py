"""Builds `Edges` from an RDF graph, an ontology, an edge list or rows in memory. Nodes are sorted by name."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bioinfuse.embedder.graph import Edges
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.cells import Column, format_cell
from bioinfuse.shared.io.edges import open_edges, select_complete_edges
from bioinfuse.shared.io.edges.graph_formats import build_edge_stream
from bioinfuse.shared.io.edges.roles import ENDPOINT_NAMES, assign_edge_roles, detect_headerless_names
from bioinfuse.shared.io.formats import detect_format
from bioinfuse.shared.io.ontology import detect_syntax, read_statements
from bioinfuse.shared.io.tables import Row, Table, TableStream
from bioinfuse.shared.io.tables.delimited import build_text_batch

BLANK_NODE_PREFIX = "\U0010ffff"  # makes blank nodes sort last


def read_edges(
    path: Path,
    skip_predicates: Collection[str] = (),
    *,
    columns: Mapping[str, str | int] | None = None,
    has_header: bool | None = None,
    is_user_file: bool = True,
) -> Edges:
    """A user's file is reported to the job, and each of `skip_predicates` must match one of its edges."""
    if detect_format(path) in ("text", "XML", "JSON") and (syntax := detect_syntax(path)):
        stream = build_edge_stream(_read_rdf_rows(path), path.name, syntax)
        stream.roles.update(source=0, target=1, predicate=2)
    else:
        stream = open_edges(path, columns, has_header=has_header)
    edges = _build_edges(stream, skip_predicates, require_predicates=is_user_file)
    if is_user_file:
        unused = {"predicate": edges.predicates, "weight": edges.weights}
        stream.report(
            len(edges.sources), [i for role, i in stream.roles.items() if unused.get(role, 0) is not None]
        )
    return edges


def collect_edges(
    rows: Iterable[Sequence[object]],
    name: str,
    skip_predicates: Collection[str] = (),
    header: Sequence[str] = (),
) -> Edges:
    """Build edges from rows in memory. Without `header`, columns are detected as in a headerless file."""
    text_rows = [Row(number, list(map(format_cell, row))) for number, row in enumerate(rows, 1)]
    if not text_rows:
        raise InputError(f"{name}: found no edge.")
    header = (
        header
        or detect_headerless_names(text_rows[:200], name, has_header=None, has_roles=False)
        or text_rows.pop(0).cells
    )
    batches = iter([build_text_batch(text_rows, len(header), name)])
    stream = TableStream(source=name, format="rows", header=list(header), batches=batches)
    assign_edge_roles(stream, {}, ENDPOINT_NAMES)
    return _build_edges(stream, skip_predicates, require_predicates=True)


def _read_rdf_rows(path: Path) -> Iterator[Row]:
    def get_name(node: str) -> str:
        return BLANK_NODE_PREFIX + node if node.startswith("_:") else node

    for number, (subject, predicate, target) in enumerate(read_statements(path), 1):
        # A literal makes no edge, but its predicate may be named in skip_predicates.
        yield Row(
            number, [get_name(subject), get_name(target) if isinstance(target, str) else "", predicate, ""]
        )


def _build_edges(stream: TableStream, skip_predicates: Collection[str], *, require_predicates: bool) -> Edges:
    sources, targets, predicates, weights = [], [], [], []
    file_predicates: set[str] = set()
    for batch in stream:
        if skip_predicates and "predicate" in batch.roles:
            file_predicates.update(batch.get_text("predicate").unique().to_pylist())
            skipped = [
                name for name in file_predicates if not _get_spellings(name).isdisjoint(skip_predicates)
            ]
            batch = batch.drop_rows(
                pc.is_in(batch.get_text("predicate"), pa.array(skipped, pa.string())), "in skip_predicates"
            )
        batch = select_complete_edges(batch)
        if "weight" in batch.roles:
            batch, batch_weights = _read_weights(batch)
            weights.append((batch_weights, batch.row_numbers))
        if "predicate" in batch.roles:
            predicates.append(batch.get_text("predicate"))
        sources.append(batch.get_text("source"))
        targets.append(batch.get_text("target"))
    if not (edge_count := sum(map(len, sources))):
        raise InputError(
            f"{stream.source}: found no edge, apart from literals, missing nodes and skip_predicates."
        )
    unmatched = set(skip_predicates).difference(*map(_get_spellings, file_predicates))
    if unmatched and require_predicates:
        examples = ", ".join(sorted(file_predicates - {""})[:10]) or "no predicates"
        raise InputError(
            f'{stream.source}: no edge has the predicate "{min(unmatched)}" of skip_predicates. '
            f"Write it as a full IRI or as its last part. The graph has: {examples}."
        )
    nodes, endpoints = _encode_sorted(sources + targets)
    predicate_names, predicate_codes = _encode_sorted(predicates) if predicates else ([""], None)
    return Edges(
        nodes,
        endpoints[:edge_count],
        endpoints[edge_count:],
        None if predicate_names == [""] else predicate_codes,
        _join_weights(weights, stream.source),
    )


def _get_spellings(predicate: str) -> set[str]:
    return {predicate, re.split("[#/]", predicate)[-1]}


def _read_weights(batch: Table) -> tuple[Table, NDArray[np.float64]]:
    """Return the edges whose weight is not 0, and their weights."""
    weights = batch.get_numbers("weight")
    if len(invalid := np.flatnonzero((weights < 0) | np.isinf(weights))):
        raise InputError(
            f"{batch.locate(invalid[0], 'weight')}: the weight {weights[invalid[0]]:g} is not a positive "
            'number. Correct it, or ignore the weights with `columns: {weight: ""}`.'
        )
    if weights.all():
        return batch, weights
    return batch.drop_rows(pa.array(weights == 0), "weight 0"), weights[weights != 0]


def _join_weights(
    parts: list[tuple[NDArray[np.float64], NDArray[np.int64]]], source: str
) -> NDArray[np.float64] | None:
    if all(np.isnan(weights).all() for weights, _ in parts):
        return None
    for weights, row_numbers in parts:
        if len(missing := np.flatnonzero(np.isnan(weights))):
            raise InputError(
                f"{source}, row {row_numbers[missing[0]]}: this edge has no weight, and others have one. "
                'Add it, or ignore the weights with `columns: {weight: ""}`.'
            )
    return np.concatenate([weights for weights, _ in parts])


def _encode_sorted(chunks: list[Column]) -> tuple[list[str], NDArray[np.int32]]:
    """Return the sorted distinct names, and each cell's index among them."""
    encoded = pc.dictionary_encode(pa.chunked_array(chunks, pa.string()))
    names = encoded.chunks[-1].dictionary
    order = pc.sort_indices(names).to_numpy()
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order))
    indices = np.concatenate([ranks.take(chunk.indices.to_numpy()) for chunk in encoded.chunks])
    return names.take(order).to_pylist(), indices
