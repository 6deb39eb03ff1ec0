"""Labelled pairs for training, with negative sampling and fold assignment."""

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bioinfuse.shared.errors import InputError
from bioinfuse.text_miner.corpus.pairs import Pair

type Indices = NDArray[np.int64]


def encode_keys(keys: Iterable[Hashable]) -> Indices:
    codes: dict[Hashable, int] = {}
    return np.array([codes.setdefault(key, len(codes)) for key in keys], np.int64)


def assign_bags(pairs: Sequence[Pair]) -> Indices:
    """Return one bag id per (document, gene pair). A labelled mention pair is a bag of its own."""
    return encode_keys(
        row if pair.basis == "mentions" else (pair.document, pair.key) for row, pair in enumerate(pairs)
    )


class Samples:
    def __init__(self, pairs: Sequence[Pair]) -> None:
        self.pairs = pairs
        self.graphs = [pair.graph for pair in pairs]
        self.labels = np.array([pair.label for pair in pairs], bool)

    def __len__(self) -> int:
        return len(self.pairs)

    def select_rows(self, rows: Indices) -> Samples:
        return self if len(rows) == len(self) else Samples([self.pairs[row] for row in rows])

    @cached_property
    def bags(self) -> Indices:
        return assign_bags(self.pairs)

    def has_basis(self, basis: str) -> bool:
        return any(pair.basis == basis for pair in self.pairs)

    def assign_groups(self, group_by: str) -> Indices:
        if group_by == "none":
            return np.arange(len(self))
        return encode_keys(pair.article if group_by == "article" else pair.key for pair in self.pairs)

    def sample_rows(self, negatives_per_positive: int | None, seed: int, limit: int | None = None) -> Indices:
        """Return all positives and a random sample of negatives, scaled down proportionally to `limit`."""
        rng = np.random.default_rng(seed)
        positives, negatives = (
            rng.permutation(np.flatnonzero(self.labels == label)) for label in (True, False)
        )
        if negatives_per_positive is not None:
            negatives = negatives[: negatives_per_positive * len(positives)]
        fraction = min(1, (limit or len(self)) / (len(positives) + len(negatives)))
        return np.sort(
            np.concatenate([rows[: round(fraction * len(rows))] for rows in (positives, negatives)])
        )

    def check_trainable(self, group_by: str) -> None:
        groups = self.assign_groups(group_by)
        for label, name in ((True, "interacting"), (False, "non-interacting")):
            if (count := len(set(groups[self.labels == label]))) < 2:
                unit = {"article": "articles", "pair": "gene pairs", "none": "samples"}[group_by]
                raise InputError(
                    f"Found {name} pairs in {count} of the {unit}, and cross-validation needs them in at "
                    "least 2. Give more documents, or knowledge that covers more of their genes."
                )


def assign_folds(groups: Indices, labels: NDArray[np.bool_], folds: int, seed: int) -> Indices:
    """Return each row's fold. A group stays in one fold, and every fold gets a positive group.

    The fold count is reduced to the number of positive groups. scikit-learn's `StratifiedGroupKFold` is not
    used: it takes 1.9 CPU seconds on 42,000 rows against 4 ms, and tuning calls this for each fold and cost.
    """
    distinct, group_indices = np.unique(groups, return_inverse=True)
    positives = np.bincount(group_indices, labels)
    order = np.lexsort((np.random.default_rng(seed).random(len(distinct)), -positives))
    folds = max(2, min(folds, int(np.count_nonzero(positives))))
    round_index, position = np.divmod(np.argsort(order), folds)
    return np.asarray(np.where(round_index % 2, folds - 1 - position, position)[group_indices])
