"""The paper's graph of a pair: parts of speech as vertices, and an edge from each head to its dependent.

Edges on the shortest dependency path between the two genes weigh 0.9, and the others 0.3. They are kept as 3
and 1, whose sums are exact. The weights aside, that graph is the same for every pair of a sentence, so by
default the two genes' vertices are labelled as such.
"""

from collections.abc import Sequence
from itertools import accumulate, chain
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numba import njit, uint64
from numpy.typing import NDArray
lazy import networkx as nx

from bioinfuse.text_miner.corpus.pairs import PairGraph
from bioinfuse.text_miner.kernels.features import Features, Keys

ON_PATH, OFF_PATH, WEIGHT_UNIT = 3, 1, 0.3
GENE_LABEL = "GENE"


class GraphBatch(NamedTuple):
    """Many graphs as one forest: graph `i` has the vertices `offsets[i]:offsets[i + 1]`."""

    offsets: NDArray[np.int64]
    heads: NDArray[np.int64]  # a root is its own head
    labels: Keys
    weights: NDArray[np.int64]  # of the edge from each vertex's head


def hash_label(label: str) -> int:
    return crc32(label.encode())


def pack_graphs(pairs: Sequence[PairGraph], mark_genes: bool = True) -> GraphBatch:
    sentences = {id(pair.sentence): pair.sentence for pair in pairs}  # most are shared by several pairs
    starts = dict(
        zip(
            sentences,
            accumulate((len(sentence.heads) for sentence in sentences.values()), initial=0),
            strict=False,
        )
    )
    heads = np.fromiter(chain.from_iterable(sentence.heads for sentence in sentences.values()), np.int64)
    tags = list(chain.from_iterable(sentence.pos for sentence in sentences.values()))
    labels = np.fromiter(
        map({tag: hash_label(tag) for tag in set(tags)}.__getitem__, tags), np.uint64, len(tags)
    )

    layout = np.array([(starts[id(p.sentence)], len(p.sentence.heads), p.first, p.second) for p in pairs])
    offsets = np.append(0, layout[:, 1].cumsum())
    tokens = np.arange(offsets[-1]) + np.repeat(layout[:, 0] - offsets[:-1], layout[:, 1])
    heads, labels = heads[tokens] + np.repeat(offsets[:-1], layout[:, 1]), labels[tokens]
    ends = layout[:, 2:] + offsets[:-1, None]
    if mark_genes:
        labels[ends] = hash_label(GENE_LABEL)
    return GraphBatch(offsets, heads, labels, _compute_edge_weights(heads, ends))


def to_networkx(pair: PairGraph, mark_genes: bool = True) -> nx.DiGraph:
    """Return the pair's graph. Vertices have a `label`; edges a `label` (the relation) and a `weight`."""

    sentence, graph = pair.sentence, nx.DiGraph()
    path = set(sentence.find_path(pair.first, pair.second)[0])
    for token, tag in enumerate(sentence.pos):
        graph.add_node(token, label=GENE_LABEL if mark_genes and token in (pair.first, pair.second) else tag)
    for token, head in enumerate(sentence.heads):
        if head != token:
            weight = WEIGHT_UNIT * (ON_PATH if {token, head} <= path else OFF_PATH)
            graph.add_edge(head, token, label=sentence.deps[token], weight=round(weight, 1))
    return graph


@njit(cache=True, nogil=True)
def _compute_edge_weights(heads: NDArray[np.int64], ends: NDArray[np.int64]) -> NDArray[np.int64]:
    """Weight each edge. It is on the path if it is above exactly one of the two genes."""
    weights = np.full(len(heads), OFF_PATH)
    for vertex in ends.ravel():
        while heads[vertex] != vertex:
            weights[vertex] = ON_PATH + OFF_PATH - weights[vertex]
            vertex = heads[vertex]
    return weights


@njit(inline="always")
def combine_hash(key: np.uint64, value: int) -> np.uint64:
    """Combine `key` and `value` into a 64-bit hash, with the finaliser of MurmurHash3."""
    key = key * uint64(0x100000001B3) + uint64(value) + uint64(1)
    key = (key ^ (key >> uint64(33))) * uint64(0xFF51AFD7ED558CCD)
    key = (key ^ (key >> uint64(33))) * uint64(0xC4CEB9FE1A85EC53)
    return key ^ (key >> uint64(33))


def count_features(offsets: NDArray[np.int64], keys: Keys) -> Features:
    """Return each graph's key counts as an L2-normalized vector."""
    return Features(*_count_keys(offsets, keys))


@njit(cache=True, nogil=True)
def _count_keys(
    offsets: NDArray[np.int64], keys: Keys
) -> tuple[NDArray[np.int64], Keys, NDArray[np.float32]]:
    slots = 2
    while slots < 4 * np.diff(offsets).max():
        slots *= 2
    table = np.full(slots, -1)  # slot → output index; indices before this graph's start are empty
    starts, distinct, values = np.zeros_like(offsets), np.empty_like(keys), np.zeros(len(keys), np.float32)
    end = 0
    for graph in range(len(offsets) - 1):
        start = end
        for key in keys[offsets[graph] : offsets[graph + 1]]:
            slot = np.int64(key) & (slots - 1)
            while table[slot] >= start and distinct[table[slot]] != key:
                slot = (slot + 1) & (slots - 1)
            if table[slot] < start:
                table[slot], distinct[end] = end, key
                end += 1
            values[table[slot]] += 1
        squared_norm = 0.0
        for entry in range(start, end):
            squared_norm += values[entry] ** 2
        for entry in range(start, end):
            values[entry] /= np.sqrt(squared_norm)
        starts[graph + 1] = end
    return starts, distinct[:end].copy(), values[:end].copy()
