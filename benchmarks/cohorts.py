"""Coded cohorts, survival and term linking, through real jobs: the figures of the cohort pages.

`python -m benchmarks.cohorts [codes] [survival] [peers] [linking] [scale]` runs some of the parts.
"""

import resource
import shutil
import sys
import tempfile
import time
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from threadpoolctl import threadpool_limits

from benchmarks.harness import (
    MAXRSS_PER_MB,
    Table,
    get_data_directory,
    install_peer_environment,
    measure,
    run_json,
)
from bioinfuse.client import Client
from bioinfuse.kg_builder.drafting import draft_mapping
from bioinfuse.kg_builder.hierarchy import format_term_id
from bioinfuse.kg_builder.linking import TermLinker
from bioinfuse.shared.cohort.findings import Findings
from bioinfuse.shared.cohort.reader import parse_cohort, read_patient_table
from bioinfuse.shared.contracts.graph import DraftOptions
from bioinfuse.shared.evaluation.metrics import compute_auc
from bioinfuse.shared.io.ontology import Ontology, read_ontology
from bioinfuse.trainer.cohort.encoding import Encoder, FeatureLayout
from bioinfuse.trainer.cohort.features import OntologyResources
from bioinfuse.trainer.cohort.grid import Grid
from bioinfuse.trainer.cohort.knowledge import EncodedKnowledge
from bioinfuse.trainer.cohort.model import ModelConfig
from bioinfuse.trainer.cohort.tasks.survival import SurvivalTask

SURVIVAL_TABLES = {
    "GBSG2": ("cens", "time"),
    "veteran": ("Status", "Survival_in_days"),
    "flchain": ("death", "futime"),
}
FEATURES = ["table", "knowledge"]
PEER_SCRIPT = Path(__file__).with_name("survival_peer.py")


def find_peer_python() -> str | None:
    """scikit-survival has no build for Python 3.15."""
    return shutil.which("python3.14") or shutil.which("python3.13")


def install_scikit_survival() -> Path:
    return install_peer_environment(
        "sksurv",
        ["scikit-survival==0.28.0"],
        base_python=find_peer_python() or sys.exit("Needs python3.14 or python3.13."),
    )


def run_study(table: Path, options: dict, without: str = "", **fields):
    """Draft and run a study on fresh workers. Return its metrics, predictions, and costs."""
    with tempfile.TemporaryDirectory() as home:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        with Client(home=home) as client:
            mapping = yaml.safe_load(
                client.run({"kind": "mapping", "table": table, **options}, progress=False).read(
                    "mapping.yaml"
                )
            )
            mapping["columns"].pop(without, None)
            Path(home, "mapping.yaml").write_text(yaml.safe_dump(mapping, sort_keys=False))
            start = time.perf_counter()
            job = client.run(
                {"kind": "cohort-study", "table": table, "mapping": Path(home, "mapping.yaml"), **fields},
                progress=False,
            )
            seconds, metrics, predictions = (
                time.perf_counter() - start,
                job.metrics,
                job.table("predictions.csv"),
            )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return (
        metrics,
        predictions,
        {"wall_s": seconds, "cpu_s": cpu, "largest_process_mb": after.ru_maxrss / MAXRSS_PER_MB},
    )


def mask_unseen_half(keys: pd.Series) -> np.ndarray:
    """The settings for codes were chosen on the genes and diagnoses whose checksum is even."""
    return np.array([zlib.crc32(key.encode()) % 2 == 1 for key in keys])


def note_curve(table: Table, name: str, metrics: dict, size: int, names: tuple[str, ...]) -> None:
    curve = metrics["knowledge"][0]["curve"]
    for point in (next(point for point in curve if point["rows"] == size), curve[-1]):
        for variant in ("knowledge", "table", "shuffled"):
            table.note(
                f"{name}, {point['rows']} rows, {variant}",
                **{metric: point[metric][variant] for metric in names},
            )


def measure_codes(table: Table, data: Path) -> None:
    directory, hpo = data / "cohorts/phenopackets", {"hpo": data / "ontologies/hp.obo.gz"}
    nervous = directory / "nervous.csv.gz"
    metrics, predictions, costs = run_study(
        nervous, {"outcome": "nervous_system_disease", "group": "gene"}, ontologies=hpo
    )
    unseen = predictions[mask_unseen_half(pd.read_csv(nervous)["gene"])]
    table.note("nervous, selected", auc=metrics["selected"]["auc"], **costs)
    table.note(
        "nervous, genes outside development", auc=compute_auc(unseen["outcome"], unseen["probability"])
    )
    note_curve(table, "nervous", metrics, 50, ("auc",))
    options, names = {"outcome": "diagnosis", "group": "publication"}, ("accuracy", "top5_accuracy")
    metrics, predictions, costs = run_study(
        directory / "diagnoses.csv.gz", options, "excluded_phenotypes", ontologies=hpo
    )
    unseen = predictions[mask_unseen_half(predictions["outcome"])]
    table.note("diagnoses, selected", **{name: metrics["selected"][name] for name in names}, **costs)
    table.note("diagnoses outside development", accuracy=(unseen["prediction"] == unseen["outcome"]).mean())
    note_curve(table, "diagnoses", metrics, 161, names)
    metrics, _, costs = run_study(directory / "diagnoses.csv.gz", options, ontologies=hpo)
    table.note(
        "diagnoses with excluded phenotypes", **{name: metrics["selected"][name] for name in names}, **costs
    )


def measure_survival(table: Table, data: Path) -> None:
    for name, (outcome, time_column) in SURVIVAL_TABLES.items():
        metrics, _, costs = run_study(
            data / f"cohorts/survival/{name}.arff",
            {"outcome": outcome, "time": time_column},
            features=FEATURES,
        )
        table.note(
            name,
            **{key: metrics["selected"][key] for key in ("c_index", "uno_c_index", "integrated_brier")},
            **costs,
        )
    metrics, _, costs = run_study(
        data / "cohorts/dermatology.csv", {"outcome": "Classification"}, features=FEATURES
    )
    table.note("dermatology", accuracy=metrics["selected"]["accuracy"], **costs)


def compare_survival_peers(table: Table, data: Path) -> None:
    """Cross-validate our default Cox model and scikit-survival's models on the same five folds."""
    python = install_scikit_survival()
    for name, (outcome, time_column) in SURVIVAL_TABLES.items():
        source = read_patient_table(data / f"cohorts/survival/{name}.arff", [])
        mapping = draft_mapping(source, DraftOptions(outcome=outcome, time=time_column), Ontology("")).mapping
        cohort = parse_cohort(source, mapping, outcomes=True)
        task, layout = SurvivalTask.from_cohort(cohort), FeatureLayout.from_mapping(cohort.mapping)
        grid = Grid(task, layout, {"": OntologyResources(EncodedKnowledge.from_findings(layout, Findings()))})
        folds = task.assign_folds(cohort, 5, np.random.default_rng(0))

        def cross_validate(grid=grid, cohort=cohort, folds=folds) -> float:
            scores = []
            for fold in range(5):
                train, test = (
                    cohort.select_rows(np.flatnonzero(rows)) for rows in (folds != fold, folds == fold)
                )
                model = grid.fit_config(ModelConfig("", "knowledge", "cox"), train, 0)
                scores.append(grid.task.compute_metrics(model.predict_records(test))["c_index"])
            return float(np.mean(scores))

        with threadpool_limits(1), tempfile.TemporaryDirectory() as directory:
            ours, path = measure(cross_validate, 2), Path(directory, "arrays.npz")
            x = Encoder.fit(layout, cohort).encode(cohort)[:, layout.in_table]
            np.savez(path, x=x, folds=folds, events=cohort.outcomes == 1, times=cohort.times)
            for peer in ("cox", "forest"):
                theirs = run_json(python, "-P", PEER_SCRIPT, peer, path)
                table.compare(
                    name,
                    f"scikit-survival {peer}",
                    ours.cpu,
                    theirs["cpu"],
                    c_index=ours.result,
                    peer_c=theirs["c_index"],
                )


def measure_linking(table: Table, data: Path) -> None:
    """The linker's settings were chosen on the articles with an even PMID."""
    path, ontology_path = data / "linking/gsc_hpo_mentions.csv", data / "ontologies/hp.obo.gz"
    with tempfile.TemporaryDirectory() as home, Client(home=home) as client:
        links = client.run(
            {"kind": "link-terms", "table": path, "column": "text", "ontology": ontology_path}, progress=False
        ).table("links.csv")
    gold, linker = pd.read_csv(path), TermLinker(read_ontology(ontology_path))
    is_correct = links["term"] == [
        format_term_id(linker.finder.find_iri([term]) or term) for term in gold["term"]
    ]
    for name, rows in {
        "all": gold["pmid"] > 0,
        "development": gold["pmid"] % 2 == 0,
        "held out": gold["pmid"] % 2 == 1,
    }.items():
        table.note(
            f"GSC+, {name}",
            texts=int(rows.sum()),
            accuracy=is_correct[rows].mean(),
            abstained=links["term"][rows].isna().mean(),
        )
    texts = list(gold["text"].unique())
    table.note(
        "GSC+, distinct texts", texts_per_cpu_s=len(texts) / measure(lambda: linker.link_texts(texts)).cpu
    )


def measure_scale(table: Table, data: Path) -> None:
    """Simulate 100,000 patients with about 12 of 10,000 HPO codes each, and a yes/no outcome."""
    rng, ontology = np.random.default_rng(0), data / "ontologies/hp.obo.gz"
    terms = [format_term_id(iri) for iri, term in read_ontology(ontology).terms.items() if term.parents]
    codes, frequencies = rng.choice(terms, 10_000, replace=False), 1 / np.arange(20, 10_020)
    indices = rng.choice(10_000, (100_000, 12), p=frequencies / frequencies.sum())
    outcomes = rng.logistic(size=100_000) < rng.normal(0, 0.5, 10_000)[indices].sum(axis=1) - 1
    columns = {"age": rng.integers(18, 90, 100_000), "sex": rng.choice(["F", "M"], 100_000)}
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "simulated.csv")
        pd.DataFrame(columns | {"codes": list(map(";".join, codes[indices])), "y": outcomes}).to_csv(
            path, index=False
        )
        metrics, _, costs = run_study(path, {"outcome": "y"}, ontologies={"hpo": ontology})
    table.note("100,000 simulated patients", auc=metrics["selected"]["auc"], **costs)


PARTS = {
    "codes": measure_codes,
    "survival": measure_survival,
    "peers": compare_survival_peers,
    "linking": measure_linking,
    "scale": measure_scale,
}

if __name__ == "__main__":
    results = Table("Cohort studies and term linking")
    for part in sys.argv[1:] or PARTS:
        PARTS[part](results, get_data_directory())
    results.show()
