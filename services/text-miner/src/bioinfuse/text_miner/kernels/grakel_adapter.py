"""GraKeL's kernels by name, for comparison, and as the reference that ours must equal."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import networkx as nx

from bioinfuse.shared.errors import InputError
from bioinfuse.text_miner.corpus.pairs import PairGraph
from bioinfuse.text_miner.kernels.graphs import WEIGHT_UNIT, hash_label, to_networkx

MAX_SAMPLES = 6000


def build_grakel_graphs(pairs: Sequence[PairGraph], mark_genes: bool = True) -> list[list[Any]]:
    """Return each pair's weighted adjacency matrix, vertex labels and edge labels."""

    graphs = (to_networkx(pair, mark_genes) for pair in pairs)
    return [
        [
            np.round(nx.to_numpy_array(graph) / WEIGHT_UNIT),
            nx.get_node_attributes(graph, "label"),
            nx.get_edge_attributes(graph, "label"),
        ]
        for graph in graphs
    ]


def compute_grakel_gram(
    name: str, pairs: Sequence[PairGraph], mark_genes: bool = True
) -> NDArray[np.float64]:
    """Return the normalised Gram matrix of the GraKeL class `name`, at its default settings."""
    try:
        grakel_kernels = import_module("grakel.kernels")
    except ImportError as error:
        raise InputError(
            f"The kernel grakel:{name} needs GraKeL ({error}). Install it where the text-miner runs, with a "
            "C++ compiler: pip install --no-deps grakel==0.1.11. Or remove it from `kernels`."
        ) from None
    if len(pairs) > MAX_SAMPLES:
        raise InputError(
            f"GraKeL's kernels take at most {MAX_SAMPLES:,} samples, and there are {len(pairs):,}. "
            f"Remove grakel:{name} from `kernels`, or use fewer documents."
        )
    kernel = getattr(grakel_kernels, name)(normalize=True)
    if "random_state" in kernel.get_params():
        kernel.set_params(random_state=0)
    graphs = build_grakel_graphs(pairs, mark_genes)
    for graph in graphs:  # GraKeL orders labels by their hash, which for strings differs between processes
        graph[1:] = ({key: hash_label(label) for key, label in labels.items()} for labels in graph[1:])
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.nan_to_num(np.asarray(kernel.fit_transform(graphs), np.float64)).clip(0, 1)
