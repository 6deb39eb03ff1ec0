"""Validation steps for question files and corpora. They run on the `trainer` queue, without torch."""

from bioinfuse.shared.contracts.checks import CHECKED_ROWS
from bioinfuse.shared.contracts.language import CheckCorpus, CheckPassages, CheckQuestions
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.runtime.context import StepContext, implements
from bioinfuse.trainer.pretraining.corpus import read_corpus
from bioinfuse.trainer.qa.question_files import read_questions
lazy from bioinfuse.trainer.qa.retrieval.documents import read_passages


@implements(CheckQuestions)
def check_questions(step: CheckQuestions, ctx: StepContext) -> None:
    path = ctx.path(step.file)
    questions = read_questions(
        path,
        answers=step.purpose != "predict",
        answers_from=step.answers_from,
        columns=step.columns,
        max_rows=CHECKED_ROWS,
    )
    is_complete = len(questions) < CHECKED_ROWS
    if step.purpose == "train" and is_complete and all(question.answer is None for question in questions):
        raise InputError(f"{path.name}: no question has an answer. Name their column in `columns.answer`.")


@implements(CheckPassages)
def check_passages(step: CheckPassages, ctx: StepContext) -> None:
    list(read_passages(ctx.path(step.file), CHECKED_ROWS))


@implements(CheckCorpus)
def check_corpus(step: CheckCorpus, ctx: StepContext) -> None:
    read_corpus([ctx.path(step.file)], CHECKED_ROWS)
