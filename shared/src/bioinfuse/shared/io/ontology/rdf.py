"""RDF/XML, Turtle, N-Triples, N-Quads, TriG and JSON-LD, streamed by pyoxigraph."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, cast
from xml.parsers import expat

import pyoxigraph
from pyoxigraph import Literal, NamedNode, RdfFormat

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.files import open_bytes
from bioinfuse.shared.io.formats import HEAD_BYTES
from bioinfuse.shared.io.ontology.vocabulary import DEFAULT_BASE_IRI, Statement
from bioinfuse.shared.io.ontology.xml_prolog import parse_xml, read_prolog

_TAIL_BYTES = 4096


class _TailRecordingStream(io.RawIOBase):
    """Reads `head` and then `stream`, and keeps the last bytes in `tail`."""

    def __init__(self, head: bytes, stream: IO[bytes]) -> None:
        self._head, self._stream, self.tail = io.BytesIO(head), stream, b""

    def read(self, size: int = -1) -> bytes:
        data = self._head.read(size) or self._stream.read(size)
        self.tail = data if len(data) >= _TAIL_BYTES else self.tail[-_TAIL_BYTES:] + data
        return data


def read_rdf(
    syntax: RdfFormat, name: str, path: Path, predicate_filter: Callable[[str], bool]
) -> Iterator[Statement]:
    """Read any syntax but RDF/XML. Named graphs are merged. pyoxigraph never loads a remote context."""
    with open_bytes(path) as stream:
        _skip_byte_order_mark(stream)
        try:
            yield from _parse_statements(stream, syntax, predicate_filter)
        except SyntaxError as error:
            if re.search(r"remote context|LoadDocumentCallback", error.msg, re.I):
                raise InputError(
                    f"{path.name}: the JSON-LD has a remote @context, which is never fetched. "
                    "Inline the context, or save the file as Turtle."
                ) from None
            cause = re.sub(r"^Parser error [^:]*: ", "", error.msg)
            location = f"{path.name}, line {error.lineno}" if error.lineno else path.name
            raise InputError(f"{location}: broken {name} ({cause}). Correct it.") from None


def read_rdf_xml(path: Path, predicate_filter: Callable[[str], bool]) -> Iterator[Statement]:
    prolog = read_prolog(path)
    with open_bytes(path) as stream:
        _skip_byte_order_mark(stream)
        utf8 = stream if prolog.encoding == "utf-8" else _transcode_to_utf8(stream, prolog.encoding)
        source = _TailRecordingStream(
            _expand_namespace_entities(utf8.read(HEAD_BYTES), prolog.entities), utf8
        )
        try:
            yield from _parse_statements(cast(IO[bytes], source), RdfFormat.RDF_XML, predicate_filter)
        except SyntaxError as error:
            parse_xml(expat.ParserCreate(), path)  # expat, unlike pyoxigraph, reports the line number
            raise InputError(
                f"{path.name}: not valid RDF/XML ({error.msg}). Correct it, or export the ontology again."
            ) from None
    if not re.search(rb"</%b\s*>(\s|<!--.*?-->)*\Z" % re.escape(prolog.root.encode()), source.tail, re.S):
        parse_xml(expat.ParserCreate(), path)  # pyoxigraph does not detect a truncated file


def _expand_namespace_entities(head: bytes, entities: dict[str, str]) -> bytes:
    """pyoxigraph copies `xmlns:owl="&owl;"` into XML literals unexpanded, and then rejects it as an IRI."""
    values = {name.encode(): value.encode() for name, value in entities.items()}
    pattern = rb"""(\sxmlns(?::[\w.-]+)?\s*=\s*["'])(&([\w.-]+);)"""
    return re.sub(pattern, lambda match: match[1] + values.get(match[3], match[2]), head)


def _skip_byte_order_mark(stream: io.BufferedReader) -> None:
    if stream.peek(3).startswith(codecs.BOM_UTF8):
        stream.read(3)


def _transcode_to_utf8(stream: IO[bytes], encoding: str) -> IO[bytes]:
    """pyoxigraph reads only UTF-8, while XML may declare another encoding."""
    return io.BytesIO(stream.read().decode(encoding, "replace").partition("?>")[2].encode())


class _PredicateCache(dict[NamedNode, str]):
    """Maps a predicate node to its IRI, or to "" if `predicate_filter` rejects it."""

    def __init__(self, predicate_filter: Callable[[str], bool]) -> None:
        self._predicate_filter = predicate_filter

    def __missing__(self, node: NamedNode) -> str:
        iri = self[node] = node.value if self._predicate_filter(node.value) else ""
        return iri


def _parse_statements(
    stream: IO[bytes], syntax: RdfFormat, predicate_filter: Callable[[str], bool]
) -> Iterator[Statement]:
    """Parse leniently: published ontologies contain invalid IRIs, and text between XML elements."""
    quads, predicates = (
        pyoxigraph.parse(stream, syntax, base_iri=DEFAULT_BASE_IRI, lenient=True),
        _PredicateCache(predicate_filter),
    )
    blank_node_ids: dict[Any, str] = {}  # pyoxigraph's blank node ids are random

    def get_blank_node_id(node: Any) -> str:
        return blank_node_ids.setdefault(node, f"_:b{len(blank_node_ids)}")

    while True:
        try:
            for quad in quads:
                if predicate := predicates[quad.predicate]:
                    subject, value = quad.subject, quad.object
                    name = subject.value if type(subject) is NamedNode else get_blank_node_id(subject)
                    if type(value) is Literal:
                        yield name, predicate, value
                    else:
                        yield (
                            name,
                            predicate,
                            value.value if type(value) is NamedNode else get_blank_node_id(value),
                        )
            return
        except SyntaxError as error:
            if not error.msg.startswith("Unexpected text event"):
                raise
