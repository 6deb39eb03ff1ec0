import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as reference

from bioinfuse.shared.evaluation.intervals import (
    compute_bootstrap_intervals,
    compute_fold_interval,
    compute_wilson_interval,
)
from bioinfuse.shared.evaluation.metrics import ConfusionMatrix, compute_auc, write_metrics


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5))))
def test_scores_equal_scikit_learns(pairs):
    truth, scores = np.array([*pairs, (0, 1), (1, 3)]).T
    counts = ConfusionMatrix.from_predictions(truth, scores > 2)
    assert compute_auc(truth, scores) == pytest.approx(reference.roc_auc_score(truth, scores))
    assert counts.compute_f_score(2) == pytest.approx(reference.fbeta_score(truth, scores > 2, beta=2))
    assert counts.weighted_f1 == pytest.approx(reference.f1_score(truth, scores > 2, average="weighted"))


def test_wilson_equals_scipys():
    actual, expected = (
        compute_wilson_interval(0.9, 20),
        stats.binomtest(18, 20).proportion_ci(method="wilson"),
    )
    assert (actual.low, actual.high) == pytest.approx(tuple(expected), abs=1e-4)


def test_fold_interval_width_has_a_lower_bound_under_repeats():
    scores = np.tile([0.7, 0.9], 500)
    assert compute_fold_interval(scores, fold_count=5).high == pytest.approx(0.8 + 1.96 * 0.1 / 2, abs=0.001)


def test_copies_of_a_patient_do_not_narrow_the_bootstrap():
    values = np.random.default_rng(0).random(30)
    once = compute_bootstrap_intervals(lambda rows: {"mean": values[rows].mean()}, range(30))["mean"]
    copied = compute_bootstrap_intervals(
        lambda rows: {"mean": values[rows % 30].mean()}, np.arange(300) % 30
    )["mean"]
    assert (copied.low, copied.high) == pytest.approx((once.low, once.high))


def test_undefined_scores_are_written_as_null(tmp_path):
    write_metrics(tmp_path, {"auc": compute_auc([1, 1], [0.2, 0.4]), "rows": np.int64(2), "x": math.inf})
    assert json.loads((tmp_path / "metrics.json").read_text()) == {"auc": None, "rows": 2, "x": None}
