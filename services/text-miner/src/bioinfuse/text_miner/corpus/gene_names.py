"""Gene names from a corpus's own mentions."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from bioinfuse.text_miner.corpus.pairs import Pair
from bioinfuse.text_miner.normalization.genes import Gene, GeneTable


def collect_gene_names(pairs: Iterable[Pair]) -> GeneTable:
    """Build a gene table from the mentions in `pairs`, as a substitute for a `gene_info` file."""
    names: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for pair in pairs:
        for gene, name in zip(pair.genes, pair.graph.names, strict=True):
            names[gene][" ".join(name.replace("|", " ").replace('"', " ").split())] += 1
    genes = []
    for gene, counts in names.items():
        by_frequency = [name for name, _ in counts.most_common() if name.strip("-")] or [gene]
        symbol = next((name for name in by_frequency if " " not in name), by_frequency[0])
        genes.append(Gene("", gene, symbol, tuple(name for name in by_frequency if name != symbol)))
    return GeneTable(genes)
