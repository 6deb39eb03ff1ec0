"""Combine the models' scores for all sentences of a bag into one logit per head, by logistic regression."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
lazy from sklearn.linear_model import LogisticRegression

from bioinfuse.text_miner.corpus.samples import encode_keys
from bioinfuse.text_miner.extractors.typed.bags import (
    BINDING,
    DIRECTED,
    DIRECTION,
    HEADS,
    INTERACTION,
    SIGN,
    SIGNED,
    Bags,
    Floats,
)

MARGIN_SCALE = 3.0  # converts an SVM's margin to about a logit
MIN_CLASS_COUNT = 15  # a head with fewer labels of either class keeps its default weights
UNASSERTED_PENALTY = 3.0  # subtracted from the interaction logit of a negated or speculated sentence
CONTEXT_FEATURE_COUNT = 6


def describe_bags(bags: Bags, members: Sequence[Floats]) -> list[Floats]:
    """Return one feature matrix per head. A member has shape (pairs, heads), with NaN for pruned sentences.

    The first columns of each matrix are the members' pooled logits for that head.
    """
    indices, size = bags.indices, len(bags)
    pooled, means = [], []
    for logits in members:
        is_scored = ~np.isnan(logits[:, INTERACTION])
        values = np.nan_to_num(logits)
        values[:, DIRECTION] *= bags.orientations
        values[:, INTERACTION] -= UNASSERTED_PENALTY * ~bags.is_asserted
        attention = np.exp(values[:, INTERACTION].clip(-30, 30)) * is_scored
        totals = np.bincount(indices, attention, size).clip(1e-20)
        columns = np.column_stack(
            [np.bincount(indices, attention * column, size) / totals for column in values.T]
        )
        columns[:, INTERACTION] = np.log(totals).clip(-15)
        pooled.append(columns)
        means.append(
            np.bincount(indices, values[:, INTERACTION] * is_scored, size)
            / np.bincount(indices, is_scored, size).clip(1)
        )
    by_head = np.stack(pooled, 2).transpose(1, 0, 2)  # (heads, bags, members)
    mean = by_head.mean(2)
    attention, articles = expit(mean[INTERACTION]), encode_keys(pair.document for pair in bags.first_pairs)

    def average_by_article(values: Floats) -> Floats:
        return np.asarray(
            (np.bincount(articles, values * attention) / (1 + np.bincount(articles, attention)))[articles]
        )

    return [
        np.column_stack([by_head[INTERACTION], *means, _describe_context(bags, pooled[0][:, INTERACTION])]),
        by_head[BINDING],
        np.column_stack(
            [
                by_head[SIGNED],
                abs(mean[SIGN]).clip(max=5),
                average_by_article(mean[SIGNED]),
                mean[SIGN].clip(-5, 5),
                mean[INTERACTION].clip(max=5),
                mean[BINDING],
            ]
        ),
        by_head[SIGN],
        np.column_stack([by_head[DIRECTED], abs(mean[DIRECTION]).clip(max=5), mean[SIGNED], mean[BINDING]]),
        np.column_stack([by_head[DIRECTION], _describe_roles(bags, mean[DIRECTION], attention)]),
    ]


def _describe_context(bags: Bags, scores: Floats) -> Floats:
    """Return each bag's sentence counts, and its score relative to the other pairs of its two genes."""
    best: dict[tuple[str, str], float] = defaultdict(lambda: -np.inf)
    for pair, score in zip(bags.first_pairs, scores.tolist(), strict=True):
        for gene in pair.genes:
            best[pair.document, gene] = max(best[pair.document, gene], score)
    features = np.empty((len(bags), CONTEXT_FEATURE_COUNT))
    for index, (pair, rows) in enumerate(zip(bags.first_pairs, bags.rows, strict=True)):
        gaps = sorted(min(6, best[pair.document, gene] - scores[index]) for gene in pair.genes)
        context, negated_count = (
            pair.graph.context,
            sum(bags.statements[row].assertion == "negated" for row in rows),
        )
        features[index] = (
            np.log(len(rows)),
            negated_count / len(rows),
            *gaps,
            context.in_title,
            np.log(context.genes or 1),
        )
    return features


def _describe_roles(bags: Bags, directions: Floats, weights: Floats) -> Floats:
    """Return the differences between each bag's two genes: the gene that acts is mostly the article's
    main one.
    """
    genes = encode_keys((pair.document, gene) for pair in bags.first_pairs for gene in pair.key).reshape(
        -1, 2
    )

    def sum_by_gene(values: Floats) -> Floats:
        return np.bincount(genes.ravel(), np.broadcast_to(values, genes.shape).ravel())

    sentences: list[set[int]] = [set() for _ in range(genes.max() + 1)]
    for pair, index in zip(bags.pairs, bags.indices.tolist(), strict=True):
        for gene in genes[index]:
            sentences[gene].add(pair.offset)
    degrees = sum_by_gene(weights[:, None])
    activity = sum_by_gene((np.tanh(directions / 2) * weights)[:, None] * [1, -1]) / (1 + degrees)
    roles = np.column_stack(
        [
            activity,
            np.log1p(degrees),
            [np.log(len(offsets)) for offsets in sentences],
            [np.log(100 + min(offsets)) for offsets in sentences],
        ]
    )
    return np.asarray(roles[genes[:, 0]] - roles[genes[:, 1]])


@dataclass(frozen=True)
class Combiner:
    weights: list[list[float]]  # by head: one per feature, then the intercept

    def compute_logits(self, features: Sequence[Floats]) -> Floats:
        """Return shape (bags, heads)."""
        return np.column_stack(
            [matrix @ row[:-1] + row[-1] for matrix, row in zip(features, self.weights, strict=True)]
        )


def fit_combiner(
    features: Sequence[Floats],
    targets: Floats,
    weights: Floats,
    member_count: int,
    default: Combiner | None = None,
) -> Combiner:
    """Fit each head that has enough labels. The others come from `default`, or average the members."""
    rows = []
    for head, matrix in zip(HEADS, features, strict=True):
        mask: NDArray[np.bool_] = weights[:, head] > 0
        if np.bincount(targets[mask, head].astype(int), minlength=2).min() >= MIN_CLASS_COUNT:
            # Without an intercept, the direction does not depend on which id sorts first.
            regression = LogisticRegression(fit_intercept=head != DIRECTION, max_iter=1000)
            regression.fit(matrix[mask], targets[mask, head], weights[mask, head])
            rows.append(np.append(regression.coef_[0], regression.intercept_).tolist())
        else:
            mean = [1 / member_count] * member_count + [0.0] * (matrix.shape[1] - member_count + 1)
            rows.append(default.weights[head] if default else mean)
    return Combiner(rows)
