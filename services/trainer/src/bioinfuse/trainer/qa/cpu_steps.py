"""The question-answering steps that need no GPU: reading, retrieval and scoring."""

import json
from itertools import chain
from pathlib import Path
from typing import Any

from bioinfuse.shared.contracts.language import BuildRetriever, ReadQuestions, RetrieveEvidence, ScoreAnswers
from bioinfuse.shared.runtime.context import StepContext, implements

# Lazy, so that a step imports torch, scipy and matplotlib only if it uses them.
lazy from bioinfuse.shared.evaluation.metrics import write_metrics
lazy from bioinfuse.shared.neural.loading import load_pretrained
lazy from bioinfuse.trainer.pretraining.corpus import CorpusFiles
lazy from bioinfuse.trainer.qa.clusters import QuestionClusters, cluster_questions
lazy from bioinfuse.trainer.qa.evaluation.metrics import compare_across_seeds, compute_metrics
lazy from bioinfuse.trainer.qa.evaluation.predictions import write_predictions
lazy from bioinfuse.trainer.qa.evaluation.report import describe_effect, render_report, render_summary
lazy from bioinfuse.trainer.qa.question_files import read_questions
lazy from bioinfuse.trainer.qa.questions import Answer, load_questions, save_questions
lazy from bioinfuse.trainer.qa.retrieval.dense import DenseEncoder
lazy from bioinfuse.trainer.qa.retrieval.documents import read_passages
lazy from bioinfuse.trainer.qa.retrieval.indexes import PassageIndexes
lazy from bioinfuse.trainer.qa.retrieval.passages import Passage, save_results
lazy from bioinfuse.trainer.qa.retrieval.retriever import Retriever
lazy from bioinfuse.trainer.qa.splitting import split_questions


@implements(ReadQuestions)
def prepare_questions(step: ReadQuestions, ctx: StepContext) -> None:
    train_path = ctx.path(step.train)
    input_train = read_questions(train_path, answers_from=step.answers_from, columns=step.columns)
    input_test = (
        read_questions(ctx.path(step.test), answers_from=step.answers_from, columns=step.test_columns)
        if step.test
        else None
    )
    train, test, counts = split_questions(input_train, input_test, step.seed, train_path.name)
    ctx.log(f"Dropped {counts['dropped']:,} training questions that match a test question.")
    save_questions(train, ctx.out / "train.parquet")
    save_questions(test, ctx.out / "test.parquet")
    cluster_questions(train).save(ctx.out / "clusters.safetensors")
    (ctx.out / "counts.json").write_text(json.dumps(counts), encoding="utf-8")


@implements(BuildRetriever)
def build_retriever(step: BuildRetriever, ctx: StepContext) -> None:
    train, encoder = load_questions(ctx.path(step.train)), None
    if step.dense_model:
        encoder = DenseEncoder(
            load_pretrained(ctx.path(step.dense_model), "dense_model", with_mlm_head=False)
        )
    ctx.progress(0, "indexing")
    corpus = CorpusFiles(map(ctx.path, step.sentences), map(ctx.path, step.generated_corpus))
    documents = chain.from_iterable(read_passages(ctx.path(ref)) for ref in step.passages)
    indexes = PassageIndexes.build(train, (Passage(line.text, line.source) for line in corpus), documents)
    retriever, clusters = Retriever(indexes, encoder), QuestionClusters.load(ctx.path(step.clusters))
    results = retriever.fit(
        train, clusters, step.seed, lambda done: ctx.progress(0.1 + 0.8 * done, "searching")
    )
    retriever.save(ctx.out / "retriever")
    save_results(results, ctx.out / "results.parquet")


@implements(RetrieveEvidence)
def retrieve_evidence(step: RetrieveEvidence, ctx: StepContext) -> None:
    retriever, questions = Retriever.load(ctx.path(step.retriever)), load_questions(ctx.path(step.questions))
    save_results(retriever.retrieve(questions, ctx.progress), ctx.out / "results.parquet")


@implements(ScoreAnswers)
def score_answers(step: ScoreAnswers, ctx: StepContext) -> None:
    questions = load_questions(ctx.path(step.test))
    runs = [(name, _read_json(ctx.path(ref))) for name, ref in step.answers]
    metrics = compute_metrics(questions, runs) | _read_json(ctx.path(step.counts))
    for name, ref in {"pretraining": step.pretraining, "corpus": step.corpus}.items():
        metrics[name] = _read_json(ctx.path(ref)) if ref else None
    by_seed = [[_read_json(ctx.path(ref)) for ref in refs] for refs in step.answers_by_seed]
    effect = None
    if metrics["scored"]:
        metrics["seeds"], effect = compare_across_seeds(questions, by_seed)
    metrics |= {"ontology_effect": effect, "verdict": describe_effect(effect) if effect else None}
    answers = [Answer(**answer) for answer in runs[0][1]["answers"]]
    write_predictions(questions, answers, ctx.out / "predictions.csv")
    write_metrics(ctx.out, metrics)
    (ctx.out / "report.html").write_text(
        render_report(metrics, questions, answers, step.inputs), encoding="utf-8"
    )
    (ctx.out / "summary.md").write_text(render_summary(metrics), encoding="utf-8")


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
