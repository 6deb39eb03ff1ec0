"""Links a mapping's columns and values to ontology terms."""

from dataclasses import dataclass

from bioinfuse.shared.cohort import Mapping, get_column_iri, get_value_iri
from bioinfuse.shared.cohort.codes import NEGATION_MARK, CodeSets
from bioinfuse.shared.io.ontology import Ontology
from bioinfuse.shared.io.ontology.lookup import TermFinder


@dataclass(frozen=True)
class TermLinks:
    terms: dict[str, str]  # a column's or a value's node → its term
    unmatched: list[str]  # columns and values that name terms, none of which the ontology has
    patient: str | None
    outcome: str | None


def link_terms(
    mapping: Mapping, ontology: Ontology, code_sets: dict[str, CodeSets] | None = None
) -> TermLinks:
    """Look up each node's term. A column without `terms`, such as a gene, is looked up by its name."""
    finder = TermFinder(ontology)
    terms, unmatched = {}, []
    for name, column in mapping.columns.items():
        candidates_by_node = {(get_column_iri(name), name): column.terms or [name, column.label]}
        candidates_by_node |= {
            (get_value_iri(name, key), f"{name} = {key}"): v.terms for key, v in column.levels.items()
        }
        if code_sets and name in code_sets:
            del candidates_by_node[get_column_iri(name), name]
            # An excluded finding is not an instance of its term.
            codes = [c for c in code_sets[name].vocabulary if c.startswith(NEGATION_MARK) == column.excluded]
            candidates_by_node |= {
                (get_value_iri(name, code), f"{name} = {code}"): [code.removeprefix(NEGATION_MARK)]
                for code in codes
            }
        for (node, title), candidates in candidates_by_node.items():
            if term := finder.find_iri(candidates):
                terms[node] = term
            elif candidates:
                unmatched.append(title)
    return TermLinks(
        terms, unmatched, finder.find_iri(mapping.patient_terms), finder.find_iri(mapping.outcome.terms)
    )
