"""Syntax detection by content (a `.owl` file can have any syntax), and dispatch to the matching parser."""

import codecs
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from pyoxigraph import Literal, NamedNode, RdfFormat, Triple

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.files import get_uncompressed_name
from bioinfuse.shared.io.formats import detect_format, read_head
from bioinfuse.shared.io.ontology.functional import read_functional
from bioinfuse.shared.io.ontology.obo import read_obo
from bioinfuse.shared.io.ontology.obo_graphs import read_obo_graphs
from bioinfuse.shared.io.ontology.owl_xml import read_owl_xml
from bioinfuse.shared.io.ontology.rdf import read_rdf, read_rdf_xml
from bioinfuse.shared.io.ontology.vocabulary import Statement, to_node
from bioinfuse.shared.io.ontology.xml_prolog import read_prolog

type PredicateFilter = Callable[[str], bool]
type StatementReader = Callable[[Path, PredicateFilter], Iterator[Statement]]


def _add_predicate_filter(read: Callable[[Path], Iterator[Statement]]) -> StatementReader:
    return lambda path, predicate_filter: (
        statement for statement in read(path) if predicate_filter(statement[1])
    )


READERS: dict[str, StatementReader] = {
    "RDF/XML": read_rdf_xml,
    "OWL/XML": _add_predicate_filter(read_owl_xml),
    "functional syntax": _add_predicate_filter(read_functional),
    # N-Triples is a subset of Turtle, and Turtle of TriG, whose first named graph may follow the file's head.
    "Turtle": partial(read_rdf, RdfFormat.TRIG, "Turtle or N-Triples"),
    "TriG": partial(read_rdf, RdfFormat.TRIG, "TriG"),
    "N-Quads": partial(read_rdf, RdfFormat.N_QUADS, "N-Quads"),
    "JSON-LD": partial(read_rdf, RdfFormat.JSON_LD, "JSON-LD"),
    "OBO": _add_predicate_filter(read_obo),
    "OBO Graphs JSON": _add_predicate_filter(read_obo_graphs),
}
_COMMENTS = re.compile(rb"(?:\s|[#!][^\n]*)*+")
_MANCHESTER = "Manchester syntax"
_NODE = rb"(?:<[^>\n]*+>|_:[^\s<]++)[ \t]*+"
_QUAD = re.compile(rb'^%b%b(?:%b|"(?:\\.|[^"\\\n])*+"\S*+[ \t]*+)%b\.' % ((_NODE,) * 4), re.M)
_NAMED_GRAPH = rb"(?:(?i:graph)\s+)?(?:<[^>\n]*>|[\w-]*:[\w-]*)\s*\{"
_SIGNATURES = {
    _MANCHESTER: rb"Prefix:\s*\S*:\s*<|Ontology:\s*<|Class:\s+\S+\s+(?:SubClassOf|Annotations|Class):",
    "TriG": _NAMED_GRAPH + rb"\s*[<_\[}]|\{\s*<",
    "XML": rb"<(?:[?!]|[\w.-]+(?::[\w.-]+)?(?:\s+[\w:.-]+\s*=|>\s*<[\w:.-]+[\s>]))",
    "functional syntax": rb"(?:Prefix|Ontology)\s*\(",
    "Turtle": rb"@prefix|@base|(?i:prefix\s+\S*:\s*<|base\s+<)"
    rb"|(?:<[^>\n]*>|_:\S+|\[\s*\]?)\s*(?:<[^>\n]*>|a\s)\s*[<\"'_\[(\d]",
    "OBO": rb"(?i:(?:(?:[\w-]+:[^\n]*+|\[\w+\])\s++)*?(?:\[(?:term|typedef|instance)\]|format-version:)"
    rb"|(?:data-version|ontology|default-namespace):)",
    "OBO Graphs JSON": rb'(?s)\{.*?(?<!\\)"graphs"\s*:\s*\[',
    "JSON-LD": rb'(?s)(?:\[\s*)?\{.*?(?<!\\)"@(?:context|graph|id)"\s*:',
}


def detect_syntax(path: Path) -> str | None:
    """Return the name of the RDF or ontology syntax, or None for other files, such as GraphML."""
    head = _COMMENTS.sub(b"", read_head(path), count=1)
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError(f'{path.name}: the text is UTF-16. Save it again with the encoding "UTF-8".')
    syntax = next((name for name, signature in _SIGNATURES.items() if re.match(signature, head)), None)
    if syntax == "XML":
        return {"RDF": "RDF/XML", "Ontology": "OWL/XML"}.get(read_prolog(path).root.rpartition(":")[2])
    if syntax == "Turtle":
        if _QUAD.search(head) or get_uncompressed_name(path).suffix == ".nq":
            return "N-Quads"
        if re.search(rb"^" + _NAMED_GRAPH, head, re.M):
            return "TriG"
    return syntax


def read_statements(path: Path, predicate_filter: PredicateFilter = lambda _: True) -> Iterator[Statement]:
    """Yield the statements that `predicate_filter` accepts. Order and blank node ids are deterministic."""
    syntax = detect_syntax(path)
    if syntax == _MANCHESTER:
        raise InputError(
            f"{path.name}: this is OWL in Manchester syntax, and is not read. "
            "Save it as RDF/XML in Protégé, or with `robot convert`."
        )
    if syntax is None:
        raise InputError(
            f"{path.name}: this is {detect_format(path)} data, and not an ontology. Expected "
            f"{', '.join(READERS)} or N-Triples. Protégé and ROBOT convert other syntaxes."
        )
    return READERS[syntax](path, predicate_filter)


def read_triples(path: Path) -> Iterator[Triple]:
    """Yield the file's statements as pyoxigraph triples."""
    for subject, predicate, value in read_statements(path):
        target = value if isinstance(value, Literal) else to_node(value)
        if isinstance(predicate_node := to_node(predicate), NamedNode):
            yield Triple(to_node(subject), predicate_node, target)
