"""Ranks an ontology's terms for a text, by aligning its words with those of labels and synonyms.

A word matches itself, a word that is spelled like it, or one that the ontology's own synonyms use in its
stead. Words are weighted by inverse document frequency. A name's score combines the share of the text that
it explains with the share of it that the text supports.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np
lazy from scipy import sparse

from bioinfuse.kg_builder.linking import mentions
from bioinfuse.kg_builder.linking.words import (
    GENERIC_WORDS,
    SpellingIndex,
    Words,
    learn_substitutions,
    split_words,
)
from bioinfuse.shared.cohort.codes import build_binary_matrix
from bioinfuse.shared.io.ontology import Ontology
from bioinfuse.shared.io.ontology.lookup import TermFinder

MIN_SCORE = 0.55
MIN_NAME_COVERAGE = 0.5
MIN_NAME_COVERAGE_BY_ONE_WORD = 0.62  # "age" is not "age of onset"
NAME_WEIGHT = 0.6  # a name with words that the text lacks is too specific, which is worse than too general
SYNONYM_FACTOR = 0.99
READING_FACTOR = 0.97  # for a reading that drops a unit, expands an abbreviation or joins words
QUALIFIER_FACTOR = 0.7  # for a reading that drops words in parentheses
GENERIC_WEIGHT = 0.8
ACRONYM_SCORE = 0.6
CANDIDATE_COUNT = 25
MAX_ALTERNATIVES = 4
MAX_TEXT_CHARACTERS = 500

type Ranking = dict[str, float]  # score by IRI


class Link(NamedTuple):
    term: str  # an IRI, or "" where the linker abstains
    score: float
    negated: bool
    alternatives: list[tuple[str, float]]


class TermLinker:
    def __init__(self, ontology: Ontology) -> None:
        self.finder, self._ontology = TermFinder(ontology), ontology
        self._terms_by_name = defaultdict[Words, Ranking](dict)
        self._terms_by_initials = defaultdict[str, set[str]](set)
        names_by_term = []
        for iri, term in ontology.terms.items():
            # An individual, such as a gene, matches only exactly: APCS is not APC.
            if term.kind not in ("property", "individual") and not term.obsolete:
                texts = [term.label, *term.synonyms]
                # SNOMED CT's names end with a tag such as "(disorder)".
                texts += [text.rpartition(" (")[0] for text in texts if text.endswith(")")]
                names = [split_words(text) for text in texts]
                for index, name in enumerate(names):
                    self._terms_by_name[name].setdefault(iri, SYNONYM_FACTOR if index else 1.0)
                self._terms_by_initials[mentions.get_initials(term.label)].add(iri)
                names_by_term.append(list(dict.fromkeys(names)))
        self._terms_by_name.pop((), None)
        self._names = list(self._terms_by_name)
        counts = Counter(word for name in self._names for word in name)
        self._max_weight = math.log(2 + len(self._names))
        self._weights = {word: math.log(1 + len(self._names) / count) for word, count in counts.items()}
        self._weights |= {
            word: min(GENERIC_WEIGHT, self._weights[word]) for word in GENERIC_WORDS & counts.keys()
        }
        self._word_indices = {word: index for index, word in enumerate(counts)}
        self._substitutions, self._spellings = learn_substitutions(names_by_term), SpellingIndex(list(counts))
        matrix = build_binary_matrix(
            [[self._word_indices[word] for word in name] for name in self._names], len(counts)
        )
        matrix.data *= np.array(list(self._weights.values()), np.float32)[matrix.indices]
        self._name_weights, self._names_by_word = matrix.sum(axis=1), sparse.csr_array(matrix.T)

    def link_texts(self, texts: Sequence[str], min_score: float = MIN_SCORE) -> list[Link]:
        """An abbreviation that one of `texts` defines is expanded in all of them."""
        distinct = list(dict.fromkeys(texts))
        definitions = mentions.find_definitions(text[:MAX_TEXT_CHARACTERS] for text in distinct)
        links: dict[str, Link] = {}
        for batch in batched(distinct, 500, strict=False):
            readings = [self._list_readings(text[:MAX_TEXT_CHARACTERS], definitions) for text in batch]
            rankings = self._rank_names(
                list({words: None for _, _, factors in readings for words in factors})
            )
            for text, (mention, negated, factors) in zip(batch, readings, strict=True):
                scores = self._match_whole(mention)
                for words, factor in factors.items():
                    for iri, score in rankings[words].items():
                        scores[iri] = max(scores.get(iri, 0), factor * score)
                if mentions.has_qualifier(mention):
                    self._prefer_qualified_terms(mention, scores)
                links[text] = self._select_term(mention, scores, negated, min_score)
        return [links[text] for text in texts]

    def _list_readings(self, text: str, definitions: dict[str, str]) -> tuple[str, bool, dict[Words, float]]:
        """A text that is itself a name, such as `Absent speech`, is not a negation."""
        mention, negated = mentions.split_negation(text)
        if (
            mention != text
            and not text.rstrip().endswith((")", "]"))
            and ":" not in text
            and split_words(text) in self._terms_by_name
        ):
            mention, negated = text, False
        bare = mentions.remove_parentheses(mention)
        bare_factor = QUALIFIER_FACTOR if mentions.has_qualifier(mention) else READING_FACTOR
        factors = {split_words(mention): 1.0}
        for base, factor in ((mention, READING_FACTOR), (bare, bare_factor)):
            for reading in (
                base,
                mentions.expand_abbreviations(base, definitions),
                *mentions.list_spellings(base),
            ):
                factors.setdefault(split_words(reading), factor)
        return mention, negated, factors

    def _prefer_qualified_terms(self, mention: str, scores: Ranking) -> None:
        """Demote a term that is only the qualifier, and the general term if another has every word."""
        words, bare_words = set(split_words(mention)), split_words(mentions.remove_parentheses(mention))
        general = self._terms_by_name.get(bare_words, {})
        labels = {iri: set(split_words(self._ontology.terms[iri].label)) for iri in scores}
        has_specific = any(words <= labels[iri] and scores[iri] >= MIN_SCORE for iri in scores)
        for iri, label in labels.items():
            if (iri in general and has_specific and scores[iri] < SYNONYM_FACTOR) or label <= words - set(
                bare_words
            ):
                scores[iri] *= QUALIFIER_FACTOR

    def _match_whole(self, mention: str) -> Ranking:
        """Match an id or an individual's name, or else the initials of exactly one label."""
        if iri := self.finder.find_iri([mention]):
            return {iri: 1.0}
        acronym = mention.removesuffix("s")
        iris = (
            self._terms_by_initials.get(acronym.casefold(), ())
            if acronym.isupper() and len(acronym) > 2
            else ()
        )
        return dict.fromkeys(iris, ACRONYM_SCORE) if len(iris) == 1 else {}

    def _rank_names(self, queries: list[Words]) -> dict[Words, Ranking]:
        words = list({word: None for query in queries for word in query})
        similar = {
            word: {
                other: max(score, substitutes.get(other, 0))
                for other, score in (substitutes | spelled).items()
            }
            | {word: 1.0}
            for word, spelled in zip(words, self._spellings.find_similar(words), strict=True)
            for substitutes in [self._substitutions.get(word, {})]
        }
        rows = [
            {o: s for word in query for o, s in similar[word].items()} | dict.fromkeys(query, 1.0)
            for query in queries
        ]
        rows = [{other: score for other, score in row.items() if other in self._word_indices} for row in rows]
        matrix = build_binary_matrix(
            [[self._word_indices[other] for other in row] for row in rows], len(self._word_indices)
        )
        matrix.data[:] = [score for row in rows for score in row.values()]
        overlaps, rankings = matrix @ self._names_by_word, {}
        for row, query in enumerate(queries):
            span = slice(overlaps.indptr[row], overlaps.indptr[row + 1])
            names, total = (
                overlaps.indices[span],
                sum(self._weights.get(word, self._max_weight) for word in query),
            )
            estimates = np.minimum(overlaps.data[span], total) / (
                NAME_WEIGHT * self._name_weights[names] + (1 - NAME_WEIGHT) * total
            )
            if len(names) > CANDIDATE_COUNT:
                names = names[np.argpartition(-estimates, CANDIDATE_COUNT)[:CANDIDATE_COUNT]]
            ranking: Ranking = dict(self._terms_by_name.get(query, {}))
            for name in map(self._names.__getitem__, names.tolist()):
                score = self._score_name(query, total, name, similar)
                for iri, factor in self._terms_by_name[name].items():
                    ranking[iri] = max(ranking.get(iri, 0), factor * score)
            rankings[query] = ranking
        return rankings

    def _score_name(
        self, query: Words, total: float, name: Words, similar: dict[str, dict[str, float]]
    ) -> float:
        """Align the words one to one, the most similar pairs first."""
        pairs = sorted(
            (
                (similar[word][other], word, other)
                for word in query
                for other in name
                if other in similar[word]
            ),
            reverse=True,
        )
        text_weight = name_weight = 0.0
        used_words, used_others = set(), set()
        for score, word, other in pairs:
            if word not in used_words and other not in used_others:
                used_words.add(word)
                used_others.add(other)
                text_weight += score * self._weights.get(word, self._max_weight)
                name_weight += score * self._weights[other]
        coverage = name_weight / sum(map(self._weights.__getitem__, name))
        score = coverage**NAME_WEIGHT * (text_weight / total) ** (1 - NAME_WEIGHT)
        min_coverage = MIN_NAME_COVERAGE if len(query) > 1 else MIN_NAME_COVERAGE_BY_ONE_WORD
        return float(score if coverage >= min_coverage else min(score, 0.99 * MIN_SCORE))

    def _select_term(self, mention: str, scores: Ranking, negated: bool, min_score: float) -> Link:
        ranked = sorted(
            scores.items(), key=lambda item: (-item[1], len(self._ontology.terms[item[0]].label), item[0])
        )
        # An abbreviation of two terms, as ASD is, cannot be resolved without its context.
        is_ambiguous = (
            mention.isupper() and len(mention) < 6 and len(ranked) > 1 and ranked[0][1] == ranked[1][1]
        )
        if not ranked or ranked[0][1] < min_score or is_ambiguous:
            return Link("", 0.0, negated, ranked[:MAX_ALTERNATIVES])
        return Link(*ranked[0], negated, ranked[1 : MAX_ALTERNATIVES + 1])
