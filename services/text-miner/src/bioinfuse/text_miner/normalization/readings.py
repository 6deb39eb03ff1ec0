"""The possible readings of each name in an article, and the features that choose among them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from bioinfuse.text_miner.normalization.abbreviations import Definition, iter_definitions
from bioinfuse.text_miner.normalization.dictionary import Match, NameIndex
from bioinfuse.text_miner.normalization.lexicon import Lexicon
from bioinfuse.text_miner.normalization.names import PRODUCT_SUFFIX, build_key, list_words

MAX_CANDIDATES = 8
_PREVIOUS_WORD, _NEXT_WORD = re.compile(r"(\w+|\S) ?$"), re.compile(r"[ -]?(\w+|\S)")
_GENE_CUE = re.compile(
    r"express|gene|protein|mrna|mutat|mutant|phospho|activat|knock|bind|inhibit|signal|pathway|promoter|kinase"
    r"|receptor|regulat|mediat|induc|deficien|polymorph|variant|allele|interact|silenc|overexp|level|target|repress"
)
_NO_PRODUCT = re.compile("pseudogene|uncharacterized|region|syndrome|susceptib|QTL")
_NUMBERED = re.compile(r"-\d")


@dataclass
class Name:
    """All matches of one key in an article, which has one reading for it."""

    key: str
    matches: list[Match] = field(default_factory=list)
    definition: Definition | None = None


class Reading(NamedTuple):
    gene: str
    kind: str
    spelling: str
    features: dict[str, float]


class ArticleNames:
    def __init__(self, text: str, index: NameIndex) -> None:
        self.text, self.index = text, index
        definitions = [item for item in iter_definitions(text) if not _is_stem(text, item)]
        self.defined_genes = {
            build_key(item.short_form): index.find_genes(item.long_form) for item in definitions
        }
        self._long_forms = {item.long_form for item in definitions}
        local_names = {
            item.short_form for item in definitions if self.defined_genes[build_key(item.short_form)]
        }
        # "SGC" in "SGC-7901" is part of another name.
        self.matches = [
            match
            for match in index.iter_matches(text, local_names)
            if not (_NUMBERED.match(text, match.end) and text[match.end - 1].isalpha())
        ]
        # Beside the symbol MET, "met" is a word.
        symbols = {match.keys for match in self.matches if not text[match.start + 1 : match.end].islower()}
        self.matches = [
            match
            for match in self.matches
            if match.keys not in symbols or not index.is_word(text[match.start : match.end])
        ]
        self.names: dict[str, Name] = {}
        for match in self.matches:
            for key in match.keys:
                self.names.setdefault(key, Name(key)).matches.append(match)
        for item in definitions:
            key = build_key(item.short_form)
            for variant in {key, index.find_key(item.short_form, key)}.intersection(self.names):
                self.names[variant or ""].definition = item
                self.defined_genes[variant or ""] = self.defined_genes[key]
        self.words = set(re.findall(r"[a-z]{4,}", text.lower()))
        self._topic = min(
            5, 50 * sum(bool(_GENE_CUE.match(word)) for word in self.words) // (len(self.words) + 1)
        )
        self._support: defaultdict[str, set[str]] = defaultdict(set)  # gene → the keys that may name it
        for key in self.names:
            for gene in index.entries.get(key, ()):
                self._support[gene].add(key)

    def get_spelling(self, name: Name) -> str:
        return Counter(self.text[match.start : match.end] for match in name.matches).most_common(1)[0][0]

    def iter_readings(self, name: Name, lexicon: Lexicon) -> Iterator[Reading]:
        genes, counts = self.index.genes.by_id, lexicon.readings.get(name.key, {})
        entries = dict.fromkeys(
            self.defined_genes.get(name.key, ()), ("defined", "")
        ) | self.index.entries.get(name.key, {})
        entries = {
            id: entry
            for id, entry in entries.items()
            if entry[0] != "corpus" or counts.get(genes[id].symbol.upper())
        }
        if not entries:
            return
        spelling = self.get_spelling(name)
        shape, shared = _get_shape(spelling), self._describe_name(name, spelling, lexicon)

        def get_prior(id: str) -> tuple[int, int]:
            return lexicon.popularity.get(genes[id].symbol.upper(), 0), len(genes[id].aliases) + len(
                genes[id].names
            )

        has_symbol = any(kind == "symbol" for kind, _ in entries.values())
        for rank, id in enumerate(
            sorted(
                entries,
                key=lambda id: (id in self.defined_genes.get(name.key, ()), get_prior(id)),
                reverse=True,
            )[:MAX_CANDIDATES]
        ):
            gene, (kind, listed), (popularity, name_count) = genes[id], entries[id], get_prior(id)
            case = "exact" if listed == spelling else "upper" if listed == spelling.upper() else "other"
            count = counts.get(gene.symbol.upper(), 0)
            description_words = {word for word in list_words(gene.description) if len(word) > 3}
            features = [
                f"kind {kind}",
                f"kind {kind} {shape}",
                f"case {kind} {case} {spelling.isalpha()}",
                f"rank {min(rank, 2)} {min(len(entries), 3)}",
                f"rival symbol {has_symbol and kind != 'symbol'}",
                f"reading {_bucket(count)} {_bucket(sum(counts.values()) - count)}",
                f"popularity {_bucket(popularity)}",
                f"popularity {min(_bucket(popularity), 2)} {kind}",
                f"name count {_bucket(name_count)}",
                f"support {min(len(self._support[id] - {name.key}), 2)}",
                "description "
                f"{round(3 * len(description_words & self.words) / max(1, len(description_words)))}",
                f"noncoding {bool(_NO_PRODUCT.search(gene.description))}",
                f"definition {self._compare_definition(name, id)}",
            ]
            yield Reading(id, kind, listed, shared | dict.fromkeys(features, 1.0))

    def _compare_definition(self, name: Name, id: str) -> str:
        if not name.definition:
            return "none"
        if defined := self.defined_genes.get(name.key):
            return "same" if id in defined else "other gene"
        gene, words = self.index.genes.by_id[id], set(list_words(name.definition.long_form))
        overlap = max(len(words.intersection(list_words(full))) for full in (gene.description, *gene.names))
        is_product = bool(PRODUCT_SUFFIX.search(name.definition.long_form.lower()))
        return f"{round(3 * overlap / max(1, len(words)))} {is_product}"

    def _describe_name(self, name: Name, spelling: str, lexicon: Lexicon) -> dict[str, float]:
        text, shape, (seen, as_gene) = self.text, _get_shape(spelling), lexicon.usage.get(name.key, (0, 0))
        features: defaultdict[str, float] = defaultdict(float)
        for match in name.matches[:6]:
            weight = 1 / min(6, len(name.matches))
            previous, following = (
                _PREVIOUS_WORD.search(text, max(0, match.start - 20), match.start),
                _NEXT_WORD.match(text, match.end),
            )
            features[f"before {previous[1].lower()[:7] if previous else ''}"] += weight
            features[f"after {following[1].lower()[:7] if following else ''}"] += weight
            features["near cue"] += weight * bool(
                _GENE_CUE.search(
                    text[max(0, match.start - 25) : match.start] + text[match.end : match.end + 25]
                )
            )
            features["sentence start"] += weight * (
                shape.startswith("Aa") and text[max(0, match.start - 2) : match.start] in (". ", "")
            )
            features["after hyphen"] += weight * (text[match.start - 1 : match.start] == "-")
            features["before number"] += weight * bool(
                re.match(r" ?[-=<>]? ?\d", text[match.end : match.end + 4])
            )
        names = [
            f"shape {shape}",
            f"length {min(len(name.key), 8)} {spelling.isalpha()}",
            f"count {_bucket(len(name.matches))}",
            f"usage {_bucket(as_gene)} {_bucket(seen - as_gene)}",
            f"word {_bucket(lexicon.words.get(spelling.lower(), 0))} {spelling.isupper()}",
            f"product {bool(PRODUCT_SUFFIX.search(spelling.lower()))} {shape[:2]}",
            f"ending {name.key[-3:]}",
            f"topic {self._topic}",
            f"defined {bool(name.definition)} {min(len(name.key), 4)}",
            f"long form {spelling in self._long_forms}",
        ]
        if name.definition:
            names.append(f"definition ending {name.definition.long_form.lower().removesuffix('s')[-4:]}")
        return features | dict.fromkeys(names, 1.0)


def _is_stem(text: str, definition: Definition) -> bool:
    """`interleukin (IL)-6` defines no name of its own."""
    return (
        bool(re.match(r"\)-\w", text[definition.short_start + len(definition.short_form) :][:3]))
        and len(definition.short_form) < 3
    )


def _get_shape(name: str) -> str:
    shape = re.sub(r"[^\W\dA-Z]+", "a", re.sub(r"\d+", "0", re.sub("[A-Z]+", "A", name)))
    return "words" + shape[-1] if " " in shape else shape[:4]


def _bucket(count: int) -> int:
    return min(max(count, 0).bit_length(), 5)
