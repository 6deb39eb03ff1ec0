"""Tokenization and stemming for retrieval and deduplication."""

import re
from functools import lru_cache
from itertools import pairwise

from Stemmer import Stemmer

WORD = re.compile(r"[^\W_]+(?:(?<=\d)\.\d+)?")
_STOP_WORDS_TEXT = """
    about after all also among an and ans answer any are as at be been being below but by can cause causes
    correct could defined does during except false following for from given had has have he her his how in
    incorrect into is it its least likely may most no not of on one or other out ref regarding seen she
    should so statement statements such synonym than that the their then there these they this to true used
    was were what when where which who whom will with would you
"""
STOP_WORDS = frozenset(_STOP_WORDS_TEXT.split())
_PREFIX_LENGTH = 7
_SYMBOL_MAX_LENGTH = 3  # a longer stop word in capitals is emphasis, as in "EXCEPT"
_EMPHASIZED = frozenset(("NOT", "THE", "AND", "ARE", "ANS", "REF", "FOR", "OF", "IS", "IN", "TO"))
_QUALIFIER = re.compile(r"[^\W\d]|\d{1,3}[a-z]?|[ivx]{2,4}")  # as in vitamin C, trisomy 21 and factor VIII
_LETTERED_NOUNS = frozenset(("vitamin", "vit", "hepat", "type", "group", "class", "influenza", "hemophilia"))


def tokenize_words(text: str) -> list[str]:
    return WORD.findall(text.casefold())


def extract_prefixes(text: str) -> list[str]:
    """Return truncated words without stop words. They merge misspellings, and also some distinct terms."""
    words = (word for word in tokenize_words(text) if word not in STOP_WORDS)
    return [word if len(word) < 4 else word.removesuffix("s")[:_PREFIX_LENGTH] for word in words]


@lru_cache(maxsize=2**19)
def _analyze_word(word: str) -> tuple[str, bool]:
    """Return the stem of `word` ("" for a stop word), and whether it qualifies the preceding word."""
    folded = word.casefold()
    if folded in STOP_WORDS:
        is_symbol = word.isupper() and len(word) <= _SYMBOL_MAX_LENGTH and word not in _EMPHASIZED
        return folded if is_symbol else "", False
    if (
        not word.isalpha()
        or len(word) < 4
        or (len(word) < 6 and word.isupper())
        or _QUALIFIER.fullmatch(folded)
    ):
        return folded, bool(_QUALIFIER.fullmatch(folded))
    # A Stemmer is not thread-safe, and is cheap to create. British spellings get the American stem.
    return Stemmer("english", 0).stemWord(re.sub(r"[ao]e(?=[^\Ws])", "e", folded)), False


def extract_stems(text: str) -> list[str]:
    """Return Snowball stems without stop words. Symbols, such as SLC25A12, NO and WAS, stay whole.

    A letter or number also yields a compound with the preceding word, so "IL-6" matches "IL6", and
    "vitamin C" does not match "vitamin D (answer C)".
    """
    stems, previous = [], ""
    is_shouted = text.isupper() and text.count(" ") > 3
    for word in WORD.findall(text):
        stem, is_qualifier = _analyze_word(
            word.lower() if is_shouted and word.lower() in STOP_WORDS else word
        )
        if stem == "a" and previous not in _LETTERED_NOUNS and len(text) > 2:
            is_letter = word == "A" and previous and not re.search(r"[.?!:]\s*A\b", text)
            stem = "a" if is_letter else ""
        if stem:
            stems.append(stem)
            if is_qualifier and previous and not previous.isdecimal():
                stems.append(previous + stem)
        previous = stem
    return stems


def join_bigrams(stems: list[str]) -> list[str]:
    return [f"{first} {second}" for first, second in pairwise(stems)]
