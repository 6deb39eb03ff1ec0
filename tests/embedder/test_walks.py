from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bioinfuse.embedder.graph import build_graph
from bioinfuse.embedder.readers import collect_edges
from bioinfuse.embedder.walks import END_TOKEN, generate_walks

names = st.sampled_from("abcdefgh")
triples = st.lists(st.tuples(names, st.sampled_from("PQR"), names), min_size=1, max_size=20)
biases = st.sampled_from([0.01, 0.5, 1, 4, 100])


@given(triples, st.booleans(), biases, biases, st.integers(0, 2**62))
def test_walk_follows_edges_and_stops_only_at_a_sink(rows, directed, p, q, key):
    edges = collect_edges(rows, "graph")
    graph = build_graph(edges, directed=directed, labelled=True)
    predicates = sorted({row[1] for row in rows})
    tokens = [*edges.nodes, *predicates, *(f"^{name}" for name in predicates)]
    allowed = set(rows) if directed else set(rows) | {(o, f"^{label}", s) for s, label, o in rows}
    for start, row in enumerate(generate_walks(graph, np.arange(graph.node_count), 6, p=p, q=q, key=key)):
        walk = [tokens[token] for token in row if token != END_TOKEN]
        assert walk[0] == edges.nodes[start]
        assert {tuple(walk[i : i + 3]) for i in range(0, len(walk) - 1, 2)} <= allowed
        assert len(walk) == 11 or all(edge[0] != walk[-1] for edge in allowed)


@given(triples, st.integers(1, 99))
def test_a_walk_does_not_depend_on_its_batch(rows, split_index):
    graph = build_graph(collect_edges(rows, "graph"), directed=False, labelled=False)
    starts = np.arange(100) % graph.node_count
    parts = [
        generate_walks(graph, starts[:split_index], 8, q=2, key=7),
        generate_walks(graph, starts[split_index:], 8, q=2, key=7 + split_index),
    ]
    assert (np.vstack(parts) == generate_walks(graph, starts, 8, q=2, key=7)).all()


@pytest.mark.parametrize(("p", "q"), [(1, 1), (0.25, 4), (4, 0.25), (2, 2), (0.5, 0.5)])
@pytest.mark.parametrize("weighted", [False, True])
def test_steps_have_the_probabilities_of_node2vec(p, q, weighted):
    weights = (
        {"ab": 1, "ac": 2, "bc": 3, "bd": 0.5, "be": 4}
        if weighted
        else dict.fromkeys(["ab", "ac", "bc", "bd", "be"], 1)
    )
    rows = [(*pair, str(weight)) if weighted else tuple(pair) for pair, weight in weights.items()]
    graph = build_graph(collect_edges(rows, "graph"), directed=False, labelled=False)
    walks = generate_walks(graph, np.zeros(90_000, np.int32), 3, p=p, q=q)
    after_b = walks[walks[:, 1] == 1, 2]
    assert len(after_b) / len(walks) == pytest.approx(
        weights["ab"] / (weights["ab"] + weights["ac"]), abs=0.01
    )
    expected = np.array([weights["ab"] / p, 0, weights["bc"], weights["bd"] / q, weights["be"] / q])
    assert np.bincount(after_b) / len(after_b) == pytest.approx(expected / expected.sum(), abs=0.01)


def test_an_edge_given_twice_or_both_ways_counts_once():
    graph = build_graph(collect_edges(["ab", "ba", "ab", "ac"], "graph"), directed=False, labelled=False)
    steps = Counter(generate_walks(graph, np.zeros(20_000, np.int32), 2)[:, 1])
    assert steps[1] / 20_000 == pytest.approx(0.5, abs=0.015)
