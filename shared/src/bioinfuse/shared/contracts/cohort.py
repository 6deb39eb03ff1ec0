"""The `cohort-study` job spec and its step contracts."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field

from bioinfuse.shared.contracts.base import (
    Directory,
    File,
    FileOrDirectory,
    JobSpec,
    NamedFiles,
    Ref,
    Step,
    StrictModel,
    wrap_in_list,
)

FeatureSet = Literal[
    "table",
    "rdf2vec",
    "node2vec",
    "table+rdf2vec",
    "table+node2vec",
    "distance-rdf2vec",
    "distance-node2vec",
    "knowledge",
]
ClassifierName = Literal["knn", "svm", "xgboost", "mlp", "logistic", "cox", "centroid"]
Method = Literal["rdf2vec", "node2vec"]
METHODS: tuple[Method, ...] = get_args(Method)
NO_ONTOLOGY = "none"


def _deduplicate_names(names: list[str]) -> list[str]:
    return list(dict.fromkeys(names))


def _assign_numeric_names(files: Any) -> Any:
    """Convert a list of files to a dict with the keys "1", "2", and so on."""
    files = wrap_in_list(files)
    return {str(n): file for n, file in enumerate(files, 1)} if isinstance(files, list) else files


FeatureSets = Annotated[
    list[FeatureSet], BeforeValidator(wrap_in_list), AfterValidator(_deduplicate_names), Field(min_length=1)
]
ClassifierNames = Annotated[
    list[ClassifierName],
    BeforeValidator(wrap_in_list),
    AfterValidator(_deduplicate_names),
    Field(min_length=1),
]
FileCollection = Annotated[NamedFiles, BeforeValidator(_assign_numeric_names)]


class CohortStudy(JobSpec):
    """Train a diagnosis, risk or survival model on a patient table, and measure whether ontologies helped."""

    kind: Literal["cohort-study"] = "cohort-study"
    table: FileOrDirectory = Field(description="A patient table in any format, or phenopackets.")
    mapping: File = Field(
        default=Ref("builtin:heart"),
        description="What each column is, and which is the outcome. `bioinfuse mapping` writes one.",
    )
    ontologies: FileCollection | None = Field(
        default=None,
        description="Ontologies to compare, each under a name. By default the two built-in heart ontologies "
        "for a built-in heart mapping, and none for any other.",
    )
    test_tables: FileCollection = Field(
        default={},
        description="Tables from elsewhere, each under a name, on which the finished model is scored. "
        "They enter no graph and no training.",
    )
    features: FeatureSets | None = Field(
        default=None,
        description=(
            "The feature sets to compare. By default all, or `table` and `knowledge` for a mapping "
            "with codes."
        ),
    )
    classifiers: ClassifierNames | None = Field(
        default=None,
        description="The classifiers to compare. By default those that suit the outcome and the columns.",
    )
    horizon: float | None = Field(
        default=None,
        gt=0,
        description="Survival only: the time, in the table's unit, by which `probability` is predicted. "
        "By default the median follow-up.",
    )
    subgroups: Annotated[list[str], BeforeValidator(wrap_in_list)] = Field(
        default=[],
        max_length=20,
        description="Any columns of the table to report results by, besides sex and age.",
    )
    folds: int = Field(default=5, ge=2, le=20, description="Cross-validation folds; fewer on a tiny table.")
    repeats: int = Field(
        default=3, ge=1, le=50, description="Repeats of the cross-validation; one above 10,000 rows."
    )


class Recalibration(JobSpec):
    """Refit a cohort model's intercept to another population, so that its mean prediction is right there."""

    kind: Literal["recalibrate"] = "recalibrate"
    model: Directory = Field(description="The `model` output of a cohort study.")
    table: FileOrDirectory = Field(description="Patients of that population, with their outcomes.")


class CrossValidationSettings(StrictModel):
    """The parameters of repeated k-fold cross-validation."""

    folds: int
    repeats: int
    seed: int


class OntologyFiles(StrictModel):
    name: str
    findings: Ref | None
    vectors: dict[Method, Ref]


class Study(StrictModel):
    """The cohort, and the ontologies, feature sets and classifiers to compare on it."""

    cohort: Ref
    cross_validation: CrossValidationSettings
    ontologies: list[OntologyFiles]
    features: list[FeatureSet]
    classifiers: list[ClassifierName] | None


class Shard(StrictModel):
    """Selects the splits `index`, `index + count`, and so on."""

    index: int
    count: int


class CohortStep(Step):
    queue: ClassVar[str] = "trainer"


class ReadCohort(CohortStep):
    """Writes `cohort/`: the validated table and test tables, as arrays."""

    table: Ref
    mapping: Ref
    test_tables: list[tuple[str, Ref]]
    horizon: float | None
    subgroups: list[str]


class ComputeLearningCurve(CohortStep):
    """Writes `curve.json`: scores by training size, for the knowledge model and its baselines."""

    cohort: Ref
    cross_validation: CrossValidationSettings
    findings: list[tuple[str, Ref]]
    shard: Shard


class ScoreFolds(CohortStep):
    """Writes `folds/`: each configuration's scores, and the nested cross-validation results."""

    study: Study
    shard: Shard


class FitCohortModel(CohortStep):
    """Writes `model/`."""

    study: Study


class ReportStudy(CohortStep):
    """Writes `metrics.json`, `summary.md`, `report.html`, and the predictions for each table."""

    study: Study
    model: Ref
    folds: list[Ref]
    curves: list[Ref]
    test_names: list[str]
    subgroups: list[str]
    graphs: dict[str, Ref]  # each graph's `metrics.json`
    lineage: list[tuple[str, str, str]]  # role, file name, content hash


class PredictCohort(CohortStep):
    """Writes `predictions.csv` and `metrics.json`."""

    model: Ref
    data: list[Ref]  # one table, or any number of phenopackets


class RecalibrateModel(CohortStep):
    """Writes `model/`, `metrics.json` and `summary.md`."""

    model: Ref
    table: Ref
    seed: int


class CheckPatientTable(CohortStep):
    """Reads the first rows of `table` under a mapping or a model, or looks for `columns` in its header."""

    table: Ref
    mapping: Ref | None = None
    model: Ref | None = None
    columns: Sequence[str] = ()
    has_outcomes: bool = False
    is_training: bool = False


class CheckMapping(CohortStep):
    mapping: Ref
