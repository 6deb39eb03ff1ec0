"""Lookup keys for gene names, and the other ways in which a name is written."""

import re
from collections.abc import Iterator
from functools import lru_cache

GREEK_NAMES = dict(
    zip(
        "αβγδεζκθσ",
        ["alpha", "beta", "gamma", "delta", "epsilon", "zeta", "kappa", "theta", "sigma"],
        strict=True,
    )
)
GREEK = "|".join(GREEK_NAMES.values())
_NUMERALS = [
    "I",
    "II",
    "III",
    "IV",
    "V",
    "VI",
    "VII",
    "VIII",
    "IX",
    "X",
    "XI",
    "XII",
    "XIII",
    "XIV",
    "XV",
    "XVI",
    "XVII",
]
_ROMAN = {numeral: str(value) for value, numeral in enumerate(_NUMERALS, 1)}
PART = re.compile(r"[^\W\d_α-ω]+|\d+|[α-ω]")
_GREEK_LETTER = re.compile(f"(?<=..)(?:{GREEK})")
_FILLER_WORDS = {
    "protein",
    "gene",
    "type",
    "member",
    "family",
    "subunit",
    "isoform",
    "of",
    "the",
    "human",
    "homolog",
}
# Endings of gene product names, as opposed to the disease or process that a gene is named after.
PRODUCT_SUFFIX = re.compile(
    r"((?<!dise)(?<!rele)(?<!cre)(?<!ph)ase|(?<!a)in|factor|receptor|gene|transporter|channel|subunit|ligand|inhibitor"
    r"|antigen|homolog(ue)?|hormone|peptide|regulator|activator|suppressor|molecule|exchanger|alpha|beta|gamma"
    r"|[α-ω\d]|\b\w)s?$"
)


def append_part(key: str, part: str) -> str:
    """Return `key` extended by one match of PART. A period separates two numbers."""
    if key and part in _ROMAN:
        part = _ROMAN[part]
    elif not part.isdecimal():
        return key + GREEK_NAMES.get(part, part.lower()).replace("ß", "beta")
    return f"{key}.{part}" if key[-1:].isdecimal() else key + part


@lru_cache(maxsize=2**16)
def build_key(name: str) -> str:
    """`TNF-α` gives `tnfalpha`, and `IGF-II` gives `igf2`."""
    key = ""
    for part in PART.findall(name):
        key = append_part(key, part)
    return key


def list_words(name: str) -> list[str]:
    """Return the informative words of a full name."""
    words = (_ROMAN.get(part) or GREEK_NAMES.get(part) or part.lower() for part in PART.findall(name))
    return [
        word.replace("tumour", "tumor").removesuffix("s") or word
        for word in words
        if word not in _FILLER_WORDS
    ]


def build_unordered_key(name: str) -> str:
    """`type 2 diabetes protein` and `diabetes 2` give the same key."""
    return " ".join(sorted(list_words(name)))


def iter_key_variants(name: str, key: str) -> Iterator[str]:
    """Yield the keys to try for a name that is not in the dictionary."""
    if (initials := _GREEK_LETTER.sub(lambda match: match[0][0], key)) != key:
        yield initials  # IL-1beta is IL1B
    if prefix := re.match(r"(?:r?[hm]|r|p|s[ih]?)(?=[A-Z][A-Za-z]+\d|[A-Z]{3})", name):
        yield key[prefix.end() :]  # hTERT, pSTAT3, siTP53
    if re.search(r"[A-Z]{2}s$|[a-z]{5}s$", name):
        yield key[:-1]
    if "tumour" in key or "haem" in key:
        yield key.replace("tumour", "tumor").replace("haem", "hem")


def derive_names(description: str) -> Iterator[str]:
    """Yield the names in use for an official one: `catenin beta 1` gives `beta catenin`."""
    first_member = re.sub(r" [1A]$", "", description)
    if " " in first_member and first_member != description:
        yield first_member
    if match := re.fullmatch(rf"(.+) ({GREEK})", first_member):
        yield f"{match[2]} {match[1]}"
    if (
        short := re.sub(r",.*| (?:family member|subunit|type|protein)(?= \w+$)", "", description)
    ) != description and " " in short:
        yield short
