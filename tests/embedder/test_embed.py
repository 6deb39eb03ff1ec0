import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from bioinfuse.embedder.embed import compute_embeddings
from bioinfuse.embedder.estimator import GraphEmbedder
from bioinfuse.embedder.readers import collect_edges
from bioinfuse.shared.contracts.embedding import EmbeddingSettings
from bioinfuse.shared.errors import InputError


def generate_community_edges():
    rng = np.random.default_rng(0)
    sources, targets = rng.integers(200, size=(2, 1500))
    targets = np.where(rng.random(1500) < 0.7, targets // 4 * 4 + sources % 4, targets)
    return [(f"n{a}", "near", f"n{b}") for a, b in zip(sources, targets, strict=True)]


@pytest.mark.parametrize("method", ["node2vec", "rdf2vec"])
def test_the_estimator_finds_communities_inside_a_pipeline(method):
    embedder = GraphEmbedder(pd.DataFrame(generate_community_edges()), method=method, dimensions=10, walks=30)
    nodes, classes = [f"n{node}" for node in range(200)], np.arange(200) % 4
    assert cross_val_score(make_pipeline(embedder, LogisticRegression()), nodes, classes, cv=2).mean() > 0.95


def test_defaults_separate_two_triangles():
    vectors = GraphEmbedder(["ab", "bc", "ca", "xy", "yz", "zx"]).fit_transform(list("abcxyz"))
    distances = np.linalg.norm(vectors[:, None] - vectors, axis=2)
    assert 2 * max(distances[:3, :3].max(), distances[3:, 3:].max()) < distances[:3, 3:].min()


def test_the_estimator_names_an_unknown_node():
    with pytest.raises(InputError, match="'z' is not a node"):
        GraphEmbedder([("a", "b")]).fit().transform(["z"])


def test_only_the_seed_changes_the_vectors():
    settings = EmbeddingSettings(method="rdf2vec", walks=70, q=0.5)
    vectors = compute_embeddings(collect_edges(generate_community_edges(), "graph"), settings)
    reordered = collect_edges(generate_community_edges()[::-1], "graph")
    assert (compute_embeddings(reordered, settings, background=False) == vectors).all()
    assert (compute_embeddings(reordered, settings, seed=1) != vectors).any()


@pytest.mark.parametrize("directed", [False, True])
def test_a_hub_and_a_wide_window_do_not_make_training_diverge(directed):
    star = collect_edges([("hub", "has", f"leaf{leaf}") for leaf in range(3)], "graph")
    settings = EmbeddingSettings(method="rdf2vec", window=100, walk_length=200, walks=100, directed=directed)
    assert np.abs(compute_embeddings(star, settings)).max() < 10
