"""AUC with and without knowledge by training size: the accuracy figures of docs/cohort.md."""

import os
from collections import defaultdict
from importlib.resources import files
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import Table
from bioinfuse.kg_builder.findings import ANNOTATIONS, extract_findings
from bioinfuse.shared.cohort import Cohort, read_cohort, read_mapping
from bioinfuse.shared.cohort.findings import Findings
from bioinfuse.shared.contracts.cohort import CrossValidationSettings
from bioinfuse.shared.evaluation.metrics import compute_auc
from bioinfuse.shared.io.ontology import read_ontology
from bioinfuse.trainer.cohort.encoding import FeatureLayout
from bioinfuse.trainer.cohort.features import OntologyResources
from bioinfuse.trainer.cohort.folds import generate_splits
from bioinfuse.trainer.cohort.grid import Grid
from bioinfuse.trainer.cohort.knowledge import EncodedKnowledge
from bioinfuse.trainer.cohort.model import ModelConfig
from bioinfuse.trainer.cohort.tasks.binary import BinaryTask

BUILTIN_DIRECTORY = Path(str(files("bioinfuse.shared") / "builtin"))


def transform_risks(findings: Findings, transform) -> Findings:
    fields = findings.model_dump()
    for column in fields["columns"].values():
        for finding in (column["column"], *column["levels"].values()):
            finding["risk"] = transform(finding["risk"])
    return Findings.model_validate(fields)


def invert_risks(findings: Findings) -> Findings:
    return transform_risks(findings, lambda risk: -risk)


def predict_held_out(train: Cohort, test: Cohort, ontologies: dict[str, Findings]):
    """Logistic regression's probabilities: on the plain table, and with each ontology's knowledge."""
    layout = FeatureLayout.from_mapping(train.mapping)
    resources_by_ontology = {
        name: OntologyResources(EncodedKnowledge.from_findings(layout, findings))
        for name, findings in ontologies.items()
    }
    configs = {"table": ModelConfig(next(iter(ontologies)), "table", "logistic")}
    configs |= {name: ModelConfig(name, "knowledge", "logistic") for name in ontologies}
    results = dict(
        Grid(BinaryTask(), layout, resources_by_ontology).predict_configs(
            list(configs.values()), train, test, seed=0
        )
    )
    return {name: results[config]["probability"] for name, config in configs.items()}


def compute_mean_aucs(
    cohort: Cohort, ontologies: dict[str, Findings], row_count: int, draws: int
) -> dict[str, float]:
    """Train on `rows` random patients and test on all the rest."""
    rng, aucs = np.random.default_rng(row_count), defaultdict(list)
    while len(aucs["table"]) < draws:
        train, test = map(cohort.select_rows, np.split(rng.permutation(len(cohort)), [row_count]))
        if 0 < train.outcomes.sum() < row_count:
            for name, probabilities in predict_held_out(train, test, ontologies).items():
                aucs[name].append(compute_auc(test.outcomes, probabilities))
    return {name: float(np.mean(values)) for name, values in aucs.items()}


def main() -> None:
    cohort = read_cohort(
        BUILTIN_DIRECTORY / "cleveland.csv", read_mapping(BUILTIN_DIRECTORY / "heart.yaml"), outcomes=True
    )
    ontologies = {
        name: extract_findings(
            cohort.mapping, read_ontology(BUILTIN_DIRECTORY / f"heart-{name}.ttl", ANNOTATIONS)
        )
        for name in ("small", "extended")
    }
    ontologies["ungraded"] = transform_risks(ontologies["extended"], lambda risk: 2 * np.sign(risk))
    ontologies["flipped"] = invert_risks(ontologies["extended"])
    table = Table(
        "Mean AUC of logistic regression, on the plain table and with each version of the knowledge"
    )
    for rows in (20, 50, 100, 200):
        table.note(f"{rows} rows, 200 draws", **compute_mean_aucs(cohort, ontologies, rows, draws=200))
    if directory := os.environ.get("BIOINFUSE_DATASETS"):
        hungary = read_cohort(
            Path(directory, "cohorts/heart/processed.hungarian.data"), cohort.mapping, outcomes=True
        )
        results = predict_held_out(cohort, hungary, ontologies)
        table.note(
            "Cleveland to Hungary", **{name: compute_auc(hungary.outcomes, p) for name, p in results.items()}
        )
    accuracies = defaultdict(list)
    for split in generate_splits(BinaryTask(), cohort, CrossValidationSettings(folds=5, repeats=30, seed=1)):
        test = cohort.select_rows(split.test)
        for name, probabilities in predict_held_out(
            cohort.select_rows(split.train), test, ontologies
        ).items():
            accuracies[name].append(np.mean((probabilities >= 0.5) == test.outcomes))
    table.note(
        "accuracy, 30 × 5 folds", **{name: float(np.mean(values)) for name, values in accuracies.items()}
    )
    table.show()


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
