from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

from bioinfuse.shared.contracts.literature import TrainingSettings
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.evaluation.metrics import compute_auc
from bioinfuse.text_miner.corpus.samples import Samples, assign_folds
from bioinfuse.text_miner.corpus.storage import CorpusMetadata
from bioinfuse.text_miner.estimators import GraphKernel, GraphSVC
from bioinfuse.text_miner.extractors.kernel.evaluation import compute_scores, evaluate_kernel
from bioinfuse.text_miner.extractors.kernel.model import Model, fit_calibration
from bioinfuse.text_miner.extractors.kernel.model_selection import train_final_model
from bioinfuse.text_miner.extractors.kernel.svm_models import SvmModel, build_problem
from bioinfuse.text_miner.extractors.kernel.training import OutOfFoldPredictions, SvmTrainer
from bioinfuse.text_miner.kernels import FEATURE_EXTRACTORS, compute_gram, iter_feature_chunks
from bioinfuse.text_miner.kernels.cues import count_signals
from bioinfuse.text_miner.kernels.features import build_matrix
from bioinfuse.text_miner.knowledge import KnowledgeBase
from bioinfuse.text_miner.normalization.genes import GeneTable


@pytest.fixture(scope="module")
def samples(synthetic_pairs):
    return Samples(synthetic_pairs)


@pytest.mark.parametrize("kernel", FEATURE_EXTRACTORS)
def test_solvers_match_liblinear_and_the_stored_model(samples, kernel, tmp_path):
    if kernel == "nh":
        values, vectors = np.linalg.eigh(compute_gram(kernel, samples.graphs).astype(float))
        matrix = vectors * np.sqrt(values.clip(0))
    else:
        matrix = build_matrix(iter_feature_chunks(kernel, samples.graphs))[0]
    train, all_rows = np.arange(200), np.arange(len(samples))
    expected = LinearSVC(C=0.5, tol=1e-6).fit(matrix[train], samples.labels[train]).decision_function(matrix)
    problem = build_problem(kernel, samples.graphs)
    training_set = (train, samples.labels[train], np.full(200, 0.5, "f"))
    margins = problem.compute_margins(*training_set, all_rows)
    assert np.abs(margins - expected).max() < 0.12
    problem.fit_model(*training_set).save(tmp_path / "machine")
    assert SvmModel.load(tmp_path / "machine").compute_margins(kernel, samples.graphs, True) == pytest.approx(
        margins, abs=1e-3
    )


def test_the_approximate_nh_learns_as_well_as_the_exact(samples):
    exact, approximate = (
        compute_auc(
            samples.labels,
            SvmTrainer(
                build_problem("nh", samples.graphs, exact_nh_limit=limit),
                samples,
                samples.assign_groups("article"),
            )
            .cross_validate(5)
            .margins,
        )
        for limit in (10**6, 0)
    )
    assert approximate > exact - 0.01 > 0.9


@given(st.lists(st.tuples(st.integers(0, 12), st.booleans()), min_size=1), st.integers(2, 10))
def test_folds_never_split_groups_and_each_has_a_positive(rows, folds):
    groups, labels = map(np.array, zip(*rows, (20, True), (21, True), strict=True))
    fold_ids = assign_folds(groups, labels, folds, 0)
    assert len(set(zip(groups, fold_ids, strict=True))) == len(set(groups))
    assert set(fold_ids[labels]) == set(fold_ids) == set(range(min(folds, len(set(groups[labels])))))


@pytest.mark.parametrize("by_pair", [False, True])
def test_test_fold_labels_do_not_affect_its_predictions(samples, by_pair):
    problem, groups = build_problem("path", samples.graphs), samples.assign_groups("article")
    train, test = np.flatnonzero(groups > 5), np.flatnonzero(groups <= 5)
    flipped = Samples(
        [replace(p, label=p.label != (g <= 5)) for p, g in zip(samples.pairs, groups, strict=True)]
    )
    original, other = (
        SvmTrainer(problem, labelled, groups, by_pair=by_pair) for labelled in (samples, flipped)
    )
    assert original.tune_hyperparameters(train) == other.tune_hyperparameters(train)
    assert (original.compute_margins(train, 1, test) == other.compute_margins(train, 1, test)).all()


def test_shuffled_labels_score_at_chance(samples):
    labels = np.random.default_rng(0).permutation(samples.labels)
    shuffled = Samples(
        [replace(pair, label=label) for pair, label in zip(samples.pairs, labels, strict=True)]
    )
    assert evaluate_kernel("path", shuffled, TrainingSettings(folds=5))[0]["auc"] == pytest.approx(
        0.5, abs=0.1
    )


def test_negatives_are_sampled_to_the_ratio(samples):
    imbalanced = Samples([replace(pair, label=row < 10) for row, pair in enumerate(samples.pairs)])
    assert [len(imbalanced.sample_rows(ratio, 0)) for ratio in (3, 10, 100, None)] == [
        40,
        110,
        len(imbalanced),
        len(imbalanced),
    ]
    with pytest.raises(InputError, match="interacting pairs in 1 of the articles"):
        Samples([replace(pair, label=row < 1) for row, pair in enumerate(samples.pairs)]).check_trainable(
            "article"
        )


def test_article_recall_pools_sentences_and_counts_unreachable_gold_pairs(synthetic_pairs):
    twice = [replace(synthetic_pairs[0], basis="relations", label=True)] * 2
    pairs = Samples([*twice, replace(twice[0], document="other", label=False)])
    predictions = np.array([False, True, False])
    metrics = compute_scores(
        pairs, OutOfFoldPredictions(predictions.astype("f"), predictions, np.zeros(3, int)), missed_count=3
    )
    assert (metrics["recall"], metrics["article_pairs"]["recall"]) == (0.5, 0.25)


def test_scores_are_calibrated_to_the_corpus_prevalence():
    rng = np.random.default_rng(0)
    labels = rng.random(40_000) < 0.03
    margins = (rng.normal(size=len(labels)) + 1.5 * labels).astype("f")
    sampled = labels | (rng.random(len(labels)) < 0.09)
    slope, intercept = fit_calibration(labels[sampled], margins[sampled], labels.mean())
    assert np.mean(1 / (1 + np.exp(-slope * margins - intercept))) == pytest.approx(labels.mean(), rel=0.05)


@pytest.mark.parametrize(
    "estimator", [GraphSVC("path"), make_pipeline(GraphKernel("wl"), SVC(kernel="precomputed"))]
)
def test_estimators_work_in_scikit_learn(samples, estimator):
    labels = np.where(samples.labels, "yes", "no")
    assert (
        cross_val_score(
            estimator,
            samples.graphs,
            labels,
            groups=samples.assign_groups("article"),
            cv=GroupKFold(3),
        ).mean()
        > 0.85
    )


def test_final_model_excludes_noisy_labels(samples):
    """The knowledge base here lacks two thirds of the pairs with all five signals."""
    findings = [count_signals(graph) == 5 and row % 3 > 0 for row, graph in enumerate(samples.graphs)]
    incomplete = Samples(
        [replace(p, label=p.label and not new) for p, new in zip(samples.pairs, findings, strict=True)]
    )
    out_of_fold = evaluate_kernel(
        "path", incomplete, TrainingSettings(folds=3, negatives_per_positive="all")
    )[1]
    recalls = []
    for settings in (TrainingSettings(folds=3, clean_labels=False), TrainingSettings(folds=3)):
        model_settings, svm, *_ = train_final_model(
            "path", incomplete, out_of_fold, 0.1, CorpusMetadata("", ""), settings, 0
        )
        recalls.append(
            Model(model_settings, svm, GeneTable(), KnowledgeBase())
            .predict(samples.pairs)[1][findings]
            .mean()
        )
    assert recalls[1] > 0.95 > recalls[0] + 0.1


def test_grakel_kernel_is_cross_validated(samples):
    pytest.importorskip("grakel.kernels", reason="GraKeL is optional and not installed")
    assert evaluate_kernel("grakel:VertexHistogram", samples, TrainingSettings(folds=3))[0]["auc"] > 0.6
