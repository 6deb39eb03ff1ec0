from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bioinfuse.text_miner.candidates import find_pairs
from bioinfuse.text_miner.corpus.pairs import PairGraph, Sentence
from bioinfuse.text_miner.documents import collect
from bioinfuse.text_miner.kernels import (
    FEATURE_EXTRACTORS,
    compute_gram,
    iter_feature_chunks,
    neighbourhood_hash,
    weisfeiler_lehman,
)
from bioinfuse.text_miner.kernels.features import build_matrix
from bioinfuse.text_miner.kernels.grakel_adapter import build_grakel_graphs
from bioinfuse.text_miner.kernels.graphs import hash_label
from tests.text_miner.records import format_pubtator


class FixedLabelBits(np.random.RandomState):
    """Returns our label hashes as GraKeL's random bits, in the iteration order of its label set."""

    def __init__(self, graphs):
        self.labels = set()
        for _, labels in graphs:
            self.labels |= set(labels.values())

    def choice(self, limit, count, replace):
        return np.array([hash_label(label) % limit for label in self.labels])


def compute_reference_gram(kernel, pairs, mark_genes=True):
    kernels = pytest.importorskip("grakel.kernels", reason="GraKeL is optional and not installed")
    graphs = [graph[:2] for graph in build_grakel_graphs(pairs, mark_genes)]
    peer = {
        "sp": kernels.ShortestPath(normalize=True),
        "wl": kernels.WeisfeilerLehman(n_iter=weisfeiler_lehman.ROUNDS, normalize=True),
        "nh": kernels.NeighborhoodHash(
            R=neighbourhood_hash.ROUNDS, bits=neighbourhood_hash.BITS, random_state=FixedLabelBits(graphs)
        ),
    }
    return peer[kernel].fit_transform(graphs)


@st.composite
def generate_pair_graph(draw):
    size = draw(st.integers(2, 9))
    order = draw(st.permutations(range(size)))
    heads = dict(
        zip(order, [order[0], *(order[draw(st.integers(0, n - 1))] for n in range(1, size))], strict=True)
    )
    tags = draw(st.lists(st.sampled_from(["NOUN", "VERB", "ADP"]), min_size=size, max_size=size))
    words = draw(st.lists(st.sampled_from(["GENE", "binds", ",", "not", "of"]), min_size=size, max_size=size))
    deps = draw(st.lists(st.sampled_from(["conj", "nsubj"]), min_size=size, max_size=size))
    sentence = Sentence("", (), (), words, words, tags, tags, deps, [heads[token] for token in range(size)])
    return PairGraph(sentence, *sorted(draw(st.tuples(*[st.integers(0, size - 1)] * 2))))


@pytest.fixture(scope="module")
def lll_graphs(literature, parser):
    return [pair.graph for pair in find_pairs(collect([literature / "ppi/LLL-train.xml"]), parser)][::3]


@pytest.mark.parametrize("mark_genes", [True, False])
@pytest.mark.parametrize("kernel", ["sp", "wl", "nh"])
def test_equal_to_grakel_on_real_sentences(lll_graphs, kernel, mark_genes):
    assert (
        np.abs(
            compute_gram(kernel, lll_graphs, mark_genes=mark_genes)
            - compute_reference_gram(kernel, lll_graphs, mark_genes)
        ).max()
        < 1e-5
    )


@pytest.mark.parametrize("kernel", ["sp", "wl", "nh"])
@given(pairs=st.lists(generate_pair_graph(), min_size=1, max_size=5))
def test_equal_to_grakel_on_any_trees(kernel, pairs):
    assert np.abs(compute_gram(kernel, pairs) - compute_reference_gram(kernel, pairs)).max() < 1e-5


@given(st.sampled_from(list(FEATURE_EXTRACTORS)), st.lists(generate_pair_graph(), min_size=2, max_size=6))
def test_kernel_is_positive_semidefinite_and_independent_of_batch(kernel, pairs):
    gram = compute_gram(kernel, pairs)
    assert np.linalg.eigvalsh(gram).min() > -1e-5
    assert compute_gram(kernel, pairs[1:], pairs[:1]) == pytest.approx(gram[1:, :1], abs=1e-5)


@pytest.mark.parametrize("kernel", ["wl", "nh"])
def test_only_gene_labels_distinguish_pairs_of_one_sentence(synthetic_pairs, kernel):
    graph = synthetic_pairs[0].graph
    pairs = [graph, replace(graph, second=len(graph.sentence.heads) - 1)]
    assert compute_gram(kernel, pairs, mark_genes=False)[0, 1] == pytest.approx(1, abs=1e-5)
    assert compute_gram(kernel, pairs)[0, 1] < 0.99


def test_path_kernel_is_invariant_to_gene_identity(write_file, parser):

    text = "".join(
        format_pubtator(id, f"{{{a}:1}} binds {{{b}:2}} in cells.")
        for id, a, b in [(1, "TP53", "MDM2"), (2, "raptor", "big kinase")]
    )
    matrix = compute_gram(
        "path", [pair.graph for pair in find_pairs(collect([write_file("a", text)]), parser)]
    )
    assert matrix == pytest.approx(np.full((2, 2), matrix[0, 0]))


def test_the_approximate_nh_is_unbiased_and_close(synthetic_pairs):
    pairs = [pair.graph for pair in synthetic_pairs]
    matrix, _ = build_matrix(iter_feature_chunks("nh", pairs))
    error = (matrix @ matrix.T).toarray() - compute_gram("nh", pairs)
    assert abs(error.mean()) < 0.02
    assert np.sqrt(np.mean(error**2)) < 0.036
