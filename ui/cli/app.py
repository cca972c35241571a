"""The `memedesk` command. Each subcommand imports its own service, so that `--help` starts quickly."""

import sys
from typing import Annotated

import typer
from memedesk.core.errors import MemeDeskError, UnavailableError
from memedesk.core.settings import Settings
from memedesk.jobs.terminal import configure_process
from memedesk.ui.cli import maintenance, memes, models, training, users
from memedesk.ui.cli.options import EXIT_FAILURE, WorkspaceOption, set_default_workspace
from typer import Option

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for module in (memes, maintenance, training, models):
    app.add_typer(module.app)
app.add_typer(users.app, name="users")


@app.command()
def serve(
    port: Annotated[int, Option(min=0, max=65535, help="The port to listen on; 0 takes a free one.")] = 7860,
    host: Annotated[
        str, Option(help="The address to listen on. A non-loopback one needs accounts, and TLS or a proxy.")
    ] = "127.0.0.1",
    is_demo: Annotated[bool, Option("--demo", help="Open on the demo memes.")] = False,
    workspace_directory: WorkspaceOption = None,
) -> None:
    """Start the app and its worker. A bare `memedesk` does the same."""
    from memedesk.ui.server.app import run_server

    run_server(Settings.load(workspace_directory), host, port, is_demo)


@app.callback(invoke_without_command=True)
def run_default_command(context: typer.Context, workspace_directory: WorkspaceOption = None) -> None:
    """A review desk for memes. Exit status: 0 all done, 1 some rows failed, 2 nothing could be done."""
    set_default_workspace(workspace_directory)
    if context.invoked_subcommand is None:
        serve()


def main() -> None:
    """Run the CLI. A `MemeDeskError` or `OSError` is printed to stderr, and exits with `EXIT_FAILURE`."""
    configure_process()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore  # A report may quote any character.
    try:
        app(prog_name="memedesk")
    except (MemeDeskError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        if isinstance(error, UnavailableError):
            print("Run the same command again to retry; finished work is kept.", file=sys.stderr)
        sys.exit(EXIT_FAILURE)
