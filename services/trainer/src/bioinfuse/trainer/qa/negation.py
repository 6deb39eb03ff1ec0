"""Detection of negation in questions and in evidence."""

import re

# "At least" is a quantity, and "least common" asks for a true statement's opposite.
_ASKS_FOR_FALSE = re.compile(
    r"\b(except|not(?! only)|false(?![- ](positive|negative))|incorrect|untrue|wrong|(?<!\bat )least|never"
    r"|unlikely|cannot)\b|n['’]t\b",
    re.I,
)
_DENIES = re.compile(
    r"\b(not(?! only)|(?-i:[Nn]o)(?!\.)|never|neither|nor|cannot|unlikely|contra-?indicat\w+|ineffective"
    r"|avoid\w*|fail(s|ed) to|rather than|instead of)\b|n['’]t\b",
    re.I,
)
_QUESTION_CHARACTERS = 120  # a vignette's negations, as in "does not smoke", precede the question


def _get_final_sentence(text: str) -> str:
    tail = text[-_QUESTION_CHARACTERS:]
    sentences = re.split(r"(?<=[a-z]{2}\.)\s+(?=[A-Z])", tail)
    return sentences[-1] if len(sentences[-1].split()) > 3 else tail


def is_negated(text: str) -> bool:
    """Return whether the question `text` asks for the one false option."""
    return bool(_ASKS_FOR_FALSE.search(_get_final_sentence(text)))


def has_denial(text: str) -> bool:
    """Return whether the statement `text` denies or advises against something."""
    return bool(_DENIES.search(text))


def expects_denial(question: str, option: str) -> bool:
    """Return whether evidence for `option` must be a denial, as for "Which drug is contraindicated?"."""
    return (is_negated(question) or has_denial(_get_final_sentence(question))) != has_denial(option)
