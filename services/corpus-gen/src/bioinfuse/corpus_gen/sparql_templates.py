"""User-defined templates, which generate one sentence per row of a SPARQL query."""

import json
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pyarrow as pa

from bioinfuse.corpus_gen import sparql_worker
from bioinfuse.corpus_gen.tables import OntologyTables
from bioinfuse.corpus_gen.templates import SCHEMA, LabelIndex
from bioinfuse.shared.contracts.templates import SparqlTemplate
from bioinfuse.shared.errors import InputError


def run_query_templates(
    paths: Sequence[Path],
    queries: Mapping[str, SparqlTemplate],
    labels: LabelIndex,
    files: Sequence[OntologyTables],
) -> Iterator[pa.Table]:
    """Yield each query's sentences. Raises InputError if a query exceeds its time or memory budget."""
    request = {
        "paths": list(map(str, paths)),
        "queries": {name: query.model_dump() for name, query in queries.items()},
        "labels": dict(
            zip(*(labels.labelled[key].to_pylist()[::-1] for key in ("term", "label")), strict=True)
        ),
        "obsolete": labels.obsolete.to_pylist(),
    }
    command = [sys.executable, "-P", "-m", sparql_worker.__name__]
    process = subprocess.run(command, input=json.dumps(request).encode(), capture_output=True, check=False)
    messages = [json.loads(line) for line in process.stdout.split(b"\n")[:-1]]
    if messages and "error" in messages[-1]:
        raise InputError(messages[-1]["error"])
    if process.returncode:
        budget = next((message for message in reversed(messages) if "seconds" in message), None)
        if budget is None or -process.returncode not in (signal.SIGPROF, signal.SIGABRT, signal.SIGSEGV):
            output = process.stderr[-2000:].decode(errors="replace")
            raise RuntimeError(f"The SPARQL worker exited with status {process.returncode}: {output}")
        limit = (
            f"time limit of {budget['seconds']:,.0f} CPU seconds"
            if -process.returncode == signal.SIGPROF
            else f"memory limit of {budget['memory_bytes'] / 2**20:,.0f} MiB"
        )
        raise InputError(
            f"templates.{budget['name']}: the query exceeds its {limit}. "
            "Narrow it, and join its patterns by shared variables."
        )
    sources = {iri: tables.name for tables in reversed(files) for iri in tables.terms["term"].to_pylist()}
    for message in messages:
        if rows := message.get("rows"):
            sentences, terms, subjects, objects = zip(*rows, strict=True)
            kinds, file_names = [message["name"]] * len(rows), [sources.get(term, "") for term in terms]
            yield pa.table(
                [sentences, kinds, terms, file_names, subjects, objects, [""] * len(rows)], SCHEMA.names
            )
