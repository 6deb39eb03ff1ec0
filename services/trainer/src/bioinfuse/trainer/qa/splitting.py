"""The split into training and test questions."""

from collections.abc import Sequence

import numpy as np

from bioinfuse.shared.errors import InputError
from bioinfuse.trainer.qa.clusters import cluster_questions
from bioinfuse.trainer.qa.deduplication import remove_test_duplicates
from bioinfuse.trainer.qa.questions import Question

TEST_FRACTION, MAX_TEST_SIZE = 0.1, 5_000


def split_questions(
    train: Sequence[Question], test: Sequence[Question] | None, seed: int, source: str
) -> tuple[list[Question], list[Question], dict[str, int]]:
    """Return the labelled training questions that duplicate no test question, the test set, and counts.

    If `test` is None, whole clusters of `train` are held out. `source` names the training file in error
    messages.
    """
    answered = [question for question in train if question.answer is not None]
    counts = {"without_answer": len(train) - len(answered)}
    if not answered:
        raise InputError(f'{source}: no question has an answer to learn from. Add a column "answer".')
    if test is None:
        size = min(max(1, round(TEST_FRACTION * len(answered))), MAX_TEST_SIZE)
        train_rows, test_rows = cluster_questions(answered).hold_out(size, np.random.default_rng([seed, 3]))
        test, candidates = [answered[row] for row in test_rows], [answered[row] for row in train_rows]
        available_count = len(answered) - len(test)
    else:
        candidates, available_count = answered, len(answered)
    deduplicated = remove_test_duplicates(candidates, test)
    if not deduplicated:
        raise InputError(
            f"{source}: every training question is also a test question, so none is left to learn from. "
            "Give other questions to train on, or leave `test` out."
        )
    return (
        deduplicated,
        list(test),
        {"train_questions": len(deduplicated), "dropped": available_count - len(deduplicated), **counts},
    )
