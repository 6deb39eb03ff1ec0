"""The text of PubTator and BioC files, without their annotations."""

import codecs
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

lazy import ijson

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.articles.article import Article, build_article
from bioinfuse.shared.io.files import open_bytes, open_text
from bioinfuse.shared.io.xml_records import Element, iter_elements

type BiocNode = dict[str, Any]

PUBTATOR_PASSAGE = re.compile(r"([^|\t\n]+)\|([ta])\|(.*)", re.S)


def iter_pubtator(path: Path) -> Iterator[Article]:
    with open_text(path) as stream:
        lines = (
            (number, match)
            for number, line in enumerate(stream, 1)
            if (match := PUBTATOR_PASSAGE.match(line))
        )
        for id, group in groupby(lines, lambda line: line[1][1]):
            numbers, matches = zip(*group, strict=True)
            texts = {match[2]: match[3] for match in matches}
            yield build_article(f"line {numbers[0]}", [id], texts.get("t", ""), [texts.get("a", "")])


def iter_bioc(path: Path, file_format: str) -> Iterator[Article]:
    for location, node in iter_bioc_nodes(path, file_format):
        try:
            passages = [(passage, passage.get("infons") or {}) for passage in node["passages"]]
            title, *texts = [
                passage.get("text")
                or " ".join(part.get("text") or "" for part in passage.get("sentences") or ())
                for passage, infons in passages
                if infons.get("section_type") != "REF"
            ] or [""]
            ids = [
                node.get("pmid"),
                *(infons.get("article-id_pmid") for _, infons in passages),
                node.get("id"),
            ]
            yield build_article(
                location, (str(id) for id in ids if id), title if texts else "", texts or [title]
            )
        except (LookupError, TypeError, AttributeError) as error:
            raise InputError(
                f"{path.name}, {location}: a BioC field is missing or malformed ({error})."
            ) from None


def iter_bioc_nodes(path: Path, file_format: str) -> Iterator[tuple[str, BiocNode]]:
    """Yield each document's location, and its content in the shape of BioC JSON."""
    if file_format == "BioC JSON":
        return _iter_json_nodes(path)
    return (
        (f"line {element.sourceline}", _convert_element(element))
        for element in iter_elements(path, "document")
    )


def _iter_json_nodes(path: Path) -> Iterator[tuple[str, BiocNode]]:
    """Read a collection, a PubTator3 response or a document; a list of them; or one per line."""
    with open_bytes(path) as stream:
        if stream.peek(3).startswith(codecs.BOM_UTF8):
            stream.read(3)
        head = stream.peek(2**16)
        key = re.search(rb'"(documents|PubTator3|passages)"\s*:', head)
        prefix = ["item"] if head.lstrip().startswith(b"[") else []
        if key and key[1] != b"passages":
            prefix += [key[1].decode(), "item"]
        count = 0
        try:
            for count, node in enumerate(ijson.items(stream, ".".join(prefix), multiple_values=True), 1):
                yield f"document {count}", node
        except (ijson.JSONError, UnicodeDecodeError) as error:
            raise InputError(
                f"{path.name}, after document {count}: the JSON is malformed or truncated "
                f"({str(error).splitlines()[0][:80]}). Export it again."
            ) from None


def _convert_element(element: Element) -> BiocNode:
    node: BiocNode = {"infons": {}, **element.attrib}
    for child in element:
        if child.tag == "infon":
            node["infons"][child.get("key", "")] = child.text or ""
        elif child.tag in ("id", "text", "offset"):
            node[child.tag] = child.text or ""
        else:
            node.setdefault(f"{child.tag}s", []).append(_convert_element(child))
    return node
