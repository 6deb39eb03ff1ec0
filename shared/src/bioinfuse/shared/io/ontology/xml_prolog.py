"""The prolog of an XML file: encoding, entities and root element."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.parsers import expat

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.files import open_bytes

MAX_ENTITY_LENGTH = 500  # ontologies use entities to abbreviate namespaces


@dataclass
class Prolog:
    encoding: str = "utf-8"
    root: str = ""  # as written, with its prefix
    entities: dict[str, str] = field(default_factory=dict)


class _RootReached(Exception):
    pass


def read_prolog(path: Path) -> Prolog:
    """Parse the prolog. Raises InputError for an external entity or one longer than MAX_ENTITY_LENGTH."""
    prolog, expanded_lengths = Prolog(), dict[str, int]()
    parser = expat.ParserCreate()

    def handle_declaration(_version: str, encoding: str | None, _standalone: int) -> None:
        prolog.encoding = (encoding or "utf-8").lower()

    def handle_entity(name: str, _is_parameter: bool, value: str | None, *_: Any) -> None:
        location = f'{path.name}, line {parser.CurrentLineNumber}: the entity "{name}"'
        if value is None:
            raise InputError(f"{location} is external, and is never loaded. Inline its text.")
        references = re.findall(r"&(?!#|(?:amp|lt|gt|quot|apos);)([^;]+);", value)
        expanded_lengths[name] = len(value) + sum(
            expanded_lengths.get(other, MAX_ENTITY_LENGTH) for other in references
        )
        if expanded_lengths[name] > MAX_ENTITY_LENGTH:
            raise InputError(
                f"{location} expands past the limit of {MAX_ENTITY_LENGTH} characters. Inline its text."
            )
        prolog.entities.setdefault(
            name, re.sub(r"&([^;]+);", lambda match: prolog.entities.get(match[1], match[0]), value)
        )

    def handle_root(name: str, _attributes: dict[str, str]) -> None:
        prolog.root = name
        raise _RootReached

    parser.XmlDeclHandler, parser.EntityDeclHandler, parser.StartElementHandler = (
        handle_declaration,
        handle_entity,
        handle_root,
    )
    with suppress(_RootReached):
        parse_xml(parser, path)
    return prolog


def parse_xml(parser: expat.XMLParserType, path: Path) -> None:
    with open_bytes(path) as stream:
        try:
            parser.ParseFile(stream)
        except expat.ExpatError as error:
            raise InputError(
                f"{path.name}, line {error.lineno}: broken XML ({expat.ErrorString(error.code)}). "
                "Correct that line, or download the file again if it is truncated."
            ) from None
        except LookupError as error:
            raise InputError(f"{path.name}, line 1: {error}. Save the file as UTF-8.") from None
