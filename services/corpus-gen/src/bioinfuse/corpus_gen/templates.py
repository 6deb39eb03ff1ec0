"""The built-in templates, applied column-wise to ontology tables."""

import string
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bioinfuse.corpus_gen.tables import OntologyTables, to_string_array
from bioinfuse.shared.contracts.templates import BUILT_IN_TEMPLATES, PLACEHOLDER
from bioinfuse.shared.io.names import normalize_name
from bioinfuse.shared.io.ontology.vocabulary import get_local_name

# `kind` is the template's name, `source` the file name, `subject` and `object` the template's X and Y.
COLUMNS = ("sentence", "kind", "term", "source", "subject", "object", "references")
SCHEMA = pa.schema([(name, pa.string()) for name in COLUMNS])


class LabelIndex:
    """The labels of the non-obsolete terms in all of a job's files, so that imported terms have labels."""

    def __init__(self, files: Sequence[OntologyTables]) -> None:
        terms = pa.concat_tables(
            tables.terms.select(["term", column, "is_class", "obsolete"]).rename_columns({column: "label"})
            for column in ("label", "iri_label")  # a label in any file precedes a name derived from the IRI
            for tables in files
        )
        self.obsolete = terms["term"].filter(terms["obsolete"])
        unusable = pc.or_(pc.equal(terms["label"], ""), pc.is_in(terms["term"], self.obsolete))
        self.labelled = terms.filter(pc.invert(unusable))
        self.classes = self.labelled.filter(
            pc.is_in(self.labelled["term"], terms["term"].filter(terms["is_class"]))
        )

    def get_labels(self, iris: Any, *, classes: bool = False) -> Any:
        """Return the label of each of `iris`: null if obsolete or unlabelled, else from the first file."""
        terms = self.classes if classes else self.labelled
        return terms["label"].take(pc.index_in(iris, terms["term"]))


def select_templates(overrides: Mapping[str, object]) -> dict[str, str]:
    """Return the pattern of each enabled built-in template, after applying `overrides`."""
    settings = {name: overrides.get(name, built_in.enabled) for name, built_in in BUILT_IN_TEMPLATES.items()}
    return {
        name: setting if isinstance(setting, str) else BUILT_IN_TEMPLATES[name].pattern
        for name, setting in settings.items()
        if setting
    }


def fill_templates(
    tables: OntologyTables, labels: LabelIndex, templates: Mapping[str, str]
) -> Iterator[pa.Table]:
    class_labels = labels.get_labels(tables.terms["term"], classes=True)
    for kind, pattern in templates.items():
        if kind in tables.terms.column_names:
            rows, values = pc.list_parent_indices(tables.terms[kind]), pc.list_flatten(tables.terms[kind])
            subjects = class_labels.take(rows)
            objects = labels.get_labels(values, classes=True) if kind == "is_a" else values
            table = pa.table(
                {"term": tables.terms["term"].take(rows), "subject": subjects, "object": objects}
            )
            table = table.append_column("references", pa.repeat("", len(table)))
            table = table.filter(
                pc.and_(
                    pc.not_equal(objects, ""), pc.not_equal(pc.utf8_lower(subjects), pc.utf8_lower(objects))
                )
            )
        else:
            table = _select_relations(tables.relations, labels, kind)
        parts: list[Any] = PLACEHOLDER.split(" ".join(pattern.split()))
        parts[1::2] = [table["subject" if name.upper() == "X" else "object"] for name in parts[1::2]]
        table = table.append_column("sentence", pc.binary_join_element_wise(*parts, ""))
        table = table.append_column("kind", pa.repeat(kind, len(table)))
        yield table.append_column("source", pa.repeat(tables.name, len(table))).select(COLUMNS)


def _normalize_predicate_name(name: str) -> str:
    return normalize_name(name, punctuation=string.punctuation)


def _select_relations(relations: pa.Table, labels: LabelIndex, kind: str) -> pa.Table:
    aliases = {_normalize_predicate_name(name) for name in (kind, *BUILT_IN_TEMPLATES[kind].relations)}
    predicates = pc.unique(relations["predicate"])
    matching = [
        predicate
        for predicate, label in zip(
            predicates.to_pylist(), labels.get_labels(predicates).to_pylist(), strict=True
        )
        if {_normalize_predicate_name(get_local_name(predicate)), _normalize_predicate_name(label or "")}
        & aliases
    ]
    relations = relations.filter(pc.is_in(relations["predicate"], to_string_array(matching)))
    phrases = {
        "subject": labels.get_labels(relations["term"]),
        "object": labels.get_labels(relations["target"]),
    }
    return pa.table({"term": relations["term"], **phrases, "references": relations["references"]}).drop_null()
