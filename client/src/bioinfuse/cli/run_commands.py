"""Commands that run a job and wait for it."""

from pathlib import Path

import click

from bioinfuse.cli.session import (
    DIRECTORY,
    FILE,
    connect,
    follow_job,
    prepare_output_directory,
    print_results,
)
lazy from bioinfuse.client import JobFailed, Refused


@click.command("run")
@click.argument("job_file", type=FILE)
@click.option(
    "--out", type=DIRECTORY, help="Where to write the outputs and job.json.  [default: out/JOB_FILE's name]"
)
def run_job(job_file: Path, out: Path | None) -> None:
    """Upload the files that a job names, run it, and write its outputs."""
    out = out or Path("out") / job_file.stem
    client = connect()
    prepare_output_directory(out)
    job = client.submit(job_file)
    follow_job(client, job, out)
    print_results(job, out)


@click.command("predict")
@click.argument("model")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--genes", help="Gene interactions: an NCBI gene_info file to tag plain text with.")
@click.option("--out", type=DIRECTORY, help="Also write every output, such as a gene network, here.")
def print_predictions(model: str, files: tuple[str, ...], genes: str | None, out: Path | None) -> None:
    """Print a model's predictions.csv. MODEL is a model directory, or an artifact's or a job's id."""
    client = connect()
    job = client.submit(
        {"kind": "predict", "model": client.resolve_model_reference(model), "data": files, "genes": genes}
    )
    follow_job(client, job, out)
    click.echo(job.read("predictions.csv"), nl=False)


READY_EXTRACTOR_DEMO = {"kind": "predict", "model": "builtin:ggi", "data": "builtin:made-up-signalling"}


@click.command("demo")
@click.argument("name", required=False, metavar="[heart|ggi|bioontobert]")
@click.option(
    "--out",
    type=DIRECTORY,
    default="out/demo",
    show_default=True,
    help="Each demo writes a subdirectory here.",
)
def run_demos(name: str | None, out: Path) -> None:
    """Run a pipeline, or all three, on the data that ships with bioinfuse."""
    client = connect()
    demos = client.demos()
    if name and name not in demos:
        raise click.UsageError(f'There is no demo "{name}". The demos are {", ".join(demos)}.')
    prepare_output_directory(out)
    specs = {name: demos[name]} if name else demos
    if "ggi" in specs:
        specs["ggi/ready"] = READY_EXTRACTOR_DEMO
    for demo_name, spec in specs.items():
        job = client.submit(spec)
        follow_job(client, job, out / demo_name)
        print_results(job, out / demo_name)
        click.echo()


@click.command("mapping")
@click.argument("table")
@click.option(
    "--outcome", required=True, metavar="COLUMN", help="The column to predict, or the event's status."
)
@click.option(
    "--positive",
    metavar="VALUE",
    multiple=True,
    help="An outcome value that means yes; may be repeated.  [default: chosen from two, and named]",
)
@click.option("--time", metavar="COLUMN", help="The follow-up times, for a survival study.")
@click.option(
    "--type",
    type=click.Choice(["binary", "multiclass", "survival"]),
    help="The outcome's type.  [default: detected]",
)
@click.option("--id", metavar="COLUMN", help="The patient's identifier.  [default: detected]")
@click.option(
    "--group", metavar="COLUMN", help="Rows that share its value share a fold.  [default: detected]"
)
@click.option(
    "--keep", metavar="COLUMN", multiple=True, help="Use a column that looks like a leak; may be repeated."
)
@click.option("--ontology", metavar="FILE", help="Link columns and values to this ontology's terms.")
def draft_mapping(**fields: str | tuple[str, ...] | None) -> None:
    """Print a mapping for a table or a directory of phenopackets, ready to run and easy to edit."""
    client = connect()
    job = client.submit({"kind": "mapping", **fields})
    try:
        follow_job(client, job, progress=False)
    except JobFailed as failure:  # the command reports an unreadable table as invalid input
        raise Refused(str(failure)) from None
    click.echo(job.read("summary.md").decode().rstrip(), err=True)
    click.echo(job.read("mapping.yaml"), nl=False)
