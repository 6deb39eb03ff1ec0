"""Translation of OWL 2 axioms to RDF statements, used by the functional syntax, OWL/XML and OBO parsers."""

from collections.abc import Iterable, Iterator
from itertools import combinations, count, pairwise, product
from typing import NamedTuple

from pyoxigraph import Literal

from bioinfuse.shared.io.ontology.vocabulary import (
    OWL,
    RDF,
    RDFS,
    SUBCLASS_OF,
    TYPE,
    Statement,
    get_local_name,
)

MAX_NESTING = 100


class Expression(NamedTuple):
    """`Name(argument ...)`. A string argument is an IRI, a blank node or a cardinality."""

    name: str
    arguments: list[Expression | str | Literal]


_ENTITIES = {
    **{name: OWL + name for name in ("Class", "ObjectProperty", "AnnotationProperty", "NamedIndividual")},
    "DataProperty": OWL + "DatatypeProperty",
    "Datatype": RDFS + "Datatype",
}
_BINARY_AXIOMS = {
    "SubClassOf": SUBCLASS_OF,
    "EquivalentObjectProperties": OWL + "equivalentProperty",
    "EquivalentDataProperties": OWL + "equivalentProperty",
    "InverseObjectProperties": OWL + "inverseOf",
    "SameIndividual": OWL + "sameAs",
    **{f"Sub{kind}PropertyOf": RDFS + "subPropertyOf" for kind in ("Object", "Data", "Annotation")},
    **{f"{kind}PropertyDomain": RDFS + "domain" for kind in ("Object", "Data", "Annotation")},
    **{f"{kind}PropertyRange": RDFS + "range" for kind in ("Object", "Data", "Annotation")},
}
_PROPERTY_CHARACTERISTICS = {
    "FunctionalDataProperty": OWL + "FunctionalProperty",
    **{
        f"{characteristic}ObjectProperty": f"{OWL}{characteristic}Property"
        for characteristic in (
            *("Functional", "InverseFunctional", "Transitive"),
            *("Symmetric", "Asymmetric", "Reflexive", "Irreflexive"),
        )
    },
}
_ASSERTIONS = {"AnnotationAssertion", "ObjectPropertyAssertion", "DataPropertyAssertion"}
# Valid axioms that do not affect a term's labels, parents or relations.
_IGNORED_AXIOMS = {
    *("Annotation", "DLSafeRule", "DatatypeDefinition", "DifferentIndividuals", "DisjointUnion", "HasKey"),
    *("DisjointDataProperties", "DisjointObjectProperties"),
    *("NegativeDataPropertyAssertion", "NegativeObjectPropertyAssertion"),
}
_SET_OPERATORS = {"IntersectionOf", "UnionOf", "OneOf"}
_RESTRICTIONS = {"SomeValuesFrom", "AllValuesFrom", "HasValue"}


def is_unconditional(qualifiers: Iterable[tuple[str, str]]) -> bool:
    """Return whether an axiom with these OBO qualifiers, as (name or IRI, value), always holds."""
    for iri, value in qualifiers:
        name = get_local_name(iri).lower()
        if name in ("gci_relation", "gci_filler") or (name, value.lower()) == ("all_only", "true"):
            return False
        if name.endswith("cardinality") and value == "0":
            return False
    return True


def _iterate_annotations(axiom: Expression) -> Iterator[tuple[str, str]]:
    for argument in axiom.arguments:
        match argument:
            case Expression("Annotation", [*_, str(iri) | Expression(_, [str(iri)]), value]):
                yield iri, value.value if isinstance(value, Literal) else ""


class AxiomTranslator:
    """Translates one file's axioms to statements. A malformed axiom raises ValueError."""

    def __init__(self) -> None:
        self._blank_node_ids = count()
        self._pending: list[Statement] = []

    def translate_axiom(self, axiom: Expression) -> Iterator[Statement]:
        name = axiom.name
        arguments = [
            argument
            for argument in axiom.arguments
            if not (isinstance(argument, Expression) and argument.name == "Annotation")
        ]
        if len(arguments) < len(axiom.arguments) and not is_unconditional(_iterate_annotations(axiom)):
            return
        self._pending = []
        match arguments:
            case _ if name in _IGNORED_AXIOMS:
                pass
            case [Expression(kind, [str(iri)])] if name == "Declaration" and kind in _ENTITIES:
                yield iri, TYPE, _ENTITIES[kind]
            case [predicate, subject, value] if name in _ASSERTIONS:
                target = value if isinstance(value, Literal) else self._translate_node(value)
                if not (isinstance(predicate, Expression) and predicate.name == "ObjectInverseOf"):
                    yield self._translate_node(subject), self._translate_node(predicate), target
            case [kind, individual] if name == "ClassAssertion":
                yield self._translate_node(individual), TYPE, self._translate_node(kind)
            case [_, _, *_] if name == "EquivalentClasses":
                # Named classes come first, and each is the subject for every anonymous expression.
                nodes = list(map(self._translate_node, sorted(arguments, key=_is_expression)))
                named_count = sum(not _is_expression(argument) for argument in arguments)
                pairs = product(nodes[:named_count], nodes[named_count:][:MAX_NESTING])
                for left, right in dict.fromkeys([*pairwise(nodes), *pairs]):
                    yield left, OWL + "equivalentClass", right
            case [_, _, *_] if name in _BINARY_AXIOMS:
                for left, right in pairwise(map(self._translate_node, arguments)):
                    yield left, _BINARY_AXIOMS[name], right
            case [_, _, *_] if name == "DisjointClasses":
                for left, right in combinations(map(self._translate_node, arguments[:MAX_NESTING]), 2):
                    yield left, OWL + "disjointWith", right
            case [subject] if name in _PROPERTY_CHARACTERISTICS:
                yield self._translate_node(subject), TYPE, _PROPERTY_CHARACTERISTICS[name]
            case _:
                raise ValueError(f"{name} with {len(arguments)} arguments is not an OWL 2 axiom")
        yield from self._pending

    def _translate_node(self, argument: Expression | str | Literal) -> str:
        """Return an entity's IRI, or a new blank node that represents an anonymous expression."""
        if isinstance(argument, str):
            return argument
        if isinstance(argument, Literal):
            raise ValueError(f'expected an IRI, got the literal "{argument.value[:40]}"')
        if argument.name in _ENTITIES and len(argument.arguments) == 1:
            return self._translate_node(argument.arguments[0])
        node, emit = self._create_blank_node(), self._pending.append
        kind = argument.name.removeprefix("Object").removeprefix("Data")
        predicate = OWL + kind[:1].lower() + kind[1:]
        if kind in _SET_OPERATORS:
            emit((node, TYPE, OWL + "Class"))
            emit((node, predicate, self._translate_list(argument.arguments)))
        elif kind in _RESTRICTIONS and len(argument.arguments) >= 2:
            emit((node, TYPE, OWL + "Restriction"))
            emit((node, OWL + "onProperty", self._translate_node(argument.arguments[0])))
            emit((node, predicate, self._translate_value(argument.arguments[-1])))
        elif kind in ("ComplementOf", "InverseOf") and argument.arguments:
            emit((node, predicate, self._translate_node(argument.arguments[0])))
        return node

    def _translate_value(self, argument: Expression | str | Literal) -> str | Literal:
        return argument if isinstance(argument, Literal) else self._translate_node(argument)

    def _translate_list(self, arguments: list[Expression | str | Literal]) -> str:
        rest = RDF + "nil"
        for argument in reversed(arguments):
            list_node = self._create_blank_node()
            self._pending += [
                (list_node, RDF + "first", self._translate_value(argument)),
                (list_node, RDF + "rest", rest),
            ]
            rest = list_node
        return rest

    def _create_blank_node(self) -> str:
        return f"_:x{next(self._blank_node_ids)}"


def _is_expression(argument: Expression | str | Literal) -> bool:
    return isinstance(argument, Expression) and argument.name not in _ENTITIES
