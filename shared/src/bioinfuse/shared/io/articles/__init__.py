"""Readers of articles as text: PubMed's exports, reference managers' files, JATS, tables and plain text."""

from bioinfuse.shared.io.articles.article import Article, ArticleStream
from bioinfuse.shared.io.articles.reader import detect_article_format, open_articles, read_articles
from bioinfuse.shared.io.articles.revisions import RevisionIndex

__all__ = [
    "Article",
    "ArticleStream",
    "RevisionIndex",
    "detect_article_format",
    "open_articles",
    "read_articles",
]
