"""The stored model: the selected kernel's SVM, its calibration, gene names and known pairs."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, logit
lazy from sklearn.linear_model import LogisticRegression

from bioinfuse.text_miner.corpus.pairs import Pair
from bioinfuse.text_miner.corpus.samples import assign_bags
from bioinfuse.text_miner.extractors.base import ParserVersion, RelationExtractor
from bioinfuse.text_miner.extractors.kernel.svm import Floats
from bioinfuse.text_miner.extractors.kernel.svm_models import SvmModel
from bioinfuse.text_miner.extractors.kernel.training import pool_margins
from bioinfuse.text_miner.extractors.predictions import PairLabel
from bioinfuse.text_miner.kernels.statements import read_statement
from bioinfuse.text_miner.knowledge import KnowledgeBase
from bioinfuse.text_miner.normalization.genes import GeneTable

MIN_SLOPE = 0.01
SVM_FILE = "machine.safetensors"


@dataclass(frozen=True)
class ModelSettings:
    kernel: str
    mark_genes: bool
    by_pair: bool
    parser: str
    parser_version: str
    cost: float
    threshold: float  # on the margin
    slope: float
    intercept: float
    reads_statements: bool = False  # False in format 1, whose models predict no type or assertion


@dataclass(frozen=True)
class Model(RelationExtractor):
    settings: ModelSettings
    svm: SvmModel
    genes: GeneTable
    knowledge: KnowledgeBase

    def predict(self, pairs: Sequence[Pair]) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """Return each pair's probability and prediction. `pairs` must contain whole documents."""
        settings = self.settings
        margins = self.svm.compute_margins(
            settings.kernel, [pair.graph for pair in pairs], settings.mark_genes
        )
        if settings.by_pair:
            margins = pool_margins(margins, assign_bags(pairs))
        return self.compute_probability(margins), margins > settings.threshold

    def compute_probability(self, margins: ArrayLike) -> NDArray[np.float64]:
        return np.asarray(expit(self.settings.slope * np.asarray(margins, float) + self.settings.intercept))

    @property
    def parser(self) -> ParserVersion:
        return ParserVersion(self.settings.parser, self.settings.parser_version)

    @property
    def threshold(self) -> float:
        return float(self.compute_probability(self.settings.threshold))

    @property
    def resolves_pronouns(self) -> bool:
        return self.settings.reads_statements

    def label_pairs(self, pairs: Sequence[Pair]) -> list[PairLabel]:
        """The SVM decides whether the genes interact, and the statement rules give the rest."""
        labels = []
        for pair, score, is_positive in zip(
            pairs, *(values.tolist() for values in self.predict(pairs)), strict=True
        ):
            if not self.settings.reads_statements:
                labels.append(PairLabel(score, is_positive, "associated", "", "", False))
                continue
            statement = read_statement(pair.graph)
            has_subject = statement.type != "binds" and (statement.actor or statement.sign)
            subject = pair.genes[statement.actor < 0] if has_subject else ""
            is_positive &= statement.assertion == "asserted"
            labels.append(
                PairLabel(score, is_positive, statement.type, subject, statement.assertion, statement.has_cue)
            )
        return labels

    def save(self, directory: Path) -> None:
        self._save_common_files(directory, {"extractor": "kernel", **asdict(self.settings)})
        self.svm.save(directory / SVM_FILE)

    @classmethod
    def load(
        cls, directory: Path, settings: dict[str, Any], genes: GeneTable, knowledge: KnowledgeBase
    ) -> Self:
        return cls(ModelSettings(**settings), SvmModel.load(directory / SVM_FILE), genes, knowledge)


def fit_calibration(labels: NDArray[np.bool_], margins: Floats, prevalence: float) -> tuple[float, float]:
    """Return Platt's slope and intercept, with the intercept corrected to the corpus's `prevalence`."""

    regression = LogisticRegression().fit(margins[:, None].astype(float), labels)
    if regression.coef_[0, 0] < MIN_SLOPE:  # no signal: keep the base rate and the margins' order
        return MIN_SLOPE, float(logit(prevalence))
    return float(regression.coef_[0, 0]), float(
        regression.intercept_[0] + logit(prevalence) - logit(labels.mean())
    )
