"""The user's own texts as passages, each with the file and the PMID, id or line that an answer cites."""

from collections.abc import Iterator
from pathlib import Path

from bioinfuse.shared.io.articles import open_articles, read_articles
from bioinfuse.shared.io.names import normalize_name
from bioinfuse.trainer.qa.retrieval.passages import Passage, split_text

_PUBMED_FORMATS = ("MEDLINE", "PubMed XML", "PubMed text", "PubTator")
_PMID_COLUMNS = ("pmid", "pubmedid", "medlinepmid", "pm")
_MAX_HEADING_WORDS = 5  # such a title names the topic of each passage; a longer one is a passage itself


def _has_pmids(path: Path) -> bool:
    stream = open_articles(path, max_rows=1)
    if (table := stream.table) is not None and "id" in table.roles:
        return normalize_name(table.header[table.roles["id"]]) in _PMID_COLUMNS
    return stream.format in _PUBMED_FORMATS


def _read_row_ids(path: Path, max_rows: int | None) -> dict[str, str]:
    """Return the `id` cell by location, if a table has that column beside the PMIDs, which take
    precedence.
    """
    table = open_articles(path, max_rows=1).table
    if table is None or (column := table.find("id")) is None or column == table.roles["id"]:
        return {}
    rows = open_articles(path, {"id": table.header[column]}, max_rows=max_rows)
    return {row.location: row.id for row in rows if not _is_generated_id(row.id, path)}


def _is_generated_id(identifier: str, path: Path) -> bool:
    file_stem, _, number = identifier.rpartition(":")
    return bool(file_stem) and path.name.startswith(file_stem) and number.isdecimal()


def read_passages(path: Path, max_rows: int | None = None) -> Iterator[Passage]:
    articles, has_pmids = read_articles([path], max_rows=max_rows), _has_pmids(path)
    row_ids = _read_row_ids(path, max_rows)
    for article in articles:
        ids = [f"id {row_ids[article.location]}"] if article.location in row_ids else []
        if not _is_generated_id(article.id, path):
            ids.append(f"{'PMID:' if has_pmids and article.id.isdecimal() else 'id '}{article.id}")
        source = ", ".join([path.name, *(ids or [article.location])])
        is_heading = bool(article.passages) and 0 < len(article.title.split()) <= _MAX_HEADING_WORDS
        prefix = f"{article.title.rstrip('.:')}: " if is_heading else ""
        for text in article.passages if is_heading else (article.title, *article.passages):
            yield from (Passage(prefix + part, source) for part in split_text(text))
