"""A trained model, with everything needed to score a new patient."""

from dataclasses import dataclass
from typing import NamedTuple

from bioinfuse.shared.cohort import Cohort, Mapping
from bioinfuse.shared.cohort.findings import Findings
from bioinfuse.shared.contracts.cohort import ClassifierName, FeatureSet
from bioinfuse.trainer.cohort.classifiers import Classifier
from bioinfuse.trainer.cohort.encoding import Encoder, FloatArray
from bioinfuse.trainer.cohort.features import FeatureTransform
from bioinfuse.trainer.cohort.tasks import PredictionTask, Records


class ModelConfig(NamedTuple):
    ontology: str
    features: FeatureSet
    classifier: ClassifierName


@dataclass(frozen=True)
class Model:
    config: ModelConfig
    task: PredictionTask
    mapping: Mapping
    findings: Findings
    encoder: Encoder
    features: FeatureTransform
    classifier: Classifier

    def predict_scores(self, cohort: Cohort, encoded: FloatArray | None = None) -> FloatArray:
        """Return scores as (rows, width). `encoded` is `encoder.encode(cohort)`, if the caller has it."""
        encoded = self.encoder.encode(cohort) if encoded is None else encoded
        x = self.features.transform(encoded, self.features.code_encoder.encode(cohort))
        return self.task.add_offsets(self.classifier.predict_scores(x))

    def predict_records(self, cohort: Cohort, encoded: FloatArray | None = None) -> Records:
        return self.task.build_records(cohort, self.predict_scores(cohort, encoded))
