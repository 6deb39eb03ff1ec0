"""Commands that need an admin's key: the store's upkeep, and named keys."""

from pathlib import Path
from typing import Any

import click

from bioinfuse.cli.session import DIRECTORY, connect, format_columns, format_timestamp
lazy from bioinfuse.client.backup import verify_backup


@click.command("gc")
def collect_garbage() -> None:
    """Free what no job or model needs. Safe beside running jobs."""
    freed = connect(working=False).gc()
    click.echo(f"Freed {freed['objects']:,} objects, {freed['bytes'] / 1e6:,.1f} MB.")


@click.command("backup")
@click.argument("directory", type=DIRECTORY)
def write_backup(directory: Path) -> None:
    """Copy all jobs, models and keys to DIRECTORY, or update the backup there. Safe beside running jobs."""
    _print_summary("Backed up", connect(working=False).backup(directory))


@click.command("restore")
@click.argument("directory", type=DIRECTORY)
def restore_backup(directory: Path) -> None:
    """Add a backup's jobs, models and keys to the store, and replace the files that it has lost."""
    result = connect(working=False).restore(directory)
    click.echo(f"Restored {result['jobs']:,} jobs; the store already had {result['existing_jobs']:,}.")


@click.command("verify")
@click.argument("directory", type=DIRECTORY, required=False)
def verify_files(directory: Path | None) -> None:
    """Check the hash of every file in the store, or in the backup in DIRECTORY."""
    _print_summary("Checked", verify_backup(directory) if directory else connect(working=False).verify())


def _print_summary(verb: str, summary: dict[str, Any]) -> None:
    click.echo(
        f"{verb} {summary['jobs']:,} jobs and {summary['files']:,} files, {summary['bytes'] / 1e6:,.1f} MB."
    )
    if summary["problems"]:
        raise click.ClickException("\n".join(summary["problems"]))


def _create_key_commands() -> click.Group:
    group = click.Group("keys", help="Manage named API keys. Each reads only its own jobs and uploads.")

    @group.command("create")
    @click.argument("name")
    @click.option("--admin", is_flag=True, help="Let it read everything, and manage keys and the store.")
    def create_key(name: str, admin: bool) -> None:
        """Create a key and print it. It cannot be shown again."""
        click.echo(connect(working=False).create_key(name, admin=admin))

    @group.command("list")
    def list_keys() -> None:
        """List the keys' names."""
        rows = [
            (
                key["name"],
                "admin" if key["admin"] else "user",
                format_timestamp(key["created"]),
                format_timestamp(key["revoked"] or ""),
            )
            for key in connect(working=False).list_keys()
        ]
        click.echo(format_columns([("NAME", "ROLE", "CREATED (UTC)", "REVOKED"), *rows]))

    @group.command("revoke")
    @click.argument("name")
    def revoke_key(name: str) -> None:
        """End a key's access and sessions. Its jobs remain, for a new key of the same name."""
        connect(working=False).revoke_key(name)

    return group


KEY_COMMANDS = _create_key_commands()
