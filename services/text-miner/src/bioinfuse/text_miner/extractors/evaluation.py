"""Score typed relations against gold ones, counting each gene pair once per article."""

from collections.abc import Iterable, Mapping

from bioinfuse.shared.evaluation.metrics import ConfusionMatrix
from bioinfuse.text_miner.documents import Document

SIGNED_TYPES = {"activates", "inhibits"}

type PairLabels = Mapping[tuple[str, ...], tuple[str, str]]  # (document, sorted genes) → type, subject


def collect_gold_labels(documents: Iterable[Document]) -> PairLabels:
    labels: dict[tuple[str, ...], tuple[str, str]] = {}
    for document in documents:
        labels |= {(document.id, *pair): ("", "") for pair in document.relations or ()}
        labels |= {(document.id, *gold[:2]): gold[2:] for gold in document.typed_relations}
    return labels


def score_relations(predicted: PairLabels, gold: PairLabels, missed_count: int = 0) -> dict[str, float]:
    """Return the metrics, with NaN where there is no gold label. `missed_count` adds false negatives.

    `sign` and `direction` are accuracies on the found pairs for which both sides give one. Their `_coverage`
    is the fraction of the found pairs with a gold value for which one was predicted.
    """
    found = [(*predicted[key], *gold[key]) for key in predicted.keys() & gold.keys()]

    def count_errors(correct_count: int) -> ConfusionMatrix:
        return ConfusionMatrix(
            correct_count, len(predicted) - correct_count, len(gold) + missed_count - correct_count, 0
        )

    def compute_mean(values: list[bool]) -> float:
        return sum(values) / len(values) if values else float("nan")

    pairs, typed = count_errors(len(found)), count_errors(sum(row[0] == row[2] for row in found))
    signs = [(kind, expected) for kind, _, expected, _ in found if expected in SIGNED_TYPES]
    subjects = [(subject, expected) for _, subject, _, expected in found if expected]
    return {
        "precision": pairs.precision,
        "recall": pairs.recall,
        "f1": pairs.compute_f_score(),
        "typed_f1": typed.compute_f_score() if any(kind for kind, _ in gold.values()) else float("nan"),
        "sign": compute_mean([kind == expected for kind, expected in signs if kind in SIGNED_TYPES]),
        "sign_coverage": compute_mean([kind in SIGNED_TYPES for kind, _ in signs]),
        "direction": compute_mean([subject == expected for subject, expected in subjects if subject]),
        "direction_coverage": compute_mean([bool(subject) for subject, _ in subjects]),
    }
