"""Resolution of `owl:imports` among a job's files."""

from collections.abc import Sequence
from pathlib import Path

from bioinfuse.corpus_gen.tables import OntologyTables
from bioinfuse.shared.io.files import get_uncompressed_name


def _get_file_stem(iri: str) -> str:
    return get_uncompressed_name(Path(iri.rstrip("/#"))).stem


def resolve_imports(files: Sequence[OntologyTables]) -> list[dict[str, int | None]]:
    """Map each file's imports to an index into `files` or None, matching by IRI and then by file name."""
    by_iri = {iri.rstrip("/#"): file_index for file_index, tables in enumerate(files) for iri in tables.iris}
    by_name = {_get_file_stem(tables.name): file_index for file_index, tables in enumerate(files)}

    def find_imported_file(iri: str, importer: int) -> int | None:
        index = by_iri.get(iri.rstrip("/#"), by_name.get(_get_file_stem(iri)))
        return None if index == importer else index

    return [
        {iri: find_imported_file(iri, file_index) for iri in tables.imports}
        for file_index, tables in enumerate(files)
    ]
