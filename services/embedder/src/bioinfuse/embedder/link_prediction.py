"""Evaluates embedding settings by how well their vectors rank edges that were left out of the walks."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bioinfuse.embedder.embed import compute_embeddings
from bioinfuse.embedder.graph import Edges
from bioinfuse.embedder.readers import BLANK_NODE_PREFIX
from bioinfuse.shared.contracts.embedding import EmbeddingSettings
from bioinfuse.shared.errors import InputError

MIN_TEST_PAIRS, MAX_TEST_PAIRS = 10, 20_000
NEGATIVE_COUNT = 100
HITS_AT = (1, 10)

type Indices = NDArray[np.int64]


def _encode_pairs(first: NDArray[np.integer], second: NDArray[np.integer], node_count: int) -> Indices:
    codes: Indices = np.minimum(first, second).astype(np.int64) * node_count + np.maximum(first, second)
    return codes


def split_edges(edges: Edges, fraction: float, rng: np.random.Generator) -> tuple[Edges, Indices]:
    """Return the training edges, and the held-out node pairs as an array of shape (pairs, 2).

    A pair is held out with all its edges, in both directions. Every node keeps an edge.
    """
    node_count = len(edges.nodes)
    codes = _encode_pairs(edges.sources, edges.targets, node_count)
    pairs = np.column_stack(np.divmod(rng.permutation(np.unique(codes)), node_count))
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    is_named = np.array([not name.startswith(BLANK_NODE_PREFIX) for name in edges.nodes])
    is_eligible = is_named[pairs].all(axis=1)
    is_eligible[np.unique(pairs.ravel(), return_index=True)[1] // 2] = False  # each node's first pair
    held_out = rng.permutation(pairs[is_eligible])[: min(round(fraction * len(pairs)), MAX_TEST_PAIRS)]
    if len(held_out) < MIN_TEST_PAIRS:
        raise InputError(
            f"`holdout` leaves {len(held_out)} node pairs to test, and {MIN_TEST_PAIRS} are needed. "
            "Raise it, or remove it for a graph this small."
        )
    is_kept = ~np.isin(codes, _encode_pairs(held_out[:, 0], held_out[:, 1], node_count))
    columns = (edges.sources, edges.targets, edges.predicates, edges.weights)
    kept_columns: list[Any] = [None if column is None else column[is_kept] for column in columns]
    return Edges(edges.nodes, *kept_columns), rng.permuted(held_out, axis=1)


def evaluate_links(
    edges: Edges,
    settings: EmbeddingSettings,
    fraction: float,
    seed: int = 0,
    progress: Callable[[float], None] = lambda completed: None,
) -> dict[str, Any]:
    """Rank each held-out neighbour among random nodes that are no neighbours, by cosine and by degree."""
    rng, node_count = np.random.default_rng([seed, 2]), len(edges.nodes)
    training, held_out = split_edges(edges, fraction, rng)
    named_nodes = np.flatnonzero([not name.startswith(BLANK_NODE_PREFIX) for name in edges.nodes])
    anchors, negatives = held_out[:, :1], rng.choice(named_nodes, (len(held_out), NEGATIVE_COUNT))
    all_pairs = _encode_pairs(edges.sources, edges.targets, node_count)
    is_negative = (negatives != anchors) & ~np.isin(_encode_pairs(anchors, negatives, node_count), all_pairs)
    if not (is_testable := is_negative.any(axis=1)).any():
        raise InputError("`holdout` needs nodes that are not connected, and this graph is complete.")
    candidates = np.column_stack([held_out[:, 1], negatives])

    vectors = compute_embeddings(training, settings, seed, progress=progress)
    vectors -= vectors.mean(axis=0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
    anchor_vectors = vectors[anchors[:, 0]]
    cosines = np.column_stack([(anchor_vectors * vectors[column]).sum(axis=1) for column in candidates.T])
    training_pairs = np.unique(_encode_pairs(training.sources, training.targets, node_count))
    degrees = np.bincount(np.concatenate(np.divmod(training_pairs, node_count)), minlength=node_count)
    return {
        "held_out_pairs": int(is_testable.sum()),
        "vectors": score_ranking(cosines[is_testable], is_negative[is_testable]),
        "degree": score_ranking(degrees[candidates[is_testable]], is_negative[is_testable]),
    }


def score_ranking(scores: NDArray[Any], is_negative: NDArray[np.bool]) -> dict[str, float]:
    """Column 0 of `scores` is the true neighbour's. Ties count as their mean over random orders."""
    higher = ((scores[:, 1:] > scores[:, :1]) & is_negative).sum(axis=1)
    tied = ((scores[:, 1:] == scores[:, :1]) & is_negative).sum(axis=1)
    hits = {f"hits_at_{k}": float(((k - higher) / (tied + 1)).clip(0, 1).mean()) for k in HITS_AT}
    return {"auc": float(1 - ((higher + tied / 2) / is_negative.sum(axis=1)).mean()), **hits}
