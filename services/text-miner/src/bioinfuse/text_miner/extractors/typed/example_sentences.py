"""Training documents generated from the model-labelled frames in `example_sentences.txt`.

Annotated abstracts have few short, plain statements, and few knockdowns with a known sign.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from random import Random
from string import ascii_uppercase

from bioinfuse.text_miner.documents.document import Document, GoldRelation, Mention

_TYPES = {"+": "activates", "-": "inhibits", "=": "binds", ">": "associated", "~": "associated"}
_PREFIXES = (
    "we show that ",
    "here we report that ",
    "in <site>, ",
    "moreover, ",
    "we found that ",
    "notably, ",
)
_SUFFIXES = (" in <site>", " in vitro", " in vivo", " during development", " under stress")


def generate_documents(count: int, seed: int = 0) -> Iterator[Document]:
    """Yield documents of one to four sentences, in which genes recur and each pair has one label."""
    lines = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines()
    slots = {match[1]: match[2].split("; ") for line in lines if (match := re.match(r"<(\w+)> = (.*)", line))}
    frames = [line.split("| ") for line in lines if "| " in line and not line.startswith("#")]
    rng = Random(seed)

    def expand_frame(frame: str) -> str:
        frame = re.sub(r"\(([^()]*)\)", lambda match: rng.choice(match[1].split("/")), frame)
        return re.sub(r"<(\w+)>", lambda match: expand_frame(rng.choice(slots[match[1]])), frame)

    for index in range(count):
        text, mentions, relations = "", [], []
        recurring = None
        for sentence_index in range(rng.choice((1, 1, 2, 3, 4))):
            labels, frame = rng.choice(frames)
            genes = {
                role: "".join(rng.choices(ascii_uppercase, k=4)) + str(rng.randint(1, 9)) for role in "ABCD"
            }
            if recurring and rng.random() < 0.6:
                genes["A"] = recurring
            recurring = genes["A"]
            prefix, suffix = (
                rng.choice(options) if rng.random() < 0.25 else "" for options in (_PREFIXES, _SUFFIXES)
            )
            sentence = expand_frame(f"{prefix}{frame}{suffix}.")
            text += "" if not text else "\n" if sentence_index == 1 and rng.random() < 0.5 else " "
            for position, part in enumerate(re.split(r"\{(\w)\}", sentence[0].upper() + sentence[1:])):
                if position % 2:
                    part = genes[part]
                    mentions.append(Mention(((len(text), len(text) + len(part)),), (part,)))
                text += part
            for subject, target, symbol in map(tuple, labels.split()):
                first, second = sorted((genes[subject], genes[target]))
                relations.append(
                    GoldRelation(first, second, _TYPES[symbol], "" if symbol in "=~" else genes[subject])
                )
        pairs = tuple(relation[:2] for relation in relations)
        yield Document(f"example:{index}", text, tuple(mentions), pairs, typed_relations=tuple(relations))
