"""Commands that start servers."""

import click

lazy from bioinfuse.client.launchers import load_launcher

PORT = click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)


def _launch(name: str, extra: str, *arguments: object) -> None:

    with load_launcher(name, extra) as launcher:
        launcher(*arguments)


@click.command("serve")
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="Any but loopback needs BIOINFUSE_API_KEY."
)
@PORT
def serve_gateway(host: str, port: int) -> None:
    """Serve the API and the console. Without BIOINFUSE_BROKER_URL it also runs the jobs."""
    _launch("serve", "gateway", host, port)


@click.command("up")
@PORT
def run_stack(port: int) -> None:
    """Start Redis, MinIO, the workers, Flower and the gateway on this machine."""
    _launch("up", "all", port)


@click.command("worker")
@click.argument("service")
@click.option("--queue", help="Take only this one of the service's queues.")
def run_worker(service: str, queue: str | None) -> None:
    """Run the steps of SERVICE: kg-builder, embedder, text-miner, corpus-gen or trainer.

    The optional `overflow` worker needs every service installed, and takes a job whose own workers are busy.
    """
    _launch("worker", "all" if service == "overflow" else service, service, queue)


@click.command("flower")
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", type=click.IntRange(0, 65535), default=5555, show_default=True)
def run_flower(host: str, port: int) -> None:
    """Serve Flower, which shows the queues, workers and tasks."""
    _launch("flower", "gateway", host, port)
