"""The test of whether a passage supports an option. It is lexical, and prefers no evidence to a wrong one."""

import re
from collections import Counter
from collections.abc import Callable

from bioinfuse.trainer.qa.negation import expects_denial, has_denial, is_negated
from bioinfuse.trainer.qa.questions import Question
from bioinfuse.trainer.qa.stemming import WORD, extract_stems

MIN_QUESTION_COVERAGE = 0.5
MIN_OPTION_COVERAGE = 0.8
ANSWER_SEPARATOR = " — "  # between a training question and its answer
_CLAUSE_END = re.compile(r"(?<=\w\w)[.;](?:\s+|(?=[A-Z]))|\b(?:but|whereas|while|although|however)\b")
_QUALIFIED_NAME = re.compile(r"\b[^\W\d]+[ -](?:[A-Z]|\d{1,3}|[IVX]{2,4})\b(?![-.]\w)")


class SupportTest:
    def __init__(self, question: Question, compute_idf: Callable[[str], float]) -> None:
        """`compute_idf` returns 0 for a term that no passage contains."""
        self._question = question
        idf = {term: compute_idf(term) for term in extract_stems(question.text)}
        max_idf = max(idf.values(), default=0) or 1
        self._weights = {term: (value or max_idf) ** 2 for term, value in idf.items()}
        # A passage about another disease or gene can share every other word with the question.
        words = WORD.findall(question.text)
        names = {term for word in words if not word.islower() for term in extract_stems(word)}
        self._required = {term for term in names if (idf.get(term) or max_idf) >= 0.8 * max_idf} & set(idf)
        for name in _QUALIFIED_NAME.findall(question.text):
            self._required.update(set(extract_stems(name)[2:]) & set(idf))
        options = [set(extract_stems(option)) for option in question.options]
        counts = Counter(term for option in options for term in option)
        self._option_weights = [
            {
                term: (compute_idf(term) or max_idf) / counts[term] ** 2
                for term in sorted(option - set(idf) or option)
            }
            for option in options
        ]

    def score_passage(self, option: int, text: str, *, is_answered_question: bool = False) -> float:
        """Return the weighted fraction of the question's terms in `text`, or 0 if it is no support.

        A supporting passage has the question's names and most of its rare terms, names `option`, and has the
        polarity that the question asks for.
        """
        terms, option_weights = set(extract_stems(text)), self._option_weights[option]
        coverage = _compute_coverage(self._weights, terms)
        if (
            coverage < MIN_QUESTION_COVERAGE
            or not self._required <= terms
            or len(terms & self._weights.keys()) < min(2, len(self._weights))
        ):
            return 0
        if is_answered_question:
            question, _, answer = text.rpartition(ANSWER_SEPARATOR)
            clauses = [(answer, expects_denial(question, answer))]
            if is_negated(question) != is_negated(self._question.text):
                return 0
        else:
            clauses = [(clause, has_denial(clause)) for clause in _CLAUSE_END.split(text)]
        polarities = {
            is_denial
            for clause, is_denial in clauses
            if _compute_coverage(option_weights, set(extract_stems(clause))) >= MIN_OPTION_COVERAGE
        }
        return coverage * (
            polarities == {expects_denial(self._question.text, self._question.options[option])}
        )


def _compute_coverage(weights: dict[str, float], terms: set[str]) -> float:
    return sum(weight for term, weight in weights.items() if term in terms) / (sum(weights.values()) or 1)
