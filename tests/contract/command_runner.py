"""Runs the `memedesk` command in the test's process."""

from memedesk.ui.cli.app import app
from typer.testing import CliRunner


def invoke_command(*arguments, stdin=None, exit_code=0):
    """Run `memedesk` with `arguments`, assert its `exit_code`, and return its standard output."""
    result = CliRunner().invoke(app, [*map(str, arguments)], input=stdin, catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.stdout
