"""Simplify a biomedical sentence for the parser, and record how to restore it.

Gene names are replaced by common nouns. Parentheticals and gene lists, which cause errors in a parser trained
on news, are hidden from it and attached by rule. Every token is in the final tree.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from bioinfuse.text_miner.documents.document import Span

PLACEHOLDER_NOUNS = ("insulin", "keratin")
_SYMBOL = re.compile(r"[^\w\s]")
_TOKEN_KINDS = {"(": "(", "[": "(", ")": ")", "]": ")", ",": ",", ";": ",", "/": "/", "and": "&", "or": "&"}
# Patterns over one letter per token (G: gene, w: word). All but the first token of a match are hidden.
_COLLAPSE_RULES = [
    (re.compile(r"[Gw]\([^()G]*\)(?![-G])"), "appos"),
    (re.compile(r"G(?:/G)+"), "conj"),
    (re.compile(r"G\(G(?:[,&]+G)*\)"), "appos"),
    (re.compile(r"G(?:,G)+,?&G"), "conj"),
]
# Token kind → part of speech, tag and dependency relation (empty: the collapse rule's).
_HIDDEN_TOKEN_TAGS = {
    "G": ("NOUN", "NN", ""),
    "w": ("X", "XX", "dep"),
    "&": ("CCONJ", "CC", "cc"),
    "(": ("PUNCT", "-LRB-", "punct"),
    ")": ("PUNCT", "-RRB-", "punct"),
    ",": ("PUNCT", ",", "punct"),
    "/": ("SYM", "SYM", "punct"),
}


@dataclass(frozen=True)
class MaskedSentence:
    spans: list[Span]  # of all the tokens
    genes: list[int]  # the tokens that are part of a gene's name
    anchors: list[int]  # the representative token of each mention
    hidden: dict[int, tuple[int, str, str, str]]  # token → its head, part of speech, tag and relation
    visible: list[int]  # the tokens passed to the parser
    words: list[str]  # the text of each visible token
    spaces: list[bool]  # whether a space follows each visible token


def mask_sentence(text: str, tokens: Iterable[Span], mentions: Sequence[Sequence[Span]]) -> MaskedSentence:
    """Split tokens at mention boundaries and merge them inside mentions: `IL-6/STAT3` gives three."""
    mention_spans = [*mention for mention in mentions]
    mention_depth = [0] * (len(text) + 1)
    for start, end in mention_spans:
        for position in range(start, end):
            mention_depth[position] += 1
    boundaries = {
        0,
        len(text),
        *(offset for token in tokens for offset in token if not mention_depth[offset]),
    }
    for start, end in mention_spans:
        boundaries.update((start, end))
        if start and not mention_depth[start - 1] and _SYMBOL.match(text, start - 1):
            boundaries.add(start - 1)
        if not mention_depth[end] and _SYMBOL.match(text, end):
            boundaries.add(end + 1)
    spans = [(a, b) for a, b in pairwise(sorted(boundaries)) if not text[a:b].isspace()]
    starts = [start for start, _ in spans]

    anchors = []
    for mention in mentions:  # a nested mention is anchored at its least shared token
        parts = [t for a, b in mention for t in range(bisect_left(starts, a), bisect_left(starts, b))]
        anchors.append(min(reversed(parts), key=lambda token: mention_depth[starts[token]]))

    words = [text[a:b].strip() for a, b in spans]
    kinds = [
        "G" if mention_depth[start] else _TOKEN_KINDS.get(word, "w")
        for start, word in zip(starts, words, strict=True)
    ]
    visible, hidden = list(range(len(spans))), {}
    for pattern, relation in _COLLAPSE_RULES:
        for match in pattern.finditer("".join([kinds[token] for token in visible])):
            head, *rest = visible[slice(*match.span())]
            for token in rest:
                pos, tag, fixed_relation = _HIDDEN_TOKEN_TAGS[kinds[token]]
                hidden[token] = head, pos, tag, fixed_relation or relation
        visible = [token for token in visible if token not in hidden]
    for count, token in enumerate(token for token in visible if kinds[token] == "G"):
        words[token] = PLACEHOLDER_NOUNS[count % len(PLACEHOLDER_NOUNS)]
    return MaskedSentence(
        spans,
        [token for token, kind in enumerate(kinds) if kind == "G"],
        anchors,
        hidden,
        visible,
        [words[token] for token in visible],
        [text[starts[token] - 1].isspace() for token in visible[1:]] + [False],
    )
