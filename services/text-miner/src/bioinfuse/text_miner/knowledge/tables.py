"""Tables, matrices and graph files of interactions."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.cells import Column
from bioinfuse.shared.io.edges import open_graph_file
from bioinfuse.shared.io.tables import Table, TableStream, open_table
from bioinfuse.text_miner.knowledge import layouts
from bioinfuse.text_miner.knowledge.interactions import Interactions
from bioinfuse.text_miner.knowledge.knowledge_base import KnowledgeBase
from bioinfuse.text_miner.knowledge.names import SKIP_REASONS, NameResolver

ENDS = ("source", "target")
MAX_UNKNOWN_FRACTION = 0.4
# The types of SIGNOR, PrimeKG and OmniPath that are no single gene
_OTHER_TYPES = (
    r"(?i)^(chemical|compound|small.?molecule|drug|antibody|complex|protein.?family|fusion|(effect/)?phenotype|stimulus"
    r"|disease|anatomy|exposure|pathway|molecular.function|cellular.component|biological.process)"
)
# Role → the values for which a row states no interaction. Hetionet's GcG is covariation in evolution.
_NEGATIVE_VALUES = {
    "label": r"(?i)^(0([.,]0+)?|-1([.,]0+)?|no|false)$",
    "negation": r"(?i)^true$",
    "relation": r"(^|:)GcG(:|$)",
}
_MITAB_PATTERNS = {
    "": r"(?:entrez gene/locuslink|entrezgene|geneid):(?P<name>\d+)(?:\||$)",
    " alternative ids": r"(?:entrez gene/locuslink|entrezgene|geneid):(?P<name>\d+)(?:\||$)",
    " aliases": r'(?:^|\|)[^|:]+:"?(?P<name>[^|"(]+)"?\(gene name\)',
}


def read_interaction_table(
    path: Path, knowledge: KnowledgeBase, columns: Mapping[str, str | None], max_rows: int | None = None
) -> list[Interactions]:
    if graph := open_graph_file(path):
        graph.roles = {"source": 0, "target": 1, "relation": 2}
        return _convert_batches(graph, islice(graph, 1 if max_rows else None), knowledge, bool(max_rows))
    table = open_table(
        path,
        known=[*layouts.KNOWN_NAMES, *filter(None, columns.values())],
        headerless=partial(layouts.get_headerless_names, genes=knowledge.genes),
        comments=True,
        allow_short_rows=True,
        max_rows=max_rows,
    )
    first = next(batches := iter(table))
    batches = chain([first], batches)
    if _is_matrix(first):
        batches = _iter_matrix_pairs(table, batches)
    elif not layouts.assign_columns(table, columns):
        raise layouts.describe_unknown_columns(table)
    return _convert_batches(table, batches, knowledge, bool(max_rows))


def _is_matrix(batch: Table) -> bool:
    names = batch.header[1:]
    has_gene_names = (
        batch.has_header and len(names) > 1 and names[0] != "0"
    )  # pandas numbers rows and columns
    return has_gene_names and set(names).issuperset(batch.get_text(0)[:100].to_pylist())


def _iter_matrix_pairs(table: TableStream, batches: Iterator[Table]) -> Iterator[Table]:
    """Convert an adjacency matrix, whose rows and columns name the same genes, to its non-zero entries."""
    names = table.header[1:]
    table.format += f", adjacency matrix of {len(names):,} genes"
    for batch in batches:
        values = np.nan_to_num(np.column_stack([batch.get_numbers(index + 1) for index in range(len(names))]))
        rows, indices = np.nonzero(values)
        if not np.isin(values[rows, indices], (-1, 1)).all():
            raise InputError(
                f"{table.source}: this matrix holds scores, and no threshold says which genes interact. "
                "Give a matrix of 0 and 1, or a table of gene pairs."
            )
        pairs = [
            batch.get_text(0).take(rows),
            pa.array(names).take(indices),
            pa.array(values[rows, indices].astype(int)),
        ]
        yield replace(
            batch,
            columns=pairs,
            roles={"source": 0, "target": 1, "sign": 2},
            row_numbers=batch.row_numbers[rows],
        )


def _convert_batches(
    table: TableStream, batches: Iterable[Table], knowledge: KnowledgeBase, is_partial: bool
) -> list[Interactions]:
    """Resolve the genes of `batches`, skip the rows that are no interaction, and report `table`."""
    resolver, parts = NameResolver(knowledge), []
    name_counts = np.zeros(0, np.int64)
    for batch in batches:
        has_other_type = _match_cells(batch, {f"{end} type": _OTHER_TYPES for end in ENDS})
        batch = batch.drop_rows(pa.array(has_other_type), "not two genes")
        sources, targets = np.split(_resolve_names(batch, resolver), 2)
        name_counts = np.pad(name_counts, (0, len(resolver.keys) - len(name_counts)))
        for codes in (sources, targets) if knowledge.genes else ():
            name_counts += np.bincount(codes[codes >= 0], minlength=len(name_counts))
        lowest = np.minimum(sources, targets)
        masks = {reason: lowest == code for code, reason in SKIP_REASONS.items()}
        masks |= {
            "self-interaction": sources == targets,
            "no interaction": _match_cells(batch, _NEGATIVE_VALUES),
        }
        is_skipped = np.zeros(len(batch), bool)
        for reason, mask in masks.items():
            table.skipped[reason] += int(np.count_nonzero(mask & ~is_skipped))
            is_skipped |= mask
        part = _build_interactions(batch, resolver.keys, sources, targets)
        parts.append(part.select(~is_skipped) if is_skipped.any() else part)
    unknown = [
        code for code in np.flatnonzero(name_counts).tolist() if resolver.is_unknown(resolver.keys[code])
    ]
    if (unknown_count := int(name_counts[unknown].sum())) > max(2, MAX_UNKNOWN_FRACTION * name_counts.sum()):
        raise InputError(
            f"{table.source}: {unknown_count:,} of the {name_counts.sum():,} names, such as "
            f"{', '.join(resolver.keys[code] for code in unknown[:3])}, are not in `genes`. "
            f"Expected NCBI ids or symbols "
            f"of the same species. If other columns of {table.format_header()} have them, name "
            f"those in `{layouts.JOB_FIELD}`."
        )
    row_count = sum(map(len, parts))
    if not row_count and not (is_partial and table.skipped["not two genes"]):  # Hetionet's genes come later
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in (+table.skipped).items())
        raise InputError(
            f"{table.source}: found no interaction between two genes. Skipped rows: {reasons or 'none'}."
        )
    table.report(row_count, notes=resolver.list_notes())
    return parts


def _build_interactions(
    batch: Table, keys: list[str], sources: NDArray[np.int32], targets: NDArray[np.int32]
) -> Interactions:
    if "pathway" in batch.roles:
        names = batch.get_text("pathway")
        pathways = _encode_column(pc.if_else(pc.equal(names, ""), batch.source, names))
    else:
        pathways = pa.DictionaryArray.from_arrays(np.zeros(len(batch), np.int8), [batch.source], safe=False)
    attributes = {role: batch.get_text(role) for role in layouts.ATTRIBUTE_ALIASES if role in batch.roles}
    if (
        "label" in batch.roles and batch.header[batch.roles["label"]].lower() == "interaction"
    ):  # as in Cytoscape
        attributes.setdefault("relation", batch.get_text("label"))
    return Interactions(keys, sources, targets, pathways, attributes)


def _encode_column(column: Column) -> pa.DictionaryArray:
    return pc.dictionary_encode(column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column)


def _match_cells(batch: Table, patterns: Mapping[str, str]) -> NDArray[np.bool_]:
    """Return the rows in which any role's cell matches that role's pattern."""
    mask = np.zeros(len(batch), bool)
    for role in patterns.keys() & batch.roles.keys():
        if role == "relation" and batch.header[batch.roles[role]] not in ("metaedge", "relation"):
            continue
        encoded = _encode_column(batch.get_text(role))
        is_match = pc.match_substring_regex(encoded.dictionary, patterns[role]).to_numpy(zero_copy_only=False)
        if is_match.any():
            mask |= is_match[encoded.indices.to_numpy()]
    return mask


def _extract_names(batch: Table, end: str) -> Column:
    """In MITAB, a gene is its NCBI id from either id column, else its gene name, else its first id."""
    if f"{end} alternative ids" not in batch.roles and f"{end} aliases" not in batch.roles:
        return batch.get_text(end)
    matches = (
        pc.extract_regex(batch.get_text(end + role), pattern) for role, pattern in _MITAB_PATTERNS.items()
    )
    first_ids = pc.replace_substring_regex(batch.get_text(end), r"^uniprotkb:|\|.*", "")
    return pc.coalesce(*(pc.struct_field(match, "name") for match in matches), first_ids)


def _resolve_names(batch: Table, resolver: NameResolver) -> NDArray[np.int32]:
    """Return the codes of all sources, then of all targets."""
    # With the resolved names first, one hashing pass keeps their indices and appends the new names.
    known_count = len(resolver.names)
    encoded = _encode_column(
        pa.concat_arrays([resolver.names, *(_extract_names(batch, end) for end in ENDS)])
    )
    names, indices = encoded.dictionary[known_count:], encoded.indices.to_numpy()[known_count:]
    symbols = taxa = [""] * len(names)
    if len(names) and batch.roles.keys() & {"source symbol", "source taxon"}:
        rows = np.empty(len(encoded.dictionary), np.int64)
        rows[indices] = np.arange(len(indices))  # a row that has each name
        symbol_cells, taxon_cells = (
            pa.concat_arrays([batch.get_text(f"{end} {role}") for end in ENDS]).take(rows[known_count:])
            for role in ("symbol", "taxon")
        )
        symbols = [symbol.strip("-") for symbol in symbol_cells.to_pylist()]
        taxa = pc.struct_field(pc.extract_regex(taxon_cells, r"^(?:taxid:)?(?P<id>\d*)"), "id").to_pylist()
    resolver.add_names(names, symbols, taxa)
    return np.asarray(resolver.codes.take(indices))
