"""Resolves the gene names of one file to keys of the knowledge base, each distinct name once."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bioinfuse.shared.io.articles.markup import split_passages
from bioinfuse.shared.io.cells import MISSING_MARKERS
from bioinfuse.text_miner.knowledge.knowledge_base import KnowledgeBase
from bioinfuse.text_miner.normalization.excel_dates import list_original_symbols

MISSING, NOT_A_GENE, UNRESTORED = -1, -2, -3
SKIP_REASONS = {
    MISSING: "gene missing",
    NOT_A_GENE: "not two genes",
    UNRESTORED: "gene converted to a date or number",
}
MAX_LISTED_NAMES = 10
_OTHER_ENTITY = re.compile(
    r"(?!gene::)[a-z ]+::|(chebi|mesh|doid|mondo|hp|go|drugbank|pubchem|complex|cpd):", re.I
)
_NUMBER = re.compile(r"-?\d*[.,]\d*[1-9]\d*|[\d.,]+e[-+]\d+", re.I)  # Excel shows 2310009E13 as 2.31E+19
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")
_DATE_SERIALS = range(36_500, 50_000)


class NameResolver:
    """`codes` has one entry for each of `names`: an index into `keys`, or one of `SKIP_REASONS`."""

    def __init__(self, knowledge: KnowledgeBase) -> None:
        self.knowledge = knowledge
        self.keys: list[str] = []
        self.names = pa.array(MISSING_MARKERS)
        self.codes = np.full(len(self.names), MISSING, np.int32)
        self._key_codes: dict[str, int] = {}
        self._restored: list[str] = []
        self._unrestored: list[str] = []

    def add_names(self, names: pa.Array, symbols: list[str], taxa: list[str]) -> None:
        codes = np.fromiter(map(self._resolve_name, names.to_pylist(), symbols, taxa, strict=True), np.int32)
        self.names, self.codes = pa.concat_arrays([self.names, names]), np.append(self.codes, codes)

    def _resolve_name(self, name: str, symbol: str, taxon: str) -> int:
        if not name.isalnum():
            if not (name := " ".join(split_passages(name))) or _SPREADSHEET_ERROR.fullmatch(name):
                return MISSING
            if _OTHER_ENTITY.match(name):
                return NOT_A_GENE
            if not (restored := self._restore_symbol(name)):
                self._unrestored.append(name)
                return UNRESTORED
            name = restored
        key = self.knowledge.add_gene(name, symbol, taxon)
        code = self._key_codes.setdefault(key, len(self.keys))
        if code == len(self.keys):
            self.keys.append(key)
        return code

    def _restore_symbol(self, name: str) -> str:
        """Return `name`, the symbol that it was before it became a date, or "" if that is ambiguous."""
        genes = self.knowledge.genes
        # Oct-1 and Apr-3 are real aliases.
        if (originals := list_original_symbols(name)) is None or (
            name[0].isalpha() and genes.resolve_symbol(name)
        ):
            return "" if _NUMBER.fullmatch(name) else name
        symbols = [
            next(
                (
                    symbol
                    for symbol in (gene[::-1] if genes else gene)
                    if not genes or genes.resolve_symbol(symbol)
                ),
                "",
            )
            for gene in originals
        ]
        if len(symbols := list(filter(None, symbols))) != 1:
            return ""
        self._restored.append(f"{name} to {symbols[0]}")
        return symbols[0]

    def is_unknown(self, key: str) -> bool:
        return not key.isdecimal() and key not in self.knowledge.genes.by_id

    def list_notes(self) -> list[str]:
        genes = self.knowledge.genes
        numbers = self.names.filter(pc.utf8_is_decimal(self.names)).to_pylist()
        serials = [
            name
            for name in numbers
            if len(name) == 5 and int(name) in _DATE_SERIALS and name not in genes.by_id
        ]
        names_by_note = {
            "Restored symbols that a spreadsheet converted to dates": self._restored,
            "Skipped dates and numbers that fit no single gene": self._unrestored,
            "Read as NCBI ids, but may be a spreadsheet's date serials": serials
            if 2 * len(numbers) < len(self.keys)
            else [],
            "Not in `genes`": [key for key in self.keys if self.is_unknown(key)] if genes else [],
        }
        return [
            f"{note} ({len(names):,}): {', '.join(names[:MAX_LISTED_NAMES])}."
            for note, names in names_by_note.items()
            if names
        ]
