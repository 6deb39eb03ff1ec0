"""OWL/XML, the XML serialization of OWL 2's structural syntax."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urljoin
from xml.parsers import expat

from pyoxigraph import Literal

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.ontology.axioms import MAX_NESTING, AxiomTranslator, Expression
from bioinfuse.shared.io.ontology.literals import build_literal
from bioinfuse.shared.io.ontology.vocabulary import DEFAULT_BASE_IRI, OWL, PREFIXES, TYPE, Statement
from bioinfuse.shared.io.ontology.xml_prolog import parse_xml


class _OwlXmlHandler:
    def __init__(self) -> None:
        self.statements: list[Statement] = []
        self.text: list[str] = []
        self._translator, self._prefixes = AxiomTranslator(), dict(PREFIXES)
        self._base, self._ontology = DEFAULT_BASE_IRI, "_:ontology"
        self._stack: list[tuple[Expression, dict[str, str]]] = []

    def start_element(self, tag: str, attributes: dict[str, str]) -> None:
        if len(self._stack) == MAX_NESTING:
            raise ValueError(f"nested deeper than the limit of {MAX_NESTING}")
        if not self._stack:
            self._ontology = attributes.get("ontologyIRI", self._ontology)
            self._base = attributes.get("xml:base") or attributes.get("ontologyIRI", DEFAULT_BASE_IRI)
            self.statements.append((self._ontology, TYPE, OWL + "Ontology"))
        self._stack.append((Expression(tag.rpartition(":")[2], []), attributes))
        self.text.clear()

    def end_element(self, _tag: str) -> None:
        expression, attributes = self._stack.pop()
        if len(self._stack) > 1:
            self._stack[-1][0].arguments.append(self._build_argument(expression, attributes))
        elif expression.name == "Prefix":
            self._prefixes[attributes.get("name", "")] = attributes.get("IRI", "")
        elif expression.name == "Import":
            self.statements.append((self._ontology, OWL + "imports", "".join(self.text).strip()))
        elif self._stack:
            self.statements += self._translator.translate_axiom(expression)

    def _build_argument(
        self, expression: Expression, attributes: dict[str, str]
    ) -> Expression | str | Literal:
        if expression.name == "Literal":
            return build_literal(
                "".join(self.text), attributes.get("xml:lang"), attributes.get("datatypeIRI")
            )
        if expression.name == "IRI":
            return self._resolve_iri("".join(self.text).strip())
        if expression.name == "AbbreviatedIRI":
            return self._expand_name("".join(self.text).strip())
        if "nodeID" in attributes:
            return "_:" + attributes["nodeID"].removeprefix("_:")
        if "IRI" in attributes:
            expression.arguments.append(self._resolve_iri(attributes["IRI"]))
        elif "abbreviatedIRI" in attributes:
            expression.arguments.append(self._expand_name(attributes["abbreviatedIRI"]))
        return expression

    def _resolve_iri(self, iri: str) -> str:
        if iri.startswith("#"):
            return self._base.removesuffix("#") + iri
        return iri if ":" in iri else urljoin(self._base, iri)

    def _expand_name(self, name: str) -> str:
        prefix, _, local_name = name.partition(":") if ":" in name else ("", "", name)
        if prefix not in self._prefixes:
            raise ValueError(f'"{name[:60]}" has no declared Prefix')
        return self._prefixes[prefix] + local_name


def read_owl_xml(path: Path) -> Iterator[Statement]:
    handler, parser = _OwlXmlHandler(), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = handler.start_element, handler.end_element
    parser.CharacterDataHandler = handler.text.append
    try:
        parse_xml(parser, path)
    except ValueError as error:
        raise InputError(
            f"{path.name}, line {parser.CurrentLineNumber}: broken OWL/XML ({error}). Correct that line."
        ) from None
    yield from handler.statements
