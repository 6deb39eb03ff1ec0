"""The literature pipeline: abstracts and pathways → labelled pairs → an extractor → a network."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, TypeAdapter, model_validator

from bioinfuse.shared.contracts.base import (
    File,
    Files,
    JobSpec,
    ModelSource,
    Ref,
    Source,
    Step,
    StrictModel,
    make_file_field,
    wrap_in_list,
)

FAMILY = "ggi"
MODEL_SETTINGS, MODEL_GENES, MODEL_KNOWLEDGE = "model.json", "genes.tsv.gz", "known.json"
KEGG_DISEASES = "kegg:disease"
DEFAULT_PARSER = "en_core_web_sm"

BuiltinKernel = Literal["sp", "wl", "nh", "path"]
# Those of GraKeL's kernels that take directed graphs with discrete labels, and finish in minutes.
GrakelKernel = Literal[
    "grakel:EdgeHistogram",
    "grakel:HadamardCode",
    "grakel:NeighborhoodHash",
    "grakel:NeighborhoodSubgraphPairwiseDistance",
    "grakel:OddSth",
    "grakel:ShortestPath",
    "grakel:VertexHistogram",
    "grakel:WeisfeilerLehman",
    "grakel:WeisfeilerLehmanOptimalAssignment",
]
Kernel = Literal[BuiltinKernel, GrakelKernel]
ParserName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{1,60}$")]


def _validate_knowledge_source(text: str) -> str:
    if text.startswith("kegg:") and text != KEGG_DISEASES:
        raise ValueError(f"only {KEGG_DISEASES} is fetched. Give other pathways as KGML files")
    return text if text == KEGG_DISEASES else TypeAdapter(Source).validate_python(text)


KnowledgeFiles = Annotated[
    list[Annotated[str, AfterValidator(_validate_knowledge_source)]],
    BeforeValidator(wrap_in_list),
    Field(max_length=10_000),
    make_file_field("many"),
]
_KNOWLEDGE = (
    "Known interactions: KGML, SIF, GraphML, a database's table such as BioGRID's, or any table of gene "
    f"pairs. `{KEGG_DISEASES}` fetches KEGG's human disease pathways, which are for academic use only."
)
_GENES = "An NCBI `gene_info` file. It tags plain text, links symbols to ids, and gives each gene's species."


class DocumentColumns(StrictModel):
    id: str | None = Field(default=None, description="The column of PMIDs or other ids.")
    title: str | None = Field(default=None, description="The column of titles.")
    text: str | None = Field(default=None, description="The column of abstracts, sentences or full texts.")


class KnowledgeColumns(StrictModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    source: str | None = Field(default=None, description="The column of the first gene.")
    target: str | None = Field(default=None, description="The column of the second gene.")
    relation: str | None = Field(default=None, description="The column of relation types.")

    @model_validator(mode="after")
    def _validate_pair(self) -> Self:
        if bool(self.source) != bool(self.target):
            raise ValueError("give both `source` and `target`, or neither")
        return self


DocumentColumnsField = Annotated[
    DocumentColumns, Field(description="The columns of document tables, if their names are not recognized.")
]
KnowledgeColumnsField = Annotated[
    KnowledgeColumns,
    Field(description="The columns of `knowledge` tables: names, or numbers from 1 if they have no header."),
]


def _parse_ratio(value: Any) -> Any:
    """Accept the paper's notation `1:3` for 3."""
    return value.strip().lower().removeprefix("1:") if isinstance(value, str) else value


class MiningSpec(JobSpec):
    documents: Files = Field(
        default=[],
        description="Articles as PubTator, BioC, PPI XML, a PubMed export, RIS, BibTeX, JATS, a "
        "table or text.",
    )
    document_columns: DocumentColumnsField = DocumentColumns()
    query: str | None = Field(
        default=None,
        min_length=1,
        max_length=2000,
        description="A PubMed search, whose abstracts are fetched.",
    )
    max_articles: int = Field(
        default=200_000, ge=1, le=2_000_000, description="A `query` with more hits than this is refused."
    )
    knowledge: KnowledgeFiles = Field(
        default=[], description=f"{_KNOWLEDGE} Without it, the documents' own gold relations are the labels."
    )
    knowledge_columns: KnowledgeColumnsField = KnowledgeColumns()
    genes: File | None = Field(default=None, description=_GENES)
    parser: ParserName = Field(
        default=DEFAULT_PARSER,
        description="A spaCy or scispaCy pipeline that is installed where the workers run.",
    )

    def _check_document_source(self) -> None:
        if not self.documents and not self.query:
            raise ValueError("give `documents` or a `query`")
        if self.query and not self.knowledge:
            raise ValueError(f"a `query` needs `knowledge` to label its sentences, such as {KEGG_DISEASES}")


class GgiCorpus(MiningSpec):
    """Find the gene pairs in sentences, and label each by whether the knowledge base has it."""

    kind: Literal["ggi-corpus"] = "ggi-corpus"

    @model_validator(mode="after")
    def _validate_input(self) -> Self:
        self._check_document_source()
        return self


class TrainingSettings(StrictModel):
    folds: int = Field(default=10, ge=2, le=100, description="Folds of cross-validation.")
    group_by: Literal["article", "pair", "none"] = Field(
        default="article",
        description="The unit that folds never split. `none` is the paper's protocol, and leaks sentences.",
    )
    negatives_per_positive: Annotated[
        Annotated[int, Field(ge=1, le=10**6)] | Literal["all"] | None, BeforeValidator(_parse_ratio)
    ] = Field(default=None, description="A number, or `all`. By default 3 with `knowledge`, and all without.")
    mark_genes: bool = Field(
        default=True,
        description="Label the two genes' vertices for `sp`, `wl` and `nh`. Off, it is the paper's graph.",
    )
    clean_labels: bool = Field(
        default=True,
        description="Train the final model without noisy labels, such as a known pair "
        "that a sentence merely lists. It finds more stated relations, and fewer known pairs.",
    )


class GgiTrain(TrainingSettings, MiningSpec):
    """Compare graph kernels on labelled gene pairs, and train an interaction extractor with the best."""

    kind: Literal["ggi-train"] = "ggi-train"
    corpus: File | None = Field(
        default=None,
        description="The `corpus.parquet` of a ggi-corpus job, in place of documents and knowledge.",
    )
    kernels: Annotated[list[Kernel], BeforeValidator(wrap_in_list)] = Field(
        default=list(get_args(BuiltinKernel)),
        min_length=1,
        max_length=20,
        description="Shortest path, Weisfeiler–Lehman, neighbourhood hash, and our own over words and paths. "
        "GraKeL's, if it is installed, are compared on up to 6,000 samples.",
    )

    base_model: ModelSource | None = Field(
        default=None,
        description="`builtin:ggi`, a model trained from it, or a hub encoder. It trains the typed "
        "extractor, "
        "in up to three folds, in place of comparing `kernels`.",
    )
    epochs: float = Field(
        default=2,
        ge=0,
        le=100,
        description="Of fine-tuning `base_model`'s encoder. 0 trains only the kernel.",
    )
    learning_rate: float = Field(default=4e-5, gt=0, le=0.01, description="Of fine-tuning the encoder.")

    @model_validator(mode="after")
    def _validate_input(self) -> Self:
        if self.corpus is None:
            self._check_document_source()
        elif self.documents or self.query or self.knowledge or self.parser != DEFAULT_PARSER:
            raise ValueError(
                "a `corpus` is parsed and labelled already: drop documents, query, knowledge and parser"
            )
        if set(self.kernels).isdisjoint(get_args(BuiltinKernel)):
            raise ValueError(
                "GraKeL's kernels are for comparison only: add one of sp, wl, nh and path to `kernels`"
            )
        return self


class GeneNetwork(JobSpec):
    """Turn pathways or interaction tables into a graph, for a cohort study or for onto2sen."""

    kind: Literal["gene-network"] = "gene-network"
    knowledge: KnowledgeFiles = Field(min_length=1, description=_KNOWLEDGE)
    knowledge_columns: KnowledgeColumnsField = KnowledgeColumns()
    genes: File | None = Field(
        default=None,
        description="An NCBI `gene_info` file, for symbols. KGML alone names only some of its genes.",
    )


class _TextMinerStep(Step):
    queue = "text-miner"


class KnowledgeInput(_TextMinerStep):
    knowledge: list[Ref]
    knowledge_columns: KnowledgeColumns = KnowledgeColumns()


class CheckKnowledge(KnowledgeInput):
    pass


class CheckDocuments(_TextMinerStep):
    documents: list[Ref]
    columns: DocumentColumns
    can_tag: bool


class CheckGenes(_TextMinerStep):
    genes: Ref


class CheckCorpus(_TextMinerStep):
    corpus: Ref


class SearchPubmed(_TextMinerStep):
    """Writes `pmids.txt`."""

    external = True
    query: str
    max_articles: int


class FetchAnnotations(_TextMinerStep):
    """Writes `documents/` and `missing.txt`."""

    external = True
    pmids: Ref


class FetchKegg(_TextMinerStep):
    """Writes `pathways/`."""

    external = True


class ReadDocuments(_TextMinerStep):
    """Writes `shard-N.jsonl` for each shard, and `statistics.json`."""

    documents: list[Ref]
    columns: DocumentColumns = DocumentColumns()
    missing: Ref | None = None
    shards: int
    can_tag: bool


class SelectShard(_TextMinerStep):
    """Writes the shard as `documents.jsonl`, so that later steps are reused when only its number changes."""

    shard: Ref


class TagGenes(_TextMinerStep):
    """Writes `documents.jsonl`. `genes` is a gene_info file, or a model that holds one."""

    shard: Ref
    genes: Ref


class ParseSentences(_TextMinerStep):
    """Writes `pairs.parquet`."""

    shard: Ref
    parser: str


class LabelPairs(KnowledgeInput):
    """Writes `corpus.parquet`, `known.json`, `metrics.json` and `summary.md`."""

    pairs: list[Ref]
    statistics: Ref
    genes: Ref | None


class EvaluateKernel(TrainingSettings, _TextMinerStep):
    """Writes `result.json` and `out_of_fold.safetensors`."""

    corpus: Ref
    kernel: Kernel
    seed: int


class TrainExtractor(TrainingSettings, _TextMinerStep):
    """Writes `model/`, `metrics.json` and `out_of_fold.safetensors`."""

    corpus: Ref
    results: list[Ref]
    out_of_fold: list[Ref]
    known: Ref | None
    genes: Ref | None
    seed: int


class ResolveEncoder(_TextMinerStep):
    """Writes `revision.json`, with the hub's current revision of the encoder."""

    external = True
    name: str


class TrainTypedExtractor(TrainingSettings, _TextMinerStep):
    """Writes `model/` and `metrics.json`. `base` is a model directory, or a `revision.json`."""

    corpus: Ref
    base: Ref
    epochs: float
    learning_rate: float
    known: Ref | None
    genes: Ref | None
    seed: int


class ReportStep(_TextMinerStep):
    """Writes `report.html` and `summary.md`. `inputs` are the names of the job's input files."""

    inputs: list[str]
    metrics: Ref


class ReportKernelTraining(TrainingSettings, ReportStep):
    """`is_paper_data` is true for the paper's sources: PubMed, labelled by KEGG's disease pathways."""

    corpus: Ref
    model: Ref
    out_of_fold: Ref
    is_paper_data: bool
    seed: int


class ReportTypedTraining(ReportStep):
    corpus: Ref


class ReportNetwork(ReportStep):
    network: Ref


class MineShard(_TextMinerStep):
    """Normalizes, parses and scores documents. Writes `mined/`: predictions, mentions and counts."""

    model: Ref
    shard: Ref
    genes: Ref | None


class MergeNetwork(KnowledgeInput):
    """Writes `predictions.csv`, `mentions.csv`, `network.graphml`, `graph.ttl`, `network.json` and
    `metrics.json`.
    """

    model: Ref
    mined: list[Ref]
    statistics: Ref
    genes: Ref | None


class PredictInteractions(_TextMinerStep):
    """Reads, tags, parses and scores a small input in one step. Writes `predictions.csv`."""

    model: Ref
    data: Ref


class BuildGeneNetwork(KnowledgeInput):
    """Writes `graph.ttl` and `metrics.json`."""

    genes: Ref | None
