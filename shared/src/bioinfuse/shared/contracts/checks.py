"""Validation steps for the inputs that several pipelines take. Each reads only the start of its file."""

from bioinfuse.shared.contracts.base import Ref, Step

CHECKED_ROWS = 1000


class CheckOntology(Step):
    queue = "trainer"
    file: Ref


class ListColumns(Step):
    queue = "trainer"
    table: Ref


class CheckGraph(Step):
    queue = "trainer"
    file: Ref
    columns: dict[str, str | int]
    has_header: bool | None
