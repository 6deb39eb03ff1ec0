"""Stream the records of an XML file. No DTD is fetched and no entity expanded."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lxml import etree

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.files import open_bytes

type Element = Any
SAFE_PARSER_OPTIONS = {
    "resolve_entities": False,
    "load_dtd": False,
    "no_network": True,
    "remove_comments": True,
}


def iter_elements(path: Path, *tags: str) -> Iterator[Element]:
    """Yield each element with one of `tags`. It is cleared when the iterator advances."""
    with open_bytes(path) as stream:
        try:
            for count, (_, element) in enumerate(etree.iterparse(stream, tag=tags, **SAFE_PARSER_OPTIONS)):
                internal_dtd = None if count else element.getroottree().docinfo.internalDTD
                if internal_dtd is not None and internal_dtd.entities():
                    raise InputError(
                        f"{path.name}: declares XML entities, which are not supported. Expand them."
                    )
                yield element
                element.clear()
                while element.getprevious() is not None and element.getparent() is not None:
                    del element.getparent()[0]
        except etree.XMLSyntaxError as error:
            raise InputError(
                f"{path.name}, line {error.lineno}: malformed or truncated XML ({error.msg}). "
                "Export it again."
            ) from None
