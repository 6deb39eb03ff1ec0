"""Reference managers' formats: MEDLINE, RIS, Web of Science, EndNote and BibTeX."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

lazy import rispy
lazy from bibtexparser.entrypoint import parse_string
lazy from bibtexparser.model import Entry, ParsingFailedBlock
lazy from pylatexenc.latex2text import LatexNodes2Text

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.articles.article import Article, build_article
from bioinfuse.shared.io.files import open_text, read_text

MAX_BIBTEX_BYTES = 2**29  # it is parsed whole
_RIS_TAGS = ("TY", "TI", "T1", "AB", "N2", "AN", "PM", "C2", "C5", "DB", "DO", "UR", "N1")
_PMID_IN_TEXT = re.compile(r"(?:PMID: ?|pubmed\.ncbi\.nlm\.nih\.gov/|nih\.gov/pubmed/)(\d+)")


def _split_records(path: Path, start: str) -> Iterator[tuple[str, list[str]]]:
    """Yield the location and lines of each record. One begins at each line that matches `start`."""
    pattern, location = re.compile(start), ""
    lines: list[str] = []
    with open_text(path) as stream:
        for number, line in enumerate(stream, 1):
            line = line.lstrip("\ufeff").replace("\xa0", " ")  # concatenated exports have one mark each
            if line[4:5] == "–" or line[3:4] == "–":  # a word processor's replacement for a tag's hyphen
                line = re.sub(r"^([A-Z][A-Z0-9]{1,3} +)–", r"\1-", line)
            if pattern.match(line):
                if location:
                    yield location, lines
                location, lines = f"line {number}", []
            lines.append(line)
    if location:
        yield location, lines


def _iter_fields(path: Path, start: str, tag: str) -> Iterator[tuple[str, defaultdict[str, str]]]:
    """Yield each record's text by tag. A line that does not match `tag` continues the previous field."""
    pattern = re.compile(tag)
    for location, lines in _split_records(path, start):
        fields: defaultdict[str, str] = defaultdict(str)
        name = ""
        for line in lines:
            if match := pattern.match(line):
                name, line = match[1], line[match.end() :]
            fields[name] += line
        yield location, fields


def iter_medline(path: Path) -> Iterator[Article]:
    for location, fields in _iter_fields(path, r"PMID *-", r"(?=.{2,4}-(?:\s|$)|PMID)([A-Z]{2,4}) *-"):
        yield build_article(
            location, fields["PMID"].split()[:1], fields["TI"] or fields["BTI"], [fields["AB"]]
        )


def iter_web_of_science(path: Path) -> Iterator[Article]:
    for location, fields in _iter_fields(path, r"PT [A-Z]", r"([A-Z][A-Z0-9])(?: |$)"):
        yield build_article(
            location, [fields["PM"], fields["DI"], fields["UT"]], fields["TI"], [fields["AB"]]
        )


def iter_endnote(path: Path) -> Iterator[Article]:
    for location, fields in _iter_fields(path, r"%0 ", r"%(\S) "):
        yield build_article(location, [fields["M"], fields["R"]], fields["T"], [fields["X"]])


def iter_ris(path: Path) -> Iterator[Article]:
    parser = rispy.RisParser(
        mapping={tag: tag for tag in _RIS_TAGS},
        list_tags=list(_RIS_TAGS),
        delimiter_tags_mapping={},
        skip_unknown_tags=True,
    )
    for location, lines in _split_records(path, r"TY {1,2}-"):
        records = parser.parse(
            "".join(re.sub(r"^([A-Z][A-Z0-9]) -(?=\s|$)", r"\1  -", line) for line in lines)
        )
        if not records:
            raise InputError(
                f"{path.name}, {location}: the RIS record has no ER line. Export the file again."
            )
        fields = defaultdict(str, {tag: " ".join(values).strip() for tag, values in records[0].items()})
        ids = [_find_ris_pmid(fields), fields["DO"]]
        yield build_article(location, ids, fields["TI"] or fields["T1"], [fields["AB"] or fields["N2"]])


def _find_ris_pmid(fields: defaultdict[str, str]) -> str:
    """Each database has its own tag for the PMID. In AN, the others write their own accession numbers."""
    database = fields["DB"].lower()
    tags = {"embase": "C5", "scopus": "C2", "medline": "AN", "pubmed": "AN", "pmc": "AN"}
    tag = next((tag for name, tag in tags.items() if name in database), "" if database else "AN")
    pmids = (match[0] for name in ("PM", tag) if (match := re.match(r"\d{1,8}(?!\S)", fields[name])))
    return next(pmids, "") or _find_pmid(f"{fields['UR']} {fields['N1']}")


def _find_pmid(text: str) -> str:
    return match[1] if (match := _PMID_IN_TEXT.search(text)) else ""


def iter_bibtex(path: Path) -> Iterator[Article]:
    converter = LatexNodes2Text()

    def convert_latex(text: str) -> str:
        if not re.search(r"[\\{~]", text):
            return text
        # Exporters leave these characters unescaped, and % would comment out the rest of the line.
        text = re.sub(r"(?<!\\)([%&#]|\$(?=\d[\d.,]*(?:\s[a-z]|\s*$)))", r"\\\1", text)
        text = re.sub(r"(?:\\textsuperscript|\^)\{((?:[^{}]|\{[^{}]*\})*)\}", r"(\1)", text)
        text = re.sub(r"(?:\\textsubscript|(?<!\\)_)(?=\{)|(?<!\\)_(?=\w\$)", "", text)
        return str(converter.latex_to_text(text.replace(r"\textless", "<").replace(r"\textgreater", ">")))

    for block in parse_string(read_text(path, MAX_BIBTEX_BYTES)).blocks:
        location = f"line {(block.start_line or 0) + 1}"
        entry = block.ignore_error_block if isinstance(block, ParsingFailedBlock) else block  # duplicate keys
        if entry is None:
            raise InputError(
                f"{path.name}, {location}: the BibTeX entry is malformed. Check its braces and commas."
            )
        if isinstance(entry, Entry):
            fields = defaultdict(str, {field.key.lower(): str(field.value) for field in entry.fields})
            eprint = fields["eprint"] if fields["eprinttype"].lower() in ("pubmed", "pmid") else ""
            pmids = (
                fields["pmid"],
                fields["pubmed_id"],
                eprint,
                _find_pmid(f"{fields['note']} {fields['url']}"),
            )
            ids = [*(pmid.strip('{}"') for pmid in pmids), entry.key]
            yield build_article(
                location, ids, convert_latex(fields["title"]), [convert_latex(fields["abstract"])]
            )
