"""The language and the plain text of RDF literals."""

import html
import re

from pyoxigraph import Literal, NamedNode

from bioinfuse.shared.io.ontology.vocabulary import RDF

_ENGLISH = re.compile(r"eng?(?![a-z])", re.I)
_TAG = re.compile(r'<(?:"[^"]*+"|[^<>"])*+>')


def build_literal(text: str, language: str | None, datatype: str | None) -> Literal:
    """Accept a locale name such as `en_US` as `language`."""
    if language:
        return Literal(text, language=language.replace("_", "-"))
    return Literal(text, datatype=NamedNode(datatype) if datatype else None)


def decode_english_text(literal: Literal) -> tuple[str, bool]:
    """Return the text without markup, or "" if it is in another language, and whether it is untagged."""
    text, language = literal.value, literal.language
    if not language and ("@" in text or "<" in text or "&" in text):
        datatype = literal.datatype.value.removeprefix(RDF)
        if datatype in ("XMLLiteral", "HTML"):
            text = html.unescape(_TAG.sub("", text))
        elif datatype == "PlainLiteral" and (match := re.fullmatch(r"(.*)@([\w-]*)", text, re.S)):
            text, language = match.groups()
    return "" if language and not _ENGLISH.match(language) else text.replace(
        "\xa0", " "
    ).strip(), not language
