"""The terms and relations of one ontology file as Arrow tables. A separate step reads each file."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from bioinfuse.corpus_gen.text_cleaning import clean_text, clean_texts
from bioinfuse.shared.io.ontology import Ontology, Term
from bioinfuse.shared.io.ontology.vocabulary import PREFIXES, get_local_name

_IDENTIFIER = re.compile(r"[A-Za-z]+[_:]\d+")
_OPAQUE_NAME = re.compile(r"\d{3}|[_:]\d+$|(\d\D+){2}\d|^[^\W\d]{0,2}[\d.]*$|[^\w ,'-]")
_WORD_BOUNDARY = re.compile(r"(?<=[a-z]{2})(?=[A-Z\d])|(?<=[A-Z\d])(?=[A-Z][a-z]{2})")
_UNNAMED_NAMESPACES = (*PREFIXES.values(), "http://webprotege.stanford.edu/")  # the last has random ids
_TABLE_NAMES = ("terms", "relations")


@dataclass(frozen=True)
class OntologyTables:
    """Rows are sorted by IRI, so that every syntax of one ontology gives the same corpus."""

    name: str
    iris: list[str]
    imports: list[str]
    terms: pa.Table  # term, label, iri_label, is_class, obsolete, and lists: is_a (IRIs), synonym, definition
    relations: pa.Table  # term, predicate, target, references

    @classmethod
    def from_ontology(cls, ontology: Ontology) -> Self:
        terms = [ontology.terms[iri] for iri in sorted(ontology.terms)]
        labels = clean_texts(list(map(_get_label, terms)))
        has_obsolete_label = pc.match_substring_regex(labels, "^obsolete[ :]", ignore_case=True)
        is_labelled = any(term.has_any_label and term.kind == "class" for term in terms)
        columns = {
            "term": to_string_array([term.iri for term in terms]),
            "label": labels,
            "iri_label": to_string_array(
                [
                    _derive_label(term) if term.is_declared or term.parents or not is_labelled else ""
                    for term in terms
                ]
            ),
            "is_class": pa.array([term.kind == "class" for term in terms], pa.bool_()),
            "obsolete": pc.or_(pa.array([term.obsolete for term in terms], pa.bool_()), has_obsolete_label),
            "is_a": _to_list_array([term.parents for term in terms], clean=False),
            "synonym": _to_list_array([term.synonyms for term in terms], clean=True),
            "definition": _to_list_array([term.definitions for term in terms], clean=True),
        }
        sorted_relations = sorted(ontology.relations)
        relations = {
            name: [relation[index] for relation in sorted_relations]
            for index, name in enumerate(("term", "predicate", "target"))
        }
        relations["references"] = [
            ", ".join(dict.fromkeys(ontology.sources.get(relation, ()))) for relation in sorted_relations
        ]
        relation_table = pa.table({name: to_string_array(values) for name, values in relations.items()})
        return cls(ontology.name, ontology.iris, ontology.imports, pa.table(columns), relation_table)

    def save(self, directory: Path) -> None:
        directory.mkdir()
        metadata = {"name": self.name, "iris": self.iris, "imports": self.imports}
        (directory / "metadata.json").write_text(json.dumps(metadata), encoding="utf-8")
        for name in _TABLE_NAMES:
            with pa.ipc.new_file(directory / f"{name}.arrow", getattr(self, name).schema) as file:
                file.write_table(getattr(self, name))

    @classmethod
    def load(cls, directory: Path) -> Self:
        tables = {name: pa.ipc.open_file(directory / f"{name}.arrow").read_all() for name in _TABLE_NAMES}
        return cls(**json.loads((directory / "metadata.json").read_bytes()), **tables)


def to_string_array(values: list[str]) -> pa.Array:
    return pa.array(values, pa.string())


def _get_label(term: Term) -> str:
    """Return the label, or "" if it is the term's id, which some tools substitute for a missing label."""
    if _IDENTIFIER.fullmatch(term.label) and term.label.replace(":", "_") == get_local_name(term.iri):
        return ""
    return term.label


def _derive_label(term: Term) -> str:
    """Return "Chest Pain" for an unlabelled class `#ChestPain`, and "" if its local name is an identifier."""
    if term.has_any_label or term.kind != "class" or term.iri.startswith(_UNNAMED_NAMESPACES):
        return ""
    name = unquote(get_local_name(term.iri))
    return "" if _OPAQUE_NAME.search(name) else clean_text(_WORD_BOUNDARY.sub(" ", name))


def _to_list_array(values: list[tuple[str, ...]], *, clean: bool) -> pa.Array:
    flattened = [*sorted(value) for value in values]
    offsets = pc.cumulative_sum(pa.array([0, *map(len, values)], pa.int32()))
    return pa.ListArray.from_arrays(offsets, clean_texts(flattened) if clean else to_string_array(flattened))
