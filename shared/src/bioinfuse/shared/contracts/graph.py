"""The `kg-build` and `mapping` kinds, and the graph steps of cohort studies."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from bioinfuse.shared.contracts.base import File, FileOrDirectory, JobSpec, Ref, Step, StrictModel

MAX_TERMS = 5_000


def _coerce_to_strings(value: object) -> object:
    """Convert to a list of strings: YAML parses `positive: 1` as an int and `positive: true` as a bool."""
    items = value if isinstance(value, list | tuple) else [] if value is None else [value]
    return [str(item) if isinstance(item, int | float) else item for item in items]


ColumnName = Annotated[str, Field(min_length=1, max_length=500)]
Strings = Annotated[list[ColumnName], BeforeValidator(_coerce_to_strings), Field(max_length=5_000)]


class KgBuild(JobSpec):
    """Turn a patient table and an ontology into a knowledge graph that holds no outcome."""

    kind: Literal["kg-build"] = "kg-build"
    table: FileOrDirectory = Field(description="A patient table in any format, or phenopackets.")
    mapping: File = Field(default=Ref("builtin:heart"), description="What each column means.")
    ontology: File | None = Field(
        default=Ref("builtin:heart-small"),
        description="The knowledge that columns and values are linked to, in any OWL or OBO syntax.",
    )
    max_terms: int = Field(
        default=MAX_TERMS,
        ge=1,
        le=1_000_000,
        description="Of an ontology with more terms, only the part around the mapped terms is kept.",
    )


class BuildGraph(Step):
    """Writes `graph.ttl` and `metrics.json`."""

    queue = "kg-builder"
    table: Ref
    mapping: Ref
    ontology: Ref | None = None
    max_terms: int = MAX_TERMS
    max_rows: int | None = None  # a seeded sample of a larger table; patients keep their row numbers
    seed: int = 0


class ExtractFindings(Step):
    """Writes `findings.json`: the ontology's terms, risks and concepts for each column and value."""

    queue = "kg-builder"
    table: Ref
    mapping: Ref
    ontology: Ref


class DraftOptions(StrictModel):
    outcome: ColumnName = Field(description="The column to predict. For survival, the event's status.")
    positive: Strings = Field(
        default=[],
        description="The outcome's values for the condition or event. By default one of two values is picked "
        "and named, and three or more values are classes.",
    )
    time: ColumnName | None = Field(
        default=None, description="The column of follow-up times, for a survival study."
    )
    type: Literal["binary", "multiclass", "survival"] | None = Field(
        default=None,
        description="The outcome's type. By default it follows from `time`, `positive` and the values.",
    )
    id: ColumnName | None = Field(
        default=None, description="The patient's identifier. By default it is detected."
    )
    group: ColumnName | None = Field(
        default=None,
        description="Rows that share this column's value share a fold. By default it is detected.",
    )
    keep: Strings = Field(
        default=[], description="Columns to use although they look like leaks or identifiers."
    )

    @model_validator(mode="after")
    def _check_type(self) -> Self:
        if self.type and bool(self.time) != (self.type == "survival"):
            raise ValueError("`type: survival` and `time` require each other")
        if self.type == "multiclass" and self.positive:
            raise ValueError("`type: multiclass` takes no `positive`")
        return self


class _MappingInputs(JobSpec):
    kind: Literal["mapping"] = "mapping"
    table: FileOrDirectory = Field(description="A patient table in any format, or phenopackets.")
    ontology: File | None = Field(
        default=None, description="An ontology whose terms are matched to the columns by label and synonym."
    )


class SuggestMapping(DraftOptions, _MappingInputs):
    """Write a mapping for a patient table, ready to run and easy to edit."""


class DraftMapping(Step):
    """Writes `mapping.yaml`, `summary.md` and `metrics.json`."""

    queue = "kg-builder"
    table: Ref
    ontology: Ref | None
    options: DraftOptions


class LinkTerms(JobSpec):
    """Link a column of free text, such as symptoms or diagnoses, to an ontology's terms."""

    kind: Literal["link-terms"] = "link-terms"
    table: File = Field(description="A table in any format, with one text a row.")
    column: ColumnName = Field(description="The column of texts.")
    ontology: File = Field(description="The terms, in any OWL or OBO syntax.")


class LinkTexts(Step):
    """Writes `links.csv`, `summary.md` and `metrics.json`."""

    queue = "kg-builder"
    table: Ref
    column: str
    ontology: Ref
