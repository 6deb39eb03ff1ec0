"""Decides which columns of an interaction table hold the two genes, their types and the relation."""

import re
from collections.abc import Mapping

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.cells import MISSING_MARKERS, is_number
from bioinfuse.shared.io.tables import Role, Row, TableStream
from bioinfuse.shared.io.tables.header import normalize_column_name
from bioinfuse.text_miner.normalization.genes import GeneTable

JOB_FIELD = "knowledge_columns"
_STEMS = (
    "entrezgeneinteractor", "entrezgeneid", "entrez", "entrezid", "geneid", "entity", "gene", "symbol",
    "genesymbol", "genename", "officialsymbolinteractor", "officialsymbol", "preferredname", "idsinteractor",
    "idinteractor", "protein", "interactor", "participant", "partner", "node", "name",
)  # fmt: skip
_ENDS = [
    ("genea", "geneb"), ("gene1", "gene2"), ("tf", "target"), ("tf", "tg"), ("regulator", "target"),
    ("bait", "prey"), ("ligand", "receptor"), ("kinase", "substrate"), ("enzyme", "substrate"),
    ("source", "target"), ("from", "to"), ("head", "tail"), ("subject", "object"), ("src", "dst"),
]  # fmt: skip
_SUFFIXES = ("entrez", "entrezid", "geneid", "genesymbol", "symbol", "gene", "genename", "name", "", "id")
# The normalized names of the two gene columns, in order of preference: NCBI ids, symbols, then other ids.
GENE_COLUMNS = [
    *((stem + first, stem + second) for stem in _STEMS for first, second in ("ab", "12")),
    ("xid", "yid"),  # PrimeKG
    *((first + suffix, second + suffix) for suffix in _SUFFIXES for first, second in _ENDS),
    ("tf", "targetgene"),
]
_SIDE_ALIASES = {
    "type": ("type{a}", "{x}type", "entitytype{end}", "{end}type"),
    "symbol": ("officialsymbolinteractor{a}", "{x}name"),
    "taxon": ("organismidinteractor{a}", "organisminteractor{a}", "taxidinteractor{a}"),
    "alternative ids": ("altidsinteractor{a}",),
    "aliases": ("aliasesinteractor{a}",),
}
ATTRIBUTE_ALIASES = {
    "relation": ("relation", "predicate", "metaedge", "effect", "mode of regulation", "interaction type",
                 "interaction types", "relation type", "edge type", "annotation",
                 "experimental system type", "type"),
    "sign": ("sign", "mor", "is stimulation"),
    "inhibition": ("is inhibition",),
    "direction": ("direction", "is directed", "directed"),
    "mechanism": ("mechanism", "experimental system"),
}  # fmt: skip
_OPTIONAL_ROLES = {
    **{
        f"{end} {role}": Role([alias.format(a=a, x=x, end=end) for alias in aliases])
        for end, a, x in (("source", "a", "x"), ("target", "b", "y"))
        for role, aliases in _SIDE_ALIASES.items()
    },
    **{role: Role(aliases) for role, aliases in ATTRIBUTE_ALIASES.items()},
    "label": Role(("label", "interacts", "interaction")),
    "negation": Role(("negative",)),
    "pathway": Role(("pathway",)),
}
KNOWN_NAMES = [name for pair in GENE_COLUMNS for name in pair] + [
    *ATTRIBUTE_ALIASES["relation"],
    "label",
    "pathway",
]

_SIGNOR_API = (
    "ENTITYA",
    "TYPEA",
    "IDA",
    "DATABASEA",
    "ENTITYB",
    "TYPEB",
    "IDB",
    "DATABASEB",
    "EFFECT",
    "MECHANISM",
)
_MITAB = [f"{name} interactor {side}" for name in ("ID(s)", "Alt. ID(s)", "Alias(es)") for side in "AB"]
_MITAB += [
    "",
    "",
    "",
    "Taxid interactor A",
    "Taxid interactor B",
    "Interaction type(s)",
    *[""] * 23,
    "Negative",
]
_HEADER_WORD = re.compile(
    r"(gene|prot(ein)?|symbol|name|node|partner|interactor|entity|col(umn)?|var|id|source|target|[vx](?=\d))"
    r"s?[ab\d]?|.*(gene|protein|symbol)(id|name)?[ab12]?"
)


def _get_letter_case(cell: str) -> tuple[bool, bool]:
    return cell == cell.upper(), cell.islower()


def _is_header(rows: list[Row], genes: GeneTable) -> bool:
    first, body = rows[0].cells, [row.cells for row in rows[1:]]
    if not first[0] or first == list(map(str, range(len(first)))):  # pandas' index, or its default names
        return True
    if (
        len(body) > 1
        and {cells[0] for cells in body} <= set(first)
        and all(is_number(cells[-1]) for cells in body)
    ):
        return len(first) > 2 and not is_number(first[-1])  # a matrix
    if any(
        _HEADER_WORD.fullmatch(normalize_column_name(cell)) and not genes.resolve_symbol(cell)
        for cell in first
    ):
        return True
    values = {cell for cells in body for cell in cells}
    if any(cell in values or is_number(cell) or genes.resolve_symbol(cell) for cell in first if cell):
        return False
    if re.search(r"\d", first[0]) or "{" in first[-1]:
        return False
    if " " in first[0] or all(cell.isalpha() and len(cell) > 7 for cell in first):  # too long for symbols
        return True
    if not body:
        return all(cell.islower() for cell in first)
    same_case_count = sum(_get_letter_case(cells[0]) == _get_letter_case(first[0]) for cells in body)
    return 2 * same_case_count < len(body)


def get_headerless_names(rows: list[Row], genes: GeneTable) -> list[str] | None:
    """Return None for a header. Columns whose roles the content leaves open are named by their numbers."""
    first, width = rows[0].cells, max(len(row.cells) for row in rows)
    if (
        width >= 9
        and len(first) >= 9
        and first[3].upper() in ("UNIPROT", "SIGNOR", "CHEBI", "PUBCHEM", "RNACENTRAL")
    ):
        return [*_SIGNOR_API, *[""] * width][:width]
    if width >= 15 and re.match(r"[a-z][^:]*:\S", first[0]):
        return [*_MITAB, *[""] * width][:width]
    if _is_header(rows, genes):
        return None
    columns = [
        {cell for row in rows for cell in row.cells[index : index + 1]} - set(MISSING_MARKERS)
        for index in range(width)
    ]
    while len(columns) > 2 and not columns[-1]:
        columns.pop()

    def is_attribute(values: set[str]) -> bool:
        is_word = re.compile(
            r"[a-z][a-z_ -]*|[A-Z][a-z_ -]{5,}|[A-Z][a-z>]+[A-Z]{1,2}|[A-Z_]{7,}|[-+<>|]+|\{.*\}"
        ).fullmatch
        return values <= {"0", "1", "-1"} or (
            all((is_word(value) and not genes.resolve_symbol(value)) or is_number(value) for value in values)
            and not all(map(str.isdecimal, values))
        )

    names = [str(index + 1) for index in range(width)]
    candidates = [
        index for index, values in enumerate(columns) if len(columns) == 2 or not is_attribute(values)
    ]
    if len(candidates) > 2:  # integers beside two columns of symbols are row numbers, scores or PMIDs
        candidates = [index for index in candidates if not all(map(str.isdecimal, columns[index]))]
    if len(candidates) == 2 and len(columns) <= 4:
        names[candidates[0]], names[candidates[1]] = "gene_a", "gene_b"
        others = [index for index in range(len(columns)) if index not in candidates]
        for index in [index for index in others if not any(map(is_number, columns[index]))][:1]:
            names[index] = "relation"
        if others == [2] and columns[2] <= {"0", "1"}:
            names[2] = "label"
    return names


def assign_columns(table: TableStream, columns: Mapping[str, str | None]) -> bool:
    """Assign all roles, and return False if the gene columns are unknown. `columns` is the job's setting."""
    explicit = {role: column for role, column in columns.items() if column}
    if explicit and not table.has_header and "gene_a" in table.header:
        table.header[:] = [str(index + 1) for index in range(len(table.header))]
    table.assign_roles(
        {role: Role((), job_field=f"{JOB_FIELD}.{role}", column=column) for role, column in explicit.items()}
    )
    if "source" not in explicit:
        names = set(map(normalize_column_name, table.header))
        named = [
            index for index, name in enumerate(table.header) if name and not name.startswith("Unnamed: ")
        ]
        if pair := next((pair for pair in GENE_COLUMNS if names.issuperset(pair)), None):
            table.assign_roles(
                {"source": Role(pair[:1], required=True), "target": Role(pair[1:], required=True)}
            )
        elif len(named) == 2:
            table.roles |= {"source": named[0], "target": named[1]}
        else:
            return False
    table.assign_roles({name: role for name, role in _OPTIONAL_ROLES.items() if name not in explicit})
    if table.find("source_genesymbol") == table.roles["source"]:  # OmniPath marks complexes in its id columns
        table.assign_roles(
            {f"{end} type": Role([end]) for end in ("source", "target") if f"{end} type" not in table.roles}
        )
    return True


def describe_unknown_columns(table: TableStream) -> InputError:
    if len(table.header) < 2:
        return InputError(f"{table.source}: found 1 column, expected two genes in each row.")
    found = (
        f"the columns {table.format_header()}"
        if table.has_header
        else f"{len(table.header)} columns without a header"
    )
    return InputError(
        f"{table.source}: found {found}, and cannot tell which two hold the genes. Call them gene_a "
        f"and gene_b, "
        f"or give their {'names' if table.has_header else 'numbers'} in `{JOB_FIELD}.source` and "
        f"`{JOB_FIELD}.target`."
    )
