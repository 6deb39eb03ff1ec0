"""Commands that start, find and manage jobs."""

import json
import time
from itertools import islice
from pathlib import Path

import click

from bioinfuse.cli.session import (
    DIRECTORY,
    FILE,
    connect,
    follow_job,
    format_columns,
    format_timestamp,
    print_reads,
    print_results,
)

JOB_ID = click.argument("job_id")
AS_JSON = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.command("submit")
@click.argument("job_file", type=FILE)
@click.option("--key", help="An idempotency key: submitting with it again gives the same job.")
@click.option(
    "--validate-only", is_flag=True, help="Check the job and the start of its files, and list its steps."
)
def submit_job(job_file: Path, key: str | None, validate_only: bool) -> None:
    """Start a job and print its id, without waiting."""
    client = connect(working=validate_only)
    if validate_only:
        click.echo("\n".join(client.validate(job_file)))
        return
    click.echo(client.submit(job_file, idempotency_key=key).id)
    if client.embedded:
        click.echo("The job is stored, and runs whenever `bioinfuse serve` does.", err=True)


@click.command("jobs")
@click.option("--state", type=click.Choice(["queued", "running", "succeeded", "failed", "canceled"]))
@click.option("--kind")
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True)
@AS_JSON
def list_jobs(state: str | None, kind: str | None, limit: int, as_json: bool) -> None:
    """List jobs, newest first."""
    matching_jobs = list(islice(connect(working=False).jobs(state=state, kind=kind), limit))
    if as_json:
        click.echo(json.dumps([job.json for job in matching_jobs], indent=2))
        return
    rows = [
        (
            job.id,
            job.kind,
            job.state,
            f"{job.progress:.0%}",
            format_timestamp(job.json["created"]),
            job.json["owner"],
            job.name or "",
        )
        for job in matching_jobs
    ]
    click.echo(format_columns([("ID", "KIND", "STATE", "DONE", "CREATED (UTC)", "OWNER", "NAME"), *rows]))


@click.command("status")
@JOB_ID
@click.option("--wait", is_flag=True, help="Follow the job to its end, and exit with 1 unless it succeeds.")
@AS_JSON
def show_status(job_id: str, wait: bool, as_json: bool) -> None:
    """Show a job and its steps."""
    job = connect(working=wait).job(job_id)
    if wait:
        job.wait()
    if as_json:
        click.echo(json.dumps(job.json, indent=2))
        return
    click.echo(f"{job.kind} {job.id}{f' ({job.name})' if job.name else ''}: {job.state}\n")
    rows = [
        (step.name, step.service, step.state, f"{step.progress:.0%}", step.duration_label, step.note)
        for step in job.steps
    ]
    click.echo(format_columns([("STEP", "SERVICE", "STATE", "DONE", "TIME", ""), *rows]))
    print_reads(job)
    if job.error or job.outputs:
        click.echo(f"\n{job.error or 'Outputs: ' + ', '.join(job.outputs)}")


@click.command("logs")
@JOB_ID
def print_logs(job_id: str) -> None:
    """Print what a job's steps did and said."""
    for line in connect(working=False).job(job_id).logs():
        click.echo(f"{format_timestamp(line['time'])}  {line['step']}: {line['text']}")


@click.command("cancel")
@JOB_ID
def cancel_job(job_id: str) -> None:
    """Stop a job."""
    job = connect(working=False).job(job_id).cancel()
    while job.state == "running":
        time.sleep(0.2)
        job.refresh()
    click.echo(f"{job.id} {job.state}")


@click.command("retry")
@JOB_ID
@click.option("--out", type=DIRECTORY, help="Wait for the job, and write its outputs here.")
def retry_job(job_id: str, out: Path | None) -> None:
    """Run a job that failed, was canceled or has lost outputs again, reusing its finished steps."""
    client = connect()
    job = client.job(job_id).retry()
    if client.embedded or out:
        follow_job(client, job, out)
        print_results(job, out)
    else:
        click.echo(f"{job.id} {job.state}")


@click.command("download")
@JOB_ID
@click.option("--out", type=DIRECTORY, help="Where to write.  [default: out/JOB_ID]")
def download_job(job_id: str, out: Path | None) -> None:
    """Write a job's outputs and job.json to a directory."""
    job = connect(working=False).job(job_id)
    if job.state != "succeeded":
        raise click.ClickException(f"Job {job.id} has no outputs: its state is {job.state}.")
    click.echo(job.download(out or Path("out") / job.id))


@click.command("delete")
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
def delete_resources(ids: tuple[str, ...]) -> None:
    """Remove finished jobs, or uploads (artifact:ID). `gc` then frees their data."""
    client = connect(working=False)
    for identifier in ids:
        client.delete(identifier)
