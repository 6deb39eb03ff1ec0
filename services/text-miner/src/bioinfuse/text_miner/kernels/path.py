"""The `path` kernel: the context between and around two genes, in the dependency tree and in the text.

It is a sum of linear kernels over feature blocks, most scaled to the same norm. Genes are blinded: the pair
is A and B, and any other is GENE. A token has a stem and a class: its cue class, or its lemma for a function
word, or else its part of speech.

Block and feature names are hashed into the keys of stored models: changing one needs a new model format.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import repeat, zip_longest
from zlib import crc32

import numpy as np

from bioinfuse.text_miner.corpus.pairs import GENE, Context, PairGraph, Sentence
from bioinfuse.text_miner.kernels.cues import INTERACTION, classify_cue, count_signals
from bioinfuse.text_miner.kernels.features import Features

type Blocks = dict[str, list[str]]

# The L2 norm of each block, and of the topic words. The whole vector has a norm of about 1.
BLOCK_NORM, TOPIC_NORM = 0.25, 0.6
# These blocks are unary-encoded counts, so each feature has a fixed value instead.
FIXED_VALUES = {"sizes": 0.075, "article": 0.05, "signs": 0.25}
STEM_LENGTH = 6
FUNCTION_WORDS = {"ADP", "CCONJ", "SCONJ", "PUNCT", "SYM", "PART"}
IGNORED_POS = {"DET", "ADJ", "ADV", "NOUN", "PROPN", "NUM", "X", "AUX"}
COORDINATION_RELATIONS = {"conj", "appos"}
SEPARATORS = {",", "/", "(", ")", "and", "or"}
GENES = {GENE, "A", "B"}


def extract_features(pairs: Sequence[PairGraph], extra_blocks: Sequence[Blocks] = ()) -> Features:
    """`extra_blocks` has further features for each pair."""
    keys: list[int] = []
    values: list[float] = []
    offsets = [0]
    for pair, extra in zip_longest(pairs, extra_blocks):
        for block, names in (describe_pair(pair) | (extra or {})).items():
            # Seeding the checksum with the block name separates equal names in different blocks.
            block_keys = dict.fromkeys(map(crc32, map(str.encode, names), repeat(crc32(block.encode()))))
            keys += block_keys
            values += repeat(
                FIXED_VALUES.get(block) or BLOCK_NORM / max(1, len(block_keys)) ** 0.5, len(block_keys)
            )
        topic_keys, topic_values = _extract_topic_features(pair.context.topic)
        keys += topic_keys
        values += topic_values
        offsets.append(len(keys))
    return Features(np.array(offsets), np.array(keys, np.uint64), np.array(values, np.float32))


@lru_cache(maxsize=8)
def _extract_topic_features(stems: str) -> tuple[list[int], list[float]]:
    counts = Counter(stems.split())
    scale = TOPIC_NORM / max(1, counts.total()) ** 0.5
    return [2**32 + crc32(stem.encode()) for stem in counts], [scale * n**0.5 for n in counts.values()]


def describe_pair(pair: PairGraph) -> Blocks:
    """Return the feature names of `pair` by block, excluding the topic words."""
    blocks = _describe_occurrence(pair.sentence, pair.first, pair.second)
    for first, second in pair.other_occurrences:
        for block, names in _describe_occurrence(pair.sentence, first, second).items():
            if block != "sizes":
                blocks.setdefault(block, []).extend(names)
    return blocks | {
        "names": _compare_names(pair),
        "article": _describe_context(pair.context),
        "signs": _encode_thresholds(signs=count_signals(pair)),
    }


def _describe_occurrence(sentence: Sentence, a: int, b: int) -> Blocks:
    lemmas = list(sentence.lemmas)
    lemmas[a], lemmas[b] = "A", "B"
    stems = [lemma[:STEM_LENGTH] for lemma in lemmas]
    classes = [
        lemma if lemma in GENES else classify_cue(word) or (lemma if pos in FUNCTION_WORDS else pos)
        for lemma, word, pos in zip(lemmas, sentence.words, sentence.pos, strict=True)
    ]
    path, top = sentence.find_path(a, b)
    steps = [f"{sentence.deps[token]}>" for token in path[:top]]
    steps += [f"<{sentence.deps[token]}" for token in path[top + 1 :]]
    reduced_path, reduced_steps = _skip_coordination(path, steps)
    cues = [classes[token] for token in path if classes[token] in INTERACTION or classes[token] == "NOT"]
    skeleton = _collapse_gene_lists(name for name in classes if name not in IGNORED_POS)
    path_root = path[top]
    blocks = {
        "walks": _build_ngrams(_interleave_walk(path, steps, stems), 1, 3),
        "class walks": _build_ngrams(_interleave_walk(reduced_path, reduced_steps, classes), 2, 5),
        "relations": [
            *_build_ngrams(["^", *steps, "$"], 2, 3),
            f"all {' '.join(reduced_steps)}",
            f"length {_bucket_count(len(path))}",
            f"short {len(reduced_path)}",
        ],
        "path words": [
            *_build_ngrams([stems[token] for token in reduced_path], 2, 3),
            *(f"top {name}" for name in (stems[path_root], classes[path_root], sentence.tags[path_root])),
            f"all {' '.join([classes[token] for token in reduced_path])}",
        ],
        "beside": _describe_neighbours(sentence, path, path_root, stems, classes),
        "between": _build_ngrams(stems[a : b + 1], 1, 2),
        "window": [
            f"{name}{shift} {view[token + shift] if 0 <= token + shift < len(view) else ''}"
            for name, token in (("A", a), ("B", b))
            for shift in (-2, -1, 1, 2)
            for view in (stems, classes)
        ],
        "outside": [f"<{stem}" for stem in stems[max(0, a - 6) : a]]
        + [f">{stem}" for stem in stems[b + 1 : b + 7]],
        "sizes": _encode_thresholds(
            distance=b - a,
            between=lemmas[a:b].count(GENE),
            genes=lemmas.count(GENE) + 2,
            crossed=[lemmas[token] for token in reduced_path].count(GENE),
        ),
    }
    return blocks | _describe_patterns(skeleton, cues, len(reduced_path)) if a != b else blocks


def _skip_coordination(path: list[int], steps: list[str]) -> tuple[list[int], list[str]]:
    """Remove the path's steps inside a list or apposition, whose members share their relations."""
    tokens, reduced = path[:1], []
    for step, token in zip(steps, path[1:], strict=True):
        parallel, last = step.strip("<>") in COORDINATION_RELATIONS, token == path[-1]
        if not parallel or (last and (len(tokens) == 1 or step[0] != "<")):
            reduced.append("conj" if parallel else step)
            tokens.append(token)
        elif len(tokens) > 1:
            tokens[-1] = token
    return tokens, reduced


def _collapse_gene_lists(names: Iterable[str]) -> list[str]:
    """`A , GENE and GENE BIND GENE ( B )` becomes `A BIND B`."""
    reduced: list[str] = []
    for name in names:
        end = len(reduced)
        while name in GENES and end and reduced[end - 1] in SEPARATORS:
            end -= 1
        if name in GENES and end and reduced[end - 1] in GENES and GENE in (name, reduced[end - 1]):
            reduced[end - 1 :] = [reduced[end - 1] if name == GENE else name]
        elif reduced[-1:] != [name] and (name != ")" or "(" in reduced[-6:]):
            reduced.append(name)
    return reduced


def _describe_patterns(skeleton: list[str], path_cues: list[str], length: int) -> Blocks:
    """Return patterns over genes, cues, verbs and function words. They are robust to parse errors."""
    a, b = skeleton.index("A"), skeleton.index("B")
    middle = " ".join(skeleton[a : b + 1])
    before = [name for name in skeleton[:a] if name in INTERACTION][-1:]
    after = [name for name in skeleton[b:] if name in INTERACTION][:1]
    inside = [name for name in skeleton[a:b] if name in INTERACTION or name in ("NOT", "VERB", GENE)][:4]
    link = middle if b - a <= 2 else inside
    return {
        "skeleton": _build_ngrams(skeleton[max(0, a - 3) : b + 3], 2, 4),
        "pattern": [
            *(
                " ".join(skeleton[max(0, a - left) : b + 1 + right])
                for left, right in ((0, 0), (1, 0), (2, 0), (0, 1))
            ),
            f"length {_bucket_count(b - a)}",
            f"genes {skeleton[a:b].count(GENE)}",
        ],
        "cues": [
            f"inside {inside}",
            f"before {before} {link}",
            f"after {after} {link}",
            f"path {path_cues[:3]}",
            *(f"{name} {min(length, 6)}" for name in ["any", *path_cues]),
        ],
        "near": [
            *(
                f"{name} {skeleton[index]}"
                for index in (a, b)
                for name in skeleton[max(0, index - 5) : index]
            ),
            *(f"{skeleton[index]} {name}" for index in (a, b) for name in skeleton[index + 1 : index + 6]),
        ],
    }


def _describe_neighbours(
    sentence: Sentence, path: list[int], path_root: int, stems: list[str], classes: list[str]
) -> list[str]:
    """Return features of the path's dependents, including negations, and of its ancestors."""
    roles = dict.fromkeys(path, "path") | {path_root: "top", path[0]: "A", path[-1]: "B"}
    names = []
    for token, (head, relation) in enumerate(zip(sentence.heads, sentence.deps, strict=True)):
        if head in roles and token not in roles and relation not in ("punct", "det"):
            names += [f"{roles[head]} {relation} {classes[token]}", f"{roles[head]} {stems[token]}"]
    for height in range(3):
        head = sentence.heads[path_root]
        if head == path_root:
            return [*names, f"root {height}"]
        names += [f"up {height} {sentence.deps[path_root]} {classes[head]}", f"up {stems[head]}"]
        path_root = head
    return names


def _compare_names(pair: PairGraph) -> list[str]:
    """Return name similarity features. A gene rarely interacts with its own abbreviation or a paralog."""
    first_name, second_name = (re.sub(r"\W", "", name.lower()) for name in pair.names)
    tests = {
        "same": first_name == second_name,
        "within": first_name in second_name or second_name in first_name,
    }
    tests |= {
        "stem": first_name[:3] == second_name[:3],
        "initial": first_name[:1] == second_name[:1],
        "unlike": True,
    }
    similarity = next(name for name, is_true in tests.items() if is_true)
    gap = pair.sentence.words[pair.first + 1 : pair.second]
    return [
        similarity,
        f"{similarity} [{' '.join(gap) if len(gap) < 2 else 'far'}]",
        f"others {len(pair.other_occurrences)}",
    ]


def _describe_context(context: Context) -> list[str]:
    sizes = context._asdict()
    del sizes["position"], sizes["topic"]
    return [*_encode_thresholds(**sizes), f"position {context.position}"]


def _interleave_walk(tokens: list[int], steps: list[str], names: list[str]) -> list[str]:
    walk = [""] * (2 * len(tokens) - 1)
    walk[0::2], walk[1::2] = [names[token] for token in tokens], steps
    return walk


def _build_ngrams(names: list[str], min_length: int, max_length: int) -> list[str]:
    return [
        " ".join(names[index : index + n])
        for n in range(min_length, max_length + 1)
        for index in range(len(names) - n + 1)
    ]


def _bucket_count(count: int) -> int:
    """Return a logarithmic bucket: 0, 1, 2, 3, then two buckets per doubling."""
    bits = count.bit_length()
    return count if count < 4 else 2 * bits - 2 + (count >> (bits - 2) & 1)


def _encode_thresholds(**counts: int) -> list[str]:
    return [f"{name}>{size}" for name, count in counts.items() for size in range(_bucket_count(count))]
