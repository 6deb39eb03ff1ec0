"""The gene table: each gene's species, symbol and other names."""

import gzip
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from bioinfuse.shared.io.files import read_text

HUMAN, FAMILY_PREFIX = "9606", "FPLX:"
STORED_COLUMNS = (
    "tax_id",
    "geneid",
    "symbol",
    "synonyms",
    "description",
    "other_designations",
    "identifiers",
)
_CONTROL_TO_SPACE = str.maketrans("\t\r\n", "   ")


class Gene(NamedTuple):
    taxon: str
    id: str
    symbol: str
    aliases: tuple[str, ...] = ()
    description: str = ""
    names: tuple[str, ...] = ()
    identifiers: tuple[str, ...] = ()  # its locus tag, and its ids in other databases


class GeneTable:
    def __init__(self, genes: Iterable[Gene] = ()) -> None:
        self.by_id = {gene.id: gene for gene in genes}

    def __len__(self) -> int:
        return len(self.by_id)

    @cached_property
    def has_species(self) -> bool:
        return any(gene.taxon for gene in self.by_id.values())

    @cached_property
    def _by_symbol(self) -> dict[str, list[str]]:
        official: dict[str, list[str]] = {}
        aliases: dict[str, list[str]] = {}
        for gene in self.by_id.values():
            official.setdefault(gene.symbol.upper(), []).append(gene.id)
            for alias in set(map(str.upper, gene.aliases)):
                aliases.setdefault(alias, []).append(gene.id)
        return {alias: ids for alias, ids in aliases.items() if len(ids) == 1} | official

    def resolve_symbol(self, symbol: str) -> str | None:
        """Return the id for an official symbol or an unambiguous alias.

        Across species, an exact-case match has priority (Trp53, TP53), then the human gene.
        """
        ids = self._by_symbol.get(symbol.upper(), ())
        if len(ids) < 2:
            return ids[0] if ids else None
        genes = [self.by_id[id] for id in ids]
        return max(genes, key=lambda gene: (gene.symbol == symbol, gene.taxon == HUMAN)).id

    @cached_property
    def _by_identifier(self) -> dict[str, str | None]:
        ids: dict[str, str | None] = {}
        for gene in self.by_id.values():
            for identifier in set(map(str.upper, gene.identifiers)):
                ids[identifier] = None if identifier in ids else gene.id
        return ids

    def resolve_identifier(self, identifier: str) -> str | None:
        """Return the id for a locus tag or another database's id, unless several genes share it."""
        return self._by_identifier.get(identifier.upper())

    def write(self, path: Path) -> None:
        rows = [STORED_COLUMNS]
        rows += [
            (taxon, id, symbol, "|".join(aliases), description, "|".join(names), "|".join(identifiers))
            for taxon, id, symbol, aliases, description, names, identifiers in self.by_id.values()
        ]
        text = "\n".join("\t".join(cell.translate(_CONTROL_TO_SPACE) for cell in row) for row in rows)
        path.write_bytes(gzip.compress(text.encode(), compresslevel=3, mtime=0))


def read_stored_genes(path: Path) -> GeneTable:
    """Read the output of `GeneTable.write`. Release 0.1.0 wrote no `identifiers` column."""
    rows = (f"{line}\t".split("\t")[:7] for line in read_text(path).split("\n")[1:] if line)
    return GeneTable(
        Gene(
            taxon,
            id,
            symbol,
            _split_names(aliases),
            description,
            _split_names(names),
            _split_names(identifiers),
        )
        for taxon, id, symbol, aliases, description, names, identifiers in rows
    )


def _split_names(cell: str) -> tuple[str, ...]:
    return tuple(cell.split("|")) if cell else ()
