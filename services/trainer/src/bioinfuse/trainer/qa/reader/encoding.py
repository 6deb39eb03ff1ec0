"""Input layouts: the token sequences of a question, and the token span that represents each option."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

type TokenIds = list[int]


class TokenizedQuestion(NamedTuple):
    """A tokenized question. Each option has its own evidence, which may be empty."""

    question: TokenIds
    options: list[TokenIds]
    evidence: list[TokenIds]
    cls_id: int
    sep_id: int


class EncodedQuestion(NamedTuple):
    sequences: list[TokenIds]
    token_types: TokenIds  # over the concatenated sequences: 1 for option tokens, else 0
    option_spans: list[range]  # the positions to mean-pool for each option, in the concatenated sequences


class QuestionArrays(NamedTuple):
    ids: NDArray[np.int32]
    lengths: NDArray[np.int64]
    token_types: NDArray[np.int8]
    outputs: NDArray[np.int64]  # the positions in the option spans
    options: NDArray[np.int64]  # the option of each of `outputs`


def convert_to_arrays(encoded: EncodedQuestion) -> QuestionArrays:
    spans = encoded.option_spans
    return QuestionArrays(
        np.fromiter(chain.from_iterable(encoded.sequences), np.int32),
        np.fromiter(map(len, encoded.sequences), np.int64),
        np.array(encoded.token_types, np.int8),
        np.fromiter(chain.from_iterable(spans), np.int64),
        np.arange(len(spans)).repeat([len(span) for span in spans]),
    )


def _compute_length_cap(lengths: Sequence[int], capacity: int) -> int:
    """Return the largest cap for which the capped `lengths` sum to at most `capacity`."""
    for index, length in enumerate(sorted(lengths)):
        if (cap := capacity // (len(lengths) - index)) < length:
            return max(cap, 1)
        capacity -= length
    return max(lengths)


def _truncate_left(question: TokenIds, capacity: int) -> TokenIds:
    """Keep the last `capacity` tokens: a clinical vignette ends with its question."""
    return question[-max(capacity, 1) :]


def encode_per_question(tokenized: TokenizedQuestion, max_tokens: int) -> EncodedQuestion:
    """[CLS] question [SEP] evidence A [SEP] option A [SEP] ...: the question is encoded once."""
    segments = [*tokenized.options, *tokenized.evidence]
    capacity = max_tokens - 2 - len(tokenized.options) - sum(map(bool, tokenized.evidence))
    cap = _compute_length_cap(
        [len(segment) for segment in segments], capacity - min(len(tokenized.question), capacity // 2)
    )
    used = sum(min(len(segment), cap) for segment in segments)
    ids = [tokenized.cls_id, *_truncate_left(tokenized.question, capacity - used), tokenized.sep_id]
    token_types, option_spans = [0] * len(ids), []
    for option, evidence in zip(tokenized.options, tokenized.evidence, strict=True):
        ids += [*evidence[:cap], tokenized.sep_id] if evidence else []
        option_spans.append(range(len(ids), len(ids) + len(option[:cap]) + 1))
        ids += [*option[:cap], tokenized.sep_id]
        token_types += [0] * (option_spans[-1].start - len(token_types)) + [1] * len(option_spans[-1])
    return EncodedQuestion([ids], token_types, option_spans)


def encode_per_option(tokenized: TokenizedQuestion, max_tokens: int) -> EncodedQuestion:
    """The paper's layout: [CLS] evidence question [SEP] option [SEP] for each option, scored at [CLS]."""
    encoded, capacity = EncodedQuestion([], [], []), max_tokens - 3
    for option, evidence in zip(tokenized.options, tokenized.evidence, strict=True):
        cap = _compute_length_cap(
            [len(option), len(evidence)], capacity - min(len(tokenized.question), capacity // 2)
        )
        option, evidence = option[:cap], evidence[:cap]
        prefix = [
            tokenized.cls_id,
            *evidence,
            *_truncate_left(tokenized.question, capacity - len(option) - len(evidence)),
        ]
        encoded.option_spans.append(range(len(encoded.token_types), len(encoded.token_types) + 1))
        encoded.sequences.append([*prefix, tokenized.sep_id, *option, tokenized.sep_id])
        encoded.token_types.extend([0] * (len(prefix) + 1) + [1] * (len(option) + 1))
    return encoded


LAYOUTS: dict[str, Callable[[TokenizedQuestion, int], EncodedQuestion]] = {
    "per-question": encode_per_question,
    "per-option": encode_per_option,
}
