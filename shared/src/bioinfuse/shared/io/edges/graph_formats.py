"""Graph formats that are not tables: SIF, NetworkX edge lists with attributes, and GraphML."""

import ast
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import batched
from pathlib import Path
from xml.etree import ElementTree

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.cells import format_cell
from bioinfuse.shared.io.edges.roles import PREDICATE_NAMES, WEIGHT_NAMES
from bioinfuse.shared.io.files import open_bytes, open_text
from bioinfuse.shared.io.tables import Row, TableStream
from bioinfuse.shared.io.tables.delimited import build_text_batch

EDGE_COLUMNS = ["source", "target", "predicate", "weight"]
NETWORKX_LINE = re.compile(r"(.+?)[ \t,;](.+?)[ \t,;](\{(?:['\"].*)?\})\s*")
BATCH_ROWS = 2**16


def build_edge_stream(rows: Iterable[Row], source: str, format_name: str) -> TableStream:
    """Each row has the cells of `EDGE_COLUMNS`, of which the last two may be empty."""
    batches = (build_text_batch(list(batch), 4, source) for batch in batched(rows, BATCH_ROWS, strict=False))
    return TableStream(source=source, format=format_name, header=list(EDGE_COLUMNS), batches=batches)


def _read_lines(path: Path) -> Iterator[tuple[int, str]]:
    with open_text(path) as stream:
        yield from (
            (number, line) for number, line in enumerate(map(str.strip, stream), 1) if line and line[0] != "#"
        )


def read_sif(path: Path, *, has_tabs: bool) -> Iterator[Row]:
    """A line holds a node, a relation and any number of targets. Names can have spaces if the file has
    tabs.
    """
    for number, line in _read_lines(path):
        source, *rest = (cell.strip() for cell in line.split("\t" if has_tabs else None))
        if len(rest) == 1:
            raise InputError(
                f"{path.name}, row {number}: a SIF line needs a node, a relation and its targets."
            )
        yield from (Row(number, [source, target, "".join(rest[:1]), ""]) for target in rest[1:] or [""])


def _select_attributes(attributes: dict[str, str]) -> list[str]:
    return [
        next((attributes[name] for name in names if name in attributes), "")
        for names in (PREDICATE_NAMES, WEIGHT_NAMES)
    ]


@lru_cache(maxsize=4096)
def _parse_attributes(text: str) -> list[str]:
    plain = re.sub(r"\bnp\.\w+\(([^()]*)\)", r"\1", text)  # NumPy 2 prints np.float64(0.5)
    return _select_attributes(
        {str(name): format_cell(value) for name, value in ast.literal_eval(plain).items()}
    )


def read_networkx(path: Path) -> Iterator[Row]:
    for number, line in _read_lines(path):
        ends, brace, attributes = line.partition("{")
        nodes = ends[:-1].split(ends[-1:] or None)
        try:
            if len(nodes) != 2 or len(attributes) > 10_000:
                raise ValueError
            yield Row(number, [*nodes, *_parse_attributes(brace + attributes)])
        except ValueError, SyntaxError, AttributeError, TypeError, RecursionError:
            raise InputError(
                f"{path.name}, row {number}: expected two nodes and their attributes, as in A B "
                f"{{'weight': 0.5}}. "
                'If node names contain spaces, write the file with delimiter="\\t".'
            ) from None


def read_graphml(path: Path) -> Iterator[Row]:
    """Rows are numbered by edge. Nodes are named by `id`, unless igraph or Cytoscape generated the ids."""
    attribute_names: dict[str, str] = {}
    defaults: dict[str, str] = {}
    node_names: dict[str, str] = {}
    edges: list[list[str]] = []
    with open_bytes(path) as stream:
        try:
            for _, element in ElementTree.iterparse(stream):
                tag = element.tag.rpartition("}")[2]
                if tag == "key":
                    name = attribute_names[element.get("id", "")] = element.get("attr.name", "").lower()
                    if element.get("for") == "edge" and (default := element.findtext("{*}default")):
                        defaults[name] = default.strip()
                elif tag in ("node", "edge"):
                    data = {
                        attribute_names.get(item.get("key", ""), ""): (item.text or "").strip()
                        for item in element
                    }
                    if tag == "node":
                        node_names[element.get("id", "")] = data.get("name", "")
                    else:
                        edges.append(
                            [
                                element.get("source", ""),
                                element.get("target", ""),
                                *_select_attributes(defaults | data),
                            ]
                        )
                    element.clear()
        except ElementTree.ParseError as error:
            raise InputError(f"{path.name}: broken GraphML ({error}). Export the graph again.") from None
    names_are_keys = len(set(node_names.values()) - {""}) == len(node_names)
    if not (names_are_keys and all(re.fullmatch(r"n?\d+", node) for node in node_names)):
        node_names = {}
    for number, (source, target, *attributes) in enumerate(edges, 1):
        yield Row(number, [node_names.get(source, source), node_names.get(target, target), *attributes])
