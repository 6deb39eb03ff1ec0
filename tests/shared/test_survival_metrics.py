import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bioinfuse.shared.evaluation import survival
from bioinfuse.shared.evaluation.calibration import find_calibration_shift

PATIENTS = st.lists(st.tuples(st.integers(1, 8), st.booleans(), st.integers(0, 5)))


@given(PATIENTS)
def test_harrells_c_equals_the_count_over_all_pairs(patients):
    patients = [*patients, (1, True, 2), (9, False, 1)]
    pairs = [
        1 if risk > other_risk else 0.5 * (risk == other_risk)
        for time, event, risk in patients
        for other_time, other_event, other_risk in patients
        if event and (other_time > time or (other_time == time and not other_event))
    ]
    times, events, risks = np.array(patients, float).T
    assert survival.compute_concordance(times, events == 1, risks).harrell == pytest.approx(np.mean(pairs))


@given(PATIENTS)
def test_kaplan_meier_equals_scipys(patients):
    times, events, _ = np.array([*patients, (3, True, 0)], float).T
    expected = stats.ecdf(stats.CensoredData.right_censored(times, events == 0)).sf.evaluate(np.arange(10))
    np.testing.assert_allclose(
        survival.fit_kaplan_meier(times, events == 1).evaluate(np.arange(10)), expected
    )


@given(st.lists(st.floats(0.001, 0.999), min_size=1), st.floats(0.02, 0.98))
def test_the_calibration_shift_matches_the_observed_rate(probabilities, observed):
    probabilities = np.array(probabilities)
    odds = probabilities / (1 - probabilities) * np.exp(find_calibration_shift(probabilities, observed))
    ratio = np.exp(find_calibration_shift(probabilities, observed, log_hazard=True))
    assert [(odds / (1 + odds)).mean(), 1 - ((1 - probabilities) ** ratio).mean()] == pytest.approx(
        [observed] * 2, abs=1e-3
    )


@pytest.mark.slow
def test_metrics_equal_scikit_survivals(tmp_path):
    from benchmarks.cohorts import PEER_SCRIPT, find_peer_python, install_scikit_survival
    from benchmarks.harness import run_json

    if not find_peer_python():
        pytest.skip("scikit-survival needs python3.14 or python3.13 on the PATH")
    rng, grid = np.random.default_rng(0), np.linspace(2, 15, 8)
    risks, events = rng.normal(size=300).round(1), rng.random(300) < 0.6
    times, probabilities = (
        np.ceil(rng.exponential(10 / np.exp(risks))),
        1 - np.exp(-np.exp(risks)[:, None] * grid / 15),
    )
    np.savez(
        tmp_path / "a.npz", times=times, events=events, risks=risks, grid=grid, probabilities=probabilities
    )
    expected = run_json(install_scikit_survival(), "-P", PEER_SCRIPT, "metrics", tmp_path / "a.npz")
    brier = survival.integrate_over_time(
        survival.compute_brier_losses(times, events, probabilities, grid), grid
    ).mean()
    actual = [*survival.compute_concordance(times, events, risks, grid[-1]), brier]
    assert actual == pytest.approx([expected[name] for name in ("harrell", "uno", "brier")])
