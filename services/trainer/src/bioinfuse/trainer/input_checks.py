"""Validates ontologies and graphs, and lists a table's columns. These steps run here because this
service has an online queue.
"""

import json
from itertools import islice
from pathlib import Path

from bioinfuse.shared.contracts.checks import CHECKED_ROWS, CheckGraph, CheckOntology, ListColumns
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.runtime.context import StepContext, implements
lazy from bioinfuse.shared.cohort.reader import read_patient_table
lazy from bioinfuse.shared.io.edges import open_edges
lazy from bioinfuse.shared.io.formats import detect_format
lazy from bioinfuse.shared.io.ontology import detect_syntax, read_statements

MAX_LISTED_VALUES = 20


@implements(CheckOntology)
def check_ontology(step: CheckOntology, ctx: StepContext) -> None:
    path = ctx.path(step.file)
    detect_format(path)
    _check_statements(path)


@implements(CheckGraph)
def check_graph(step: CheckGraph, ctx: StepContext) -> None:
    path = ctx.path(step.file)
    if detect_format(path) in ("text", "XML", "JSON") and detect_syntax(path):
        _check_statements(path)
        return
    batch = next(
        iter(open_edges(path, step.columns, has_header=step.has_header, max_rows=CHECKED_ROWS)), None
    )
    if batch is None:
        raise InputError(f"{path.name}: found no edge.")
    if "weight" in batch.roles:
        batch.get_numbers("weight")


@implements(ListColumns)
def list_columns(step: ListColumns, ctx: StepContext) -> None:
    table = read_patient_table(ctx.path(step.table), [], max_rows=CHECKED_ROWS)
    values = {
        name: sorted(set(table.get_strings(index)) - {""}) for index, name in enumerate(table.header) if name
    }
    columns = [
        {"name": name, "values": items if len(items) <= MAX_LISTED_VALUES else []}
        for name, items in values.items()
    ]
    (ctx.out / "response.json").write_text(json.dumps(columns), encoding="utf-8")


def _check_statements(path: Path) -> None:
    if len(list(islice(read_statements(path), CHECKED_ROWS))) < 2:  # one is the ontology's own declaration
        raise InputError(f"{path.name}: holds no terms or relations.")
