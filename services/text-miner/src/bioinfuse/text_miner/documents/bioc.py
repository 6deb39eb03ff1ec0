"""BioC as XML or JSON, including PubTator3 responses."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bioinfuse.shared.io.articles.annotated_formats import BiocNode, iter_bioc_nodes
from bioinfuse.text_miner.documents.document import (
    Annotation,
    Document,
    GoldRelation,
    Record,
    build_annotated_document,
    matches_text,
)

ID_KEYS = ("identifier", "ncbi gene", "ncbi_gene", "geneid", "concept_id")
RELATION_KEYS = (("entity1", "entity2"), ("gene1", "gene2"))


def iter_records(path: Path, file_format: str) -> Iterator[Record]:
    for location, node in iter_bioc_nodes(path, file_format):
        yield location, partial(parse_document, node)


def parse_document(node: BiocNode) -> Document:
    """Parse a BioC document. Offsets are relative to its start, in characters or bytes."""
    texts, annotations, by_id = [], [], {}
    start, relations = 0, list(node.get("relations") or ())
    pmid = node.get("pmid")
    for passage in node["passages"]:
        infons = _get_infons(passage)
        pmid = pmid or infons.get("article-id_pmid")
        if infons.get("section_type") == "REF":  # the titles of other articles
            continue
        for part in [passage] if passage.get("text") else passage.get("sentences") or ():
            text = (part.get("text") or "").replace("\n", " ")
            for annotation_node in part.get("annotations") or ():
                annotation = _parse_annotation(annotation_node, text, int(part["offset"]), start)
                annotations.append(annotation)
                by_id[annotation_node.get("id")] = annotation.ids
            relations += part.get("relations") or ()
            texts.append(text)
            start += len(text) + 1
    pairs = [pair for relation in relations if (pair := _parse_relation(relation, by_id))]
    return build_annotated_document(str(pmid or node["id"]).strip(), "\n".join(texts), annotations, pairs)


def _get_infons(node: BiocNode) -> BiocNode:
    return {key.lower(): value for key, value in (node.get("infons") or {}).items()}


def _parse_annotation(node: BiocNode, text: str, offset: int, start: int) -> Annotation:
    infons, declared = _get_infons(node), node.get("text") or ""
    locations = sorted(
        (int(location["offset"]) - offset, int(location["length"])) for location in node["locations"]
    )
    candidate_spans = [tuple((begin, begin + length) for begin, length in locations)]
    out_of_range = candidate_spans[0] if locations and locations[0][0] >= len(text) else ()
    if not text.isascii():
        encoded = text.encode(errors="replace")

        def count_characters(count: int) -> int:
            return len(encoded[:count].decode(errors="ignore")) if 0 <= count <= len(encoded) else -1

        candidate_spans.append(
            tuple((count_characters(begin), count_characters(begin + length)) for begin, length in locations)
        )
        candidate_spans.append(
            tuple((count_characters(begin), count_characters(begin) + length) for begin, length in locations)
        )
        candidate_spans.sort(key=lambda spans: "".join(text[begin:end] for begin, end in spans) != declared)
    matched_spans = next(
        (spans for spans in candidate_spans if matches_text(text, spans, declared)), out_of_range
    )
    ids = next((str(infons[key]) for key in ID_KEYS if infons.get(key)), "")
    return Annotation(
        tuple((start + a, start + b) for a, b in matched_spans), declared, infons.get("type", ""), ids
    )


def _parse_relation(relation: BiocNode, by_id: dict[str, str]) -> GoldRelation | None:
    infons = _get_infons(relation)
    if "score" in infons:  # PubTator3's predictions are not gold labels
        return None
    for first_key, second_key in RELATION_KEYS:
        if first_key in infons and second_key in infons:
            return GoldRelation(str(infons[first_key]), str(infons[second_key]), str(infons.get("type", "")))
    ends = [by_id.get(end.get("refid", ""), "") for end in relation.get("nodes") or ()]
    return GoldRelation(ends[0], ends[1], str(infons.get("type", ""))) if len(ends) == 2 else None
