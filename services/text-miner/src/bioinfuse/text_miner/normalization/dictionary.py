"""The index of a gene table's names, and the search for them in a text."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

from bioinfuse.text_miner.normalization.genes import Gene, GeneTable
from bioinfuse.text_miner.normalization.lexicon import Lexicon
from bioinfuse.text_miner.normalization.names import (
    GREEK,
    PART,
    append_part,
    build_key,
    build_unordered_key,
    derive_names,
    iter_key_variants,
)

MAX_NAME_PARTS = 12
PREFIX_LENGTHS = (4, 8, 12, 18, 26)  # of the key prefixes that end a search early
MIN_GENOME_SIZE = 5000  # a smaller table is a selection, to which FamPlex's families are not added
AMBIGUOUS_WORDS = frozenset(
    """ache apex arc bad cast cat clock coil cope hand kit lamp max met mix pigs rank ran rip son spin star
    toll""".split()  # noqa: SIM905
)
# Keys that ordinary text spells by accident: "at 1", "In 2", "protein 10", "1a", and p-ERK, which is not
# PERK.
_NO_NAME = re.compile(r"(?:.|\d+|\d.|[a-z]{1,3} .{1,3}|(?:In|A[tsn]?) .*|[Pp]rotein[- ]\d+|p-[A-Z].*)$")
_SEPARATOR = re.compile(r"\)?[- ‐‑–]?")
_SUFFIX = rf"\d+[A-Ca-c]?|{GREEK}|[α-ω]|[A-E]|I{{1,3}}"
_LAST_SUFFIX = re.compile(rf"(?<=..)(?:{_SUFFIX})$")
_NEXT_SUFFIX = re.compile(rf"(?:/-?|(?:,? and|,? or|,) -)({_SUFFIX})(?!\w|-\d)")
_MICRO_RNA = re.compile(
    r"(?:[a-z]{3}-)?(?:(?:mi|micro)-?R(?:NA)?|(let))[- ]?(\d+[a-z]?)(-\d(?!p))?(?:-[35]p)?(?!\w)", re.I
)


class Match(NamedTuple):
    start: int
    end: int
    keys: tuple[str, ...]  # several for a name such as Smad2/3


class NameIndex:
    """`entries` maps each key to its genes, and each of those to the kind of name and its spelling."""

    def __init__(self, genes: GeneTable, lexicon: Lexicon) -> None:
        self.genes, self._words = genes, lexicon.words
        self.entries: dict[str, dict[str, tuple[str, str]]] = {}
        by_symbol = defaultdict(list)
        for gene in genes.by_id.values():
            by_symbol[gene.symbol.upper()].append(gene.id)
            for kind, name in _iter_names(gene):
                self.entries.setdefault(build_key.__wrapped__(name), {}).setdefault(gene.id, (kind, name))
        for key, counts in lexicon.readings.items():
            for id in (id for symbol in counts for id in by_symbol.get(symbol, ())):
                self.entries.setdefault(key, {}).setdefault(id, ("corpus", ""))
        self.families: dict[str, dict[str, str]] = {}  # key → name → FamPlex id
        for name, family in lexicon.families.items() if len(genes) >= MIN_GENOME_SIZE else ():
            self.families.setdefault(build_key(name), {})[name] = family
        self._keys = self.entries.keys() | self.families.keys()
        self._prefixes = {key[:length] for length in PREFIX_LENGTHS for key in self._keys}

    @cached_property
    def _by_unordered_key(self) -> dict[str, list[str]]:
        ids = defaultdict(list)
        for gene in self.genes.by_id.values():
            for name in (gene.description, *gene.names) if gene.names else ():
                ids[build_unordered_key(name)].append(gene.id)
        return ids

    def is_word(self, name: str) -> bool:
        return name[1:].islower() and (
            name.lower() in AMBIGUOUS_WORDS or self._words.get(name.lower(), 0) > 1
        )

    def find_key(self, name: str, key: str) -> str | None:
        if key in self._keys:
            return key
        return next((variant for variant in iter_key_variants(name, key) if variant in self._keys), None)

    def find_genes(self, full_name: str) -> Collection[str]:
        """Return the genes with this name, in any order of its words."""
        key = self.find_key(full_name, build_key(full_name))
        return self.entries.get(key or "") or self._by_unordered_key.get(build_unordered_key(full_name), ())

    def iter_matches(self, text: str, local_names: Collection[str] = ()) -> Iterator[Match]:
        """Yield the longest whole-word match at each position. `local_names` are defined by the text."""
        parts = [(*match.span(), match[0]) for match in PART.finditer(text)]
        matched_end = 0
        for first, (start, _, _) in enumerate(parts):
            if start < matched_end or text[start - 1 : start].isalnum():
                continue
            if micro_rna := _MICRO_RNA.match(text, start):
                matched_end = micro_rna.end()
                yield Match(start, matched_end, (self._find_micro_rna_key(micro_rna),))
                continue
            longest, previous, key = None, start, ""
            for begin, end, part in parts[first : first + MAX_NAME_PARTS]:
                if begin != previous and not _SEPARATOR.fullmatch(text, previous, begin):
                    break
                previous, key = end, append_part(key, part)
                if not text[end : end + 1].isalnum():
                    name = text[start:end]
                    if name in local_names or (key in self._keys and not _NO_NAME.match(name)):
                        longest = Match(start, end, (key,))
                    elif (
                        (not name.islower() or len(key) > 5)
                        and (variant := self.find_key(name, key))
                        and not _NO_NAME.match(name)
                    ):
                        longest = Match(start, end, (variant,))
                    if text[end : end + 1] == " " and not all(
                        key[:n] in self._prefixes for n in PREFIX_LENGTHS if n <= len(key)
                    ):
                        break
            if longest:
                longest = self._expand_suffixes(text, longest)
                matched_end = longest.end
                yield longest

    def _find_micro_rna_key(self, match: re.Match[str]) -> str:
        """A mature microRNA that several loci encode gets the first of them."""
        name = f"MIR{match[1] or ''}{match[2]}"
        keys = [build_key(name + suffix) for suffix in (match[3] or "", "1" if name[-1].isalpha() else "-1")]
        return next((key for key in keys if key in self.entries), keys[0])

    def _expand_suffixes(self, text: str, match: Match) -> Match:
        """Extend `Smad2` to `Smad2/3`, and `MMP-2` to `MMP-2 and -9`."""
        start, end, keys = match
        while (following := _NEXT_SUFFIX.match(text, end)) and (
            last := _LAST_SUFFIX.search(text[start : match.end])
        ):
            name = text[start : start + last.start()] + following[1]
            if (key := self.find_key(name, build_key(name))) not in self.entries:
                break
            end, keys = following.end(), (*keys, key or "")
        return Match(start, end, keys)


def _iter_names(gene: Gene) -> Iterator[tuple[str, str]]:
    yield "symbol", gene.symbol
    if gene.description:
        yield "description", gene.description
    yield from (("alias", alias) for alias in gene.aliases)
    yield from (("other", name) for name in gene.names)
    yield from (("derived", name) for name in derive_names(gene.description))
    yield from (("alias", tag) for tag in gene.identifiers if ":" not in tag and not tag.startswith("ENS"))
