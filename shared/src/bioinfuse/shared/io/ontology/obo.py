"""The OBO flat file format, 1.2 and 1.4."""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from pathlib import Path

from pyoxigraph import Literal

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.files import open_text
from bioinfuse.shared.io.ontology.axioms import AxiomTranslator, Expression, is_unconditional
from bioinfuse.shared.io.ontology.vocabulary import (
    ALTERNATIVE_ID,
    DEFINITION,
    DEPRECATED,
    LABEL,
    OBO,
    OBO_IN_OWL,
    OWL,
    PREFIXES,
    RDFS,
    REPLACED_BY,
    SUBCLASS_OF,
    TYPE,
    Statement,
)

_STANZAS = {"[term]": "Class", "[typedef]": "ObjectProperty", "[instance]": "NamedIndividual"}
_TEXT_TAGS = {
    "name": LABEL,
    "comment": RDFS + "comment",
    "namespace": OBO_IN_OWL + "hasOBONamespace",
    "alt_id": ALTERNATIVE_ID,
    "replaced_by": REPLACED_BY,
}
_SCOPES = ("exact", "narrow", "broad", "related")
_SYNONYM_TAGS = {"synonym", *(f"{scope}_synonym" for scope in _SCOPES)}
_QUOTED = re.compile(r'"([^"\\]*+(?:\\.[^"\\]*+)*+)"\s*(\w*)')
# What follows a closing quotation mark: a scope and a type, [references], {qualifiers} and a comment.
_QUOTED_SUFFIX = re.compile(
    r'(?:\s*+[^\s"\[{!]++){0,2}\s*+(?:\[(?:\\.|"(?:\\.|[^"\\])*+"|[^\]"])*+\]\s*+)?(?:\{.*\}\s*+)?(?:!.*)?'
)
_QUOTATION_MARK = re.compile(r'\\.|"\s*(\w*)')
_IDS = re.compile(r"(?:[^\\!{]++|\\.)*+")
_QUALIFIER = re.compile(r'([^\s{,="]++)\s*=\s*(?:"((?:\\.|[^"\\])*+)"|([^\s,}]*))')
_SKIPPED_STANZA = "skipped"
_TRAILER = re.compile(r'(?:\s+\{[^{}=]+=(?:"(?:[^"\\]|\\.)*+"|[^{}"])*+\})?(?:\s+!.*)?$')
_ESCAPES = {"n": "\n", "t": "\t", "W": " "}


def _unescape_text(text: str) -> str:
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), text) if "\\" in text else text


def _strip_trailer(value: str) -> str:
    """Return `value` without its `{qualifiers}` and `! comment`."""
    return _unescape_text(_TRAILER.sub("", value, count=1) if "!" in value or "{" in value else value)


def _parse_ids(value: str) -> list[str]:
    match = _IDS.match(value)
    return _unescape_text(match[0] if match else "").split()


def _parse_quoted_text(value: str) -> tuple[Literal, str]:
    """Return the leading quoted string of `value`, and the token after it. Inner quotes may be unescaped."""
    if not (match := _QUOTED.match(value)):
        raise ValueError("expected text in double quotes")
    if value.find('"', match.end()) >= 0:
        for mark in _QUOTATION_MARK.finditer(value, match.end(1)):
            if mark[1] is not None and _QUOTED_SUFFIX.fullmatch(value, mark.start() + 1):
                return Literal(_unescape_text(value[1 : mark.start()])), mark[1]
        if not re.match(r'(\s+[^\s"]+){0,2}\s*\[', value[match.end(1) + 1 :]):
            raise ValueError('cannot tell where the quoted text ends; write an inner quotation mark as \\"')
    return Literal(_unescape_text(match[1])), match[2]


def _parse_stanza_type(line: str) -> str:
    """The format allows other stanza types, which are skipped. A misspelled known type is an error."""
    name = _strip_trailer(line).lower()
    if name in _STANZAS:
        return _STANZAS[name]
    if not re.fullmatch(r"\[\w+\]", name) or get_close_matches(name, _STANZAS, 1, 0.8):
        raise ValueError("expected [Term], [Typedef] or [Instance]")
    return _SKIPPED_STANZA


def _join_continued_lines(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Yield numbered lines without blanks and comments. An unescaped final backslash continues a line."""
    numbered = enumerate(map(str.strip, lines), 1)
    for line_number, line in numbered:
        if line and line[0] != "!":
            while line.endswith("\\") and (len(line) - len(line.rstrip("\\"))) % 2:
                line = line[:-1] + next(numbered, (0, ""))[1]
            yield line_number, line


class _OboParser:
    def __init__(self) -> None:
        self.stanza = self._subject = self._version = ""
        self._ontology_id, self._namespaces, self._translator = "ontology", dict(PREFIXES), AxiomTranslator()
        self._imports: list[str] = []
        self._intersection: list[Expression | str | Literal] = []

    def _expand_id(self, identifier: str) -> str:
        prefix, colon, rest = identifier.partition(":")
        if not colon:
            return f"{OBO}{self._ontology_id}#{identifier}"
        if rest.startswith("//"):
            return identifier
        return self._namespaces[prefix] + rest if prefix in self._namespaces else f"{OBO}{prefix}_{rest}"

    def parse_header_clause(self, tag: str, value: str) -> None:
        if tag == "ontology":
            self._ontology_id = _strip_trailer(value)
        elif tag == "data-version":
            self._version = _strip_trailer(value)
        elif tag == "import":
            self._imports.append(_strip_trailer(value))
        elif tag == "idspace" and len(words := value.split()) > 1:
            self._namespaces[words[0]] = words[1]

    def finish_stanza(self) -> Iterator[Statement]:
        """Yield the pending statements of the header or the current stanza."""
        if not self.stanza:
            iri = self._ontology_id if "://" in self._ontology_id else f"{OBO}{self._ontology_id}.owl"
            yield iri, TYPE, OWL + "Ontology"
            if self._version:
                yield iri, OWL + "versionInfo", Literal(self._version)
            yield from ((iri, OWL + "imports", other) for other in self._imports)
        if self._intersection:
            expression = Expression("ObjectIntersectionOf", self._intersection)
            yield from self._translator.translate_axiom(
                Expression("EquivalentClasses", [self._subject, expression])
            )
        self._subject, self._intersection = "", []

    def parse_stanza_clause(self, tag: str, value: str) -> Iterator[Statement]:
        subject = self._subject
        if tag == "id":
            if subject:
                raise ValueError("a second id in one stanza; a [Term] line may be missing")
            self._subject = self._expand_id(" ".join(_parse_ids(value)))
            yield self._subject, TYPE, OWL + self.stanza
        elif not subject:
            raise ValueError(f'"{tag}" comes before the stanza\'s id')
        elif tag in _TEXT_TAGS:
            yield subject, _TEXT_TAGS[tag], Literal(_strip_trailer(value))
        elif tag in _SYNONYM_TAGS:
            text, word = _parse_quoted_text(value)
            scope = next((scope for scope in _SCOPES if scope in (word.lower(), tag[:-8])), "related")
            yield subject, f"{OBO_IN_OWL}has{scope.title()}Synonym", text
        elif tag == "def":
            yield subject, DEFINITION, _parse_quoted_text(value)[0]
        elif tag == "is_obsolete":
            yield subject, DEPRECATED, Literal(_strip_trailer(value).lower() == "true")
        elif tag == "xref" and value:
            yield subject, OBO_IN_OWL + "hasDbXref", Literal(_unescape_text(value.split()[0]))
        elif tag == "property_value":
            name, _, rest = value.partition(" ")
            rest = rest.lstrip()
            target = (
                _parse_quoted_text(rest)[0]
                if rest.startswith('"')
                else self._expand_id(_strip_trailer(rest).partition(" ")[0])
            )
            yield subject, self._expand_id(name), target
        elif tag in ("is_a", "instance_of", "relationship", "intersection_of"):
            yield from self._parse_relation_clause(tag, value)

    def _parse_relation_clause(self, tag: str, value: str) -> Iterator[Statement]:
        if "{" in value and not is_unconditional(
            (name, quoted or bare) for name, quoted, bare in _QUALIFIER.findall(value)
        ):
            if tag == "intersection_of":  # an opaque operand, so that the others are not the whole definition
                self._intersection.append(Expression("ObjectMaxCardinality", []))
            return
        iris = [self._expand_id(word) for word in _parse_ids(value)]
        match tag, iris:
            case "is_a", [parent]:
                yield self._subject, SUBCLASS_OF if self.stanza == "Class" else RDFS + "subPropertyOf", parent
            case "instance_of", [kind]:
                yield self._subject, TYPE, kind
            case "intersection_of", [genus]:
                self._intersection.append(genus)
            case "intersection_of", [relation, target]:
                self._intersection.append(Expression("ObjectSomeValuesFrom", [relation, target]))
            case "relationship", [relation, target] if self.stanza != "Class":
                yield self._subject, relation, target
            case "relationship", [relation, target]:
                restriction = Expression("ObjectSomeValuesFrom", [relation, target])
                yield from self._translator.translate_axiom(
                    Expression("SubClassOf", [self._subject, restriction])
                )
            case _:
                raise ValueError(f'"{tag}" has {len(iris)} identifiers')


def read_obo(path: Path) -> Iterator[Statement]:
    parser = _OboParser()
    with open_text(path) as lines:
        for line_number, line in _join_continued_lines(lines):
            try:
                if line.startswith("["):
                    yield from parser.finish_stanza()
                    parser.stanza = _parse_stanza_type(line)
                    continue
                if parser.stanza == _SKIPPED_STANZA:
                    continue
                tag, colon, value = line.partition(":")
                if not colon:
                    raise ValueError('expected "tag: value"')
                if parser.stanza:
                    yield from parser.parse_stanza_clause(tag.rstrip().lower(), value.lstrip())
                else:
                    parser.parse_header_clause(tag.rstrip().lower(), value.lstrip())
            except ValueError as error:
                raise InputError(
                    f"{path.name}, line {line_number}: broken OBO ({error}). Correct that line."
                ) from None
    yield from parser.finish_stanza()
