"""Builds the term hierarchy that code columns are expanded with."""

from collections import defaultdict
from collections.abc import Iterable

from bioinfuse.shared.cohort.codes import normalize_code
from bioinfuse.shared.cohort.hierarchy import TermHierarchy
from bioinfuse.shared.io.ontology import Ontology
from bioinfuse.shared.io.ontology.lookup import TermFinder
from bioinfuse.shared.io.ontology.vocabulary import OBO, OBO_IN_OWL, get_local_name

CROSS_REFERENCE = OBO_IN_OWL + "hasDbXref"
_CODE_SYSTEM_PREFIXES = (
    "ICD",
    "ATC",
    "SNOMED",
    "SCT",
    "OMIM",
    "MIM",
    "ORPHA",
    "MESH",
    "UMLS",
    "MEDDRA",
    "HP",
)


def format_term_id(iri: str) -> str:
    """Return an OBO term's id, such as `HP:0001250`, or any other IRI's last segment."""
    name = get_local_name(iri)
    is_obo_id = (iri.startswith(OBO) and "#" not in iri) or (
        name.partition("_")[2].isdigit() and name[0].isupper()
    )
    return name.replace("_", ":", 1) if is_obo_id else name


def _keep_unambiguous(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    targets = defaultdict[str, set[str]](set)
    for key, target in pairs:
        targets[key].add(target)
    return {key: values.pop() for key, values in targets.items() if key and len(values) == 1}


def build_hierarchy(ontology: Ontology) -> TermHierarchy:
    """`ontology` must have been read with the annotation CROSS_REFERENCE."""
    current = {
        iri: term for iri, term in ontology.terms.items() if term.kind != "property" and not term.obsolete
    }
    ids, finder = {iri: normalize_code(format_term_id(iri)) for iri in current}, TermFinder(ontology)
    former_ids = [format_term_id(iri) for iri, term in ontology.terms.items() if term.obsolete]
    former_ids += [*term.alternative_ids for term in current.values()]
    references = ontology.get_annotations(CROSS_REFERENCE)
    # Each kind of alias overrides those before it.
    aliases = _keep_unambiguous(
        (normalize_code(text), ids[iri])
        for iri in current
        for text in references.get(iri, [])
        if text.upper().startswith(_CODE_SYSTEM_PREFIXES)
    )
    aliases |= _keep_unambiguous(
        (normalize_code(name), ids[iri]) for iri, term in current.items() for name in term.synonyms
    )
    aliases |= _keep_unambiguous((normalize_code(term.label), ids[iri]) for iri, term in current.items())
    aliases |= {
        normalize_code(name): ids[iri] for name in former_ids if (iri := finder.find_iri([name]) or "") in ids
    }
    terms = {
        ids[iri]: (term.label, [ids[p] for p in term.parents if p in ids]) for iri, term in current.items()
    }
    return TermHierarchy(
        terms=terms, aliases={key: target for key, target in aliases.items() if key not in terms}
    )
