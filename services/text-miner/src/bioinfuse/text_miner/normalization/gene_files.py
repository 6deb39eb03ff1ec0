"""Reads gene tables: NCBI's gene_info, an HGNC or BioMart download, or any table of ids and symbols."""

import re
from pathlib import Path

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.articles.markup import split_passages
from bioinfuse.shared.io.cells import MISSING_MARKERS
from bioinfuse.shared.io.tables import Role, Row, Table, open_table
from bioinfuse.text_miner.normalization.excel_dates import list_original_symbols
from bioinfuse.text_miner.normalization.genes import HUMAN, Gene, GeneTable

MAX_GENES = 2_000_000
_ROLES = {
    "id": Role(
        ("GeneID", "NCBI Gene ID", "entrez id", "entrez gene id", "entrez", "entrezgene",
         "NCBI Gene ID (supplied by NCBI)", "NCBI gene (formerly Entrezgene) ID", "ncbi id", "id"),
        required=True,
    ),
    "symbol": Role(
        ("Symbol", "approved symbol", "gene symbol", "official symbol", "hgnc symbol", "hugo symbol",
         "external gene name", "gene name", "gene", "name"),
        required=True,
    ),
    "taxon": Role(("tax_id", "taxon", "taxon id", "taxonomy id", "taxonomic id")),
    "synonyms": Role(
        ("Synonyms", "aliases", "alias", "synonym", "alias symbol", "alias symbols", "gene synonym")
    ),
    "previous symbols": Role(("prev symbol", "previous symbols", "previous symbol")),
    "description": Role(("description", "approved name", "gene description", "name", "gene name")),
    "other names": Role(("other designations", "alias name", "alias names")),
    "official symbol": Role(("Symbol_from_nomenclature_authority",)),
    "locus tag": Role(("LocusTag",)),
    "cross-references": Role(("dbXrefs",)),
    "HGNC id": Role(("hgnc id",)),
    "Ensembl id": Role(("ensembl gene id", "gene stable id", "ensembl id", "ensembl")),
    "UniProt ids": Role(("uniprot ids", "uniprot id", "uniprot")),
}  # fmt: skip
_GENE_INFO_HEADER = (
    "tax_id", "GeneID", "Symbol", "LocusTag", "Synonyms", "dbXrefs", "chromosome", "map_location",
    "description", "type_of_gene", "Symbol_from_nomenclature_authority", "", "", "Other_designations",
)  # fmt: skip


def _get_headerless_names(rows: list[Row]) -> list[str] | None:
    """Recognize gene_info rows that were selected with grep, which drops the header."""
    cells = rows[0].cells
    if len(cells) > 2 and cells[0].isdecimal() and cells[1].isdecimal():
        return [*_GENE_INFO_HEADER, *[""] * len(cells)][: len(cells)]
    return None


def read_genes(path: Path, max_rows: int | None = None) -> GeneTable:
    table = open_table(
        path,
        _ROLES,
        headerless=_get_headerless_names,
        comments=True,
        allow_short_rows=True,
        max_rows=max_rows,
    )
    genes: dict[str, Gene] = {}
    row_count, notes = 0, list[str]()
    for batch in table:
        for gene in _convert_rows(batch, notes):
            row_count += 1
            if first := genes.get(gene.id):  # BioMart and Bioconductor write one row per synonym
                gene = first._replace(
                    aliases=tuple(
                        dict.fromkeys(
                            first.aliases + gene.aliases + (gene.symbol,) * (gene.symbol != first.symbol)
                        )
                    ),
                    identifiers=tuple(dict.fromkeys(first.identifiers + gene.identifiers)),
                )
            genes[gene.id] = gene
        if len(genes) > MAX_GENES:
            raise InputError(
                f"{path.name}: contains more than the limit of {MAX_GENES:,} genes. "
                "Use NCBI's file for your species, such as Homo_sapiens.gene_info.gz."
            )
    if not genes:
        raise InputError(f"{path.name}: no row has both a gene id and a symbol.")
    table.report(row_count, notes=notes[:20])
    return GeneTable(genes.values())


def _convert_rows(batch: Table, notes: list[str]) -> list[Gene]:
    # In gene_info, "nan" is a fly gene.
    missing = {"-"} if "cross-references" in batch.roles else set(MISSING_MARKERS)
    columns = [
        ["" if cell in missing else cell for cell in batch.get_text(role).to_pylist()] for role in _ROLES
    ]
    is_hgnc = "HGNC id" in batch.roles or batch.find("approved symbol") is not None
    # gene_info separates with "|" alone, and some of its synonyms contain commas.
    separator = re.compile(r"\|" if "cross-references" in batch.roles else r"\s*[|;,]\s*")
    genes = []
    for row, (id, symbol, taxon, aliases, previous, description, names, official, *identifiers) in enumerate(
        zip(*columns, strict=True)
    ):
        if not id or not symbol:
            batch.skipped["no gene id or symbol"] += 1
            continue
        if official and official != symbol:  # NCBI calls MT-CO2 "COX2", which in a text is PTGS2
            symbol, previous = official, f"{previous}|{symbol}"
        if not symbol.isalnum() and "cross-references" not in batch.roles:
            symbol = " ".join(split_passages(symbol))
        if symbol[:1].isdigit() and (originals := list_original_symbols(symbol)) is not None:
            if len(originals) != 1:
                raise InputError(
                    f'{batch.locate(row, "symbol")}: a spreadsheet converted the symbol to "{symbol}", '
                    "which fits no single gene. Type the symbol in a cell formatted as text."
                )
            notes.append(f'Restored the date "{symbol}" to {originals[0][0]}.')
            symbol = originals[0][0]
        genes.append(
            Gene(
                taxon.removesuffix(".0") or HUMAN * is_hgnc,
                id.removesuffix(".0"),
                symbol,
                tuple(filter(None, separator.split(f"{aliases}|{previous}"))),
                description,
                tuple(filter(None, names.split("|"))),
                tuple(
                    filter(None, re.sub(r"Ensembl:|(HGNC|MGI):(?=\1:)", "", "|".join(identifiers)).split("|"))
                ),
            )
        )
    return genes
