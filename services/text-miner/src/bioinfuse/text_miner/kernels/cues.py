"""Interaction cue words, grouped into classes so that features generalize within a class."""

import re
from functools import lru_cache

from bioinfuse.text_miner.corpus.pairs import GENE, PairGraph

# Word stems, matched after an optional _PREFIX. `$` marks the end of a word.
_STEMS = {
    "BIND": "bind|bound|interact|complex|dimer|trimer|tetramer|oligomer|immunoprecip|precipit|purif|localiz|"
    "recruit|partner|affinit|link(?:ing|ed)$|ligat|dock|attach|engag|contact|recogni|assembl|sequest|tether",
    "ASSOCIATE": "associat|correlat|dissociat|coupl|cooperat|synerg|talk",
    "LIGAND": "ligand|receptor|substrate|agonist|effector|adapt[eo]r|cofactor|subunit",
    "MODIFY": "phosphorylat|ubiquit[iy]n?l?at|acetylat|methylat|sumoylat|glycosylat|cleav|degrad|stabili[sz]|"
    "hydroly[sz]|cataly[sz]",
    "UP": "activat|induc|stimulat|enhanc|promot(?!er)|increas|up-?regulat|elevat|augment|trigger|potentiat|"
    "facilitat|restor|rescu|dr[io]ve|elicit",
    "DOWN": "inhibit|suppress|repress|block|reduc|decreas|attenuat|down-?regulat|abolish|abrogat|prevent|"
    "antagoni|inactivat|impair|diminish|revers|disrupt|interfer|counteract|compet",
    "REGULATE": "regulat|modulat|mediat|target|depend|control$|controll|requir|via$|through$|affect|influenc|"
    "downstream|upstream|respons",
    "PERTURB": "knock|overexpress|silenc|s[ih]rna|deficien|deplet|ablat|loss$|lack",
    "NOT": "not?$|n't$|neither$|nor$|fail|unable|independent|without$|cannot$|unaffected|unlike$",
}
_PREFIX = r"(?:\w+-|co|de|hetero|homo|trans|auto|cross|hyper|poly)??"
_CUE = re.compile(_PREFIX + "(?:" + "|".join(f"(?P<{name}>{stems})" for name, stems in _STEMS.items()) + ")")
INTERACTION = frozenset(_STEMS) - {"NOT"}


@lru_cache(maxsize=2**16)
def classify_cue(word: str) -> str:
    """Return the cue class of a lower-case word, or an empty string."""
    match = _CUE.match(word)
    return (match.lastgroup or "") if match else ""


def count_signals(pair: PairGraph) -> int:
    """Count how many of five heuristics indicate that the sentence states an interaction."""
    sentence, context = pair.sentence, pair.context
    path, _ = sentence.find_path(pair.first, pair.second)
    steps = sum(sentence.deps[token] not in ("conj", "appos") for token in path)
    return sum(
        [
            steps <= 7 and any(classify_cue(sentence.words[token]) in INTERACTION for token in path),
            sentence.words.count(GENE) <= 4,
            context.together > 1,
            context.in_title > 0,
            context.rank < 3,
        ]
    )
