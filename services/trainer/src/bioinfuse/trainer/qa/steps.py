"""The question-answering steps that run an encoder: fine-tuning and prediction."""

import json
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

from bioinfuse.shared.contracts.base import Ref
from bioinfuse.shared.contracts.language import AnswerQuestions, FinetuneEncoder
from bioinfuse.shared.contracts.model_marker import ModelMarker, read_marker, write_marker
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.evaluation.metrics import write_metrics
from bioinfuse.shared.runtime.context import StepContext, implements
from bioinfuse.trainer.pretraining.steps import build_config, prepare_model_loader, write_model_card
from bioinfuse.trainer.qa.evaluation.predictions import write_predictions
from bioinfuse.trainer.qa.question_files import read_questions
from bioinfuse.trainer.qa.questions import load_questions
from bioinfuse.trainer.qa.retrieval.passages import Example, load_results

# Lazy, so that a step imports torch and scipy only if it uses them.
lazy from bioinfuse.shared.neural.distributed import run_on_ranks
lazy from bioinfuse.shared.neural.training import TrainingConfig
lazy from bioinfuse.trainer.qa.clusters import QuestionClusters
lazy from bioinfuse.trainer.qa.evaluation.predictions import evaluate_model
lazy from bioinfuse.trainer.qa.reader.calibration import split_calibration_examples
lazy from bioinfuse.trainer.qa.reader.model import Reader, ReaderConfig, train_reader
lazy from bioinfuse.trainer.qa.retrieval.retriever import Retriever

MODEL_FAMILY, MODEL_FORMAT = "questions", 2
_RETRIEVER_DIRECTORY = "library"


@implements(FinetuneEncoder)
def finetune_encoder(step: FinetuneEncoder, ctx: StepContext) -> None:
    config = build_config(TrainingConfig, step)
    if step.steps_of:
        steps = json.loads(ctx.path(step.steps_of).read_bytes())["training"]["steps"]
        config = replace(config, max_steps=steps, max_minutes=None)
    train, calibration = split_calibration_examples(
        _load_examples(step.train, step.train_results, ctx), QuestionClusters.load(ctx.path(step.clusters))
    )
    load_model = prepare_model_loader(step, ctx, with_mlm_head=False)
    run_training = partial(train_reader, load_model, build_config(ReaderConfig, step), train, config)
    reader, history = run_on_ranks(partial(run_training, ctx), run_training, step.processes)
    if calibration:
        ctx.progress(1, "calibrating")
        reader.calibrate(calibration)
    reader.save(ctx.out / "model")
    if step.retriever:
        directory = ctx.out / "model" / _RETRIEVER_DIRECTORY
        shutil.copytree(ctx.path(step.retriever), directory, copy_function=shutil.copyfile)
    write_marker(ctx.out / "model", ModelMarker(family=MODEL_FAMILY, format=MODEL_FORMAT))
    write_model_card(step, ctx)
    predict = partial(reader.predict, progress=lambda done: ctx.progress(1, f"answering, {done:.0%}"))
    run = evaluate_model(predict, _load_examples(step.test, step.test_results, ctx), step.seed)
    training = history.to_metrics("questions") | {
        "seed": step.seed,
        "calibration_questions": len(calibration),
    }
    (ctx.out / "answers.json").write_text(json.dumps(run | {"training": training}), encoding="utf-8")


@implements(AnswerQuestions)
def answer_questions(step: AnswerQuestions, ctx: StepContext) -> None:
    questions = [*read_questions(ctx.path(ref), answers=False) for ref in step.data]
    reader, retriever = ctx.load(step.model, _load_model)
    results = retriever.retrieve(questions) if retriever else [None] * len(questions)
    answers = reader.predict(list(map(Example, questions, results, strict=True)), ctx.progress)
    write_predictions(questions, answers, ctx.out / "predictions.csv")
    write_metrics(ctx.out, {"questions": len(questions)})


def _load_examples(questions_ref: Ref, results_ref: Ref | None, ctx: StepContext) -> list[Example]:
    questions = load_questions(ctx.path(questions_ref))
    results = load_results(ctx.path(results_ref)) if results_ref else [None] * len(questions)
    return list(map(Example, questions, results, strict=True))


def _load_model(directory: Path) -> tuple[Reader, Retriever | None]:
    read_marker(directory, MODEL_FAMILY, MODEL_FORMAT)
    library = directory / _RETRIEVER_DIRECTORY
    try:
        return Reader.load(directory), Retriever.load(library) if library.is_dir() else None
    except InputError, MemoryError:
        raise
    except Exception:  # the parser of each file format has its own exception types
        raise InputError(
            f"{directory.name}: the model is incomplete or damaged. Download it again."
        ) from None
