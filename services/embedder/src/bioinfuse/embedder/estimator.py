"""The embedder as a scikit-learn transformer from node names to vectors."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from bioinfuse.embedder.embed import compute_embeddings
from bioinfuse.embedder.readers import collect_edges, read_edges
from bioinfuse.shared.contracts.embedding import EmbeddingSettings
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.cells import format_cell


class GraphEmbedder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Embeds `graph` when fitted, then turns node names into vectors. It never looks at `y`.

    `graph` is a file, or rows of (source, target), (source, target, weight) or (subject, predicate, object)
    such as a DataFrame. The other parameters are the fields of a `kg-embed` job.

    After `fit`, `nodes_` maps each name to its row of `vectors_`.
    """

    def __init__(
        self,
        graph: str | os.PathLike[str] | Iterable[Sequence[object]],
        *,
        method: str = "node2vec",
        dimensions: int = 64,
        walks: int | None = None,
        walk_length: int | None = None,
        window: int = 5,
        epochs: int = 1,
        p: float = 1,
        q: float = 1,
        directed: bool = False,
        skip_predicates: Sequence[str] = (),
        random_state: int = 0,
    ) -> None:
        self.graph = graph
        self.method = method
        self.dimensions = dimensions
        self.walks = walks
        self.walk_length = walk_length
        self.window = window
        self.epochs = epochs
        self.p = p
        self.q = q
        self.directed = directed
        self.skip_predicates = skip_predicates
        self.random_state = random_state

    def fit(self, X: Any = None, y: Any = None) -> Self:
        settings = EmbeddingSettings(**{name: getattr(self, name) for name in EmbeddingSettings.model_fields})
        if isinstance(self.graph, str | os.PathLike):
            edges = read_edges(Path(self.graph), settings.skip_predicates)
        else:
            rows = self.graph.itertuples(index=False) if hasattr(self.graph, "itertuples") else self.graph
            header = [name for name in getattr(self.graph, "columns", ()) if isinstance(name, str)]
            edges = collect_edges(rows, "graph", settings.skip_predicates, header)
        self.vectors_ = compute_embeddings(edges, settings, self.random_state)
        self.nodes_ = {name: row for row, name in enumerate(edges.nodes)}
        return self

    def transform(self, X: Any) -> NDArray[np.float32]:
        """The vectors of the nodes named in `X`, a list or a single column."""
        check_is_fitted(self)
        names = np.asarray(X, dtype=object).reshape(len(X))
        try:
            return self.vectors_[[self.nodes_[format_cell(name)] for name in names]]
        except KeyError as error:
            raise InputError(
                f"{error} is not a node of the graph. Use `transform_neighbors` for a new node."
            ) from None

    def transform_neighbors(self, neighbors: Iterable[Sequence[object]]) -> NDArray[np.float32]:
        """Vectors for new nodes, without training: each is the mean of the nodes in one list of
        `neighbors`.
        """
        vectors = []
        for index, names in enumerate(neighbors):
            if isinstance(names, str) or not len(names):
                raise InputError(f"neighbors[{index}] must be a list of at least one node name.")
            vectors.append(self.transform(list(names)).mean(axis=0))
        return np.array(vectors, np.float32).reshape(-1, self.dimensions)
