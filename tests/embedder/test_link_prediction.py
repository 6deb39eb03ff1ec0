import numpy as np
import pytest

from bioinfuse.client import JobFailed
from bioinfuse.embedder.estimator import GraphEmbedder
from bioinfuse.embedder.link_prediction import evaluate_links, score_ranking, split_edges
from bioinfuse.embedder.readers import collect_edges
from bioinfuse.shared.contracts.embedding import EmbeddingSettings
from bioinfuse.shared.errors import InputError


def generate_rows(community_count, node_count=400):
    """Edges within communities, each also listed in reverse."""
    rng, size = np.random.default_rng(0), node_count // community_count
    sources = rng.integers(node_count, size=5 * node_count)
    targets = sources // size * size + rng.integers(size, size=len(sources))
    return [(f"n{a}", f"n{b}") for pair in zip(sources, targets, strict=True) for a, b in (pair, pair[::-1])]


def test_no_held_out_pair_stays_in_either_direction_and_every_node_keeps_an_edge():
    edges = collect_edges(generate_rows(20), "graph", [], [])
    training, held_out = split_edges(edges, 0.5, np.random.default_rng(0))
    kept = set(map(frozenset, zip(training.sources.tolist(), training.targets.tolist(), strict=True)))
    assert len(held_out) > 500
    assert kept.isdisjoint(map(frozenset, held_out.tolist()))
    assert len(frozenset().union(*kept)) == len(edges.nodes)


def test_a_random_graph_scores_at_chance():
    result = evaluate_links(
        collect_edges(generate_rows(1), "graph", [], []), EmbeddingSettings(walks=20), 0.2
    )
    assert result["vectors"]["auc"] == pytest.approx(0.5, abs=0.06)


def test_tied_scores_count_as_chance():
    scores = score_ranking(np.ones((3, 101)), np.ones((3, 100), bool))
    assert scores == pytest.approx({"auc": 0.5, "hits_at_1": 1 / 101, "hits_at_10": 10 / 101})


def test_a_job_reports_link_prediction_and_publishes_the_whole_graph_s_vectors(client, tmp_path):
    (graph := tmp_path / "edges.csv").write_text("".join(f"{a},{b}\n" for a, b in generate_rows(20)))
    spec = {"kind": "kg-embed", "graph": graph, "walks": 20}
    plain, evaluated = (client.run(spec | fields, progress=False) for fields in ({}, {"holdout": 0.1}))
    result = evaluated.metrics["link_prediction"]
    assert result["vectors"]["auc"] > 0.9 > 0.6 > result["degree"]["auc"]
    assert evaluated.outputs["embeddings.parquet"] == plain.outputs["embeddings.parquet"]
    with pytest.raises(JobFailed, match="node pairs to test"):
        client.run(spec | {"holdout": 0.001}, progress=False)


def test_a_new_node_lies_in_its_neighbours_community():
    embedder = GraphEmbedder(generate_rows(20), walks=20).fit()
    (vector,) = embedder.transform_neighbors([["n1", "n2", "n3"]])
    nearest = np.linalg.norm(embedder.vectors_ - vector, axis=1).argsort()[:10]
    assert all(int(list(embedder.nodes_)[row][1:]) < 20 for row in nearest)
    for neighbors, message in (
        ([[]], "at least one"),
        (["n1"], "at least one"),
        ([["absent"]], "not a node"),
    ):
        with pytest.raises(InputError, match=message):
            embedder.transform_neighbors(neighbors)
