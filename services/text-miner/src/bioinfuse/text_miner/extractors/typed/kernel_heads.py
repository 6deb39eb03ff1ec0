"""One linear SVM per head, over the path kernel's features and those of the statement rules."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file
from scipy.sparse import csr_array

from bioinfuse.text_miner.corpus.pairs import PairGraph
from bioinfuse.text_miner.extractors.kernel.svm import compute_linear_margins, fit_linear
from bioinfuse.text_miner.extractors.kernel.training import compute_bag_maxima
from bioinfuse.text_miner.extractors.typed.bags import DIRECTION, HEADS, INTERACTION, Bags, Floats
from bioinfuse.text_miner.extractors.typed.training_set import TrainingSet
from bioinfuse.text_miner.kernels import CHUNK_SIZE, path
from bioinfuse.text_miner.kernels.cues import classify_cue
from bioinfuse.text_miner.kernels.features import Features, Keys, build_matrix
from bioinfuse.text_miner.kernels.statements import Statement
from bioinfuse.text_miner.normalization.names import build_key

COSTS = (0.3, 0.5, 0.3, 1.0, 0.3, 1.0)  # by head
SECONDARY_SENTENCE_WEIGHT = 0.1
MAX_FEATURES = 200_000


def _describe_statement(pair: PairGraph, statement: Statement) -> path.Blocks:
    """A knockdown inverts the sign of each word, so the words are crossed with it."""
    words, tokens = pair.sentence.words, pair.sentence.find_path(pair.first, pair.second)[0]
    is_inverted = sum(statement.knockdowns) % 2
    a, b = map(build_key, pair.names)  # kinases and cytokines mostly act, and adhesion molecules are acted on
    return {
        "gene names": [f"A {a[:3]}", f"B {b[:3]}", f"A {a}", f"B {b}", " ".join(sorted((a[:3], b[:3])))],
        "assertion": [statement.assertion],
        "rule sign": [str(statement.sign)],
        "rule actor": [str(statement.actor), f"{statement.actor} {statement.knockdowns}"],
        "rule type": [statement.type, f"{statement.type} {statement.actor != 0} {min(len(tokens), 7)}"],
        "inverted": [
            f"{is_inverted} {name}"
            for token in tokens
            for name in (words[token][:6], classify_cue(words[token]))
        ],
    }


def _iter_feature_chunks(bags: Bags) -> Iterator[Features]:
    for start in range(0, len(bags.pairs), CHUNK_SIZE):
        graphs = [pair.graph for pair in bags.pairs[start : start + CHUNK_SIZE]]
        statements = bags.statements[start : start + CHUNK_SIZE]
        yield path.extract_features(graphs, list(map(_describe_statement, graphs, statements, strict=True)))


@dataclass(frozen=True)
class KernelHeads:
    keys: Keys  # sorted
    weights: NDArray[np.float16]  # shape (keys + 1, heads); the last row is the bias

    def compute_margins(self, bags: Bags) -> Floats:
        """Return shape (pairs, heads)."""
        parts = [np.empty((0, len(HEADS)))]
        weights = self.weights.astype(np.float32)
        for offsets, keys, values in _iter_feature_chunks(bags):
            columns = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
            entries = values * (self.keys[columns] == keys)
            parts.append(
                csr_array((entries, columns, offsets), (len(offsets) - 1, len(weights))) @ weights
                + weights[-1]
            )
        return np.concatenate(parts)

    def blend(self, other: KernelHeads, fractions: Floats) -> KernelHeads:
        """Return the weighted mean of two models. `fractions` is the weight of `other`, by head."""
        keys = np.union1d(self.keys, other.keys)
        weights = np.zeros((len(keys) + 1, len(HEADS)))
        for model, factors in ((self, 1 - fractions), (other, fractions)):
            weights[np.append(np.searchsorted(keys, model.keys), len(keys))] += model.weights * factors
        return KernelHeads(keys, weights.astype(np.float16))

    def save(self, file: Path) -> None:
        save_file(vars(self), file)

    @classmethod
    def load(cls, file: Path) -> KernelHeads:
        heads = cls(**load_file(file))
        if not len(heads.keys) or heads.weights.shape != (len(heads.keys) + 1, len(HEADS)):
            raise ValueError("its weights do not match its features")
        return heads


class KernelHeadsTrainer:
    """Extracts the features once, and fits them for each fold."""

    def __init__(self, training_set: TrainingSet) -> None:
        self.training_set = training_set
        matrix, self.keys = build_matrix(_iter_feature_chunks(training_set.bags))
        self.matrix = (
            matrix.indptr.astype(np.int64),
            matrix.indices.astype(np.int32).view(np.uint32),
            matrix.data,
        )

    def fit_heads(self, held_out_fold: int | None = None) -> KernelHeads:
        """Each head learns mostly from the sentence of a bag that best states the interaction."""
        data, bag_indices = self.training_set, self.training_set.bags.indices
        targets, loss_weights = data.targets[bag_indices] * 2 - 1, data.weights[bag_indices]
        targets[:, DIRECTION] *= data.bags.orientations
        loss_weights[data.folds[bag_indices] == held_out_fold] = 0

        def fit_head(head: int, costs: Floats) -> NDArray[np.float32]:
            rows = np.flatnonzero(costs)
            return fit_linear(
                *self.matrix, len(self.keys), rows, targets[rows, head].astype("f"), costs[rows].astype("f")
            )

        initial_weights = fit_head(INTERACTION, 0.1 * loss_weights[:, INTERACTION])
        margins = compute_linear_margins(*self.matrix, initial_weights, np.arange(len(targets)))
        is_secondary = (margins < compute_bag_maxima(margins, bag_indices)[0][bag_indices]) & (
            targets[:, INTERACTION] > 0
        )
        loss_weights[is_secondary] *= SECONDARY_SENTENCE_WEIGHT
        weights = np.column_stack([fit_head(head, COSTS[head] * loss_weights[:, head]) for head in HEADS])
        columns = np.argsort(-np.abs(weights[:-1]).max(1), kind="stable")[:MAX_FEATURES]
        columns = columns[np.argsort(self.keys[columns])]
        return KernelHeads(self.keys[columns], weights[np.append(columns, -1)].astype(np.float16))
