"""Extracts the ontology module for a graph: no patient records, and about `max_terms` terms at most."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from bioinfuse.kg_builder.term_links import TermLinks
from bioinfuse.shared.io.ontology import Ontology, Term

NEIGHBORHOOD_DEPTH = 2


def extract_module(ontology: Ontology, links: TermLinks, max_terms: int) -> Ontology:
    ontology = _restrict_ontology(ontology, _select_non_patient_terms(ontology, links))
    if len(ontology.terms) <= max_terms:
        return ontology
    mapped = {*links.terms.values(), links.patient, links.outcome} & ontology.terms.keys()
    return _restrict_ontology(
        ontology, _select_neighborhood(ontology, sorted(filter(None, mapped)), max_terms)
    )


def _collect_ancestors(terms: dict[str, Term], start: Iterable[str]) -> set[str]:
    ancestors: set[str] = set()
    pending = list(start)
    while pending:
        if (iri := pending.pop()) in terms and iri not in ancestors:
            ancestors.add(iri)
            pending += terms[iri].parents
    return ancestors


def _select_non_patient_terms(ontology: Ontology, links: TermLinks) -> set[str]:
    """Return classes, properties, and individuals that share a class with a mapped individual.

    The last are a network's genes, for example. Any other individual is excluded, because it may be a
    patient whose outcome the file records.
    """
    terms = ontology.terms
    mapped = set(links.terms.values())
    mapped_classes = {
        parent for iri in mapped if terms[iri].kind != "class" for parent in terms[iri].parents or ("",)
    }
    patient_classes = {links.patient, links.outcome}
    outcome_subjects = {
        relation.subject for relation in ontology.relations if relation.object == links.outcome
    }

    def is_allowed(term: Term) -> bool:
        if term.kind in ("class", "property") or term.iri in mapped:
            return True
        if term.iri in outcome_subjects or mapped_classes.isdisjoint(term.parents or ("",)):
            return False
        return patient_classes.isdisjoint(_collect_ancestors(terms, term.parents))

    return {iri for iri, term in terms.items() if not term.obsolete and is_allowed(term)}


def _select_neighborhood(ontology: Ontology, mapped: list[str], max_terms: int) -> set[str]:
    """Return `mapped`, their neighbors breadth-first up to `max_terms`, and the ancestors of both."""
    neighbors = defaultdict[str, list[str]](list)
    for subject, _, target in ontology.relations:
        neighbors[subject].append(target)
        neighbors[target].append(subject)
    for iri, term in ontology.terms.items():
        for parent in term.parents:
            neighbors[parent].append(iri)
    selected, frontier = _collect_ancestors(ontology.terms, mapped), mapped
    for _ in range(NEIGHBORHOOD_DEPTH):
        # Expand low-degree terms first, so that one hub cannot exhaust `max_terms`.
        expansion_order = sorted(frontier, key=lambda iri: (len(neighbors[iri]), iri))
        frontier = []
        for iri in (neighbor for source in expansion_order for neighbor in sorted(neighbors[source])):
            if iri not in selected and len(selected) < max_terms:
                selected |= _collect_ancestors(ontology.terms, [iri])
                frontier.append(iri)
    return selected | {
        relation
        for subject, relation, target in ontology.relations
        if subject in selected and target in selected
    }


def _restrict_ontology(ontology: Ontology, selected: set[str]) -> Ontology:
    terms = {
        iri: replace(term, parents=tuple(parent for parent in term.parents if parent in selected))
        for iri, term in ontology.terms.items()
        if iri in selected
    }
    relations = [
        relation for relation in ontology.relations if relation.subject in terms and relation.object in terms
    ]
    return replace(ontology, terms=terms, relations=relations)
