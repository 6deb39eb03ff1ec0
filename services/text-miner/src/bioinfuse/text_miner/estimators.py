"""The kernels as scikit-learn estimators. `X` is a list of `PairGraph`s."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from bioinfuse.shared.errors import InputError
from bioinfuse.text_miner.corpus.pairs import PairGraph
from bioinfuse.text_miner.extractors.kernel.svm_models import build_problem
from bioinfuse.text_miner.kernels import FEATURE_EXTRACTORS, compute_gram


def _validate_kernel(kernel: str) -> str:
    if kernel not in FEATURE_EXTRACTORS:
        raise InputError(f'There is no kernel "{kernel}". Choose one of {", ".join(FEATURE_EXTRACTORS)}.')
    return kernel


class GraphKernel(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Transforms pairs into kernel values against the fitted pairs, for `SVC(kernel="precomputed")`."""

    def __init__(self, kernel: str = "path", *, mark_genes: bool = True) -> None:
        self.kernel = kernel
        self.mark_genes = mark_genes

    def fit(self, X: Sequence[PairGraph], y: Any = None) -> Self:
        self.pairs_ = list(X)
        return self

    def fit_transform(self, X: Sequence[PairGraph], y: Any = None) -> NDArray[np.float32]:
        return compute_gram(_validate_kernel(self.kernel), self.fit(X).pairs_, mark_genes=self.mark_genes)

    def transform(self, X: Sequence[PairGraph]) -> NDArray[np.float32]:
        check_is_fitted(self)
        return compute_gram(_validate_kernel(self.kernel), list(X), self.pairs_, self.mark_genes)


class GraphSVC(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A binary kernel SVM. Only `nh` builds a Gram matrix, on up to 45,000 pairs."""

    def __init__(self, kernel: str = "path", *, C: float = 1.0, mark_genes: bool = True) -> None:
        self.kernel = kernel
        self.C = C
        self.mark_genes = mark_genes

    def fit(self, X: Sequence[PairGraph], y: Any) -> Self:
        check_consistent_length(X, y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) != 2 or not self.C > 0:
            raise InputError(f"Expected two classes and C above 0; found {len(self.classes_)} and {self.C}.")
        problem = build_problem(_validate_kernel(self.kernel), list(X), self.mark_genes)
        self.svm_ = problem.fit_model(np.arange(len(X)), labels == 1, np.full(len(X), self.C, np.float32))
        return self

    def decision_function(self, X: Sequence[PairGraph]) -> NDArray[np.float32]:
        check_is_fitted(self)
        return self.svm_.compute_margins(self.kernel, list(X), self.mark_genes)

    def predict(self, X: Sequence[PairGraph]) -> Any:
        return self.classes_[(self.decision_function(X) > 0).astype(int)]
