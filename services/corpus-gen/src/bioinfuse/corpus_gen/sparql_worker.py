"""The process that evaluates SPARQL templates. pyoxigraph cannot be interrupted, so the kernel ends it.

It reads one JSON request from standard input, and writes JSON lines: a budget before each query, and then
its rows or an error.
"""

import json
import resource
import signal
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from pyoxigraph import BlankNode, Literal, NamedNode, Quad, QuerySolutions, Store

from bioinfuse.corpus_gen.text_cleaning import clean_text
from bioinfuse.shared.contracts.templates import PLACEHOLDER, SparqlTemplate
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.ontology import read_triples
from bioinfuse.shared.io.ontology.literals import decode_english_text
from bioinfuse.shared.io.ontology.vocabulary import OBO, PREFIXES

MAX_ROWS = 10_000_000
BASE_CPU_SECONDS, CPU_SECONDS_PER_TRIPLE = 3, 1e-4
BASE_MEMORY_BYTES, MEMORY_BYTES_PER_TRIPLE = 400 * 2**20, 3 * 2**10  # including the store


def load_store(paths: Iterable[Path]) -> Store:
    store = Store()
    for file_index, path in enumerate(paths):
        for triple in read_triples(path):
            subject, value = triple.subject, triple.object
            # Blank node ids are unique only within a file.
            subject = (
                BlankNode(f"f{file_index}{subject.value}") if isinstance(subject, BlankNode) else subject
            )
            value = BlankNode(f"f{file_index}{value.value}") if isinstance(value, BlankNode) else value
            store.add(Quad(subject, triple.predicate, value))
    return store


def run_query_template(
    store: Store, name: str, query: SparqlTemplate, labels: Mapping[str, str], obsolete: set[str]
) -> list[tuple[str, ...]]:
    """Return (sentence, term, subject, object) for each row without an obsolete term or an empty phrase."""
    try:
        rows = store.query(query.query, prefixes=PREFIXES | {"obo": OBO})
    except (SyntaxError, RuntimeError) as error:
        raise InputError(f"templates.{name}: not a valid SPARQL query ({str(error)[:200]}).") from None
    if not isinstance(rows, QuerySolutions):
        raise InputError(f"templates.{name}: expected a SELECT query.")
    variables, placeholders = (
        [variable.value for variable in rows.variables],
        PLACEHOLDER.findall(query.template),
    )
    if unknown := [variable for variable in placeholders if variable not in variables]:
        raise InputError(
            f"templates.{name}: the template uses {{{unknown[0]}}}, but the query selects only "
            f"{', '.join(variables)}."
        )
    template = " ".join(query.template.split())

    def generate_rows() -> Iterator[tuple[str, ...]]:
        for row_index, row in enumerate(rows):
            if row_index == MAX_ROWS:
                raise InputError(
                    f"templates.{name}: gives more than the limit of {MAX_ROWS:,} rows. Narrow it."
                )
            iris = [
                node.value
                for node in map(row.__getitem__, placeholders + variables)
                if isinstance(node, NamedNode)
            ]
            phrases = {variable: _format_node(row[variable], labels) for variable in placeholders}
            if all(phrases.values()) and obsolete.isdisjoint(iris):
                term = iris[0] if iris else ""
                text = _fill_placeholders(template, phrases)
                yield text, term, phrases[placeholders[0]], phrases[placeholders[-1]]

    if not (sentence_rows := sorted(set(generate_rows()))):
        raise InputError(
            f"templates.{name}: gives no sentence. Check its IRIs, and that its terms have labels."
        )
    return sentence_rows


def _fill_placeholders(template: str, phrases: Mapping[str, str]) -> str:
    return PLACEHOLDER.sub(lambda placeholder: phrases[placeholder[1]], template)


def _format_node(node: object, labels: Mapping[str, str]) -> str:
    if isinstance(node, NamedNode):
        return labels.get(node.value, "")
    return clean_text(decode_english_text(node)[0]) if isinstance(node, Literal) else ""


def _write_message(**fields: object) -> None:
    print(json.dumps(fields), flush=True)


def main() -> None:
    request = json.load(sys.stdin)
    store, obsolete = load_store(map(Path, request["paths"])), set(request["obsolete"])
    triple_count = len(store)
    seconds = BASE_CPU_SECONDS + CPU_SECONDS_PER_TRIPLE * triple_count
    memory_bytes = BASE_MEMORY_BYTES + MEMORY_BYTES_PER_TRIPLE * triple_count
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # the hard limit is lower already
        resource.setrlimit(resource.RLIMIT_DATA, (memory_bytes, memory_bytes))
    for name, fields in request["queries"].items():
        _write_message(name=name, seconds=seconds, memory_bytes=memory_bytes)
        signal.setitimer(signal.ITIMER_PROF, seconds)
        rows = run_query_template(store, name, SparqlTemplate(**fields), request["labels"], obsolete)
        _write_message(name=name, rows=rows)


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        _write_message(error=str(error))
    except MemoryError:
        signal.raise_signal(signal.SIGABRT)  # as a failed allocation in pyoxigraph does
