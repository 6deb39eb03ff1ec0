"""The feature sets, each fitted on training rows alone."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
lazy from scipy import sparse

from bioinfuse.shared.cohort import Cohort, get_value_iri
from bioinfuse.shared.contracts.cohort import FeatureSet, Method
from bioinfuse.trainer.cohort.code_features import CodeEncoder, CodeExpander
from bioinfuse.trainer.cohort.encoding import (
    Encoder,
    FeatureLayout,
    FloatArray,
    IndexArray,
    Matrix,
    OutcomeArray,
)
from bioinfuse.trainer.cohort.knowledge import EncodedKnowledge
from bioinfuse.trainer.cohort.laplace import Prior
from bioinfuse.trainer.cohort.likelihoods import Likelihood

MAX_DENSE_CODE_FEATURES = 128  # for the classifiers that are not linear
# The prior standard deviation of a code's own coefficient, relative to those of it and its ancestors.
CODE_BLOCK_SHAPE = 0.3
_PLAIN_CODES = CodeExpander()


@dataclass(frozen=True)
class NodeVectors:
    """A graph's embeddings."""

    rows: dict[str, int]  # by node IRI
    vectors: FloatArray

    def get_vectors(self, nodes: list[str | None]) -> FloatArray:
        """Return zeros for None, and for a node that the graph lacks."""
        rows = np.array([self.rows.get(node or "", -1) for node in nodes], np.intp)
        return np.asarray(self.vectors[rows] * (rows >= 0)[:, None], np.float64)


@dataclass(frozen=True)
class OntologyResources:
    """The encoded knowledge and the node vectors derived from one ontology."""

    knowledge: EncodedKnowledge
    vectors: dict[Method, NodeVectors] = field(default_factory=dict)


@dataclass(frozen=True)
class TrainingData:
    """Training rows, encoded once and shared by all model configurations."""

    cohort: Cohort
    likelihood: Likelihood
    encoder: Encoder
    encoded: FloatArray

    @classmethod
    def from_cohort(cls, layout: FeatureLayout, cohort: Cohort, likelihood: Likelihood) -> Self:
        encoder = Encoder.fit(layout, cohort)
        return cls(cohort, likelihood, encoder, encoder.encode(cohort))

    @cached_property
    def plain_code_encoder(self) -> CodeEncoder:
        return CodeEncoder.fit(self.cohort, _PLAIN_CODES)

    @cached_property
    def plain_codes(self) -> sparse.csr_array | None:
        return self.plain_code_encoder.encode(self.cohort)

    @cached_property
    def table_indices(self) -> IndexArray:
        return np.flatnonzero(self.encoder.layout.in_table)


@dataclass(frozen=True)
class FeatureTransform:
    """Concatenates the passthrough columns, a projection or its distances to `centroids`, and codes."""

    passthrough_indices: IndexArray
    projection: FloatArray  # (encoded columns, k)
    centroids: FloatArray = field(default_factory=lambda: np.empty((0, 0)))  # (classes, k)
    mean_distances: FloatArray = field(default_factory=lambda: np.empty(0))  # (classes,)
    code_indices: IndexArray = field(default_factory=lambda: np.empty(0, np.intp))  # the codes' passthrough
    code_projection: FloatArray = field(default_factory=lambda: np.empty((0, 0)))  # (code features, k)
    code_encoder: CodeEncoder = field(default_factory=CodeEncoder)

    def project(self, encoded: FloatArray, codes: sparse.csr_array | None) -> FloatArray:
        points = encoded @ self.projection
        return (
            points + codes @ self.code_projection
            if codes is not None and self.code_projection.size
            else points
        )

    def transform(self, encoded: FloatArray, codes: sparse.csr_array | None = None) -> Matrix:
        """Return a sparse matrix if it has over `MAX_DENSE_CODE_FEATURES` code features."""
        derived = self.project(encoded, codes)
        if len(self.centroids):
            derived = _compute_distances(derived, self.centroids) - self.mean_distances
        columns = np.hstack([encoded[:, self.passthrough_indices], derived])
        if codes is None or not len(self.code_indices):
            return columns
        codes = codes if len(self.code_indices) == codes.shape[1] else codes[:, self.code_indices]
        if len(self.code_indices) <= MAX_DENSE_CODE_FEATURES:
            return np.hstack([columns, codes.toarray()])
        return sparse.hstack([sparse.csr_array(columns, dtype=np.float32), codes], format="csr")


@dataclass(frozen=True)
class DesignMatrix:
    """The fitted transform, the transformed training rows, and the classifier's priors and constraints."""

    features: FeatureTransform
    training: TrainingData
    x: Matrix
    priors: list[Prior]  # of the features that precede the codes, like `directions`
    directions: FloatArray  # 1 or -1 where the risk may only rise or fall, else 0
    code_shape: FloatArray  # the relative prior standard deviation of each code feature

    @property
    def y(self) -> OutcomeArray:
        return self.training.cohort.outcomes

    @property
    def groups(self) -> NDArray[np.int64]:
        return self.training.cohort.groups

    @property
    def likelihood(self) -> Likelihood:
        return self.training.likelihood

    @classmethod
    def with_ridge_prior(
        cls, features: FeatureTransform, training: TrainingData, codes: sparse.csr_array | None
    ) -> Self:
        x, blocks = features.transform(training.encoded, codes), features.code_encoder.blocks
        width, expanded = (
            x.shape[1] - len(features.code_indices),
            {b.column for b in blocks if b.has_ancestors},
        )
        shapes = [CODE_BLOCK_SHAPE if b.column in expanded and not b.has_ancestors else 1 for b in blocks]
        code_shape = features.code_encoder.get_block_values(shapes)[features.code_indices]
        return cls(features, training, x, [Prior.create_ridge(width)], np.zeros(width), code_shape)

    def compute_residuals(self) -> FloatArray:
        """Return the centered gradient at the null model, as (rows, likelihood width)."""
        gradient = self.likelihood.evaluate(np.zeros((len(self.y), self.likelihood.width)))[1]
        return np.asarray(gradient - gradient.mean(axis=0))

    def convert_to_dense(self) -> DesignMatrix:
        """Keep the `MAX_DENSE_CODE_FEATURES` code features with the highest score statistic."""
        if isinstance(self.x, np.ndarray):
            return self
        width = len(self.directions)
        codes, residuals = self.x[:, width:], self.compute_residuals().astype(np.float32)
        variances = codes.power(2).sum(axis=0) - codes.sum(axis=0) ** 2 / len(self.y)
        statistics = ((codes.T @ residuals) ** 2).sum(axis=1) / np.maximum(variances, 1e-6)
        selected = np.sort(np.argsort(-statistics, kind="stable")[:MAX_DENSE_CODE_FEATURES])
        return replace(
            self,
            features=replace(self.features, code_indices=self.features.code_indices[selected]),
            x=self.x[:, np.append(np.arange(width), width + selected)].toarray().astype(np.float64),
            code_shape=self.code_shape[selected],
        )


type DesignBuilder = Callable[[TrainingData, OntologyResources], DesignMatrix]


def _compute_distances(points: FloatArray, centroids: FloatArray) -> FloatArray:
    return np.column_stack([np.linalg.norm(points - centroid, axis=1) for centroid in centroids])


def _create_table_transform(training: TrainingData) -> FeatureTransform:
    return FeatureTransform(
        training.table_indices,
        np.empty((training.encoded.shape[1], 0)),
        code_indices=np.arange(training.plain_code_encoder.width),
        code_encoder=training.plain_code_encoder,
    )


def _build_table_design(training: TrainingData, resources: OntologyResources) -> DesignMatrix:
    return DesignMatrix.with_ridge_prior(_create_table_transform(training), training, training.plain_codes)


def _create_embedding_transform(training: TrainingData, vectors: NodeVectors) -> FeatureTransform:
    """Add the projection onto the mean value-node vector to the table, scaled to its total variance."""
    layout, blocks, codes = training.encoder.layout, training.plain_code_encoder.blocks, training.plain_codes
    projection = vectors.get_vectors(layout.list_value_nodes())
    code_projection = vectors.get_vectors([get_value_iri(b.column, term) for b in blocks for term in b.terms])
    features = replace(
        _create_table_transform(training), projection=projection, code_projection=code_projection
    )
    points = features.project(training.encoded, codes)
    table_norm = np.hypot(
        np.linalg.norm(training.encoded[:, training.table_indices]),
        0 if codes is None else np.linalg.norm(codes.data),
    )
    norm = np.linalg.norm(points - points.mean(axis=0) if blocks else points)
    scale = table_norm / norm if norm else 0
    return replace(features, projection=scale * projection, code_projection=scale * code_projection)


def _make_embedding_builder(method: Method, *, with_table: bool) -> DesignBuilder:
    def build_design(training: TrainingData, resources: OntologyResources) -> DesignMatrix:
        features = _create_embedding_transform(training, resources.vectors[method])
        if not with_table:
            features = replace(
                features, passthrough_indices=np.empty(0, np.intp), code_indices=np.empty(0, np.intp)
            )
        return DesignMatrix.with_ridge_prior(features, training, training.plain_codes)

    return build_design


def _make_distance_builder(method: Method) -> DesignBuilder:
    def build_design(training: TrainingData, resources: OntologyResources) -> DesignMatrix:
        features, outcomes = (
            _create_embedding_transform(training, resources.vectors[method]),
            training.cohort.outcomes,
        )
        points = features.project(training.encoded, training.plain_codes)
        centroids = np.array([points[outcomes == outcome].mean(axis=0) for outcome in np.unique(outcomes)])
        features = replace(
            features, centroids=centroids, mean_distances=_compute_distances(points, centroids).mean(axis=0)
        )
        return DesignMatrix.with_ridge_prior(features, training, training.plain_codes)

    return build_design


def _build_knowledge_design(training: TrainingData, resources: OntologyResources) -> DesignMatrix:
    knowledge, in_table = resources.knowledge, training.encoder.layout.in_table
    # A stated risk is about one outcome, and says nothing about a choice between classes.
    weights = knowledge.compute_risk_weights(training.encoded) * (training.likelihood.width == 1)
    projection = np.zeros((len(weights), knowledge.concepts.shape[1] + 1))
    projection[in_table, :-1], projection[:, -1] = knowledge.concepts, weights
    code_encoder = CodeEncoder.fit(training.cohort, knowledge.expander)
    features = FeatureTransform(
        np.argsort(~in_table, kind="stable"),
        projection,
        code_indices=np.arange(code_encoder.width),
        code_encoder=code_encoder,
    )
    design = DesignMatrix.with_ridge_prior(features, training, code_encoder.encode(training.cohort))
    directions = design.directions
    if weights.any():
        directions = knowledge.compute_directions(
            weights, features.transform(training.encoded), design.compute_residuals()[:, 0]
        )
    return replace(design, priors=knowledge.build_priors(weights), directions=directions)


# In order of preference for model selection.
FEATURE_SETS: dict[FeatureSet, DesignBuilder] = {
    "knowledge": _build_knowledge_design,
    "table": _build_table_design,
    "table+rdf2vec": _make_embedding_builder("rdf2vec", with_table=True),
    "table+node2vec": _make_embedding_builder("node2vec", with_table=True),
    "distance-rdf2vec": _make_distance_builder("rdf2vec"),
    "distance-node2vec": _make_distance_builder("node2vec"),
    "rdf2vec": _make_embedding_builder("rdf2vec", with_table=False),
    "node2vec": _make_embedding_builder("node2vec", with_table=False),
}
