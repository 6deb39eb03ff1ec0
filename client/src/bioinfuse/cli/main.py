"""`bioinfuse`. The client is imported lazily, so that `--help` is quick."""

from typing import Any

import click

from bioinfuse.cli import admin_commands, job_commands, run_commands, server_commands
lazy from bioinfuse.client import BioinfuseError, Refused


class Commands(click.Group):
    """Exits with 2 for bad input found before a job starts, and with 1 for any other failure."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.ClickException, click.exceptions.Exit, click.Abort:
            raise
        except Exception as error:
            if not isinstance(error, BioinfuseError):
                raise
            click.echo(f"Error: {error}", err=True)
            ctx.exit(2 if isinstance(error, Refused) else 1)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="bioinfuse")
def main() -> None:
    """Put curated biomedical knowledge to work in machine learning.

    Jobs run in this process unless BIOINFUSE_URL names a gateway. Start with `bioinfuse demo heart`.
    """


def _register_commands() -> None:
    for module in (run_commands, job_commands, admin_commands, server_commands):
        for command in vars(module).values():
            if isinstance(command, click.Command):
                main.add_command(command)


_register_commands()
