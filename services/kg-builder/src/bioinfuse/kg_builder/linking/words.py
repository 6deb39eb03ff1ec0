"""Splits names into normalized words, and finds the words that can stand for each other."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import combinations

import numpy as np
lazy from scipy import sparse

from bioinfuse.shared.cohort.codes import build_binary_matrix

STOP_WORDS = frozenset(
    {"of", "the", "in", "a", "an", "and", "or", "to", "with", "s", "on", "at", "by", "for"}
)
# They say that something is wrong, and not what.
GENERIC_WORDS = frozenset(
    {"abnormal", "abnormality", "anomaly", "morphology", "manifestation", "involvement"}
)
MIN_SPELLING_SIMILARITY = 0.6
MAX_COMPARED_NAMES = 20
_SUFFIXES = (
    ("ies", "y"),
    ("sses", "ss"),
    ("oses", "osis"),
    ("omata", "oma"),
    ("ae", "a"),
    ("(?<![sui])s", ""),
)
_BRITISH_SPELLINGS = re.compile(r"(?<=\w)[ao](?=e[a-z]{2})|^o(?=e)|(?<=\wo)u(?=r$)")
# Words that differ by one of these prefixes are opposites, however alike they are spelled.
_CONTRAST = re.compile(
    r"hyper|hypo|macro|micro|brady|tachy|uni|bi|inter|intra|extra|non|un|ir|im|in|dys|an?|pre|post|sub|supra|"
)

type Words = tuple[str, ...]


@lru_cache(maxsize=2**17)
def normalize_word(word: str) -> str:
    """Return the singular in American spelling, with `-ing` as `-ed`."""
    for suffix, replacement in _SUFFIXES if len(word) > 3 else ():
        word, count = re.subn(f"{suffix}$", replacement, word)
        if count:
            break
    word = re.sub(r"(?<=\w{4})ing$", "ed", word)
    return _BRITISH_SPELLINGS.sub("", word) if len(word) > 5 else word


def split_words(text: str) -> Words:
    """Return the sorted, distinct, normalized words of `text`."""
    if not text.isascii():
        text = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    words = re.findall(r"[^\W_]+", text.casefold())
    # "A" is an article only at the start, and otherwise a type, as in "vitamin A".
    content = {
        normalize_word(word) for i, word in enumerate(words) if word not in STOP_WORDS or (word == "a" and i)
    }
    return tuple(sorted(content))


def learn_substitutions(names_by_term: Iterable[list[Words]]) -> dict[str, dict[str, float]]:
    """Return the similarity of words, such as `renal` and `kidney`, that alone distinguish synonyms."""
    counts = Counter[tuple[str, str]]()
    for names in names_by_term:
        pairs = set()
        for first, second in combinations(map(set, names[:MAX_COMPARED_NAMES]), 2):
            if len(only_first := first - second) == 1 == len(only_second := second - first):
                pairs.add((min(only_first | only_second), max(only_first | only_second)))
        counts.update(pairs)
    similarities = defaultdict[str, dict[str, float]](dict)
    for (first_word, second_word), count in counts.items():
        similarities[first_word][second_word] = similarities[second_word][first_word] = 0.95 - 0.35 / count
    return dict(similarities)


def _list_trigrams(word: str) -> set[str]:
    padded = f"  {word} "
    return {padded[index : index + 3] for index in range(len(padded) - 2)}


def _are_opposites(first: str, second: str) -> bool:
    return any(
        _CONTRAST.fullmatch(first[:-length]) and _CONTRAST.fullmatch(second[:-length])
        for length in range(4, min(len(first), len(second)) + 1)
        if first[-length:] == second[-length:]
    ) or {first[:4], second[:4]} in ({"hype", "hypo"}, {"macr", "micr"})


class SpellingIndex:
    """Finds the vocabulary's words that are spelled like a word, by Dice's coefficient of trigrams."""

    def __init__(self, vocabulary: list[str]) -> None:
        self._vocabulary, self._trigrams = vocabulary, dict[str, int]()
        rows = [
            [self._trigrams.setdefault(t, len(self._trigrams)) for t in _list_trigrams(word)]
            for word in vocabulary
        ]
        self._matrix = sparse.csr_array(build_binary_matrix(rows, len(self._trigrams)).T)
        self._sizes = np.array(list(map(len, rows)))

    def find_similar(self, words: list[str]) -> list[dict[str, float]]:
        """A word that is short or has a digit matches only itself."""
        trigram_sets = [_list_trigrams(word) if len(word) > 3 and word.isalpha() else set() for word in words]
        rows = [[self._trigrams[t] for t in trigrams if t in self._trigrams] for trigrams in trigram_sets]
        shared = (build_binary_matrix(rows, len(self._trigrams)) @ self._matrix).tocoo()
        scores = (
            2 * shared.data / (np.array(list(map(len, trigram_sets)))[shared.row] + self._sizes[shared.col])
        )
        matches: list[dict[str, float]] = [{} for _ in words]
        for index in np.flatnonzero(scores >= MIN_SPELLING_SIMILARITY).tolist():
            row, other = shared.row[index], self._vocabulary[shared.col[index]]
            if not _are_opposites(words[row], other):
                matches[row][other] = (1 + float(scores[index])) / 2
        return matches
