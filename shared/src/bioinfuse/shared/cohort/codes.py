"""Ontology and terminology codes: their spellings, and the hierarchies that ICD and ATC codes imply."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
lazy from scipy import sparse

from bioinfuse.shared.cohort.categories import normalize_category
from bioinfuse.shared.cohort.cells import Categorical

type CodeSystem = Literal["icd9", "icd10", "atc"]

NEGATION_MARK = "!"  # prefixes the code of a finding that was looked for and excluded
CODE_PATTERNS: dict[CodeSystem, re.Pattern[str]] = {
    "icd10": re.compile(r"([A-Z]\d[\dAB])\.?([\dA-Z]{0,4})[*†+.-]*"),
    "icd9": re.compile(r"(E\d{3}|V\d\d|\d{3}|\d\d?(?=\.|$))\.?(\d{0,2})"),
    "atc": re.compile(r"[A-V](\d\d([A-Z]([A-Z](\d\d)?)?)?)?"),
}
_NEGATION = r"!|(?<![\w)])-(?=[A-Za-z])|\b(?:not?|without|excluded|absent)\b[: ]+"
_CURIE = re.compile(
    rf"({_NEGATION})?\s*(?:https?://\S*[/#])?\b([A-Z][A-Z\d]*)(?:: ?|[_.](?=\d{{4}}))([A-Z]?\d[\w.]*)", re.I
)
_ICD9_CHAPTER_STARTS = (
    0,
    140,
    240,
    280,
    290,
    320,
    390,
    460,
    520,
    580,
    630,
    680,
    710,
    740,
    760,
    780,
    800,
    1000,
)
_EMPTY_LISTS = {"c", "character(0)", "character(0", "none", "set"}


@dataclass(frozen=True)
class CodeSets:
    """Each row's codes, as a binary matrix of shape (rows, vocabulary)."""

    vocabulary: list[str]
    matrix: sparse.csr_array

    def select_rows(self, rows: NDArray[np.intp] | slice) -> CodeSets:
        return CodeSets(self.vocabulary, self.matrix[rows])

    def get_indices(self, row: int) -> list[int]:
        return list(self.matrix.indices[self.matrix.indptr[row] : self.matrix.indptr[row + 1]].tolist())


def normalize_code(text: str, system: CodeSystem | None = None) -> str:
    """Return the canonical spelling: `hp_0001250` → `HP:0001250`, `e119` → `E11.9`, ICD-9 `38` → `038`."""
    code = text.strip().upper()
    if match := _CURIE.fullmatch(code):
        code = match[3] if system else f"{match[2]}:{match[3]}"
    elif code.startswith(("HTTP://", "HTTPS://")):
        code = re.split("[/#]", code)[-1]
    if system in ("icd9", "icd10") and (match := CODE_PATTERNS[system].fullmatch(code.replace(",", "."))):
        return f"{match[1].zfill(3)}.{match[2]}".rstrip(".")
    is_label = " " in code or not any(map(str.isdigit, code))
    return " ".join(text.casefold().split()) if is_label and system != "atc" else code.removesuffix(".0")


def extract_codes(item: str, system: CodeSystem | None = None) -> list[str]:
    """Return the codes in one item of a list, such as `Seizure (HP:0001250)` or `I10 E11.9`.

    An item without a code is a term's label.
    """
    if matches := _CURIE.findall(item):
        is_excluded = bool(re.search(r"\((excluded|absent)\)", item, re.I))
        return [
            NEGATION_MARK * bool(negation or is_excluded)
            + normalize_code(f"{prefix}:{local.rstrip('.')}", system)
            for negation, prefix, local in matches
        ]
    item = re.sub(r"^c\(|^[\s\[{\"']+|[\s\]}\"']+$|(?<=\")\)$", "", item).strip("\"'")
    if not item or item.casefold() in _EMPTY_LISTS:
        return []
    negation = re.match(_NEGATION, item, re.I)
    item = item[negation.end() :] if negation else item
    words = re.split(r"[\s+]+|(?<![:/])/(?!/)", item) if "://" not in item else item.split()
    words = [word.strip("\"'") for word in words if word]
    if not all(any(map(str.isdigit, word)) for word in words):
        words = words[:1] if system and CODE_PATTERNS[system].fullmatch(words[0].upper()) else [item]
    return [NEGATION_MARK * bool(negation) + normalize_code(word, system) for word in words]


def parse_code_sets(
    cells: pa.Array, separator: str | None, system: CodeSystem | None, missing: set[str]
) -> CodeSets:
    """Parse text cells. `separator` is None for a single code, and "" for any of the usual separators."""
    if separator is None:
        items, rows = Categorical.from_array(cells), np.arange(len(cells))
    else:
        lists = (
            pc.split_pattern(cells, separator) if separator else pc.split_pattern_regex(cells, r"[;,|\n\t]")
        )
        items = Categorical.from_array(pc.utf8_trim_whitespace(lists.flatten()))
        rows = pc.list_parent_indices(lists).to_numpy()
    item_codes = [
        [] if normalize_category(item) in missing else extract_codes(item, system) for item in items.names
    ]
    vocabulary = sorted({code for codes in item_codes for code in codes})
    code_indices = {code: index for index, code in enumerate(vocabulary)}
    codes_by_item = build_binary_matrix(
        [[code_indices[c] for c in codes] for codes in item_codes], len(vocabulary)
    )
    items_by_row = sparse.csr_array(
        (np.ones(len(rows), np.float32), (rows, items.indices)), shape=(len(cells), len(item_codes))
    )
    return CodeSets(vocabulary, binarize_matrix(items_by_row @ codes_by_item))


def build_binary_matrix(rows: list[list[int]], width: int) -> sparse.csr_array:
    """Return the matrix that has ones at the column indices in `rows`."""
    indices = np.array([index for row in rows for index in row], np.int32)
    offsets = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    return sparse.csr_array((np.ones(len(indices), np.float32), indices, offsets), shape=(len(rows), width))


def binarize_matrix(matrix: sparse.csr_array) -> sparse.csr_array:
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix


def list_implied_ancestors(code: str, system: CodeSystem | None) -> list[str]:
    """Return the ancestors that the spelling of a normalized code implies: `E11.9` → E11, E1x, Exx."""
    match = CODE_PATTERNS[system].fullmatch(code) if system else None
    if not match:
        return []
    if system == "atc":
        return [code[:length] for length in (5, 4, 3, 1) if length < len(code)]
    category, detail = match.groups()
    ancestors = [f"{category}.{detail[:length]}".rstrip(".") for length in reversed(range(len(detail)))]
    chapter = f"{category[0]}xx"
    if category.isdigit():
        index = bisect_right(_ICD9_CHAPTER_STARTS, int(category))
        chapter = f"{_ICD9_CHAPTER_STARTS[index - 1]:03}-{_ICD9_CHAPTER_STARTS[index] - 1}"
    return [*ancestors, f"{category[:-1]}x", chapter]
