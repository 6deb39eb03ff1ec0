"""The sentences of one gene pair in one article (a bag), and the binary targets that describe it."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bioinfuse.text_miner.corpus.pairs import Pair, PairGraph
from bioinfuse.text_miner.corpus.samples import assign_bags
from bioinfuse.text_miner.kernels.statements import Statement, read_statement

# `signed` separates activates and inhibits from associated. `direction` is positive if the first gene acts:
# the first in the text for a sentence, and the first of `Pair.key` for a bag.
HEADS = INTERACTION, BINDING, SIGNED, SIGN, DIRECTED, DIRECTION = range(6)
_TYPE_TARGETS = {  # binding, signed, sign
    "binds": (1, np.nan, np.nan),
    "activates": (0, 1, 1),
    "inhibits": (0, 1, 0),
    "associated": (0, 0, np.nan),
}
CONTEXT_TOKENS = 12  # on each side of a pair, in the transformer's input

type Floats = NDArray[np.float64]


class Bags:
    """`rows[i]` indexes the pairs of bag `i`, and `indices` gives each pair's bag."""

    def __init__(self, pairs: Sequence[Pair]) -> None:
        self.pairs = pairs
        self.indices = assign_bags(pairs)
        rows = defaultdict(list)
        for row, index in enumerate(self.indices.tolist()):
            rows[index].append(row)
        self.rows = list(rows.values())
        self.first_pairs = [pairs[rows[0]] for rows in self.rows]
        self.orientations = np.array([1 if pair.genes == pair.key else -1 for pair in pairs])

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def statements(self) -> list[Statement]:
        return [read_statement(pair.graph) for pair in self.pairs]

    @cached_property
    def is_asserted(self) -> NDArray[np.bool_]:
        return np.array([statement.assertion == "asserted" for statement in self.statements], bool)

    def build_targets(self) -> Floats:
        """Return shape (bags, heads), with 0, 1, or NaN where the labels do not say."""
        targets = np.full((len(self), len(HEADS)), np.nan)
        has_subjects = any(pair.subject for pair in self.first_pairs)
        for target, pair in zip(targets, self.first_pairs, strict=True):
            target[INTERACTION] = np.nan if pair.label is None else pair.label
            target[[BINDING, SIGNED, SIGN]] = _TYPE_TARGETS.get(pair.type, np.nan)
            if pair.type and has_subjects:
                target[DIRECTED] = bool(pair.subject)
            if pair.subject:
                target[DIRECTION] = pair.subject == pair.key[0]
        return targets


def format_blinded_sentence(pair: PairGraph) -> tuple[str, int, int]:
    """Return the text around the pair with its genes as `@` and `#`, and the offsets of those two."""
    sentence = pair.sentence
    markers = {token: "gene" for tokens in pair.other_occurrences for token in tokens}
    markers |= {pair.first: "@", pair.second: "#"}
    text, offsets = "", {}
    for token in range(
        max(0, pair.first - CONTEXT_TOKENS), min(len(sentence.words), pair.second + CONTEXT_TOKENS + 1)
    ):
        offsets[token] = len(text)
        text += f"{markers.get(token) or sentence.words[token].replace('GENE', 'protein')} "
    return text.rstrip(), offsets[pair.first], offsets[pair.second]
