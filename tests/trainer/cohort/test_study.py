import csv
import json
import random
import re
import shutil
from pathlib import Path

import pytest

from bioinfuse.client import JobFailed
from bioinfuse.shared.evaluation.metrics import compute_auc
from tests.support.cohorts import CLEVELAND_LINES, write_lines

SMALL_STUDY = {
    "kind": "cohort-study",
    "ontologies": {"small": "builtin:heart-small"},
    "features": ["table", "rdf2vec", "knowledge"],
    "classifiers": ["logistic"],
    "folds": 2,
    "repeats": 1,
}


def read_metrics(directory):
    return json.loads((directory / "metrics.json").read_text())


def read_rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture(scope="module")
def spec(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tables")
    no_outcome = CLEVELAND_LINES[200][:-1]
    return SMALL_STUDY | {
        "table": write_lines(
            directory / "<b>ward.csv", [CLEVELAND_LINES[0], no_outcome, *CLEVELAND_LINES[1:200]]
        ),
        "test_tables": {
            "<i>later": write_lines(directory / "later.csv", [CLEVELAND_LINES[0], *CLEVELAND_LINES[199:]])
        },
    }


@pytest.fixture(scope="module")
def study(run_job, spec):
    return run_job(spec)


def test_the_outputs_agree_with_each_other(study):
    metrics, predictions = read_metrics(study), read_rows(study / "predictions.csv")
    assert [row["outcome"] for row in predictions] == ["", *(line[-1] for line in CLEVELAND_LINES[1:200])]
    outcomes, probabilities = (
        [float(row[key]) for row in predictions[1:]] for key in ("outcome", "probability")
    )
    assert (metrics["rows"], metrics["positives"]) == (199, sum(outcomes))
    assert compute_auc(outcomes, probabilities) == pytest.approx(metrics["selected"]["auc"], abs=0.02)
    assert [config["features"] for config in metrics["results"]] == SMALL_STUDY["features"]
    assert min(config["auc"] for config in metrics["results"]) > 0.85
    assert metrics["selected"]["screening"]["sensitivity"] > metrics["selected"]["sensitivity"]


def test_a_test_table_is_scored_and_enters_no_graph(study):
    metrics = read_metrics(study)
    assert (metrics["test_tables"][0]["rows"], metrics["graphs"]["small"]["patients"]) == (104, 200)
    assert metrics["test_tables"][0]["auc"] > 0.85
    assert "1 of its 105 rows equal a training row" in metrics["warnings"][0]


def test_report_is_complete_self_contained_and_escaped(study):
    page = (study / "report.html").read_text()
    for part in (
        "Decision curve",
        "Brier",
        "Sex: female",
        "not for diagnosis",
        "All-positive baseline",
        "Participant flow",
        "Characteristics by outcome",
        "(intercept)",
        "Calibration-in-the-large",
    ):
        assert part in page
    assert page.count("<svg") == 5
    assert "Llugiqi" not in page  # these are only some of the paper's patients
    assert not re.search(r"<[bi]>|<script|(src|href)=\"(?!#|data:)", page)


def test_the_model_scores_new_patients_as_the_study_did(run_job, client, study, spec):
    predicted = read_rows(
        run_job({"kind": "predict", "model": study / "model", "data": spec["test_tables"]["<i>later"]})
        / "predictions.csv"
    )
    assert [row["probability"] for row in predicted] == [
        r["probability"] for r in read_rows(study / "predictions-test-1.csv")
    ]
    patient = dict(zip(CLEVELAND_LINES[0].split(",")[:-1], CLEVELAND_LINES[199].split(","), strict=False))
    assert client.predict(study / "model", patient)["probability"][0] == float(predicted[0]["probability"])
    form = json.loads((study / "model/bioinfuse.json").read_text())["inputs"]
    assert client.predict(study / "model", {field["name"]: field["example"] for field in form}).shape[0] == 1


def test_other_classifiers_reuse_the_graphs_and_vectors(client, study, spec):
    job = client.run(spec | {"classifiers": ["knn"]}, progress=False)
    assert {step.name.split()[0] for step in job.steps if not step.cached} == {"score", "fit", "report"}


def test_shuffled_outcomes_score_at_chance_even_with_repeated_rows(run_job, tmp_path):
    outcomes = random.Random(0).sample([line[-1] for line in CLEVELAND_LINES[1:]], 303)
    lines = [line[:-1] + outcome for line, outcome in zip(CLEVELAND_LINES[1:], outcomes, strict=True)]
    grid = {"features": ["rdf2vec", "distance-rdf2vec"], "classifiers": ["knn", "xgboost"]}
    metrics = read_metrics(
        run_job(
            SMALL_STUDY | grid | {"table": write_lines(tmp_path / "t.csv", [CLEVELAND_LINES[0], *lines * 3])}
        )
    )
    assert all(abs(config["auc"] - 0.5) < 0.09 for config in [*metrics["results"], metrics["selected"]])


def test_tiny_table_reduces_fold_count_and_selects_knowledge(run_job, tmp_path):
    metrics = read_metrics(
        run_job(SMALL_STUDY | {"table": write_lines(tmp_path / "t.csv", CLEVELAND_LINES[:7]), "folds": 5})
    )
    assert (metrics["folds"], metrics["selected"]["features"]) == (2, "knowledge")


@pytest.mark.parametrize(
    ("lines", "ontology", "message"),
    [
        (
            [line for line in CLEVELAND_LINES[:30] if line[-1] != "1"],
            None,
            't.csv, column "num": found only one outcome class',
        ),
        ([CLEVELAND_LINES[0], *CLEVELAND_LINES[1:3] * 3], None, "t.csv.*must share a fold"),
        (
            [line.replace("flat", "level") for line in CLEVELAND_LINES[:9]],
            None,
            't.csv, row 3, column "slope": "level"',
        ),
        (CLEVELAND_LINES[:9], "@prefix : <http://x/> .\n:a :b", "o.ttl, line"),
    ],
)
def test_invalid_input_error_names_its_location(run_job, tmp_path, lines, ontology, message):
    ontologies = {"o": write_lines(tmp_path / "o.ttl", [ontology])} if ontology else {}
    with pytest.raises(JobFailed, match=message):
        run_job(
            SMALL_STUDY
            | {"table": write_lines(tmp_path / "t.csv", lines), "ontologies": ontologies, "features": "table"}
        )


def test_the_kidney_table_goes_from_raw_file_to_report(run_job, datasets):
    table, ontology = (datasets / "cohorts/kidney" / name for name in ("kidney_disease.csv", "kidney.owl"))
    drafted = run_job({"kind": "mapping", "table": table, "outcome": "label", "ontology": ontology})
    assert (read_metrics(drafted)["left_out"], read_metrics(drafted)["positive"]) == (["id"], ["ckd"])
    study = SMALL_STUDY | {"table": table, "mapping": drafted / "mapping.yaml", "ontologies": [ontology]}
    metrics = read_metrics(run_job(study))
    assert (metrics["positives"], metrics["giveaway_columns"]) == (250, ["hemo", "pcv"])
    assert metrics["selected"]["auc"] > 0.98


def test_a_network_from_the_literature_pipeline_helps_the_simulated_gene_cohort(client, tmp_path):
    data = Path(__file__).parents[3] / "examples/data"
    links = re.findall(r":(G\d+) obo:\S+ :(G\d+)", (data / "genes-network.ttl").read_text())
    known = write_lines(tmp_path / "known.tsv", ["gene_a\tgene_b", *map("\t".join, links)])
    network = client.run({"kind": "gene-network", "knowledge": known}, progress=False).output("graph.ttl")
    files = {
        "table": data / "genes.csv",
        "mapping": data / "genes-mapping.yaml",
        "ontologies": {"n": network},
    }
    metrics = client.run(SMALL_STUDY | files | {"features": ["table", "knowledge"]}, progress=False).metrics
    gains = metrics["knowledge"][0]["curve"][-1]["gain_over"]
    assert min(gains["table"], gains["shuffled"]) > 0.05


@pytest.mark.slow
def test_the_default_study_on_cleveland(run_job):
    metrics = read_metrics(run_job({"kind": "cohort-study", "table": "builtin:cleveland"}))
    assert len(metrics["results"]) == 2 * 8 * 5
    assert min(config["accuracy"] for config in metrics["results"] if config["features"] == "rdf2vec") >= 0.82
    assert metrics["selected"]["auc"] >= 0.91
    assert metrics["selected"]["screening"]["f2"] >= 0.86


@pytest.mark.slow
def test_the_papers_ontologies_run_from_the_example(client, datasets, tmp_path):
    for path in [
        *datasets.glob("cohorts/heart/heart_*.owl"),
        Path(__file__).parents[3] / "examples/heart-paper.yaml",
    ]:
        shutil.copy(path, tmp_path)
    metrics = client.run(tmp_path / "heart-paper.yaml", progress=False).metrics
    assert list(metrics["graphs"]) == ["small", "extended", "snomed"]
    assert min(config["auc"] for config in metrics["results"]) > 0.87
