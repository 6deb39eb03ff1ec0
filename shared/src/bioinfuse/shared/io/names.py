"""Name normalization, shared by every comparison of column names, categories and term labels."""

import re
import unicodedata
from functools import cache


@cache
def _compile_separators(punctuation: str) -> re.Pattern[str]:
    return re.compile(rf"[\s_{re.escape(punctuation)}]+|(?<=\w)-(?=\w)")


def normalize_name(name: str, punctuation: str = ".") -> str:
    """Return `name` without letter case, whitespace, underscores, inner hyphens or `punctuation`.

    `Max HR`, `max_hr` and R's `max.hr` all give `maxhr`. A trailing sign is kept: `CD4-` is not `CD4`.
    """
    return _compile_separators(punctuation).sub("", unicodedata.normalize("NFKC", name).casefold())
