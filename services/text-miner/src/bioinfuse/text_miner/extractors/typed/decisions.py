"""From the models' sentence scores to one decision per bag. The kernel prunes the encoder's input."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from bioinfuse.text_miner.extractors.kernel.training import select_threshold
from bioinfuse.text_miner.extractors.typed.bags import (
    BINDING,
    DIRECTED,
    DIRECTION,
    INTERACTION,
    SIGN,
    SIGNED,
    Bags,
    Floats,
)
from bioinfuse.text_miner.extractors.typed.combiner import MARGIN_SCALE, Combiner, describe_bags, fit_combiner

MIN_SCREENED_PROBABILITY = 0.12  # a bag below this under the kernel alone is not encoded
MAX_ENCODED_SENTENCES = 2  # per bag
MIN_DIRECTED_PROBABILITY = 0.3  # for giving an `associated` pair a subject

type EncodeRows = Callable[[list[int]], Floats]  # pair indices → logits of shape (rows, heads)


class Decision(NamedTuple):
    probability: float
    is_positive: bool
    type: str
    subject: str


@dataclass(frozen=True)
class DecisionRule:
    kernel: Combiner
    combined: Combiner | None = None  # of the kernel and the encoder
    threshold: float = 0.5

    def compute_logits(
        self, bags: Bags, margins: Floats, encode_rows: EncodeRows | None
    ) -> tuple[Floats, Floats]:
        """Return the logits of shape (bags, heads), and each sentence's own interaction logit."""
        kernel_logits = MARGIN_SCALE * margins
        logits = self.kernel.compute_logits(describe_bags(bags, [kernel_logits]))
        if not (self.combined and encode_rows):
            return logits, kernel_logits[:, INTERACTION]
        is_screened, encoder_logits = _encode_screened_bags(bags, logits, margins, encode_rows)
        combined = self.combined.compute_logits(describe_bags(bags, [kernel_logits, encoder_logits]))
        sentence_logits = np.nanmean([kernel_logits[:, INTERACTION], encoder_logits[:, INTERACTION]], 0)
        return np.where(is_screened[:, None], combined, logits), sentence_logits

    def decide_bags(self, bags: Bags, logits: Floats) -> list[Decision]:
        """A bag is positive only if one of its sentences is asserted."""
        decisions = []
        for pair, rows, row in zip(bags.first_pairs, bags.rows, expit(logits).tolist(), strict=True):
            signed = (1 - row[BINDING]) * row[SIGNED]
            probabilities = {
                "associated": 1 - row[BINDING] - signed,
                "binds": row[BINDING],
                "activates": signed * row[SIGN],
                "inhibits": signed * (1 - row[SIGN]),
            }
            kind = max(probabilities, key=probabilities.__getitem__)
            is_directed = kind != "binds" and (
                kind != "associated" or row[DIRECTED] > MIN_DIRECTED_PROBABILITY
            )
            is_positive = row[INTERACTION] > self.threshold and bool(bags.is_asserted[rows].any())
            decisions.append(
                Decision(row[INTERACTION], is_positive, kind, pair.key[row[DIRECTION] < 0.5] * is_directed)
            )
        return decisions


def _encode_screened_bags(
    bags: Bags, logits: Floats, margins: Floats, encode_rows: EncodeRows
) -> tuple[np.ndarray, Floats]:
    is_screened = (logits[:, INTERACTION] > logit(MIN_SCREENED_PROBABILITY)) & (
        np.bincount(bags.indices, bags.is_asserted) > 0
    )
    rows = [
        row
        for index in np.flatnonzero(is_screened).tolist()
        for row in sorted(
            (row for row in bags.rows[index] if bags.is_asserted[row]),
            key=lambda row: -margins[row, INTERACTION],
        )[:MAX_ENCODED_SENTENCES]
    ]
    encoder_logits = np.full(margins.shape, np.nan)
    encoder_logits[rows] = encode_rows(rows)
    return is_screened, encoder_logits


def fit_decision_rule(
    bags: Bags,
    targets: Floats,
    weights: Floats,
    members: Sequence[Floats],
    default: DecisionRule | None = None,
) -> DecisionRule:
    """`members` are the out-of-fold margins of the kernel, then the encoder's logits if there is one."""
    margins, kernel_logits = members[0], MARGIN_SCALE * members[0]
    features = describe_bags(bags, [kernel_logits])
    kernel, combined = fit_combiner(features, targets, weights, 1, default.kernel if default else None), None
    encode_rows = members[1].__getitem__ if len(members) > 1 else None
    if encode_rows:
        is_screened, encoder_logits = _encode_screened_bags(
            bags, kernel.compute_logits(features), margins, encode_rows
        )
        features = describe_bags(bags, [kernel_logits, encoder_logits])
        combined = fit_combiner(
            features, targets, weights * is_screened[:, None], 2, default.combined if default else None
        )
    rows = weights[:, INTERACTION] > 0
    logits, labels = (
        DecisionRule(kernel, combined).compute_logits(bags, margins, encode_rows)[0][rows],
        targets[rows, INTERACTION] > 0,
    )
    if labels.all() or not labels.any():
        return DecisionRule(kernel, combined)
    return DecisionRule(
        kernel, combined, float(expit(select_threshold(labels, logits[:, INTERACTION].astype("f"))))
    )
