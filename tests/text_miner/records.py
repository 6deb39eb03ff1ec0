"""Small annotated documents, written as `{name:id}` inside the text."""

import re

MENTION_MARKUP = re.compile(r"\{([^{}]+?):([^{}]*)\}")


def parse_markup(marked):
    """The plain text, and each mention as (start, name, ids)."""
    text, mentions, consumed = "", [], 0
    for match in MENTION_MARKUP.finditer(marked):
        text += marked[consumed : match.start()]
        mentions.append((len(text), match[1], match[2]))
        text, consumed = text + match[1], match.end()
    return text + marked[consumed:], mentions


def format_pubtator(id, title, abstract="", relations=()):
    text, mentions = parse_markup(f"{title}\n{abstract}")
    lines = [f"{id}|{kind}|{passage}" for kind, passage in zip("ta", text.split("\n"), strict=True)]
    lines += [f"{id}\t{start}\t{start + len(name)}\t{name}\tGene\t{ids}" for start, name, ids in mentions]
    return "\n".join([*lines, *(f"{id}\tBind\t{a}\t{b}" for a, b in relations), "", ""])


def build_bioc(id, *passages, measure=len):
    offset, parts = 0, []
    for passage in passages:
        text, mentions = parse_markup(passage)
        annotations = [
            {
                "text": name,
                "infons": {"type": "Gene", "identifier": ids},
                "locations": [{"offset": offset + measure(text[:start]), "length": measure(name)}],
            }
            for start, name, ids in mentions
        ]
        parts.append({"offset": offset, "text": text, "annotations": annotations})
        offset += measure(text) + 1
    return {"id": id, "passages": parts}
