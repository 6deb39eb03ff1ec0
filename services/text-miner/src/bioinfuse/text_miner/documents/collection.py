"""Merge files into one deduplicated document collection, and serialize its documents."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.articles import RevisionIndex
from bioinfuse.text_miner.documents.document import Document, GoldRelation, Mention
from bioinfuse.text_miner.documents.formats import DocumentFile, ReadStatistics

_WORD = re.compile(r"\w+")


class _Fingerprint(NamedTuple):
    id: str
    prefix: str
    digest: bytes
    file: int


def collect(
    paths: Iterable[Path],
    statistics: ReadStatistics | None = None,
    *,
    can_tag: bool = True,
    columns: Mapping[str, str | None] | None = None,
    max_rows: int | None = None,
) -> Iterator[Document]:
    """Yield the documents of `paths` in order, keeping the best annotated duplicate of each article.

    Whether annotations exist is a property of a whole file: in an annotated file a document without relations
    has none, and elsewhere they are unknown. Documents are therefore spooled to a temporary file until all
    files are read. `columns` is the job's `document_columns`, and `max_rows` limits each file.
    """
    statistics = statistics or ReadStatistics()
    fingerprints: list[_Fingerprint] = []
    files: list[tuple[bool, bool]] = []  # whether each has gold relations, and gene mentions
    revisions, streams = RevisionIndex(), []
    with TemporaryFile("w+", encoding="utf-8") as spool:
        for path in paths:
            has_gold = has_mentions = False
            file = DocumentFile(path, columns, max_rows)
            streams.append(file.stream)
            for document, article in file.iter_documents(statistics):
                if article:
                    revisions.add(article, len(fingerprints), path)
                if document.mentions is None and not can_tag:
                    raise InputError(
                        f"{path.name} has no gene annotations. Set `genes` to a gene_info file, such as "
                        "Homo_sapiens.gene_info.gz, to have it tagged."
                    )
                has_gold = has_gold or bool(document.relations or document.links)
                has_mentions = has_mentions or bool(document.mentions)
                digest = hashlib.blake2b("".join(document.text.split()).lower().encode(), digest_size=12)
                fingerprints.append(
                    _Fingerprint(document.id, document.text[:100], digest.digest(), len(files))
                )
                spool.write(serialize_document(document))
            files.append((has_gold, has_mentions))

        obsolete = revisions.find_obsolete()
        selected = _deduplicate(fingerprints, files, obsolete)
        if fingerprints and not selected:
            raise InputError("The documents are only deleted articles and PubMed's deletion notices.")
        statistics.documents = len(selected)
        statistics.duplicates = len(fingerprints) - len(selected) - len(obsolete)
        document_counts = Counter(fingerprints[index].file for index in selected)
        for index, fingerprint in enumerate(fingerprints):
            if index not in selected:
                streams[fingerprint.file].skipped[obsolete.get(index, "duplicate")] += 1
        for index, stream in enumerate(streams):
            stream.report(document_counts[index])
        spool.seek(0)
        for index, line in enumerate(spool):
            if index in selected:
                document = deserialize_document(line)
                has_gold, has_mentions = files[fingerprints[index].file]
                yield replace(
                    document,
                    id=selected[index][0],
                    article=selected[index][1],
                    mentions=document.mentions if has_mentions or not can_tag else None,
                    relations=document.relations if has_gold else None,
                    links=document.links if has_gold else None,
                )


def _deduplicate(
    fingerprints: list[_Fingerprint], files: list[tuple[bool, bool]], obsolete: Mapping[int, str]
) -> dict[int, tuple[str, str]]:
    """Map the index of each retained document to its unique id and its article id.

    Two documents are duplicates if they have the same id and a similar prefix, or the same text without both
    having PMIDs.
    """
    selected: dict[int, tuple[str, str]] = {}
    by_id: dict[str, list[int]] = {}
    by_text: dict[bytes, int] = {}
    for index in sorted(
        range(len(fingerprints)), key=lambda index: files[fingerprints[index].file], reverse=True
    ):
        if index in obsolete:
            continue
        fingerprint = fingerprints[index]
        same_text, same_id = by_text.get(fingerprint.digest), by_id.setdefault(fingerprint.id, [])
        if same_text is not None and not (
            fingerprint.id.isdecimal() and fingerprints[same_text].id.isdecimal()
        ):
            continue
        if any(_is_duplicate(fingerprint, fingerprints[other]) for other in same_id[:20]):
            continue
        related_index = same_id[0] if same_id else same_text
        id = f"{fingerprint.id}#{len(same_id) + 1}" if same_id else fingerprint.id
        selected[index] = id, fingerprint.id if related_index is None else selected[related_index][1]
        same_id.append(index)
        by_text.setdefault(fingerprint.digest, index)
    return selected


def _is_duplicate(first: _Fingerprint, second: _Fingerprint) -> bool:
    a, b = (set(_WORD.findall(fingerprint.prefix.lower())) for fingerprint in (first, second))
    return first.digest == second.digest or 2 * len(a & b) > min(len(a), len(b))


def serialize_document(document: Document) -> str:
    return json.dumps(vars(document)) + "\n"


def deserialize_document(line: str) -> Document:
    fields = json.loads(line)
    for name in ("relations", "links", "sentences", "orthologs"):
        if fields[name] is not None:
            fields[name] = tuple(map(tuple, fields[name]))
    if fields["mentions"] is not None:
        fields["mentions"] = tuple(
            Mention(tuple(map(tuple, spans)), tuple(genes), taxon)
            for spans, genes, taxon in fields["mentions"]
        )
    fields["typed_relations"] = tuple(map(GoldRelation._make, fields["typed_relations"]))
    return Document(**fields)
