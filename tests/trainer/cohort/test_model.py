from dataclasses import replace

import numpy as np
import pytest

from bioinfuse.shared.cohort import read_cohort
from bioinfuse.shared.contracts.cohort import METHODS, CrossValidationSettings
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.evaluation.metrics import compute_auc
from bioinfuse.trainer.cohort import audit
from bioinfuse.trainer.cohort.effects import compute_effects, compute_occlusion_effects
from bioinfuse.trainer.cohort.encoding import FeatureLayout
from bioinfuse.trainer.cohort.features import FEATURE_SETS, NodeVectors
from bioinfuse.trainer.cohort.folds import generate_splits
from bioinfuse.trainer.cohort.model_files import load_model, save_model
from bioinfuse.trainer.cohort.model_selection import train_model
from bioinfuse.trainer.cohort.predictions import predict_patients
from bioinfuse.trainer.cohort.tasks.binary import BinaryTask
from bioinfuse.trainer.cohort.validation import score_fold
from tests.support.cohorts import CLEVELAND_LINES, build_grid, load_cleveland, load_findings, write_lines

COHORT = load_cleveland()
FINDINGS = load_findings(COHORT.mapping)
NODES = list(filter(None, FeatureLayout.from_mapping(COHORT.mapping).list_value_nodes()))
NODE_ROWS = {node: row for row, node in enumerate(NODES)}
VECTORS = dict.fromkeys(
    METHODS, NodeVectors(NODE_ROWS, np.random.default_rng(0).normal(size=(len(NODES), 32)))
)
CLASSIFIERS = BinaryTask.classifiers
TRAIN, TEST = COHORT.select_rows(slice(150)), COHORT.select_rows(slice(150, None))
ALL_COMBINATIONS = [
    *((name, "logistic") for name in FEATURE_SETS),
    *(("knowledge", name) for name in CLASSIFIERS),
]


def train_test_model(features="knowledge", classifier="logistic", cohort=TRAIN):
    return train_model(build_grid(cohort, FINDINGS, [features], [classifier], VECTORS), cohort, seed=0)


@pytest.mark.parametrize(("features", "classifier"), dict.fromkeys(ALL_COMBINATIONS))
def test_every_config_fits_round_trips_and_scores_rows_independently(tmp_path, features, classifier):
    model = train_test_model(features, classifier)
    scores = model.predict_scores(TEST)
    assert compute_auc(TEST.outcomes, scores[:, 0]) > 0.83
    save_model(model, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert predict_patients(loaded, TEST) == predict_patients(model, TEST)
    assert loaded.predict_scores(TEST.select_rows(slice(1))) == pytest.approx(scores[:1])


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_every_classifier_fits_one_patient_of_each_outcome(classifier):
    assert np.isfinite(
        train_test_model("distance-rdf2vec", classifier, COHORT.select_rows(slice(2))).predict_scores(TEST)
    ).all()


def test_a_test_folds_outcomes_change_none_of_its_predictions():
    grid = build_grid(COHORT, FINDINGS, list(FEATURE_SETS), vectors=VECTORS)
    split = generate_splits(grid.task, COHORT, CrossValidationSettings(folds=3, repeats=1, seed=0))[0]
    outcomes = COHORT.outcomes.copy()
    outcomes[split.test] ^= 1
    real, changed = (score_fold(grid, c, split, 0) for c in (COHORT, replace(COHORT, outcomes=outcomes)))
    assert real.predictions == changed.predictions
    for (_, before), (_, after) in zip(real.config_scores, changed.config_scores, strict=True):
        assert before["auc"] + after["auc"] == pytest.approx(1)


def test_xgboost_is_selected_for_nonlinear_outcome():
    rng = np.random.default_rng(0)
    outcomes = ((COHORT.levels[:, 1] == 1) ^ (COHORT.levels[:, 2] == 3) ^ (rng.random(303) < 0.05)).astype(
        np.int8
    )
    cohort = replace(COHORT, outcomes=outcomes)
    assert (
        train_model(build_grid(cohort, FINDINGS, classifiers=list(CLASSIFIERS)), cohort, 0).config.classifier
        == "xgboost"
    )


@pytest.mark.parametrize("features", ["knowledge", "table+rdf2vec", "node2vec"])
def test_linear_effects_equal_occlusion_effects(features):
    model, classes = train_test_model(features), np.zeros(len(TEST), int)
    np.testing.assert_allclose(
        compute_effects(model, TEST, classes)[0],
        compute_occlusion_effects(model, model.encoder.encode(TEST), None, classes)[0],
        atol=1e-6,
    )


def test_prediction_uses_ontology_labels_and_warns_of_out_of_range_values(tmp_path):
    save_model(train_test_model(), tmp_path / "model")
    model = load_model(tmp_path / "model")
    patient = "140,male,non-anginal,130,240,0,normal,150,0,1,flat,,reversible defect,"
    columns = predict_patients(
        model, read_cohort(write_lines(tmp_path / "t.csv", [CLEVELAND_LINES[0], patient]), model.mapping)
    )
    assert "reversible perfusion defect (+" in columns["findings"][0]
    assert columns["warnings"] == ["age 140 is outside the training range 29 to 71; missing: ca"]


def test_a_damaged_model_is_refused(tmp_path):
    save_model(train_test_model(), tmp_path / "model")
    (tmp_path / "model/features.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match="damaged"):
        load_model(tmp_path / "model")


@pytest.mark.parametrize("leak", ["none", "order", "category", "gaps"])
def test_leaking_column_is_detected(leak):
    cohort = load_cleveland()
    if leak == "order":
        cohort.numbers[:, 0] -= 40 * cohort.outcomes
    elif leak == "category":
        cohort.levels[:, 2] = np.where(cohort.outcomes, 1, np.arange(303) % 2 * 2)
    elif leak == "gaps":
        cohort.numbers[cohort.outcomes == 0, 4], cohort.levels[cohort.outcomes == 0, 4] = np.nan, -1
    leaking_columns = [
        column.name for column in audit.find_leaking_columns(audit.summarize_columns(cohort), cohort)
    ]
    assert leaking_columns == {"none": [], "order": ["age"], "category": ["cp"], "gaps": ["chol"]}[leak]
