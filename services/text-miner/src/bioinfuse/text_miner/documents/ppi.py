"""The unified XML of the protein interaction corpora (AIMed, BioInfer, HPRD50, IEPA, LLL)."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bioinfuse.shared.io.xml_records import Element, iter_elements
from bioinfuse.text_miner.documents.document import (
    Document,
    InvalidRecordError,
    Mention,
    Record,
    Span,
    matches_text,
    validate_text,
)


def iter_records(path: Path) -> Iterator[Record]:
    for element in iter_elements(path, "document"):
        yield f"line {element.sourceline}", partial(_parse_document, element)


def _parse_document(element: Element) -> Document:
    texts, sentences, links = [], [], set()
    mentions: list[Mention] = []
    start = misplaced = 0
    for sentence in element.iter("sentence"):
        text, index = sentence.attrib["text"], {}
        for entity in sentence.iter("entity"):
            spans = _parse_offsets(text, entity.attrib["charOffset"], entity.attrib["text"])
            if spans:
                index[entity.attrib["id"]] = len(mentions)
                mentions.append(
                    Mention(tuple((start + a, start + b) for a, b in spans), (entity.get("text"),))
                )
            misplaced += not spans
        for link in sentence.iter("interaction", "pair"):
            if link.get("interaction", "true").lower() == "true":
                ends = index.get(link.attrib["e1"]), index.get(link.attrib["e2"])
                if ends[0] is not None and ends[1] is not None and ends[0] != ends[1]:
                    links.add((min(ends[0], ends[1]), max(ends[0], ends[1])))
        texts.append(text)
        sentences.append((start, start + len(text)))
        start += len(text) + 1
    if misplaced > len(mentions):
        raise InvalidRecordError(
            f"the offsets of {misplaced} of its {misplaced + len(mentions)} entities do not match their text"
        )
    return Document(
        element.get("PMID") or element.get("origId") or element.attrib["id"],
        validate_text("\n".join(texts)),
        tuple(mentions),
        links=tuple(sorted(links)),
        sentences=tuple(sentences),
        misplaced=misplaced,
    )


def _parse_offsets(text: str, offsets: str, declared: str) -> tuple[Span, ...]:
    """Parse `3-8,20-25`. End offsets are inclusive in some releases and exclusive in others."""
    declared_spans = [tuple(map(int, span.split("-"))) for span in offsets.split(",")]
    for end_adjustment in (0, 1):
        spans = tuple((start, end + end_adjustment) for start, end in declared_spans)
        if matches_text(text, spans, declared):
            return tuple(sorted(spans))
    return ()
