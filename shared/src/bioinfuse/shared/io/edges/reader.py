"""Detects an edge list's format, and opens it."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import pyarrow.compute as pc

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.cells import MISSING_MARKERS, find_missing, is_number
from bioinfuse.shared.io.edges import graph_formats
from bioinfuse.shared.io.edges.roles import (
    ENDPOINT_NAMES,
    PREDICATE_NAMES,
    WEIGHT_NAMES,
    assign_edge_roles,
    detect_headerless_names,
)
from bioinfuse.shared.io.files import get_uncompressed_name
from bioinfuse.shared.io.formats import detect_format, read_head
from bioinfuse.shared.io.tables import Row, Table, TableStream, open_table

_AS_EDGE_LIST = "Save it as GraphML or as an edge list."
_UNSUPPORTED = {
    r"<gexf\b": f"GEXF is not read. {_AS_EDGE_LIST}",
    r"(?i)<graph\b[^>]*xgmml": f"XGMML is not read. {_AS_EDGE_LIST}",
    r'\A\s*(Creator\s*"[^\n]*\n\s*)?(Version[^\n]*\n\s*)?graph\s*\[': f"GML is not read. {_AS_EDGE_LIST}",
    r"\A\s*(strict\s+)?(di)?graph\b[^\n{]*\{\s": f"Graphviz DOT is not read. {_AS_EDGE_LIST}",
    r"(?i)\A\s*\*(vertices|network)\b": f"Pajek is not read. {_AS_EDGE_LIST}",
    r"\A%%MatrixMarket": f"Matrix Market is not read. {_AS_EDGE_LIST}",
    r'\A\s*\{(?s:.*)"(elements|CXVersion)"\s*:': f"Cytoscape's JSON is not read. {_AS_EDGE_LIST}",
    r'\A\s*\{\s*"directed"\s*:': f"NetworkX's JSON is not read. {_AS_EDGE_LIST}",
}
_GENE_SETS = "holds gene sets (GMT), not edges: the members of a set need not interact. Give pairs."


def open_edges(
    path: Path,
    columns: Mapping[str, str | int] | None = None,
    *,
    has_header: bool | None = None,
    endpoint_names: Sequence[tuple[str, str]] = (),
    max_rows: int | None = None,
) -> TableStream:
    """Open an edge list. Pass its batches through `select_complete_edges`.

    `columns` maps roles to column names or numbers; an empty name turns an optional role off.
    `endpoint_names` are pairs of column names to prefer over the usual ones.
    """
    endpoint_names = [*endpoint_names, *ENDPOINT_NAMES]
    if (stream := open_graph_file(path)) is None:
        columns = columns or {}
        names = [name for pair in endpoint_names for name in pair] + [
            c for c in columns.values() if isinstance(c, str)
        ]
        stream = open_table(
            path,
            known=() if has_header is False else [*names, *PREDICATE_NAMES, *WEIGHT_NAMES],
            headerless=partial(
                _detect_names, source=path.name, has_header=has_header, has_roles="source" in columns
            ),
            comments=True,
            max_rows=max_rows,
        )
    assign_edge_roles(stream, columns or {}, endpoint_names)
    return stream


def open_graph_file(path: Path) -> TableStream | None:
    """Open GraphML, SIF or a NetworkX list without assigning roles. Return None for a table."""
    file_format, suffix = detect_format(path), get_uncompressed_name(path).suffix
    head = read_head(path).decode(errors="replace") if file_format in ("text", "XML", "JSON") else ""
    for pattern, message in _UNSUPPORTED.items():
        if re.search(pattern, head):
            raise InputError(f"{path.name}: {message}")
    lines = [line for line in head.splitlines()[:200] if line.strip() and not line.startswith("#")] or [""]
    if suffix == ".gmt" or (file_format == "text" and _are_gene_sets(lines)):
        raise InputError(f"{path.name}: {_GENE_SETS}")
    if suffix in (".adjlist", ".lgl"):
        raise InputError(f"{path.name}: adjacency lists are not read. {_AS_EDGE_LIST}")
    if file_format == "XML" and "<graphml" in head:
        return graph_formats.build_edge_stream(graph_formats.read_graphml(path), path.name, "GraphML")
    if file_format == "text" and graph_formats.NETWORKX_LINE.fullmatch(lines[0]):
        return graph_formats.build_edge_stream(
            graph_formats.read_networkx(path), path.name, "NetworkX edge list"
        )
    if suffix == ".sif" and not re.match(r"(?i)(source|subject|participant_a|node1|from)\s", lines[0]):
        rows = graph_formats.read_sif(path, has_tabs="\t" in head)
        return graph_formats.build_edge_stream(rows, path.name, "SIF")
    return None


def _are_gene_sets(lines: list[str]) -> bool:
    rows = [line.rstrip().split("\t") for line in lines]
    return all(
        len(row) > 3 and row[1].startswith("http") and not row[0].startswith("http")
        for row in rows[:-1] or rows
    )


def _detect_names(
    rows: list[Row], *, source: str, has_header: bool | None, has_roles: bool
) -> Sequence[str] | None:
    header, body = rows[0].cells, rows[1:]
    row_names = {row.cells[0] for row in body}
    is_square = len(body) > 1 and len(row_names & set(header)) >= min(len(body), len(header) - 1, 10) > 1
    if (
        is_square
        and all(is_number(cell) or cell in MISSING_MARKERS for row in body[:5] for cell in row.cells[1:])
        and (not any(map(is_number, header)) or (not header[0] and len(header) > 4))
    ):
        raise InputError(
            f"{source}: this is an adjacency matrix, not an edge list. Convert it to one row per edge, for "
            "example with networkx.from_pandas_adjacency and networkx.write_edgelist."
        )
    return detect_headerless_names(rows, source, has_header=has_header, has_roles=has_roles)


def select_complete_edges(batch: Table) -> Table:
    """Drop, and count in `skipped`, the rows whose source or target is missing, such as R's `NA`."""
    is_missing = pc.or_(*(find_missing(batch.get_text(role)) for role in ("source", "target")))
    return batch.drop_rows(is_missing, "missing source or target")
