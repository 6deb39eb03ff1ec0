"""Tables with a row per article or per sentence, such as the exports of PubMed, Zotero, Scopus and Embase."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.articles.article import Article, ArticleStream, build_article
from bioinfuse.shared.io.cells import MISSING_MARKERS
from bioinfuse.shared.io.formats import read_head
from bioinfuse.shared.io.tables import Role, Row, TableStream, open_table
from bioinfuse.shared.io.tables.header import normalize_column_name

_SENTENCE_ALIASES = ("sentence", "sentences", "sentence text")
# TI, AB, PM and UT are Web of Science's tags.
ALIASES = {
    "id": ("pmid", "pubmed id", "medline pmid", "pm", "id", "document", "document id", "doc id", "article id",
           "pmcid", "doi", "key", "eid", "ut"),
    "title": ("title", "article title", "document title", "ti"),
    "text": ("abstract", "text", *_SENTENCE_ALIASES, "abstract note", "abstract text", "abstracts", "texts",
             "full text", "passage", "paragraph", "content", "contents", "body", "ab"),
}  # fmt: skip
_KNOWN_NAMES = {normalize_column_name(alias) for aliases in ALIASES.values() for alias in aliases}


def has_table_header(head: str) -> bool:
    """Return whether one of the first lines of a text has two column names, or the text starts with a row."""
    rows = (re.split(r"[\t|]|[,;](?! )", line) for line in head.splitlines()[:10])  # prose has ", "
    return bool(re.match(r"(\d+\t\S.*\n\s*){2}", head)) or any(
        len({normalize_column_name(cell.strip('" ')) for cell in cells if len(cell) < 40} & _KNOWN_NAMES) > 1
        and not cells[-1].endswith(".")
        for cells in rows
    )


def _get_headerless_names(rows: list[Row]) -> tuple[str, ...] | None:
    id, *texts = rows[0].cells
    if id.isdecimal() and len(texts) in (1, 2) and all(" " in text for text in texts):
        return ("pmid", "sentence") if len(texts) == 1 else ("pmid", "title", "abstract")
    return None


def open_article_table(
    path: Path, columns: Mapping[str, str | None], job_field: str, max_rows: int | None
) -> ArticleStream:
    roles = {
        role: Role(aliases, job_field=f"{job_field}.{role}", column=columns.get(role))
        for role, aliases in ALIASES.items()
    }
    # Prose is full of commas and spaces, so a single column must not go through separator detection.
    first_cell = re.match(rb'\s*"?([\w ]*)"?[\r\n]', read_head(path))
    if first_cell and normalize_column_name(first_cell[1].decode()) in _KNOWN_NAMES:
        table = open_table(path, roles, separator="\t", max_rows=max_rows)
    else:
        table = open_table(path, roles, headerless=_get_headerless_names, max_rows=max_rows)
    stream = ArticleStream(path, table.format, _iter_rows(table), table)
    if "text" not in table.roles:
        # Any other column may hold the abstracts under a name that is no alias.
        is_pubmed_csv = table.find("citation") is not None and table.find("pmid") is not None
        has_other_columns = sum(map(bool, table.header)) > len(table.roles)
        if "title" not in table.roles or (
            has_other_columns and not is_pubmed_csv and not columns.get("title")
        ):
            setting = (
                f", or name it in `{job_field}.text` (for titles alone, set `{job_field}.title`)"
                * bool(job_field)
            )
            raise InputError(
                f"{path.name}: found no text column among {table.format_header()}. "
                f'Call it "abstract"{setting}.'
            )
        if is_pubmed_csv:
            stream.notes.append(
                'PubMed\'s CSV has no abstracts. Its "PubMed" and "Abstract (text)" exports have them.'
            )
    return stream


def _iter_rows(table: TableStream) -> Iterator[Article]:
    # Sentences with one id form one article. As separate articles, similar ones would be deduplicated.
    by_sentence = "text" in table.roles and "sentence" in table.header[table.roles["text"]].lower()
    sentences: dict[str, tuple[int, str, dict[str, None]]] = {}
    doi_column = table.find("doi")
    for batch in table:
        ids, titles, texts = (batch.get_text(role).to_pylist() for role in ALIASES)
        dois = ids if doi_column is None else batch.get_text(doi_column).to_pylist()
        for number, id, doi, title, text in zip(
            batch.row_numbers.tolist(), ids, dois, titles, texts, strict=True
        ):
            if by_sentence and id not in MISSING_MARKERS:
                sentences.setdefault(id, (number, title, {}))[2][text] = None
            else:
                yield build_article(f"row {number}", [id, doi], title, [text])
    for id, (number, title, passages) in sentences.items():
        yield build_article(f"row {number}", [id], title, passages)
