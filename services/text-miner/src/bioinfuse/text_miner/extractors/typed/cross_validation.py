"""Out-of-fold scores of the typed extractor's parts, and their metrics."""

from collections.abc import Callable, Sequence

import numpy as np

from bioinfuse.shared.evaluation.metrics import compute_auc
from bioinfuse.text_miner.extractors.evaluation import PairLabels, score_relations
from bioinfuse.text_miner.extractors.typed.bags import HEADS, Bags, Floats
from bioinfuse.text_miner.extractors.typed.decisions import Decision, DecisionRule, fit_decision_rule
from bioinfuse.text_miner.extractors.typed.training_set import TrainingSet


def predict_out_of_fold(data: TrainingSet, predict_fold: Callable[[int, Bags], Floats]) -> Floats:
    """Return shape (main pairs, heads). `predict_fold` trains without a fold, and scores that fold's bags."""
    pair_folds, scores = data.folds[data.main.indices], np.empty((len(data.main.pairs), len(HEADS)))
    for fold in np.unique(pair_folds).tolist():
        rows = np.flatnonzero(pair_folds == fold)
        scores[rows] = predict_fold(fold, Bags([data.main.pairs[row] for row in rows.tolist()]))
    return scores


def fit_rule(
    data: TrainingSet,
    members: Sequence[Floats],
    default: DecisionRule | None = None,
    held_out_fold: int | None = None,
) -> DecisionRule:
    size = len(data.main)
    weights = data.weights[:size] * (data.folds[:size] != held_out_fold)[:, None]
    return fit_decision_rule(data.main, data.targets[:size], weights, members, default)


def decide_out_of_fold(
    data: TrainingSet, members: Sequence[Floats], default: DecisionRule | None = None
) -> list[Decision]:
    """Return each main bag's decision under a rule and a threshold that were fitted to the other folds."""
    folds, decisions = data.folds[: len(data.main)].tolist(), {}
    for fold in set(folds):
        rule = fit_rule(data, members, default, fold)
        logits = rule.compute_logits(data.main, members[0], members[1].__getitem__ if members[1:] else None)[
            0
        ]
        decisions[fold] = rule.decide_bags(data.main, logits)
    return [decisions[fold][index] for index, fold in enumerate(folds)]


def score_decisions(bags: Bags, decisions: Sequence[Decision], missed_count: int = 0) -> dict[str, float]:
    keys: list[tuple[str, ...]] = [
        (pair.document, *pair.key, str(index)) for index, pair in enumerate(bags.first_pairs)
    ]
    gold: PairLabels = {
        key: (pair.type, pair.subject) for key, pair in zip(keys, bags.first_pairs, strict=True) if pair.label
    }
    predicted = {
        key: decision[2:] for key, decision in zip(keys, decisions, strict=True) if decision.is_positive
    }
    auc = compute_auc([key in gold for key in keys], [decision.probability for decision in decisions])
    return score_relations(predicted, gold, missed_count) | {"auc": auc}
