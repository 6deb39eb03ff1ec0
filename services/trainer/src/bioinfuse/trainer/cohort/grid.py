"""The grid of ontologies × feature sets × classifiers that a study compares."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby, product, starmap

from bioinfuse.shared.cohort import Cohort
from bioinfuse.shared.contracts.cohort import ClassifierName, FeatureSet
from bioinfuse.shared.errors import InputError
from bioinfuse.trainer.cohort.classifiers import CLASSIFIERS
from bioinfuse.trainer.cohort.encoding import FeatureLayout
from bioinfuse.trainer.cohort.features import FEATURE_SETS, DesignMatrix, OntologyResources, TrainingData
from bioinfuse.trainer.cohort.model import Model, ModelConfig
from bioinfuse.trainer.cohort.tasks import PredictionTask, Records


def resolve_classifiers(
    task: PredictionTask, cohort: Cohort, requested: Sequence[ClassifierName] | None
) -> list[ClassifierName]:
    """Return the requested classifiers that suit `task`. `logistic` and `cox` both name its linear model."""
    if requested is None:
        return task.list_default_classifiers(cohort)
    names = dict.fromkeys(task.classifiers[0] if name in ("logistic", "cox") else name for name in requested)
    if not (supported := [name for name in names if name in task.classifiers]):
        raise InputError(f"`classifiers`: a {task.name} outcome takes {', '.join(task.classifiers)}.")
    return supported


@dataclass(frozen=True)
class Grid:
    task: PredictionTask
    layout: FeatureLayout
    resources_by_ontology: dict[str, OntologyResources]
    features: Sequence[FeatureSet] = ()
    classifiers: Sequence[ClassifierName] = ()

    def list_configs(self) -> list[ModelConfig]:
        return list(
            starmap(ModelConfig, product(self.resources_by_ontology, self.features, self.classifiers))
        )

    def get_baseline_config(self, cohort: Cohort) -> ModelConfig:
        """Return the default linear model on the plain table."""
        classifier = self.task.list_default_classifiers(cohort)[0]
        return ModelConfig(next(iter(self.resources_by_ontology)), "table", classifier)

    def fit_config(self, config: ModelConfig, train: Cohort, seed: int) -> Model:
        training = TrainingData.from_cohort(self.layout, train, self.task.create_likelihood(train))
        design = FEATURE_SETS[config.features](training, self.resources_by_ontology[config.ontology])
        return self._fit_design(config, design, seed)

    def _fit_design(self, config: ModelConfig, design: DesignMatrix, seed: int) -> Model:
        spec, training = CLASSIFIERS[config.classifier], design.training
        design = design if spec.accepts_sparse else design.convert_to_dense()
        classifier = spec.fit(design, seed)
        task = self.task.fit_link(training.cohort, partial(classifier.predict_scores, design.x))
        findings = self.resources_by_ontology[config.ontology].knowledge.findings
        return Model(
            config, task, training.cohort.mapping, findings, training.encoder, design.features, classifier
        )

    def predict_configs(
        self, configs: Sequence[ModelConfig], train: Cohort, test: Cohort, seed: int
    ) -> Iterator[tuple[ModelConfig, Records]]:
        """Fit each of `configs` on `train`, and yield its records for `test`."""
        training = TrainingData.from_cohort(self.layout, train, self.task.create_likelihood(train))
        encoded = training.encoder.encode(test)
        table_cache: dict[ClassifierName, Records] = {}  # the plain table is the same under every ontology
        for (ontology, features), group in groupby(
            configs, lambda config: (config.ontology, config.features)
        ):
            design = FEATURE_SETS[features](training, self.resources_by_ontology[ontology])
            cache = table_cache if features == "table" else {}
            for config in group:
                if config.classifier not in cache:
                    cache[config.classifier] = self._fit_design(config, design, seed).predict_records(
                        test, encoded
                    )
                yield config, cache[config.classifier]
