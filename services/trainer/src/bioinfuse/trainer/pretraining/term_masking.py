"""Whole-term masking: locating a sentence's terms, and choosing the one to mask."""

import re
from itertools import product

import numpy as np

from bioinfuse.shared.neural.packing import IntArray
from bioinfuse.shared.neural.token_store import Span, TokenStore
from bioinfuse.trainer.pretraining.sentences import Sentence

_MAX_OCCURRENCES = 20
_OBJECT_PROBABILITY = 0.75


def _find_occurrences(term: str, text: str) -> list[Span]:
    spans: list[Span] = []
    start = text.find(term) if term else -1
    while start >= 0 and len(spans) < _MAX_OCCURRENCES:
        end = start + len(term)
        if not re.search(r"\w", text[max(start - 1, 0) : start] + text[end : end + 1]):
            spans.append((start, end))
        start = text.find(term, start + 1)
    return spans


def locate_terms(sentence: Sentence) -> tuple[Span, Span]:
    """Return the character spans of the subject and the object, or (0, 0) for an absent one.

    One term may contain the other, and a template may have them in either order. The spans are the disjoint
    occurrences that lie farthest apart.
    """
    subjects, objects = (
        _find_occurrences(term, sentence.text) for term in (sentence.subject, sentence.object)
    )
    pairs = [pair for pair in product(subjects, objects) if min(pair)[1] <= max(pair)[0]]
    if pairs:
        return max(pairs, key=lambda pair: max(pair)[1] - min(pair)[0])
    return (subjects[0], (0, 0)) if subjects else ((0, 0), objects[0] if objects else (0, 0))


def find_maskable_spans(sentence: Sentence) -> tuple[Span, Span]:
    """A definition's object is its whole text, so only its subject is masked."""
    subject, phrase = locate_terms(sentence)
    return subject, subject if sentence.kind == "definition" else phrase


def select_term_spans(store: TokenStore, rows: IntArray, rng: np.random.Generator) -> IntArray:
    spans: IntArray = store.spans[rows, (rng.random(len(rows)) < _OBJECT_PROBABILITY).astype(np.intp)].astype(
        np.int64
    )
    return spans
