"""Generation of one corpus from a set of ontologies."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bioinfuse.corpus_gen.imports import resolve_imports
from bioinfuse.corpus_gen.sparql_templates import run_query_templates
from bioinfuse.corpus_gen.tables import OntologyTables, to_string_array
from bioinfuse.corpus_gen.templates import SCHEMA, LabelIndex, fill_templates, select_templates
from bioinfuse.shared.contracts.templates import SparqlTemplate
from bioinfuse.shared.errors import InputError


@dataclass(frozen=True)
class Corpus:
    sentences: pa.Table
    kinds: list[str]
    absent_imports: dict[str, list[str]]  # by the importing file

    def write_files(self, directory: Path) -> dict[str, Any]:
        """Write `corpus.txt` and `sentences.parquet`, and return the entries for `metrics.json`."""
        word_count = len(self.sentences)
        with (directory / "corpus.txt").open("wb") as file:
            for batch in self.sentences.to_batches(2**16):
                text = "\n".join([*batch["sentence"].to_pylist(), ""]).encode()
                word_count += text.count(b" ")
                file.write(text)
        pq.write_table(
            self.sentences, directory / "sentences.parquet", use_dictionary=False, write_statistics=False
        )
        return {
            **dict.fromkeys(("is_a", "synonym", "definition", *self.kinds), 0),
            **self._count_values("kind"),
            "sentences": len(self.sentences),
            "words": word_count,
            "sources": self._count_values("source"),
            "absent_imports": self.absent_imports,
        }

    def _count_values(self, column: str) -> dict[str, int]:
        return {row["values"]: row["counts"] for row in pc.value_counts(self.sentences[column]).to_pylist()}


def generate_corpus(
    files: Sequence[OntologyTables],
    templates: Mapping[str, bool | str | SparqlTemplate] = {},
    paths: Sequence[Path] = (),
) -> Corpus:
    """`paths` are the source files of `files`. Only SPARQL templates read them."""
    labels, built_in = LabelIndex(files), select_templates(templates)
    queries = {name: query for name, query in templates.items() if isinstance(query, SparqlTemplate)}
    sentence_tables = [
        pa.concat_tables([SCHEMA.empty_table(), *fill_templates(ontology, labels, built_in)])
        for ontology in files
    ]
    imports = resolve_imports(files)
    absent = [[iri for iri, target in targets.items() if target is None] for targets in imports]
    if queries:
        sentence_tables += run_query_templates(paths, queries, labels, files)
    elif (unused := _find_unused_ontology(files, sentence_tables, imports)) is not None:
        reason = _explain_empty_output(files[unused], absent[unused], labels)
        raise InputError(f"{files[unused].name}: yields no sentence. {reason}")
    missing = {ontology.name: iris for ontology, iris in zip(files, absent, strict=True) if iris}
    return Corpus(_deduplicate_sentences(pa.concat_tables(sentence_tables)), [*built_in, *queries], missing)


def _deduplicate_sentences(table: pa.Table) -> pa.Table:
    """Keep the first row of each sentence, and merge the references of its duplicates into it."""
    sentence_ids = pc.dictionary_encode(table["sentence"].combine_chunks()).indices.to_numpy()
    first_rows = np.unique(sentence_ids, return_index=True)[1]
    if len(first_rows) == len(table):
        return table
    references_by_id = defaultdict[int, list[str]](list)
    rows = pc.indices_nonzero(pc.not_equal(table["references"], ""))
    for sentence_id, text in zip(
        sentence_ids[rows].tolist(), table["references"].take(rows).to_pylist(), strict=True
    ):
        references_by_id[sentence_id] += text.split(", ")
    references = [""] * len(first_rows)
    for sentence_id, citations in references_by_id.items():
        references[sentence_id] = ", ".join(dict.fromkeys(citations))
    return (
        table.take(first_rows)
        .drop_columns("references")
        .append_column("references", to_string_array(references))
    )


def _find_unused_ontology(
    files: Sequence[OntologyTables], sentence_tables: list[pa.Table], imports: list[dict[str, int | None]]
) -> int | None:
    """Return the index of a file that contributes no sentence or label, even through import edges."""
    used = {index for index, table in enumerate(sentence_tables) if len(table)}
    if len(used) < len(files):
        sentences = pa.concat_tables(sentence_tables)
        phrases = pc.unique(
            pa.chunked_array([*sentences["subject"].chunks, *sentences["object"].chunks], pa.string())
        )
        used |= {
            index
            for index, ontology in enumerate(files)
            if pc.any(pc.is_in(ontology.terms["label"], phrases)).as_py()
        }
    edges = [
        {index, target}
        for index, targets in enumerate(imports)
        for target in targets.values()
        if target is not None
    ]
    while reachable := {*edge for edge in edges if edge & used} - used:
        used |= reachable
    return min(set(range(len(files))) - used, default=None)


def _explain_empty_output(ontology: OntologyTables, absent: list[str], labels: LabelIndex) -> str:
    classes = ontology.terms["term"].filter(ontology.terms["is_class"])
    current = classes.filter(pc.invert(pc.is_in(classes, labels.obsolete)))
    if absent:
        return (
            f"It imports {', '.join(absent[:10])}, and imports are never fetched. Add those files to the job."
        )
    if not len(classes):
        return "It has no classes. Remove it, or write a SPARQL template for its content."
    if not len(current):
        return "All its classes are obsolete."
    if labels.get_labels(current).null_count == len(current):
        return (
            f"None of its {len(current):,} classes has an English or untagged rdfs:label or skos:prefLabel."
        )
    return "No enabled template matches a labelled parent, synonym, definition or relation of its classes."
