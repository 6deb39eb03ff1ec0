"""Detects the format of a file of articles, and opens it."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.articles import annotated_formats, plain_text, references, xml_formats
from bioinfuse.shared.io.articles.article import Article, ArticleStream
from bioinfuse.shared.io.articles.revisions import RevisionIndex
from bioinfuse.shared.io.articles.tables import has_table_header, open_article_table
from bioinfuse.shared.io.files import get_uncompressed_name
from bioinfuse.shared.io.formats import detect_format, read_head

# For each container format, the first pattern found in the file's head gives the article format.
_PATTERNS = {
    "XML": {
        "PubMed XML": r"<Pubmed(Book)?Article|<DeleteCitation",
        "BioC XML": r"<collection[\s>]",
        "PPI XML": r"<corpus[\s>]",
        "JATS": r"<(\w+:)?article-meta[\s>]",
        "EndNote XML": r"<xml>\s*<records>",
    },
    "JSON": {"BioC JSON": r'"(passages|PubTator3)"\s*:'},
    "text": {
        "PubTator": r"^[^|\t\n]+\|[ta]\|",
        "MEDLINE": r"\A(.*\n){0,10}PMID *- ",
        "RIS": r"\A(.*\n){0,20}TY {1,2}- ",
        "Web of Science": r"\A(FN .*\nVR .*\n\s*)?PT [A-Z]\n",
        "EndNote": r"\A%0 ",
        "BibTeX": r"\A(.*\n){0,50}? *@[A-Za-z]+ *[{(]\s*[^\s,]*\s*[,=]",
        "PubMed text": r"\A(?!1: )(RETRACTED.*\s+)?(.+\n){0,2}.*[.;] [12]\d{3}[ ;:.](?s:.*?)^PMID: \d+",
    },
}
_READERS: dict[str, Callable[[Path], Iterator[Article]]] = {
    "PubMed XML": xml_formats.iter_pubmed_xml,
    "JATS": xml_formats.iter_jats,
    "EndNote XML": xml_formats.iter_endnote_xml,
    "BioC XML": partial(annotated_formats.iter_bioc, file_format="BioC XML"),
    "BioC JSON": partial(annotated_formats.iter_bioc, file_format="BioC JSON"),
    "PubTator": annotated_formats.iter_pubtator,
    "MEDLINE": references.iter_medline,
    "RIS": references.iter_ris,
    "Web of Science": references.iter_web_of_science,
    "EndNote": references.iter_endnote,
    "BibTeX": references.iter_bibtex,
    "PubMed text": plain_text.iter_pubmed_text,
    "plain text": plain_text.iter_plain_text,
}
_EXPORT_ADVICE = 'Export the articles from PubMed in its "PubMed" format, or from another database as RIS.'
# Text that would otherwise pass for prose
_UNSUPPORTED = {
    r"\A(\d+,?\s+)+\d*\Z": "a list of PMIDs, which has no text",
    r"\A1: (.+\n){0,12}?.*PMID:\s+\d+": 'PubMed\'s "Summary (text)" export, which has no abstracts',
    r"\A(Scopus\nEXPORT DATE|RECORD 1\n+TITLE|<1>\n|Record #1 of )": "a database's plain-text export",
    r"\A(format-version:|@prefix |PREFIX |Prefix\()": "an ontology",
    r"\0.?\0|[\x01-\x08]": "binary data, or text that is not UTF-8",
}


def detect_article_format(path: Path) -> str:
    """Return a key of `_PATTERNS`' tables, "table" or "plain text"."""
    container, suffix = detect_format(path), get_uncompressed_name(path).suffix
    head = re.sub(r" *\r\n?| +\n", "\n", read_head(path).decode(errors="replace")).lstrip()
    for name, pattern in _PATTERNS.get(container, {}).items():
        if re.search(pattern, head, re.M):
            return name
    if container == "XML":
        raise InputError(
            f"{path.name}: this XML is not PubMed XML, JATS, BioC, PPI or EndNote XML. {_EXPORT_ADVICE}"
        )
    if container != "text":
        return "table"
    for pattern, description in _UNSUPPORTED.items():
        if re.search(pattern, head):
            raise InputError(f"{path.name}: this is {description}. {_EXPORT_ADVICE}")
    return "table" if suffix in (".csv", ".tsv") or has_table_header(head) else "plain text"


def open_articles(
    path: Path,
    columns: Mapping[str, str | None] | None = None,
    job_field: str = "",
    max_rows: int | None = None,
) -> ArticleStream:
    """`columns` names a table's `id`, `title` and `text` columns, and is the value of `job_field`."""
    file_format = detect_article_format(path)
    if file_format == "table":
        return open_article_table(path, columns or {}, job_field, max_rows)
    if file_format not in _READERS:
        raise InputError(f"{path.name}: {file_format} is read only as annotated documents for gene mining.")
    return ArticleStream(path, file_format, islice(_READERS[file_format](path), max_rows))


def read_articles(
    paths: Iterable[Path],
    columns: Mapping[str, str | None] | None = None,
    job_field: str = "",
    max_rows: int | None = None,
) -> list[Article]:
    """Read the current articles of `paths` into memory, and report each file. `max_rows` applies per file."""
    articles: list[Article] = []
    revisions, files = RevisionIndex(), []
    for path in paths:
        stream, start = open_articles(path, columns, job_field, max_rows), len(articles)
        for article in stream:
            revisions.add(article, len(articles), path)
            articles.append(article)
        if start == len(articles):
            raise InputError(f"{path.name}: contains no article with a title or text.")
        files.append((stream, range(start, len(articles))))
    obsolete = revisions.find_obsolete()
    for stream, positions in files:
        stream.skipped.update(obsolete[position] for position in positions if position in obsolete)
        stream.report(sum(position not in obsolete for position in positions))
    if len(obsolete) == len(articles):
        raise InputError("The files contain only deleted articles and PubMed's deletion notices.")
    return [article for position, article in enumerate(articles) if position not in obsolete]
