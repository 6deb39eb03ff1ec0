"""PubTator's text format: `ID|t|title`, `ID|a|abstract`, then a line for each annotation and relation."""

import io
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bioinfuse.shared.io.articles.annotated_formats import PUBTATOR_PASSAGE
from bioinfuse.shared.io.files import open_bytes
from bioinfuse.text_miner.documents.document import (
    Annotation,
    Document,
    GoldRelation,
    InvalidRecordError,
    Record,
    build_annotated_document,
)


def iter_records(path: Path) -> Iterator[Record]:
    with open_bytes(path) as raw:
        lines: list[str] = []
        first = 1
        # With surrogateescape, invalid UTF-8 invalidates one record instead of the whole file.
        for line_number, line in enumerate(io.TextIOWrapper(raw, "utf-8-sig", "surrogateescape"), 1):
            line = line.lstrip("\ufeff").replace("\0", " ")  # bulk files have NUL bytes, in any field
            passage = PUBTATOR_PASSAGE.match(line)
            if passage and lines and (passage[2] == "t" or not lines[0].startswith(f"{passage[1]}|")):
                yield f"line {first}", partial(_parse_document, lines)
                lines = []
            if passage or (line.strip() and not line.startswith("#")):
                first = first if lines else line_number
                lines.append(line.rstrip("\n"))
        if lines:
            yield f"line {first}", partial(_parse_document, lines)


def _parse_document(lines: list[str]) -> Document:
    head = PUBTATOR_PASSAGE.match(lines[0])
    if not head:
        raise InvalidRecordError("expected a title line such as 12345|t|Title")
    id, passages, annotations, relations = head[1], [], [], []
    subjects: dict[frozenset[str], str] = {}
    for line in lines:
        fields = line.split("\t")
        if passage := PUBTATOR_PASSAGE.match(line):
            passages.append(passage[3])
        elif fields[0].strip() != id.strip() or len(fields) < 4:
            raise InvalidRecordError(f'"{line[:40]}" is not a tab-separated annotation or relation of {id}')
        elif len(fields) == 4 and fields[3].startswith("Subject:"):  # BioREDirect
            subjects[frozenset(fields[1:3])] = fields[3].removeprefix("Subject:").strip()
        elif not fields[1].isdecimal():
            relations.append((fields[2], fields[3], fields[1]))
        elif len(fields) > 4 and fields[2].isdecimal():
            span = int(fields[1]), int(fields[2])
            annotations.append(Annotation((span,), fields[3], fields[4].strip(), "".join(fields[5:6])))
        else:
            raise InvalidRecordError(f'"{line[:40]}" lacks a start, an end, a text or a type')
    if all(line.endswith(" ") for line in lines):  # padding by an editor, which the offsets do not count
        passages = [passage.rstrip() for passage in passages]
    gold = [GoldRelation(a, b, kind, subjects.get(frozenset((a, b)), "")) for a, b, kind in relations]
    return build_annotated_document(id.strip(), "\n".join(passages), annotations, gold)
