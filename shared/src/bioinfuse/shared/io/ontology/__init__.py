"""Ontology parsing: each syntax is parsed into RDF statements, from which terms are built.

The parsers make no network request: imports are only listed, and external XML entities are rejected.
"""

from bioinfuse.shared.io.ontology.syntaxes import detect_syntax, read_statements, read_triples
from bioinfuse.shared.io.ontology.terms import Ontology, Relation, Term, read_ontology

__all__ = [
    "Ontology",
    "Relation",
    "Term",
    "detect_syntax",
    "read_ontology",
    "read_statements",
    "read_triples",
]
