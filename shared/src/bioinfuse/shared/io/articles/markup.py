"""Converts HTML and XML markup to text.

A subscript joins its word (`TGF-β<sub>1</sub>`). A superscript is an allele, a charge or a citation, and
would change the name that it joined, so it is parenthesized as in PubMed's text: `Trp53(fl/fl)`.
"""

import html
import re
import unicodedata

from bioinfuse.shared.io.xml_records import Element

_BLOCK_TAGS = {
    "p", "br", "div", "li", "ul", "ol", "h1", "h2", "h3", "h4", "h5", "h6", "sec", "title", "label",
    "list", "list-item", "caption", "fig", "abstract", "abstracttext",
}  # fmt: skip
_INLINE_TAGS = {
    "a",
    "b",
    "i",
    "u",
    "em",
    "strong",
    "span",
    "font",
    "sub",
    "inf",
    "sc",
    "scp",
    "bold",
    "italic",
    "underline",
}
_OMITTED_TAGS = {"table", "disp-formula", "tex-math", "annotation", "ref-list", "object-id", "fn"}
_TAG = re.compile(
    r"""<(/?)(?:\w+:)?([a-z][\w-]*)(?:\s+[\w:-]+=(?:"[^"<>]*"|'[^'<>]*'|[^\s<>]+))*\s*/?>""", re.I
)
_ENTITY = re.compile(r"&#?\w+;")
_UNICODE_SUPERSCRIPT = re.compile(r"\b([A-Z][A-Za-z0-9]{2,20})([⁰¹²³⁴-⁻](?:[,/]?[⁰¹²³⁴-⁻])*)")
_BREAK = "\u2029"


def _replace_tag(match: re.Match[str]) -> str:
    """Unknown tags stay, because `<` also occurs in running text."""
    name = match[2].lower()
    if name == "sup":
        return ")" if match[1] else "("
    return _BREAK if name in _BLOCK_TAGS else "" if name in _INLINE_TAGS else match[0]


def split_passages(text: str) -> list[str]:
    """Return the non-empty blocks of `text`, without tags or entities and with whitespace collapsed."""
    for _ in range(2 if "&" in text else 0):  # exports often escape twice
        text = _ENTITY.sub(lambda match: html.unescape(match[0]), text)
    if "<" in text:
        text = _TAG.sub(_replace_tag, text)
    if not text.isascii():
        text = _UNICODE_SUPERSCRIPT.sub(
            lambda match: f"{match[1]}({unicodedata.normalize('NFKC', match[2])})", text
        )
    return [
        passage for block in text.replace("\0", " ").split(_BREAK) if (passage := " ".join(block.split()))
    ]


def extract_text(element: Element | None) -> str:
    """Return an element's text for `split_passages`, without tables, displayed formulas and citations."""
    if element is None:
        return ""
    parts = [element.text or ""]
    for child in element:
        name = child.tag.rpartition("}")[2].lower() if isinstance(child.tag, str) else ""
        if not name:  # an entity that the DTD declares, or a processing instruction
            parts.append(child.text if (child.text or "").startswith("&") else "")
        elif name == "sup":
            text = extract_text(child).strip()
            parts.append(f"({text})" if text.strip(" ,–-") or text == "-" else "")
        elif name in _BLOCK_TAGS:
            parts.append(f"{_BREAK}{extract_text(child)}{_BREAK}")
        elif name not in _OMITTED_TAGS and child.get("ref-type") not in ("bibr", "fn"):
            parts.append(extract_text(child))
        parts.append(child.tail or "")
    return "".join(parts)
