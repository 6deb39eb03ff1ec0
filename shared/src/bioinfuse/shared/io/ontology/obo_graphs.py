"""OBO Graphs JSON."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pyoxigraph import Literal

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.files import read_text
from bioinfuse.shared.io.ontology.axioms import AxiomTranslator, Expression, is_unconditional
from bioinfuse.shared.io.ontology.vocabulary import (
    DEFINITION,
    DEPRECATED,
    LABEL,
    OBO,
    OBO_IN_OWL,
    OWL,
    RDFS,
    SUBCLASS_OF,
    TYPE,
    Statement,
)

_NODE_TYPES = {"CLASS": "Class", "INDIVIDUAL": "NamedIndividual", "PROPERTY": "ObjectProperty"}
_PROPERTY_TYPES = {"ANNOTATION": "AnnotationProperty", "DATA": "DatatypeProperty"}
_EDGE_PREDICATES = {
    "is_a": SUBCLASS_OF,
    "subPropertyOf": RDFS + "subPropertyOf",
    "inverseOf": OWL + "inverseOf",
    "type": TYPE,
}


def read_obo_graphs(path: Path) -> Iterator[Statement]:
    try:
        document = json.loads(read_text(path))
        translator = AxiomTranslator()
        for graph in document["graphs"]:
            yield from _translate_graph(graph, translator)
    except InputError:
        raise
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path.name}, line {error.lineno}: broken JSON ({error.msg}). Correct that line."
        ) from None
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
        cause = f"an entry lacks {error}" if isinstance(error, KeyError) else "an entry has the wrong shape"
        raise InputError(
            f"{path.name}: broken OBO Graphs JSON ({cause}). Export the ontology again."
        ) from None


def _expand_id(identifier: str) -> str:
    return identifier if "://" in identifier else OBO + identifier.replace(":", "_", 1)


def _translate_graph(graph: dict[str, Any], translator: AxiomTranslator) -> Iterator[Statement]:
    yield _expand_id(graph.get("id", "ontology")), TYPE, OWL + "Ontology"
    for node in graph.get("nodes", ()):
        yield from _translate_node(node)
    individuals = {node["id"] for node in graph.get("nodes", ()) if node.get("type") == "INDIVIDUAL"}
    for edge in graph.get("edges", ()):
        qualifiers = (edge.get("meta") or {}).get("basicPropertyValues", ())
        if qualifiers and not is_unconditional((item["pred"], str(item.get("val"))) for item in qualifiers):
            continue
        subject, predicate, target = _expand_id(edge["sub"]), edge["pred"], _expand_id(edge["obj"])
        if predicate in _EDGE_PREDICATES or edge["sub"] in individuals:
            yield subject, _EDGE_PREDICATES.get(predicate) or _expand_id(predicate), target
        else:
            restriction = Expression("ObjectSomeValuesFrom", [_expand_id(predicate), target])
            yield from translator.translate_axiom(Expression("SubClassOf", [subject, restriction]))
    for definition in graph.get("logicalDefinitionAxioms", ()):
        operands: list[Expression | str | Literal] = [
            _expand_id(genus) for genus in definition.get("genusIds", ())
        ]
        operands += [
            Expression(
                "ObjectSomeValuesFrom",
                [_expand_id(restriction["propertyId"]), _expand_id(restriction["fillerId"])],
            )
            for restriction in definition.get("restrictions", ())
            if restriction
        ]
        defined_class = _expand_id(definition["definedClassId"])
        yield from translator.translate_axiom(
            Expression("EquivalentClasses", [defined_class, Expression("ObjectIntersectionOf", operands)])
        )


def _translate_node(node: dict[str, Any]) -> Iterator[Statement]:
    iri, meta = _expand_id(node["id"]), node.get("meta") or {}
    if kind := _PROPERTY_TYPES.get(node.get("propertyType", "")) or _NODE_TYPES.get(node.get("type", "")):
        yield iri, TYPE, OWL + kind
    if node.get("lbl"):
        yield iri, LABEL, Literal(node["lbl"])
    if meta.get("definition"):
        yield iri, DEFINITION, Literal(meta["definition"].get("val", ""))
    if meta.get("deprecated"):
        yield iri, DEPRECATED, Literal(True)
    for synonym in meta.get("synonyms", ()):
        yield iri, OBO_IN_OWL + synonym.get("pred", "hasRelatedSynonym"), Literal(synonym.get("val", ""))
    for reference in meta.get("xrefs", ()):
        yield iri, OBO_IN_OWL + "hasDbXref", Literal(reference.get("val", ""))
    for comment in meta.get("comments", ()):
        yield iri, RDFS + "comment", Literal(comment)
    for annotation in meta.get("basicPropertyValues", ()):
        yield iri, _expand_id(annotation["pred"]), Literal(annotation.get("val", ""))
