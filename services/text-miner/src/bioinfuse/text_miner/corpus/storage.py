"""`corpus.parquet` and the parsed shards: one row per pair, with its sentence, label and parse."""

import json
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from itertools import batched
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from bioinfuse.shared.errors import InputError
from bioinfuse.text_miner.corpus.pairs import Context, Pair, PairGraph, Sentence

FORMAT = 1
METADATA_KEY = b"bioinfuse.corpus"
BATCH_SIZE = 20_000

_TEXT, _INT = pa.string(), pa.int32()
_PAIR_COLUMNS = {
    **dict.fromkeys(
        ("document", "article", "gene_a", "gene_b", "name_a", "name_b", "taxon_a", "taxon_b"), _TEXT
    ),
    "label": pa.int8(),
    "basis": _TEXT,
    "pathways": pa.list_(_TEXT),
    **dict.fromkeys(("offset", "token_a", "token_b"), _INT),
    "other_tokens": pa.list_(pa.list_(_INT)),
    **dict.fromkeys(Context._fields[:-1], _INT),
}
_SENTENCE_COLUMNS = {
    "topic": _TEXT,
    "sentence": _TEXT,
    **dict.fromkeys(("starts", "ends"), pa.list_(_INT)),
    **dict.fromkeys(("words", "lemmas", "pos", "tags", "deps"), pa.list_(_TEXT)),
    "heads": pa.list_(_INT),
}
_OPTIONAL_COLUMNS = dict.fromkeys(("type", "subject"), _TEXT)  # release 0.1.0 did not write them
SCHEMA = pa.schema(_PAIR_COLUMNS | _SENTENCE_COLUMNS | _OPTIONAL_COLUMNS)


@dataclass
class CorpusMetadata:
    """The file's key-value metadata. `counts` holds how much input was read, parsed and excluded."""

    parser: str
    parser_version: str
    counts: dict[str, int] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    format: int = FORMAT


def write_corpus(path: Path, pairs: Iterable[Pair], metadata: CorpusMetadata) -> None:
    """Write `pairs` to `path`. `metadata` is written last, so iterating `pairs` may still update it."""
    with pq.ParquetWriter(path, SCHEMA, compression="zstd", store_schema=False) as writer:
        for batch in batched(pairs, BATCH_SIZE, strict=False):
            writer.write_table(_build_table(batch))
        writer.add_key_value_metadata({METADATA_KEY: json.dumps(vars(metadata))})


def _build_table(pairs: Sequence[Pair]) -> pa.Table:
    rows, sentences = [], []
    sentence_indices: list[int] = []
    for pair in pairs:
        graph, label = pair.graph, None if pair.label is None else int(pair.label)
        names = pair.document, pair.article, *pair.genes, *graph.names, *pair.taxa
        positions = pair.offset, graph.first, graph.second, graph.other_occurrences
        rows.append((*names, label, pair.basis, pair.pathways, *positions, *graph.context[:-1]))
        if not sentence_indices or graph.sentence is not pairs[len(sentence_indices) - 1].graph.sentence:
            sentences.append(
                (graph.context.topic, *(getattr(graph.sentence, f.name) for f in fields(Sentence)))
            )
        sentence_indices.append(len(sentences) - 1)
    columns = list(map(pa.array, zip(*rows, strict=True), _PAIR_COLUMNS.values(), strict=False))
    columns += [
        column.take(sentence_indices)
        for column in map(pa.array, zip(*sentences, strict=True), _SENTENCE_COLUMNS.values(), strict=False)
    ]
    columns += [pa.array([getattr(pair, name) for pair in pairs], _TEXT) for name in _OPTIONAL_COLUMNS]
    return pa.Table.from_arrays(columns, schema=SCHEMA)


def read_metadata(path: Path) -> CorpusMetadata:
    try:
        file_metadata = pq.read_metadata(path)
        declared = json.loads(file_metadata.metadata[METADATA_KEY])
    except pa.ArrowException, OSError, TypeError, KeyError, ValueError:
        raise InputError(
            f"{path.name} is not the corpus.parquet of a ggi-corpus job. Give abstracts as `documents`."
        ) from None
    if declared["format"] > FORMAT:
        raise InputError(
            f"{path.name} has corpus format {declared['format']}, and this release reads up to {FORMAT}. "
            "Upgrade bioinfuse."
        )
    if missing := {*_PAIR_COLUMNS, *_SENTENCE_COLUMNS} - set(file_metadata.schema.to_arrow_schema().names):
        raise InputError(f'{path.name} lacks the column "{min(missing)}". Keep all the columns of a corpus.')
    return CorpusMetadata(**declared)


def merge_shard_metadata(parts: Sequence[CorpusMetadata], statistics: Path) -> CorpusMetadata:
    """Sum the counts of the shards' `parts` and of the read `statistics` file."""
    statistics_fields = json.loads(statistics.read_bytes())
    problems, counts = statistics_fields.pop("problems"), Counter(statistics_fields | {"sentences": 0})
    for part in parts:
        counts.update(part.counts)
    if len({part.parser_version for part in parts}) > 1:
        raise InputError(
            f"The workers have different versions of {parts[0].parser}. Install one version on all."
        )
    return CorpusMetadata(parts[0].parser, parts[0].parser_version, dict(counts), problems)


def read_pairs(path: Path) -> Iterator[Pair]:
    """Yield validated pairs. The kernels do no bounds checking, so invalid token indices raise here."""
    read_metadata(path)
    try:
        yield from _iter_pairs(path)
    except (pa.ArrowException, OSError, TypeError, ValueError) as error:
        raise InputError(f"{path.name} is damaged ({error}). Regenerate it with a ggi-corpus job.") from None


def _iter_pairs(path: Path) -> Iterator[Pair]:
    for batch in pq.ParquetFile(path).iter_batches(BATCH_SIZE, use_threads=False):
        rows = list(zip(*(batch[name].to_pylist() for name in _PAIR_COLUMNS), strict=True))
        positions = [(row[0], row[11]) for row in rows]
        row_by_position = {position: row for row, position in enumerate(positions)}
        # A sentence is stored with each of its pairs, and read once.
        sentence_rows = batch.select(list(_SENTENCE_COLUMNS)).take(list(row_by_position.values()))
        sentences = dict(
            zip(
                row_by_position,
                map(_build_sentence, *(column.to_pylist() for column in sentence_rows), strict=False),
                strict=True,
            )
        )
        types, subjects = (
            batch[name].fill_null("").to_pylist() if name in batch.schema.names else [""] * len(rows)
            for name in _OPTIONAL_COLUMNS
        )
        for row, position, kind, subject in zip(rows, positions, types, subjects, strict=True):
            document, article, a, b, name_a, name_b, taxon_a, taxon_b = map(sys.intern, row[:8])
            label, basis, pathways, offset, first, second, others, *sizes = row[8:]
            topic, sentence = sentences[position]
            if not all(0 <= a <= b < len(sentence.heads) for a, b in [(first, second), *others]):
                raise ValueError(f"a pair of {document} is outside its sentence")
            context = Context._make([*sizes, topic])
            graph = PairGraph(sentence, first, second, context, (name_a, name_b), tuple(map(tuple, others)))
            label = None if label is None else bool(label)
            yield Pair(
                document,
                article,
                offset,
                (a, b),
                (taxon_a, taxon_b),
                graph,
                label,
                basis,
                tuple(pathways),
                kind,
                subject,
            )


def _build_sentence(
    topic: str, text: str, starts: list[int], ends: list[int], *rest: Any
) -> tuple[str, Sentence]:
    *names, heads = rest
    if any(len(column) != len(heads) for column in (starts, ends, *names)) or not _is_tree(heads):
        raise ValueError("a parse is not a tree")
    words, lemmas, pos, tags, deps = (tuple(map(sys.intern, column)) for column in names)
    sentence = Sentence(text, tuple(starts), tuple(ends), words, lemmas, pos, tags, deps, tuple(heads))
    return sys.intern(topic), sentence


def _is_tree(heads: list[int]) -> bool:
    if not heads or min(heads) < 0 or max(heads) >= len(heads):
        return False
    for _ in range(len(heads).bit_length()):  # pointer jumping: each iteration doubles the distance
        ancestors, heads = heads, [heads[head] for head in heads]
        if heads == ancestors:
            break
    return len(set(heads)) == 1
