"""Writes docs/commands.md from the `--help` output of every command."""

from collections.abc import Iterator
from pathlib import Path

from memedesk.ui.cli.app import app
from typer.main import get_command
from typer.testing import CliRunner

OUTPUT_PATH = Path(__file__).parents[1] / "docs" / "commands.md"
HELP_WIDTH = 100
HEADER = """# Commands

This page is generated from `--help` by `python scripts/generate_command_reference.py`. Do not edit it.
"""


def iterate_command_paths(command: object, path: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """Yield the arguments that select `command` and each of its subcommands, in alphabetical order."""
    yield path
    for name, subcommand in sorted(getattr(command, "commands", {}).items()):
        yield from iterate_command_paths(subcommand, (*path, name))


def render_section(path: tuple[str, ...]) -> str:
    """Return a Markdown section with the help text of the command at `path`."""
    result = CliRunner().invoke(
        app, [*path, "--help"], prog_name="memedesk", terminal_width=HELP_WIDTH, catch_exceptions=False
    )
    return f"## `{' '.join(['memedesk', *path])}`\n\n```text\n{result.stdout.strip()}\n```\n"


def render_reference() -> str:
    """Return the content of docs/commands.md."""
    return "\n".join([HEADER, *map(render_section, iterate_command_paths(get_command(app)))])


if __name__ == "__main__":
    OUTPUT_PATH.write_text(render_reference(), "utf-8")
