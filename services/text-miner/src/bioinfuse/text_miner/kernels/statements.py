"""Rules over the dependency tree that read what a sentence says about a pair: assertion, sign and actor."""

import re
from typing import Literal, NamedTuple

from bioinfuse.text_miner.corpus.pairs import GENE, PairGraph, Sentence
from bioinfuse.text_miner.kernels.cues import INTERACTION, classify_cue

type Assertion = Literal["asserted", "negated", "speculated"]

_LOSS = re.compile(
    r"(\w+-)?(knock(?!-?in)|silenc|s[ih]-?rna|rnai|antisense|deficien|deplet|ablat|delet|loss|lack|absen|null|ko$|kd$"
    r"|neutrali[sz]|dominant-negative|haploinsuff|s[ih]$|anti$)|-/-"
)
_DECREASE = re.compile(
    r"(\w+-)?(degrad|destabili[sz]|lower|low$|less$|declin|inverse|negative|dampen|restrain|restrict|limit|blunt"
    r"|spong|weaken|oppos|curtail|desensiti[sz]|deactivat|alleviat|ameliorat|mitigat|abate|halt|quench|curb)"
)
_INCREASE = re.compile(r"rais|stabili[sz]|boost|high|positive|amplif|accumulat|accelerat|strengthen|sustain")
_NEGATORS = {"not", "n't", "no", "never", "neither", "nor", "cannot", "none", "hardly", "barely", "little"}
_NEGATIVE_PREDICATE = re.compile(
    r"independent|unaffected|unchanged|unaltered|unrelated|dispensable|insensitive|irrespective|regardless|undetect"
)
_FAILURE = re.compile(r"fail(s|ed|ure)?$|unable|inability|incapable")
_FAILED_OBSERVATION = re.compile(r"(unable to|failed to|not) (detect|observe|find|confirm) [\w ]*$")
_HEDGES = {"may", "might", "possibly", "potentially", "perhaps", "presumably", "whether", "if"}
_HYPOTHESIS = re.compile(
    r"hypothes[ie]|postulat|speculat|possibility|unknown|unclear|uncertain|wonder|controversial"
)
_INVESTIGATION = {"investigate", "examine", "explore", "test", "evaluate", "assess", "ask", "aim", "seek"}
_MODIFIERS = {"amod", "compound", "nmod", "advmod", "npadvmod", "acomp"}
_LINKS = {"of", "for", "against", "to", "with", "by", "-", "the", "targeting", "endogenous", "in", "that"}
_CLAUSE_BREAKS = {";", ":", "we", "found", "showed", "revealed"}


class Statement(NamedTuple):
    assertion: Assertion
    sign: int  # 1 for an increase, -1 for a decrease, 0 without a cue; a knockdown inverts it
    actor: int  # 1 if the first gene acts, -1 if the second does, 0 if the syntax does not say
    is_binding: bool
    has_cue: bool  # whether a word near the path is about interaction at all
    knockdowns: tuple[bool, bool]  # whether each gene is silenced, deleted or inhibited

    @property
    def type(self) -> str:
        return {1: "activates", -1: "inhibits"}.get(self.sign, "binds" if self.is_binding else "associated")


def get_polarity(word: str) -> int:
    cue = classify_cue(word)
    if cue == "DOWN" or _LOSS.match(word) or _DECREASE.match(word):
        return -1
    return int(cue == "UP" or word.startswith("overexpress") or bool(_INCREASE.match(word)))


def read_statement(pair: PairGraph) -> Statement:
    sentence, words = pair.sentence, pair.sentence.words
    path, top = sentence.find_path(pair.first, pair.second)
    children: list[list[int]] = [[] for _ in words]
    for token, head in enumerate(sentence.heads):
        if token != head:
            children[head].append(token)
    ancestors = sentence.list_ancestors(path[top])[1:]
    # In "A binds C but inhibits B", the first verb says nothing about B.
    core = [
        token
        for token in path
        if sentence.pos[token] not in ("VERB", "AUX")
        or not any(sentence.deps[child] == "conj" and child in path for child in children[token])
        or any(words[child] in ("or", "nor") for child in children[token])
    ]
    if any(words[token] == "but" and words[token + 1] != "not" for token in range(pair.first, pair.second)):
        core = [
            token for token in core if sentence.pos[token] != "VERB" or token > words.index("but", pair.first)
        ] or core
    losses = [_find_knockdown(sentence, gene) for gene in (pair.first, pair.second)]
    modifiers = [
        child
        for token in core
        for child in children[token]
        if sentence.deps[child] in _MODIFIERS and not any(words[other] == GENE for other in children[child])
    ]
    polarities = [
        get_polarity(words[token]) for token in {*core, *modifiers, *(t for t in losses if t is not None)}
    ]
    sign = (-1) ** polarities.count(-1) if any(polarities) else 0
    knockdowns = losses[0] is not None, losses[1] is not None
    assertion: Assertion = "asserted"
    if _is_speculated(pair, core, ancestors, children):
        assertion = "speculated"
    elif _is_negated(pair, core, ancestors, children, any(knockdowns)):
        assertion = "negated"
    is_binding = any(classify_cue(words[token]) == "BIND" for token in [*core, *ancestors[:2]])
    has_cue = any(
        classify_cue(words[token]) in INTERACTION or words[token] in ("effect", "alter", "change")
        for token in [*core, *ancestors[:2]]
    )
    return Statement(assertion, sign, _find_actor(sentence, path, top), is_binding, has_cue, knockdowns)


def _find_knockdown(sentence: Sentence, gene: int) -> int | None:
    """Return the token that says that `gene` is lost, as in `A-deficient` or `silencing of A`."""
    words = sentence.words
    after = gene + 1 + (words[gene + 1 : gene + 2] in (("-",), ("gene",), ("(",)))
    if after < len(words) and (
        _LOSS.match(words[after])
        or re.match(r"inhibit(ion|ors?)$|blockade|antagonists?$|inactivation|down-?regulation", words[after])
    ):
        return after
    before = gene - 1
    while before > max(0, gene - 3) and words[before] in _LINKS | {"down", "out"}:
        before -= 1
    if before >= 0 and (
        _LOSS.match(words[before])
        or (re.search(r"(ing|ion|ors?|ade)$", words[before]) and classify_cue(words[before]) == "DOWN")
    ):
        return before
    return None


def _find_actor(sentence: Sentence, path: list[int], top: int) -> int:
    def score_side(tokens: list[int]) -> int:
        relations = {sentence.deps[token] for token in tokens}
        is_agent = "agent" in relations or any(sentence.words[token] == "by" for token in tokens)
        return (
            2
            if is_agent
            else -1
            if "nsubjpass" in relations
            else int(bool(relations & {"nsubj", "csubj", "npadvmod"}))
        )

    difference = score_side(path[:top]) - score_side(path[top + 1 :])
    if any(
        sentence.lemmas[token] in ("target", "substrate") and sentence.pos[token] == "NOUN" for token in path
    ):
        difference = -difference
    return (difference > 0) - (difference < 0)


def _is_contrasted(sentence: Sentence, gene: int) -> bool:
    """Return whether the gene is excluded, as B is in `A, but not B` and `neither A nor B`."""
    words, before = sentence.words, gene - 1
    while before > max(0, gene - 3) and words[before] in _LINKS:
        before -= 1
    return before >= 0 and (
        words[before] in ("not", "neither", "nor", "unlike")
        or tuple(words[before - 1 : before + 1]) == ("rather", "than")
    )


def _has_predicate(sentence: Sentence, tokens: list[int]) -> bool:
    """Return whether `tokens` hold a verb other than a gerund such as `binding`."""
    return any(sentence.pos[token] in ("VERB", "AUX") and sentence.tags[token] != "VBG" for token in tokens)


def _is_negated(
    pair: PairGraph, core: list[int], ancestors: list[int], children: list[list[int]], has_knockdown: bool
) -> bool:
    sentence, words = pair.sentence, pair.sentence.words

    def has_negator(token: int) -> bool:
        return any(
            words[child] in _NEGATORS
            and not {"only", "just", "merely", "longer"}.intersection(words[child + 1 : child + 2])
            and not (words[child] == "not" and (words[child - 1] in ("but", ",") or words[token] == GENE))
            for child in children[token]
        )

    if _is_contrasted(sentence, pair.first) or _is_contrasted(sentence, pair.second):
        return True
    if words[pair.second + 1 : pair.second + 3] == ("-", "independent"):
        return True
    if "neither" in words[pair.first + 1 : pair.first + 2] or _FAILED_OBSERVATION.search(
        " ".join(words[max(0, pair.first - 7) : pair.first])
    ):
        return True
    scope = list(core)
    has_predicate = _has_predicate(sentence, core)
    for token in ancestors[:4]:
        is_verb = sentence.pos[token] in ("VERB", "AUX")
        if sentence.deps[scope[-1]] == "advcl":
            break
        if not has_predicate or _FAILURE.match(words[token]) or words[token] == "evidence":
            scope.append(token)
        if is_verb:
            break
    # "had no effect on B" may attach "on" to the verb.
    scope += [
        child
        for token in scope
        for child in children[token]
        if sentence.lemmas[child] in ("effect", "impact", "influence", "change", "role", "affinity")
    ]
    for token in scope:
        predicates = [token, *(c for c in children[token] if sentence.deps[c] in ("advmod", "acomp", "oprd"))]
        # "A activates B independently of calcium" asserts the activation.
        predicates = [
            t for t in predicates if t in core or words[t + 1 : t + 2] != ("of",) or t < pair.second
        ]
        is_absent = words[token] in ("lack", "absence") and any(
            classify_cue(word) in ("BIND", "ASSOCIATE") for word in words[token + 1 : token + 4]
        )
        # "A-deficient cells failed to induce B" asserts that A is needed.
        is_failure = _FAILURE.match(words[token]) and not has_knockdown
        is_without = words[token] == "without" and token in core
        if (
            has_negator(token)
            or is_failure
            or is_absent
            or is_without
            or any(_NEGATIVE_PREDICATE.match(words[t]) for t in predicates)
        ):
            return True
    return False


def _is_speculated(pair: PairGraph, core: list[int], ancestors: list[int], children: list[list[int]]) -> bool:
    sentence, words = pair.sentence, pair.sentence.words
    if sentence.text.endswith("?"):
        return True
    if "whether" in words[: pair.first]:
        scope_words = words[words.index("whether") : pair.second]
        if _CLAUSE_BREAKS.isdisjoint(scope_words) and "," not in words[words.index("whether") : pair.first]:
            return True
    # "A-induced B" is presupposed, whatever the clause around it does.
    if (
        len(core) <= 4
        and "-" in words[pair.first + 1 : pair.first + 2]
        and classify_cue(words[min(pair.first + 2, pair.second)]) in INTERACTION
    ):
        return False
    has_predicate = _has_predicate(sentence, core)
    verbs = [token for token in ancestors if sentence.pos[token] in ("VERB", "AUX")][:1]
    scope = core if has_predicate else core + ancestors[:2] + verbs
    if any(words[child] in _HEDGES for token in scope for child in children[token]):
        return True
    if not has_predicate and any(sentence.lemmas[token] in _INVESTIGATION for token in verbs):
        return any(
            classify_cue(words[token]) in INTERACTION or words[token] in ("role", "effect", "effects")
            for token in scope
        )
    governors = [*core, *ancestors[:2], *verbs]
    governors += [
        child for token in governors for child in children[token] if sentence.deps[child] == "acomp"
    ]
    return any(_HYPOTHESIS.match(words[token]) for token in governors)
