"""Recognizes columns of codes: ontology ids, ICD, ATC and SNOMED CT codes, and lists of terms."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import islice

from bioinfuse.kg_builder.drafting.values import MISSING_KEYS
from bioinfuse.shared.cohort import Column
from bioinfuse.shared.cohort.categories import normalize_category
from bioinfuse.shared.cohort.codes import (
    CODE_PATTERNS,
    NEGATION_MARK,
    CodeSystem,
    extract_codes,
    normalize_code,
)
from bioinfuse.shared.cohort.column_types import TICKED_VALUES, UNTICKED_VALUES
from bioinfuse.shared.cohort.follow_up import split_words
from bioinfuse.shared.cohort.identifiers import is_patient_name
from bioinfuse.shared.io.cells import is_number

SAMPLE_CELLS = 2_000
MIN_CODE_FRACTION = 0.8
MIN_MERGED_COLUMNS = 3
_TERMINOLOGY = re.compile(
    r"(HPO?|MONDO|OMIM|MIM|DOID|ORPHA|ORPHANET|NCIT|SNOMED.*|SCT.*|ICD.*|ATC|GO|CHEBI|EFO|MESH|UMLS|LOINC|"
    r"RXNORM|HGNC|MEDDRA|MAXO|MP|SYMP|UBERON):"
)
_CURIE = re.compile(r"(?!PMID|PMC|DOI|ORCID)[A-Z][A-Z\d]*:[A-Z]?\d[\w.]*")
_CODE_NAME = re.compile(r"\b(icd|dx|diag|diagnos[ei]s|atc|snomed|sct|sctid|hpo|concept|phenotypes?|codes\b)")
_EXCLUDED_NAME = re.compile(r"\b(exclu|absent|negat|ruled out|not (observed|present))")
_CHEMICAL_ATC = re.compile(r"[A-V]\d\d[A-Z][A-Z](\d\d)?")
_VERHOEFF_PERMUTATION = (1, 5, 7, 6, 2, 8, 3, 0, 9, 4)

type TermTest = Callable[[str], bool]


def _is_snomed_id(code: str) -> bool:
    """A SNOMED CT concept id ends with the partition 00 or 10, and a Verhoeff check digit."""
    if not re.fullmatch(r"[1-9]\d{2,14}[01]0\d", code):
        return False
    check = 0
    for position, digit in enumerate(map(int, reversed(code))):
        for _ in range(position % 8):
            digit = _VERHOEFF_PERMUTATION[digit]
        # Multiplication in the dihedral group of order 10.
        check = (check + (digit if check < 5 else -digit)) % 5 + 5 * ((check < 5) != (digit < 5))
    return check == 0


def _detect_system(name: str, codes: list[str]) -> CodeSystem | None:
    def is_mostly(pattern: re.Pattern[str]) -> bool:
        return sum(bool(pattern.fullmatch(code)) for code in codes) >= MIN_CODE_FRACTION * len(codes)

    prefix = codes[0].partition(":")[0].lower() if ":" in codes[0] else ""
    if prefix and not prefix.startswith(("icd", "atc")):
        return None
    codes, words = [code.rpartition(":")[2] for code in codes], f"{prefix} {split_words(name)}"
    is_named, initials = bool(_CODE_NAME.search(words)), {code[0] for code in codes if code[0].isalpha()}
    if is_mostly(_CHEMICAL_ATC) or ("atc" in words and is_mostly(CODE_PATTERNS["atc"])):
        return "atc"
    if is_mostly(CODE_PATTERNS["icd9"]) and not all(code[0] == "E" for code in codes):
        has_three_digits = 2 * sum(len(code.partition(".")[0]) >= 3 for code in codes) > len(codes)
        is_measurement = re.search(
            r"\b(age|days?|months?|years?|time|count|num|number|n|at|to|from|since)\b", words
        )
        is_mixed = initials and any(map(is_number, codes)) and len(set(codes)) > 5
        if has_three_digits and (is_mixed or "icd" in words or (is_named and not is_measurement)):
            return "icd9"
    has_details = any("." in code for code in codes) and len(initials) > 1
    is_varied = len(initials) > 3 and len(set(codes)) > 8
    return "icd10" if is_mostly(CODE_PATTERNS["icd10"]) and (is_named or has_details or is_varied) else None


def draft_code_column(name: str, cells: Counter[str], is_term: TermTest) -> Column | None:
    """Return the entry of a column of codes, or None. `is_term` tells whether the ontology has a name."""
    sample = list(islice(cells, SAMPLE_CELLS))
    if len(sample) < 2 or is_patient_name(name):
        return None
    may_be_codes = (
        _CODE_NAME.search(split_words(name))
        or _is_snomed_id(sample[0])
        or any(cell[0] in "VE" for cell in sample)
    )
    if all(map(is_number, sample[:50])) and not may_be_codes:
        return None
    separator = next((mark for mark in ";|" if any(mark in cell for cell in sample)), "")
    has_decimal_commas = all(re.fullmatch(r"[VE]?\d+(,\d\d?)?", cell) for cell in sample)
    code_lists = [
        [
            code.removeprefix(NEGATION_MARK)
            for item in (
                [cell.replace(",", ".")] if has_decimal_commas else re.split(f"[{separator or ','}\n]", cell)
            )
            if normalize_category(item) not in MISSING_KEYS
            for code in extract_codes(item.strip())
        ]
        for cell in sample
    ]
    codes = [*codes for codes in code_lists]
    if not codes:
        return None
    is_list = any(len(codes) > 1 for codes in code_lists)

    def is_mostly(test: Callable[[str], object]) -> bool:
        return sum(map(bool, map(test, codes))) >= MIN_CODE_FRACTION * len(codes)

    system = _detect_system(name, codes)
    has_ids = is_mostly(_CURIE.fullmatch)
    is_known = 2 * sum(map(is_term, codes)) > len(codes)
    is_unique = len(cells) == cells.total() and not is_list
    if not (
        (system and (not is_unique or _CODE_NAME.search(split_words(name))))
        or (
            has_ids
            and (
                is_list
                or is_known
                or is_mostly(_TERMINOLOGY.match)
                or (not is_unique and "code" in name.lower())
            )
        )
        or is_mostly(_is_snomed_id)
        or (is_known and not is_mostly(is_number) and (is_list or len(set(codes)) > 10))
        or (is_list and _is_item_list(code_lists, separator, name))
    ):
        return None
    has_labels = any(" " in cell for cell in sample) and not is_mostly(lambda code: code[-1].isdigit())
    return Column(
        type="code_list" if is_list else "code",
        system=system,
        # A label may contain a comma, so only the separator that was found may split it.
        separator=separator
        if is_list and (has_labels or any(re.search("[a-z]{3}, ", c) for c in sample))
        else "",
        excluded=bool(_EXCLUDED_NAME.search(split_words(name))),
    )


def _is_item_list(code_lists: list[list[str]], separator: str, name: str) -> bool:
    """Return whether the cells are lists of short items that recur, such as `aspirin; statin`."""
    counts = Counter(code for codes in code_lists for code in codes)
    are_short = all(len(code) < 80 for code in counts) and sum(
        code.count(" ") < 4 for code in counts
    ) > 0.9 * len(counts)
    is_named = bool(_CODE_NAME.search(split_words(name)))
    is_plausible = not any(map(is_number, counts)) and bool(separator or len(code_lists) > 10)
    return are_short and (is_named or is_plausible) and 2 * len(counts) < counts.total()


def find_indicator_columns(counts: dict[str, Counter[str]], is_term: TermTest) -> dict[str, list[str]]:
    """Return, by prefix, the tick-box columns whose names are codes, such as `HP:0001250`."""
    names_by_prefix = defaultdict[str, list[str]](list)
    for name, cells in counts.items():
        code = normalize_code(name)
        is_code = _CURIE.fullmatch(code) and (":" in name or _TERMINOLOGY.match(code) or is_term(code))
        if is_code and set(map(normalize_category, islice(cells, 20))) <= TICKED_VALUES | UNTICKED_VALUES:
            names_by_prefix[code.partition(":")[0]].append(name)
    return {prefix: names for prefix, names in names_by_prefix.items() if len(names) >= MIN_MERGED_COLUMNS}


def merge_numbered_columns(columns: dict[str, Column], header: list[str]) -> dict[str, Column]:
    """Merge code columns such as `dx1`, `dx2` and `dx3` into one list, with their sparse siblings."""
    stems = {name: re.sub(r"[\W_]*\d+$", "", name) for name in header}
    merged: dict[str, Column] = {}
    for name, column in columns.items():
        stem = stems.get(name, name)
        siblings = [other for other in header if stems[other] == stem != other]
        code_siblings = [other for other in siblings if other in columns]
        is_uniform = all(columns[other].system in (column.system, None) for other in code_siblings)
        if (
            len(siblings) < MIN_MERGED_COLUMNS
            or len(code_siblings) < 2
            or not stem
            or stem in header
            or not is_uniform
        ):
            if stem not in merged or name not in merged[stem].sources:
                merged[name] = column
        else:
            merged.setdefault(stem, column.model_copy(update={"type": "code_list", "sources": siblings}))
    return merged
