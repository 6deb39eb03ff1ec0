"""Functions shared by the commands: connecting, following a job and printing."""

import gc
import sys
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import click

lazy from bioinfuse.client import Client, Job, JobFailed
lazy from bioinfuse.client.transfer import read_download_record

MAX_PRINTED_READS = 10
DIRECTORY = click.Path(file_okay=False, path_type=Path)
FILE = click.Path(path_type=Path)


def connect(*, working: bool = True) -> Client:
    # Objects created at startup live until exit, so garbage collection passes over them are wasted.
    gc.disable()
    try:
        return click.get_current_context().with_resource(Client(working=working))
    finally:
        gc.freeze()
        gc.enable()


def prepare_output_directory(out: Path) -> None:
    """Check that the output directory is writable before the job starts."""

    read_download_record(out)
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise click.UsageError(f"Cannot make {out}: {error.strerror}.") from None


def follow_job(client: Client, job: Job, out: Path | None = None, *, progress: bool = True) -> None:
    """Wait for a job, and write its outputs, or only `job.json` if it fails."""

    if progress:
        click.echo(f"{job.kind} {job.id}", err=True)
    try:
        job.wait(progress=progress)
    except KeyboardInterrupt:
        if client.embedded:
            job.cancel()
            click.echo(f"\nCanceled. `bioinfuse retry {job.id}` resumes from the finished steps.", err=True)
        else:
            click.echo(f"\nThe job continues. `bioinfuse cancel {job.id}` stops it.", err=True)
        sys.exit(130)
    except JobFailed:
        if out:
            job.download(out)
            if read_download_record(out)["files"]:
                click.echo(f"The outputs in {out} are an earlier job's.", err=True)
        raise
    finally:
        print_reads(job)
    if out:
        job.download(out)


def print_reads(job: Job) -> None:
    """Print what the job read from each input file, to standard error."""
    summaries = job.json["read"]
    for summary in summaries[:MAX_PRINTED_READS]:
        parts = [f"{summary['format']}, {summary['rows']:,} rows"]
        if summary["columns"]:
            parts.append(f"columns {', '.join(summary['columns'])}")
        if summary["skipped"]:
            parts.append(
                "skipped " + ", ".join(f"{count:,} ({why})" for why, count in summary["skipped"].items())
            )
        line = f"Read {summary['file']}: {'; '.join([*parts, *summary['notes']])}"
        click.echo("".join(filter(str.isprintable, line)), err=True)
    if len(summaries) > MAX_PRINTED_READS:
        click.echo("job.json lists the other files under `read`.", err=True)


def print_results(job: Job, out: Path | None) -> None:
    if "summary.md" in job.outputs:
        lines = job.read("summary.md").decode().splitlines()
        for is_table, block in groupby(lines, lambda line: line.startswith("|")):
            part = list(block)
            click.echo(_format_markdown_table(part) if is_table else "\n".join(part))
    elif "metrics.json" in job.outputs:
        click.echo(job.read("metrics.json").decode().rstrip())
    if out:
        click.echo(f"\nWrote {', '.join(job.outputs)} to {out}", err=True)
        if "report.html" in job.outputs:
            click.echo(f"Report: {(out / 'report.html').resolve().as_uri()}", err=True)


def _format_markdown_table(lines: list[str]) -> str:
    rows = [
        [cell.strip() for cell in line.strip().strip("|").split("|")] for line in lines if line.strip("|-: ")
    ]
    return format_columns(rows) if len({len(row) for row in rows}) == 1 else "\n".join(lines)


def format_timestamp(timestamp: str) -> str:
    return timestamp[:19].replace("T", " ")


def format_columns(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in rows)
