"""An article's text with its gene mentions, and the validation that all readers share."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

MAX_CHARACTERS = 1_000_000
GENE_TYPES = {"gene", "geneorgeneproduct", "gene_or_gene_product", "protein"}
_ID = re.compile(r"(?:(?:ncbi_?gene|entrez|gene(?:id)?):)?(\d+)(?:-\d+)?(?:\(tax:(\d+)\))?", re.I)

# BioRED's relation types, and our own names. Any other type is an untyped relation.
RELATION_TYPES = {
    "bind": "binds",
    "positive_correlation": "activates",
    "negative_correlation": "inhibits",
    "association": "associated",
} | {name: name for name in ("binds", "activates", "inhibits", "associated")}

type Span = tuple[int, int]


class GoldRelation(NamedTuple):
    """`type` and `subject` are empty where the input does not give them."""

    first: str
    second: str
    type: str = ""
    subject: str = ""


class Mention(NamedTuple):
    """`genes` are NCBI ids, or the mention's own text where the input has none."""

    spans: tuple[Span, ...]
    genes: tuple[str, ...]
    taxon: str = ""

    @property
    def start(self) -> int:
        return self.spans[0][0]

    @property
    def end(self) -> int:
        return self.spans[-1][1]


@dataclass(frozen=True)
class Document:
    """Line breaks in `text` separate passages, of which the first is the title."""

    id: str
    text: str
    mentions: tuple[Mention, ...] | None = None  # None: not annotated yet
    relations: tuple[tuple[str, str], ...] | None = None  # gold, between genes anywhere in the article
    links: tuple[tuple[int, int], ...] | None = None  # gold, between single mentions, by index
    sentences: tuple[Span, ...] | None = None
    misplaced: int = 0  # gene mentions dropped because their offsets do not match their text
    article: str = ""  # shared by documents that must fall in the same fold
    typed_relations: tuple[GoldRelation, ...] = ()  # those of `relations` that have a type or a subject
    orthologs: tuple[tuple[str, str], ...] = ()  # the id of a mouse or rat gene, and that of the human gene


# A record's location in its file, and its parse function. Call it before advancing the iterator.
type Record = tuple[str, Callable[[], Document]]


class InvalidRecordError(Exception):
    """One record is invalid. The other records of its file can still be read."""


class Annotation(NamedTuple):
    """An entity annotation of any type, before validation."""

    spans: tuple[Span, ...]
    text: str
    type: str
    ids: str


def validate_text(text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise InvalidRecordError(f"the text is longer than the limit of {MAX_CHARACTERS:,} characters")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InvalidRecordError('the text is not UTF-8; save the file with the encoding "UTF-8"') from None
    return text.replace("\0", " ")


def matches_text(text: str, spans: tuple[Span, ...], declared: str) -> bool:
    """Return whether the spans of `text` equal `declared`, allowing PubTator's transliteration (α as a)."""
    if not spans or not all(0 <= start < end <= len(text) for start, end in spans):
        return False
    actual = "".join(text[start:end] for start, end in spans)
    if actual == declared:
        return not actual.isspace()
    actual, declared = "".join(actual.split()), "".join(declared.split())
    parts = re.split(r"[^\0-\x7f]+", actual)
    return (
        len(parts) <= 5 and any(parts) and bool(re.fullmatch(".{0,10}".join(map(re.escape, parts)), declared))
    )


def parse_gene_ids(field: str) -> tuple[tuple[str, ...], str]:
    """Return the ids and the taxon in a field such as `12,34`, `12(Tax:9606)` or `-`."""
    parts = [part.strip() for part in re.split("[,;|]", field.replace("\0", " "))]
    matches = [(part, _ID.fullmatch(part)) for part in parts if part.lower() not in ("", "-", "none", "-1")]
    taxa = {match[2] if match else None for _, match in matches}
    ids = tuple(dict.fromkeys(match[1] if match else part for part, match in matches))
    return ids, (taxa.pop() or "") if len(taxa) == 1 else ""


def build_annotated_document(
    id: str, text: str, annotations: Iterable[Annotation], relations: Iterable[GoldRelation]
) -> Document:
    """Build a document from the gene annotations with valid offsets, and the gene–gene relations."""
    text = validate_text(text)
    mentions: dict[tuple[Span, ...], Mention] = {}
    genes: set[str] = set()
    match_count = mismatch_count = misplaced = 0
    for spans, declared, kind, field in annotations:
        is_match = matches_text(text, spans, declared)
        match_count += is_match
        # An exported abstract may retain the full text's annotations; those are not mismatches.
        mismatch_count += not is_match and not (spans and spans[0][0] >= len(text))
        if kind.lower() in GENE_TYPES:
            ids, taxon = parse_gene_ids(field)
            genes.update(ids)
            misplaced += not is_match
            if is_match:
                mentions.setdefault(spans, Mention(spans, ids or (validate_text(declared),), taxon))
    if mismatch_count > match_count or (misplaced and not match_count):
        raise InvalidRecordError(
            f"the offsets of {max(mismatch_count, misplaced)} annotations do not match their text, "
            f"and {match_count} do"
        )
    pairs = {
        (min(a, b), max(a, b)): (
            RELATION_TYPES.get(kind.strip().lower(), ""),
            {first: a, second: b}.get(subject, ""),
        )
        for first, second, kind, subject in relations
        for a in parse_gene_ids(first)[0]
        for b in parse_gene_ids(second)[0]
        if a != b and a in genes and b in genes
    }
    ordered = tuple(sorted(mentions.values()))
    typed = tuple(GoldRelation(*pair, *labels) for pair, labels in sorted(pairs.items()) if any(labels))
    return Document(
        validate_text(id), text, ordered, tuple(sorted(pairs)), misplaced=misplaced, typed_relations=typed
    )
