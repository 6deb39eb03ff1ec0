"""Predictions on test questions, with the options in the original and in a shuffled order."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bioinfuse.shared.io.csv_output import write_csv
from bioinfuse.trainer.qa.questions import LETTERS, Answer, Question
from bioinfuse.trainer.qa.retrieval.passages import Example


def evaluate_model(
    predict: Callable[[list[Example]], list[Answer]], examples: Sequence[Example], seed: int
) -> dict[str, Any]:
    """Call `predict` on `examples` without their labels. Equal seeds give equal option permutations."""
    rng = np.random.default_rng([seed, 4])
    questions = [example.question for example in examples]
    unlabelled = [Example(replace(question, answer=None), retrieved) for question, retrieved in examples]
    permutations = [rng.permutation(len(question.options)).tolist() for question in questions]
    has_labels = any(question.answer is not None for question in questions)
    shuffled = [
        example.reorder_options(permutation)
        for example, permutation in zip(unlabelled, permutations, strict=True)
        if has_labels
    ]
    answers = predict(unlabelled + shuffled)
    original_answers, shuffled_answers = answers[: len(unlabelled)], answers[len(unlabelled) :]
    return {
        "choices": [prediction.choice for prediction in original_answers],
        "shuffled_choices": [
            permutation[prediction.choice]
            for permutation, prediction in zip(permutations, shuffled_answers, strict=False)
        ],
        "retrieval_choices": [
            prediction.retrieval_choice
            for prediction in original_answers
            if prediction.retrieval_choice is not None
        ],
        "answers": [vars(prediction) for prediction in original_answers],
    }


def write_predictions(questions: Sequence[Question], answers: Sequence[Answer], path: Path) -> None:
    """Write `predictions.csv`. `evidence` and `sources` have one line per supporting passage."""
    has_labels = any(question.answer is not None for question in questions)
    header = ["id", "answer", "probability", "option", "question", "probabilities", "evidence", "sources"]
    rows = (
        [
            question.id,
            LETTERS[prediction.choice],
            round(prediction.probabilities[prediction.choice], 4),
            question.options[prediction.choice],
            question.text,
            " ".join(f"{probability:.4f}" for probability in prediction.probabilities),
            *(
                "\n".join(" ".join(passage[part].split()) for passage in prediction.evidence)
                for part in (0, 1)
            ),
            *(["" if question.answer is None else LETTERS[question.answer]] if has_labels else []),
            int(bool(prediction.evidence)),
        ]
        for question, prediction in zip(questions, answers, strict=True)
    )
    write_csv(path, header + ["correct_answer"] * has_labels + ["supported"], rows)
