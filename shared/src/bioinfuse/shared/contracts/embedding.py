"""The `kg-embed` kind, and the embedding step that cohort studies share with it."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from bioinfuse.shared.contracts.base import EdgeColumns, File, JobSpec, Ref, Step, StrictModel, wrap_in_list


class EmbeddingSettings(StrictModel):
    method: Literal["node2vec", "rdf2vec"] = Field(
        default="node2vec", description="`rdf2vec` puts the predicates in the walks; `node2vec` ignores them."
    )
    dimensions: int = Field(default=64, ge=1, le=2048, description="The length of each vector.")
    walks: int | None = Field(
        default=None,
        ge=1,
        le=10_000,
        description="Walks from each node. By default 10, and up to 100 on graphs of under 4,000 nodes.",
    )
    walk_length: int | None = Field(
        default=None,
        ge=2,
        le=1000,
        description="Nodes in a walk. By default 40, or 20 when predicates stand between them.",
    )
    window: int = Field(default=5, ge=1, le=100, description="How far along a walk a node's context reaches.")
    epochs: int = Field(default=1, ge=1, le=1000, description="Passes over the walks.")
    p: float = Field(default=1, ge=0.01, le=100, description="Above 1, walks avoid stepping straight back.")
    q: float = Field(
        default=1, ge=0.01, le=100, description="Above 1, walks stay local; below 1, they move outward."
    )
    directed: bool = Field(default=False, description="Follow edges forwards only.")
    skip_predicates: Annotated[list[str], BeforeValidator(wrap_in_list)] = Field(
        default=[],
        max_length=10_000,
        description="Predicates to leave out, such as one that holds an outcome: IRIs, or their last parts.",
    )


class KgEmbed(EmbeddingSettings, JobSpec):
    """Give each node of a graph a vector, by Node2Vec or RDF2Vec."""

    kind: Literal["kg-embed"] = "kg-embed"
    graph: File = Field(description="An RDF graph or ontology, GraphML, SIF, or a table of edges.")
    columns: EdgeColumns = Field(
        default_factory=EdgeColumns,
        description="The columns of an edge table. By default they are found by name.",
    )
    header: bool | None = Field(
        default=None,
        description="Whether an edge table's first row is a header. By default this is detected.",
    )
    holdout: float | None = Field(
        default=None,
        gt=0,
        le=0.5,
        description="Also embed the graph without this fraction of its edges, and score how well they "
        "are predicted.",
    )


class EmbedGraph(EmbeddingSettings, Step):
    """Writes `embeddings.parquet` and `metrics.json`."""

    queue = "embedder"
    graph: Ref
    seed: int = 0
    columns: EdgeColumns = Field(default_factory=EdgeColumns)
    header: bool | None = None
    is_user_file: bool = False


class EvaluateLinks(EmbedGraph):
    """Writes `metrics.json`: the embedding step's `metrics`, with `link_prediction` added."""

    holdout: float
    metrics: Ref
