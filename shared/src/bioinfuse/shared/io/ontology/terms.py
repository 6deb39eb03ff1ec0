"""Construction of terms, with their labels, parents and relations, from RDF statements."""

import gc
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from bioinfuse.shared.contracts.read_summary import ReadSummary, report_read
from bioinfuse.shared.io.ontology.literals import decode_english_text
from bioinfuse.shared.io.ontology.syntaxes import detect_syntax, read_statements
from bioinfuse.shared.io.ontology.vocabulary import (
    ALTERNATIVE_ID,
    DCTERMS,
    DEFINITION,
    DEPRECATED,
    LABEL,
    OBO,
    OBO_IN_OWL,
    OWL,
    RDF,
    RDFS,
    REPLACED_BY,
    SKOS,
    SUBCLASS_OF,
    TYPE,
    get_local_name,
)


@dataclass(slots=True)
class Term:
    """Text is English or untagged. An individual's parents are its classes."""

    iri: str
    kind: str = ""  # class, individual, property, or "" when the file only annotates it
    label: str = ""
    synonyms: tuple[str, ...] = ()
    definitions: tuple[str, ...] = ()
    parents: tuple[str, ...] = ()
    obsolete: bool = False
    is_declared: bool = False  # whether the file states its kind
    has_any_label: bool = False  # in any language
    alternative_ids: tuple[str, ...] = ()  # of the terms that were merged into it
    replacements: tuple[str, ...] = ()  # ids or IRIs


class Relation(NamedTuple):
    subject: str
    predicate: str
    object: str


@dataclass
class Ontology:
    name: str  # file name
    iris: list[str] = field(default_factory=list)  # ontology and version IRIs
    imports: list[str] = field(default_factory=list)
    terms: dict[str, Term] = field(default_factory=dict)
    relations: list[Relation] = field(default_factory=list)  # existential restrictions and plain links
    sources: dict[Relation, list[str]] = field(default_factory=dict)  # such as "PMID:123"
    values: dict[str, dict[str, list[str]]] = field(default_factory=dict)

    def get_annotations(self, predicate: str) -> dict[str, list[str]]:
        """Return values by subject. `predicate` must be one of `read_ontology`'s `annotations`."""
        return self.values[predicate]


_NCIT = "http://ncicb.nci.nih.gov/xml/owl/EVS/Thesaurus.owl#"
_ROLES = {
    TYPE: "type",
    LABEL: "label",
    SKOS + "prefLabel": "preferred label",
    SUBCLASS_OF: "parent",
    SKOS + "broader": "parent",
    DEPRECATED: "obsolete",
    ALTERNATIVE_ID: "alternative id",
    **dict.fromkeys((REPLACED_BY, DCTERMS + "isReplacedBy"), "replacement"),
    OWL + "equivalentClass": "equivalent",
    OWL + "imports": "import",
    OWL + "versionIRI": "version",
    DCTERMS + "source": "source",
    **dict.fromkeys((DEFINITION, OBO + "IAO_0000600", _NCIT + "P97"), "definition"),
    **dict.fromkeys((OBO + "IAO_0000118", _NCIT + "P90"), "synonym"),
    **dict.fromkeys((OWL + name for name in ("onProperty", "someValuesFrom", "hasValue")), "structure"),
    **dict.fromkeys(
        (RDF + name for name in ("first", "rest", "subject", "predicate", "object")), "structure"
    ),
    OWL + "intersectionOf": "structure",
}
_KINDS = {
    **dict.fromkeys((OWL + "Class", RDFS + "Class", SKOS + "Concept"), "class"),
    **dict.fromkeys((OWL + f"{kind}Property" for kind in ("Object", "Datatype", "Annotation")), "property"),
    RDF + "Property": "property",
    OWL + "NamedIndividual": "individual",
}
_BUILT_IN_NAMESPACES = (RDF, RDFS, OWL, SKOS, OBO_IN_OWL, DCTERMS, "http://purl.org/dc/elements/")
_THING, _OBSOLETE_CLASS = OWL + "Thing", OBO_IN_OWL + "ObsoleteClass"
_ROLE_GROUP = "http://snomed.info/id/609096000"  # SNOMED CT's grouping property


@cache
def _classify_predicate(predicate: str) -> str:
    """Return the role of `predicate`, or "" if its statements are ignored."""
    if predicate in _ROLES:
        return _ROLES[predicate]
    name = get_local_name(predicate)
    if re.fullmatch(r"(has(Exact|Related|Narrow|Broad)?)?[sS]ynonym|altLabel", name):
        return "synonym"
    if name == "definition":
        return "definition"
    return "" if predicate.startswith(_BUILT_IN_NAMESPACES) else "link"


class _TermTable(dict[str, Term]):
    def __missing__(self, iri: str) -> Term:
        term = self[iri] = Term(iri)
        return term


@contextmanager
def _pause_garbage_collector() -> Iterator[None]:
    """Terms have no reference cycles, and cycle detection would take 10% of the parse time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_pause_garbage_collector()
def read_ontology(path: Path, annotations: Iterable[str] = ()) -> Ontology:
    """Read one file, without its imports. `annotations` lists extra predicates whose values to retain."""
    ontology = Ontology(path.name, values={predicate: {} for predicate in annotations})
    terms, annotation_values = _TermTable(), ontology.values
    synonyms, definitions, parents, sources = (defaultdict[str, list[str]](list) for _ in range(4))
    literals_by_role = {"synonym": synonyms, "definition": definitions, "source": sources}
    labels: dict[str, tuple[bool, bool, str]] = {}  # the minimum of (untagged, not preferred, text)
    structure = defaultdict[str, dict[str, str]](dict)
    expressions: list[tuple[str, str]] = []  # a class, and a blank node that it is a subclass of

    for subject, predicate, value in read_statements(
        path, lambda name: name in annotation_values or bool(_classify_predicate(name))
    ):
        role = _classify_predicate(predicate)
        if predicate in annotation_values:
            annotation_values[predicate].setdefault(subject, []).append(
                value if isinstance(value, str) else value.value
            )
            if role == "link":
                continue
        if not isinstance(value, str):
            if role == "link":
                continue
            text, is_untagged = decode_english_text(value)
            if role in ("label", "preferred label"):
                terms[subject].has_any_label = True
                if text:
                    candidate = is_untagged, role == "label", text
                    labels[subject] = min(labels[subject], candidate) if subject in labels else candidate
            elif not text:
                continue
            elif role in literals_by_role:
                literals_by_role[role][subject].append(text)
            elif role == "alternative id":
                terms[subject].alternative_ids += (text,)
            elif role == "replacement":
                terms[subject].replacements += (text,)
            elif role == "obsolete" and text.lower() in ("true", "1"):
                terms[subject].obsolete = True
        elif role == "type":
            if value in _KINDS:
                term = terms[subject]
                term.kind = "class" if term.kind == "class" else _KINDS[value]
                term.is_declared = True
            elif value == OWL + "Ontology":
                ontology.iris.append(subject)
            elif value == OWL + "DeprecatedClass":
                terms[subject].obsolete = True
            elif not value.startswith((*_BUILT_IN_NAMESPACES, "_:")):
                term = terms[subject]
                term.kind = term.kind or "individual"
                term.parents += (value,)
                terms[value].kind = "class"
        elif role in ("parent", "equivalent") and value.startswith("_:"):
            expressions.append((subject, value))
        elif role == "parent":
            parents[subject].append(value)
        elif role == "structure":
            structure[subject][get_local_name(predicate)] = value
        elif role == "link":
            ontology.relations.append(Relation(subject, predicate, value))
        elif role == "replacement":
            terms[subject].replacements += (value,)
        elif role == "source":
            sources[subject].append(value)
        elif role in ("import", "version"):
            (ontology.imports if role == "import" else ontology.iris).append(value)

    for subject, node in expressions:
        for predicate, target in _iterate_conjuncts(node, structure):
            if predicate:
                ontology.relations.append(Relation(subject, predicate, target))
            else:
                parents[subject].append(target)
    for subject, values in parents.items():
        term = terms[subject]
        term.kind = "class"
        term.obsolete |= _OBSOLETE_CLASS in values
        term.parents = tuple({parent: 0 for parent in values if parent != subject and parent != _THING})
        for parent in term.parents:
            terms[parent].kind = "class"
    for subject, (_, _, text) in labels.items():
        terms[subject].label = text
    for subject, values in synonyms.items():
        terms[subject].synonyms = tuple(values)
    for subject, values in definitions.items():
        terms[subject].definitions = tuple(values)
    for node, values in sources.items():
        if (properties := structure.get(node, {})).keys() >= set(Relation._fields):
            ontology.sources.setdefault(Relation(*map(properties.__getitem__, Relation._fields)), []).extend(
                values
            )

    ontology.terms = {
        iri: term for iri, term in terms.items() if not iri.startswith("_:") and iri not in ontology.iris
    }
    ontology.relations = [
        relation
        for relation in dict.fromkeys(ontology.relations)
        if not (relation.subject.startswith("_:") or relation.object.startswith("_:"))
        and relation.subject not in ontology.iris
    ]
    _report_ontology(ontology, detect_syntax(path) or "")
    return ontology


def _report_ontology(ontology: Ontology, syntax: str) -> None:
    current = [term for term in ontology.terms.values() if not term.obsolete]
    obsolete_count = len(ontology.terms) - len(current)
    notes = [f"{len(current):,} terms and {len(ontology.relations):,} relations."]
    if unlabelled_count := sum(term.kind == "class" and not term.label for term in current):
        notes.append(f"Classes without an English or untagged label: {unlabelled_count:,}.")
    skipped = {"obsolete": obsolete_count} if obsolete_count else {}
    report_read(
        ReadSummary(file=ontology.name, format=syntax, rows=len(current), skipped=skipped, notes=notes)
    )


def _iterate_conjuncts(root: str, structure: dict[str, dict[str, str]]) -> Iterator[tuple[str, str]]:
    """Yield the conjuncts of expression `root` as ("", class) or (property, filler). Unions are skipped."""
    pending, visited = [root], set[str]()
    while pending:
        node = pending.pop()
        if node in visited or node == RDF + "nil":
            continue
        visited.add(node)
        if not node.startswith("_:"):
            yield "", node
            continue
        properties = structure.get(node, {})
        filler, predicate = (
            properties.get("someValuesFrom") or properties.get("hasValue"),
            properties.get("onProperty", "_:"),
        )
        if filler and predicate == _ROLE_GROUP:
            pending.append(filler)
        elif filler and not predicate.startswith("_:"):
            yield predicate, filler
        pending += [properties[name] for name in ("rest", "first", "intersectionOf") if name in properties]
