"""What annotated abstracts show about gene names, and FamPlex's families. It ships with `builtin:ggi`."""

import gzip
import json
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from bioinfuse.shared.builtin import get_builtin_path

LEXICON_FILE = "lexicon.json.gz"


@dataclass
class Lexicon:
    """Genes are named by upper-case symbol, so that the counts apply to any gene table. Counts are of
    articles.
    """

    readings: dict[str, dict[str, int]] = field(default_factory=dict)  # name key → symbol → count
    usage: dict[str, list[int]] = field(default_factory=dict)  # name key → counts as any word, and as a gene
    popularity: dict[str, int] = field(default_factory=dict)  # symbol → count
    words: dict[str, int] = field(default_factory=dict)  # word → count in lower case, outside gene mentions
    families: dict[str, str] = field(default_factory=dict)  # name → FamPlex id
    weights: dict[str, float] = field(default_factory=dict)  # of the logistic regression over readings

    def write(self, path: Path) -> None:
        path.write_bytes(gzip.compress(json.dumps(vars(self), sort_keys=True).encode(), mtime=0))


@cache
def load_lexicon() -> Lexicon:
    return Lexicon(**json.loads(gzip.decompress((get_builtin_path("ggi") / LEXICON_FILE).read_bytes())))
