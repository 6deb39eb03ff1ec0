"""An article's text, and the stream of them that a file yields."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from bioinfuse.shared.contracts.read_summary import ReadSummary, report_read
from bioinfuse.shared.io.articles.markup import split_passages
from bioinfuse.shared.io.cells import MISSING_MARKERS
from bioinfuse.shared.io.tables import TableStream

_NO_TEXT = {*MISSING_MARKERS, "[No abstract available]", "[No title available]", "No abstract available."}
_PMID = re.compile(
    r"(?:pmid:?\s*|pubmed:|https?://\S*pubmed\D*)?(\d\d?(?:[,.\s]\d{3}){2}|\d+)(?:\.0)?/?", re.I
)


class Revision(NamedTuple):
    """The state of a citation in PubMed XML, whose update files revise and delete earlier records."""

    version: int
    date: tuple[int, ...] = ()
    is_deletion: bool = False


@dataclass(frozen=True, slots=True)
class Article:
    """`id` is the PMID, another identifier from the file, or `FILE:N`. No text has markup or line breaks."""

    id: str
    title: str
    passages: tuple[str, ...]
    location: str = ""  # in its file, such as "line 12"
    revision: Revision | None = None


def build_article(location: str, ids: Iterable[str], title: str, passages: Iterable[str]) -> Article:
    """Remove markup and placeholders. The id is the first of `ids` that is not missing."""
    id = next((id for id in map(str.strip, ids) if id not in MISSING_MARKERS), "")
    return Article(
        re.sub(r"\D", "", pmid[1]) if (pmid := _PMID.fullmatch(id)) else id,
        "" if title in _NO_TEXT else " ".join(split_passages(title)),
        tuple(part for text in passages for part in split_passages(text) if part not in _NO_TEXT),
        location,
    )


@dataclass
class ArticleStream:
    """Iterating yields the articles that have text, and PubMed's deletions. Each has an id."""

    path: Path
    format: str
    articles: Iterator[Article]
    table: TableStream | None = None
    skipped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    def __iter__(self) -> Iterator[Article]:
        name = self.path.stem if self.table else self.path.name.removesuffix(".gz").removesuffix(".txt")
        title_only_count = 0
        for number, article in enumerate(self.articles, 1):
            if article.title or article.passages or (article.revision and article.revision.is_deletion):
                title_only_count += bool(article.title) and not article.passages
                yield article if article.id else replace(article, id=f"{name}:{number}")
            else:
                self.skipped["no title or text"] += 1
        if title_only_count:
            self.notes.append(f"{title_only_count:,} article(s) have a title and no abstract.")

    def report(self, article_count: int) -> None:
        if self.table:
            self.table.skipped += self.skipped
            self.table.report(article_count, notes=self.notes)
        else:
            skipped = dict(+self.skipped)
            report_read(
                ReadSummary(
                    file=self.path.name,
                    format=self.format,
                    rows=article_count,
                    skipped=skipped,
                    notes=self.notes,
                )
            )
