"""Learning curves of the `knowledge` model, the plain table and two controls.

All four variants use the same training rows, test fold and prior tuning.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from bioinfuse.shared.cohort import Cohort
from bioinfuse.shared.cohort.findings import Findings
from bioinfuse.shared.contracts.cohort import NO_ONTOLOGY
from bioinfuse.shared.evaluation.intervals import Estimate, compute_fold_interval
from bioinfuse.trainer.cohort.code_features import CodeExpander
from bioinfuse.trainer.cohort.encoding import FeatureLayout
from bioinfuse.trainer.cohort.features import OntologyResources
from bioinfuse.trainer.cohort.folds import sample_rows
from bioinfuse.trainer.cohort.grid import Grid
from bioinfuse.trainer.cohort.knowledge import EncodedKnowledge, shuffle_findings
from bioinfuse.trainer.cohort.tasks import PredictionTask

type Variant = Literal["knowledge", "table", "no_ontology", "shuffled"]
BASELINES: tuple[Variant, ...] = ("table", "no_ontology", "shuffled")
MAX_ROWS = 5_000
# Training size → the number of samples of that size to draw from each training fold.
SAMPLE_COUNTS = {10: 4, 20: 4, 50: 3, 100: 1, 300: 1, 1_000: 1}
SAMPLE_COUNT_OF_ONE_PER_CLASS = 3


class CurveScore(NamedTuple):
    split: int
    ontology: str
    size: int
    variant: Variant
    scores: dict[str, float]


@dataclass(frozen=True)
class CurvePoint:
    """The estimates for one ontology at one training size."""

    ontology: str
    rows: int
    scores: dict[str, dict[Variant, Estimate]]  # by metric
    gain: dict[Variant, Estimate]  # in the primary metric: the knowledge model minus each baseline, by fold

    @property
    def helped(self) -> bool:
        return all(estimate.low > 0 for estimate in self.gain.values())


def get_training_sizes(row_count: int, folds: int, class_count: int = 2) -> list[int]:
    """Return the training sizes. The last denotes the full fold, and `class_count` one row per class."""
    full_size = min(row_count * (folds - 1) // folds, MAX_ROWS)
    smallest = max(10 if full_size < 75 else 20, 2 * class_count)
    sizes = [class_count] * (class_count > 2) + [size for size in SAMPLE_COUNTS if size >= smallest]
    return [size for size in sizes if size <= 0.7 * full_size] + [full_size]


class CurveScorer:
    """Scores the variants on one split after another, and keeps the ontologies' encodings between them."""

    def __init__(self, task: PredictionTask, cohort: Cohort, ontologies: dict[str, Findings]) -> None:
        self._task, self._ontologies, self._layout = (
            task,
            ontologies,
            FeatureLayout.from_mapping(cohort.mapping),
        )
        self._resources = {"": self._encode(Findings(), CodeExpander())}
        self._resources |= {
            f"real {name}": self._encode(findings, None) for name, findings in ontologies.items()
        }

    def _encode(self, findings: Findings, expander: CodeExpander | None) -> OntologyResources:
        return OntologyResources(EncodedKnowledge.from_findings(self._layout, findings, expander))

    def score_training_sizes(
        self, train: Cohort, test: Cohort, sizes: Sequence[int], split: int, seed: int
    ) -> Iterator[CurveScore]:
        task, rng = self._task, np.random.default_rng([seed, split])
        test = sample_rows(test, MAX_ROWS, rng)
        shuffled_codes = {
            name: CodeExpander(f.hierarchy, int(rng.integers(2**31))) for name, f in self._ontologies.items()
        }
        for size in sizes:
            samples = defaultdict[tuple[str, Variant], list[dict[str, float]]](list)
            is_full = size == sizes[-1]
            for _ in range(1 if is_full else SAMPLE_COUNTS.get(size, SAMPLE_COUNT_OF_ONE_PER_CLASS)):
                resources = self._resources | {
                    f"shuffled {name}": self._encode(shuffle_findings(findings, rng), shuffled_codes[name])
                    for name, findings in self._ontologies.items()
                }
                grid, sample = (
                    Grid(task, self._layout, resources),
                    sample_rows(train, MAX_ROWS if is_full else size, rng),
                )
                baseline = grid.get_baseline_config(train)
                configs = [
                    baseline,
                    *(baseline._replace(ontology=key, features="knowledge") for key in resources),
                ]
                table, *others = (
                    task.compute_metrics(r) for _, r in grid.predict_configs(configs, sample, test, seed)
                )
                by_key = dict(zip(resources, others, strict=True))
                for name in self._ontologies:
                    samples[name, "knowledge"].append(by_key[f"real {name}"])
                    samples[name, "table"].append(table)
                    samples[name, "no_ontology"].append(by_key[""])
                    samples[name, "shuffled"].append(by_key[f"shuffled {name}"])
            for (name, variant), results in samples.items():
                means = {
                    metric: float(np.mean([r[metric] for r in results])) for metric in task.curve_metrics
                }
                yield CurveScore(split, name, size, variant, means)


def aggregate_curve_scores(
    task: PredictionTask, points: Sequence[CurveScore], folds: int
) -> list[CurvePoint]:
    scores: dict[tuple[str, int], dict[Variant, list[dict[str, float]]]] = {}
    for point in sorted(points, key=lambda point: point.split):
        scores.setdefault((point.ontology, point.size), {}).setdefault(point.variant, []).append(point.scores)
    ontologies, curve = list(dict.fromkeys(ontology for ontology, _ in scores)), []
    for (ontology, size), variants in sorted(scores.items(), key=lambda item: ontologies.index(item[0][0])):
        values = {
            metric: {variant: np.array([r[metric] for r in results]) for variant, results in variants.items()}
            for metric in task.curve_metrics
        }
        primary = values[task.primary_metric]
        estimates = {
            m: {v: compute_fold_interval(x, folds).clip() for v, x in by_variant.items()}
            for m, by_variant in values.items()
        }
        gains = {
            v: compute_fold_interval(primary["knowledge"] - primary[v], folds).clip(-1) for v in BASELINES
        }
        curve.append(CurvePoint(ontology, size, estimates, gains))
    return curve


def describe_curve(task: PredictionTask, curve: Sequence[CurvePoint], has_code_system: bool = False) -> str:
    """Summarize one ontology's learning curve, naming every training size with and without a gain."""
    subject = f'Ontology "{curve[0].ontology}"'
    if curve[0].ontology == NO_ONTOLOGY:
        if not has_code_system:
            return "No ontology was given, so there is no measurable gain from knowledge."
        subject = "The hierarchy of the codes themselves"
    if not (helped := [point for point in curve if point.helped]):
        beat_table = any(point.gain["table"].low > 0 for point in curve)
        return (
            f"{subject}: no measurable gain."
            + " It beat the plain table at some size, but not both controls." * beat_table
        )
    gains = [
        f"by {gain.value:.3f} with {point.rows:,} training rows "
        f"({'95% interval ' * (point is helped[0])}{gain.low:.3f} to {gain.high:.3f})"
        for point in helped
        for gain in [point.gain["table"]]
    ]
    others = " or ".join(f"{point.rows:,}" for point in curve if not point.helped)
    return (
        f"{subject} helped, and beat both controls. {task.metric_labels[task.primary_metric]} rose over "
        "the plain table "
        f"{', '.join(gains)}." + f" With {others} rows there was no measurable gain." * bool(others)
    )
