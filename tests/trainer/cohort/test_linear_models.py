import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression

from bioinfuse.trainer.cohort.laplace import find_posterior_mode
from bioinfuse.trainer.cohort.likelihoods import BinaryLikelihood, CoxLikelihood, SoftmaxLikelihood
from bioinfuse.trainer.cohort.penalized import fit_ridge


@pytest.mark.parametrize("columns", [5, 90])
def test_the_mode_equals_scikit_learns_with_few_columns_or_many(columns):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, columns))
    y = (rng.logistic(size=40) < x[:, 0]).astype(np.int8)
    _, actual = find_posterior_mode(
        x, BinaryLikelihood(y), np.zeros(columns), np.full(columns, 0.5), start=np.full(columns, 3.0)
    )
    expected = LogisticRegression(alpha=4, fit_intercept=False, tol=1e-8).fit(x, y).coef_[0]
    np.testing.assert_allclose(actual, expected, atol=2e-3)


def test_the_evidence_equals_the_integral():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 1))
    y = (rng.logistic(size=200) < x[:, 0]).astype(np.int8)
    weights = np.linspace(-3, 5, 801)
    likelihoods = expit((2 * y[:, None] - 1) * x * weights).prod(axis=0)
    integral = (likelihoods * norm.pdf(weights, 0.5, 0.8)).sum() * 0.01
    evidence, _ = find_posterior_mode(
        x, BinaryLikelihood(y), np.array([0.5]), np.array([0.8]), start=np.zeros(1)
    )
    assert evidence == pytest.approx(np.log(integral), abs=0.05)


def test_sparse_softmax_ridge_equals_scikit_learns():
    rng = np.random.default_rng(0)
    x = sparse.random_array((90, 30), density=0.2, rng=rng, format="csr")
    y = (x @ rng.normal(size=(30, 3)) + rng.gumbel(size=(90, 3))).argmax(axis=1)
    prior_sd = np.append(np.full(30, 0.5), 0)
    actual = fit_ridge(x, SoftmaxLikelihood(y, 3), np.zeros(31), prior_sd, np.zeros((31, 3)), 1e-12)
    expected = LogisticRegression(alpha=4, fit_intercept=False, tol=1e-8).fit(x, y).coef_.T
    np.testing.assert_allclose(actual[:-1], expected, atol=1e-3)


def test_both_cox_solvers_maximize_the_partial_likelihood_with_ties():
    rng = np.random.default_rng(0)
    x, events = rng.normal(size=(80, 3)), (rng.random(80) < 0.7).astype(np.int16)
    times = np.ceil(rng.exponential(5 / np.exp(x[:, 0])))

    def compute_loss(weights):
        terms = [
            x[i] @ weights - np.log(np.exp(x[times >= times[i]] @ weights).sum())
            for i in np.flatnonzero(events)
        ]
        return weights @ weights / 2 - sum(terms)

    expected, likelihood = minimize(compute_loss, np.zeros(3)).x, CoxLikelihood(events, times)
    _, by_newton = find_posterior_mode(x, likelihood, np.zeros(3), np.ones(3), np.zeros(3))
    by_lbfgs = fit_ridge(x, likelihood, np.zeros(4), np.ones(4), np.zeros((4, 1)), 1e-12)[:-1, 0]
    np.testing.assert_allclose([by_newton, by_lbfgs], [expected, expected], atol=2e-3)
