"""Detection of duplicate questions, ignoring letter case, punctuation and option order.

Words are compared by their prefixes: a false match costs one training question, and a missed one leaks.
"""

from collections.abc import Sequence
from hashlib import blake2b

lazy from sklearn.feature_extraction.text import TfidfVectorizer

from bioinfuse.trainer.qa.questions import Question
from bioinfuse.trainer.qa.stemming import extract_prefixes, tokenize_words

_MIN_DISTINCTIVE_STEMS = 6  # excludes generic texts, such as "Which of these is true?"
_MIN_PARAPHRASE_STEMS = 3
_MIN_PARAPHRASE_COSINE = 0.8  # between TF-IDF vectors of question text plus options


def _hash_parts(*parts: str) -> int:
    return int.from_bytes(blake2b("\n".join(parts).encode(), digest_size=7).digest())


def compute_identity_keys(question: Question) -> list[int]:
    """Duplicates share a key: they have equal words and all options but one, or an equal distinctive text."""
    question_words = tokenize_words(question.text)
    text = " ".join(sorted(set(question_words)))
    options = sorted(" ".join(tokenize_words(option)) or option for option in question.options)
    keys = [_hash_parts(text, *options[:omitted], *options[omitted + 1 :]) for omitted in range(len(options))]
    keys = keys if len(options) > 2 else []
    keys.append(_hash_parts(text, *options))
    return (
        [*keys, _hash_parts(*question_words)]
        if len(extract_prefixes(question.text)) >= _MIN_DISTINCTIVE_STEMS
        else keys
    )


def compute_exclusion_keys(question: Question, min_explanation_words: int = 1) -> list[int]:
    """Retrieval for `question` excludes the passages of training questions that share one of these keys."""
    explanation = tokenize_words(question.explanation)
    keys = compute_identity_keys(question)
    return [*keys, _hash_parts("", *explanation)] if len(explanation) >= min_explanation_words else keys


def remove_test_duplicates(train: Sequence[Question], test: Sequence[Question]) -> list[Question]:
    test_keys = {*compute_identity_keys(question) for question in test}
    paraphrase_rows = _find_paraphrases(train, test)
    return [
        question
        for row, question in enumerate(train)
        if row not in paraphrase_rows and test_keys.isdisjoint(compute_identity_keys(question))
    ]


def _find_paraphrases(train: Sequence[Question], test: Sequence[Question]) -> set[int]:
    """Return the rows of `train` that are misspelled or reworded copies of a question in `test`."""

    test_stems = [set(extract_prefixes(question.text)) for question in test]
    if not train or max(map(len, test_stems), default=0) < _MIN_PARAPHRASE_STEMS:
        return set()
    texts = [" ".join((question.text, *question.options)) for question in (*train, *test)]
    vectors = TfidfVectorizer(analyzer=extract_prefixes, binary=True).fit_transform(texts)
    train_vectors, rows = vectors[: len(train)].T.tocsr(), set()
    for start in range(0, len(test), 100):
        is_similar = (vectors[len(train) + start :][:100] @ train_vectors) >= _MIN_PARAPHRASE_COSINE
        for offset, row in zip(*is_similar.nonzero(), strict=True):
            expected_stems, train_stems = test_stems[start + offset], set(extract_prefixes(train[row].text))
            # Long options alone can make two different questions similar.
            if len(expected_stems) >= _MIN_PARAPHRASE_STEMS and 2 * len(expected_stems & train_stems) >= min(
                len(expected_stems), len(train_stems)
            ):
                rows.add(int(row))
    return rows
