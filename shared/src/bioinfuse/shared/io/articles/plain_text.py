"""Plain text, and PubMed's "Abstract (text)" export."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.articles.article import Article, build_article
from bioinfuse.shared.io.files import open_text

MAX_TITLE_LENGTH = 300
_SECTION_HEADING = re.compile(
    r"\s*(?:(?P<opening>abstract|background|introduction|objectives?|aims?|purpose|context|rationale)"
    r"|(?:materials |patients )?(?:and )?methods?|design|results?|findings"
    r"|conclusions?|discussion|significance|interpretation)"
    r"(?: and \w+)?\s*(?:[:.]|$)",
    re.I | re.M,
)
_CITATION = re.compile(r"\d+\. \S.*\b(1[89]|20)\d\d\b", re.S)
_METADATA = re.compile(
    r"(Author information|Collaborators|Conflict of interest statement|Publisher):"
    r"|[A-Z][a-z]+( [A-Za-z]+){0,3} (in|on|of|for|from)\n +\S"  # "Comment in", above indented citations
    r"|\[Article in |RETRACTED ARTICLE|Copyright\b|©|\(c\) \d|Published by |This article is protected"
)


def _iter_paragraphs(path: Path) -> Iterator[tuple[str, str]]:
    with open_text(path) as stream:
        for is_blank, group in groupby(enumerate(stream, 1), lambda line: line[1].isspace()):
            if not is_blank:
                numbers, lines = zip(*group, strict=True)
                yield f"line {numbers[0]}", "".join(lines)


def _join_sections(paragraphs: Iterator[tuple[str, str]]) -> Iterator[tuple[str, list[str]]]:
    """Group the sections of a structured abstract, whose headings may be paragraphs of their own."""
    location, group, has_text = "", list[str](), True
    for next_location, paragraph in paragraphs:
        heading = _SECTION_HEADING.match(paragraph)
        is_restart = heading and heading["opening"] and any(map(_is_closing_section, group))
        if group and has_text and (not heading or is_restart):
            yield location, group
            group = []
        location, has_text = (
            location if group else next_location,
            not heading or bool(paragraph[heading.end() :].strip()),
        )
        group.append(paragraph)
    if group:
        yield location, group


def _is_closing_section(paragraph: str) -> bool:
    return bool((heading := _SECTION_HEADING.match(paragraph)) and not heading["opening"])


def iter_plain_text(path: Path) -> Iterator[Article]:
    """Yield one article per paragraph or structured abstract. A short paragraph is the title of a
    following long one.
    """
    previous_location = previous = ""
    for location, (paragraph, *sections) in _join_sections(_iter_paragraphs(path)):
        if sections and not _SECTION_HEADING.match(paragraph) and len(paragraph) <= MAX_TITLE_LENGTH:
            if previous:
                yield build_article(previous_location, (), "", [previous])
            yield build_article(location, (), paragraph, sections)
            previous_location = previous = ""
        elif sections or len(paragraph) > MAX_TITLE_LENGTH:
            yield build_article(previous_location or location, (), previous, [paragraph, *sections])
            previous_location = previous = ""
        else:
            if previous:
                yield build_article(previous_location, (), "", [previous])
            previous_location, previous = location, paragraph
    if previous:
        yield build_article(previous_location, (), "", [previous])


def _is_author_list(paragraph: str) -> bool:
    words = paragraph.split()
    return paragraph.startswith("[No authors listed]") or 2 * sum(map(str.islower, words)) < len(words)


def iter_pubmed_text(path: Path) -> Iterator[Article]:
    """A record is a citation, a title, authors, an abstract and a paragraph of ids, with metadata between."""
    start, is_first = "", True
    paragraphs: list[str] = []
    for location, paragraph in _iter_paragraphs(path):
        if pmid := re.search(r"^PMID: (\d+) *(\[[^]\n]*\])?\s*\Z", paragraph, re.M):
            if len(paragraphs) < 2:
                raise InputError(
                    f"{path.name}, {location}: found a PMID without a citation and a title above it."
                )
            abstract_index = 2 + any(map(_is_author_list, paragraphs[2:3]))
            yield build_article(start, [pmid[1]], paragraphs[1], paragraphs[abstract_index:])
            paragraphs, is_first = [], False
        elif not _METADATA.match(paragraph) and (paragraphs or is_first or _CITATION.match(paragraph)):
            start = start if paragraphs else location
            paragraphs.append(paragraph)
    if paragraphs:
        raise InputError(f"{path.name}, {start}: the last record has no PMID line. Export the file again.")
