"""Applies the versions, revisions and deletions of PubMed's update files."""

import math
import re
from pathlib import Path
from typing import NamedTuple

from bioinfuse.shared.io.articles.article import Article, Revision


class _Entry(NamedTuple):
    file_number: float
    position: int
    revision: Revision


class RevisionIndex:
    """NLM's files (`pubmed26n1300.xml.gz`) apply in the order of their numbers, and then others as added."""

    def __init__(self) -> None:
        self._entries: dict[str, list[_Entry]] = {}

    def add(self, article: Article, position: int, path: Path) -> None:
        """`position` counts the articles of all files."""
        if article.revision:
            name = re.match(r"pubmed(\d\d)n(\d+)", path.name)
            file_number = int(name[1] + name[2]) if name else math.inf
            self._entries.setdefault(article.id, []).append(_Entry(file_number, position, article.revision))

    def find_obsolete(self) -> dict[int, str]:
        """Map the position of each superseded or deleted record, and each deletion, to its skip reason."""
        reasons: dict[int, str] = {}
        for entries in self._entries.values():
            live: list[_Entry] = []
            for entry in sorted(entries):
                if entry.revision.is_deletion:
                    deleted = [other for other in live if other.revision.version == entry.revision.version]
                    reasons |= {other.position: "deleted from PubMed" for other in deleted}
                    reasons[entry.position] = "deletion notice"
                    live = [other for other in live if other not in deleted]
                else:
                    live.append(entry)
            live.sort(key=lambda entry: entry.revision)
            reasons |= {entry.position: "superseded by a later version" for entry in live[:-1]}
        return reasons
