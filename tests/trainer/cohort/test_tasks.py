"""The contract of every `PredictionTask`, on simulated patients with codes."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bioinfuse.client import JobFailed
from bioinfuse.shared.cohort import read_cohort
from bioinfuse.trainer.cohort.effects import compute_effects
from bioinfuse.trainer.cohort.model import ModelConfig
from bioinfuse.trainer.cohort.model_files import load_model, save_model
from bioinfuse.trainer.cohort.predictions import predict_patients
from bioinfuse.trainer.cohort.tasks import TASKS
from tests.support import cohorts

ALL_CLASSIFIERS = [(name, classifier) for name, task in TASKS.items() for classifier in task.classifiers]


def simulate_cohort(directory, outcome_type):
    path = cohorts.write_columns(directory / "t.csv", cohorts.simulate_columns(outcome_type))
    _, cohort = cohorts.draft_table(path, time="days" if outcome_type == "survival" else None)
    findings = cohorts.load_findings(cohort.mapping, cohorts.write_tree_ontology(directory / "o.obo"))
    return cohort, cohorts.build_grid(cohort, findings)


@pytest.mark.parametrize(("outcome_type", "classifier"), ALL_CLASSIFIERS)
def test_every_classifier_learns_round_trips_and_ignores_the_test_rows_outcomes(
    tmp_path, outcome_type, classifier
):
    cohort, grid = simulate_cohort(tmp_path, outcome_type)
    train, test = cohort.select_rows(slice(160)), cohort.select_rows(slice(160, None))
    model = grid.fit_config(ModelConfig("o", "knowledge", classifier), train, 0)
    assert model.task.compute_metrics(model.predict_records(test))[model.task.primary_metric] > max(
        0.6, 1 / max(model.task.width, 2) + 0.2
    )
    save_model(model, tmp_path / "model")
    blinded = replace(test, outcomes=test.outcomes[::-1], times=test.times[::-1])
    assert predict_patients(load_model(tmp_path / "model"), blinded) == predict_patients(model, test)
    np.testing.assert_allclose(
        model.predict_scores(test.select_rows(slice(1))), model.predict_scores(test)[:1], atol=1e-5
    )


def test_new_codes_act_through_their_ancestors_and_effects_add_up(tmp_path):
    cohort, grid = simulate_cohort(tmp_path, "binary")
    model = grid.fit_config(ModelConfig("o", "knowledge", "logistic"), cohort, 0)
    codes = [cohorts.get_leaf_id(branch, cohorts.LEAVES_PER_BRANCH - 1) for branch in (0, 1)]
    columns = {
        "sex": ["F"] * 5,
        "marker": [0.5] * 5,
        "signs": [*codes, "EX:7777", "EX:9999", cohorts.get_leaf_id(0, 0)],
    }
    new = read_cohort(cohorts.write_columns(tmp_path / "new.csv", columns), model.mapping)
    predictions = predict_patients(model, new)
    probabilities = predictions["probability"]
    assert probabilities[0] + 0.4 < probabilities[1]
    assert probabilities[3] == probabilities[4]
    assert "sign b number 59 (EX:2060) (+" in predictions["findings"][1]
    assert "through its ancestors: EX:2060" in predictions["warnings"][1]
    assert "unknown to the ontology, ignored: EX:7777" in predictions["warnings"][2]
    effects, code_effects = compute_effects(model, cohort, np.zeros(len(cohort), int))
    totals = effects.sum(axis=1) + code_effects["signs"].sum(axis=1) + model.classifier.weights[-1]
    np.testing.assert_allclose(totals, model.predict_scores(cohort)[:, 0], atol=1e-4)


@pytest.mark.parametrize("outcome_type", TASKS)
def test_a_study_reports_what_its_files_recompute_and_recalibrates(run_job, tmp_path, outcome_type):
    cohort, grid = simulate_cohort(tmp_path, outcome_type)
    other = cohorts.simulate_columns(outcome_type, seed=1)
    other["marker"] += 3  # the same patients' risks, on another site's scale
    other["patient_id"][:5] = cohort.ids.names[:5]
    test_table = cohorts.write_columns(tmp_path / "other.csv", other)
    files = {
        "table": tmp_path / "t.csv",
        "mapping": tmp_path / "mapping.yaml",
        "ontologies": tmp_path / "o.obo",
    }
    settings = {"folds": 3, "repeats": 2, "classifiers": "logistic", "subgroups": "marker"}
    output = run_job({"kind": "cohort-study", "test_tables": test_table} | files | settings)
    metrics, task = json.loads((output / "metrics.json").read_text()), grid.task
    assert (metrics["knowledge"][0]["helped"], metrics["knowledge"][0]["release"]) == (
        True,
        "ex/releases/2026-03-01",
    )
    assert (metrics["test_tables"][0]["rows"], len(metrics["subgroups"])) == (235, 6)
    assert "ex/releases/2026-03-01" in (output / "report.html").read_text()
    predictions = pd.read_csv(output / "predictions.csv")
    assert (list(predictions["patient_id"]), set(predictions["fold"])) == (cohort.ids.names, {1, 2, 3})
    repeats = pd.read_csv(output / "predictions-all-repeats.csv")
    for name in ("outcome", "prediction") if outcome_type == "multiclass" else ():
        repeats[name] = repeats[name].map(task.classes.index)
    parts = repeats.select_dtypes("number").groupby(["repeat"] if task.pooled_metrics else ["repeat", "fold"])
    scores = pd.DataFrame(
        task.compute_metrics({n: part[n].to_numpy() for n in part}) for _, part in parts
    ).mean()
    assert [scores[name] for name in task.grid_metrics] == pytest.approx(
        [metrics["selected"][name] for name in task.grid_metrics]
    )
    recalibrated = run_job({"kind": "recalibrate", "model": output / "model", "table": test_table})
    results = json.loads((recalibrated / "metrics.json").read_text())
    assert results["after"]["brier"] < results["before"]["brier"]
    assert results["after"]["observed_expected_ratio"] == pytest.approx(
        1, abs=0.1 if task.width > 1 else 0.001
    )


def test_a_test_table_of_training_patients_is_refused(run_job, tmp_path):
    simulate_cohort(tmp_path, "binary")
    later = cohorts.simulate_columns("binary") | {"marker": np.zeros(240)}
    spec = {"kind": "cohort-study", "table": tmp_path / "t.csv", "mapping": tmp_path / "mapping.yaml"}
    with pytest.raises(JobFailed, match=r"later\.csv: every patient is also in t\.csv"):
        run_job(spec | {"test_tables": cohorts.write_columns(tmp_path / "later.csv", later)})


def test_whether_a_value_is_missing_is_a_feature(tmp_path):
    columns = cohorts.simulate_columns("binary")
    noise = np.random.default_rng(1).normal(size=240).round(2).astype(str)
    path = cohorts.write_columns(
        tmp_path / "t.csv",
        {"lactate": np.where(columns["y"], noise, ""), "y": columns["y"], "sex": columns["sex"]},
    )
    _, cohort = cohorts.draft_table(path, keep=["lactate"])
    model = cohorts.build_grid(cohort, cohorts.load_findings(cohort.mapping)).fit_config(
        ModelConfig("o", "table", "logistic"), cohort, 0
    )
    assert model.task.compute_metrics(model.predict_records(cohort))["auc"] == 1


@pytest.mark.parametrize("outcome_type", TASKS)
def test_a_table_of_only_codes_trains_and_explains(tmp_path, outcome_type):
    columns = {
        name: values
        for name, values in cohorts.simulate_columns(outcome_type).items()
        if name not in ("sex", "marker")
    }
    _, cohort = cohorts.draft_table(
        cohorts.write_columns(tmp_path / "t.csv", columns), time="days" if "days" in columns else None
    )
    grid = cohorts.build_grid(
        cohort, cohorts.load_findings(cohort.mapping, cohorts.write_tree_ontology(tmp_path / "o.obo"))
    )
    for classifier in grid.task.list_default_classifiers(cohort):
        model = grid.fit_config(ModelConfig("o", "knowledge", classifier), cohort, 0)
        assert "(EX:" in predict_patients(model, cohort)["findings"][0]


def test_a_study_stops_at_a_mapped_follow_up_time(run_job, tmp_path):
    table = cohorts.write_columns(tmp_path / "t.csv", cohorts.simulate_columns("survival"))
    lines = ["outcome: {column: y, positive: 1, negative: 0}", "columns: {days: {type: number}}"]
    mapping = cohorts.write_lines(tmp_path / "mapping.yaml", lines)
    with pytest.raises(JobFailed, match=r'Column "days": it is a follow-up time.*keep: \["days"\]'):
        run_job({"kind": "cohort-study", "table": table, "mapping": mapping})


def test_brier_scores_are_undefined_past_the_end_of_follow_up(tmp_path):
    cohort, grid = simulate_cohort(tmp_path, "survival")
    model = grid.fit_config(ModelConfig("o", "table", "cox"), cohort, 0)
    end = model.task.horizon / 2
    truncated = replace(
        cohort, times=cohort.times.clip(max=end), outcomes=cohort.outcomes * (cohort.times < end)
    )
    for table, is_undefined in ((cohort, False), (truncated, True)):
        metrics = model.task.compute_metrics(model.predict_records(table))
        assert np.isnan([metrics["brier"], metrics["integrated_brier"]]).tolist() == [is_undefined] * 2
        assert metrics["c_index"] > 0.6
