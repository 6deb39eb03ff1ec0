"""The kinds `onto2sen`, `bert-pretrain`, `mcq-finetune` and `bioontobert`, and predictions for questions."""

from bioinfuse.gateway.plan import Plan, StepHandle, canvas, prediction_canvas, predictor
from bioinfuse.shared.contracts.base import Ref
from bioinfuse.shared.contracts.checks import CheckOntology
from bioinfuse.shared.contracts.language import (
    AnswerQuestions,
    BaseModelSource,
    BertPretrain,
    BioOntoBert,
    BuildRetriever,
    CheckCorpus,
    CheckPassages,
    CheckQuestions,
    DownloadModel,
    FinetuneEncoder,
    FinetuneSettings,
    McqFinetune,
    Onto2Sen,
    PinModel,
    PretrainEncoder,
    PretrainSettings,
    ReadOntology,
    ReadQuestions,
    RetrieveEvidence,
    ScoreAnswers,
    SentenceSettings,
    WriteSentences,
)
from bioinfuse.shared.contracts.predict import Predict


@canvas(Onto2Sen)
def plan_onto2sen(spec: Onto2Sen, plan: Plan) -> None:
    plan.publish(_plan_corpus(spec, plan))


@canvas(BertPretrain)
def plan_pretraining(spec: BertPretrain, plan: Plan) -> None:
    for file in spec.corpus:
        plan.add_check("corpus", CheckCorpus(file=file))
    settings = spec.model_dump(include={*PretrainSettings.model_fields, "corpus", "seed"})
    plan.publish(
        plan.add("pre-train", PretrainEncoder(base=_plan_base_model(spec.base_model, plan), **settings))
    )


@canvas(McqFinetune)
def plan_finetuning(spec: McqFinetune, plan: Plan) -> None:
    base = _plan_base_model(spec.base_model, plan)
    _plan_question_answering(spec, plan, {seed: [base] for seed in spec.seeds or [spec.seed]}, [])


@canvas(BioOntoBert)
def plan_bioontobert(spec: BioOntoBert, plan: Plan) -> None:
    base, sentences = _plan_base_model(spec.base_model, plan), _plan_corpus(spec, plan)
    corpus = [sentences["sentences.parquet"]]
    settings, handles = spec.pretraining.model_dump(), dict[int, StepHandle]()
    for seed in dict.fromkeys(spec.seeds or [spec.seed]):
        step = PretrainEncoder(base=base, corpus=[], generated_corpus=corpus, seed=seed, **settings)
        handles[seed] = plan.add(f"pre-train, seed {seed}" if handles else "pre-train", step)
    pretrained = next(iter(handles.values()))
    models = {
        seed: [BaseModelSource(source=handle["model"], name="BioOntoBERT"), base]
        for seed, handle in handles.items()
    }
    _plan_question_answering(
        spec, plan, models, corpus, pretraining=pretrained["metrics.json"], corpus=sentences["metrics.json"]
    )
    plan.publish_as("pretrained", pretrained, "model")
    plan.publish(sentences, "corpus.txt", "sentences.parquet")


@predictor("questions")
def build_online_prediction_step(model: Ref, data: Ref) -> AnswerQuestions:
    return AnswerQuestions(model=model, data=[data])


@prediction_canvas("questions")
def plan_answers(spec: Predict, plan: Plan) -> None:
    for file in spec.data:
        plan.add_check("data", CheckQuestions(file=file, purpose="predict"))
    plan.publish(plan.add("answer questions", AnswerQuestions(model=spec.model, data=list(spec.data))))


def _plan_corpus(spec: SentenceSettings, plan: Plan) -> StepHandle:
    files = list(dict.fromkeys(spec.ontologies))
    for file in files:
        plan.add_check("ontologies", CheckOntology(file=file))
    tables = [
        plan.add(f"read {plan.get_artifact(file).name}", ReadOntology(ontology=file))["tables"]
        for file in files
    ]
    return plan.add(
        "write sentences", WriteSentences(tables=tables, ontologies=files, templates=spec.templates)
    )


def _plan_base_model(model: str, plan: Plan) -> BaseModelSource:
    if isinstance(model, Ref):
        return BaseModelSource(source=model, name=plan.get_artifact(model).name)
    pin = plan.add(f"look up {model}", PinModel(name=model))["pin.json"]
    return BaseModelSource(source=pin, name=model, pinned=True)


def _plan_question_answering(
    spec: McqFinetune | BioOntoBert,
    plan: Plan,
    models_by_seed: dict[int, list[BaseModelSource]],
    sentences: list[Ref],
    **upstream_metrics: Ref,
) -> None:
    """Fine-tune each seed's models, and the baselines with the first seed. Publish the first model."""
    questions = _plan_questions(spec, plan)
    inputs = {name: questions[f"{name}.parquet"] for name in ("train", "test")}
    inputs |= {"clusters": questions["clusters.safetensors"]}
    inputs |= _plan_retrieval(spec, plan, inputs, sentences) if spec.context is not False else {}
    settings, handles = spec.model_dump(include=set(FinetuneSettings.model_fields)), list[StepHandle]()

    def add_finetuning(base: BaseModelSource, seed: int, name: str) -> Ref:
        # Only the first run is timed, so that all runs in a comparison train the same number of steps.
        steps_of = handles[0]["answers.json"] if handles and spec.max_minutes else None
        step = FinetuneEncoder(base=base, seed=seed, steps_of=steps_of, **inputs, **settings)
        handles.append(plan.add(f"fine-tune {name}", step))
        return handles[-1]["answers.json"]

    (first_seed, models), *repeats = models_by_seed.items()
    baselines = [
        _plan_base_model(name, plan) for name in dict.fromkeys(spec.baselines) if name != spec.base_model
    ]
    answers = dict[str, Ref]()
    for number, base in enumerate([*models, *baselines], 1):
        name = f"{base.name} ({number})" if base.name in answers else base.name  # a job's output is "model"
        answers[name] = add_finetuning(base, first_seed, name)
    by_seed = [list(answers.values())[: len(models)]]
    by_seed += [
        [add_finetuning(base, seed, f"{base.name}, seed {seed}") for base in bases] for seed, bases in repeats
    ]
    scoring_step = ScoreAnswers(
        test=inputs["test"],
        counts=questions["counts.json"],
        answers=list(answers.items()),
        answers_by_seed=by_seed,
        inputs=plan.list_input_names(list(plan.inputs)),
        **upstream_metrics,
    )
    plan.publish(plan.add("score", scoring_step))
    plan.publish(handles[0], "model")


def _plan_questions(spec: McqFinetune | BioOntoBert, plan: Plan) -> StepHandle:
    test_columns = spec.test_columns or spec.columns
    plan.add_check(
        "train",
        CheckQuestions(
            file=spec.train, purpose="train", answers_from=spec.answers_from, columns=spec.columns
        ),
    )
    if spec.test:
        plan.add_check(
            "test",
            CheckQuestions(
                file=spec.test, purpose="test", answers_from=spec.answers_from, columns=test_columns
            ),
        )
    inputs = spec.model_dump(include={"train", "test", "answers_from", "columns", "seed"})
    return plan.add("read questions", ReadQuestions(**inputs, test_columns=test_columns))


def _plan_retrieval(
    spec: McqFinetune | BioOntoBert, plan: Plan, questions: dict[str, Ref], sentences: list[Ref]
) -> dict[str, Ref]:
    files, passages = (
        [] if isinstance(spec.context, bool) else spec.context,
        list(dict.fromkeys(spec.passages)),
    )
    for file in files:
        plan.add_check("context", CheckCorpus(file=file))
    for file in passages:
        plan.add_check("passages", CheckPassages(file=file))
    dense_model = None
    if spec.dense_model:
        dense = _plan_base_model(spec.dense_model, plan)
        dense_model = dense.source
        if dense.pinned:
            dense_model = plan.add(f"download {dense.name}", DownloadModel(pin=dense.source))["model"]
    step = BuildRetriever(
        train=questions["train"],
        clusters=questions["clusters"],
        sentences=files,
        generated_corpus=sentences,
        passages=passages,
        dense_model=dense_model,
        seed=spec.seed,
    )
    index = plan.add("index evidence", step)
    test = plan.add(
        "retrieve evidence", RetrieveEvidence(retriever=index["retriever"], questions=questions["test"])
    )
    return {
        "retriever": index["retriever"],
        "train_results": index["results.parquet"],
        "test_results": test["results.parquet"],
    }
