"""Node2Vec and RDF2Vec beside ensmallen, gensim, the node2vec package and pyRDF2Vec.

Parts, all by default: `one-core` and `rdf2vec` (CPU seconds), `two-cores` (wall seconds) and `memory`.
Accuracy is that of logistic regression on the vectors, on a held-out half of the labelled nodes.
"""

import json
import os
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks.harness import (
    Table,
    get_data_directory,
    get_peak_memory_mb,
    install_peer_environment,
    measure,
    run_json,
)
from bioinfuse.embedder.embed import compute_embeddings
from bioinfuse.embedder.readers import read_edges
from bioinfuse.embedder.skipgram import SkipGram
from bioinfuse.shared.contracts.embedding import EmbeddingSettings

# ensmallen 0.8.100 dies of an illegal instruction on an AMD Zen 3 when q is not 1; 0.8.88 is as fast.
PEERS = ["gensim==4.4.0", "ensmallen==0.8.88", "cachetools<5", "rdflib", "networkx", "joblib", "tqdm"]
PEERS += ["aiohttp", "attrs", "nest-asyncio", "python-louvain", "requests", "scikit-learn", "pandas"]
UNPINNED_PEERS = ["pyrdf2vec==0.2.3", "node2vec==0.5.0"]
NODE2VEC = {"walks": 6, "walk_length": 40, "window": 5, "p": 1.0, "q": 0.5}
RDF2VEC = {"walks": 10, "walk_length": 9, "window": 5}
DIMENSIONS = [64, 100]


@dataclass(frozen=True)
class Case:
    name: str
    path: Path
    classes: dict[str, object]

    def compute_accuracy(self, nodes, vectors) -> float:
        from sklearn.linear_model import LogisticRegression
        from sklearn.preprocessing import scale

        rows = {str(name): row for row, name in enumerate(nodes)}
        names = np.random.default_rng(0).permutation(sorted(self.classes.keys() & rows.keys()))
        x, y = scale(vectors[[rows[name] for name in names]].astype(float)), [self.classes[n] for n in names]
        return LogisticRegression(max_iter=500).fit(x[::2], y[::2]).score(x[1::2], y[1::2])


def generate_community_case(directory: Path, nodes: int = 20_000, edges: int = 200_000) -> Case:
    """Twenty planted communities; four edges in ten are drawn inside one, and the rest anywhere."""
    rng = np.random.default_rng(0)
    sources, targets = rng.integers(nodes, size=(2, edges))
    targets = np.where(rng.random(edges) < 0.4, targets // 20 * 20 + sources % 20, targets)
    path = directory / f"communities-{edges}.tsv"
    path.write_text("".join(f"n{a}\tn{b}\n" for a, b in zip(sources, targets, strict=True) if a != b))
    return Case("communities", path, {f"n{node}": node % 20 for node in range(nodes)})


def load_phenotype_case(directory: Path, largest_system: int | None = None) -> Case:
    """The Human Phenotype Ontology's hierarchy; a term's class is its organ system, where it has just one."""
    from bioinfuse.shared.io.ontology import read_ontology

    terms = read_ontology(get_data_directory() / "ontologies/hp.obo.gz").terms
    parents = {iri: term.parents for iri, term in terms.items() if term.kind == "class"}

    @cache
    def find_organ_systems(iri: str) -> frozenset[str]:
        direct_parents = parents.get(iri, ())
        if any(parent.endswith("HP_0000118") for parent in direct_parents):
            return frozenset([iri])
        return frozenset().union(*map(find_organ_systems, direct_parents))

    classes = {iri: min(find_organ_systems(iri)) for iri in parents if len(find_organ_systems(iri)) == 1}
    name, selected = "hpo", list(parents)
    if largest_system:
        sizes = Counter(classes.values())
        name, selected = "hpo-part", [iri for iri in classes if sizes[classes[iri]] <= largest_system]
    path = directory / f"{name}.tsv"
    path.write_text("".join(f"{iri}\tis_a\t{parent}\n" for iri in selected for parent in parents[iri]))
    return Case(name, path, classes)


def compare_with_peer(table: Table, case: Case, peer: str, cores: int) -> None:
    settings = RDF2VEC if peer == "pyrdf2vec" else NODE2VEC
    method = "rdf2vec" if peer == "pyrdf2vec" else "node2vec"
    sizes, directory = DIMENSIONS if cores == 1 else DIMENSIONS[:1], case.path.parent
    edges = read_edges(case.path)
    if peer == "gensim":
        np.save(directory / "walks", generate_benchmark_walks(edges))
    peer_timings = run_json(
        install_peer_environment("embed", PEERS, UNPINNED_PEERS),
        "-P",
        Path(__file__).with_name("embed_peers.py"),
        *(peer, case.path, directory, json.dumps({**settings, "cores": cores, "dimensions": sizes})),
        cores=cores,
    )
    for size in sizes:
        saved = np.load(directory / f"{size}.npz")
        peer_accuracy, fit = case.compute_accuracy(saved["nodes"], saved["vectors"]), peer_timings[str(size)]
        runs = {}
        if peer != "gensim":
            embedding_settings = EmbeddingSettings(method=method, dimensions=size, **settings)
            runs[peer] = (
                partial(compute_embeddings, edges, embedding_settings, background=cores > 1),
                fit + peer_timings.get("walks", 0),
            )
        if peer in ("gensim", "node2vec"):  # the node2vec package hands its walks to gensim
            runs["gensim"] = (
                partial(train_skipgram, np.load(directory / "walks.npy"), len(edges.nodes), size),
                fit,
            )
        for name, (function, peer_seconds) in runs.items():
            timing = measure(function, repeats=2)
            table.compare(
                f"{case.name}-{size}" + ("-two-cores" if cores > 1 else ""),
                name,
                timing.cpu if cores == 1 else timing.wall,
                peer_seconds,
                accuracy=case.compute_accuracy(edges.nodes, timing.result),
                peer_accuracy=peer_accuracy,
            )


def generate_benchmark_walks(edges):
    from bioinfuse.embedder.graph import build_graph
    from bioinfuse.embedder.walks import generate_walks

    starts = np.random.default_rng(0).permutation(np.tile(np.arange(len(edges.nodes)), NODE2VEC["walks"]))
    graph = build_graph(edges, directed=False, labelled=False)
    return generate_walks(graph, starts, NODE2VEC["walk_length"], p=NODE2VEC["p"], q=NODE2VEC["q"])


def train_skipgram(walks, nodes: int, size: int):
    model = SkipGram(
        np.bincount(walks.ravel(), minlength=nodes), walks.size / nodes, size, NODE2VEC["window"], 0
    )
    model.train_on_walks(walks)
    return model.vectors


def main(parts: list[str]) -> None:
    from threadpoolctl import threadpool_limits

    table = Table("Graph embeddings")
    with tempfile.TemporaryDirectory() as name, threadpool_limits(1):
        directory = Path(name)
        cases = [
            generate_community_case(directory),
            *([load_phenotype_case(directory)] if "BIOINFUSE_DATASETS" in os.environ else []),
        ]
        for case in cases:
            if "one-core" in parts:
                for peer in ("ensmallen", "node2vec"):
                    compare_with_peer(table, case, peer, 1)
            if "two-cores" in parts:
                for peer in ("ensmallen", "gensim"):
                    compare_with_peer(table, case, peer, 2)
        if "rdf2vec" in parts and len(cases) > 1:  # pyRDF2Vec needs over five minutes for the whole ontology
            compare_with_peer(table, load_phenotype_case(directory, largest_system=500), "pyrdf2vec", 1)
        if "memory" in parts:
            large = generate_community_case(directory, 100_000, 1_000_000).path
            table.note("million-edges", **run_json(sys.executable, "-m", "benchmarks.embed", "alone", large))
    table.show()


if __name__ == "__main__":
    if sys.argv[1:2] == ["alone"]:
        timing = measure(lambda: compute_embeddings(read_edges(Path(sys.argv[2])), EmbeddingSettings()))
        print(json.dumps({"ours_s": timing.cpu, "peak_mb": get_peak_memory_mb()}))
    else:
        main(sys.argv[1:] or ["one-core", "rdf2vec", "two-cores", "memory"])
