"""Edge lists, and the compressed sparse row graph that walks traverse."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Edges:
    """Edges as read. `sources`, `targets` and `predicates` are indices; each array has an entry per edge."""

    nodes: Sequence[str]
    sources: NDArray[np.int32]
    targets: NDArray[np.int32]
    predicates: NDArray[np.int32] | None = None
    weights: NDArray[np.float64] | None = None


@dataclass(frozen=True)
class Graph:
    """Node `n` has the edges `offsets[n]:offsets[n + 1]`, sorted by target."""

    offsets: NDArray[np.int64]
    targets: NDArray[np.int32]
    labels: NDArray[np.int32]  # each edge's token, numbered after the nodes; empty if walks hold nodes only
    cumulative_weights: NDArray[np.float64]  # running total of the weights, from 0; empty if all are equal
    token_count: int

    @property
    def node_count(self) -> int:
        return len(self.offsets) - 1


def build_graph(edges: Edges, *, directed: bool, labelled: bool) -> Graph:
    """Index the edges. An edge given twice counts once, at its greatest weight.

    Unless `directed`, each edge can be walked backwards too; a predicate walked backwards is its own token.
    """
    node_count = len(edges.nodes)
    sources, targets = edges.sources.astype(np.int64), edges.targets.astype(np.int64)
    weights, labels = edges.weights, edges.predicates if labelled else None
    if not directed:
        sources, targets = np.concatenate([sources, targets]), np.concatenate([targets, sources])
        weights = None if weights is None else np.tile(weights, 2)
        labels = None if labels is None else np.concatenate([labels, labels + labels.max() + 1])

    pairs = sources * node_count + targets
    order = np.argsort(pairs) if labels is None else np.lexsort((labels, pairs))
    is_first = np.diff(pairs[order], prepend=-1) != 0
    if labels is not None:
        is_first |= np.diff(labels[order], prepend=-1) != 0
    unique_indices = order[is_first]

    cumulative_weights = np.empty(0)
    offsets = np.concatenate([[0], np.cumsum(np.bincount(sources[unique_indices], minlength=node_count))])
    if weights is not None:
        weights = np.maximum.reduceat(weights[order], np.flatnonzero(is_first))
        # Normalize per node, so that the cumulative sum does not lose small weights to rounding.
        weights /= np.bincount(sources[unique_indices], weights)[sources[unique_indices]]
        cumulative_weights = np.concatenate([[0], np.cumsum(weights)])
    tokens = (
        np.empty(0, np.int32) if labels is None else (labels[unique_indices] + node_count).astype(np.int32)
    )
    token_count = int(tokens.max(initial=node_count - 1)) + 1
    return Graph(offsets, targets[unique_indices].astype(np.int32), tokens, cumulative_weights, token_count)
