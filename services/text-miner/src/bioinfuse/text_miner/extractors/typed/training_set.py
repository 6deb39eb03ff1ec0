"""The labelled bags of the main corpus and of auxiliary ones, with loss weights and folds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bioinfuse.text_miner.corpus.pairs import Pair
from bioinfuse.text_miner.extractors.typed.bags import HEADS, Bags, format_blinded_sentence
lazy from bioinfuse.text_miner.extractors.transformer.training import TrainingBag

EXAMPLE_WEIGHTS = (0.5, 0.5, 0.3, 0.5, 0.3, 0.5)


class Source(NamedTuple):
    pairs: Sequence[Pair]
    weights: tuple[float, ...] = (1,) * len(HEADS)  # of the loss, by head


class TrainingSet:
    """The first source is the main one, whose bags and pairs come first.

    `folds` maps its articles to folds. Auxiliary bags of those articles share the fold; the others have fold
    -1
    and are always trained on.
    """

    def __init__(self, sources: Sequence[Source], folds: Mapping[str, int]) -> None:
        parts = [Bags(source.pairs) for source in sources]
        self.main = parts[0]
        self.bags = Bags(
            [
                replace(pair, document=f"{index} {pair.document}")
                for index, part in enumerate(parts)
                for pair in part.pairs
            ]
        )
        self.source_indices = np.repeat(np.arange(len(parts)), list(map(len, parts)))
        targets = np.concatenate([part.build_targets() for part in parts])
        self.weights = np.array([source.weights for source in sources], float)[
            self.source_indices
        ] * ~np.isnan(targets)
        self.targets = np.nan_to_num(targets)
        self.folds = np.array([folds.get(pair.article, -1) for pair in self.bags.first_pairs])

    def build_encoder_bags(self) -> list[TrainingBag]:
        bags = self.bags
        return [
            TrainingBag(
                [format_blinded_sentence(bags.pairs[row].graph) for row in rows],
                bags.orientations[rows].tolist(),
                targets,
                weights,
            )
            for rows, targets, weights in zip(
                bags.rows, self.targets.tolist(), self.weights.tolist(), strict=True
            )
        ]
