"""OWL 2 functional syntax."""

import re
from collections.abc import Iterator
from pathlib import Path

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.files import read_text
from bioinfuse.shared.io.ontology.axioms import MAX_NESTING, AxiomTranslator, Expression
from bioinfuse.shared.io.ontology.literals import build_literal
from bioinfuse.shared.io.ontology.vocabulary import OWL, PREFIXES, TYPE, Statement

_NAME = r'<[^<>\n]*>|[^\s()"<>]+'
_TOKEN = re.compile(
    rf"""\#[^\n]*
    | Prefix\s*\(\s*(?P<prefix>[^\s:]*):\s*=\s*<(?P<namespace>[^>]*)>\s*\)
    | (?P<open>[A-Za-z]+)\s*\(
    | (?P<close>\))
    | "(?P<text>[^"\\]*+(?:\\.[^"\\]*+)*+)"(?:@(?P<language>[\w-]+)|\^\^(?P<datatype>{_NAME}))?
    | (?P<bare>\()
    | (?P<name>{_NAME})
    | (?P<stray>\S)""",
    re.X | re.S,
)


def read_functional(path: Path) -> Iterator[Statement]:
    text, prefixes, translator = read_text(path), dict(PREFIXES), AxiomTranslator()
    stack: list[Expression] = []
    position = 0

    def expand_name(name: str) -> str:
        if name.startswith("<"):
            return name[1:-1]
        prefix, colon, local_name = name.partition(":")
        if prefix == "_" or name.isdigit():
            return name
        if not colon or prefix not in prefixes:
            raise ValueError(f'"{name[:60]}" is neither an <IRI> nor a name with a declared Prefix')
        return prefixes[prefix] + local_name

    try:
        for token in _TOKEN.finditer(text):
            position, kind = token.start(), token.lastgroup
            if kind is None:
                continue
            if kind == "namespace":
                prefixes[token["prefix"]] = token["namespace"]
            elif kind in ("open", "bare"):
                if len(stack) == MAX_NESTING:
                    raise ValueError(f"nested deeper than the limit of {MAX_NESTING}")
                stack.append(Expression(token["open"] or "", []))
            elif kind == "stray" or not stack:
                raise ValueError(f"unexpected {token[0][:40]}")
            elif kind == "name":
                stack[-1].arguments.append(expand_name(token["name"]))
            elif kind != "close":
                value = re.sub(r'\\(["\\])', r"\1", token["text"])
                datatype = expand_name(token["datatype"]) if token["datatype"] else None
                stack[-1].arguments.append(build_literal(value, token["language"], datatype))
            elif len(stack) > 2:
                expression = stack.pop()
                stack[-1].arguments.append(expression)
            else:
                expression = stack.pop()
                ontology = next(map(str, (stack[0] if stack else expression).arguments), "_:ontology")
                if not stack:
                    yield ontology, TYPE, OWL + "Ontology"
                elif expression.name == "Import":
                    yield from (
                        (ontology, OWL + "imports", str(argument)) for argument in expression.arguments
                    )
                else:
                    yield from translator.translate_axiom(expression)
        if stack:
            raise ValueError(f"{stack[-1].name}( is never closed; the file may be truncated")
    except ValueError as error:
        line = text.count("\n", 0, position) + 1
        raise InputError(
            f"{path.name}, line {line}: broken functional syntax ({error}). Correct that line."
        ) from None
