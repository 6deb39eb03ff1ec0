"""Extracts the concepts and the inherited risk of each column and value from an ontology."""

from collections import defaultdict
from collections.abc import Iterator

from bioinfuse.kg_builder.hierarchy import CROSS_REFERENCE, build_hierarchy
from bioinfuse.kg_builder.term_links import link_terms
from bioinfuse.shared.cohort import Cohort, Mapping, get_column_iri, get_value_iri
from bioinfuse.shared.cohort.codes import NEGATION_MARK
from bioinfuse.shared.cohort.findings import ColumnFindings, Finding, Findings
from bioinfuse.shared.cohort.hierarchy import TermHierarchy
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.names import normalize_name
from bioinfuse.shared.io.ontology import Ontology
from bioinfuse.shared.io.ontology.vocabulary import OWL, get_local_name

RISK = "https://w3id.org/bioinfuse/risk#"
STRENGTH, REASON, VERSION_INFO = RISK + "strength", RISK + "reason", OWL + "versionInfo"
ANNOTATIONS = (STRENGTH, REASON, VERSION_INFO, CROSS_REFERENCE)
# Matched by the local name of their IRI, so that OBO's `relationship: raises_risk_of` works too.
SIGNS = {"raisesriskof": 1, "lowersriskof": -1, "neutralfor": 0}
GRADES = {"weak": 1, "moderate": 2, "strong": 3}


def extract_findings(mapping: Mapping, ontology: Ontology) -> Findings:
    """`ontology` must have been read with ANNOTATIONS."""
    links = link_terms(mapping, ontology)
    related = defaultdict[str, set[str]](set)
    signs_by_outcome = defaultdict[str, dict[str, int]](dict)  # outcome → term → sign
    for subject, predicate, target in ontology.relations:
        sign = SIGNS.get(normalize_name(get_local_name(predicate)))
        if sign is None:
            related[subject].add(target)
            related[target].add(subject)
        elif signs_by_outcome[target].setdefault(subject, sign) != sign:
            raise InputError(f"{ontology.name}, {subject}: has opposite statements about one risk. Keep one.")
    outcome, notes = links.outcome, []
    if outcome is None and not mapping.outcome.terms and len(signs_by_outcome) == 1:
        (outcome,) = signs_by_outcome
        notes.append(
            "the mapping names no term for the outcome, "
            f'so it is taken to be "{_get_label(ontology, outcome)}".'
        )
    # The outcome inherits its ancestors' statements. The nearest ancestor takes precedence.
    signs: dict[str, int] = {}
    for level_terms in _iterate_ancestor_levels(ontology, outcome or ""):
        for target in level_terms:
            signs = signs_by_outcome.get(target, {}) | signs
    if signs_by_outcome and not signs:
        notes.append(
            "its risks are about another outcome. Name this one's term under the outcome's \"terms\"."
        )
    has_codes = any(column.type in ("code", "code_list") for column in mapping.columns.values())
    if not links.terms and not has_codes:
        notes.append('no column is linked to any of its terms. Name them under "terms" in the mapping.')

    def build_finding(node: str) -> Finding:
        if not (term := links.terms.get(node)):
            return Finding()
        ancestor_levels = list(_iterate_ancestor_levels(ontology, term))
        nearest = next(
            (matches for terms in ancestor_levels if (matches := [iri for iri in terms if iri in signs])), []
        )
        risks = [signs[iri] * _get_grade(ontology, iri) for iri in nearest]
        return Finding(
            term=term,
            label=_get_label(ontology, term),
            risk=sum(risks) / len(risks) if risks else 0,
            reason=" ".join(
                text for iri in nearest for text in ontology.get_annotations(REASON).get(iri, [])
            ),
            concepts=sorted(related[term].union(*ancestor_levels)),
        )

    columns = {
        name: ColumnFindings(
            column=build_finding(get_column_iri(name)),
            levels={level: build_finding(get_value_iri(name, level)) for level in column.levels},
        )
        for name, column in mapping.columns.items()
    }
    hierarchy = build_hierarchy(ontology) if has_codes else TermHierarchy()
    return Findings(columns=columns, notes=notes, release=_get_release(ontology), hierarchy=hierarchy)


def describe_unknown_codes(cohort: Cohort, hierarchy: TermHierarchy) -> list[str]:
    notes = []
    for name, code_sets in cohort.code_sets.items():
        system = cohort.mapping.columns[name].system
        codes = sorted({code.removeprefix(NEGATION_MARK) for code in code_sets.vocabulary})
        if unknown := [code for code in codes if not hierarchy.find_term(code, system)]:
            notes.append(
                f'it lacks {len(unknown):,} of the {len(codes):,} codes of "{name}" ({", ".join(unknown[:5])}'
                f"{', …' * (len(unknown) > 5)}). They are features without its ancestors."
            )
    return notes


def _get_release(ontology: Ontology) -> str:
    versions = [*ontology.get_annotations(VERSION_INFO).get(iri, []) for iri in ontology.iris]
    return next(iter([*versions, *ontology.iris[1:]]), "")


def _iterate_ancestor_levels(ontology: Ontology, term: str) -> Iterator[list[str]]:
    """Yield `term` and its ancestors breadth-first, one sorted list per depth."""
    level_terms, seen = {term}, set[str]()
    while level_terms:
        yield sorted(level_terms)
        seen |= level_terms
        level_terms = {
            p for iri in level_terms & ontology.terms.keys() for p in ontology.terms[iri].parents
        } - seen


def _get_label(ontology: Ontology, iri: str) -> str:
    return (iri in ontology.terms and ontology.terms[iri].label) or get_local_name(iri)


def _get_grade(ontology: Ontology, iri: str) -> int:
    word = ontology.get_annotations(STRENGTH).get(iri, ["moderate"])[0]
    if normalize_name(word) not in GRADES:
        raise InputError(f'{ontology.name}, {iri}: the strength "{word}" is not one of {", ".join(GRADES)}.')
    return GRADES[normalize_name(word)]
