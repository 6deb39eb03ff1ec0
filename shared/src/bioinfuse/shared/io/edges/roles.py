"""Decides which columns of an edge table hold the source, the target, the predicate and the weight."""

import re
from collections.abc import Mapping, Sequence

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.cells import MISSING_MARKERS, is_number
from bioinfuse.shared.io.tables import Role, Row, TableInfo, has_header_shape
from bioinfuse.shared.io.tables.header import mask_numbers, normalize_column_name

# Names of the two endpoint columns, in order of preference.
ENDPOINT_NAMES = [
    ("x_index", "y_index"),  # PrimeKG, whose names and ids repeat across node types
    ("preferredName_A", "preferredName_B"),  # STRING
    ("source_genesymbol", "target_genesymbol"),  # OmniPath
    ("Official Symbol Interactor A", "Official Symbol Interactor B"),  # BioGRID
    ("ID(s) interactor A", "ID(s) interactor B"),  # MITAB
    ("ENTITYA", "ENTITYB"),  # SIGNOR
    ("source", "target"),
    ("subject", "object"),
    ("head", "tail"),
    ("from", "to"),
    ("src", "dst"),
    ("node1", "node2"),
    ("FromNodeId", "ToNodeId"),
    ("tf", "target"),
    ("regulator", "target"),
    ("ligand", "receptor"),
    ("kinase", "substrate"),
    ("bait", "prey"),
    ("parent", "child"),
]
PREDICATE_NAMES = (
    *("predicate", "relation", "metaedge", "edge_type", "relation_type", "interaction_type", "relationship"),
    *("interaction", "type", "effect", "mode"),
)
WEIGHT_NAMES = ("weight", "combined_score", "score", "confidence", "strength")

_HEADER_WORD = re.compile(
    r"(gene|protein|prot|node|vertex|symbol|name|id|entity|interactor|partner|participant|factor|tf|source|target"
    r"|drug|compound|chemical|disease|phenotype|pathway|mirna|cell|term|patient|sample|entrez|uniprot|ensembl"
    r"|regulator|effector|upstream|downstream|first|second|left|right|start|end|column|col|var|v|transcription"
    r"|rna|herb|ingredient|metabolite|microbe|snp|variant|trait|symptom|enzyme|tissue|diagnosis)s?"
)
_LETTER_PAIRS = {"a b", "x y", "u v", "i j", "x1 x2", "g1 g2"}
_STATISTIC_NAME = re.compile(r"(adj)?[pq](val|value|adj)|fdr|log2?(fc|foldchange)")
# The two sides of a pair of names, such as gene_a and gene_b, or source_id and target_id.
_SIDES = [("1", "2"), ("a", "b"), ("x", "y"), ("source", "target"), ("from", "to"), ("head", "tail")]


def detect_headerless_names(
    rows: list[Row], source: str, *, has_header: bool | None, has_roles: bool
) -> Sequence[str] | None:
    """Return the column names of a file without a header, or None if the first row is one."""
    if has_header or (has_header is None and _is_header(rows)):
        return None
    width = max(index + 1 for row in rows for index, cell in enumerate(row.cells) if cell)
    if has_roles:
        return [f"column {index + 1}" for index in range(width)]
    first = rows[0].cells[:width]
    if len(first) == 2:
        return ["source", "target"]
    location = f"{source}, row {rows[0].number}"
    if len(first) != 3:
        raise InputError(
            f"{location}: found {len(first)} column(s) and no header. Add a header such as source, "
            "target, weight, or give the columns' numbers in `columns`, as in {source: 1, target: 2}."
        )
    columns = [[row.cells[index] for row in rows if len(row.cells) > 2] for index in range(3)]
    is_numeric = [2 * sum(map(is_number, column)) >= len(column) for column in columns]
    sources, middles, lasts = map(set, columns)
    # A column of nodes tends to share values with the first column, and a column of predicates has few
    # values.
    middle_has_nodes, last_has_nodes = not middles.isdisjoint(sources), not lasts.isdisjoint(sources)
    if _are_row_numbers(columns[0]) and (
        all(map(str.isdecimal, middles | lasts)) or not (any(is_numeric[1:]) or len(middles) == 1)
    ):
        raise InputError(
            f"{location}: could be a triple or a weighted edge, or a pair after its row number. Add a header "
            "such as subject, predicate, object, or give column numbers in `columns`, as in "
            "{source: 2, target: 3}."
        )
    if not is_numeric[2]:
        ends_with_predicates = (
            all(map(_is_predicate_like, lasts))
            and not any(map(_is_predicate_like, sources | middles))
            and len(middles) >= max(2, len(lasts))
        )
        if (middle_has_nodes or ends_with_predicates) and lasts.isdisjoint(sources | middles):
            return ["source", "target", "predicate"]
        if last_has_nodes or len(middles) <= max(3, 2 * len(lasts)):
            return ["source", "predicate", "target"]
    elif not (is_numeric[0] and all(map(str.isdecimal, lasts))) or (
        is_numeric[1] and (middle_has_nodes or not last_has_nodes) and len(lasts) <= 2 * len(middles)
    ):
        return ["source", "target", "weight"]
    raise InputError(
        f'{location}: "{" ".join(first)}" could be a triple or a weighted or typed edge. Add a header such '
        "as subject, predicate, object or source, target, weight, or give column numbers in `columns`."
    )


def _are_row_numbers(cells: list[str]) -> bool:
    return len(cells) > 2 and any(cells == [str(start + i) for i in range(len(cells))] for start in (0, 1))


def _is_predicate_like(cell: str) -> bool:
    return bool(re.fullmatch(r"[a-z_ +|>-]+", cell))


def _is_generic_name(name: str) -> bool:
    """`gene_a` and `Target gene` name columns, but `Crohn disease` names a node."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
    if " " in name and not {"name", "id", "symbol"}.intersection(words):
        return bool(words) and all(len(word) < 3 or _HEADER_WORD.fullmatch(word) for word in words)
    return any(map(_HEADER_WORD.fullmatch, words))


def _is_header(rows: list[Row]) -> bool:
    """Decide for a first row that has fewer than two of the known column names."""
    names = [cell for cell in rows[0].cells if cell]
    values = {cell for row in rows[1:] for cell in row.cells} - set(MISSING_MARKERS)
    if names == ["0", "1", "2"][: len(names)] and len(rows) > 1:  # pandas' default column names
        return not rows[0].cells[0] or not any(is_number(row.cells[0]) for row in rows[1:])
    if not values.isdisjoint(names) or any(map(is_number, names)):
        return False
    if has_header_shape(rows):
        return True
    if " ".join(names[:2]).lower() in _LETTER_PAIRS:
        return 2 * sum(
            bool(re.fullmatch(r"[A-Za-z]\d*", value)) and len(value) < 5 for value in values
        ) < len(values)
    if 2 * sum(map(_is_generic_name, names)) > len(names):
        # Toy graphs have nodes called gene1 and gene2, but then the other rows look the same.
        return set(map(mask_numbers, names)).isdisjoint(map(mask_numbers, values))
    if names[0].istitle() and any(re.fullmatch(r"[A-Z][a-z]+\d[a-z\d]*", value) for value in values):
        return False  # mouse gene symbols, such as Kit above Trp53
    # Lower-case words above identifiers and symbols.
    return all(re.fullmatch(r"[A-Za-z][a-z _]+", name) for name in names) and (
        len(values) > 2 and not any(re.fullmatch(r"[A-Za-z][a-z _]+", value) for value in values)
    )


def assign_edge_roles(
    table: TableInfo, columns: Mapping[str, str | int], endpoint_names: Sequence[tuple[str, str]]
) -> None:
    """`columns` holds the job's explicit choices, as names or as numbers from 1."""
    for role, column in columns.items():
        if isinstance(column, int):
            if not 1 <= column <= len(table.header):
                raise InputError(
                    f"{table.source}: `columns.{role}` is {column}, but the file has {len(table.header)} "
                    "columns."
                )
            table.roles[role] = column - 1
        elif column:
            table.assign_roles({role: Role((), job_field=f"columns.{role}", column=column)})
    if "source" not in table.roles and (endpoints := _find_named_endpoints(table, endpoint_names)):
        table.roles.update(zip(("source", "target"), endpoints, strict=True))
    optional = {"predicate": Role(PREDICATE_NAMES), "weight": Role(WEIGHT_NAMES)}
    table.assign_roles({role: aliases for role, aliases in optional.items() if role not in columns})
    if "source" not in table.roles:
        table.roles.update(zip(("source", "target"), _find_unnamed_endpoints(table), strict=True))
    if table.roles["source"] == table.roles["target"]:
        raise InputError(f"{table.source}: `columns.source` and `columns.target` name the same column.")


def _find_named_endpoints(
    table: TableInfo, endpoint_names: Sequence[tuple[str, str]]
) -> tuple[int, int] | None:
    for source_name, target_name in endpoint_names:
        source, target = table.find(source_name), table.find(target_name)
        if source is not None and target is not None:
            return source, target
    return None


def _find_unnamed_endpoints(table: TableInfo) -> tuple[int, int]:
    """Accept only a choice that is not a guess: the only two other columns, or the only pair of node
    names.
    """
    names = {
        index: normalize_column_name(name)
        for index, name in enumerate(table.header)
        if index not in table.roles.values()
        and not re.fullmatch(r"|Unnamed: 0|index|\.\.\.1", name)
        and not _STATISTIC_NAME.fullmatch(normalize_column_name(name))
    }
    pairs = [
        (first, second)
        for first, name in names.items()
        for second, other in list(names.items())[:100]
        for left, right in _SIDES
        if other in (name.removesuffix(left) + right, right + name.removeprefix(left))
        and (name.endswith(left) or name.startswith(left))
        if first != second and len(names) <= 100
    ]
    node_pairs = [pair for pair in pairs if _HEADER_WORD.search(names[pair[0]])]
    by_side = tuple(sorted(names, key=lambda index: names[index].startswith("target")))
    for candidates in (pairs, [by_side] if len(names) == 2 else [], node_pairs):
        if len(set(candidates)) == 1:
            return candidates[0][0], candidates[0][1]
    raise InputError(
        f"{table.source}: cannot tell which of the columns {table.format_header()} are the two ends of an "
        "edge. Name them in `columns`, as in {source: NAME, target: NAME}."
    )
