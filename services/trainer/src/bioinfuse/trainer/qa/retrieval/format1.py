"""What the stored ranker of model format 1 depends on. Its indexes hold the terms of `extract_prefixes`."""

import re

FEATURES_PER_VIEW = 13
HIDDEN_SIZE = 48
_NEGATED = re.compile(r"\b(except|not|false|incorrect|untrue|wrong|least|never|unlikely|cannot)\b", re.I)


def is_negated(text: str) -> bool:
    return bool(_NEGATED.search(text[-120:]))
