"""Suggests an ontology's term for a column's name, with the term linker."""

import re
from functools import cached_property

from bioinfuse.kg_builder.linking import TermLinker
from bioinfuse.kg_builder.linking.mentions import expand_abbreviations, remove_parentheses
from bioinfuse.shared.io.ontology import Ontology
from bioinfuse.shared.io.ontology.lookup import TermFinder

# A column's name has no context to confirm a loose match, so it needs nearly every word.
MIN_SCORE = 0.9
# Words that a term adds to the name of what it measures, or a column to its term.
_QUALIFIERS = ("measurement", "level", "finding", "concentration", "total", "serum", "blood")
_QUALIFIER_PATTERN = re.compile(rf"\b({'|'.join(_QUALIFIERS)})\b", re.I)


class TermMatcher:
    def __init__(self, ontology: Ontology) -> None:
        self._ontology, self._finder = ontology, TermFinder(ontology)

    @cached_property
    def _linker(self) -> TermLinker:
        return TermLinker(self._ontology)

    def match_exact(self, *names: str) -> str | None:
        return self._finder.find_iri(names)

    def match_name(self, name: str) -> str | None:
        """Return the term for `name` as it is, else without qualifiers such as "serum", else with one."""
        if not self._ontology.terms:
            return None
        if iri := self.match_exact(name):
            return iri
        spaced = re.sub(r"_|(?<=[a-z])(?=[A-Z][a-z])", " ", name)
        bare = _QUALIFIER_PATTERN.sub(" ", remove_parentheses(spaced))
        texts = [
            spaced,
            remove_parentheses(spaced),
            bare,
            *(f"{qualifier} {expand_abbreviations(bare, {})}" for qualifier in _QUALIFIERS),
        ]
        links = self._linker.link_texts(texts if bare.strip() else texts[:1], MIN_SCORE)
        if iri := next((link.term for link in links if link.term and not link.negated), None):
            return iri
        return None if links[0].negated else self.match_exact(remove_parentheses(name))

    def get_label(self, iri: str) -> str:
        return remove_parentheses(self._ontology.terms[iri].label)
