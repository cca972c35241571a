from runpy import run_path

from documentation import PAGES, REPOSITORY

GENERATOR = "scripts/generate_command_reference.py"


def test_command_reference_matches_the_help_output():
    expected = run_path(str(REPOSITORY / GENERATOR))["render_reference"]()
    assert PAGES["docs/commands.md"] == expected, f"docs/commands.md is stale: run `python {GENERATOR}`."
