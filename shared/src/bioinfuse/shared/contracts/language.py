"""The kinds `onto2sen`, `bert-pretrain`, `mcq-finetune` and `bioontobert`, and their steps."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from bioinfuse.shared.contracts.base import (
    File,
    Files,
    HubNameOrSource,
    JobSpec,
    ModelSource,
    Ref,
    Source,
    Step,
    StrictModel,
    make_file_field,
    wrap_in_list,
)
from bioinfuse.shared.contracts.templates import Templates

DEFAULT_BASE_MODEL = "google-bert/bert-base-uncased"


class SentenceSettings(StrictModel):
    ontologies: Files = Field(
        min_length=1, description="Ontologies in any OWL or OBO syntax, with the files they import."
    )
    templates: Templates = Field(
        default={},
        description='By name: false, true or a pattern such as "{X} is a kind of {Y}" for a built-in '
        "template (is_a, synonym, definition, interacts_with, part_of and other relations), or a SPARQL "
        "`query` with its `template`.",
    )


class TrainingSettings(StrictModel):
    max_minutes: float | None = Field(
        default=None,
        gt=0,
        le=100_000,
        description="End each training after this long, with its learning-rate schedule finished.",
    )
    max_steps: int | None = Field(
        default=None, ge=1, description="End after this many batches. Unlike `max_minutes`, it is repeatable."
    )
    learning_rate: float = Field(default=5e-5, gt=0, le=0.1, description="The peak learning rate.")
    processes: int = Field(
        default=1, ge=1, le=64, description="Training processes, one for each GPU, which share each batch."
    )
    compile: bool = Field(
        default=False,
        description="Apply `torch.compile` and, on a GPU, CUDA graphs. It needs a C compiler.",
    )


class PretrainSettings(TrainingSettings):
    epochs: float = Field(default=3, gt=0, le=1000, description="Passes over the sentences.")
    batch_size: int = Field(default=32, ge=1, le=4096, description="Sentences in a batch.")
    max_tokens: int = Field(default=128, ge=8, le=8192, description="Longer sentences are truncated.")
    masking: Literal["tokens", "terms"] = Field(
        default="tokens", description="`tokens` masks 15% of tokens, as the paper does; `terms` a whole term."
    )
    held_out_terms: int = Field(
        default=100,
        ge=0,
        le=100_000,
        description="Terms whose sentences are kept out of training, and whose parents are ranked before "
        "and after it.",
    )


class FinetuneSettings(TrainingSettings):
    epochs: float = Field(default=1, gt=0, le=1000, description="Passes over the training questions.")
    batch_size: int = Field(default=16, ge=1, le=1024, description="Questions in a batch.")
    max_tokens: int = Field(
        default=256, ge=32, le=8192, description="The longest sequence. Longer questions lose their start."
    )
    layout: Literal["per-question", "per-option"] = Field(
        default="per-question",
        description="One sequence for a question, or as in the paper one for each option.",
    )
    evidence_tokens: int = Field(
        default=0,
        ge=0,
        le=1024,
        description="With `context`, how many tokens of each retrieved passage the encoder reads. "
        "At 0 it gets only the match scores, which is several times faster.",
    )
    evidence_passages: int = Field(
        default=1,
        ge=1,
        le=4,
        description="With `evidence_tokens`, how many passages it reads for each option.",
    )


class QuestionColumns(StrictModel):
    """The columns of a question file. Those that are omitted are found by their usual names."""

    question: str | None = Field(default=None, description="The question's text.")
    options: str | Annotated[list[str], Field(min_length=2, max_length=26)] | None = Field(
        default=None, description="One column of lists, or a list with one column for each option."
    )
    answer: str | None = Field(default=None, description="The right option's letter, number or text.")
    context: str | Literal[False] | None = Field(
        default=None, description="A vignette that precedes the question. false ignores such a column."
    )
    id: str | None = Field(default=None, description="The question's id.")
    explanation: str | None = Field(default=None, description="The explanation of the answer.")
    subject: str | None = Field(default=None, description="The subject, by which accuracy is broken down.")


class QuestionSettings(FinetuneSettings):
    base_model: ModelSource = Field(
        default=DEFAULT_BASE_MODEL, description="A hub name, a model directory, or a job's model."
    )
    train: File = Field(description="Questions with answers: MedMCQA, MedQA, MMLU or a table like them.")
    test: File | None = Field(
        default=None,
        description="Questions to score or to answer. By default a tenth of `train` is held out, by "
        "clusters of near-duplicates.",
    )
    answers_from: Literal[0, 1] | None = Field(
        default=None,
        description="The first option's number. By default it is inferred from each file's answers.",
    )
    columns: QuestionColumns | None = Field(
        default=None,
        description="Unusual column names, by role: `question`, `options`, `answer` and others.",
    )
    test_columns: QuestionColumns | None = Field(
        default=None, description="The same for `test`. By default, `columns`."
    )
    context: Annotated[
        bool | Annotated[list[Source], Field(max_length=1000)],
        BeforeValidator(wrap_in_list),
        make_file_field("many"),
    ] = Field(
        default=True,
        description="Retrieve evidence per question. true: from the training questions' explanations and "
        "answers, and the job's own ontologies. Files (an onto2sen job's `sentences.parquet`, or text): "
        "from those too. false: no retrieval.",
    )
    passages: Files = Field(
        default=[],
        description="Your own texts to answer from: plain text, PubMed's exports, RIS, BibTeX, JATS, "
        "JSON Lines "
        "or a table. Answers cite the file with the PMID, id or line.",
    )
    dense_model: ModelSource | None = Field(
        default=None,
        description="A sentence encoder, such as sentence-transformers/all-MiniLM-L6-v2, that retrieves by "
        "meaning beside BM25.",
    )
    seeds: list[Annotated[int, Field(ge=0, lt=2**32)]] = Field(
        default=[],
        max_length=20,
        description="Repeat the training with each of these seeds, and publish the first. By default, "
        "`seed`. "
        "The split and the retrieval follow `seed` alone.",
    )
    baselines: Annotated[list[HubNameOrSource], BeforeValidator(wrap_in_list), make_file_field("model")] = (
        Field(
            default=[],
            max_length=20,
            description="Other models to fine-tune in the same way, for comparison.",
        )
    )

    @model_validator(mode="after")
    def _check_retrieval_is_enabled(self) -> Self:
        if self.context is False and (self.passages or self.dense_model):
            raise ValueError("`passages` and `dense_model` need retrieval, which `context: false` turns off")
        return self


class Onto2Sen(SentenceSettings, JobSpec):
    """Turn ontologies into sentences: each term's parents, synonyms and definitions."""

    kind: Literal["onto2sen"] = "onto2sen"


class BertPretrain(PretrainSettings, JobSpec):
    """Continue training a BERT model on sentences, by masked language modelling."""

    kind: Literal["bert-pretrain"] = "bert-pretrain"
    corpus: Files = Field(
        min_length=1,
        description="An onto2sen job's `sentences.parquet`, a table with a `sentence` or `text` column, "
        "or text with a sentence on each line.",
    )
    base_model: ModelSource = Field(
        default=DEFAULT_BASE_MODEL, description="A hub name, a model directory, or a job's model."
    )


class McqFinetune(QuestionSettings, JobSpec):
    """Fine-tune a model on multiple-choice questions, and evaluate it."""

    kind: Literal["mcq-finetune"] = "mcq-finetune"


class BioOntoBert(QuestionSettings, SentenceSettings, JobSpec):
    """Pre-train on ontologies, fine-tune on questions, and test whether the ontologies helped."""

    kind: Literal["bioontobert"] = "bioontobert"
    pretraining: PretrainSettings = Field(
        default_factory=PretrainSettings,
        description="The settings of `bert-pretrain`. An `epochs`, `max_minutes` or `max_steps` given for "
        "the whole job is the default here.",
    )

    @model_validator(mode="before")
    @classmethod
    def _copy_limits_to_pretraining(cls, data: Any) -> Any:
        if not isinstance(data, dict) or not isinstance(pretraining := data.get("pretraining", {}), dict):
            return data
        limits = {name: data[name] for name in ("epochs", "max_minutes", "max_steps") if name in data}
        return data | {"pretraining": limits | pretraining}


class ReadOntology(Step):
    """Writes `tables/`: one file's terms and relations."""

    queue = "corpus-gen"
    ontology: Ref


class WriteSentences(Step):
    """Writes `corpus.txt`, `sentences.parquet`, `metrics.json` and `summary.md`."""

    queue = "corpus-gen"
    tables: list[Ref]
    ontologies: list[Ref]  # read again only for SPARQL queries
    templates: Templates


class PinModel(Step):
    """Writes `pin.json`: the current revision of a hub model."""

    queue = "trainer-gpu"
    external = True
    name: str


class BaseModelSource(StrictModel):
    """The initial model. `source` is a `pin.json` if `pinned`, else a model directory."""

    source: Ref
    name: str
    pinned: bool = False


class PretrainEncoder(PretrainSettings, Step):
    """Writes `model/`, `metrics.json` and `summary.md`."""

    queue = "trainer-gpu"
    base: BaseModelSource
    corpus: list[Ref]
    generated_corpus: list[Ref] = Field(default=[])  # written by an earlier step of the job
    seed: int


class ReadQuestions(Step):
    """Writes `test.parquet`, `train.parquet` without questions that match it, its clusters and counts."""

    queue = "trainer"
    train: Ref
    test: Ref | None
    answers_from: int | None
    columns: QuestionColumns | None = None
    test_columns: QuestionColumns | None = None
    seed: int


class CheckQuestions(Step):
    """Reads the first questions of `file`, and writes nothing."""

    queue = "trainer"
    file: Ref
    purpose: Literal["train", "test", "predict"]
    answers_from: int | None = None
    columns: QuestionColumns | None = None


class CheckCorpus(Step):
    """Reads the first sentences of `file`, and writes nothing."""

    queue = "trainer"
    file: Ref


class CheckPassages(Step):
    """Reads the first articles of `file`, and writes nothing."""

    queue = "trainer"
    file: Ref


class DownloadModel(Step):
    """Writes `model/`: a pinned hub model, for a queue whose workers cannot reach the hub."""

    queue = "trainer-gpu"
    pin: Ref


class RetrieveEvidence(Step):
    """Writes `results.parquet`: the scores and passages of each option."""

    queue = "trainer"
    retriever: Ref
    questions: Ref


class BuildRetriever(Step):
    """Writes `retriever/` (the indexes and their ranker), and `results.parquet` for the training
    questions.
    """

    queue = "trainer"
    train: Ref
    clusters: Ref
    sentences: list[Ref]
    generated_corpus: list[Ref] = Field(default=[])  # written by an earlier step of the job
    passages: list[Ref] = Field(default=[])
    dense_model: Ref | None = None
    seed: int


class FinetuneEncoder(FinetuneSettings, Step):
    """Writes `model/` and `answers.json`."""

    queue = "trainer-gpu"
    base: BaseModelSource
    train: Ref
    test: Ref
    clusters: Ref
    retriever: Ref | None = None
    train_results: Ref | None = None
    test_results: Ref | None = None
    steps_of: Ref | None = None  # the `answers.json` of a run whose step count replaces `max_minutes`
    seed: int


class ScoreAnswers(Step):
    """Writes `metrics.json`, `predictions.csv`, `report.html` and `summary.md`."""

    queue = "trainer"
    test: Ref
    counts: Ref
    answers: list[tuple[str, Ref]]  # by model name; the primary model is first
    answers_by_seed: list[
        list[Ref]
    ]  # the primary model's and, with pre-training, the same model's without it
    inputs: list[str]  # the names of the job's input files
    pretraining: Ref | None = None
    corpus: Ref | None = None


class AnswerQuestions(Step):
    """Writes `predictions.csv` and `metrics.json`."""

    queue = "trainer-gpu"
    model: Ref
    data: list[Ref]
