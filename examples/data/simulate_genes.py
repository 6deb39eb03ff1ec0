"""Write the simulated gene cohort of `examples/gene-cohort.yaml`. No patient, gene or interaction is real."""

import sys
from pathlib import Path

import numpy as np

NETWORK_HEADER = """# A simulated network, in the vocabulary of a mined network's graph.ttl.
@prefix : <https://example.org/gene/> .
@prefix network: <https://w3id.org/bioinfuse/network/> .
@prefix obo: <http://purl.obolibrary.org/obo/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
"""


def simulate_cohort(
    directory: Path, patients: int = 200, pathways: int = 8, length: int = 10, seed: int = 0
) -> None:
    """Expression is independent noise, and the outcome follows the summed expression of one pathway."""
    rng = np.random.default_rng(seed)
    genes = [f"G{number + 1}" for number in range(pathways * length)]
    chains = rng.permutation(len(genes)).reshape(pathways, length)
    links = [(a, b) for chain in chains for gap in (1, 2) for a, b in zip(chain, chain[gap:], strict=False)]
    links += [tuple(rng.choice(len(genes), 2, replace=False)) for _ in range(2 * pathways)]  # cross-talk
    expression = rng.normal(size=(patients, len(genes))).round(1)
    outcomes = rng.logistic(size=patients) < 0.8 * expression[:, chains[0]].sum(axis=1)

    rows = [
        [*genes, "relapse"],
        *([*row, int(y)] for row, y in zip(expression.tolist(), outcomes, strict=True)),
    ]
    (directory / "genes.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    columns = "".join(f"  {gene}: {{type: number}}\n" for gene in genes)
    outcome = "outcome: {column: relapse, positive: 1, negative: 0}"
    (directory / "genes-mapping.yaml").write_text(f"{outcome}\ncolumns:\n{columns}simulated: true\n")
    nodes = "".join(f':{gene} a network:Gene ; rdfs:label "{gene}" .\n' for gene in genes)
    edges = "".join(f":{genes[a]} obo:RO_0002434 :{genes[b]} .\n" for a, b in links)
    (directory / "genes-network.ttl").write_text(NETWORK_HEADER + nodes + edges)


if __name__ == "__main__":
    simulate_cohort(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
