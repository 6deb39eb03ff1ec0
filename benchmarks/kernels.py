"""The Gram matrix of 2,000 real graphs beside GraKeL, and parsing beside bare spaCy. CPU seconds, one core.

Our time starts from parsed sentences. GraKeL's starts from finished graphs, in the form it is fastest on.
"""

from functools import partial

import numpy as np
from grakel.kernels import NeighborhoodHash, ShortestPath, WeisfeilerLehman
from threadpoolctl import threadpool_limits

from benchmarks.harness import Table, get_data_directory, measure
from bioinfuse.shared.contracts.literature import DEFAULT_PARSER
from bioinfuse.text_miner.candidates import find_pairs
from bioinfuse.text_miner.documents import collect
from bioinfuse.text_miner.kernels import compute_gram, neighbourhood_hash, weisfeiler_lehman
from bioinfuse.text_miner.kernels.grakel_adapter import build_grakel_graphs
from bioinfuse.text_miner.parsing import load_parser

GRAPHS = 2000
PEERS = {
    "sp": ShortestPath,
    "wl": partial(WeisfeilerLehman, n_iter=weisfeiler_lehman.ROUNDS),
    "nh": partial(
        NeighborhoodHash, R=neighbourhood_hash.ROUNDS, bits=neighbourhood_hash.BITS, random_state=0
    ),
}


def convert_to_dictionaries(graphs):
    return [
        [{a: {int(b): row[b] for b in np.flatnonzero(row)} for a, row in enumerate(matrix)}, labels]
        for matrix, labels, _ in graphs
    ]


def compare_parsing(table: Table, case: str, file: str):
    """Take the best of three runs each, because the first run fills spaCy's caches."""
    parser, documents = (
        load_parser(DEFAULT_PARSER),
        list(collect([get_data_directory() / "literature" / file])),
    )
    measured = measure(lambda: list(find_pairs(documents, parser)), repeats=3)
    texts = list(
        {(pair.document, pair.offset): pair.graph.sentence.text for pair in measured.result}.values()
    )
    reference = measure(lambda: list(parser.nlp.pipe(texts, batch_size=64)), repeats=3)
    table.compare(case, "spacy", measured.cpu, reference.cpu, sentences=len(texts))
    return measured.result


def main() -> None:
    table = Table("Graph kernels and parsing")
    compare_parsing(table, "split-and-parse", "biored/Train.PubTator")
    pairs = compare_parsing(table, "parse", "ppi/AIMed-train.xml")  # it comes split into sentences
    graphs = [pairs[row].graph for row in np.random.default_rng(0).permutation(len(pairs))[:GRAPHS]]
    matrices = build_grakel_graphs(graphs)
    forms = convert_to_dictionaries(matrices), [graph[:2] for graph in matrices]
    for kernel, peer in PEERS.items():
        measured = measure(partial(compute_gram, kernel, graphs), repeats=5)
        reference = min(
            (
                measure(partial(peer(normalize=True).fit_transform, form))
                for form in forms[: 1 if kernel == "nh" else 2]  # its time is all in comparing pairs
            ),
            key=lambda timing: timing.cpu,
        )
        mean_difference = float(np.abs(measured.result - reference.result).mean())
        table.compare(kernel, "grakel", measured.cpu, reference.cpu, mean_difference=f"{mean_difference:.0e}")
    table.show()


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
