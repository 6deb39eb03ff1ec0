"""Removal of URLs, underscores and line breaks from ontology text."""

import re

lazy import pyarrow as pa  # the SPARQL worker runs under a memory limit, without it

_URL = r"""<?(?:url:)?(?:(?:https?|ftp)\\?://|\burn:\w+:|www\.)(?:[^\s<>()\[\]]|\([^\s()]*\))*(?<![.,;])>?"""
_URL_PATTERN = re.compile(rf" ?[(\[](?:see:? ?)?(?:(?>{_URL})[,; ]*)++[)\]]| ?{_URL}", re.I)


def clean_text(text: str) -> str:
    """Return `text` on one line, without URLs and with underscores replaced by spaces."""
    if "://" in text or "urn:" in text or "www." in text:
        text = _URL_PATTERN.sub("", " ".join(text.split()))
    elif "_" not in text and "  " not in text and text.isprintable():
        return text
    return " ".join(text.replace("_", " ").split())


def clean_texts(texts: list[str]) -> pa.Array:
    return pa.array(list(map(clean_text, texts)), pa.string())
