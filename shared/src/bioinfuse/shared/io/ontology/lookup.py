"""Term lookup by IRI, id, label or synonym."""

from collections import defaultdict
from collections.abc import Iterable

from bioinfuse.shared.io.names import normalize_name
from bioinfuse.shared.io.ontology.terms import Ontology
from bioinfuse.shared.io.ontology.vocabulary import get_local_name


def _normalize_label(name: str) -> str:
    return normalize_name(name, punctuation=":")


def _normalize_alias(name: str) -> str:
    """Fold case only if `name` has a digit: gene aliases collide with words and other genes (RACE, ELF-1)."""
    return name.casefold() if any(map(str.isdigit, name)) else name


def _normalize_id(identifier: str) -> str:
    return _normalize_label(get_local_name(identifier))


def _resolve_former_ids(ontology: Ontology) -> dict[str, set[str]]:
    """Map each merged or replaced id to the IRIs of current terms, following chains of replacements."""
    successors = defaultdict[str, set[str]](set)
    for iri, term in ontology.terms.items():
        for identifier in term.alternative_ids:
            successors[_normalize_id(identifier)].add(_normalize_id(iri))
        if term.obsolete and term.replacements:
            successors[_normalize_id(iri)].update(map(_normalize_id, term.replacements))
    if not successors:
        return {}
    current = {_normalize_id(iri): iri for iri, term in ontology.terms.items() if not term.obsolete}
    resolved = {}
    for former_id in successors.keys() - current.keys():
        reached = frontier = {former_id}
        while frontier := {*successors.get(key, ()) for key in frontier if key not in current} - reached:
            reached = reached | frontier
        resolved[former_id] = {current[key] for key in reached if key in current}
    return resolved


class TermFinder:
    """Finds classes and individuals by IRI or id (`HP:0001681`), else by label, else by synonym.

    Letter case, spaces and underscores are ignored, except in an individual's synonyms. A name that matches
    several terms is ambiguous and is skipped. A merged or replaced id resolves to the current term.
    """

    def __init__(self, ontology: Ontology) -> None:
        self._indexes = ids, labels, synonyms = [defaultdict[str, set[str]](set) for _ in range(3)]
        for iri, term in ontology.terms.items():
            if term.kind != "property" and not term.obsolete:
                ids[iri].add(iri)
                ids[_normalize_label(get_local_name(iri))].add(iri)
                labels[_normalize_label(term.label)].add(iri)
                for synonym in term.synonyms:
                    synonyms[
                        _normalize_alias(synonym) if term.kind == "individual" else _normalize_label(synonym)
                    ].add(iri)
        self._former_ids = _resolve_former_ids(ontology)

    def find_iri(self, candidates: Iterable[str]) -> str | None:
        """Return the IRI of the first candidate that matches exactly one term, or None."""
        candidates = list(candidates)
        keys = [
            key
            for name in candidates
            for key in (name, _normalize_alias(name), _normalize_label(name))
            if key
        ]
        former_keys = [
            _normalize_id(name) if "://" in name else _normalize_label(name) for name in candidates
        ]
        ids, labels, synonyms = self._indexes
        for index in (ids, self._former_ids, labels, synonyms):
            for key in former_keys if index is self._former_ids else keys:
                if len(matches := index.get(key, ())) == 1:
                    return next(iter(matches))
        return None
