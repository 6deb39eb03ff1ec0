"""Label pairs from a knowledge base, and identify the labels that are probably noise."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bioinfuse.text_miner.corpus.pairs import Pair
from bioinfuse.text_miner.kernels.cues import count_signals
from bioinfuse.text_miner.knowledge import KnowledgeBase

MIN_POSITIVE_SIGNALS, MAX_NEGATIVE_SIGNALS = 3, 1


def label_pairs(pairs: Iterable[Pair], knowledge: KnowledgeBase) -> Iterator[Pair]:
    """Yield labelled pairs. Skip those with a gene of a species that `knowledge` does not cover."""
    for pair in pairs:
        a, b = map(knowledge.normalize_gene, pair.genes)
        if a != b and knowledge.covers_gene(a, pair.taxa[0]) and knowledge.covers_gene(b, pair.taxa[1]):
            pathways = knowledge.get_sources(a, b)
            kind, subject = knowledge.get_effect(a, b) if pathways else ("", "")
            yield replace(
                pair,
                genes=(a, b),
                label=bool(pathways),
                basis="knowledge",
                pathways=pathways,
                type=kind,
                subject=subject,
            )


def find_reliable_labels(pairs: Sequence[Pair]) -> NDArray[np.bool_]:
    """Return a mask that is False where a label conflicts with the sentence's interaction signals.

    A known pair may only co-occur in a list, and an unknown pair may be the article's new finding.
    """
    counts = np.array([count_signals(pair.graph) for pair in pairs])
    labels = np.array([pair.label for pair in pairs], bool)
    return np.where(labels, counts >= MIN_POSITIVE_SIGNALS, counts <= MAX_NEGATIVE_SIGNALS)
