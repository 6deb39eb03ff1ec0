"""A cohort and an ontology as RDF triples."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from urllib.parse import quote

import pyoxigraph
from pyoxigraph import Literal, NamedNode, Triple

from bioinfuse.kg_builder.term_links import TermLinks
from bioinfuse.shared.cohort import (
    COHORT,
    COLUMN_TYPES,
    MISSING,
    Cohort,
    get_column_iri,
    get_patient_iri,
    get_value_iri,
)
from bioinfuse.shared.io.ontology import Ontology
from bioinfuse.shared.io.ontology.vocabulary import (
    LABEL,
    OWL,
    PREFIXES,
    RDFS,
    SUBCLASS_OF,
    TYPE,
    Statement,
    to_node,
)

PATIENT = COHORT + "Patient"  # for an ontology that has no class of patients
ABOUT = COHORT + "about"  # links a column or a value to an individual, such as a gene
CLASS, OBJECT_PROPERTY, DATA_PROPERTY = OWL + "Class", OWL + "ObjectProperty", OWL + "DatatypeProperty"


def _get_value_predicate(column: str) -> str:
    return f"{COHORT}has/{quote(column, safe='')}"


def _get_number_predicate(column: str) -> str:
    return f"{COHORT}measured/{quote(column, safe='')}"


def generate_statements(
    cohort: Cohort, rows: Iterable[int], ontology: Ontology, links: TermLinks
) -> Iterator[Statement]:
    """Yield the triples of the ontology, the columns and their values, and the patients in `rows`."""
    patient = links.patient if links.patient in ontology.terms and links.patient else PATIENT
    schema = [
        *_generate_ontology_statements(ontology),
        (patient, TYPE, CLASS),
        *_generate_column_statements(cohort, ontology, links),
    ]
    yield from dict.fromkeys(schema)
    columns = [
        (
            _get_value_predicate(name),
            _get_number_predicate(name),
            [get_value_iri(name, level) for level in _list_nodes(cohort, name)],
            cohort.code_sets.get(name),
        )
        for name in cohort.mapping.columns
    ]
    for row in rows:
        node = get_patient_iri(row)
        yield node, TYPE, patient
        cells = zip(columns, cohort.levels[row].tolist(), cohort.numbers[row].tolist(), strict=True)
        for (value_predicate, number_predicate, values, code_sets), level, number in cells:
            for index in code_sets.get_indices(row) if code_sets else [level] * (level != MISSING):
                yield node, value_predicate, values[index]
            if not math.isnan(number):
                yield node, number_predicate, Literal(number)


def _list_nodes(cohort: Cohort, name: str) -> list[str]:
    column = cohort.mapping.columns[name]
    return COLUMN_TYPES[column.type].list_nodes(column, cohort.code_sets.get(name))


def _generate_ontology_statements(ontology: Ontology) -> Iterator[Statement]:
    """Yield sorted triples, so that the output does not depend on the ontology's input syntax."""
    for iri, term in sorted(ontology.terms.items()):
        if term.kind == "property":
            continue
        if term.kind == "class":
            yield iri, TYPE, CLASS
        if term.label:
            yield iri, LABEL, Literal(term.label)
        for parent in sorted(term.parents):
            yield iri, SUBCLASS_OF if term.kind == "class" else TYPE, parent
    for relation in sorted(ontology.relations):
        yield relation.predicate, TYPE, OBJECT_PROPERTY
        yield relation


def _generate_column_statements(cohort: Cohort, ontology: Ontology, links: TermLinks) -> Iterator[Statement]:
    def generate_link_statements(node: str, class_predicate: str) -> Iterator[Statement]:
        if term := ontology.terms.get(links.terms.get(node, "")):
            yield node, class_predicate if term.kind == "class" else ABOUT, term.iri
            if term.kind != "class":
                yield ABOUT, TYPE, OBJECT_PROPERTY

    mapping = cohort.mapping
    for name, column in mapping.columns.items():
        node = get_column_iri(name)
        yield _get_value_predicate(name), TYPE, OBJECT_PROPERTY
        if column.type == "number":
            yield _get_number_predicate(name), TYPE, DATA_PROPERTY
        yield node, TYPE, CLASS
        yield node, LABEL, Literal(mapping.get_label(name))
        yield from generate_link_statements(node, SUBCLASS_OF)
        for level in _list_nodes(cohort, name):
            value = get_value_iri(name, level)
            yield value, TYPE, node
            yield value, LABEL, Literal(f"{mapping.get_label(name)}: {level}")
            yield from generate_link_statements(value, TYPE)


@dataclass
class GraphStatistics:
    """The counts of the paper's Table 1.

    As in Protégé, every triple except declarations and labels is a logical axiom.
    """

    triples: int = 0
    labels: int = 0
    declared: dict[str, int] = field(
        default_factory=lambda: dict.fromkeys((CLASS, OBJECT_PROPERTY, DATA_PROPERTY), 0)
    )

    def to_metrics(self) -> dict[str, int]:
        return {
            "triples": self.triples,
            "logical_axioms": self.triples - self.labels - sum(self.declared.values()),
            "classes": self.declared[CLASS],
            "object_properties": self.declared[OBJECT_PROPERTY],
            "data_properties": self.declared[DATA_PROPERTY],
        }


def write_turtle(statements: Iterable[Statement], path: Path) -> GraphStatistics:
    statistics, get_node = GraphStatistics(), cache(to_node)

    def generate_triples() -> Iterator[Triple]:
        for subject, predicate, value in statements:
            statistics.triples += 1
            statistics.labels += predicate == LABEL
            if predicate == TYPE and isinstance(value, str) and value in statistics.declared:
                statistics.declared[value] += 1
            predicate_node = get_node(predicate)
            assert isinstance(predicate_node, NamedNode)
            yield Triple(
                get_node(subject), predicate_node, get_node(value) if isinstance(value, str) else value
            )

    prefixes = {"rdfs": RDFS, "owl": OWL, "xsd": PREFIXES["xsd"]}
    prefixes |= {part: f"{COHORT}{part}/" for part in ("patient", "column", "has", "measured")}
    pyoxigraph.serialize(generate_triples(), path, pyoxigraph.RdfFormat.TURTLE, prefixes=prefixes)
    return statistics
