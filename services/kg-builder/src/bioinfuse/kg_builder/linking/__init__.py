"""Links free text to ontology terms (`link-terms`, and the mapping drafter)."""

from bioinfuse.kg_builder.linking.linker import Link, TermLinker

__all__ = ["Link", "TermLinker"]
