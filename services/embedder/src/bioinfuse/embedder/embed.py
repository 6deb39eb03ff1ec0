"""Computes node embeddings. Walks are generated in batches, so memory does not grow with their count."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from bioinfuse.embedder.graph import Edges, Graph, build_graph
from bioinfuse.embedder.skipgram import SkipGram
from bioinfuse.embedder.walks import END_TOKEN, generate_walks
from bioinfuse.shared.contracts.embedding import EmbeddingSettings
from bioinfuse.shared.errors import InputError

# One core does about 1e9 units of work a second, so these are a few hours, or 50 times the defaults on a huge
# graph.
MAX_WORK = 10**13
MAX_WORK_PER_NODE = 64 * 10**5
BATCH_TOKENS = 2**18
FREQUENCY_SAMPLE_TOKENS = 2**20  # token frequencies come from this many, and from at least one walk per node


def get_walks_per_node(settings: EmbeddingSettings, node_count: int) -> int:
    """Return `settings.walks`, or by default 10 to 100: more on small graphs, fewer on tiny ones."""
    return settings.walks or max(10, min(100, 40_000 // node_count, 2 * node_count))


def compute_embeddings(
    edges: Edges,
    settings: EmbeddingSettings,
    seed: int = 0,
    *,
    background: bool = True,
    progress: Callable[[float], None] = lambda completed: None,
) -> NDArray[np.float32]:
    """Return a vector for each of `edges.nodes`, as an array of shape (nodes, dimensions).

    With `background`, a second thread prefetches the next batch of walks. The result is the same.
    """
    graph = build_graph(edges, directed=settings.directed, labelled=settings.method == "rdf2vec")
    length = settings.walk_length or (20 if len(graph.labels) else 40)
    rounds = get_walks_per_node(settings, graph.node_count)

    _check_work(graph.node_count * rounds * length * settings.epochs, graph.node_count, settings)

    counts = np.zeros(graph.token_count, np.int64)
    counted_rounds = min(rounds, -(-FREQUENCY_SAMPLE_TOKENS // (graph.node_count * length)))
    for _, walks in _generate_batches(graph, settings, length, counted_rounds, seed):
        counts += np.bincount(walks.ravel() - END_TOKEN, minlength=graph.token_count + 1)[1:]
    visits = counts[: graph.node_count].mean() * rounds / counted_rounds * settings.epochs
    model = SkipGram(counts, visits, settings.dimensions, settings.window, seed)

    total, completed = graph.node_count * rounds * settings.epochs, 0
    for _ in range(settings.epochs):
        batches = _generate_batches(graph, settings, length, rounds, seed)
        for key, walks in _prefetch_batches(batches) if background else batches:
            model.train_on_walks(walks, completed / total, (completed + len(walks)) / total, key + completed)
            completed += len(walks)
            progress(completed / total)
    return model.vectors[: graph.node_count].copy()


def _check_work(token_count: int, node_count: int, settings: EmbeddingSettings) -> None:
    work = token_count * settings.window * max(settings.dimensions, 16)
    limit = max(MAX_WORK, MAX_WORK_PER_NODE * node_count)
    if work > limit:
        raise InputError(
            f"nodes × walks × walk_length × epochs × window × dimensions is {work:.1e}, and the limit for "
            "this "
            f"graph is {limit:.0e}. Reduce `walks`, `walk_length`, `epochs`, `window` or `dimensions`."
        )


type Batch = tuple[int, NDArray[np.int32]]


def _generate_batches(
    graph: Graph, settings: EmbeddingSettings, length: int, rounds: int, seed: int
) -> Iterator[Batch]:
    """Yield batches of `rounds` walks per node in shuffled order, each with its random key."""
    rng = np.random.default_rng([seed, 1])
    batch_size = BATCH_TOKENS // length
    rounds_per_batch = max(1, batch_size // graph.node_count)
    for first in range(0, rounds, rounds_per_batch):
        starts = np.tile(np.arange(graph.node_count, dtype=np.int32), min(rounds_per_batch, rounds - first))
        rng.shuffle(starts)
        for begin in range(0, len(starts), batch_size):
            key = int(rng.integers(2**62))
            yield (
                key,
                generate_walks(
                    graph, starts[begin : begin + batch_size], length, p=settings.p, q=settings.q, key=key
                ),
            )


def _prefetch_batches(batches: Iterator[Batch]) -> Iterator[Batch]:
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(next, batches, None)
        while batch := future.result():
            future = executor.submit(next, batches, None)
            yield batch
