import runpy
from pathlib import Path

import numpy as np
import pytest

from benchmarks.knowledge import compute_mean_aucs, invert_risks
from bioinfuse.shared.cohort import read_cohort, read_mapping
from bioinfuse.shared.contracts.cohort import CrossValidationSettings
from bioinfuse.shared.evaluation.metrics import compute_auc
from bioinfuse.trainer.cohort import learning_curve
from bioinfuse.trainer.cohort.classifiers import CLASSIFIERS
from bioinfuse.trainer.cohort.features import FEATURE_SETS, TrainingData
from bioinfuse.trainer.cohort.folds import generate_splits
from bioinfuse.trainer.cohort.knowledge import shuffle_findings
from bioinfuse.trainer.cohort.model_selection import train_model
from tests.support.cohorts import build_grid, create_task, load_cleveland, load_findings, load_heart_mapping

COHORT = load_cleveland()
TASK = create_task(COHORT)
FINDINGS = load_findings(load_heart_mapping())


@pytest.mark.parametrize(("row_count", "target"), [(20, 0.89), (50, 0.905)])
def test_knowledge_improves_auc_on_small_training_sets(row_count, target):
    scores = compute_mean_aucs(COHORT, {"real": FINDINGS}, row_count, draws=30)
    assert scores["real"] >= target > scores["table"]


def test_inverted_risks_lose_influence_as_training_size_grows():
    few, many = (
        compute_mean_aucs(COHORT, {"wrong": invert_risks(FINDINGS)}, row_count, draws=20)
        for row_count in (10, 150)
    )
    assert few["table"] - few["wrong"] > 0.03
    assert abs(many["table"] - many["wrong"]) < 0.005


def test_cleveland_model_generalizes_to_hungary(datasets):
    hungary = read_cohort(datasets / "cohorts/heart/processed.hungarian.data", COHORT.mapping, outcomes=True)
    model = train_model(build_grid(COHORT, FINDINGS), COHORT, seed=0)
    assert compute_auc(hungary.outcomes, model.predict_scores(hungary)[:, 0]) >= 0.90


def build_knowledge_design(findings):
    grid = build_grid(COHORT, findings)
    return FEATURE_SETS["knowledge"](
        TrainingData.from_cohort(grid.layout, COHORT, TASK.create_likelihood(COHORT)),
        grid.resources_by_ontology["o"],
    )


def test_xgboost_obeys_the_stated_directions():
    design = build_knowledge_design(FINDINGS)
    classifier = CLASSIFIERS["xgboost"].fit(design, 0)
    assert np.count_nonzero(design.directions) > 15
    for step in np.diag(design.directions):
        assert (classifier.predict_scores(design.x + step) >= classifier.predict_scores(design.x)).all()


def test_constraints_that_the_rows_contradict_are_dropped():
    assert np.count_nonzero(build_knowledge_design(invert_risks(FINDINGS)).directions) <= 3


def test_shuffling_permutes_findings():
    before, after = (
        [f.term for f in findings.list_linked_findings()]
        for findings in (FINDINGS, shuffle_findings(FINDINGS, np.random.default_rng(0)))
    )
    assert before != after
    assert sorted(before) == sorted(after)


def compute_curve(cohort, findings, sizes):
    points, scorer = [], learning_curve.CurveScorer(TASK, cohort, {"o": findings})
    for index, split in enumerate(
        generate_splits(TASK, cohort, CrossValidationSettings(folds=5, repeats=2, seed=0))
    ):
        points += scorer.score_training_sizes(
            cohort.select_rows(split.train), cohort.select_rows(split.test), sizes, index, 0
        )
    return learning_curve.aggregate_curve_scores(TASK, points, folds=5)


def test_a_simulated_pathway_beats_the_plain_table_and_a_shuffled_network(tmp_path):
    simulate_cohort = runpy.run_path(Path(__file__).parents[3] / "examples/data/simulate_genes.py")[
        "simulate_cohort"
    ]
    simulate_cohort(tmp_path, patients=400, seed=1)
    cohort = read_cohort(tmp_path / "genes.csv", read_mapping(tmp_path / "genes-mapping.yaml"), outcomes=True)
    gains = compute_curve(cohort, load_findings(cohort.mapping, tmp_path / "genes-network.ttl"), [50, 320])
    assert gains[0].gain["table"].low > 0
    assert gains[0].gain["shuffled"].low > 0
    assert "helped" in learning_curve.describe_curve(TASK, gains)


def test_inverted_risks_give_no_measurable_gain():
    assert "no measurable gain." in learning_curve.describe_curve(
        TASK, compute_curve(COHORT, invert_risks(FINDINGS), [20, 242])
    )
