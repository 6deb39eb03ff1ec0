"""A sentence of a pre-training corpus."""

from typing import NamedTuple


class Sentence(NamedTuple):
    text: str
    kind: str = ""
    subject: str = ""  # `subject` and `object` are the template's X and Y
    object: str = ""
    source: str = ""
