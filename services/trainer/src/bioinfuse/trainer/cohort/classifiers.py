"""The estimators. Each imports its library when first used, and is stored without pickle.

They return scores as (rows, width): the log odds, the classes' log probabilities, or the log hazard ratio.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
from scipy.special import logit
lazy import skops.io
lazy import xgboost
lazy from safetensors import numpy as safetensors
lazy from sklearn.calibration import CalibratedClassifierCV
lazy from sklearn.exceptions import ConvergenceWarning
lazy from sklearn.neighbors import KNeighborsClassifier
lazy from sklearn.neural_network import MLPClassifier
lazy from sklearn.svm import SVC

from bioinfuse.shared.contracts.cohort import ClassifierName
from bioinfuse.trainer.cohort.centroids import fit_centroids
from bioinfuse.trainer.cohort.encoding import FloatArray, Matrix, OutcomeArray
from bioinfuse.trainer.cohort.features import DesignMatrix
from bioinfuse.trainer.cohort.laplace import fit_by_evidence
from bioinfuse.trainer.cohort.likelihoods import BinaryLikelihood, CoxLikelihood
from bioinfuse.trainer.cohort.penalized import fit_penalized

# KNN, SVM and MLP are slow on large tables, so they train on at most this many rows.
MAX_SUBSAMPLE_ROWS = 5_000
MAX_COX_EVIDENCE_FEATURES = 500
MIN_PROBABILITY = 1e-9


class Classifier(Protocol):
    def predict_scores(self, x: Matrix) -> FloatArray: ...

    def save(self, directory: Path) -> None: ...


@dataclass(frozen=True)
class LinearClassifier:
    weights: FloatArray  # (features + 1, width); the intercept is last

    def predict_scores(self, x: Matrix) -> FloatArray:
        return np.asarray(x @ self.weights[:-1] + self.weights[-1])

    def save(self, directory: Path) -> None:
        tensors = {"weights": np.ascontiguousarray(self.weights)}
        (directory / "logistic.safetensors").write_bytes(safetensors.save(tensors))

    @classmethod
    def load(cls, directory: Path, width: int) -> Self:
        return cls(
            safetensors.load((directory / "logistic.safetensors").read_bytes())["weights"].reshape(-1, width)
        )


@dataclass(frozen=True)
class XGBoostClassifier:
    booster: Any

    def predict_scores(self, x: Matrix) -> FloatArray:
        return np.asarray(self.booster.inplace_predict(x, predict_type="margin"), np.float64).reshape(
            x.shape[0], -1
        )

    def save(self, directory: Path) -> None:
        self.booster.save_model(directory / "xgboost.json")

    @classmethod
    def load(cls, directory: Path, width: int) -> Self:
        return cls(xgboost.Booster({"nthread": 1}, model_file=directory / "xgboost.json"))


@dataclass(frozen=True)
class SklearnClassifier:
    """A scikit-learn classifier."""

    estimator: Any
    width: int

    def predict_scores(self, x: Matrix) -> FloatArray:
        probabilities = np.zeros((x.shape[0], max(self.width, 2)))
        probabilities[:, self.estimator.classes_] = self.estimator.predict_proba(x)[
            :, : len(self.estimator.classes_)
        ]
        probabilities = probabilities.clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY)
        return np.asarray(logit(probabilities[:, 1:]) if self.width == 1 else np.log(probabilities))

    def save(self, directory: Path) -> None:
        skops.io.dump(self.estimator, directory / "estimator.skops")

    @classmethod
    def load(cls, directory: Path, width: int) -> Self:
        trusted = ["sklearn.calibration._CalibratedClassifier", "sklearn.calibration._SigmoidCalibration"]
        return cls(skops.io.load(directory / "estimator.skops", trusted=trusted), width)


def _fit_linear(design: DesignMatrix, seed: int) -> Classifier:
    likelihood = design.likelihood
    if not len(design.code_shape) and (
        isinstance(likelihood, BinaryLikelihood)
        or (isinstance(likelihood, CoxLikelihood) and design.x.shape[1] <= MAX_COX_EVIDENCE_FEATURES)
    ):
        return LinearClassifier(fit_by_evidence(design.x, likelihood, design.priors)[:, None])
    return LinearClassifier(fit_penalized(design, seed))


def _fit_centroids(design: DesignMatrix, seed: int) -> Classifier:
    return (
        LinearClassifier(fit_centroids(design, seed)) if len(design.code_shape) else _fit_linear(design, seed)
    )


def _fit_xgboost(design: DesignMatrix, seed: int) -> Classifier:
    is_large, labels = len(design.y) > 2_000, design.y.astype(np.float64)
    settings: dict[str, Any] = {
        "objective": "binary:logistic",
        "eta": 0.1,
        "max_depth": 5 if is_large else 3,
        "max_bin": 128 if is_large else 32,
        "subsample": 0.8,
        "colsample_bytree": 0.8 if is_large else 0.5,
        "monotone_constraints": (*design.directions.astype(int).tolist(), *[0] * len(design.code_shape)),
        "nthread": 1,
        "seed": seed,
    }
    round_count = 200 if is_large else 60
    if isinstance(design.likelihood, CoxLikelihood):
        # A negative label is censored. Ranks keep a time of 0 from being read as censored.
        labels = (np.unique(design.likelihood.times, return_inverse=True)[1] + 1.5 - design.y / 2) * (
            2 * design.y - 1
        )
        settings |= {
            "objective": "survival:cox",
            "base_score": 1,
            "eta": 0.05,
            "max_depth": 2 + is_large,
            "min_child_weight": 5,
        }
    elif design.likelihood.width > 1:
        settings |= {"objective": "multi:softprob", "num_class": design.likelihood.width, "eta": 0.2}
        round_count //= 2
    matrix = xgboost.DMatrix(design.x, labels, nthread=1)
    return XGBoostClassifier(xgboost.train(settings, matrix, num_boost_round=round_count))


def _subsample_rows(design: DesignMatrix, seed: int) -> tuple[FloatArray, OutcomeArray]:
    """Return at most `MAX_SUBSAMPLE_ROWS` rows by stratified sampling."""
    if len(design.y) <= MAX_SUBSAMPLE_ROWS:
        return design.x, design.y
    order = np.lexsort((np.random.default_rng(seed).random(len(design.y)), design.y))
    rows = order[np.linspace(0, len(order) - 1, MAX_SUBSAMPLE_ROWS).astype(int)]
    return design.x[rows], design.y[rows]


def _fit_knn(design: DesignMatrix, seed: int) -> Classifier:
    x, y = _subsample_rows(design, seed)
    neighbor_count = int(np.sqrt(2 * len(y) / max(design.likelihood.width, 2))) | 1
    return SklearnClassifier(
        KNeighborsClassifier(neighbor_count, algorithm="brute").fit(x, y), design.likelihood.width
    )


def _fit_svm(design: DesignMatrix, seed: int) -> Classifier:
    x, y = _subsample_rows(design, seed)
    all_rows = list(range(len(y)))
    folds = 3 if np.unique(y, return_counts=True)[1].min() >= 6 else [(all_rows, all_rows)]
    svm = SVC(gamma=0.25 / (x.var(axis=0).sum() or 1))
    return SklearnClassifier(
        CalibratedClassifierCV(svm, cv=folds, ensemble=False).fit(x, y), design.likelihood.width
    )


def _fit_mlp(design: DesignMatrix, seed: int) -> Classifier:
    x, y = _subsample_rows(design, seed)
    network = MLPClassifier((16,), solver="lbfgs", alpha=min(5, len(y) / 40), max_iter=50, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # max_iter is low on purpose
        return SklearnClassifier(network.fit(x, y), design.likelihood.width)


@dataclass(frozen=True)
class ClassifierSpec:
    fit: Callable[[DesignMatrix, int], Classifier]
    load: Callable[[Path, int], Classifier]
    accepts_sparse: bool = False
    stores_training_rows: bool = False  # the fitted classifier holds encoded training rows, or their means


CLASSIFIERS: dict[ClassifierName, ClassifierSpec] = {
    "logistic": ClassifierSpec(_fit_linear, LinearClassifier.load, accepts_sparse=True),
    "cox": ClassifierSpec(_fit_linear, LinearClassifier.load, accepts_sparse=True),
    "centroid": ClassifierSpec(
        _fit_centroids, LinearClassifier.load, accepts_sparse=True, stores_training_rows=True
    ),
    "xgboost": ClassifierSpec(_fit_xgboost, XGBoostClassifier.load),
    "svm": ClassifierSpec(_fit_svm, SklearnClassifier.load, stores_training_rows=True),
    "mlp": ClassifierSpec(_fit_mlp, SklearnClassifier.load),
    "knn": ClassifierSpec(_fit_knn, SklearnClassifier.load, stores_training_rows=True),
}
