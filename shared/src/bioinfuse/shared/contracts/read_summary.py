"""The summary of what a step read from each input file, which the API shows as a job's `read`."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from pydantic import BaseModel, Field, TypeAdapter


class ReadSummary(BaseModel, frozen=True):
    """It is logged and displayed, so it holds names and counts, and never a patient's values."""

    file: str
    format: str
    rows: int = Field(description="The rows, records or statements that were used.")
    columns: list[str] = Field(default=[], description="The columns that were used.")
    skipped: dict[str, int] = Field(default={}, description="The number of skipped rows, by reason.")
    notes: list[str] = []


READS = TypeAdapter(list[ReadSummary])
READS_FILE = ".reads.json"  # a hidden output of the step, so that a cached result keeps its summaries

_summaries: ContextVar[list[ReadSummary] | None] = ContextVar("read_summaries", default=None)


def report_read(summary: ReadSummary) -> None:
    """Add `summary` to the running step's job. Outside a step, this does nothing."""
    if (summaries := _summaries.get()) is not None and summary not in summaries:
        summaries.append(summary)


@contextmanager
def collect_reads() -> Iterator[list[ReadSummary]]:
    summaries: list[ReadSummary] = []
    token = _summaries.set(summaries)
    try:
        yield summaries
    finally:
        _summaries.reset(token)
