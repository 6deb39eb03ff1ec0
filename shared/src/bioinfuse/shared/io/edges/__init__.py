"""The reader of every edge list: tables with or without a header, SIF, NetworkX edge lists and GraphML.

`open_edges` returns a `TableStream` with the roles `source` and `target`, and `predicate` and `weight` if
present.
"""

from bioinfuse.shared.io.edges.reader import open_edges, open_graph_file, select_complete_edges

__all__ = ["open_edges", "open_graph_file", "select_complete_edges"]
