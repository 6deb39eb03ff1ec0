"""Reads one file of documents record by record, and counts its invalid records."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.articles import Article, ArticleStream, detect_article_format, open_articles
from bioinfuse.text_miner.documents import bioc, ppi, pubtator
from bioinfuse.text_miner.documents.document import Document, InvalidRecordError, Record, validate_text

MAX_LISTED_PROBLEMS = 100
MAX_BAD_RECORDS = 1000  # reading stops above this, if they also exceed ten times the valid records

ANNOTATED_READERS: dict[str, Callable[[Path], Iterator[Record]]] = {
    "BioC XML": partial(bioc.iter_records, file_format="BioC XML"),
    "BioC JSON": partial(bioc.iter_records, file_format="BioC JSON"),
    "PPI XML": ppi.iter_records,
    "PubTator": pubtator.iter_records,
}


@dataclass
class ReadStatistics:
    """Counts from reading documents. `problems` describes the first invalid records."""

    documents: int = 0
    duplicates: int = 0
    bad_records: int = 0
    misplaced_mentions: int = 0
    not_fetched: int = 0
    problems: list[str] = field(default_factory=list)

    def add_problem(self, problem: str) -> None:
        if len(self.problems) < MAX_LISTED_PROBLEMS:
            self.problems.append(problem.encode(errors="replace").decode())


class DocumentFile:
    """`stream` holds the file's format and skipped records. `columns` is the job's `document_columns`."""

    def __init__(
        self, path: Path, columns: Mapping[str, str | None] | None = None, max_rows: int | None = None
    ) -> None:
        self.path = path
        self._records: Iterator[tuple[Record, Article | None]]
        if reader := ANNOTATED_READERS.get(file_format := detect_article_format(path)):
            self.stream = ArticleStream(path, file_format, iter(()))
            self._records = ((record, None) for record in islice(reader(path), max_rows))
        else:
            self.stream = open_articles(path, columns, "document_columns", max_rows)
            self._records = (
                ((article.location, partial(_convert_article, article)), article) for article in self.stream
            )

    def iter_documents(self, statistics: ReadStatistics) -> Iterator[tuple[Document, Article | None]]:
        """Yield each valid document, with its source article if unannotated. Raise if most are invalid."""
        path = self.path
        valid_count = invalid_count = 0
        first_problem = ""
        for (location, parse_record), article in self._records:
            try:
                document = parse_record()
            except (InvalidRecordError, LookupError, ValueError, TypeError, AttributeError) as error:
                cause = (
                    error
                    if isinstance(error, InvalidRecordError)
                    else f"a field is missing or malformed ({error})"
                )
                invalid_count, first_problem = invalid_count + 1, first_problem or f"{location}: {cause}"
                statistics.add_problem(f"{path.name}, {location}: {cause}")
                if invalid_count > max(MAX_BAD_RECORDS, 10 * valid_count):
                    break
            else:
                valid_count += 1
                statistics.misplaced_mentions += document.misplaced
                if document.misplaced:
                    statistics.add_problem(
                        f"{path.name}, {location}: dropped {document.misplaced} mentions with wrong offsets"
                    )
                yield document, article
        statistics.bad_records += invalid_count
        self.stream.skipped["invalid"] += invalid_count
        if invalid_count > valid_count:
            raise InputError(
                f"{path.name}: {invalid_count:,} of {invalid_count + valid_count:,} records are invalid. "
                "The first is at "
                f"{first_problem.encode(errors='replace').decode()}. Export the file again."
            )
        if not valid_count:
            raise InputError(f"{path.name}: contains no document.")


def read_documents(path: Path, statistics: ReadStatistics | None = None) -> Iterator[Document]:
    """Yield a file's valid records, without applying PubMed's updates or removing duplicates."""
    documents = DocumentFile(path).iter_documents(statistics or ReadStatistics())
    return (document for document, _ in documents if document.text)


def _convert_article(article: Article) -> Document:
    # An empty title line keeps the first of several passages from counting as the title.
    has_title_line = article.title or len(article.passages) > 1
    passages = [article.title, *article.passages] if has_title_line else article.passages
    return Document(validate_text(article.id), validate_text("\n".join(passages)))
