"""A parsed sentence, and a pair of genes in one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

GENE = "GENE"  # the word and the lemma of every token that is part of a gene's name
# The source of a label: gold mention links, gold article-level relations, or a knowledge base.
type LabelBasis = Literal["", "mentions", "relations", "knowledge"]


@dataclass(frozen=True, slots=True)
class Sentence:
    """A dependency tree. The fields from `starts` to `heads` have one entry for each token."""

    text: str
    starts: Sequence[int]
    ends: Sequence[int]
    words: Sequence[str]  # in lower case
    lemmas: Sequence[str]
    pos: Sequence[str]
    tags: Sequence[str]
    deps: Sequence[str]
    heads: Sequence[int]  # the root is its own head

    def find_path(self, first: int, second: int) -> tuple[list[int], int]:
        """Return the tokens on the shortest dependency path, and the index of their common ancestor."""
        up, down = self.list_ancestors(first), self.list_ancestors(second)
        while len(up) > 1 and len(down) > 1 and up[-2] == down[-2]:
            up.pop()
            down.pop()
        return up + down[-2::-1], len(up) - 1

    def list_ancestors(self, token: int) -> list[int]:
        chain = [token]
        while self.heads[chain[-1]] != chain[-1]:
            chain.append(self.heads[chain[-1]])
        return chain


class Context(NamedTuple):
    """Article-level features of a pair. The field names are corpus columns and stored feature keys."""

    position: int = 1  # the sentence's decile in the article, from 1; the title is 0
    together: int = 1  # sentences that mention both genes
    in_title: int = 0  # how many of the two genes the title mentions
    rarer: int = 1  # mention count of the less frequent gene
    commoner: int = 1
    rank: int = 0  # genes mentioned more often than the less frequent one
    genes: int = 2  # genes in the article
    topic: str = ""  # the article's word stems, excluding gene names


@dataclass(frozen=True, slots=True)
class PairGraph:
    """The input of a kernel: a sentence and the token indices of two genes, in text order."""

    sentence: Sentence
    first: int
    second: int
    context: Context = Context()  # noqa: RUF009
    names: tuple[str, str] = ("", "")  # as written; only their similarity is a feature
    other_occurrences: tuple[tuple[int, int], ...] = ()  # token indices of the same two genes


@dataclass(frozen=True, slots=True)
class Pair:
    """Two genes in a sentence of a document. `genes` are in reading order."""

    document: str
    article: str
    offset: int  # of the sentence in its document
    genes: tuple[str, str]
    taxa: tuple[str, str]
    graph: PairGraph
    label: bool | None = None
    basis: LabelBasis = ""
    pathways: tuple[str, ...] = ()
    type: str = ""  # of a positive label, where its source gives one
    subject: str = ""  # the one of `genes` that acts, where the label's source says

    @property
    def key(self) -> tuple[str, str]:
        return min(self.genes), max(self.genes)
